package stages

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/penstock-etl/penstock/internal/delimited"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/stray"
	"github.com/penstock-etl/penstock/stage"
)

// mostRecordSize keeps every place in a block within 32 bits.
const mostRecordSize = 512 << 20

func checkRecordSize(mistakes *mistake.List, size stage.Size) {
	if size < 0 || size > mostRecordSize {
		mistakes.Addf("", "max_record_size: got %s, want at most 512MiB", size)
	}
}

func (s SequentialFile) readOptions() (delimited.ReadOptions, error) {
	options, mistakes := s.commonOptions()
	stray.CheckOptions(&mistakes, !s.NoHeader, s.Skip, s.SkipAfterHeader, s.Footer)
	checkRecordSize(&mistakes, s.MaxRecordSize)
	return delimited.ReadOptions{
		Options: options, Skip: s.Skip, SkipAfterHeader: s.SkipAfterHeader, Footer: s.Footer, AllData: s.AllRowsAreData,
		MaxRecord: int(s.MaxRecordSize), FileColumn: s.FileColumn, LineColumn: s.LineColumn,
	}, mistakes.Err()
}

func (s SequentialFile) writeOptions() (delimited.WriteOptions, error) {
	options, mistakes := s.commonOptions()
	if s.QuoteAll && options.Quote == 0 {
		mistakes.Addf("", "quote_all needs a quote, and quote is none")
	}
	if options.Delimiter == "" && options.Null != nil && strings.Contains(*options.Null, ",") {
		mistakes.Addf("", "null_value: %q has the delimiter in it", *options.Null)
	}
	return delimited.WriteOptions{Options: options, CRLF: s.LineEnd == "crlf", QuoteAll: s.QuoteAll}, mistakes.Err()
}

func (s SequentialFile) commonOptions() (o delimited.Options, mistakes mistake.List) {
	o.Header, o.Delimiter, o.Null = !s.NoHeader, spelling.Character(s.Delimiter), s.NullValue
	o.Quote, o.Escape = markOption(&mistakes, "quote", cmp.Or(s.Quote, `"`)), markOption(&mistakes, "escape", s.Escape)
	if o.Escape == o.Quote {
		o.Escape = 0 // a doubled quote needs no option
	}
	reserved := "\r\n" + strings.Trim(string([]byte{o.Quote}), "\x00")
	if strings.ContainsAny(o.Delimiter, reserved+string(o.Escape)) {
		mistakes.Addf("", "delimiter: %q has a line end, the quote or the escape in it", o.Delimiter)
	}
	if o.Null != nil && (strings.ContainsAny(*o.Null, reserved) || o.Delimiter != "" && strings.Contains(*o.Null, o.Delimiter)) {
		mistakes.Addf("", "null_value: %q has a line end, the quote or the delimiter in it", *o.Null)
	}
	var err error
	o.Encoding, err = delimited.Encoding(s.Encoding)
	mistakes.Absorb("", "encoding: ", err)
	o.Spelling = spelling.FromOptions(&mistakes, s.DateFormat, s.TimestampFormat, s.DecimalSeparator, s.ThousandsSeparator)
	return o, mistakes
}

// markOption reads the quote or the escape.
func markOption(mistakes *mistake.List, name, value string) byte {
	switch {
	case value == "" || strings.EqualFold(value, "none"):
	case len(value) == 1 && (unicode.IsPunct(rune(value[0])) || unicode.IsSymbol(rune(value[0]))) && !strings.ContainsAny(value, ",;|"):
		return value[0]
	default:
		mistakes.Addf("", `%s: got %q, want none or one ASCII mark, such as ", ' or \`, name, value)
	}
	return 0
}
