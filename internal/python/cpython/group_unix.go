//go:build unix

package cpython

import (
	"os"
	"os/exec"
	"syscall"
)

// ownGroup starts the worker as the leader of a process group, so that what it starts ends with it.
func ownGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func killGroup(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGKILL) }
