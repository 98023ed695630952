package arrowin

import (
	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

// Size returns the bytes of text or binary that importing rows from to to-1 copies. Where rows
// share a value, by a dictionary or by views, that may be far more than the array holds.
func Size(values arrow.Array, from, to int) (bytes int) {
	switch values := values.(type) {
	case *array.Dictionary:
		entries := values.Dictionary()
		for row := from; row < to; row++ {
			if index := values.GetValueIndex(row); index >= 0 && index < entries.Len() && values.IsValid(row) {
				bytes += Size(entries, index, index+1)
			}
		}
	case array.BinaryLike:
		if from < to {
			bytes = int(values.ValueOffset64(to-1)-values.ValueOffset64(from)) + values.ValueLen(to-1)
		}
	case array.ViewLike:
		for row := from; row < to; row++ {
			if values.IsValid(row) {
				bytes += values.ValueHeader(row).Len()
			}
		}
	case *array.FixedSizeBinary:
		bytes = (to - from) * values.DataType().(*arrow.FixedSizeBinaryType).ByteWidth
	}
	return bytes
}
