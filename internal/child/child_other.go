//go:build !linux

package child

import "os/exec"

// CombinedOutput runs a command.
func CombinedOutput(cmd *exec.Cmd) ([]byte, error) { return cmd.CombinedOutput() }

// StartGroup starts a command.
func StartGroup(cmd *exec.Cmd) (release func(), err error) { return func() {}, cmd.Start() }
