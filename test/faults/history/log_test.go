//go:build linux

package history

import (
	"errors"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNowIsTheMachinesMonotonicClock(t *testing.T) {
	var kernel unix.Timespec
	before := Now()
	err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &kernel)
	if at, after := Instant(kernel.Nano()), Now(); err != nil || at < before || at > after {
		t.Errorf("CLOCK_MONOTONIC read %v, %v; want from %v to %v", at, err, before, after)
	}
}

func TestLogNeedsNoClosing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	open := func() *Log {
		log, err := OpenLog(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { log.Close() })
		return log
	}
	writer := open()
	writer.Finish(writer.Begin(counter, 2), 7, nil)
	writer.Finish(writer.Begin(counter, 1), 0, errors.New("lost"))
	writer.Begin(counter, 1)

	reader := open()
	events := reader.Events()
	if len(events) != 3 || !events[0].succeeded() || events[0].last() != 8 || !events[1].Failed || events[2].Start == 0 || events[2].End != 0 {
		t.Fatalf("read %+v; want a success, a failure and an open call", events)
	}
	if got := reader.Marked(Ordo, Hot); got != events[0].Start {
		t.Errorf("the mark is %v; want the start of the success, %v", got, events[0].Start)
	}
}
