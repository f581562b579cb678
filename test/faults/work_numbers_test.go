package faults

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/test/faults/history"
)

const (
	parents    = 8
	parentTime = 400 * time.Millisecond // all clients work on one parent for so long, and then leave it idle
	quietCount = 4                      // for each client
	dayTime    = 2 * time.Second        // the real time that a day of the serials' clock takes
	day        = 24 * time.Hour
)

var firstDay = time.Date(2020, 2, 20, 0, 0, 0, 0, time.UTC)

func plainCounter(round int) string { return fmt.Sprintf("{plain:%d}", round) }

// startNumbers starts the callers. Only the impatient ones ever cancel.
func (c *client) startNumbers() error {
	hot, err1 := c.ordo.Sequence("}hot{", ordo.SequenceOptions{})
	batch, err2 := c.ordo.Sequence("{batch}", ordo.SequenceOptions{})
	quiet, err3 := c.ordo.Sequence("quiet{", ordo.SequenceOptions{Scope: []string{"index"}})
	impatient, err4 := c.ordo.Sequence("impatient}", ordo.SequenceOptions{})
	daily, err5 := c.ordo.Serial("{}daily", "{yyyyMMdd}{seq:9}", ordo.SerialOptions{Zone: time.UTC})
	lines, err6 := c.ordo.Sequence("{{line}}", ordo.SequenceOptions{Scope: []string{"parent"}, Floor: parentFloor})
	if err := errors.Join(err1, err2, err3, err4, err5, err6); err != nil {
		return err
	}
	ctx := context.Background()

	// The clients' periods differ, so they drift through every way of meeting.
	drift := time.Duration(c.Number) * time.Millisecond
	for range c.Callers {
		c.every(99*time.Millisecond+drift, func() {
			for range 4 {
				c.take(history.Hot, 0, 1, func() (int64, error) { return hot.Next(ctx) })
			}
		})
	}
	for i := range 1 + c.Callers/64 {
		c.every(time.Duration(120-7*(i%8))*time.Millisecond+drift, func() {
			count := 1 + rand.N(100)
			c.take(history.Batch, 0, count, func() (int64, error) {
				r, err := batch.Take(ctx, int64(count))
				return r.First, err
			})
		})
	}
	c.every(200*time.Millisecond, func() {
		at := history.Now()
		if rand.N(5) == 0 {
			at -= idleTime + rand.N(parentTime) // return to a parent just as it is being handed back
		}
		parent := int(at / parentTime % parents)
		c.take(history.Parent, parent, 1, func() (int64, error) { return lines.Next(ctx, braced(parent)) })
	})
	c.every(299*time.Millisecond+drift, func() {
		date := firstDay.Add(7*day + (history.Now()-c.Epoch)*(day/dayTime) + c.orders.Load().Skew)
		c.take(history.Daily, int(date.Sub(firstDay)/day), 1, func() (int64, error) { return takeDated(ctx, daily, date) })
	})
	turn := 0
	c.every(time.Second, func() {
		turn++
		index := c.Number*quietCount + turn%quietCount
		c.take(history.Quiet, index, 1, func() (int64, error) { return quiet.Next(ctx, braced(index)) })
	})
	c.every(500*time.Millisecond, func() {
		ctx, cancel := context.WithTimeout(ctx, rand.N(5*time.Millisecond))
		defer cancel()
		c.take(history.Impatient, 0, 1, func() (int64, error) { return impatient.Next(ctx) })
	})

	// A key for each round, or one loss would make repeats of every later number.
	c.every(100*time.Millisecond, func() {
		round := c.orders.Load().Round
		e := c.log.Begin(history.Subject{Recipe: history.Plain, Work: history.Hot, Index: uint16(round)}, 1)
		n, err := c.redis.Incr(ctx, plainCounter(round)).Result()
		c.finish(e, n, err)
	})
	return nil
}

func (c *client) take(work history.Work, index, count int, call func() (first int64, err error)) {
	e := c.log.Begin(history.Subject{Work: work, Index: uint16(index)}, count)
	first, err := call()
	c.finish(e, first, err)
}

func takeDated(ctx context.Context, daily *ordo.Serial, date time.Time) (int64, error) {
	text, err := daily.With(ordo.Call{Date: date}).Next(ctx)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(text[8:], 10, 64)
	if err != nil || text[:8] != date.Format("20060102") {
		log.Fatalf("the serial for %v is %q", date, text)
	}
	return n, nil
}

func braced(index int) string { return "{" + strconv.Itoa(index) + "}" }

// parentFloor never rises, as if the application had yet to save any of its numbers.
func parentFloor(_ context.Context, scope []string) (int64, error) {
	parent := history.Subject{Work: history.Parent}
	_, err := fmt.Sscanf(scope[0], "{%d}", &parent.Index)
	return parent.Floor(), err
}
