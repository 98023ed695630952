package stray

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	totalWords = strings.Fields(`total totals subtotal sum summe gesamt gesamtsumme gesamtergebnis insgesamt totale totaal totalt totaux
		somme suma summa razem celkem toplam yhteensä итого всего 合計 合计 总计 総計 합계`)
	qualifiers = strings.Fields("grand sub overall all of general général generale geral genel")
)

// label is how clearly a row calls itself a total.
type label int

const (
	noLabel    label = iota
	looseLabel       // among other words, as in "Total sales" but also "Total Wine"
	plainLabel
)

// Totals tells whether a table's last row sums the others. A label alone proves
// nothing, as a customer may be called Total: the figures must add up too.
type Totals struct {
	label   label
	columns []sum
	rows    int
}

// sum is a column in which the last row has a figure, as read with a decimal point and with a comma.
type sum struct {
	column   int
	last     string
	addends  int // the figures above that are not 0
	readings [2]struct{ all, withoutSubtotals float64 }
}

// NewTotals returns nil unless a row has figures, and before them a label such
// as "Grand total" or else only empty cells. Such a row is to be compared with
// all that are above it.
func NewTotals(last Row) *Totals {
	t := &Totals{label: labelOf(last)}
	if t.label == noLabel && last.at(0) != "" {
		return nil
	}
	for column, cell := range last {
		if isFigure(cell) {
			t.columns = append(t.columns, sum{column: column, last: cell})
		} else if cell != "" && t.label == noLabel {
			return nil
		}
	}
	if len(t.columns) == 0 {
		return nil
	}
	return t
}

func labelOf(r Row) label {
	first := slices.IndexFunc(r, func(cell string) bool { return cell != "" })
	if first < 0 || isFigure(r[first]) {
		return noLabel
	}
	words := strings.FieldsFunc(strings.ToLower(r[first]), func(r rune) bool { return !unicode.IsLetter(r) })
	isTotal := func(word string) bool { return slices.Contains(totalWords, word) }
	switch {
	case !slices.ContainsFunc(words, isTotal):
		return noLabel
	case slices.ContainsFunc(words, func(word string) bool { return !isTotal(word) && !slices.Contains(qualifiers, word) }):
		return looseLabel
	}
	return plainLabel
}

const decimalMarks = ".,"

// Labelled reports whether the last row calls itself a total and nothing else.
func (t *Totals) Labelled() bool { return t.label == plainLabel }

// Add takes one of the rows above the last.
func (t *Totals) Add(r Row) {
	t.rows++
	subtotal := labelOf(r) != noLabel
	for i := range t.columns {
		c := &t.columns[i]
		if cell := r.at(c.column); isFigure(cell) && strings.ContainsAny(cell, "123456789") {
			c.addends++
		}
		for mark := range c.readings {
			value, _ := roughly(r.at(c.column), decimalMarks[mark])
			if c.readings[mark].all += value; !subtotal {
				c.readings[mark].withoutSubtotals += value
			}
		}
	}
}

// AddUp reports whether the last row is one of totals. Flags and ranks add up by
// chance, and so does a value that only repeats another. So the less clear the
// label, the more digits the sums of several figures must have.
func (t *Totals) AddUp() bool {
	right, wrong, digits, significant := 0, 0, 0, 0
	for _, c := range t.columns {
		figure := strings.TrimLeft(digitsOf(c.last), "0")
		if c.addsUp(t.rows) {
			if right++; c.addends > 1 {
				digits, significant = digits+len(figure), significant+len(strings.TrimRight(figure, "0"))
			}
		} else if figure != "" || c.addends > 0 {
			wrong++
		}
	}
	switch t.label {
	case plainLabel:
		return right > 0 && wrong == 0 || digits > 1
	case looseLabel:
		return digits > 1 && wrong == 0 || significant > 2
	}
	return wrong == 0 && t.rows > 2 && significant > 2
}

func digitsOf(cell string) string {
	return strings.Join(strings.FieldsFunc(cell, func(r rune) bool { return !unicode.IsDigit(r) }), "")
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
