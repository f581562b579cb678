package testenv

import (
	"bytes"
	"context"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy is a TCP proxy that stands for a slow or faulty network.
type Proxy struct {
	t        testing.TB
	listener net.Listener
	running  sync.WaitGroup

	mu     sync.Mutex
	target string
	delay  time.Duration
	lose   int                // replies still to be lost
	healed chan struct{}      // non-nil during a blackhole, and closed at its end
	epoch  context.Context    // ends the connections accepted since the last Reset
	reset  context.CancelFunc // ends epoch
}

// StartProxy forwards connections to target, a host:port, until the test ends.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", loopback(0))
	check(t, err)
	p := &Proxy{t: t, listener: listener, target: target}
	p.epoch, p.reset = context.WithCancel(context.Background())
	p.running.Go(p.accept)
	t.Cleanup(func() {
		listener.Close()
		p.locked(func() { p.reset() })
		p.running.Wait()
	})
	return p
}

// Addr returns the host:port for clients.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// SetTarget sends new connections elsewhere. Open ones stay until Reset.
func (p *Proxy) SetTarget(addr string) { p.locked(func() { p.target = addr }) }

// Delay adds latency in each direction, so a round trip takes 2d longer. Data
// in flight does not hold up what follows it.
func (p *Proxy) Delay(d time.Duration) { p.locked(func() { p.delay = d }) }

// Reset closes every connection, and drops the data in flight.
func (p *Proxy) Reset() {
	p.locked(func() {
		p.reset()
		p.epoch, p.reset = context.WithCancel(context.Background())
	})
}

// Blackhole starts or ends a partition: connections open and stay open, but
// nothing crosses. As with TCP, what was sent meanwhile arrives afterwards,
// unless Reset is called first.
func (p *Proxy) Blackhole(on bool) {
	p.locked(func() {
		switch {
		case on && p.healed == nil:
			p.healed = make(chan struct{})
		case !on && p.healed != nil:
			close(p.healed)
			p.healed = nil
		}
	})
}

// LoseReplies forwards the next n requests, and closes the connection of each
// when the server starts to answer. A pipeline is one request. A Redis client's
// handshake is none, so that n counts a command and its repeats.
func (p *Proxy) LoseReplies(n int) { p.locked(func() { p.lose = n }) }

var redisHandshake = regexp.MustCompile(`(?i)^\*\d+\r\n\$\d+\r\n(hello|auth|client|select)\r\n`)

func (p *Proxy) losesReplyTo(request []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lose <= 0 || redisHandshake.Match(request) {
		return false
	}
	p.lose--
	return true
}

func (p *Proxy) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		epoch, target := p.epoch, p.target
		p.mu.Unlock()
		p.running.Go(func() { p.serve(epoch, client, target) })
	}
}

func (p *Proxy) serve(epoch context.Context, client net.Conn, target string) {
	defer client.Close()
	ctx, hangUp := context.WithCancel(epoch)
	defer hangUp()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		p.awaitNetwork(ctx)
		return
	}
	defer server.Close()

	var doomed atomic.Bool
	p.running.Go(func() {
		defer hangUp()
		p.relay(ctx, client, server, func(request []byte) bool {
			if !doomed.Load() && p.losesReplyTo(request) {
				doomed.Store(true)
			}
			return true
		})
	})
	p.running.Go(func() {
		defer hangUp()
		p.relay(ctx, server, client, func([]byte) bool { return !doomed.Load() })
	})
	<-ctx.Done()
}

// A packet is data in flight.
type packet struct {
	data []byte
	due  time.Time
}

// relay copies one direction of a connection until it ends or pass says no.
func (p *Proxy) relay(ctx context.Context, from, to net.Conn, pass func([]byte) bool) {
	wire := make(chan packet, 1024)
	p.running.Go(func() {
		defer close(wire)
		buf := make([]byte, 64<<10)
		for {
			n, err := from.Read(buf)
			if err != nil || !pass(buf[:n]) {
				return
			}
			next := packet{data: bytes.Clone(buf[:n])}
			p.locked(func() { next.due = time.Now().Add(p.delay) })
			select {
			case wire <- next:
			case <-ctx.Done():
				return
			}
		}
	})
	for next := range wire {
		p.awaitTime(ctx, next.due)
		p.awaitNetwork(ctx)
		if ctx.Err() != nil {
			return
		}
		if _, err := to.Write(next.data); err != nil {
			return
		}
	}
	p.awaitNetwork(ctx) // a partition hides the close too
}

func (p *Proxy) awaitTime(ctx context.Context, due time.Time) {
	const step = 50 * time.Millisecond // how soon a Reset is noticed
	for left := time.Until(due); left > 0 && ctx.Err() == nil; left = time.Until(due) {
		if err := sleepPrecisely(min(left, step)); err != nil {
			p.t.Errorf("testenv: the proxy's timer: %v", err)
			return
		}
	}
}

func (p *Proxy) awaitNetwork(ctx context.Context) {
	var healed chan struct{}
	p.locked(func() { healed = p.healed })
	if healed != nil {
		select {
		case <-healed:
		case <-ctx.Done():
		}
	}
}
