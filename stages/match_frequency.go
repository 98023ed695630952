package stages

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/aggregate"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/sorter"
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
		Start: func() (stage.Operator, error) {
			counted := schema.Of("column INTEGER", "value VARCHAR", "count BIGINT")
			f := &frequencies{in: in, columns: columns, most: m.MaxValues, totals: make([]atomic.Int64, len(columns)), out: batch.New(out)}
			f.counts = aggregate.New(p.Env, key.Of(counted, 0, 1), []aggregate.Call{{Function: aggregate.Count}})
			f.order = key.Of(counted, 0, 2)
			f.order[1].Descending = true
			f.Fold, f.codec = sorter.NewFold(p.Env, counted, f.order, 1, f.keepMostFrequent), record.NewCodec(record.Kinds(counted))
			return f, nil
		},
	}, errors.Join(err, atLeast("max_values", m.MaxValues, 0))
}

// frequencies counts each pair of a column and a value, and sorts the counts.
type frequencies struct {
	*sorter.Fold
	in      *schema.Schema
	columns []int
	most    int
	totals  []atomic.Int64
	counts  *aggregate.Grouping
	order   []key.Part
	codec   *record.Codec

	out           *batch.Batch
	headers, kept int // so far, and for the last header's column
}

func (f *frequencies) NewProcessor(int) (stage.Processor, error) {
	table := f.counts.NewTable()
	texts, err := newColumnTexts(f.in, f.columns)
	var ids, taken batch.Column
	var present []int32
	var zeros oneZero
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		for i, column := range texts.of(zeros.of(in)) {
			values := &column
			if column.MayHaveNulls() {
				present = slices.DeleteFunc(batch.Sequence(present[:0], 0, in.Len), func(row int32) bool { return column.IsNull(int(row)) })
				taken.Take(&column, present)
				values = &taken
			}
			if values.Len == 0 {
				continue
			}
			ids.Reset(schema.KindInt32, values.Len)
			numbers := batch.Values[int32](&ids)
			for row := range numbers {
				numbers[row] = int32(i)
			}
			f.totals[i].Add(int64(ids.Len))
			if err := table.Add(t, &batch.Batch{Len: ids.Len, Columns: []*batch.Column{&ids, values}}); err != nil {
				return err
			}
		}
		return nil
	}), err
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

func (f *frequencies) Finish(ctx context.Context, input int) error {
	if err := f.counts.Finish(ctx); err != nil {
		return err
	}
	encoder, groups := key.NewEncoder(f.order), f.counts.NewCursor()
	var records batch.Column
	var candidates batch.Batch
	var listed []int32
	best := bestCounts{most: f.most}
	for {
		if more, err := groups.Claim(); err != nil {
			return err
		} else if !more {
			return errors.Join(f.counts.Close(), f.Fold.Finish(ctx, input))
		}
		rows, err := groups.Rows()
		if err != nil {
			return err
		}
		listed = listed[:0]
		columns := batch.Values[int32](rows.Columns[0])
		for row, count := range batch.Values[int64](rows.Columns[2]) {
			if best.admits(columns[row], count) {
				listed = append(listed, int32(row))
			}
		}
		if candidates.Take(rows, listed); candidates.Len == 0 {
			continue
		}
		f.codec.Pack(encoder.Encode(&candidates), &candidates, &records)
		if err := errors.Join(f.Add(&records), ctx.Err()); err != nil {
			return err
		}
	}
}

// bestCounts spares the sort most values. They come in the order that settles
// ties, so one that is no more frequent than enough before it cannot be kept.
type bestCounts struct {
	most   int
	column int32
	counts []int64
	least  int64 // of the best so far
}

func (b *bestCounts) admits(column int32, count int64) bool {
	const mostTracked = 1 << 20
	if column != b.column {
		b.column, b.counts, b.least = column, b.counts[:0], 0
	}
	if count <= b.least || b.most == 0 || b.most > mostTracked {
		return b.most > mostTracked
	}
	if b.counts = append(b.counts, count); len(b.counts) == 2*b.most {
		slices.Sort(b.counts)
		b.counts = slices.Delete(b.counts, 0, b.most)
		b.least = b.counts[0]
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

func (f *frequencies) Close() error { return errors.Join(f.counts.Close(), f.Fold.Close()) }
