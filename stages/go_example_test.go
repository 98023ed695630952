package stages_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/cockroachdb/apd/v3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func runExample(f *flow.Flow) {
	if _, err := runtime.Run(context.Background(), f); err != nil {
		log.Fatal(err)
	}
}

func ExampleRowGenerator() {
	f := flow.New("sample")
	rows := f.Add("rows", stages.RowGenerator{Records: 3})
	s := rows.ConnectOutputTo(f.Add("Peek_1", stages.Peek{})).CreateSchema()
	s.AddField(schema.Integer, "ID")
	s.AddField(schema.Char, "NAME", schema.Length(5))
	s.AddField(schema.VarChar, "STATUS", schema.CycleValues("NEW", "PAID"))
	runExample(f)
	// Output:
	// Peek_1: ID:0 NAME:aaaaa STATUS:NEW
	// Peek_1: ID:1 NAME:bbbbb STATUS:PAID
	// Peek_1: ID:2 NAME:ccccc STATUS:NEW
}

func ExampleColumnGenerator() {
	type City struct{ Name string }
	number := schema.NewField(schema.BigInt, "Number", schema.CycleInitialValue(1))

	f := flow.New("numbering")
	f.Chain(
		f.Add("cities", stages.FromSlice([]City{{"Lima"}, {"Oslo"}})),
		f.Add("number", stages.ColumnGenerator{Columns: []*schema.Field{number}}),
		f.Add("peek", stages.Peek{}),
	)
	runExample(f)
	// Output:
	// peek: Name:Lima Number:1
	// peek: Name:Oslo Number:2
}

func ExamplePeek() {
	f := flow.New("sample")
	peek := f.Add("peek", stages.Peek{Count: 2, Skip: 10, Period: 100, Columns: []string{"id"}})
	f.Add("rows", stages.RowGenerator{Records: 1000}).ConnectOutputTo(peek).CreateSchema().AddFields("id BIGINT", "day DATE")
	runExample(f)
	// Output:
	// peek: id:10
	// peek: id:110
}

func ExampleMap() {
	type Order struct {
		ID       int64
		Price    apd.Decimal `penstock:"price,DECIMAL(12,2)"`
		Quantity *int64
	}
	type Total struct {
		ID    int64
		Total apd.Decimal `penstock:"total,DECIMAL(14,2)"`
	}
	orders := []Order{{1, *apd.New(1999, -2), new(int64(3))}, {2, *apd.New(5, 0), nil}}

	f := flow.New("totals")
	total := f.Add("total", stages.Map(func(o Order) (Total, error) {
		t := Total{ID: o.ID}
		if o.Quantity == nil {
			return t, errors.New("no quantity")
		}
		_, err := apd.BaseContext.Mul(&t.Total, &o.Price, apd.New(*o.Quantity, 0))
		return t, err
	}))
	f.Chain(f.Add("orders", stages.FromSlice(orders)), total, f.Add("good", stages.Peek{}))
	total.ConnectOutputTo(f.Add("bad", stages.Peek{})).Reject()
	runExample(f)
	// Unordered output:
	// good: ID:1 total:59.97
	// bad: ID:2 price:5.00 Quantity:NULL reject_reason:no quantity
}

func ExampleFlatMap() {
	type Line struct{ Text string }
	type Word struct{ Word string }

	f := flow.New("words")
	f.Chain(
		f.Add("lines", stages.FromSlice([]Line{{"to be"}, {""}, {"or not"}})),
		f.Add("split", stages.FlatMap(func(line Line, emit func(Word)) error {
			for word := range strings.FieldsSeq(line.Text) {
				emit(Word{word})
			}
			return nil
		})),
		f.Add("print", stages.ForEach(func(w Word) error {
			_, err := fmt.Print(w.Word, ";")
			return err
		})),
	)
	runExample(f)
	// Output: to;be;or;not;
}

func ExampleWhere() {
	f := flow.New("even")
	links := f.Chain(
		f.Add("rows", stages.RowGenerator{Records: 3}),
		f.Add("even", stages.Where(func(row struct{ ID int }) (bool, error) { return row.ID%2 == 0, nil })),
		f.Add("peek", stages.Peek{}),
	)
	links[0].CreateSchema().AddFields("id INTEGER", "code CHAR(2)")
	runExample(f)
	// Output:
	// peek: id:0 code:aa
	// peek: id:2 code:cc
}

func ExampleToSlice() {
	type Customer struct {
		CustomerID int
		Code       string
	}
	var customers []Customer

	f := flow.New("collect")
	rows := f.Add("rows", stages.RowGenerator{Records: 2})
	rows.ConnectOutputTo(f.Add("collect", stages.ToSlice(&customers))).CreateSchema().AddFields("customer_id INTEGER", "code CHAR(2)")
	runExample(f)
	fmt.Println(customers)
	// Output: [{0 aa} {1 bb}]
}

func ExampleFromSeq() {
	type Reading struct{ Celsius float64 }

	f := flow.New("readings")
	f.Chain(
		f.Add("read", stages.FromSeq(slices.Values([]Reading{{20.5}, {21}}))),
		f.Add("sum", stages.ToSeq(func(readings iter.Seq2[Reading, error]) error {
			sum := 0.0
			for reading, err := range readings {
				if err != nil {
					return err
				}
				sum += reading.Celsius
			}
			fmt.Println(sum)
			return nil
		})),
	)
	runExample(f)
	// Output: 41.5
}

func ExampleMapRecords() {
	output := schema.Of("square BIGINT")
	square := stages.MapRecords(output, func(_ context.Context, in arrow.Record) (arrow.Record, error) {
		out := array.NewRecordBuilder(memory.DefaultAllocator, output.Arrow())
		defer out.Release()
		for _, n := range in.Column(0).(*array.Int64).Int64Values() {
			out.Field(0).(*array.Int64Builder).Append(n * n)
		}
		return out.NewRecord(), nil
	})

	f := flow.New("squares")
	links := f.Chain(f.Add("rows", stages.RowGenerator{Records: 3}), f.Add("square", square), f.Add("peek", stages.Peek{}))
	links[0].CreateSchema().AddFields("n BIGINT")
	runExample(f)
	// Output:
	// peek: square:0
	// peek: square:1
	// peek: square:4
}

func ExampleFromRecords() {
	s := schema.Of("city VARCHAR").Arrow()
	record, _, _ := array.RecordFromJSON(memory.DefaultAllocator, s, strings.NewReader(`[{"city": "Lima"}, {"city": "Oslo"}]`))
	defer record.Release()
	source, _ := array.NewRecordReader(s, []arrow.Record{record})
	defer source.Release()

	f := flow.New("cities")
	f.Chain(
		f.Add("read", stages.FromRecords(source)),
		f.Add("print", stages.ToRecords(func(reader array.RecordReader) error {
			for reader.Next() {
				fmt.Println(reader.Record().Column(0))
			}
			return reader.Err()
		})),
	)
	runExample(f)
	// Output: ["Lima" "Oslo"]
}

// Require is a full stage type, which rejects the rows in which a column is NULL.
type Require struct {
	Column string `option:"column,required" help:"The column that must have a value."`
}

func (Require) Info() stage.Info {
	return stage.Info{Name: "Require", Inputs: stage.One, Outputs: stage.One, Rejects: stage.Optional}
}

func (r Require) Plan(p *stage.Planning) (*stage.Plan, error) {
	column, err := p.Inputs[0].Schema.Find(r.Column)
	check := stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		for row := range in.Len {
			if in.Columns[column].IsNull(row) {
				t.Reject(batch.Fault{Row: row, Column: r.Column, Reason: "it has no value"})
			}
		}
		t.Emit(0, in, nil)
		return nil
	})
	return &stage.Plan{
		Outputs: p.EmitOnAll(p.Inputs[0].Schema.Downstream()),
		Start: func() (stage.Operator, error) {
			return stage.ConsumerFunc(func(int) (stage.Processor, error) { return check, nil }), nil
		},
	}, err
}

func Example_fullStageType() {
	type Contact struct{ Email *string }

	f := flow.New("contacts")
	require := f.Add("require", Require{Column: "Email"})
	f.Chain(f.Add("contacts", stages.FromSlice([]Contact{{new("a@example.com")}, {nil}})), require, f.Add("good", stages.Peek{}))
	require.ConnectOutputTo(f.Add("bad", stages.Peek{})).Reject()
	runExample(f)
	// Unordered output:
	// good: Email:a@example.com
	// bad: Email:NULL reject_reason:column Email: it has no value
}
