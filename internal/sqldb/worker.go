package sqldb

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// The bounds of a writer's window. The widest is more rows than a batch usually has.
const (
	narrowestWindow = 8
	widestWindow    = 1 << 16
)

// worker converts and encodes batches beside other workers, and sends them in input order.
type worker struct {
	*Writer
	// rejects says whether the run goes on after a bad row, and stopped that it does not.
	rejects, stopped bool
	casts            []*cast.Cast
	load             Load

	converted batch.Batch
	faults    []batch.Fault
	bad       []bool
	rows      []int32
	key       []byte
	seen      map[string]int
}

// casts fails if some input column can never convert to its column of the table.
func (w *Writer) casts() ([]*cast.Cast, error) {
	casts, errs := make([]*cast.Cast, len(w.columns)), make([]error, len(w.columns))
	for i, c := range w.columns {
		var err error
		if casts[i], err = cast.New(w.input.Fields[w.from[i]], c.Field); err != nil {
			errs[i] = fmt.Errorf("column %s: %w", c.Field.Name, err)
		}
	}
	return casts, errors.Join(errs...)
}

// NewProcessor returns one worker's processor. Unless bad rows have a link to
// go down, it stops at the first.
func (w *Writer) NewProcessor(rejects bool) (stage.Processor, error) {
	k, err := w.newWorker(rejects)
	k.load = w.loader()
	return k, err
}

// newWorker leaves the load to its caller.
func (w *Writer) newWorker(rejects bool) (*worker, error) {
	casts, err := w.casts()
	k := &worker{Writer: w, rejects: rejects, casts: casts, seen: map[string]int{}}
	k.converted.Columns = make([]*batch.Column, len(casts))
	return k, err
}

func (k *worker) Process(t stage.Task, in *batch.Batch) error {
	k.convert(in)
	k.faults = k.load.Encode(&k.converted, k.faults)
	rounds := k.rounds(k.goodRows())
	if err := t.AwaitTurn(); err != nil {
		return err
	}
	k.tx.mu.Lock()
	defer k.tx.mu.Unlock()
	for _, rows := range rounds {
		if err := k.write(t.Context(), rows); err != nil {
			return In(k.tx.Store.Name, fmt.Errorf("table %s: %w", k.table.Name, err))
		}
	}
	t.Reject(k.faults...)
	return nil
}

func (k *worker) convert(in *batch.Batch) {
	k.converted.Len, k.faults = in.Len, k.faults[:0]
	for i, c := range k.columns {
		before := len(k.faults)
		k.converted.Columns[i], k.faults = k.casts[i].Apply(in.Columns[k.from[i]], k.faults)
		if c.WholeSeconds {
			k.refuseFractions(c.Field, k.converted.Columns[i])
		}
		if c.Alters != nil {
			k.refuseAltered(c, k.converted.Columns[i])
		}
		for j := range k.faults[before:] {
			k.faults[before+j].Column = c.Field.Name
		}
	}
}

func (k *worker) refuseFractions(f *schema.Field, c *batch.Column) {
	for row, micros := range batch.Values[int64](c) {
		if micros%1_000_000 != 0 && !c.IsNull(row) {
			reason := fmt.Sprintf("got %s, want whole seconds, since the column keeps no fraction", text.AppendValue(nil, f, c, row))
			k.faults = append(k.faults, batch.Fault{Row: row, Reason: reason})
		}
	}
}

func (k *worker) refuseAltered(c Column, values *batch.Column) {
	for row := range values.Len {
		if value := values.Bytes(row); !values.IsNull(row) && c.Alters(value) {
			k.faults = append(k.faults, batch.Fault{Row: row, Reason: "got " + text.Quote(value) + ", which the column's type would round or cut"})
		}
	}
}

// goodRows lists the rows that have no fault. If a fault ends the run, those after it do not matter.
func (k *worker) goodRows() []int32 {
	k.bad = append(k.bad[:0], make([]bool, k.converted.Len)...)
	for _, fault := range k.faults {
		k.bad[fault.Row] = true
	}
	k.rows = k.rows[:0]
	for row, bad := range k.bad {
		if !bad {
			k.rows = append(k.rows, int32(row))
		} else if !k.rejects {
			break
		}
	}
	return k.rows
}

// rounds puts the nth row of each key in the nth round, so that a merge leaves the last.
func (k *worker) rounds(rows []int32) (rounds [][]int32) {
	if !k.mode.changesByKey() {
		return [][]int32{rows}
	}
	clear(k.seen)
	for _, row := range rows {
		round := 0
		if k.readKey(int(row)) {
			round = k.seen[string(k.key)]
			k.seen[string(k.key)] = round + 1
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], row)
	}
	return rounds
}

// readKey reports false for a key with a NULL, which matches nothing.
func (k *worker) readKey(row int) bool {
	k.key = k.key[:0]
	for _, column := range k.keys {
		c := k.converted.Columns[column]
		if c.IsNull(row) {
			return false
		}
		k.key = text.AppendValue(k.key, k.columns[column].Field, c, row)
		k.key = binary.AppendUvarint(k.key, uint64(len(k.key)))
	}
	return true
}

// write applies rows, and adds a fault for each that the database refuses. Its
// window narrows at a refusal and widens again, so that the cost of a bad row
// does not grow with the batch.
func (k *worker) write(ctx context.Context, rows []int32) error {
	for len(rows) > 0 && !k.stopped {
		size := min(len(rows), k.window)
		if k.tx.Store.Dialect == Standard { // with no savepoint, only one statement is undone
			size = 1
		}
		err := k.attempt(ctx, rows[:size])
		if err == nil {
			rows, k.window = rows[size:], min(2*k.window, widestWindow)
			continue
		}
		k.window = max(narrowestWindow, 1<<bits.Len(uint(size))/4) // a power of two, which is one INSERT
		done, err := k.isolate(ctx, rows[:size], err)
		if err != nil {
			return err
		}
		rows = rows[done:]
	}
	return nil
}

// isolate takes rows that failed together. It applies them up to the first bad
// one, which it finds by the database's word or else by halving, and returns how many it has dealt with.
func (k *worker) isolate(ctx context.Context, rows []int32, failure error) (done int, err error) {
	reason := k.tx.Store.refusal(failure)
	if reason == "" {
		return 0, failure
	}
	before, blamed := len(rows)/2, len(rows) == 1
	if named, ok := errors.AsType[RowError](failure); ok && k.apply == nil && 0 <= named.Index && named.Index < len(rows) {
		before, blamed = named.Index, true
	}
	if before > 0 {
		if err := k.attempt(ctx, rows[:before]); err != nil {
			return k.isolate(ctx, rows[:before], err)
		}
	}
	if blamed {
		k.faults = append(k.faults, batch.Fault{Row: int(rows[before]), Reason: k.refused(int(rows[before]), reason)})
		k.stopped = !k.rejects
		return before + 1, nil
	}
	rest := rows[before:]
	if len(rest) == 1 { // which may be good by itself, as when a scratch table took two keys for the same
		if failure = k.attempt(ctx, rest); failure == nil {
			return len(rows), nil
		}
	}
	done, err = k.isolate(ctx, rest, failure)
	return before + done, err
}

// attempt applies all of the rows or none.
func (k *worker) attempt(ctx context.Context, rows []int32) error {
	if inserts, ok := k.load.(*insertLoad); ok && k.apply == nil && inserts.isAtomic(len(rows)) {
		return inserts.Send(ctx, rows)
	}
	load, ok := k.load.(WrappingLoad)
	if !ok {
		return k.tx.attempt(ctx, func() error { return k.send(ctx, rows) })
	}
	if err := load.SendBetween(ctx, savepoint, rows, append(slices.Clip(k.apply), release)); err != nil {
		return k.tx.stepBack(ctx, err)
	}
	return nil
}

func (k *worker) send(ctx context.Context, rows []int32) error {
	if err := k.load.Send(ctx, rows); err != nil {
		return err
	}
	for _, statement := range k.apply {
		if err := k.tx.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

const refusedWords = " refused the row: "

// IsRefusal reports whether a row's fault is a database's refusal.
func IsRefusal(reason string) bool {
	return strings.HasPrefix(reason, "table ") && strings.Contains(reason, refusedWords)
}

// refused words the database's reason, with the values of the columns that it names.
func (k *worker) refused(row int, reason string) string {
	var shown []string
	words := " " + strings.Join(strings.FieldsFunc(reason, isNotWordPart), " ") + " "
	for i, c := range k.columns {
		values := k.converted.Columns[i]
		if !strings.Contains(words, " "+c.Field.Name+" ") || values.IsNull(row) {
			continue
		}
		if value := text.AppendValue(nil, c.Field, values, row); !strings.Contains(words, " "+string(value)+" ") {
			shown = append(shown, c.Field.Name+" is "+text.Quote(value))
		}
	}
	if shown != nil {
		reason += " (" + strings.Join(shown, ", ") + ")"
	}
	return "table " + k.table.Name + refusedWords + strings.ToValidUTF8(reason, "\uFFFD")
}

// refusal returns the reason if an error is only about the rows that were sent.
func (s *Store) refusal(err error) string {
	if errors.As(err, new(brokenError)) {
		return ""
	}
	for _, d := range []Dialect{SQLite, Postgres, MySQL} {
		if driver, ok := drivers[d]; ok && (d == s.Dialect || s.Dialect == Standard) {
			if reason := driver.Refusal(err); reason != "" {
				return reason
			}
		}
	}
	return ""
}
