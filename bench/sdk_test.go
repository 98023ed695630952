// Package bench times what only a Go program can do. The programs beside it time the command.
package bench

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

var rows = flag.Int("rows", 1_000_000, "how many rows each benchmark moves")

type order struct {
	ID       int64
	Day      time.Time   `penstock:",DATE"`
	Price    apd.Decimal `penstock:",DECIMAL(12,2)"`
	Quantity *int32
	Status   string
	Comment  string
}

func orders() []order {
	all, statuses := make([]order, *rows), []string{"NEW", "PAID", "SHIPPED"}
	for i := range all {
		o := &all[i]
		o.ID, o.Day = int64(i), time.Date(2020, 1, 1+i%1826, 0, 0, 0, 0, time.UTC)
		o.Price.SetFinite(int64(i%99900), -2)
		o.Status, o.Comment = statuses[i%3], "please call before noon"
		if i%50 != 0 {
			o.Quantity = new(int32(i % 20))
		}
	}
	return all
}

// run builds and runs a chain of stages, so that planning counts too.
func run(b *testing.B, types ...stage.Type) {
	b.ReportAllocs()
	for b.Loop() {
		f := flow.New("chain")
		var chain []*stage.Stage
		for i, each := range types {
			chain = append(chain, f.Add(fmt.Sprint("stage", i), each))
		}
		f.Chain(chain...)
		if _, err := runtime.Run(b.Context(), f); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N**rows), "ns/row")
}

func BenchmarkStructs(b *testing.B) {
	all := orders()
	in, discard := stages.FromSlice(all), stages.Copy{}
	var collected []order
	b.Run("FromSlice", func(b *testing.B) { run(b, in, discard) })
	b.Run("FromSeq", func(b *testing.B) { run(b, stages.FromSeq(slices.Values(all)), discard) })
	b.Run("Map", func(b *testing.B) { run(b, in, stages.Map(func(o order) (order, error) { return o, nil }), discard) })
	b.Run("Where", func(b *testing.B) {
		run(b, in, stages.Where(func(o order) (bool, error) { return o.Status == "NEW", nil }), discard)
	})
	b.Run("ForEach", func(b *testing.B) { run(b, in, stages.ForEach(func(order) error { return nil })) })
	b.Run("ToSlice", func(b *testing.B) { run(b, in, stages.ToSlice(&collected)) })
}

// BenchmarkChain shows whether time grows faster than the number of stages.
func BenchmarkChain(b *testing.B) {
	in := stages.FromSlice(orders())
	for _, count := range []int{50, 500} {
		step := stages.Transformer{Derive: []stage.Pair{{Name: "ID", Value: "ID + 1"}}}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			run(b, slices.Concat([]stage.Type{in}, slices.Repeat([]stage.Type{step}, count), []stage.Type{stages.Copy{}})...)
		})
	}
}
