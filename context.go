package ordo

import (
	"context"
	"database/sql"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
)

type (
	tenantKey struct{}
	txKey     struct{}
)

// WithTenant returns a context in which per-tenant sequences and locks belong to tenant.
func WithTenant(ctx context.Context, tenant string) context.Context {
	return context.WithValue(ctx, tenantKey{}, tenant)
}

// Tenant returns the tenant set by [WithTenant], or "". Inside a [Floor] it is
// the counter's tenant, wherever that came from.
func Tenant(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

// tenantFor returns the tenant that a call on the named sequence or lock belongs to.
func (c *Client) tenantFor(ctx context.Context, name string, perTenant bool) (string, error) {
	if !perTenant {
		return "", nil
	}
	tenant := Tenant(ctx)
	if tenant == "" && c.config.Tenant != nil {
		tenant = c.config.Tenant(ctx)
	}
	if tenant == "" {
		return "", errs.Invalid("%q is kept per tenant, and this call names no tenant", name)
	}
	return tenant, key.Check("tenant", tenant, key.MaxTenant)
}

// A Querier runs SQL. *sql.DB, *sql.Tx and GORM's tx.Statement.ConnPool are Queriers.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// WithTx returns a context in which floor queries and gapless numbers use the transaction tx.
func WithTx(ctx context.Context, tx Querier) context.Context {
	return context.WithValue(ctx, txKey{}, tx)
}

func txFrom(ctx context.Context) Querier {
	tx, _ := ctx.Value(txKey{}).(Querier)
	return tx
}
