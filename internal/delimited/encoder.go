package delimited

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// A block is the lines that are built side by side. It should fit the fastest cache.
const (
	blockLines = 128
	blockText  = 64 << 10
)

// encoder turns batches into lines, on one worker.
type encoder struct {
	WriteOptions
	lineEnd  string
	null     string
	specials specials
	columns  []output
	// fixed is the room that a line needs besides that for its texts.
	fixed int

	slots    text.Slots
	texts    []*batch.Column // the values of the columns that are not direct
	before   []int32
	faults   []batch.Fault
	rejected []bool
}

// output writes one column.
type output struct {
	field     *schema.Field
	input     int
	formatter *text.Formatter
	// direct says that no value can need quotes, so that the formatter writes into the lines.
	direct bool
	// quoted says that every value but NULL gets quotes.
	quoted bool
	// bareEmpty says that empty text needs no quotes.
	bareEmpty bool

	values    *batch.Column // of the batch in hand; text unless direct
	formatted batch.Column
	// If the column is mostly NULL, present lists its other rows, dense has their
	// values, and taken counts those that are written.
	sparse  bool
	present []int32
	dense   batch.Column
	taken   int
	special int // in values.Data, the next byte that needs care
}

func (t *Target) newEncoder() (*encoder, error) {
	e := &encoder{WriteOptions: t.options, lineEnd: "\n"}
	if e.Delimiter = cmp.Or(e.Delimiter, ","); e.CRLF {
		e.lineEnd = "\r\n"
	}
	if e.Null != nil {
		e.null = *e.Null
	}
	e.specials = specials{e.Delimiter[0], '\n', '\r', cmp.Or(e.Quote, '\n'), cmp.Or(e.Escape, '\n')}
	e.fixed = text.Slack + len(e.lineEnd)
	for _, i := range t.order {
		f := t.fields[i]
		spelling := t.options.Spelling.ForWriting(f)
		formatter, err := text.NewFormatter(f, spelling)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		c := output{field: f, input: i, formatter: formatter, bareEmpty: f.Kind() == schema.KindText && e.Null != nil && e.null != ""}
		c.quoted = e.QuoteAll && !slices.Contains(e.Unquoted, f.Name)
		c.direct = !f.Kind().IsVariable() && !e.mayClash(f, spelling)
		e.columns, e.fixed = append(e.columns, c), e.fixed+len(e.Delimiter)+len(e.null)+len(`""`)
		if c.direct {
			e.fixed += formatter.Widest()
		}
	}
	return e, nil
}

// mayClash reports whether a value of fixed width could have a special byte, or look like NULL.
func (e *encoder) mayClash(f *schema.Field, spelling text.Spelling) bool {
	used := "0123456789+-.: eInfinityNaN" + string(spelling.Decimal) + string(spelling.Thousands) + f.Format
	if spelling.Layout != nil {
		used += spelling.Layout.String()
	}
	if e.specials.find([]byte(used)) < len(used) || 'A' <= e.Delimiter[0] && e.Delimiter[0] <= 'z' {
		return true
	}
	parser, err := text.NewParser(f, spelling)
	return err != nil || parser.Accepts([]byte(e.null))
}

func (e *encoder) header() (line []byte, err error) {
	for i, c := range e.columns {
		if i > 0 {
			line = append(line, e.Delimiter...)
		}
		name := c.field.Name
		// A reader takes spaces around a name for padding.
		quoted := e.QuoteAll || name != strings.TrimSpace(name) || strings.HasPrefix(name, byteOrderMark)
		var ok bool
		if line, ok = e.appendCell(line, []byte(name), e.specials.find([]byte(name)) < len(name), quoted && e.Quote != 0); !ok {
			return nil, fmt.Errorf("the column name %q needs quotes, and quote is none", name)
		}
	}
	return append(line, e.lineEnd...), nil
}

// appendLines writes the rows, but for those that it lists in faults.
func (e *encoder) appendLines(dst []byte, in *batch.Batch) []byte {
	e.faults, e.rejected, e.texts = e.faults[:0], e.rejected[:0], e.texts[:0]
	for i := range e.columns {
		c := &e.columns[i]
		if c.values = in.Columns[c.input]; !c.direct && c.values.Kind != schema.KindText {
			c.formatter.Format(&c.formatted, c.values)
			c.values = &c.formatted
		}
		// Without quotes a value may be rejected, which needs its own row.
		if c.sparse = e.Quote != 0 && !c.quoted && c.condense(); !c.direct {
			e.texts = append(e.texts, c.values)
			if c.special = e.specials.find(c.written().Data); e.Encoding != nil {
				e.checkEncoding(c)
			}
		}
	}
	for from := 0; from < in.Len; from += len(e.slots.Starts) {
		e.layOut(from, min(blockLines, in.Len-from))
		for i := range e.columns {
			e.putColumn(&e.columns[i], from, i == len(e.columns)-1)
		}
		dst = e.join(text.GrowForRows(dst, len(e.slots.Buffer), from, in.Len), from)
	}
	return dst
}

// condense sets the values apart from the NULLs, if at least half the rows are NULL.
func (c *output) condense() bool {
	valid, count := c.values.Valid, 0
	for _, eight := range valid {
		count += bits.OnesCount8(eight)
	}
	if len(valid) == 0 || 2*count > c.values.Len {
		return false
	}
	c.present, c.taken = c.present[:0], 0
	for i := 0; i < len(valid); i += 8 {
		var word [8]byte
		copy(word[:], valid[i:])
		for rows := binary.LittleEndian.Uint64(word[:]); rows != 0; rows &= rows - 1 {
			if row := 8*i + bits.TrailingZeros64(rows); row < c.values.Len {
				c.present = append(c.present, int32(row))
			}
		}
	}
	all := *c.values
	all.Valid = nil
	c.dense.Take(&all, c.present)
	return true
}

func (c *output) written() *batch.Column {
	if c.sparse {
		return &c.dense
	}
	return c.values
}

func (e *encoder) reject(c *output, row int, reason string) {
	e.faults = append(e.faults, batch.Fault{Row: row, Column: c.field.Name, Reason: "got " + text.Quote(c.values.Bytes(row)) + reason})
	if len(e.rejected) == 0 {
		e.rejected = append(e.rejected, make([]bool, c.values.Len)...)
	}
	e.rejected[row] = true
}

func (e *encoder) checkEncoding(c *output) {
	if _, err := encode(e.Encoding, c.values.Data); err == nil {
		return
	}
	for row := range c.values.Len {
		if _, err := encode(e.Encoding, c.values.Bytes(row)); err != nil && !c.values.IsNull(row) {
			e.reject(c, row, fmt.Sprintf(", which %s cannot hold", e.Encoding))
		}
	}
}

// layOut gives each of up to n lines room for its longest form, in which every byte of text is doubled.
func (e *encoder) layOut(from, n int) {
	for ; n > 1; n /= 2 {
		size := 0
		for _, c := range e.texts {
			size += int(c.Offsets[from+n] - c.Offsets[from])
		}
		if size <= blockText+len(e.columns)<<10 {
			break
		}
	}
	e.slots.LayOut(from, n, e.fixed, e.texts, 2)
}

func (e *encoder) putColumn(c *output, from int, last bool) {
	after := e.Delimiter
	if last {
		after = e.lineEnd
	}
	e.slots.Separator = after[0]
	if c.sparse {
		e.putSparse(c, from)
	} else {
		e.putAll(c, from)
	}
	for _, more := range []byte(after[1:]) {
		addToAll(&e.slots, more)
	}
}

func (e *encoder) putAll(c *output, from int) {
	if c.values.MayHaveNulls() {
		e.before = append(e.before[:0], e.slots.Ends...)
	}
	if separator := e.slots.Separator; c.quoted { // the closing quote stands in for the separator
		addToAll(&e.slots, e.Quote)
		e.slots.Separator = e.Quote
		e.putValues(c, from)
		addToAll(&e.slots, separator)
		e.slots.Separator = separator
	} else {
		e.putValues(c, from)
	}
	e.putNulls(c.values, from)
}

func addToAll(slots *text.Slots, c byte) {
	buffer, ends := slots.Buffer, slots.Ends
	for line, end := range ends {
		buffer[end], ends[line] = c, end+1
	}
}

func (e *encoder) putValues(c *output, from int) {
	if c.direct {
		c.formatter.Put(&e.slots, c.written(), from)
	} else {
		e.putTexts(c, from)
	}
}

// putSparse writes NULL in every line, and then the few values over it.
func (e *encoder) putSparse(c *output, from int) {
	ends, some, rows := e.slots.Ends, e.before[:0], c.present[c.taken:]
	for _, row := range rows {
		if int(row) >= from+len(ends) {
			break
		}
		some = append(some, ends[int(row)-from])
	}
	for _, each := range []byte(e.null) {
		addToAll(&e.slots, each)
	}
	addToAll(&e.slots, e.slots.Separator)
	e.slots.Ends = some
	e.putValues(c, c.taken)
	for i, end := range some {
		ends[int(rows[i])-from] = end
	}
	e.slots.Ends, e.before, c.taken = ends, some, c.taken+len(some)
}

// putNulls writes over whatever was put for the NULL rows.
func (e *encoder) putNulls(values *batch.Column, from int) {
	buffer, ends := e.slots.Buffer, e.slots.Ends
	for line := range e.slots.NullLines(values, from) {
		end := e.before[line]
		if e.null != "" {
			end += int32(copy(buffer[end:], e.null))
		}
		buffer[end], ends[line] = e.slots.Separator, end+1
	}
}

func (e *encoder) putTexts(c *output, from int) {
	values, ends := c.written(), e.slots.Ends
	offsets := values.Offsets[from:][:len(ends)+1]
	roomy := cap(values.Data) - text.Slack
	// A value of this size may be the empty text, or look like NULL.
	doubtful := len(e.null)
	for line := 0; line < len(ends); line++ {
		line += copyTexts(&e.slots, ends[line:], unsafe.Pointer(unsafe.SliceData(values.Data)), offsets[line:], min(c.special, roomy), doubtful)
		if line < len(ends) {
			e.putCarefully(c, values, from+line, line)
		}
	}
}

// copyTexts copies values that need no care: those before the place plain that
// are neither empty nor of the doubtful size. It returns how many it copied. It
// is apart, and makes no calls, so that its variables stay in registers.
//
//go:noinline
func copyTexts(slots *text.Slots, ends []int32, data unsafe.Pointer, offsets []int32, plain, doubtful int) int {
	buffer, separator, start := unsafe.Pointer(unsafe.SliceData(slots.Buffer)), slots.Separator, int(offsets[0])
	offsets = offsets[1:][:len(ends)]
	for line, at := range ends {
		end := int(offsets[line])
		n := end - start
		if end > plain || n == 0 || n == doubtful {
			return line
		}
		to := unsafe.Add(buffer, at)
		text.CopyLoosely(to, unsafe.Add(data, start), n)
		*(*byte)(unsafe.Add(to, n)), ends[line], start = separator, at+int32(n)+1, end
	}
	return len(ends)
}

func (e *encoder) putCarefully(c *output, values *batch.Column, row, line int) {
	cell, value, end := e.slots.Buffer[:e.slots.Ends[line]], values.Bytes(row), int(values.Offsets[row+1])
	special := c.special < end
	if !values.IsNull(row) {
		likeNull := string(value) == e.null
		if len(value) == 0 {
			likeNull = !c.bareEmpty
		}
		var ok bool
		if c.quoted { // its quotes are put for the whole column
			cell = e.appendEnclosed(cell, value, special)
		} else if cell, ok = e.appendCell(cell, value, special, likeNull); !ok {
			e.reject(c, row, ", which needs quotes, and quote is none")
		}
	}
	if e.slots.Ends[line] = int32(len(append(cell, e.slots.Separator))); special {
		c.special = end + e.specials.find(values.Data[end:])
	}
}

// join appends the block's lines. It needs as much room as their slots take.
func (e *encoder) join(dst []byte, from int) []byte {
	buffer, size := e.slots.Buffer, len(dst)
	dst = dst[:size+len(buffer)]
	// Empty texts alone would look like a row to skip.
	empty := -1
	if e.columns[0].bareEmpty && e.Quote != 0 {
		empty = (len(e.columns)-1)*len(e.Delimiter) + len(e.lineEnd)
	}
	for line, start := range e.slots.Starts {
		n := int(e.slots.Ends[line] - start)
		if len(e.rejected) > 0 && e.rejected[from+line] {
			continue
		}
		if n == empty {
			dst[size], dst[size+1], size = e.Quote, e.Quote, size+2
		}
		text.CopyLoosely(unsafe.Pointer(&dst[size]), unsafe.Pointer(&buffer[start]), n)
		size += n
	}
	return dst[:size]
}
