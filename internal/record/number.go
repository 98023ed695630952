package record

import (
	"encoding/binary"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/narrow"
	"github.com/penstock-etl/penstock/schema"
)

// Numbered puts before the columns of a batch one for [Codec.Renumber] to fill.
// The zero value is ready for use.
type Numbered struct {
	number batch.Column
	rows   batch.Batch
}

// greatestNumber stands in for the numbers, so that they get six bytes.
const greatestNumber = 1<<47 - 1

// Of returns a batch of some rows that shares the columns, borrowed until the next call.
func (n *Numbered) Of(rows int, columns ...*batch.Column) *batch.Batch {
	return n.with(greatestNumber, rows, columns)
}

// Blank is like Of, for rows that need no numbers and so should spend little on them.
func (n *Numbered) Blank(rows int, columns ...*batch.Column) *batch.Batch {
	return n.with(0, rows, columns)
}

func (n *Numbered) with(first int64, rows int, columns []*batch.Column) *batch.Batch {
	if n.number.Reset(schema.KindInt64, rows); rows > 0 {
		batch.Values[int64](&n.number)[0] = first
	}
	n.rows.Len, n.rows.Columns = rows, append(append(n.rows.Columns[:0], &n.number), columns...)
	return &n.rows
}

// Renumber gives the records of a [Numbered] batch the numbers first, first+1
// and so on. Any goroutine may call it.
func (c *Codec) Renumber(records *batch.Column, first int64) {
	for row, at := range records.Offsets[:records.Len] {
		record := records.Data[at:]
		_, end := keyBounds(record)
		number, to := first+int64(row), record[end+c.formsSize:]
		binary.LittleEndian.PutUint32(to, uint32(number))
		binary.LittleEndian.PutUint16(to[4:], uint16(number>>32))
	}
}

// Number returns the first column of a record, which is a 64-bit integer. Any goroutine may call it.
func (c *Codec) Number(record []byte) int64 {
	payload := Payload(record)
	var word [8]byte
	copy(word[:], payload[c.formsSize:])
	return narrow.Signed(binary.LittleEndian.Uint64(word[:]), widths[payload[0]&widthBits])
}
