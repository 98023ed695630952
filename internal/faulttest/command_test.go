//go:build unix

package faulttest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

var binaryDir string

func TestMain(m *testing.M) {
	m.Run()
	os.RemoveAll(binaryDir)
}

var buildCommand = sync.OnceValue(func() (err error) {
	if binaryDir, err = os.MkdirTemp("", "faulttest"); err != nil {
		return err
	}
	if output, err := exec.Command("go", "build", "-ldflags=-w", "-o", binaryDir, "../../cmd/penstock").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})

func penstock(t *testing.T, args ...string) *exec.Cmd {
	must(t, buildCommand())
	return exec.CommandContext(t.Context(), filepath.Join(binaryDir, "penstock"), args...)
}

// process is a real run of the command.
type process struct {
	*exec.Cmd
	stderr bytes.Buffer
	// ended is closed when the command has, with err as its result.
	ended chan struct{}
	err   error
	// family is a pipe that all its descendants inherit, so it ends with the last of them.
	family *os.File
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	family, inherited, err := os.Pipe()
	must(t, err)
	defer inherited.Close()
	p := &process{Cmd: cmd, ended: make(chan struct{}), family: family}
	// Its number is one that the command gives no other use in its children.
	cmd.Stderr, cmd.ExtraFiles = &p.stderr, []*os.File{6: inherited}
	must(t, cmd.Start())
	go func() {
		p.err = cmd.Wait()
		close(p.ended)
	}()
	return p
}

// limited returns a command that runs another under the shell's limits.
func limited(t *testing.T, limits string, cmd *exec.Cmd) *exec.Cmd {
	return exec.CommandContext(t.Context(), "sh", append([]string{"-c", limits + ` && exec "$0" "$@"`}, cmd.Args...)...)
}

func (s *scenario) start(t *testing.T, edition int) *process { return start(t, s.command(t, edition)) }

func (s *scenario) command(t *testing.T, edition int) *exec.Cmd {
	cmd := penstock(t, "run", s.path("run.yaml"), "--quiet", "--workers=2", "--temp-dir", s.path("tmp"),
		fmt.Sprint("--param=edition=", edition), fmt.Sprint("--memory=", s.memory), fmt.Sprint("--batch-rows=", s.batchRows))
	if s.isJob {
		cmd.Args = append(cmd.Args, "--state-dir", s.path("out/state"))
	}
	return cmd
}

// wait returns the command's result, and requires all that it started to end with it.
func (p *process) wait(t *testing.T) error {
	t.Helper()
	defer p.family.Close()
	<-p.ended
	must(t, p.family.SetReadDeadline(time.Now().Add(patience)))
	if _, err := io.ReadAll(p.family); err != nil {
		t.Fatalf("a child has outlived the command: %v", err)
	}
	if p.err != nil {
		return fmt.Errorf("%w: %s", p.err, &p.stderr)
	}
	return nil
}

// await returns once a pattern matches a file or the command has ended.
func (p *process) await(pattern string) {
	for {
		if found, _ := filepath.Glob(pattern); found != nil {
			return
		}
		select {
		case <-p.ended:
			return
		case <-time.After(20 * time.Microsecond):
		}
	}
}
