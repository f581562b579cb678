package sqlx

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// patience bounds the retries of a caller that has no deadline.
const patience = time.Minute

// Retry repeats a whole transaction, or a statement that is its own, while the
// database undoes it in favour of another. So it also waits out a busy SQLite,
// whatever the connection's busy_timeout, and where SQLite would ignore that.
func Retry(ctx context.Context, transaction func() error) error {
	start := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 32*time.Millisecond) {
		err := transaction()
		if err == nil || !lostRace(err) || time.Since(start) > patience {
			return err
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return fmt.Errorf("%w after %w", ctx.Err(), err)
		}
	}
}

// stateError is an error from pgx or lib/pq.
type stateError interface {
	error
	SQLState() string
}

// lostRace recognises a deadlock, a serialization failure and a locked SQLite.
func lostRace(err error) bool {
	if coded, ok := errors.AsType[stateError](err); ok {
		return coded.SQLState() == "40001" || coded.SQLState() == "40P01"
	}
	const deadlock, changedSinceRead = "1213", "1020"
	text := err.Error()
	return IsMySQL(err, deadlock) || IsMySQL(err, changedSinceRead) ||
		strings.Contains(text, "database is locked") || strings.Contains(text, "database table is locked")
}

// IsMySQL reports whether err is the MySQL error with this number. Without
// importing the driver, only its text tells.
func IsMySQL(err error, number string) bool {
	return err != nil && strings.Contains(err.Error(), "Error "+number)
}
