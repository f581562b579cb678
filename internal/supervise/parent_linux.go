package supervise

import (
	"runtime"
	"syscall"
)

// dieWithParent covers the command where there is no guard, and until the guard knows of it.
func dieWithParent(attributes *syscall.SysProcAttr) {
	runtime.LockOSThread() // to the kernel, the parent is the thread
	attributes.Pdeathsig = syscall.SIGKILL
}
