// Package errs holds the kinds of error that every layer reports. Package ordo
// exports and documents them.
package errs

import (
	"context"
	"errors"
	"fmt"
)

// The kinds of error, for [errors.Is].
var (
	ErrInvalid     = errors.New("ordo: invalid input")
	ErrConflict    = errors.New("ordo: disagrees with what is recorded")
	ErrUnknown     = errors.New("ordo: unknown name")
	ErrExhausted   = errors.New("ordo: counter is exhausted")
	ErrNeedsFloor  = errors.New("ordo: counter needs a floor")
	ErrKeyReused   = errors.New("ordo: idempotency key was used for another request")
	ErrUnavailable = errors.New("ordo: store is unavailable")
	ErrClosed      = errors.New("ordo: client is closed")
	ErrBusy        = errors.New("ordo: lock is busy")
	ErrLost        = errors.New("ordo: lock was lost")
)

type kinded struct {
	kind, detail error
}

func (e *kinded) Error() string   { return "ordo: " + e.detail.Error() }
func (e *kinded) Unwrap() []error { return []error{e.kind, e.detail} }

// New returns an error of the given kind whose text is the formatted message alone.
func New(kind error, format string, args ...any) error {
	return &kinded{kind, fmt.Errorf(format, args...)}
}

// Invalid returns an [ErrInvalid].
func Invalid(format string, args ...any) error {
	return New(ErrInvalid, format, args...)
}

// Unavailable translates a driver's error from the named store. It leaves nil,
// a cancellation and errors that are already translated alone.
func Unavailable(store string, err error) error {
	if _, translated := errors.AsType[*kinded](err); translated || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return New(ErrUnavailable, "%s: %w", store, err)
}
