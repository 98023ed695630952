package change

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Replay is the operator that keeps a dimension. Input 1 is the table, which
// comes first, and input 0 the incoming rows. Output 0 gets the table's rows,
// and output 1, if wanted, the incoming ones with their surrogate keys.
//
// A sorted row has its number (NULL for the table's), the table's columns, AsOf,
// and the incoming columns that output 1 needs.
type Replay struct {
	*sorter.Fold
	dimension Dimension
	// derived computes the table's columns and AsOf from an incoming row.
	derived []*typed.Node
	carried int
	kinds   []schema.Kind
	sieve   *sieve

	mu       sync.Mutex
	lastKey  int64
	incoming int64
	history  *history

	keyed      *sorter.Sorter
	keyedKinds []schema.Kind
}

// NewReplay returns an operator. carried is the incoming schema, or empty if there is no output 1.
func NewReplay(env stage.Env, d Dimension, derived []*typed.Node, carried *schema.Schema) *Replay {
	const keyedShare = 0.2
	sorted := schema.Of("number BIGINT NULL").Append(d.Schema)
	sorted.Fields = append(append(sorted.Fields, derived[d.AsOf].Field("as_of")), carried.Fields...)
	r := &Replay{
		dimension: d, derived: derived, carried: len(carried.Fields), kinds: record.Kinds(sorted),
		keyed: sorter.New(env, keyedShare), keyedKinds: append(record.Kinds(carried), d.Schema.Fields[d.Surrogate].Kind()),
	}
	keys := slices.Clone(d.Keys)
	for i := range keys {
		keys[i].Column++ // past the number
	}
	r.Fold = sorter.NewFold(env, sorted, keys, 1, r.replay)
	compared, whole := slices.Concat(d.Overwritten, d.Versioned), []fate{}
	for i := range compared {
		compared[i]++ // past the number
	}
	if d.Whole {
		whole = []fate{untouched, confirmed}
	}
	if r.sieve = newSieve(env, r.Operator, r.kinds, compared, whole...); r.carried > 0 {
		r.sieve.release() // output 1 needs every incoming row
	}
	return r
}

// NewProcessor returns one worker's processor for an input.
func (r *Replay) NewProcessor(input int) (stage.Processor, error) {
	if input == 0 {
		return r.newIncoming(), nil
	}
	encoder, marks, sifter := key.NewEncoder(r.dimension.Keys), r.dimension.newMarks(), r.sieve.newSifter()
	widen, err := cast.New(r.dimension.Schema.Fields[r.dimension.Surrogate], &schema.Field{Type: schema.BigInt})
	nulls := make([]batch.Column, len(r.kinds))
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		surrogates, faults := widen.Apply(in.Columns[r.dimension.Surrogate], nil)
		for _, fault := range faults {
			t.Reject(batch.Fault{Row: fault.Row, Column: r.dimension.Schema.Fields[r.dimension.Surrogate].Name, Reason: fault.Reason})
		}
		greatest := slices.Max(batch.Values[int64](surrogates)) // a NULL among them fails the run
		r.mu.Lock()
		r.lastKey = max(r.lastKey, greatest)
		r.mu.Unlock()
		rows := &batch.Batch{Len: in.Len, Columns: make([]*batch.Column, len(r.kinds))}
		copy(rows.Columns[1:], in.Columns)
		for i, kind := range r.kinds {
			if rows.Columns[i] == nil {
				rows.Columns[i] = &nulls[i]
				nulls[i].ResetToNulls(kind, in.Len)
			}
		}
		return sifter.takeOld(t, encoder.Encode(in), rows, func(past []bool) { marks.markPast(in, past) })
	}), err
}

func (r *Replay) newIncoming() stage.Processor {
	encoder, codec := key.NewEncoder(r.dimension.Keys), record.NewCodec(r.kinds)
	var evaluators []*typed.Evaluator
	for _, node := range r.derived {
		evaluators = append(evaluators, typed.NewEvaluator(node))
	}
	names := append(r.dimension.Schema.Names(), "as_of")
	var numbered record.Numbered
	sifter := r.sieve.newSifter()
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		rows := &batch.Batch{Len: in.Len}
		var faults []batch.Fault
		for i, evaluator := range evaluators {
			values, failures := evaluator.Eval(t.Context(), in)
			rows.Columns, faults = append(rows.Columns, values), append(faults, evaluator.Faults(names[i], failures)...)
		}
		if rows.Columns = append(rows.Columns, in.Columns[:r.carried]...); len(faults) > 0 {
			t.Reject(faults...)
			sound := &batch.Batch{}
			if sound.Take(rows, batch.Without(nil, in.Len, faults)); sound.Len == 0 {
				return nil
			}
			rows = sound
		}
		keys := encoder.Encode(rows)
		if r.carried == 0 {
			return sifter.takeNew(t, keys, numbered.Blank(rows.Len, rows.Columns...))
		}
		return codec.PackInOrder(t, keys, numbered.Of(rows.Len, rows.Columns...), func(records *batch.Column) error {
			codec.Renumber(records, r.incoming)
			r.incoming += int64(records.Len)
			return r.Add(records)
		})
	})
}

// Finish replays the rows once the incoming ones have ended.
func (r *Replay) Finish(ctx context.Context, input int) (err error) {
	if input != 0 {
		r.history, err = r.dimension.newHistory(r.lastKey)
		return errors.Join(err, r.sieve.endOld())
	}
	if err := r.sieve.finish(); err != nil {
		return err
	}
	if err := r.Fold.Finish(ctx, input); err != nil {
		return err
	}
	return r.keyed.Finish()
}

func (r *Replay) replay(rows *batch.Batch, starts []int32) error {
	h := r.history
	if rows == nil {
		h.endKey()
		return r.Out.Add(h.unload())
	}
	h.load(&batch.Batch{Len: rows.Len, Columns: rows.Columns[1:]})
	surrogates := batch.NewColumn(r.keyedKinds[r.carried])
	var incoming []int32
	for row := range rows.Len {
		if len(starts) > 0 && int(starts[0]) == row {
			h.endKey()
			starts = starts[1:]
		}
		if rows.Columns[0].IsNull(row) {
			if err := h.existing(row); err != nil {
				return err
			}
			continue
		}
		if err := h.incoming(row); err != nil {
			return err
		}
		if r.carried > 0 {
			h.appendSurrogate(surrogates)
			incoming = append(incoming, int32(row))
		}
	}
	return errors.Join(r.Out.Add(h.unload()), r.addKeyed(rows, incoming, surrogates))
}

// addKeyed sorts incoming rows back into their order, with their surrogate keys.
func (r *Replay) addKeyed(rows *batch.Batch, incoming []int32, surrogates *batch.Column) error {
	if len(incoming) == 0 {
		return nil
	}
	var numbers, records batch.Column
	var keyed batch.Batch
	numbers.Take(rows.Columns[0], incoming)
	keyed.Take(&batch.Batch{Len: rows.Len, Columns: rows.Columns[len(rows.Columns)-r.carried:]}, incoming)
	keyed.Columns = append(keyed.Columns, surrogates)
	keys := key.NewEncoder(key.Of(schema.Of("number BIGINT"), 0)).Encode(record.AsBatch(&numbers))
	record.NewCodec(r.keyedKinds).Pack(keys, &keyed, &records)
	return r.keyed.Add(&records)
}

// NewReader returns one worker's reader of both outputs.
func (r *Replay) NewReader() (stage.Reader, error) {
	table, err := r.Fold.NewReader()
	return &replayReader{table: table, keyed: r.keyed.NewCursor(0), codec: record.NewCodec(r.keyedKinds)}, err
}

type replayReader struct {
	table   stage.Reader
	inTable bool
	keyed   *sorter.Cursor
	codec   *record.Codec
}

func (r *replayReader) Claim() (more bool, err error) {
	if r.inTable, err = r.table.Claim(); r.inTable || err != nil {
		return r.inTable, err
	}
	return r.keyed.Claim()
}

func (r *replayReader) Read(t stage.Task) error {
	if r.inTable {
		return r.table.Read(t)
	}
	t.Emit(1, r.codec.Unpack(r.keyed.Read()), nil)
	return nil
}

// Close frees the memory and the disk space.
func (r *Replay) Close() error { return errors.Join(r.sieve.close(), r.Fold.Close(), r.keyed.Close()) }
