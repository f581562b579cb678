package testenv

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func signalOnParentDeath(attr *syscall.SysProcAttr, sig syscall.Signal) { attr.Pdeathsig = sig }

// awaitStop returns once every thread of a child has obeyed SIGSTOP.
func awaitStop(pid int) error {
	return unix.Waitid(unix.P_PID, pid, nil, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
}

// sleepPrecisely uses a kernel timer, because in an idle process time.Sleep
// rounds up to a millisecond.
func sleepPrecisely(d time.Duration) error {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return err
	}
	timer := os.NewFile(uintptr(fd), "timer")
	defer timer.Close()
	if err := unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil); err != nil {
		return err
	}
	_, err = timer.Read(make([]byte, 8))
	return err
}
