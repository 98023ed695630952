package cast

import (
	"github.com/apache/arrow/go/v17/arrow/bitutil"

	"github.com/penstock-etl/penstock/batch"
)

// replaceNulls puts the default in place of each NULL or, lacking one, records a fault.
func (c *Cast) replaceNulls(in *batch.Column) *batch.Column {
	if bitutil.CountSetBits(in.Valid, 0, in.Len) == in.Len {
		return in
	}
	out, width := &c.filled, in.Kind.Width()
	out.Reset(in.Kind, in.Len)
	copy(out.Data, in.Data)
	var zeros [32]byte
	replacement := zeros[:width]
	if c.fallback != nil {
		replacement = c.fallback.Data
	}
	for row := range in.Len {
		null := in.IsNull(row)
		if null && c.fallback == nil && c.in.IsNull(row) {
			c.fault(row, "NULL")
		}
		switch {
		case width == 0 && null:
			out.Data = append(out.Data, replacement...)
			endValue(out, row)
		case width == 0:
			out.Data = append(out.Data, in.Bytes(row)...)
			endValue(out, row)
		case null:
			copy(out.Data[row*width:], replacement)
		}
	}
	return out
}
