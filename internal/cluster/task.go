package cluster

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// defaultTaskMemory bounds a task unless the run sets its memory. Many share a machine.
const defaultTaskMemory = 1 << 30

// Task is one attempt at a share of a fragment. It runs on one worker.
type Task struct {
	Settings
	Graph *plan.Graph

	spec    spec
	number  int
	in      io.Reader
	out     *bufio.Writer
	folder  string // of this attempt
	inbox   []frame
	samples map[int]*Sample
	printed map[string]*printer
}

// ReadTask reads what a task is to do; see [Cluster].
func ReadTask(in io.Reader, out io.Writer) (*Task, error) {
	var head struct{ Number, Size int64 }
	if err := binary.Read(in, binary.LittleEndian, &head); err != nil {
		return nil, fmt.Errorf("cannot read the task: %w", err)
	}
	t := &Task{number: int(head.Number), in: in, out: bufio.NewWriter(out), samples: map[int]*Sample{}, printed: map[string]*printer{}}
	written, err := io.ReadAll(io.LimitReader(in, head.Size))
	if err = cmp.Or(err, t.spec.unseal(written)); err != nil {
		return nil, fmt.Errorf("cannot read the task: %w", err)
	}
	t.Settings = t.spec.Settings
	t.Memory = cmp.Or(t.Memory, defaultTaskMemory)
	if err := t.buildGraph(); err != nil {
		return nil, t.spec.Secrets.HideIn(err)
	}
	t.folder, err = os.MkdirTemp(t.spec.Folder, "attempt-")
	return t, err
}

func (t *Task) buildGraph() error {
	t.Graph = &plan.Graph{Name: t.spec.Flow, Secrets: t.spec.Secrets}
	for _, s := range t.spec.Nodes {
		n, err := t.node(s)
		if err != nil {
			return fmt.Errorf("stage %s: %w", s.Name, err)
		}
		t.Graph.Nodes = append(t.Graph.Nodes, n)
	}
	slices.SortStableFunc(t.spec.Links, func(a, b *linkSpec) int { return a.Order - b.Order })
	for _, l := range t.spec.Links {
		e := &plan.Edge{
			Name: l.Name, From: t.Graph.Nodes[l.From], To: t.Graph.Nodes[l.To],
			Reject: l.Reject, Reference: l.Reference, Declared: l.Declared.schema(),
		}
		var outputErr, inputErr error
		if !e.Reject {
			e.OutputOptions, outputErr = fill(l.Output, e.From.Type.Info().OutputOptions)
		}
		e.InputOptions, inputErr = fill(l.Input, e.To.Type.Info().InputOptions)
		if err := errors.Join(outputErr, inputErr); err != nil {
			return fmt.Errorf("link %s: %w", l.Name, err)
		}
		t.Graph.Edges = append(t.Graph.Edges, e)
	}
	return nil
}

// Receive takes in all of the task's frames, and puts them in the order they were sent.
func (t *Task) Receive(env stage.Env) error {
	file, err := env.TempFile()
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, t.in); err != nil {
		return err
	}
	t.inbox, err = indexFrames(file)
	slices.SortFunc(t.inbox, func(a, b frame) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return err
}

// Numbering returns the numbers of the task's first morsel and, for a source that
// counts its rows, of the row before its first.
func (t *Task) Numbering() (morsel, row int64) {
	if bounds := t.spec.Nodes[0].Bounds; bounds != nil {
		row = bounds[t.number].Line
	}
	return int64(t.number) << placeBits, row
}

func (t *Task) open(c *channel) (stage.Operator, error) {
	if c.Route != stored {
		return &frameSource{frames: slices.DeleteFunc(slices.Clone(t.inbox), func(f frame) bool { return int(f.Channel) != c.ID })}, nil
	}
	source, err := openStored(c.Files)
	if err != nil {
		return nil, err
	}
	if all := len(source.frames); c.Shared {
		source.frames = source.frames[all*t.number/t.spec.Tasks : all*(t.number+1)/t.spec.Tasks]
	}
	return source, nil
}

func storedName(c *channel) string { return "rows-" + strconv.Itoa(c.ID) }

func (t *Task) frameWriter(c *channel) frameWriter {
	return frameWriter{out: t.out, next: header{Channel: int32(c.ID), Sequence: int64(t.number) << placeBits}}
}

func (t *Task) sender(c *channel, rows *schema.Schema) (stage.Operator, error) {
	if c.Route == stored {
		return newFileSender(filepath.Join(t.folder, storedName(c)))
	}
	keys, err := c.keysOf(rows)
	if c.Sampled {
		t.samples[c.ID] = &Sample{}
	}
	return &shuffleSender{
		channel: c, task: t.number, frames: t.frameWriter(c), keys: keys, sample: t.samples[c.ID],
		pending: make([]batch.Batch, t.spec.Tasks), rows: make([][]int32, t.spec.Tasks),
	}, err
}

// printer writes what a stage prints to a file, which it creates when needed.
type printer struct {
	path string
	file *os.File
}

func (p *printer) Write(text []byte) (_ int, err error) {
	if p.file == nil {
		if p.file, err = os.Create(p.path); err != nil {
			return 0, &transportError{err}
		}
	}
	return p.file.Write(text)
}

func printedName(stageName string) string { return "printed-" + url.QueryEscape(stageName) }

// Stdout returns the standard output of a stage.
func (t *Task) Stdout(stageName string) io.Writer {
	if t.printed[stageName] == nil {
		t.printed[stageName] = &printer{path: filepath.Join(t.folder, printedName(stageName))}
	}
	return t.printed[stageName]
}

// Finish hands in the attempt, unless another has been first. The flow's own
// failure is part of the result, since a retry would only repeat it.
func (t *Task) Finish(result Result, failure error) error {
	if t.isTransient(failure) {
		return failure
	}
	// Each task sends one frame to its namesake, so that no task is left without input and skipped.
	for _, n := range t.spec.Nodes {
		if n.Role == exit && n.Channel.Route != stored {
			frames := t.frameWriter(n.Channel)
			if err := frames.write(t.number, nil); err != nil {
				return err
			}
		}
	}
	result.Samples, result.Failure = t.samples, failureOf(failure, t.spec.Secrets)
	written, err := json.Marshal(result)
	if err == nil {
		err = errors.Join(t.closePrinters(), t.out.Flush(), os.WriteFile(filepath.Join(t.folder, resultName), written, 0o600))
	}
	if err != nil {
		return err
	}
	final := taskFolder(t.spec.Folder, t.number)
	if err := os.Rename(t.folder, final); err != nil {
		if _, earlier := os.Stat(filepath.Join(final, resultName)); earlier != nil {
			return err
		}
	}
	return nil
}

// isTransient reports whether a failure is about moving rows, which includes a target's writing to the attempt's folder.
func (t *Task) isTransient(failure error) bool {
	onFile, ok := errors.AsType[*fs.PathError](failure)
	return ok && strings.HasPrefix(onFile.Path, t.folder) || errors.As(failure, new(*transportError))
}

func (t *Task) closePrinters() (err error) {
	for _, p := range t.printed {
		if p.file != nil {
			err, p.file = errors.Join(err, p.file.Close()), nil
		}
	}
	return err
}

// Close removes what an attempt leaves that was not handed in.
func (t *Task) Close() error { return errors.Join(t.closePrinters(), os.RemoveAll(t.folder)) }
