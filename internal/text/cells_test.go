package text

import (
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

func TestSkipPlainStopsAtTheFirstOtherCell(t *testing.T) {
	plain := map[bool]*regexp.Regexp{false: regexp.MustCompile(`^-?\d*$`), true: regexp.MustCompile(`^-?(\d*|\d+[.,]\d+)$`)}
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOf(rapid.StringMatching(`-?\d{0,12}([., -]\d{0,12}){0,2}`)).Draw(t, "texts")
		column, marked := batch.NewColumn(schema.KindText), rapid.Bool().Draw(t, "marked")
		for _, text := range texts {
			column.Data = append(column.Data, text...)
			column.EndValue()
		}
		column.Data = slices.Grow(column.Data, Slack)
		cells, want := CellsOf(column), len(texts)
		for row, text := range slices.Backward(texts) {
			if !plain[marked].MatchString(text) {
				want = row
			}
			if got := cells.SkipPlain(row, marked); got != want {
				t.Fatalf("from row %d: got %d, want %d", row, got, want)
			}
		}
	})
}
