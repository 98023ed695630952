package stages

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(SurrogateKey{}) }

// SurrogateKey numbers rows, and can carry the count from one run to the next.
type SurrogateKey struct {
	Column string `option:"column" default:"surrogate_key" help:"The name of the new BIGINT column."`
	Start  int    `option:"start" default:"1" help:"The least key. A state that is further on overrides it."`
	State  string `option:"state,path" help:"The file that keeps the next key between runs. It is created if it is missing."`
}

// Info describes the stage type.
func (SurrogateKey) Info() stage.Info {
	return stage.Info{
		Name:    "Surrogate Key",
		Summary: "Numbers the rows in their order, and can continue from the last run.",
		Doc: "The state commits with the flow's outputs, so a failed run uses up no keys. " +
			"It goes just before a database's commit, so a failure there may skip keys but never repeats one. " +
			"While one stage uses a state file, any other that asks for it fails.",
		Inputs: stage.One, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Plan gives the output the input's columns and the key.
func (s SurrogateKey) Plan(p *stage.Planning) (*stage.Plan, error) {
	out, err := withNewColumns(p.Inputs[0].Schema, "column", &schema.Field{Name: s.Column, Type: schema.BigInt})
	return &stage.Plan{
		Outputs: p.EmitOnAll(out),
		Needs:   []stage.Need{{Ordered: true, AllRows: true}},
		Start: func() (stage.Operator, error) {
			counter := &keyCounter{env: p.Env, path: s.State, keyState: keyState{keyStateVersion, int64(s.Start)}}
			if s.State == "" {
				return counter, nil
			}
			return counter, counter.load()
		},
	}, err
}

const keyStateVersion = 1

type keyState struct {
	Version int   `json:"version"`
	Next    int64 `json:"next"`
}

type keyCounter struct {
	keyState
	env  stage.Env
	path string
}

// load locks the state until the run has ended, and reads it.
func (c *keyCounter) load() error {
	path := c.path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	lock, err := commit.TryLock(path + ".lock")
	if err != nil {
		return fmt.Errorf("cannot lock the state %s, which another run or stage may be using: %w", c.path, err)
	}
	c.env.Cleanup(func() { _ = lock.Close() })
	if err := commit.Recover(c.env.Context(), filepath.Dir(path)); err != nil {
		return err
	}
	file, err := disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	const longest = 1 << 10
	saved := keyState{Next: math.MinInt64}
	err = json.NewDecoder(io.LimitReader(file, longest)).Decode(&saved)
	if _, unread := errors.AsType[*fs.PathError](err); unread {
		return err
	}
	if err != nil || saved.Version != keyStateVersion || saved.Next == math.MinInt64 {
		return fmt.Errorf(`%s is no state of a Surrogate Key; want a file such as {"version": %d, "next": 1000}`, c.path, keyStateVersion)
	}
	c.Next = max(c.Next, saved.Next)
	return nil
}

func (c *keyCounter) NewProcessor(int) (stage.Processor, error) {
	var keys batch.Column
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		if c.Next > math.MaxInt64-int64(in.Len) {
			return errors.New("the keys are used up: the next ones do not fit BIGINT")
		}
		keys.Reset(schema.KindInt64, in.Len)
		values := batch.Values[int64](&keys)
		for row := range values {
			values[row] = c.Next + int64(row)
		}
		c.Next += int64(in.Len)
		t.Emit(0, sideBySide(in, &keys), nil)
		return nil
	}), nil
}

func (c *keyCounter) Finish(context.Context, int) error {
	if c.path == "" {
		return nil
	}
	file, err := c.env.CreateFile(c.path, false)
	if err != nil {
		return err
	}
	commit.Ahead(file)
	return errors.Join(json.NewEncoder(file).Encode(c.keyState), file.Close())
}
