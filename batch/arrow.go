package batch

import (
	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// Record returns the batch as an Arrow record of the schema s, which comes from
// [schema.Schema.Arrow]. The record shares the batch's buffers, so it is valid
// only as long as they are: clone a borrowed batch first to keep the record.
// The caller releases it.
func (b *Batch) Record(s *arrow.Schema) arrow.Record {
	arrays := make([]arrow.Array, len(b.Columns))
	for i, c := range b.Columns {
		arrays[i] = c.array(s.Field(i).Type)
		defer arrays[i].Release()
	}
	return array.NewRecord(s, arrays, int64(b.Len))
}

func (c *Column) array(t arrow.DataType) arrow.Array {
	buffers, nulls := []*memory.Buffer{nil}, 0
	if c.MayHaveNulls() {
		buffers[0] = memory.NewBufferBytes(c.Valid)
		nulls = c.Len - bitutil.CountSetBits(c.Valid, 0, c.Len)
	}
	values := c.Data
	switch t := t.(type) {
	case *arrow.BooleanType:
		values = make([]byte, (c.Len+7)/8)
		for row, value := range c.Data {
			bitutil.SetBitTo(values, row, value != 0)
		}
	case *arrow.FixedSizeBinaryType:
		values = make([]byte, c.Len*t.ByteWidth) // a NULL may have no bytes of its own
		for row := range c.Len {
			copy(values[row*t.ByteWidth:][:t.ByteWidth], c.Bytes(row))
		}
	case arrow.BinaryDataType:
		buffers = append(buffers, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(c.Offsets)))
	}
	data := array.NewData(t, c.Len, append(buffers, memory.NewBufferBytes(values)), nil, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}
