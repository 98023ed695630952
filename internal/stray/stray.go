// Package stray finds the rows that people put in a table and that are not its
// data: units or more names under the header, and totals at the end.
//
// Such a row is never left out on a guess, since data can look the same. It is
// a bad row, whose reason names the option that leaves it out and the one that
// keeps it.
package stray

import (
	"errors"
	"strings"
	"unicode"

	"github.com/penstock-etl/penstock/internal/mistake"
)

// The reasons for which a row is refused.
var (
	ErrNames  = errors.New("the row looks like the names of the columns, under a row that groups them; set skip to leave out the rows above it, or all_rows_are_data to keep it")
	ErrUnits  = errors.New("the row looks like units or more of the header; set skip_after_header to 1 to leave it out, or all_rows_are_data to keep it")
	ErrTotals = errors.New("the row looks like the totals of those above it; set footer to 1 to leave it out, or all_rows_are_data to keep it")
)

// CheckOptions adds the mistakes in the options that leave rows out.
func CheckOptions(mistakes *mistake.List, header bool, skip, skipAfterHeader, footer int) {
	if least := min(skip, skipAfterHeader, footer); least < 0 {
		mistakes.Addf("", "skip, skip_after_header and footer: got %d, want 0 or more", least)
	}
	if skipAfterHeader > 0 && !header {
		mistakes.Addf("", "skip_after_header needs a header; use skip")
	}
}

// Row is the texts of a row's cells by column, without outer spaces. A NULL is empty.
type Row []string

func (r Row) at(column int) string {
	if column < len(r) {
		return r[column]
	}
	return ""
}

// isFigure reports whether a cell starts like a number, a date or a time.
func isFigure(cell string) bool {
	cell = strings.TrimLeftFunc(cell, func(r rune) bool { return strings.ContainsRune("+-(., ", r) || unicode.Is(unicode.Sc, r) })
	return cell != "" && '0' <= cell[0] && cell[0] <= '9'
}
