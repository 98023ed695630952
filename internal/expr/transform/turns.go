package transform

import (
	"slices"

	"github.com/penstock-etl/penstock/stage"
)

// passOn sends all the turns that are recorded, and forgets them.
func (l *looper) passOn(t stage.Task, in *rows, first, end int) error {
	defer l.truncate(0)
	return l.sendRows(t, in, l.list, first, end)
}

// sendRows hands the next step the listed turns of some rows, in the rows' order. It
// parts batches between one row and the next, so that a row is rejected whole.
func (l *looper) sendRows(t stage.Task, in *rows, list []int32, first, end int) error {
	l.sort(list, first, end)
	l.weigh(in, first)
	start, load := int32(0), 0
	for i, stop := range l.ends {
		last := i == len(l.ends)-1
		if load += l.loads[i]; stop == start || !last && int(stop-start) < l.batchRows && load+l.loads[i+1] <= mostBytes {
			continue
		}
		var err error
		if turns := l.order[start:stop]; load > mostBytes {
			row := l.newLongRow(t, in, int(l.list[turns[0]]))
			err = row.send(turns)
			row.release()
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
	return nil
}

// sort orders the turns of the rows that have not failed by row, and notes where each row's end.
func (l *looper) sort(list []int32, first, end int) {
	l.ends = slices.Grow(l.ends[:0], end-first)[:end-first]
	clear(l.ends)
	for _, row := range list {
		l.ends[int(row)-first]++
	}
	var total int32
	for i, count := range l.ends {
		if l.ends[i] = total; !l.failed[first+i] {
			total += count
		}
	}
	l.order = slices.Grow(l.order[:0], int(total))[:total]
	for turn, row := range list {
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
