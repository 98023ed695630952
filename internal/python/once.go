package python

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/python/host"
	"github.com/penstock-etl/penstock/stage"
)

// once runs the script once, and returns each output's rows.
func (r *runner) once(script *host.Script) ([]*batch.Batch, error) {
	if err := r.Once(); err != nil {
		return nil, err
	}
	var outputs []*batch.Batch
	for _, out := range r.sink.Outputs {
		outputs = append(outputs, out.Batch(nil))
	}
	return outputs, firstFault(script, r.sink, 0)
}

// firstFault returns the error of a sink's earliest bad row, if it has one, given the rows that came before its own.
func firstFault(script *host.Script, sink *host.Sink, before int) error {
	if len(sink.Faults) == 0 {
		return nil
	}
	first := slices.MinFunc(sink.Faults, func(a, b batch.Fault) int { return a.Row - b.Row })
	return fmt.Errorf("row %d of what the %s emitted: %s", before+first.Row+1, script.Body.Name, first)
}

// onceOperator runs the script when its first rows are asked for, and hands them out an output at a time.
type onceOperator struct {
	*pool
	runner  *runner
	ran     bool
	outputs []*batch.Batch
	// output and row are where the next morsel starts.
	output, row int
	// streams is whether the runner has further rows, which come after all those.
	streams atomic.Bool
}

func (o *onceOperator) run() (err error) {
	if !o.ran {
		o.ran = true
		o.outputs, err = o.runner.once(o.script)
		streamer, ok := o.runner.Worker.(host.Streamer)
		o.streams.Store(ok && err == nil && streamer.HasPieces())
	}
	return err
}

// WantsRows has streamed rows checked like any others, even if no output wants them.
func (o *onceOperator) WantsRows() bool { return o.streams.Load() }

func (o *onceOperator) NewReader() (stage.Reader, error) { return &onceReader{onceOperator: o}, nil }

type onceReader struct {
	*onceOperator
	claimedOutput, from, to int
	rows                    batch.Batch
	// piece, once it is set, holds what is claimed, and unpacks it into sink.
	piece host.Piece
	sink  *host.Sink
}

func (r *onceReader) Claim() (bool, error) {
	if err := r.run(); err != nil {
		return false, err
	}
	for r.output < len(r.outputs) && r.row == r.outputs[r.output].Len {
		r.output, r.row = r.output+1, 0
	}
	if r.output == len(r.outputs) {
		return r.claimPiece()
	}
	r.claimedOutput, r.from, r.to = r.output, r.row, min(r.row+r.env.BatchRows(), r.outputs[r.output].Len)
	r.row = r.to
	return true, nil
}

func (r *onceReader) claimPiece() (ok bool, err error) {
	if !r.streams.Load() {
		return false, nil
	}
	if r.piece == nil {
		if r.sink, err = host.NewSink(r.script, r.runner.sink.Console); err != nil {
			return false, err
		}
		r.piece = r.runner.Worker.(host.Streamer).NewPiece(r.sink)
	}
	r.from, ok, err = r.piece.Fetch()
	return ok, err
}

func (r *onceReader) readPiece(t stage.Task) error {
	r.sink.Begin()
	if err := r.piece.Unpack(); err != nil {
		return err
	}
	rows := r.sink.Outputs[0].Batch(nil)
	if err := firstFault(r.script, r.sink, r.outputs[0].Len+r.from); err != nil {
		return err
	}
	t.Emit(0, rows, nil)
	return nil
}

func (r *onceReader) Read(t stage.Task) error {
	if r.piece != nil {
		return r.readPiece(t)
	}
	r.rows.Len = 0
	r.rows.AppendRange(r.outputs[r.claimedOutput], r.from, r.to)
	t.Emit(r.claimedOutput, &r.rows, nil)
	return nil
}

// bulkOperator first gathers all input rows.
type bulkOperator struct{ onceOperator }

func (o *bulkOperator) NewProcessor(int) (stage.Processor, error) {
	return stage.ProcessorFunc(func(_ stage.Task, in *batch.Batch) error { return o.runner.Gather(in) }), nil
}

// Finish runs the script even if no output wants its rows.
func (o *bulkOperator) Finish(context.Context, int) error { return o.run() }
