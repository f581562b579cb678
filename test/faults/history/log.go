package history

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// capacity is the most events that one process can record. The file is sparse.
const capacity = 1 << 26

// A Log is one process's events, in a file that is mapped into memory. A store
// belongs to the kernel at once, so no kill can lose it, and costs no system call.
type Log struct {
	mapping []byte
	*layout
}

type layout struct {
	length atomic.Int64
	marks  [recipes][works]atomic.Int64
	events [capacity]Event
}

// OpenLog maps a log, creating it if need be. Other processes may have it open too.
func OpenLog(path string) (*Log, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const size = int(unsafe.Sizeof(layout{}))
	mapping, err := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err = errors.Join(err, file.Truncate(int64(size))); err != nil {
		return nil, err
	}
	return &Log{mapping, (*layout)(unsafe.Pointer(&mapping[0]))}, nil
}

// Close unmaps the log, and with it the result of Events.
func (l *Log) Close() error { return syscall.Munmap(l.mapping) }

// Begin records that a call is about to be made.
func (l *Log) Begin(subject Subject, count int) *Event {
	e := &l.events[l.length.Add(1)-1]
	e.Subject, e.Count = subject, uint16(count)
	publish(&e.Start, Now())
	return e
}

// Finish records how a call returned.
func (l *Log) Finish(e *Event, value int64, err error) {
	e.Value, e.Failed = value, err != nil
	publish(&e.End, Now())
	if err == nil {
		l.Mark(e.Recipe, e.Work, e.Start)
	} else if e.Work != Impatient {
		l.Mark(e.Recipe, Failure, e.End)
	}
}

// Extend records that a hold with this token was live at an instant.
func (l *Log) Extend(e *Event, token int64, live Instant) {
	e.Value = token
	publish(&e.End, live)
}

// publish comes after the stores that it vouches for, so a kill leaves no half-written event.
func publish(field *Instant, value Instant) { atomic.StoreInt64((*int64)(field), int64(value)) }

// Mark notes when work was last done.
func (l *Log) Mark(r Recipe, w Work, at Instant) { l.marks[r][w].Store(int64(at)) }

// Marked returns the latest mark. For a call, that is when a successful one started.
func (l *Log) Marked(r Recipe, w Work) Instant { return Instant(l.marks[r][w].Load()) }

// Len returns the number of events so far.
func (l *Log) Len() int { return int(l.length.Load()) }

// Events returns the events of a process that has ended. One whose Start is 0 was never begun.
func (l *Log) Events() []Event { return l.events[:l.Len()] }
