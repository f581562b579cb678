package server

import (
	"context"
	"sync/atomic"
	"time"
)

// A sharedDeadline gives the requests that arrive close together one context,
// which spares each a timer of its own. The context does not end when a client
// leaves or the server stops: a number that has been asked for is seen through.
type sharedDeadline struct {
	timeout time.Duration
	current atomic.Pointer[cohort]
}

type cohort struct {
	ctx    context.Context
	cancel context.CancelFunc // never called: the deadline frees the context
	closes time.Time          // to newcomers
}

// context returns a context that ends between 1 and 1.1 timeouts after now.
func (d *sharedDeadline) context(now time.Time) context.Context {
	c := d.current.Load()
	if c == nil || now.After(c.closes) {
		c = &cohort{closes: now.Add(d.timeout / 10)}
		c.ctx, c.cancel = context.WithDeadline(context.Background(), c.closes.Add(d.timeout))
		d.current.Store(c)
	}
	return c.ctx
}
