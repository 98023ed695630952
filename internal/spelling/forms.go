// Package spelling settles how a file writes its numbers and dates.
//
// Each column has a few candidate spellings. A value that only one of them can
// read is evidence, and a value that two read differently, such as 03/04/2024
// or 1,234, is a doubt. A [Settler] decides each column once, by its own
// evidence or else by that of the others, and reports a doubt that nothing
// settles rather than guess.
package spelling

import (
	"bytes"
	"cmp"
	"sync"

	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Given is what the options and the file's form say. Zero members say nothing.
type Given struct {
	Decimal         byte
	Thousands       rune
	Date, Timestamp *text.Layout
	// CommaLikely says that 1.234 may well be a thousand, as in a file with semicolons.
	CommaLikely bool
}

// ForWriting returns the spelling in which a target writes a field.
func (g Given) ForWriting(f *schema.Field) text.Spelling {
	switch kind := f.Kind(); {
	case kind == schema.KindDate:
		return text.Spelling{Layout: g.Date}
	case kind == schema.KindTimestamp:
		return text.Spelling{Layout: g.Timestamp}
	case kind.IsNumber() && g.Thousands == '.':
		return text.Spelling{Decimal: cmp.Or(g.Decimal, ','), Thousands: '.'}
	case kind.IsNumber():
		return text.Spelling{Decimal: g.Decimal, Thousands: g.Thousands}
	}
	return text.Spelling{}
}

var usualDates = sync.OnceValue(func() (forms []text.Spelling) {
	for _, format := range []string{
		"YYYY-MM-DD", "DD/MM/YYYY", "MM/DD/YYYY", "DD.MM.YYYY", "MM.DD.YYYY", "DD-MM-YYYY", "MM-DD-YYYY",
		"YYYY/MM/DD", "YYYY.MM.DD", "DD MON YYYY", "DD-MON-YYYY", "DD/MON/YYYY", "DDMONYYYY", "MON DD, YYYY", "MON DD YYYY",
		"YYYYMMDD",
	} {
		layout, _ := text.CompileLayout(format) // a constant
		forms = append(forms, text.Spelling{Layout: layout})
	}
	return forms
})

// Dates returns the candidates for a column of dates or timestamps, the likeliest first.
func (g Given) Dates(kind schema.Kind) []text.Spelling {
	switch {
	case kind == schema.KindTimestamp && g.Timestamp != nil:
		return []text.Spelling{{Layout: g.Timestamp}}
	case g.Date == nil:
		return usualDates()
	case kind == schema.KindTimestamp && g.Date.String() != usualDates()[0].Layout.String():
		return []text.Spelling{{Layout: g.Date}, usualDates()[0]}
	}
	return []text.Spelling{{Layout: g.Date}}
}

// Customary reports whether a form wins over its rival when no value tells them
// apart: dates with dots have the day first.
func Customary(form text.Spelling) bool { return form.Layout.String() == "DD.MM.YYYY" }

// Numbers returns the candidates for a column of numbers. For each decimal mark
// the one without a thousands separator comes first.
func (g Given) Numbers() (forms []text.Spelling) {
	marks := []byte{'.', ','}
	if g.Decimal != 0 {
		marks = []byte{g.Decimal}
	}
	for _, mark := range marks {
		separators := []rune{0, ',', '.', ' ', '\''}
		if g.Thousands != 0 {
			separators = []rune{g.Thousands}
		}
		for _, separator := range separators {
			if separator != rune(mark) {
				forms = append(forms, text.Spelling{Decimal: mark, Thousands: separator})
			}
		}
	}
	return forms
}

// Plain takes apart a number that is digits with at most a minus sign and one
// other character between them, which it returns as mark.
func Plain(s []byte) (whole, decimals int, mark byte, ok bool) {
	if len(s) > 0 && s[0] == '-' {
		s = s[1:]
	}
	whole = len(s)
	for i, c := range s {
		if c-'0' > 9 {
			if mark != 0 || c != '.' && c != ',' {
				return 0, 0, 0, false
			}
			whole, decimals, mark = i, len(s)-i-1, c
		}
	}
	return whole, decimals, mark, whole > 0 && (mark == 0 || decimals > 0)
}

// Hint names the option that might make a rejected cell readable, or returns "".
func Hint(f *schema.Field, used text.Spelling, cell []byte) string {
	cell = text.TrimSpace(cell)
	switch kind := f.Kind(); {
	case len(cell) == 0:
	case kind == schema.KindDate || kind == schema.KindTimestamp:
		if whole, _, _, plain := Plain(cell); plain && whole == len("45322") {
			return "; if it is a spreadsheet's number for a date, save the file with its dates formatted"
		}
		if used.Layout == nil && f.Format == "" && len(cell) > 4 && bytes.IndexByte(cell, '-') != 4 {
			return "; " + dateOption(f) + " can say how it is written"
		}
	case kind.IsNumber() && bytes.ContainsAny(cell, ".,' \u00a0\u202f"):
		var buffer [40]byte
		if _, ok := used.ScanNumber(buffer[:], cell); ok {
			return ""
		}
		for _, form := range (Given{}).Numbers() {
			if _, ok := form.ScanNumber(buffer[:], cell); ok {
				return "; " + numberOptions + " can say how it is written"
			}
		}
	}
	return ""
}

const numberOptions = "decimal_separator and thousands_separator"

func dateOption(f *schema.Field) string {
	if f.Kind() == schema.KindTimestamp {
		return "date_format or timestamp_format"
	}
	return "date_format"
}

// LayoutNamed returns the given or usual layout of that format, or nil.
func (g Given) LayoutNamed(format string) *text.Layout {
	for _, form := range append([]text.Spelling{{Layout: g.Date}, {Layout: g.Timestamp}}, usualDates()...) {
		if form.Layout != nil && form.Layout.String() == format {
			return form.Layout
		}
	}
	return nil
}
