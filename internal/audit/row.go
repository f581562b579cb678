package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/transfer"
)

// A row is the query's current row.
type row struct {
	sequence *transfer.Sequence
	printed  bool

	tenant sql.NullString
	scope  []sql.NullString
	date   *date // nil if there is no such column
	number sql.NullString
}

// rows yields the same row, filled in again each time.
func (a *Audit) rows(ctx context.Context) iter.Seq2[*row, error] {
	return func(yield func(*row, error) bool) {
		// The transaction is never committed, whatever the query does.
		tx, err := a.DB.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
		if err != nil {
			yield(nil, err)
			return
		}
		defer tx.Rollback()
		rows, err := tx.QueryContext(ctx, a.Query)
		if err != nil {
			yield(nil, err)
			return
		}
		defer rows.Close()
		r, into, err := a.layOut(rows)
		for err == nil && rows.Next() {
			if err = rows.Scan(into...); err == nil && !yield(r, nil) {
				return
			}
		}
		if err := errors.Join(err, rows.Err()); err != nil {
			yield(nil, err)
		}
	}
}

// layOut checks the query's columns, and returns the places in a row to scan them into.
func (a *Audit) layOut(rows *sql.Rows) (_ *row, into []any, _ error) {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, nil, err
	}
	s := a.Sequence
	r := &row{sequence: s, printed: s.Printed() && !a.Plain, scope: make([]sql.NullString, len(s.Options.Scope))}
	r.tenant = sql.NullString{String: a.Tenant, Valid: true}

	var wanted []string
	want := func(what string, place any) { wanted, into = append(wanted, what), append(into, place) }
	if s.Options.PerTenant && a.Tenant == "" {
		want("the tenant", &r.tenant)
	}
	for i, name := range s.Options.Scope {
		want(name, &r.scope[i])
	}
	if s.Restarts() && (!r.printed || s.Options.AllowRepeats) {
		r.date = new(date)
		want("the date or period", r.date)
	}
	if r.printed {
		want("the printed number", &r.number)
	} else {
		want("the number", &r.number)
	}

	if len(columns) != len(wanted) {
		return nil, nil, errs.Invalid("it returns %d columns, and sequence %q needs %d: %s", len(columns), s.Name, len(wanted), strings.Join(wanted, ", "))
	}
	if r.date != nil {
		r.date.sqlType = strings.ToUpper(columns[len(columns)-2].DatabaseTypeName())
	}
	return r, into, nil
}

// unnumbered reports whether the row has no number yet, as a draft has none.
func (r *row) unnumbered() bool { return r.number.String == "" }

func (r *row) read() (c Counter, number int64, err error) {
	s := r.sequence
	if s.Options.PerTenant && r.tenant.String == "" {
		return c, 0, errors.New("it has no tenant")
	}
	if i := slices.Index(r.scope, sql.NullString{}); i >= 0 {
		return c, 0, fmt.Errorf("its %s is NULL", s.Options.Scope[i])
	}
	c.Tenant = r.tenant.String
	for _, part := range r.scope {
		c.Scope = append(c.Scope, part.String)
	}

	if r.printed {
		parsed, err := s.Parse(r.number.String, c.Scope...)
		if err != nil {
			return c, 0, err
		}
		number, c.Period = parsed.Number, parsed.Period.Label
	} else if number, err = strconv.ParseInt(whole(r.number.String), 10, 64); err != nil {
		return c, 0, fmt.Errorf("%.80q is not a whole number of 64 bits", r.number.String)
	}
	if r.date != nil {
		c.Period, err = r.date.period(s)
	}
	return c, number, err
}

// whole drops the padding of a CHAR column, and the zero decimals of a DECIMAL one.
func whole(number string) string {
	number = strings.TrimSpace(number)
	if digits, decimals, _ := strings.Cut(number, "."); strings.Trim(decimals, "0") == "" {
		return digits
	}
	return number
}

// A date is a column that holds a period's label, a day or a time.
type date struct {
	sqlType string
	text    string
}

// Scan undoes what drivers make of a time with no zone: they call it UTC, which can put it in another day.
func (d *date) Scan(value any) error {
	switch t, isTime := value.(time.Time); {
	case !isTime:
		var text sql.NullString
		err := text.Scan(value)
		d.text = text.String
		return err
	case d.sqlType == "DATE":
		d.text = t.Format(time.DateOnly)
	case d.sqlType != "TIMESTAMPTZ" && t.Location() == time.UTC:
		d.text = t.Format(time.DateTime)
	default:
		d.text = t.Format(time.RFC3339)
	}
	return nil
}

func (d *date) period(s *transfer.Sequence) (label string, _ error) {
	if t, err := s.Calendar.ParseDate(d.text); err == nil {
		return s.Calendar.Period(t).Label, nil
	}
	period, err := s.Calendar.ParsePeriod(d.text)
	return period.Label, err
}
