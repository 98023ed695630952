package cluster

import (
	"context"
	"os"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

// Frames are large enough to be cheap for the cluster, and few enough at once to fit in memory.
const (
	frameBytes   = 1 << 20
	pendingBytes = 64 << 20
)

// fileSender is the operator that writes a stored channel. It takes its rows in order.
type fileSender struct {
	file   *os.File
	frames frameWriter
}

func newFileSender(path string) (stage.Operator, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, &transportError{err}
	}
	return &fileSender{file, frameWriter{out: file}}, nil
}

func (s *fileSender) NewProcessor(int) (stage.Processor, error)   { return s, nil }
func (s *fileSender) Process(_ stage.Task, in *batch.Batch) error { return s.frames.write(0, in) }
func (s *fileSender) Close() error                                { return s.file.Close() }

// shuffleSender is the operator that sends rows to other tasks. It takes its rows in order.
type shuffleSender struct {
	channel *channel
	task    int
	frames  frameWriter
	keys    func(*batch.Batch) *batch.Column
	sample  *Sample
	pending []batch.Batch // for each task
	rows    [][]int32
}

func (s *shuffleSender) NewProcessor(int) (stage.Processor, error) { return s, nil }

func (s *shuffleSender) Process(_ stage.Task, in *batch.Batch) error {
	c, tasks := s.channel, len(s.pending)
	switch c.Route {
	case hashed, ranged:
		keys := s.keys(in)
		for row := range in.Len {
			to := c.taskOf(keys.Bytes(row), tasks)
			s.rows[to] = append(s.rows[to], int32(row))
		}
	case homeward:
		for row := range in.Len {
			to := int(firstPlace(in.Columns[len(in.Columns)-c.Sides:], row)>>placeBits) / c.Sides
			s.rows[to] = append(s.rows[to], int32(row))
		}
	case inTurn:
		s.pending[(c.Side*tasks+s.task)/c.Sides].AppendRange(in, 0, in.Len)
	default:
		if s.pending[s.task].AppendRange(in, 0, in.Len); c.Sampled {
			s.sample.add(s.keys(in))
		}
	}
	for to, rows := range s.rows {
		if len(rows) > 0 {
			s.pending[to].AppendRows(in, rows)
			s.rows[to] = rows[:0]
		}
	}
	return s.flush(min(frameBytes, pendingBytes/tasks))
}

// firstPlace returns a row's place in the first input that it stems from.
func firstPlace(places []*batch.Column, row int) int64 {
	for places[0].IsNull(row) {
		places = places[1:]
	}
	return batch.Values[int64](places[0])[row]
}

func (s *shuffleSender) flush(atLeast int) error {
	for to := range s.pending {
		if rows := &s.pending[to]; rows.Len > 0 && rows.Size() >= atLeast {
			if err := s.frames.write(to, rows); err != nil {
				return err
			}
			rows.Clear()
		}
	}
	return nil
}

func (s *shuffleSender) Finish(context.Context, int) error { return s.flush(0) }
