package xlsx

import (
	"strings"

	"github.com/penstock-etl/penstock/internal/stray"
)

// texts returns a row's cells from the table's first column on.
func (in *input) texts(b *block, r row) stray.Row {
	texts := in.namesIn(b, r)
	texts = append(texts, make([]string, max(len(in.names)-len(texts), 0))...)
	for i, each := range texts {
		texts[i] = strings.TrimSpace(each)
	}
	if len(in.used) > 0 {
		return texts[in.used[0]:]
	}
	return texts
}

// checkFirst looks at the row under the header.
func (in *input) checkFirst(header row) {
	if in.AllData || in.book.own || in.SkipAfterHeader > 0 || len(in.head.rows) == 0 {
		return
	}
	var rows []stray.Row
	for _, r := range in.head.rows[:min(len(in.head.rows), 1+stray.SampleRows)] {
		rows = append(rows, in.texts(in.head, r))
	}
	if err := stray.CheckFirst(in.texts(in.head, header), rows[0], rows[1:]); err != nil {
		in.head.strays = append(in.head.strays, strayRow{in.head.rows[0].number, err})
	}
}

// findTotals looks at a block's last row. If that may hold totals, it reads the
// sheet once more, unless an earlier block has had it do so.
func (in *input) findTotals(b *block) {
	if in.AllData || in.book.own || in.Footer > 0 {
		return
	}
	last := b.rows[len(b.rows)-1]
	if totals := stray.NewTotals(in.texts(b, last)); totals != nil && (in.final == 0 || in.final == last.number) {
		if in.final = in.sumAbove(last.number, totals); in.final == last.number && totals.AddUp() {
			b.strays = append(b.strays, strayRow{last.number, stray.ErrTotals})
		}
	}
}

// sumAbove adds the table's rows above one, and returns the number of the sheet's
// last. That is -1 after a fault, which is reported in its turn.
func (in *input) sumAbove(number int64, totals *stray.Totals) (final int64) {
	part, err := in.book.scan(in.sheet.part)
	if err != nil {
		return -1
	}
	defer part.Close()
	var b block
	for again := in.newSheet(part); !again.ended; {
		if again.fill(&b) != nil {
			return -1
		}
		for _, r := range b.rows {
			if final = r.number; in.above < r.number && r.number < number {
				totals.Add(in.texts(&b, r))
			}
		}
	}
	return final
}
