package jsonfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// blockLines is how many records are built side by side. They should fit the fastest cache.
const blockLines = 64

// encoder turns batches into records, on one worker. The records of a block
// grow side by side, a column at a time, and are then joined.
type encoder struct {
	columns []output
	// ending closes a record, and fixed is the room that one needs besides that for its texts.
	ending []byte
	fixed  int

	slots    text.Slots
	texts    []*batch.Column // the values of the columns that are not direct
	before   []int32
	faults   []batch.Fault
	rejected []bool
}

// output writes one column.
type output struct {
	field     *schema.Field
	formatter *text.Formatter
	// lead goes before a value, and the one byte after behind it.
	lead  []byte
	after byte
	// direct says that the formatter writes into the records.
	direct, quoted, embedded bool

	values             *batch.Column // of the batch in hand; text unless direct
	formatted, escaped batch.Column
	specials           ascii.Marks
	padded             []byte
}

func (t *Target) newEncoder() (*encoder, error) {
	e := &encoder{columns: make([]output, len(t.Schema.Fields)), fixed: 2 * text.Slack}
	lead := []byte("{")
	if t.Array {
		lead = []byte(",\n{")
	}
	for i, f := range t.Schema.Fields {
		kind, spelling := f.Kind(), text.Spelling{}
		if kind.IsTemporal() {
			spelling = t.Spelling.ForWriting(f)
		}
		formatter, err := text.NewFormatter(f, spelling)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		c := &e.columns[i]
		*c = output{field: f, formatter: formatter, after: ',', embedded: t.embeds(i)}
		c.direct = !kind.IsVariable() && f.Format == "" && spelling.Layout == nil
		c.quoted = !kind.IsNumber() && kind != schema.KindBool && !c.embedded
		if i == len(e.columns)-1 {
			c.after = '}'
		}
		c.lead, lead = append(appendEscaped(append(lead, '"'), []byte(f.Name)), `":`...), nil
		if c.quoted {
			c.lead, c.after, lead = append(c.lead, '"'), '"', []byte{c.after}
		}
		c.lead = slices.Grow(c.lead, text.Slack)
		if e.fixed += len(c.lead) + len(`false,`); c.direct {
			e.fixed += formatter.Widest()
		}
	}
	if !t.Array {
		lead = append(lead, '\n')
	}
	e.ending = slices.Grow(lead, text.Slack)
	return e, nil
}

// embed puts each of the column's JSON texts on one line.
func (e *encoder) embed(c *output) {
	src, dst := c.values, &c.escaped
	dst.Reset(schema.KindText, src.Len)
	dst.CopyNulls(src)
	buffer := bytes.NewBuffer(dst.Data)
	for row := range src.Len {
		if !src.IsNull(row) && json.Compact(buffer, src.Bytes(row)) != nil {
			e.faults = append(e.faults, batch.Fault{Row: row, Column: c.field.Name, Reason: "got " + text.Quote(src.Bytes(row)) + ", want JSON"})
			e.rejected[row] = true
		}
		dst.Offsets[row+1] = int32(buffer.Len())
	}
	dst.Data, c.values = slices.Grow(buffer.Bytes(), text.Slack), dst
}

// appendRecords writes the rows, but for those that it lists in faults.
func (e *encoder) appendRecords(dst []byte, in *batch.Batch) []byte {
	e.faults, e.texts, e.rejected = e.faults[:0], e.texts[:0], append(e.rejected[:0], make([]bool, in.Len)...)
	for i := range e.columns {
		c := &e.columns[i]
		switch c.values = in.Columns[i]; {
		case c.direct:
		case c.embedded:
			e.embed(c)
		case c.values.Kind != schema.KindText:
			c.formatter.Format(&c.formatted, c.values)
			c.values = &c.formatted
			fallthrough
		default:
			c.escape()
		}
		if !c.direct {
			e.texts = append(e.texts, c.values)
		}
	}
	for from := 0; from < in.Len; from += blockLines {
		e.slots.LayOut(from, min(blockLines, in.Len-from), e.fixed, e.texts, 1)
		for i := range e.columns {
			e.putColumn(&e.columns[i], from)
		}
		e.putEach(e.ending)
		for line, start := range e.slots.Starts {
			if !e.rejected[from+line] {
				dst = append(dst, e.slots.Buffer[start:e.slots.Ends[line]]...)
			}
		}
	}
	return dst
}

// putEach adds the same text, which has slack, to every record.
func (e *encoder) putEach(s []byte) {
	buffer, from, ends := unsafe.Pointer(&e.slots.Buffer[0]), unsafe.Pointer(unsafe.SliceData(s)), e.slots.Ends
	for line, end := range ends {
		text.CopyLoosely(unsafe.Add(buffer, end), from, len(s))
		ends[line] = end + int32(len(s))
	}
}

func (e *encoder) putColumn(c *output, from int) {
	e.putEach(c.lead)
	buffer, ends := e.slots.Buffer, e.slots.Ends
	e.before, e.slots.Separator = append(e.before[:0], ends...), c.after
	switch kind := c.values.Kind; {
	case !c.direct:
		e.putTexts(c, from)
	case kind == schema.KindBool:
		for line, end := range ends {
			ends[line] = int32(len(append(append(buffer[:end], [2]string{"false", "true"}[c.values.Data[from+line]&1]...), c.after)))
		}
	default:
		c.formatter.Put(&e.slots, c.values, from)
		if kind == schema.KindTimestamp {
			for _, start := range e.before {
				buffer[start+int32(len("2006-01-02"))] = 'T'
			}
		} else if kind.IsFloat() {
			e.quoteNonNumbers(c.after)
		}
	}
	if c.values.MayHaveNulls() {
		e.putNulls(c, from)
	}
}

func (e *encoder) putTexts(c *output, from int) {
	data, buffer := unsafe.Pointer(unsafe.SliceData(c.values.Data)), unsafe.Pointer(&e.slots.Buffer[0])
	ends, after := e.slots.Ends, c.after
	offsets := c.values.Offsets[from:][:len(ends)+1]
	for line, end := range ends {
		to, n := unsafe.Add(buffer, end), offsets[line+1]-offsets[line]
		text.CopyLoosely(to, unsafe.Add(data, offsets[line]), int(n))
		*(*byte)(unsafe.Add(to, n)), ends[line] = after, end+n+1
	}
}

// quoteNonNumbers makes strings of NaN and the infinities, which JSON's numbers lack.
func (e *encoder) quoteNonNumbers(after byte) {
	buffer := e.slots.Buffer
	for line, end := range e.slots.Ends {
		if last := buffer[end-2]; last == 'N' || last == 'y' {
			start := e.before[line]
			copy(buffer[start+1:], buffer[start:end-1])
			buffer[start], buffer[end], buffer[end+1], e.slots.Ends[line] = '"', '"', after, end+2
		}
	}
}

// putNulls writes over whatever was put for the NULL rows.
func (e *encoder) putNulls(c *output, from int) {
	buffer, ends := e.slots.Buffer, e.slots.Ends
	for line := range e.slots.NullLines(c.values, from) {
		if c.quoted {
			ends[line] = int32(len(append(buffer[:e.before[line]-1], "null"...)))
		} else {
			ends[line] = int32(len(append(append(buffer[:e.before[line]], "null"...), c.after)))
		}
	}
}
