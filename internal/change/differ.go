package change

import (
	"bytes"

	"github.com/penstock-etl/penstock/batch"
)

// markDifferent compares each old value with the listed row of a new column,
// bit for bit. So it may mark values that are equal as keys, but never misses a change.
func markDifferent(differs []bool, old, fresh *batch.Column, rows []int32) {
	switch old.Kind.Width() {
	case 0:
		for i, row := range rows {
			if !bytes.Equal(old.Bytes(i), fresh.Bytes(int(row))) {
				differs[i] = differs[i] || !old.IsNull(i)
			}
		}
	case 1:
		markValues[uint8](differs, old, fresh, rows)
	case 2:
		markValues[uint16](differs, old, fresh, rows)
	case 4:
		markValues[uint32](differs, old, fresh, rows)
	case 8:
		markValues[uint64](differs, old, fresh, rows)
	case 16:
		markValues[batch.Int128](differs, old, fresh, rows)
	default:
		markValues[batch.Int256](differs, old, fresh, rows)
	}
	if old.MayHaveNulls() || fresh.MayHaveNulls() {
		for i, row := range rows {
			if validBit(old.Valid, i) != validBit(fresh.Valid, int(row)) {
				differs[i] = true
			}
		}
	}
}

func markValues[T batch.Fixed](differs []bool, old, fresh *batch.Column, rows []int32) {
	before, after := batch.Values[T](old)[:len(rows)], batch.Values[T](fresh)
	for i, row := range rows {
		if before[i] != after[row] {
			differs[i] = differs[i] || !old.IsNull(i)
		}
	}
}

// validBit spares a branch on each NULL.
func validBit(valid []byte, row int) byte {
	if len(valid) == 0 {
		return 1
	}
	return valid[row>>3] >> (row & 7) & 1
}
