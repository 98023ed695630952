package xlsx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/tabular"
)

// maxTitleRows is how far down a header is looked for, in rows that store something.
const maxTitleRows = 50

// findHeader takes the header, and any titles above it, off the head.
func (in *input) findHeader(r *tabular.Request) error {
	b := in.head
	if in.names = nil; len(b.rows) == 0 {
		return errEmptySheet
	}
	at, rows := -1, b.rows[:min(len(b.rows), maxTitleRows)]
	switch declared := r.Fields != nil && !r.Inferred; {
	case !in.Header:
		in.previous = b.rows[0].number - 1
	case declared:
		if at = in.headerByNames(rows, header.NewMatcher(r.Fields)); at < 0 {
			return fmt.Errorf("no row names any of the schema's columns; the first has %s. Set header to false if the sheet has none",
				header.List(slices.DeleteFunc(in.namesIn(b, rows[0]), isBlank)))
		}
	case in.Skip > 0:
		at = 0
	default:
		at = b.headerByLooks(rows)
	}
	if at >= 0 {
		in.names, in.previous, b.rows = in.namesIn(b, rows[at]), rows[at].number, b.rows[at+1:]
	}
	if n := min(in.SkipAfterHeader, len(b.rows)); n < in.SkipAfterHeader && !in.sheet.ended {
		return fmt.Errorf("skip_after_header is more than the %d rows that can be left out", n)
	} else if n > 0 {
		in.previous, b.rows = b.rows[n-1].number, b.rows[n:]
	}
	in.above, in.used = in.previous, in.usedColumns()
	if len(in.used) > 0 {
		in.names = append(in.names, make([]string, max(in.used[len(in.used)-1]+1-len(in.names), 0))...)
	}
	if err := in.bind(r); err != nil {
		return err
	}
	if at >= 0 {
		in.checkFirst(rows[at])
	}
	if at > 0 {
		say := r.Note
		if r.Count("title lines", int64(at)); r.Inferred {
			say = r.Warn
		}
		say(in.name, fmt.Sprintf("the header is in row %d; the rows above it are left out", rows[at].number))
	}
	return nil
}

func isBlank(name string) bool { return strings.TrimSpace(name) == "" }

// namesIn returns the texts of a row, by column.
func (in *input) namesIn(b *block, r row) (names []string) {
	renderer := renderer{date1904: in.book.date1904}
	for _, c := range b.cellsOf(r) {
		name, _, _ := renderer.render(nil, c, b.bytes(c), nil)
		names = append(append(names, make([]string, c.column-len(names))...), string(name))
	}
	return names
}

func (in *input) usedColumns() (columns []int) {
	used := make([]bool, maxColumns)
	for _, r := range in.head.rows {
		for _, c := range in.head.cellsOf(r) {
			used[c.column] = used[c.column] || c.content != holdsText || c.end > c.start
		}
	}
	for column, is := range used {
		if is || column < len(in.names) && !isBlank(in.names[column]) {
			columns = append(columns, column)
		}
	}
	return columns
}

// headerByNames returns the first of the rows that name the most fields, or -1.
func (in *input) headerByNames(rows []row, matcher *header.Matcher) int {
	best, bestScore := -1, 0
	for i, r := range rows {
		names := in.namesIn(in.head, r)
		if score := matcher.Score(names); score > bestScore {
			if best, bestScore = i, score; score > 1 {
				if _, _, err := matcher.Match(names); err == nil {
					break
				}
			}
		}
	}
	return best
}

// headerByLooks returns the first row, unless that and maybe more are titles:
// rows above a row of texts that fill at most half the table's width, or less
// than that row's and have an empty row under them.
func (b *block) headerByLooks(rows []row) (at int) {
	filled := func(r row) (n int) {
		for _, c := range b.cellsOf(r) {
			if c.content != holdsText || c.end > c.start {
				n++
			}
		}
		return n
	}
	width := 0
	for _, r := range rows {
		width = max(width, filled(r))
	}
	above := 0 // the most that an earlier row fills
	for i, r := range rows {
		n := filled(r)
		if i > 0 && n > above && 2*n > width && b.couldName(r) && (2*above <= width || r.number > rows[i-1].number+1) {
			at = i
		}
		above = max(above, n)
	}
	return at
}

// couldName reports whether a row has only texts, or a text and then years.
func (b *block) couldName(r row) bool {
	for i, c := range b.cellsOf(r) {
		year := wholeNumber(b.bytes(c))
		if c.content != holdsText && (i == 0 || year < 1900 || year > 2100) {
			return false
		}
	}
	return true
}
