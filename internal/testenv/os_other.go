//go:build !linux

package testenv

import (
	"syscall"
	"time"
)

func signalOnParentDeath(*syscall.SysProcAttr, syscall.Signal) {}

func awaitStop(int) error { return nil }

func sleepPrecisely(d time.Duration) error {
	time.Sleep(d)
	return nil
}
