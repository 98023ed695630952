package cluster_test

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

// inMemory is a cluster in this process. It runs one task of every job twice,
// and delivers frames out of order, as a real one may.
type inMemory struct {
	tasks  int
	dir    string
	frames map[string][][]byte
}

func onCluster(t *testing.T, tasks int) runtime.Option {
	return runtime.OnCluster(&inMemory{tasks, t.TempDir(), map[string][][]byte{}})
}

func (c *inMemory) Tasks(int64) int { return c.tasks }
func (c *inMemory) WorkDir() string { return c.dir }

func (c *inMemory) Release(jobs []string) {
	for _, job := range jobs {
		delete(c.frames, job)
	}
}

func (c *inMemory) Run(ctx context.Context, job cluster.Job) error {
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
