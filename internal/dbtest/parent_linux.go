package dbtest

import "syscall"

// endWithParent keeps a server from outliving tests that panic or time out.
func endWithParent(attributes *syscall.SysProcAttr, signal syscall.Signal) {
	attributes.Pdeathsig = signal
}
