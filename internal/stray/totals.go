package stray

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var totalWords = strings.Fields(`total totals subtotal sum summe gesamt gesamtsumme gesamtergebnis insgesamt totale totaal totalt totaux
	somme suma summa razem celkem toplam yhteensä итого всего 合計 合计 总计 総計 합계`)

// Totals tells whether a table's last row sums the others. A label alone proves
// nothing, as a customer may be called Total: the figures must add up too.
type Totals struct {
	labelled bool
	columns  []sum
	rows     int
}

// sum is a column in which the last row has a figure, as read with a decimal point and with a comma.
type sum struct {
	column   int
	last     string
	readings [2]struct{ all, withoutSubtotals float64 }
}

// NewTotals returns nil unless a row has figures, and before them a label such
// as "Grand total" or else only empty cells. Such a row is to be compared with
// all that are above it.
func NewTotals(last Row) *Totals {
	t := &Totals{labelled: hasLabel(last)}
	if !t.labelled && last.at(0) != "" {
		return nil
	}
	for column, cell := range last {
		if isFigure(cell) {
			t.columns = append(t.columns, sum{column: column, last: cell})
		} else if cell != "" && !t.labelled {
			return nil
		}
	}
	if len(t.columns) == 0 {
		return nil
	}
	return t
}

func hasLabel(r Row) bool {
	first := slices.IndexFunc(r, func(cell string) bool { return cell != "" })
	if first < 0 || isFigure(r[first]) {
		return false
	}
	words := strings.FieldsFunc(strings.ToLower(r[first]), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(totalWords, word) })
}

const decimalMarks = ".,"

// Labelled reports whether the last row calls itself a total.
func (t *Totals) Labelled() bool { return t.labelled }

// Add takes one of the rows above the last.
func (t *Totals) Add(r Row) {
	t.rows++
	subtotal := hasLabel(r)
	for i := range t.columns {
		c := &t.columns[i]
		for mark := range c.readings {
			value, _ := roughly(r.at(c.column), decimalMarks[mark])
			if c.readings[mark].all += value; !subtotal {
				c.readings[mark].withoutSubtotals += value
			}
		}
	}
}

// AddUp reports whether the last row is one of totals. With a label one sum
// proves it. Without one all must be right, and too long to be so by chance.
func (t *Totals) AddUp() bool {
	right, digits := 0, 0
	for _, c := range t.columns {
		if c.addsUp(t.rows) {
			right, digits = right+1, digits+len(strings.Trim(c.last, "-0.,"))
		}
	}
	return t.labelled && right > 0 || right == len(t.columns) && t.rows > 2 && digits > 2
}

func (s *sum) addsUp(rows int) bool {
	for mark, reading := range s.readings {
		total, decimals := roughly(s.last, decimalMarks[mark])
		slack := 1e-11 * math.Abs(total)
		if decimals > 0 { // each figure may have been rounded for show
			slack += math.Sqrt(float64(rows)) * math.Pow10(-max(decimals, 2))
		}
		if total != 0 && min(math.Abs(reading.all-total), math.Abs(reading.withoutSubtotals-total)) <= slack {
			return true
		}
	}
	return false
}

// roughly reads a figure however it is dressed, as in ($1,200.50). Anything else is 0.
func roughly(cell string, mark byte) (value float64, decimals int) {
	if !isFigure(cell) {
		return 0, 0
	}
	plain := strings.Map(func(r rune) rune {
		switch {
		case r == rune(mark):
			return '.'
		case '0' <= r && r <= '9':
			return r
		}
		return -1
	}, cell)
	value, _ = strconv.ParseFloat(plain, 64)
	if strings.ContainsAny(cell, "-(") {
		value = -value
	}
	_, fraction, _ := strings.Cut(plain, ".")
	return value, len(fraction)
}
