package cluster

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/penstock-etl/penstock/internal/engine"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/secret"
	"github.com/penstock-etl/penstock/stages"
)

const resultName = "result.json"

func taskFolder(fragmentFolder string, task int) string {
	return filepath.Join(fragmentFolder, strconv.Itoa(task))
}

// Result is what a task tells the driver.
type Result struct {
	Stages  []StageResult
	Log     []Message
	Samples map[int]*Sample // by channel
	Failure *Failure
}

// StageResult is what one stage did in a task.
type StageResult struct {
	Name string
	engine.Figures
	Counts map[string]int64
}

// Message is one entry of a task's log.
type Message struct {
	Stage string
	Level slog.Level
	Text  string
}

// Failure is an error in a form that survives the way to the driver.
type Failure struct {
	Row         *engine.RowError
	Stage, Text string
	Status      int
}

func failureOf(err error, secrets secret.List) *Failure {
	if err == nil {
		return nil
	}
	f := &Failure{Text: err.Error()}
	if own := (interface{ ExitCode() int })(nil); errors.As(err, &own) {
		f.Status = own.ExitCode()
	}
	if row, ok := errors.AsType[*engine.RowError](err); ok {
		f.Row = row
	} else if failed, ok := errors.AsType[*plan.StageError](err); ok {
		f.Stage, f.Text = failed.Stage, failed.Err.Error()
	}
	f.Text = secrets.Hide(f.Text) // the engine has done so for a row
	return f
}

// remoteError is a failure again as an error.
type remoteError struct {
	error
	status int
}

func (e remoteError) Unwrap() error { return e.error }
func (e remoteError) ExitCode() int { return e.status }

func (f *Failure) err() error {
	switch {
	case f.Row != nil:
		return remoteError{f.Row, f.Status}
	case f.Stage != "":
		return remoteError{&plan.StageError{Stage: f.Stage, Err: errors.New(f.Text)}, f.Status}
	}
	return remoteError{errors.New(f.Text), f.Status}
}

// gather takes in the results of a fragment's tasks, in their order, up to the first that failed.
func (d *Driver) gather(f *fragment) error {
	for task := range f.Tasks {
		folder := taskFolder(f.Folder, task)
		var result Result
		written, err := os.ReadFile(filepath.Join(folder, resultName))
		if err == nil {
			err = json.Unmarshal(written, &result)
		}
		if err != nil {
			return fmt.Errorf("cannot read the result of a task: %w", err)
		}
		err = d.absorb(result, folder)
		if result.Failure != nil {
			return result.Failure.err()
		}
		if err != nil {
			return err
		}
		for _, c := range f.outputs {
			if c.Route == stored {
				c.Files = append(c.Files, filepath.Join(folder, storedName(c)))
			} else if c.Sampled {
				c.sampled = append(c.sampled, *result.Samples[c.ID])
			}
		}
	}
	if root := f.Nodes[0]; root.Bounds != nil {
		if err := d.Engine.CheckSource(d.stages[root.Name]); err != nil {
			return err
		}
	}
	return d.collectShares(f)
}

func (d *Driver) absorb(result Result, folder string) error {
	for _, message := range result.Log {
		// What a source, a target or a keyed stage says once in a run, it says in every task.
		if n := d.stages[message.Stage]; n != nil && !d.logged[message] {
			env := d.envOf(n)
			env.Log().Log(env.Context(), message.Level, message.Text)
			if n.IsSource() || d.collectors[n.Name] != nil || n.Need(0).Keys != nil {
				d.logged[message] = true
			}
		}
	}
	for _, s := range result.Stages {
		n := d.stages[s.Name]
		for name, count := range s.Counts {
			d.envOf(n).Count(name, count)
		}
		if err := errors.Join(d.print(n, filepath.Join(folder, printedName(n.Name))), d.Engine.Absorb(n, s.Figures)); err != nil {
			return err
		}
	}
	return nil
}

// print passes on what a stage printed in one task. Each task's Peek has printed
// its own first rows, of which only the first of all count.
func (d *Driver) print(n *plan.Node, path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	most := math.MaxInt
	if peek, ok := n.Type.(stages.Peek); ok && !peek.All {
		most = peek.Count
	}
	for lines := bufio.NewReader(file); d.printed[n] < most; d.printed[n]++ {
		line, readErr := lines.ReadBytes('\n')
		if _, err := d.envOf(n).Stdout().Write(line); err != nil || errors.Is(readErr, io.EOF) {
			return err
		} else if readErr != nil {
			return readErr
		}
	}
	return nil
}
