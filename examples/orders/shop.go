package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"gorm.io/gorm"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/fence"
)

// Keys are binary columns, because MySQL would take "acme" and "ACME" for one tenant, and Ordo does not.

// An Order has a number such as 20200228000001.
type Order struct {
	Number string `json:"number" gorm:"primaryKey;type:varbinary(14)"`
	Tenant string `json:"-" gorm:"type:varbinary(128)"`
}

// A Line is numbered 1, 2, 3 within its order.
type Line struct {
	Tenant      string `json:"-" gorm:"primaryKey;type:varbinary(128)"`
	OrderNumber string `json:"order" gorm:"primaryKey;type:varbinary(14)"`
	ID          int64  `json:"id" gorm:"primaryKey;autoIncrement:false"`
	Item        string `json:"item"`
}

// An Invoice has a number such as INV-2020-00001. A tenant's numbers have no gaps.
type Invoice struct {
	Tenant      string `json:"-" gorm:"primaryKey;type:varbinary(128)"`
	Number      string `json:"number" gorm:"primaryKey;type:varbinary(14)"`
	OrderNumber string `json:"order" gorm:"uniqueIndex;type:varbinary(14)"`
}

// A Fund holds money, in cents.
type Fund struct {
	ID      int64 `json:"id"`
	Balance int64 `json:"balance"`
}

var errRefused = errors.New("refused")

// A Shop is the business. Its methods act for the tenant in their context.
type Shop struct {
	db       *gorm.DB
	orders   *ordo.Serial
	lines    *ordo.Sequence
	invoices *ordo.Serial
	funds    *ordo.Lock
	fence    *fence.Fence
}

// PlaceOrder starts an empty order.
func (s *Shop) PlaceOrder(ctx context.Context) (order Order, err error) {
	order.Tenant = ordo.Tenant(ctx)
	if order.Number, err = s.orders.Next(ctx); err != nil {
		return order, err
	}
	return order, gorm.G[Order](s.db).Create(ctx, &order)
}

// AddLine adds an item to an order.
func (s *Shop) AddLine(ctx context.Context, orderNumber, item string) (Line, error) {
	order, err := s.order(ctx, orderNumber)
	if err != nil {
		return Line{}, err
	}
	line := Line{Tenant: order.Tenant, OrderNumber: order.Number, Item: item}
	if line.ID, err = s.lines.Next(ctx, order.Number); err != nil {
		return line, err
	}
	return line, gorm.G[Line](s.db).Create(ctx, &line)
}

// Bill invoices an order. A second invoice for it fails, and the rollback gives its number back.
func (s *Shop) Bill(ctx context.Context, orderNumber string) (Invoice, error) {
	order, err := s.order(ctx, orderNumber)
	if err != nil {
		return Invoice{}, err
	}
	invoice := Invoice{Tenant: order.Tenant, OrderNumber: order.Number}
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) (err error) {
		if invoice.Number, err = s.invoices.Next(ordo.WithTx(ctx, tx.Statement.ConnPool)); err != nil {
			return err
		}
		return tx.Create(&invoice).Error
	})
	return invoice, err
}

// Transfer moves money, and returns both funds. It can read, change and write them
// without a thought for other instances: it holds both locks, in a fenced transaction.
func (s *Shop) Transfer(ctx context.Context, from, to, amount int64) (funds []Fund, err error) {
	if amount <= 0 || from == to {
		return nil, fmt.Errorf("%w: give two funds and a positive amount", errRefused)
	}
	err = s.fence.DoAll(ctx, s.funds, []string{fmt.Sprint(from), fmt.Sprint(to)}, func(ctx context.Context, sqlTx *sql.Tx) error {
		tx := s.db.WithContext(ctx)
		tx.Statement.ConnPool = sqlTx

		var source, target Fund
		if err := errors.Join(tx.Take(&source, "id = ?", from).Error, tx.Take(&target, "id = ?", to).Error); err != nil {
			return err
		}
		if source.Balance < amount {
			return fmt.Errorf("%w: fund %d holds only %d", errRefused, from, source.Balance)
		}
		source.Balance -= amount
		target.Balance += amount
		funds = []Fund{source, target}
		return tx.Save(funds).Error
	})
	return funds, err
}

func (s *Shop) order(ctx context.Context, number string) (Order, error) {
	return gorm.G[Order](s.db).Where("tenant = ? AND number = ?", ordo.Tenant(ctx), number).Take(ctx)
}
