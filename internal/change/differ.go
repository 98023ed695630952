package change

import (
	"bytes"
	"encoding/binary"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
)

// matches is rows of an old batch, each with the row of a new one that has its key.
type matches struct {
	old, fresh []int32
	// differs has, for each, a value other than 0 if they differ.
	differs []uint64
}

func (m *matches) add(old, fresh int) {
	m.old, m.fresh = append(m.old, int32(old)), append(m.fresh, int32(fresh))
}

// settle marks the new rows that have the same values in some columns, and forgets the matches.
// It compares bit for bit, so it may miss values that are equal as keys, but never hides a change.
func (m *matches) settle(old, fresh *batch.Batch, columns []int, same []bool) {
	if len(m.old) == 0 {
		return
	}
	m.differs = append(m.differs[:0], make([]uint64, len(m.old))...)
	for _, column := range columns {
		m.compare(old.Columns[column], fresh.Columns[column])
	}
	for i, row := range m.fresh {
		same[row] = m.differs[i] == 0
	}
	m.old, m.fresh = m.old[:0], m.fresh[:0]
}

func (m *matches) compare(old, fresh *batch.Column) {
	switch old.Kind.Width() {
	case 0:
		m.compareTexts(old, fresh)
	case 1:
		compareValues[uint8](m, old, fresh)
	case 2:
		compareValues[uint16](m, old, fresh)
	case 4:
		compareValues[uint32](m, old, fresh)
	case 8:
		compareValues[uint64](m, old, fresh)
	case 16:
		compareValues[batch.Int128](m, old, fresh)
	default:
		compareValues[batch.Int256](m, old, fresh)
	}
	if old.MayHaveNulls() || fresh.MayHaveNulls() {
		for i, row := range m.old {
			m.differs[i] |= bit.Valid(old.Valid, int(row)) ^ bit.Valid(fresh.Valid, int(m.fresh[i]))
		}
	}
}

func compareValues[T batch.Fixed](m *matches, old, fresh *batch.Column) {
	before, after := batch.Values[T](old), batch.Values[T](fresh)
	for i, row := range m.old {
		m.differs[i] |= uint64(bit.Of(before[row] != after[m.fresh[i]])) & bit.Valid(old.Valid, int(row))
	}
}

// compareTexts reads a short one as two words, which takes no branch on its length.
func (m *matches) compareTexts(old, fresh *batch.Column) {
	const short = 16
	for i, row := range m.old {
		before, after := old.Bytes(int(row)), fresh.Bytes(int(m.fresh[i]))
		var differs uint64
		if size := len(before); size <= short && cap(before) >= short && cap(after) >= short {
			a, b, keep := (*[short]byte)(before[:short]), (*[short]byte)(after[:short]), &bit.FirstBytes[size]
			differs = uint64(size^len(after)) | (binary.LittleEndian.Uint64(a[:])^binary.LittleEndian.Uint64(b[:]))&keep[0] |
				(binary.LittleEndian.Uint64(a[8:])^binary.LittleEndian.Uint64(b[8:]))&keep[1]
		} else {
			differs = uint64(bit.Of(!bytes.Equal(before, after)))
		}
		m.differs[i] |= differs & -bit.Valid(old.Valid, int(row))
	}
}
