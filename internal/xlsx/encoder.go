package xlsx

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

const (
	headerStyle      = ` s="1"`
	firstFormatStyle = 2
)

// encoder turns batches into the XML of rows. A value that Excel's numbers
// cannot hold exactly is written as its text.
type encoder struct {
	columns []output
	formats []string
	// written is the number of the last row.
	written int64

	faults        []batch.Fault
	number, value []byte
}

type output struct {
	*schema.Field
	kind schema.Kind
	// opening is a cell's tag up to its row, and style the attribute for its number format.
	opening, style string
}

func newEncoder(s *schema.Schema) *encoder {
	e := &encoder{formats: []string{"0"}}
	for i, f := range s.Fields {
		c := output{Field: f, kind: f.Kind(), opening: `<c r="` + columnName(i)}
		if format := numberFormat(f); format != "" {
			if !slices.Contains(e.formats, format) {
				e.formats = append(e.formats, format)
			}
			c.style = fmt.Sprintf(` s="%d"`, firstFormatStyle+slices.Index(e.formats, format))
		}
		e.columns = append(e.columns, c)
	}
	return e
}

func numberFormat(f *schema.Field) string {
	const mostDecimals = 30
	clock := "hh:mm:ss"
	if f.Scale > 0 {
		clock += ".000"
	}
	if f.Timezone {
		clock += ` "UTC"`
	}
	switch kind := f.Kind(); {
	case kind.IsInteger(), kind.IsDecimal():
		return strings.TrimSuffix("0."+strings.Repeat("0", min(f.Scale, mostDecimals)), ".")
	case kind == schema.KindDate:
		return `yyyy\-mm\-dd`
	case kind == schema.KindTime:
		return clock
	case kind == schema.KindTimestamp:
		return `yyyy\-mm\-dd ` + clock
	}
	return ""
}

func (e *encoder) openRow(dst []byte) []byte {
	e.number = strconv.AppendInt(e.number[:0], e.written+1, 10)
	return append(append(append(dst, `<row r="`...), e.number...), `">`...)
}

func (e *encoder) openCell(dst []byte, c *output) []byte {
	return append(append(append(dst, c.opening...), e.number...), '"')
}

func (e *encoder) header() []byte {
	dst := e.openRow(nil)
	for i := range e.columns {
		c := &e.columns[i]
		dst = appendTextCell(append(e.openCell(dst, c), headerStyle...), []byte(c.Name))
	}
	e.written++
	return append(dst, "</row>"...)
}

// appendRows writes the rows, but for those that it lists in faults.
func (e *encoder) appendRows(dst []byte, in *batch.Batch) ([]byte, error) {
	e.faults = e.faults[:0]
	for row := range in.Len {
		longer, ok := e.appendRow(dst, in, row)
		if !ok {
			continue
		}
		if dst, e.written = longer, e.written+1; e.written > maxRows {
			return nil, fmt.Errorf("a sheet holds %d rows, and there are more; set split rows to write several workbooks", maxRows)
		}
	}
	return dst, nil
}

func (e *encoder) appendRow(dst []byte, in *batch.Batch, row int) (_ []byte, ok bool) {
	dst = e.openRow(dst)
	opened := len(dst)
	for i := range e.columns {
		c, values := &e.columns[i], in.Columns[i]
		if values.IsNull(row) {
			continue
		}
		if dst = e.openCell(dst, c); c.kind == schema.KindBool {
			dst = append(append(append(dst, ` t="b"><v>`...), '0'+values.Data[row]), "</v></c>"...)
			continue
		}
		if e.setValue(c, values, row) {
			dst = append(append(append(append(dst, c.style...), "><v>"...), e.value...), "</v></c>"...)
			continue
		}
		if len(e.value) > maxCellText && len(utf16.Encode(bytes.Runes(e.value))) > maxCellText {
			reason := fmt.Sprintf("got %s, and a cell holds %d characters", text.Quote(e.value), maxCellText)
			e.faults = append(e.faults, batch.Fault{Row: row, Column: c.Name, Reason: reason})
			return nil, false
		}
		dst = appendTextCell(dst, e.value)
	}
	if len(dst) == opened { // a row of NULLs must not pass for one that is not there
		dst = append(e.openCell(dst, &e.columns[0]), ` t="inlineStr"/>`...)
	}
	return append(dst, "</row>"...), true
}

// setValue puts a value in e.value, and reports whether that is a number rather than a text.
func (e *encoder) setValue(c *output, values *batch.Column, row int) (isNumber bool) {
	if c.kind.IsTemporal() {
		if days, ok := serialOf(values, row); ok {
			e.value = strconv.AppendFloat(e.value[:0], days, 'f', -1, 64)
			return true
		}
	}
	e.value = text.AppendValue(e.value[:0], c.Field, values, row)
	switch {
	case c.kind == schema.KindFloat64:
		size := math.Abs(batch.Values[float64](values)[row])
		return size == 0 || 1e-307 <= size && size < 1e308
	case c.kind.IsNumber():
		digits := bytes.Trim(e.value, "-0.")
		return e.value[len(e.value)-1] <= '9' && (c.kind.IsFloat() || len(digits)-bytes.Count(digits, []byte(".")) <= significantDigits)
	}
	return false
}

// serialOf returns a date or a time as Excel counts it, and whether that is exact.
func serialOf(values *batch.Column, row int) (days float64, ok bool) {
	var micros int64
	if values.Kind == schema.KindDate {
		micros = int64(batch.Values[int32](values)[row]) * batch.MicrosPerDay
	} else {
		micros = batch.Values[int64](values)[row]
	}
	if values.Kind != schema.KindTime {
		micros += epoch1900 * batch.MicrosPerDay
	}
	days = float64(micros/1000) / millisPerDay
	return days, micros%1000 == 0 && (values.Kind == schema.KindTime || days >= phantomDay+1)
}

func appendTextCell(dst, s []byte) []byte {
	dst = append(dst, ` t="inlineStr"><is><t`...)
	if len(s) > 0 && (s[0] <= ' ' || s[len(s)-1] <= ' ' || bytes.IndexByte(s, '\n') >= 0) {
		dst = append(dst, ` xml:space="preserve"`...)
	}
	return append(appendEscaped(append(dst, '>'), s), "</t></is></c>"...)
}

var references = [utf8.RuneSelf]string{'<': "&lt;", '>': "&gt;", '&': "&amp;", '"': "&quot;", '\r': "&#13;", '\n': "\n", '\t': "\t"}

// appendEscaped is the reverse of appendText.
func appendEscaped(dst, s []byte) []byte {
	for at := 0; at < len(s); {
		r, size := rune(s[at]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(s[at:])
		}
		switch {
		case r < utf8.RuneSelf && references[r] != "":
			dst = append(dst, references[r]...)
		case r < ' ' || r == 0xfffe || r == 0xffff || r == '_' && startsEscape(s[at:]):
			dst = fmt.Appendf(dst, "_x%04X_", r)
		default:
			dst = append(dst, s[at:at+size]...)
		}
		at += size
	}
	return dst
}

// startsEscape leaves out the closing underscore, which the escape of the next character could supply.
func startsEscape(s []byte) bool {
	if len(s) < len("_x000D_") || s[1] != 'x' {
		return false
	}
	_, size := codeUnit(append(s[:6:6], '_'))
	return size > 0
}
