package sorter

import "github.com/penstock-etl/penstock/internal/prefetch"

// walk is a place in the sorted order, which moves from window to window.
type walk struct {
	*window
	later *windows // nil if there is only one
	next  int      // the first entry that is not claimed
	ended bool     // there are no more windows
}

// more moves on to the next window if need be, and reports whether a record is left.
func (w *walk) more() (bool, error) {
	if w.next < len(w.entries) || w.later == nil || w.ended {
		return w.next < len(w.entries), nil
	}
	w.later.leave(w.window)
	var err error
	w.window, err = w.later.advance()
	if w.next, w.ended = 0, err != nil || len(w.entries) == 0; w.ended {
		w.entries = nil
	}
	return !w.ended, err
}

func (w *walk) key(entry int) []byte { return w.store.Key(w.entries[entry].ref()) }

// Peek returns the next record of a finished sorter, borrowed until Skip,
// or nil at the end. They are for one reader, in place of cursors.
func (w *walk) Peek() ([]byte, error) {
	if more, err := w.more(); !more {
		return nil, err
	}
	if ahead := w.next + prefetch.Ahead; ahead < len(w.entries) {
		w.store.Prefetch(w.entries[ahead].ref(), 64)
	}
	return w.store.Record(w.entries[w.next].ref()), nil
}

// Skip moves past the record that Peek returned.
func (w *walk) Skip() { w.next++ }
