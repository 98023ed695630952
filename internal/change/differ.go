package change

import (
	"bytes"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/narrow"
	"github.com/penstock-etl/penstock/internal/text"
)

// matches is rows of an old batch, each with the row of a new one that has its key.
type matches struct {
	old, fresh []int32
	// differs has, for each, a value other than 0 if they differ.
	differs []uint64
	padded  [2][]byte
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
	before := unsafe.Pointer(unsafe.SliceData(text.WithSlack(old.Data, &m.padded[0])))
	after := unsafe.Pointer(unsafe.SliceData(text.WithSlack(fresh.Data, &m.padded[1])))
	rows, marks := m.fresh[:len(m.old)], m.differs[:len(m.old)]
	for i, row := range m.old {
		x, y := (*[2]int32)(old.Offsets[row:]), (*[2]int32)(fresh.Offsets[rows[i]:])
		var differs uint64
		if size := uint32(x[1] - x[0]); size <= short {
			a, b, keep := unsafe.Add(before, x[0]), unsafe.Add(after, y[0]), &bit.FirstBytes[size]
			differs = uint64(size^uint32(y[1]-y[0])) | (narrow.Load(a)^narrow.Load(b))&keep[0] |
				(narrow.Load(unsafe.Add(a, 8))^narrow.Load(unsafe.Add(b, 8)))&keep[1]
		} else {
			differs = uint64(bit.Of(!bytes.Equal(old.Data[x[0]:x[1]], fresh.Data[y[0]:y[1]])))
		}
		marks[i] |= differs
	}
}
