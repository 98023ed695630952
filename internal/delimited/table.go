package delimited

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/text"
)

// shape is what a table expects of its records.
type shape struct {
	Dialect
	file  string
	width int
	// spareCell says that each record ends with a delimiter, which makes one empty cell more.
	spareCell bool
	// keepEmpty makes a record of empty cells a row.
	keepEmpty bool
	// strict refuses U+FFFD, which stands for bytes that the encoding lacks.
	strict bool

	maxRecord, maxRows int
}

// table shows the records of a chunk as rows of equal width, some at a time. A
// record of another width is a row of empty cells, with a fault. It is the
// [stage.Origin] of those rows.
type table struct {
	*shape
	chunk *chunk

	rows   int
	bounds []int32 // row r starts after bounds[r*stride]
	stride int
	faults []batch.Fault
	// opensChunk says that the rows are the chunk's first.
	opensChunk bool
	// blankLines and emptyRows count what was skipped.
	blankLines, emptyRows int64

	// records places the rows, unless they are the chunk's records one for one.
	records []record
	next    int // the bound before the next record
	line    int64
	packed  []int32

	awkward    []uint64 // a bit for each position in the chunk
	wasQuoted  []bool   // by column, in the last rows that had quotes
	quotesLeft int      // quoted cells in columns that were not yet looked at; negative if unknown
	spans      []int32
	valid      []byte
}

type record struct {
	start, end int32
	line       int64
}

func (t *table) reset(s *shape, c *chunk) {
	t.shape, t.chunk, t.next, t.line = s, c, 0, c.line
	c.check(s)
	if len(t.wasQuoted) != s.width {
		t.wasQuoted = make([]bool, s.width)
	}
	t.awkward = t.awkward[:0]
	if len(c.awkward) > 0 {
		t.awkward = append(t.awkward, make([]uint64, cap(c.data)/64+1)...)
		for _, start := range c.awkward {
			t.awkward[start>>6] |= 1 << (start & 63)
		}
	}
}

// advance moves on to the next rows, and reports whether there are any.
func (t *table) advance() bool {
	c := t.chunk
	t.faults, t.records, t.quotesLeft, t.opensChunk = t.faults[:0], t.records[:0], -1, t.next == 0
	if t.next == 0 && c.records <= t.maxRows && t.regular() {
		t.rows, t.bounds, t.stride, t.next = c.records, c.bounds, t.width, len(c.bounds)-1
		if t.simple() {
			t.quotesLeft = t.quotedElsewhere()
		}
	} else {
		t.pack()
	}
	return t.rows > 0
}

// regular reports whether each record of the chunk is a row as it stands.
func (t *table) regular() bool {
	c := t.chunk
	if len(c.bounds)-1 != c.records*t.width || t.width > MaxColumns {
		return false
	}
	shortest := int32((t.width-1)*len(t.Delimiter) + 2) // a longer record is not empty
	if t.spareCell {
		shortest = math.MaxInt32
	}
	for i := t.width; ; i += t.width {
		if i = skipWholeRecords(c.data, c.bounds, i, t.width, shortest); i >= len(c.bounds) {
			return true
		}
		start, end := c.bounds[i-t.width], c.bounds[i]
		if !isLineEnd(c.data[end]) ||
			!t.keepEmpty && t.isEmpty(c.data[start+1:end]) ||
			t.spareCell && !t.isEmpty(c.data[c.bounds[i-1]:end]) {
			return false
		}
	}
}

// skipWholeRecords passes, from the bound i on, each that is an LF and further than
// shortest from the one before. It is apart so that its variables stay in registers.
//
//go:noinline
func skipWholeRecords(data []byte, bounds []int32, i, width int, shortest int32) int {
	for start := bounds[i-width]; uint(i) < uint(len(bounds)); i += width {
		end := bounds[i]
		if data[end] != '\n' || end-start <= shortest {
			break
		}
		start = end
	}
	return i
}

// isEmpty reports whether a record has only delimiters.
func (t *table) isEmpty(record []byte) bool {
	for t.startsWithDelimiter(record) {
		if record = record[len(t.Delimiter):]; t.spaced && len(record) > 0 && record[0] == ' ' {
			record = record[1:]
		}
	}
	return len(record) == 0 || len(record) == 1 && record[0] == '\r'
}

// pack copies the bounds of the next rows, leaving out the records to skip.
func (t *table) pack() {
	c := t.chunk
	t.packed, t.stride = t.packed[:0], t.width+1
	for t.next < len(c.bounds)-1 && len(t.records) < t.maxRows {
		first := t.next
		for t.next++; !isLineEnd(c.data[c.bounds[t.next]]); {
			t.next++
		}
		bounds := c.bounds[first : t.next+1]
		cells := len(bounds) - 1
		r := record{bounds[0] + 1, bounds[cells], t.line}
		raw := c.data[r.start:r.end]
		if t.line++; c.lines != c.records {
			t.line += int64(countLines(c.data[r.start:r.end+1]) - 1)
		}
		var misfit string
		switch {
		case cells > MaxColumns:
			c.fatal, c.lines, t.next = errTooWide, int(r.line-c.line), len(c.bounds)
			continue
		case cells == t.width && t.keepEmpty && !t.spareCell:
		case cells == 1 && (t.isEmpty(raw) || t.width > 1 && len(bytes.Trim(raw, " \t\r\x1a")) == 0):
			t.blankLines++
			continue
		case (!t.keepEmpty || cells != t.width) && t.isEmpty(raw):
			t.emptyRows++
			continue
		case cells != t.width:
			misfit = wrongWidth(cells, t.width, raw)
		case t.spareCell && !t.isEmpty(c.data[bounds[cells-1]:r.end]):
			misfit = wrongWidth(cells, t.width-1, raw)
		}
		if misfit == "" {
			t.packed = append(t.packed, bounds...)
		} else {
			t.faults = append(t.faults, batch.Fault{Row: len(t.records), Reason: misfit})
			t.packEmptyRow()
		}
		t.records = append(t.records, r)
	}
	t.rows, t.bounds = len(t.records), t.packed
}

func wrongWidth(got, want int, record []byte) string {
	columns := " columns, want "
	if got == 1 {
		columns = " column, want "
	}
	reason := "got " + strconv.Itoa(got) + columns + strconv.Itoa(want) + ", in " + text.Quote(bytes.TrimSuffix(record, []byte("\r")))
	if want == 1 {
		reason += "; if that is one value, set delimiter to a character that the file lacks"
	}
	return reason
}

func (t *table) packEmptyRow() {
	c := t.chunk
	t.packed = append(t.packed, -1)
	for column := range t.width {
		t.packed = append(t.packed, int32(column*len(t.Delimiter)))
	}
	if lacking := t.width*len(t.Delimiter) - len(c.data); lacking > 0 {
		c.data = slices.Grow(append(c.data, make([]byte, lacking)...), slack)
	}
}

func (t *table) raw(column int) text.Cells {
	cells := text.Cells{Data: t.chunk.data, Bounds: t.bounds[column:], Len: t.rows, Stride: t.stride, Gap: len(t.Delimiter)}
	if column == 0 {
		cells.Gap = 1
	}
	return cells
}

// quotedElsewhere notes which columns have quoted cells. Those that had some
// before are counted first, which mostly shows that the rest need no look.
func (t *table) quotedElsewhere() int {
	left := t.chunk.quoted
	if left > t.rows*t.width/2 {
		return -1
	}
	for _, had := range []bool{true, false} {
		for column := 0; column < t.width && left > 0; column++ {
			if t.wasQuoted[column] == had {
				n := t.countQuoted(column)
				t.wasQuoted[column], left = had || n > 0, left-n
			}
		}
	}
	return t.chunk.quoted
}

func (t *table) countQuoted(column int) (n int) {
	data, quote, bounds, stride := t.chunk.data, t.Quote, t.bounds[:len(t.bounds)-1], t.stride
	for i := column; i < len(bounds); i += stride {
		n += bit.Of(data[bounds[i]+1] == quote)
	}
	return n
}

// nulls says which cells of a column are NULL.
type nulls struct {
	// empty is for an empty cell, and quotedEmpty for "".
	empty, quotedEmpty bool
	// quotedMarker is for the dialect's NULL in quotes.
	quotedMarker bool
}

// cells returns the texts of a column. They hold until the next call. A cell
// with text after its closing quote adds a fault.
func (t *table) cells(column int, name string, nulls nulls) text.Cells {
	cells := t.raw(column)
	quotes := t.quotesLeft < 0 || t.quotesLeft > 0 && t.wasQuoted[column]
	if !quotes && t.Null == nil && (!t.chunk.hasCR || column < t.width-1) {
		cells.EmptyIsNull = nulls.empty
		return cells
	}
	t.spans = slices.Grow(t.spans[:0], 2*t.rows)[:2*t.rows]
	t.valid = t.valid[:0]
	if t.simple() && t.Null == nil {
		t.trim(&cells, column, name, nulls)
	} else {
		for row := range t.rows {
			t.refine(&cells, row, column, name, nulls)
		}
	}
	return text.Cells{
		Data: t.chunk.data, Bounds: t.spans, Len: t.rows, Stride: 2,
		Valid: t.valid, EmptyIsNull: nulls.empty && nulls.quotedEmpty,
	}
}

// trim is the quick form of refine: it removes outer quotes and CR.
func (t *table) trim(raw *text.Cells, column int, name string, nulls nulls) {
	// The values stand for no byte where there is no quote, or no CR to remove.
	quote, lineEnd := int32(t.Quote)-int32(bit.Of(t.Quote == 0)), int32(-1)
	if t.chunk.hasCR && column == t.width-1 {
		lineEnd = '\r'
	}
	t.valid = slices.Grow(t.valid, t.rows/8+1)[:(t.rows+7)/8]
	if anyEmpty := trimCells(raw, t.spans, t.valid, quote, lineEnd); !anyEmpty || !nulls.empty || nulls.quotedEmpty {
		t.valid = t.valid[:0]
	}
	if len(t.awkward) == 0 {
		return
	}
	awkward, bounds := t.awkward, raw.Bounds
	for row := range t.rows {
		if start := bounds[row*raw.Stride] + 1; awkward[start>>6]>>(start&63)&1 != 0 {
			t.refine(raw, row, column, name, nulls)
		}
	}
}

// trimCells also clears a bit of filled for each cell that is empty without quotes.
func trimCells(raw *text.Cells, spans []int32, filled []byte, quote, lineEnd int32) (anyEmpty bool) {
	data, bounds, step := unsafe.Pointer(unsafe.SliceData(raw.Data)), unsafe.Pointer(&raw.Bounds[0]), 4*raw.Stride
	for i := range filled {
		filled[i] = 0xff
	}
	for i := 1; i < len(spans); i += 2 {
		cell := (*[2]int32)(unsafe.Add(bounds, i>>1*step))
		start, end := cell[0]+1, cell[1]
		if lineEnd >= 0 && end > start {
			end -= int32(bit.Of(int32(*(*byte)(unsafe.Add(data, end-1))) == lineEnd))
		}
		if end == start {
			filled[i>>4] &^= 1 << (i >> 1 & 7)
			spans[i-1], spans[i], anyEmpty = start, start, true
			continue
		}
		quoted := int32(bit.Of(int32(*(*byte)(unsafe.Add(data, start))) == quote))
		spans[i-1], spans[i] = start+quoted, end-quoted
	}
	return anyEmpty
}

// refine finds the text of one cell, and whether it is NULL.
func (t *table) refine(raw *text.Cells, row, column int, name string, nulls nulls) {
	c := t.chunk
	start, end := raw.Bounds[row*raw.Stride]+int32(raw.Gap), raw.Bounds[row*raw.Stride+1]
	awkward := len(t.awkward) > 0 && end > start && t.awkward[start>>6]>>(start&63)&1 != 0
	if column == t.width-1 && end > start && c.data[end-1] == '\r' && !t.escaped(start, end-1) {
		end--
	}
	if t.spaced && column > 0 && end > start && c.data[start] == ' ' {
		start++
	}
	cell := c.data[start:end]
	quoted := len(cell) > 0 && cell[0] == t.Quote && t.Quote != 0
	null := len(cell) == 0 && nulls.empty || t.Null != nil && string(cell) == *t.Null
	switch {
	case null:
		end = start
	case awkward:
		// The text goes after the chunk's records, which stay as they were found.
		var ok bool
		start = int32(len(c.data))
		if c.data, ok = t.unquote(c.data, cell); !ok {
			reason := "got " + text.Quote(cell) + ", which has text after its closing quote"
			t.faults = append(t.faults, batch.Fault{Row: row, Column: name, Reason: reason})
		}
		c.data, end = slices.Grow(c.data, slack), int32(len(c.data))
	case quoted:
		start, end = start+1, end-1
		null = nulls.quotedMarker && t.Null != nil && string(c.data[start:end]) == *t.Null
	}
	if t.spans[2*row], t.spans[2*row+1] = start, end; null {
		t.setNull(row)
	}
}

// escaped reports whether an odd number of escape characters stands before a position.
func (t *table) escaped(start, at int32) (odd bool) {
	for ; t.Escape != 0 && at > start && t.chunk.data[at-1] == t.Escape; at-- {
		odd = !odd
	}
	return odd
}

func (t *table) setNull(row int) {
	for len(t.valid) < (t.rows+7)/8 {
		t.valid = append(t.valid, 0xff)
	}
	t.valid[row>>3] &^= 1 << (row & 7)
}

func (t *table) record(row int) record {
	c := t.chunk
	if len(t.records) == 0 && c.lines != c.records {
		line := c.line
		for i := range t.rows {
			r := record{t.bounds[i*t.stride] + 1, t.bounds[(i+1)*t.stride], line}
			t.records, line = append(t.records, r), line+int64(countLines(c.data[r.start:r.end+1]))
		}
	}
	if len(t.records) > 0 {
		return t.records[row]
	}
	return record{t.bounds[row*t.stride] + 1, t.bounds[(row+1)*t.stride], c.line + int64(row)}
}

func (t *table) lineOf(row int) int64 { return t.record(row).line }

// Place returns the file, and the line on which a row starts.
func (t *table) Place(row int) (string, int64) { return t.file, t.lineOf(row) }

// Record returns a row as it was found, without its line end.
func (t *table) Record(row int) string {
	r := t.record(row)
	return string(bytes.TrimSuffix(t.chunk.data[r.start:r.end], []byte("\r")))
}

// fatal returns the fault that follows the chunk's records, if any.
func (t *table) fatal() error {
	if c := t.chunk; c.fatal != nil {
		return &placedError{t.file, c.line + int64(c.lines), c.fatal}
	}
	return nil
}
