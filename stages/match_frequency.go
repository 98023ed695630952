package stages

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math/bits"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/aggregate"
	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(MatchFrequency{}) }

// MatchFrequency counts the most frequent values of each column.
type MatchFrequency struct {
	Columns   []string `option:"columns" help:"The columns to count; all of them if not given."`
	MaxValues int      `option:"max_values" default:"100" help:"How many of each column's most frequent values to give."`
}

// Info describes the stage type.
func (MatchFrequency) Info() stage.Info {
	return stage.Info{
		Name:    "Match Frequency",
		Summary: "Counts the most frequent values of each column.",
		Doc: "For each column comes a row with `qsFreqHeaderFlag` 0, the column's name in `qsFreqValue`, and in `qsFreqCounts` " +
			"how many of its values are not NULL. Rows with the flag 1 follow: each value and its count, the most frequent first, " +
			"and equally frequent ones in the order of their text. `qsFreqColumnID` is the column's place in the input, from 1.",
		Inputs: stage.One, Outputs: stage.One,
	}
}

// Plan gives the output its four fixed columns.
func (m MatchFrequency) Plan(p *stage.Planning) (*stage.Plan, error) {
	in := p.Inputs[0].Schema
	listed, err := listedColumns(in, "columns", m.Columns)
	columns := columnsExcept(in, nil)
	if len(listed) > 0 {
		columns = columnsExcept(in, columnsExcept(in, listed))
	}
	out := schema.Of("qsFreqValue VARCHAR", "qsFreqCounts VARCHAR", "qsFreqColumnID INTEGER", "qsFreqHeaderFlag TINYINT")
	return &stage.Plan{
		Outputs: p.EmitOnAll(out),
		Needs:   []stage.Need{{Holds: true, AllRows: true}},
		Ignores: func(int) []int { return columnsExcept(in, columns) },
		Start: func() (stage.Operator, error) {
			f := &frequencies{in: in, columns: columns, most: m.MaxValues, totals: make([]atomic.Int64, len(columns)), out: batch.New(out)}
			f.order = key.Of(counted, 0, 2, 1)
			f.order[1].Descending = true
			f.Fold, f.workers = sorter.NewFold(p.Env, counted, f.order, 1, f.keepMostFrequent), p.Env.Workers()
			f.addTallies(p.Env)
			return f, nil
		},
	}, errors.Join(err, atLeast("max_values", m.MaxValues, 0))
}

// counted is the rows that are ranked. Its column is a place in frequencies.columns.
var counted = schema.Of("column INTEGER", "value VARCHAR", "count BIGINT")

// frequencies counts each pair of a column and a value, and sorts the counts.
type frequencies struct {
	*sorter.Fold
	in      *schema.Schema
	columns []int
	most    int
	totals  []atomic.Int64
	tallies []tally
	order   []key.Part
	workers int

	out           *batch.Batch
	headers, kept int // so far, and for the last header's column
}

// tally counts the values of one column as they are, or else those of several as text.
type tally struct {
	*aggregate.Grouping
	places []int // in frequencies.columns
	asText bool
}

// addTallies gives columns their own, which is faster, unless the memory would be
// cut into too many shares. A float has none, since its groups would need sorting.
func (f *frequencies) addTallies(env stage.Env) {
	const mostOwn = 16
	shared := tally{asText: true}
	for place, column := range f.columns {
		if len(f.columns) > mostOwn || f.in.Fields[column].Kind().IsFloat() {
			shared.places = append(shared.places, place)
		} else {
			f.tallies = append(f.tallies, tally{places: []int{place}})
		}
	}
	if len(shared.places) > 0 {
		f.tallies = append(f.tallies, shared)
	}
	for i, t := range f.tallies {
		keys := key.Of(counted, 0, 1)
		if !t.asText {
			keys = key.Of(f.in, f.columns[t.places[0]])
		}
		share := float64(len(t.places)) / float64(len(f.columns))
		f.tallies[i].Grouping = aggregate.New(env, keys, []aggregate.Call{{Function: aggregate.Count}}, share).InAnyOrder()
	}
}

func (f *frequencies) textsOf(t tally) (*columnTexts, error) {
	var columns []int
	for _, place := range t.places {
		columns = append(columns, f.columns[place])
	}
	return newColumnTexts(f.in, columns)
}

func (f *frequencies) NewProcessor(int) (stage.Processor, error) {
	var counters []stage.ProcessorFunc
	for _, t := range f.tallies {
		counter, err := f.newCounter(t)
		if err != nil {
			return nil, err
		}
		counters = append(counters, counter)
	}
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		for place, column := range f.columns {
			f.totals[place].Add(countValues(in.Columns[column]))
		}
		for _, count := range counters {
			if err := count(t, in); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// countValues counts those that are not NULL.
func countValues(c *batch.Column) int64 {
	count := c.Len
	for i, valid := range c.Valid {
		count -= bits.OnesCount8(^valid << max(0, 8*i+8-c.Len))
	}
	return int64(count)
}

func (f *frequencies) newCounter(t tally) (stage.ProcessorFunc, error) {
	table := t.NewTable()
	if !t.asText {
		return func(task stage.Task, in *batch.Batch) error { return table.Add(task, in) }, nil
	}
	texts, err := f.textsOf(t)
	var places batch.Column
	var zeros oneZero
	return func(task stage.Task, in *batch.Batch) error {
		for i, column := range texts.of(zeros.of(in)) {
			repeatPlace(&places, t.places[i], in.Len)
			if err := table.Add(task, &batch.Batch{Len: in.Len, Columns: []*batch.Column{&places, &column}}); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func repeatPlace(places *batch.Column, place, rows int) {
	places.Reset(schema.KindInt32, rows)
	numbers := batch.Values[int32](places)
	for row := range numbers {
		numbers[row] = int32(place)
	}
}

// oneZero shows -0 as 0, which it equals, though its text differs.
type oneZero struct {
	rows   batch.Batch
	floats []batch.Column
}

// of returns a view of the rows, borrowed until the next call.
func (z *oneZero) of(in *batch.Batch) *batch.Batch {
	if z.floats == nil {
		z.floats = make([]batch.Column, len(in.Columns))
	}
	z.rows.Len, z.rows.Columns = in.Len, append(z.rows.Columns[:0], in.Columns...)
	for i, column := range in.Columns {
		switch column.Kind {
		case schema.KindFloat32:
			z.rows.Columns[i] = unsignZeros[float32](&z.floats[i], column)
		case schema.KindFloat64:
			z.rows.Columns[i] = unsignZeros[float64](&z.floats[i], column)
		}
	}
	return &z.rows
}

func unsignZeros[T float32 | float64](out, in *batch.Column) *batch.Column {
	out.Reset(in.Kind, in.Len)
	out.CopyNulls(in)
	values := batch.Values[T](out)
	for row, value := range batch.Values[T](in) {
		if value == 0 {
			value = 0
		}
		values[row] = value
	}
	return out
}

// Finish takes two tallies at a time, so that one fills the cores where the other is serial.
func (f *frequencies) Finish(ctx context.Context, input int) error {
	var tallies errgroup.Group
	tallies.SetLimit(2)
	for _, t := range f.tallies {
		tallies.Go(func() error { return guard.Call(func() error { return f.rank(ctx, t) }) })
	}
	if err := tallies.Wait(); err != nil {
		return err
	}
	return f.Fold.Finish(ctx, input)
}

func (f *frequencies) rank(ctx context.Context, t tally) error {
	visitors := make([]aggregate.Visitor, f.workers)
	for i := range visitors {
		texts, err := f.textsOf(t)
		if err != nil {
			return err
		}
		visitors[i] = f.newSifter(t, texts.formatters[0])
	}
	return errors.Join(t.Visit(ctx, visitors), t.Close())
}

// newSifter passes to the sort those of a tally's counts that may be among the highest.
func (f *frequencies) newSifter(t tally, formatter *text.Formatter) aggregate.Visitor {
	encoder, codec, best := key.NewEncoder(f.order), record.NewCodec(record.Kinds(counted)), make([]bestCounts, len(f.columns))
	var places, texts, records batch.Column
	var candidates batch.Batch
	var listed []int32
	sifter := aggregate.Visitor{Visit: func(rows *batch.Batch) error {
		if !t.asText {
			repeatPlace(&places, t.places[0], rows.Len)
			formatter.Format(&texts, rows.Columns[0])
			rows = &batch.Batch{Len: rows.Len, Columns: []*batch.Column{&places, &texts, rows.Columns[1]}}
		}
		listed = listed[:0]
		values, counts := rows.Columns[1], batch.Values[int64](rows.Columns[2])
		for row, place := range batch.Values[int32](rows.Columns[0]) {
			if b := &best[place]; counts[row] >= b.least.count && !values.IsNull(row) && b.admits(f.most, counts[row], values.Bytes(row)) {
				listed = append(listed, int32(row))
			}
		}
		if candidates.Take(rows, listed); candidates.Len == 0 {
			return nil
		}
		codec.Pack(encoder.Encode(&candidates), &candidates, &records)
		return f.Add(&records)
	}}
	if !t.asText {
		sifter.Least = &best[t.places[0]].least.count
	}
	return sifter
}

// bestCounts spares the sort the values of a column that enough others outrank.
type bestCounts struct {
	ranks []rank
	least rank // of the best so far
}

// rank is a value's count, and the start of its text, which settles ties.
type rank struct {
	count int64
	start [32]byte
}

func compareRanks(a, b rank) int {
	return cmp.Or(cmp.Compare(b.count, a.count), bytes.Compare(a.start[:], b.start[:]))
}

func (b *bestCounts) admits(most int, count int64, value []byte) bool {
	const mostTracked = 1 << 14
	if most == 0 || most > mostTracked {
		return most > 0
	}
	if count == b.least.count && len(value) >= 8 && value[7] != ' ' && key.Word(value) > key.Word(b.least.start[:]) {
		return false // as below, but quicker
	}
	r := rank{count: count}
	if copy(r.start[:], bytes.TrimRight(value, " ")); compareRanks(r, b.least) > 0 {
		return false
	}
	if b.ranks = append(b.ranks, r); len(b.ranks) == 2*most {
		slices.SortFunc(b.ranks, compareRanks)
		b.ranks, b.least = b.ranks[:most], b.ranks[most-1]
	}
	return true
}

func (f *frequencies) keepMostFrequent(rows *batch.Batch, _ []int32) error {
	f.out.Clear()
	if rows == nil {
		f.addHeaders(len(f.columns))
		return f.Out.Add(f.out)
	}
	for row, i := range batch.Values[int32](rows.Columns[0]) {
		if f.addHeaders(int(i) + 1); f.kept < f.most {
			f.addRow(rows.Columns[1].Text(row), batch.Values[int64](rows.Columns[2])[row], int(i), 1)
			f.kept++
		}
	}
	return f.Out.Add(f.out)
}

// addHeaders adds those that are missing for the first n columns.
func (f *frequencies) addHeaders(n int) {
	for ; f.headers < n; f.headers++ {
		f.addRow(f.in.Fields[f.columns[f.headers]].Name, f.totals[f.headers].Load(), f.headers, 0)
		f.kept = 0
	}
}

func (f *frequencies) addRow(value string, count int64, i int, flag int8) {
	f.out.Len++
	f.out.Columns[0].AppendText(value)
	f.out.Columns[1].AppendText(strconv.FormatInt(count, 10))
	batch.Append(f.out.Columns[2], int32(f.columns[i]+1))
	batch.Append(f.out.Columns[3], flag)
}

func (f *frequencies) Close() error {
	err := f.Fold.Close()
	for _, t := range f.tallies {
		err = errors.Join(err, t.Close())
	}
	return err
}
