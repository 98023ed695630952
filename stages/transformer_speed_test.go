package stages_test

import (
	"testing"

	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stages"
)

func BenchmarkTransformer(b *testing.B) {
	const rows = 500_000
	for name, work := range map[string]stages.Transformer{
		"derive": {Where: "N % 3 > 0", Derive: derive("x", "N * 1.5")},
		"variables": {Variables: []stages.StageVariable{
			{Name: "sum", Type: "DECIMAL(18,2)", Initial: "0", Value: "ifthenelse(N % 10 = 0, 0, $sum) + N * 1.5"},
		}},
		"loop": {Loop: &stages.Loop{While: "$iteration <= 4"}, Derive: derive("x", "N + $iteration")},
	} {
		b.Run(name, func(b *testing.B) {
			f := chainOf(stages.RowGenerator{Records: rows}, work, stages.Copy{})
			f.Links()[0].CreateSchema().AddFields("N INTEGER")
			for b.Loop() {
				if _, err := runtime.Run(b.Context(), f); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
