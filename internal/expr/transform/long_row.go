package transform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

const mostHeld = 256 << 20

// longRow is a row whose turns are too large for a batch, and so are sent in pieces. If it
// could yet be rejected, it is the task of the next steps, and holds what they emit until its end.
type longRow struct {
	stage.Task
	loop       *looper
	in         *rows
	row        int
	pieceTurns int
	held       []rows // by output
}

func (l *looper) newLongRow(t stage.Task, in *rows, row int) *longRow {
	copied := 1
	for column := range l.expanded.texts(in) {
		copied += len(column.Bytes(row))
	}
	return &longRow{Task: t, loop: l, in: in, row: row, pieceTurns: max(mostBytes/copied, 1), held: make([]rows, l.outputs)}
}

// stream finishes the lap of one row that is too large to record. Its turns start at
// start; those of the rows from first on go before them.
func (l *looper) stream(t stage.Task, in *rows, first, row, start int) error {
	if err := l.sendRows(t, in, l.list[:start], first, row); err != nil {
		return err
	}
	long := l.newLongRow(t, in, row)
	for ended := false; ; ended = l.record(t.Context(), 1) {
		l.order = batch.Sequence(l.order[:0], start, len(l.list))
		if err := long.send(l.order); err != nil {
			return err
		}
		l.truncate(0)
		if start = 0; ended || l.failed[row] {
			break
		}
	}
	l.rejectFailed(t, in)
	if long.release(); row+1 < in.Len {
		return t.Flush()
	}
	return nil
}

func (r *longRow) send(turns []int32) error {
	task := r.Task
	if r.loop.canReject {
		task = r
	}
	for piece := range slices.Chunk(turns, r.pieceTurns) {
		if err := cmp.Or(r.loop.send(task, r.in, piece), r.Context().Err()); err != nil {
			return err
		}
		if !r.loop.canReject {
			if err := r.Flush(); err != nil {
				return err
			}
		} else if r.heldBytes() > mostHeld {
			r.loop.failed[r.row] = true
			r.Reject(batch.Fault{Row: r.in.inputRow(r.row), Reason: fmt.Sprintf(
				"the loop makes over %d MiB of the row; a schema on the output link can leave long columns out", mostHeld>>20)})
			break
		}
	}
	return nil
}

func (r *longRow) Emit(output int, out *batch.Batch, from []int32) {
	own := &r.held[output]
	own.AppendRange(out, 0, out.Len)
	own.from = append(own.from, from...)
}

func (r *longRow) heldBytes() (bytes int) {
	for i := range r.held {
		bytes += r.held[i].Size()
	}
	return bytes
}

// release emits what is held, unless the row has failed.
func (r *longRow) release() {
	for output := range r.held {
		if own := &r.held[output]; own.Len > 0 && !r.loop.failed[r.row] {
			r.Task.Emit(output, &own.Batch, own.from)
		}
	}
}
