// Package clustertest gives tests a cluster in their own process.
package clustertest

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/penstock-etl/penstock/internal/cluster"
	"github.com/penstock-etl/penstock/runtime"
)

// Cluster runs one task of every job twice,
// and delivers frames out of order, as a real one may.
type Cluster struct {
	tasks  int
	dir    string
	frames map[string][][]byte
}

// New returns a cluster whose jobs have so many tasks.
func New(t testing.TB, tasks int) *Cluster {
	return &Cluster{tasks, t.TempDir(), map[string][][]byte{}}
}

// On returns the option that runs a flow on a new cluster.
func On(t testing.TB, tasks int) runtime.Option { return runtime.OnCluster(New(t, tasks)) }

// Tasks implements [runtime.Cluster].
func (c *Cluster) Tasks(int64) int { return c.tasks }

// WorkDir implements [runtime.Cluster].
func (c *Cluster) WorkDir() string { return c.dir }

// Release implements [runtime.Cluster].
func (c *Cluster) Release(jobs []string) {
	for _, job := range jobs {
		delete(c.frames, job)
	}
}

// Run implements [runtime.Cluster].
func (c *Cluster) Run(ctx context.Context, job cluster.Job) error {
	order, random := binary.LittleEndian, rand.New(rand.NewPCG(1, 2))
	for task := range job.Tasks {
		var frames [][]byte
		for _, input := range job.Inputs {
			for _, frame := range c.frames[input.Job] {
				if int(order.Uint32(frame)) == input.Channel && int(order.Uint32(frame[4:])) == task {
					frames = append(frames, frame)
				}
			}
		}
		random.Shuffle(len(frames), func(i, j int) { frames[i], frames[j] = frames[j], frames[i] })
		in := slices.Concat(order.AppendUint64(order.AppendUint64(nil, uint64(task)), uint64(len(job.Spec))), job.Spec, slices.Concat(frames...))
		if task == 1 {
			if err := runtime.ServeTask(ctx, bytes.NewReader(in), io.Discard); err != nil {
				return err
			}
		}
		var out bytes.Buffer
		if err := runtime.ServeTask(ctx, bytes.NewReader(in), &out); err != nil {
			return err
		}
		for out.Len() > 0 {
			c.frames[job.ID] = append(c.frames[job.ID], out.Next(24+int(order.Uint64(out.Bytes()[16:]))))
		}
	}
	return nil
}
