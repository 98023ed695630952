package cpython

import (
	"bufio"
	"context"
	"embed"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/internal/child"
)

//go:embed worker/*.py
var workerFiles embed.FS

// workerModules are loaded in this order, each of which needs only those before it.
var workerModules = []string{"penstock_wire", "penstock_items", "penstock_tables", "penstock_compile", "penstock_plain", "penstock_worker"}

// bootstrap installs the worker's modules from the first line of its input, so that nothing is written to disk.
const bootstrap = `import sys
if sys.version_info < (3, 9): sys.exit("Python 3.9 or later is needed")
if not sys.path[0]: del sys.path[0]
import json, types
for name, source in json.loads(sys.stdin.buffer.readline()):
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, "<penstock>", "exec"), module.__dict__)
module.main()`

// greeting is the first thing that a worker writes. It names the version of the protocol.
const greeting = "penstock worker 1\n"

// process is a running interpreter. Each message either way is a kind, a length and that many bytes.
type process struct {
	cmd    *exec.Cmd
	ctx    context.Context
	kill   context.CancelCauseFunc
	stdin  io.WriteCloser
	stdout *os.File
	reader *bufio.Reader
	writer *bufio.Writer
	stray  *strayOutput
	exited chan struct{}
}

func findInterpreter(name string) (string, error) {
	candidates := []string{name}
	if name == "" {
		candidates = []string{"python3", "python"}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path) // the process may start in another folder
		}
	}
	return "", fmt.Errorf("engine cpython: cannot find %s; install Python, or name the interpreter with the option python", candidates[0])
}

// newProcess returns a process that has yet to be started.
func newProcess(ctx context.Context, interpreter, dir string, log *slog.Logger) (*process, error) {
	path, err := findInterpreter(interpreter)
	if err != nil {
		return nil, err
	}
	p := &process{stray: &strayOutput{log: log}, exited: make(chan struct{})}
	p.ctx, p.kill = context.WithCancelCause(ctx)
	// Python's own defaults for text and for hashing would make answers depend on the machine and the run.
	p.cmd = exec.CommandContext(p.ctx, path, "-X", "utf8", "-c", bootstrap)
	// By default NumPy's idle threads spin for a tenth of a second, on the cores that are reading the input.
	p.cmd.Env = append([]string{"PYTHONHASHSEED=0", "OPENBLAS_THREAD_TIMEOUT=20"}, os.Environ()...)
	p.cmd.Dir, p.cmd.Stderr, p.cmd.WaitDelay = dir, p.stray, time.Second
	p.cmd.Cancel = func() error { return killGroup(p.cmd.Process) }
	ownGroup(p.cmd)
	return p, nil
}

func (p *process) start() error {
	if err := p.launch(); err != nil {
		p.kill(err)
		return fmt.Errorf("engine cpython: starting %s: %w", p.cmd.Path, err)
	}
	return nil
}

func (p *process) launch() error {
	// The channels are ours rather than exec's, so that waiting for the process does not close one under a read.
	childStdin, stdin, err := newChannel()
	if err != nil {
		return err
	}
	defer childStdin.Close()
	stdout, childStdout, err := newChannel()
	if err != nil {
		return errors.Join(err, stdin.Close())
	}
	defer childStdout.Close()
	p.cmd.Stdin, p.stdin, p.writer = childStdin, stdin, bufio.NewWriterSize(stdin, 64<<10)
	p.cmd.Stdout, p.stdout, p.reader = childStdout, stdout, bufio.NewReaderSize(stdout, 64<<10)
	release, err := child.StartGroup(p.cmd)
	if err != nil {
		return errors.Join(err, stdin.Close(), stdout.Close())
	}
	go func() {
		_ = p.cmd.Wait()                   // the state is read from the command
		_ = killGroup(p.cmd.Process)       // whatever it started; usually there is nothing
		_, _ = p.stray.Write([]byte("\n")) // ends its last line, and cannot fail
		release()
		close(p.exited)
	}()
	return nil
}

// greet sends the worker's code, and checks that what answers is the worker.
func (p *process) greet() error {
	var modules [][2]string
	for _, name := range workerModules {
		source, err := workerFiles.ReadFile("worker/" + name + ".py")
		if err != nil {
			return err
		}
		modules = append(modules, [2]string{name, string(source)})
	}
	sendErr := json.NewEncoder(p.stdin).Encode(modules)
	line, err := p.reader.ReadSlice('\n')
	if len(line) > 0 && string(line) != greeting {
		return fmt.Errorf("engine cpython: %s wrote %.200q as it started; it must be Python 3, and its start-up files must print nothing",
			p.cmd.Path, strings.TrimSuffix(string(line), greeting))
	}
	if sendErr != nil || err != nil {
		return p.lost()
	}
	return nil
}

func (p *process) send(kind byte, payload []byte) error {
	_, _ = p.writer.Write(binary.LittleEndian.AppendUint64([]byte{kind}, uint64(len(payload)))) // Flush reports a failure
	_, _ = p.writer.Write(payload)
	if p.writer.Flush() != nil {
		return p.lost()
	}
	return nil
}

// receive reads the next message, and leaves its payload in a buffer.
func (p *process) receive(payload *[]byte) (kind byte, err error) {
	var header [9]byte
	if _, err := io.ReadFull(p.reader, header[:]); err != nil {
		return 0, p.lost()
	}
	size := binary.LittleEndian.Uint64(header[1:])
	if !strings.ContainsRune(replyKinds, rune(header[0])) || size > 1<<40 {
		return 0, fmt.Errorf("engine cpython: something wrote %q into the worker's channel", header[:])
	}
	*payload = slices.Grow((*payload)[:0], int(size))[:size]
	if _, err := io.ReadFull(p.reader, *payload); err != nil {
		return 0, p.lost()
	}
	return header[0], nil
}

// grace is how long a worker has to end by itself.
const grace = 10 * time.Second

func (p *process) awaitExit() {
	timer := time.AfterFunc(grace, func() { p.kill(errors.New("engine cpython: Python stopped answering")) })
	<-p.exited
	timer.Stop()
}

// lost explains why the channel broke.
func (p *process) lost() error {
	if p.awaitExit(); p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	return fmt.Errorf("engine cpython: Python ended unexpectedly (%s)%s", p.cmd.ProcessState, p.stray.lastWords())
}

// close lets an idle worker finish, which closes the files that a script left open.
func (p *process) close() {
	_ = p.stdin.Close() // it may have gone already
	p.awaitExit()
	p.kill(nil)
	_ = p.stdout.Close() // nothing was written to it
}

// strayOutput logs what bypasses sys.stdout: warnings, and the output of C libraries and child processes.
type strayOutput struct {
	log    *slog.Logger
	unsaid string   // a line that has not ended yet
	last   []string // the latest lines
}

func (s *strayOutput) Write(data []byte) (int, error) {
	const longestLine, linesKept = 4000, 20
	s.unsaid += string(data)
	for {
		line, rest, ended := strings.Cut(s.unsaid, "\n")
		if !ended && len(line) < longestLine {
			return len(data), nil
		}
		if s.unsaid, line = rest, strings.ToValidUTF8(strings.TrimRight(line, "\r"), "?"); line != "" {
			s.log.Info("python: " + line)
			s.last = append(s.last[max(len(s.last)-linesKept, 0):], line)
		}
	}
}

// lastWords may be called once the process has ended.
func (s *strayOutput) lastWords() string {
	if len(s.last) == 0 {
		return ""
	}
	return "; it last wrote:\n" + strings.Join(s.last, "\n")
}
