package transform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

// passOn hands the next step the turns of some rows, in the rows' order. It parts
// batches between one row and the next, so that a row is rejected whole.
func (l *looper) passOn(t stage.Task, in *rows, first, end int) error {
	l.sort(first, end)
	l.weigh(in, first)
	start, load := int32(0), 0
	for i, stop := range l.ends {
		last := i == len(l.ends)-1
		if load += l.loads[i]; stop == start || !last && int(stop-start) < l.batchRows && load+l.loads[i+1] <= mostBytes {
			continue
		}
		var err error
		if turns := l.order[start:stop]; load > mostBytes {
			err = l.sendInPieces(t, in, turns, load)
		} else {
			err = l.send(t, in, turns)
		}
		if err == nil && (!last || end < in.Len) {
			err = t.Flush()
		}
		if start, load = stop, 0; err != nil {
			return err
		}
	}
	l.truncate(0)
	return nil
}

// sort orders the turns of the rows that have not failed by row, and notes where each row's end.
func (l *looper) sort(first, end int) {
	l.ends = slices.Grow(l.ends[:0], end-first)[:end-first]
	clear(l.ends)
	for _, row := range l.list {
		l.ends[int(row)-first]++
	}
	var total int32
	for i, count := range l.ends {
		if l.ends[i] = total; !l.failed[first+i] {
			total += count
		}
	}
	l.order = slices.Grow(l.order[:0], int(total))[:total]
	for turn, row := range l.list {
		if at := &l.ends[int(row)-first]; !l.failed[row] {
			l.order[*at] = int32(turn)
			*at++
		}
	}
}

// weigh notes for each sorted row how many bytes of it its turns will copy.
func (l *looper) weigh(in *rows, first int) {
	l.loads = slices.Grow(l.loads[:0], len(l.ends))[:len(l.ends)]
	clear(l.loads)
	for column := range l.expanded.texts(in) {
		start := int32(0)
		for i, stop := range l.ends {
			l.loads[i], start = l.loads[i]+int(stop-start)*len(column.Bytes(first+i)), stop
		}
	}
}

func (l *looper) send(t stage.Task, in *rows, turns []int32) error {
	l.picked = gather(l.picked, l.list, turns)
	out := l.expanded.take(in, l.picked)
	l.ordered.Take(&l.recorded, turns)
	for i, slot := range l.slots {
		out.Columns[slot] = l.ordered.Columns[i]
	}
	return l.next(t, out)
}

// sendInPieces is send for the turns of one row, whose copies are too large for a batch.
// If the row could yet be rejected, what it emits is held until its last piece.
func (l *looper) sendInPieces(t stage.Task, in *rows, turns []int32, load int) error {
	const mostHeld = 256 << 20
	task, held := t, &holdingTask{t, make([]rows, l.outputs)}
	if l.canReject {
		task = held
	}
	for piece := range slices.Chunk(turns, max(mostBytes/(load/len(turns)), 1)) {
		if err := cmp.Or(l.send(task, in, piece), t.Context().Err()); err != nil {
			return err
		}
		if !l.canReject {
			if err := t.Flush(); err != nil {
				return err
			}
		} else if held.size() > mostHeld {
			t.Reject(batch.Fault{Row: in.inputRow(int(l.list[piece[0]])), Reason: fmt.Sprintf(
				"the loop makes over %d MiB of the row; a schema on the output link can leave long columns out", mostHeld>>20)})
			return nil
		}
	}
	held.release()
	return nil
}

// holdingTask gathers what is emitted into one batch for each output.
type holdingTask struct {
	stage.Task
	batches []rows
}

func (t *holdingTask) Emit(output int, out *batch.Batch, from []int32) {
	own := &t.batches[output]
	own.AppendRange(out, 0, out.Len)
	own.from = append(own.from, from...)
}

func (t *holdingTask) size() (bytes int) {
	for i := range t.batches {
		bytes += t.batches[i].Size()
	}
	return bytes
}

func (t *holdingTask) release() {
	for output := range t.batches {
		if own := &t.batches[output]; own.Len > 0 {
			t.Task.Emit(output, &own.Batch, own.from)
		}
	}
}
