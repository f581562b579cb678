package main

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/fence"
	"github.com/ordo/ordo/gapless"
)

// NewShop declares the shop's numbers and its lock, once, at start-up.
// The floors let each counter continue from the rows that a table already has.
func NewShop(ctx context.Context, db *gorm.DB, c *ordo.Client) (*Shop, error) {
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	invoiceCounters, err := gapless.Open(ctx, pool, gapless.MySQL)
	if err != nil {
		return nil, err
	}

	s := &Shop{db: db}
	var errs [5]error
	s.orders, errs[0] = c.Serial("order", "{yyyyMMdd}{seq:6}", ordo.SerialOptions{
		Zone:      time.UTC,
		TextFloor: ordo.QueryTextFloor(pool, "SELECT MAX(number) FROM orders WHERE number LIKE ?", "@like"),
	})
	s.lines, errs[1] = c.Sequence("order-line", ordo.SequenceOptions{
		PerTenant: true,
		Scope:     []string{"order"},
		Floor:     ordo.QueryFloor(pool, "SELECT MAX(id) FROM `lines` WHERE tenant = ? AND order_number = ?", "@tenant", "order"),
	})
	s.invoices, errs[2] = c.Serial("invoice", "INV-{yyyy}-{seq:5}", ordo.SerialOptions{
		PerTenant: true,
		Zone:      time.UTC,
		Gapless:   invoiceCounters,
		TextFloor: ordo.QueryTextFloor(pool, "SELECT MAX(number) FROM invoices WHERE tenant = ? AND number LIKE ?", "@tenant", "@like"),
	})
	s.funds, errs[3] = c.Lock("fund", ordo.LockOptions{Wait: 10 * time.Second, MaxHold: time.Minute})
	s.fence, errs[4] = fence.Open(ctx, pool, fence.MySQL)
	return s, errors.Join(errs[:]...)
}
