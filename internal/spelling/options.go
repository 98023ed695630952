package spelling

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/text"
)

// characterNames are for characters that are awkward to write in a flow file.
var characterNames = map[string]string{"tab": "\t", `\t`: "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}

// Character returns an option's text, or the character that it names.
func Character(option string) string { return cmp.Or(characterNames[strings.ToLower(option)], option) }

// FromOptions reads a stage's date_format, timestamp_format, decimal_separator
// and thousands_separator, any of which may be empty.
func FromOptions(mistakes *mistake.List, date, timestamp, decimal, thousands string) (given Given) {
	given.Date, given.Timestamp = layoutOption(mistakes, "date_format", date), layoutOption(mistakes, "timestamp_format", timestamp)
	decimal, thousands = Character(decimal), Character(thousands)
	switch decimal {
	case "":
	case ".", ",":
		given.Decimal = decimal[0]
	default:
		mistakes.Addf("", "decimal_separator: got %q, want a point or a comma", decimal)
	}
	if thousands != "" {
		r, size := utf8.DecodeRuneInString(thousands)
		if given.Thousands = r; size < len(thousands) || r == rune(given.Decimal) || r == '-' || unicode.IsDigit(r) || unicode.IsLetter(r) {
			mistakes.Addf("", "thousands_separator: got %q, want one character that is not otherwise part of a number", thousands)
		}
	}
	return given
}

func layoutOption(mistakes *mistake.List, name, format string) *text.Layout {
	if format == "" {
		return nil
	}
	layout, err := text.CompileLayout(format)
	if mistakes.Absorb("", name+": ", err); err == nil && !layout.HasDate() {
		mistakes.Addf("", "%s: got %q, want a year, a month and a day", name, format)
	}
	return layout
}
