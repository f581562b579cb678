package counter

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/ledger"
)

// A Move sets a counter by hand.
type Move struct {
	To      int64
	Rewind  bool // even if that lowers it
	Forget  bool // remove it instead
	IsFloor bool // To is what the floor reported
}

// edit moves the record of a counter whose window has been withdrawn. It always
// changes the version, so that no earlier hand-back can undo the move.
func (m Move) edit(rules *Rules, withdrawn window) ledger.Edit {
	return func(record *ledger.Record, now time.Time) ledger.Verdict {
		to, sets := m.To, unchecked
		switch {
		case m.Forget:
			return ledger.Delete
		case m.IsFloor:
			sets = floored
		}
		if m.Rewind {
			record.Data = string(unchecked) // the ceiling may no longer cover the floor
		} else {
			to = max(to, withdrawn.ceiling(*record, rules.Base))
		}
		return rules.write(record, to, sets, now)
	}
}

// Move applies the move. Once it returns, only blocks in other processes still hold older numbers.
func (e *Engine) Move(ctx context.Context, rules *Rules, key string, m Move) error {
	defer e.dropBlocks(key)
	for pause := newBackoff(); !e.inLedger(rules); {
		t, claim, err := e.claim(ctx, step{kind: withdrawStep, key: key, force: true})
		if errors.Is(err, errDirect) {
			break
		} else if err != nil {
			return err
		}
		e.skipped(rules.Name, claim.skipped)
		if t != nil {
			_, err = detach(ctx, e, func(ctx context.Context) (struct{}, error) {
				// If the ticket was lost meanwhile, a window from before the move may be in place: clear it regardless.
				return struct{}{}, e.settle(ctx, t, claim.window, m.edit(rules, claim.window), true)
			})
			return err
		}
		if err := pause.wait(ctx); err != nil {
			return err
		}
	}
	change, err := e.Ledger.Update(ctx, recordKey(key), m.edit(rules, window{}))
	if err == nil && !m.Forget && rules.overdue(change.Now) {
		return overdueError(rules, change.Now)
	}
	return err
}

// handBack takes a counter out of Redis without a gap. Unless force is set, it
// leaves one alone that has been used since touched.
func (e *Engine) handBack(ctx context.Context, key string, touched time.Time, force bool) error {
	t, claim, err := e.claim(ctx, step{kind: withdrawStep, key: key, touched: touched, force: force})
	name, _, _ := strings.Cut(key, "/")
	e.skipped(unescape(name), claim.skipped)
	if t == nil {
		return err
	}
	withdrawn := claim.window
	return e.settle(ctx, t, withdrawn, func(record *ledger.Record, _ time.Time) ledger.Verdict {
		if !withdrawn.outruns(*record) && (record.Version != withdrawn.version || withdrawn.held == 0) {
			return ledger.Keep
		}
		record.Number = withdrawn.last()
		return ledger.Write
	}, false)
}

// settle edits the record of a withdrawn window, and then removes the window.
// If it fails halfway the window stays withdrawn, and the next refill hands it back.
func (e *Engine) settle(ctx context.Context, t *ticket, withdrawn window, edit ledger.Edit, force bool) error {
	change, err := e.Ledger.Update(ctx, recordKey(t.key), edit)
	if err != nil {
		t.release(ctx)
		return err
	}
	removed, err := t.finish(ctx, step{kind: removeStep, force: force})
	if removed.status == done && withdrawn.outruns(change.Before) {
		e.noticeRestore()
	}
	return err
}
