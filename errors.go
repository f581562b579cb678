package ordo

import "github.com/ordo/ordo/internal/errs"

// The kinds of error, for [errors.Is]. The error itself says what happened and what to do.
var (
	// ErrInvalid is a bad option or argument, such as a missing tenant or scope part.
	ErrInvalid = errs.ErrInvalid
	// ErrConflict means that this process defines a name or a namespace differently from the others.
	ErrConflict = errs.ErrConflict
	// ErrUnknown means that the ledger has no sequence with that name.
	ErrUnknown = errs.ErrUnknown
	// ErrExhausted means that the numbers would pass the maximum or the width. None was taken.
	ErrExhausted = errs.ErrExhausted
	// ErrNeedsFloor means that a caller with no floor reached a new counter of a sequence that has one.
	ErrNeedsFloor = errs.ErrNeedsFloor
	// ErrKeyReused means that an idempotency key was first used for a different request.
	ErrKeyReused = errs.ErrKeyReused
	// ErrUnavailable means that Redis or the ledger did not answer. The call may be repeated.
	ErrUnavailable = errs.ErrUnavailable
	// ErrClosed means that the client was closed.
	ErrClosed = errs.ErrClosed
	// ErrBusy means that the wait for a lock ran out.
	ErrBusy = errs.ErrBusy
	// ErrLost means that a lock could no longer be trusted before its holder was done.
	ErrLost = errs.ErrLost
)
