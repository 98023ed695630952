package fixedwidth

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// decoder cuts blocks into a table, on one worker.
type decoder struct {
	*Format
	request *tabular.Request
	table   *tabular.Table

	in      *input
	block   []byte
	at      int
	line    int64
	records [][]byte

	number number
	// places has where each character of the line starts, unless they are its bytes.
	places  []int
	scratch []byte
}

// NewDecoder returns one worker's decoder.
func (f *Format) NewDecoder(t *tabular.Table, r *tabular.Request) tabular.Decoder {
	return &decoder{Format: f, request: r, table: t}
}

func (d *decoder) Claim(file io.Closer) (bool, error) {
	d.in, d.at = file.(*input), 0
	block, err := d.request.NextBlock(d.block, d.in.next)
	d.block, d.line = slices.Grow(block.Data, len(block.Data)+text.Slack), block.Line // for the fields that are decoded
	return len(d.block) > 0, err
}

func (d *decoder) Next() error {
	t := d.table
	t.Data, d.records = d.block, d.records[:0]
	var blank int64
	for ; d.at < len(d.block) && !t.Full(); d.line++ {
		start := d.at
		record, ended := d.cut()
		switch {
		case d.line <= int64(d.Skip):
			continue
		case d.RecordLength == 0 && len(record) < d.size && (isAll(record, d.in.charset.space) || string(record) == "\x1a"):
			blank++
			continue
		case d.line == int64(d.Skip)+1 && d.Header && d.isHeader(record):
			d.request.Note(d.in.name, "the first line names the fields, and is left out")
			continue
		}
		if reason := d.row(record, start, ended); reason != "" {
			t.Fault("", reason)
		}
		t.Lines, d.records = append(t.Lines, d.line), append(d.records, record)
	}
	d.request.Count("blank lines", blank)
	return nil
}

// cut returns the next record, and whether its end is marked.
func (d *decoder) cut() (record []byte, ended bool) {
	record = d.block[d.at:]
	if d.RecordLength > 0 {
		d.at += d.RecordLength
		return record[:d.RecordLength], true
	}
	if end := bytes.IndexByte(record, d.in.lineEnd); end >= 0 {
		record, ended = record[:end], true
	}
	d.at += len(record) + 1
	if last := len(record) - 1; last >= 0 && record[last] == d.in.charset.carriageReturn {
		record = record[:last]
	}
	return record, ended
}

func isAll(s []byte, b byte) bool {
	for _, c := range s {
		if c != b {
			return false
		}
	}
	return true
}

// isHeader reports whether each field's place has its name, or as much of it as fits.
func (d *decoder) isHeader(record []byte) bool {
	line, _ := d.in.charset.decode(nil, record)
	runes := []rune(string(line))
	for _, s := range d.slots {
		name := []rune(s.Name)
		found := strings.TrimSpace(string(runes[min(s.start, len(runes)):min(s.end, len(runes))]))
		if !strings.EqualFold(found, string(name[:min(len(name), s.end-s.start)])) {
			return false
		}
	}
	// Names cut to a letter or two could be data.
	return slices.ContainsFunc(d.slots, func(s slot) bool { return s.end-s.start > 2 || s.Kind() != schema.KindText })
}

// row fills the cells of the record at an offset in the block, or says why it is no row.
func (d *decoder) row(record []byte, offset int, ended bool) (reason string) {
	charset, size := d.in.charset, len(record)
	plain := !charset.ebcdic && ascii.Only(record)
	if d.places = d.places[:0]; !plain && charset.encoding == nil && d.RecordLength == 0 && d.Unit != "bytes" {
		for i := range string(record) {
			d.places = append(d.places, i)
		}
		size, d.places = len(d.places), append(d.places, len(record))
		if size < d.size && len(record) == d.size && d.Unit == "" {
			return fmt.Sprintf("the line has %d bytes, as the fields do, but %d characters; set width_unit to say which is meant", d.size, size)
		}
	}
	if d.RecordLength == 0 && size != d.size {
		if reason := d.misfit(record, size, ended); reason != "" {
			return reason
		}
	}
	for i := range d.slots {
		s := &d.slots[i]
		start, end := d.place(min(s.start, size)), d.place(min(s.end, size))
		if s.isText() && plain {
			d.setText(s, d.table.Columns[i], offset+start, offset+end)
		} else if wanted := d.decode(s, d.table.Columns[i], record[start:end]); wanted != "" {
			d.table.Fault(s.Name, fmt.Sprintf("got %s, want %s", d.show(record[start:end], s.isRaw()), wanted))
		}
	}
	return ""
}

func (d *decoder) place(position int) int {
	if len(d.places) > 0 {
		return d.places[position]
	}
	return position
}

// misfit says what is wrong with a line of another size. It may lack the blanks at its end, or have more.
func (d *decoder) misfit(record []byte, size int, ended bool) string {
	var cause string
	switch cut := slices.IndexFunc(d.slots, func(s slot) bool { return s.start < size && size < s.end && (s.right || !s.isText()) }); {
	case size > d.size && (d.picks || isAll(record[d.place(d.size):], d.in.charset.space)):
		return ""
	case size >= 2*d.size && size%d.size == 0:
		cause = "; if the file has no line ends, set record_length"
	case size > d.size:
	case cut >= 0:
		cause = ": the line ends within " + d.slots[cut].Name
	case !ended:
		cause = ": the file ends within the line"
	default:
		return ""
	}
	return fmt.Sprintf("got a line of length %d, want %d%s", size, d.size, cause)
}

// setText makes a cell of some of the table's data, without its padding.
func (d *decoder) setText(s *slot, c *tabular.Column, start, end int) {
	data, isText := d.table.Data, s.kind == schema.KindText
	for (!s.right || !isText) && start < end && (data[end-1] == ' ' || data[end-1] == 0) {
		end--
	}
	for (s.right || !isText) && start < end && data[start] == ' ' {
		start++
	}
	if d.Null == nil && start < end || d.Null != nil && string(data[start:end]) != *d.Null {
		c.Set(d.table.Rows(), tabular.Text, start, end)
	}
}

// decode is the general form for a field. It returns what was wanted, if the field is not that.
func (d *decoder) decode(s *slot, c *tabular.Column, field []byte) (wanted string) {
	t, charset := d.table, d.in.charset
	start, ok := len(t.Data), true
	switch {
	case s.isText():
		if t.Data, ok = charset.decode(t.Data, field); !ok {
			return "text in the file's encoding; set encoding to the right one"
		}
		d.setText(s, c, start, len(t.Data))
		return ""
	case s.kind == schema.KindBytes:
		t.Data = hex.AppendEncode(t.Data, field)
		c.Set(t.Rows(), tabular.Typed, start, len(t.Data))
		return ""
	case s.storage == schema.StoreBinary:
		d.number.readBinary(field, s.sign != schema.SignNone)
	case isAll(field, charset.space) || isAll(field, 0):
		return ""
	case s.storage == schema.StorePacked:
		ok = d.number.readPacked(field)
	default:
		d.scratch, _ = charset.decode(d.scratch[:0], field)
		ok = d.number.readZoned(d.scratch)
	}
	if !ok {
		return "a " + string(s.storage) + " number"
	}
	t.Data = d.number.appendText(t.Data, s.Scale)
	c.Set(t.Rows(), tabular.Typed, start, len(t.Data))
	return ""
}

func (d *decoder) show(field []byte, raw bool) string {
	if decoded, ok := d.in.charset.decode(nil, field); ok && !raw {
		return text.Quote(decoded)
	}
	return fmt.Sprintf("the bytes %.30x", field)
}

// Record returns a record's text or, if it is not all text, its bytes in hexadecimal.
func (d *decoder) Record(row int) string {
	decoded, ok := d.in.charset.decode(nil, d.records[row])
	if !ok && utf8.Valid(decoded) || slices.ContainsFunc(d.slots, func(s slot) bool { return s.isRaw() }) {
		return hex.EncodeToString(d.records[row])
	}
	return string(decoded)
}
