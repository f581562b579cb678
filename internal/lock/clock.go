package lock

import (
	"container/heap"
	"time"
)

// A moment is a reading of this process's monotonic clock.
type moment = time.Duration

const never = moment(1 << 62)

var start = time.Now()

func now() moment { return time.Since(start) }

// An alarm calls its owner, under the engine's mutex. It costs far less than a timer.
type alarm struct {
	owner interface{ ring(now moment) }
	at    moment
	place int // in the heap, from 1; 0 if it is not set
}

// A clock runs every alarm on one timer.
type clock struct {
	alarms alarms
	timer  *time.Timer
	armed  moment // when the timer fires
}

// resolution lets alarms that are close together ring together, so that their requests share a trip.
const resolution = time.Millisecond

func (c *clock) set(a *alarm, at moment) {
	if a.at = at; a.place == 0 {
		heap.Push(&c.alarms, a)
	} else {
		heap.Fix(&c.alarms, a.place-1)
	}
	if at < c.armed {
		c.armed = at
		c.timer.Reset(max(at-now(), resolution))
	}
}

// clear leaves the timer armed: firing once in vain is cheaper than moving it each time.
func (c *clock) clear(a *alarm) {
	if a.place != 0 {
		heap.Remove(&c.alarms, a.place-1)
	}
}

// ring runs the alarms that are due. An owner may set its alarm again, for a later moment.
func (c *clock) ring() {
	now := now()
	for len(c.alarms) > 0 && c.alarms[0].at <= now {
		heap.Pop(&c.alarms).(*alarm).owner.ring(now)
	}
	if c.armed = never; len(c.alarms) > 0 {
		c.set(c.alarms[0], c.alarms[0].at)
	}
}

type alarms []*alarm

func (h alarms) Len() int           { return len(h) }
func (h alarms) Less(i, j int) bool { return h[i].at < h[j].at }

func (h alarms) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *alarms) Push(x any) {
	a := x.(*alarm)
	*h = append(*h, a)
	a.place = len(*h)
}

func (h *alarms) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], *h, a.place = nil, (*h)[:last], 0
	return a
}
