package child

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// CombinedOutput runs a command that shares this process's group, and so its terminal.
func CombinedOutput(cmd *exec.Cmd) ([]byte, error) {
	runtime.LockOSThread() // the signal comes when the thread that started it ends
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd.CombinedOutput()
}

// StartGroup starts the leader of a process group, which is killed as a whole
// when this process ends. Call release once the leader has been waited for.
//
// The leader inherits a pipe that only this process could write to, and the
// kernel signals the group when that end closes.
func StartGroup(cmd *exec.Cmd) (release func(), err error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.ExtraFiles = append(cmd.ExtraFiles, theirs)
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	for _, setting := range [][2]int{{unix.F_SETOWN, -cmd.Process.Pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(theirs.Fd(), setting[0], setting[1]); err != nil {
			break // some sandboxes refuse, and the group runs as it would elsewhere
		}
	}
	return func() { ours.Close() }, nil
}
