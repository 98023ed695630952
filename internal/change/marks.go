package change

import (
	"bytes"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
)

// marks tells a dimension's current rows, for one goroutine. A row is current if
// its flag says so or, with no flag, if it has not expired.
type marks struct {
	Dimension
	encoder          *key.Encoder
	current, expired []byte

	rows   *batch.Batch
	values *batch.Column
}

func (d Dimension) newMarks() *marks {
	model, columns := batch.New(d.Schema), []int{}
	switch model.Len = 1; {
	case d.Flag >= 0:
		model.Columns[d.Flag], columns = d.Current, []int{d.Flag}
	case d.Expiry >= 0:
		model.Columns[d.Expiry], columns = d.Open, []int{d.Expiry}
	}
	m := &marks{Dimension: d, encoder: key.NewEncoder(key.Of(d.Schema, columns...))}
	m.current = slices.Clone(m.encoder.Encode(model).Bytes(0))
	if d.OnlyTwoFlags {
		model.Columns[d.Flag] = d.Expired
		m.expired = slices.Clone(m.encoder.Encode(model).Bytes(0))
	}
	return m
}

func (m *marks) load(rows *batch.Batch) { m.rows, m.values = rows, m.encoder.Encode(rows) }

func (m *marks) isCurrent(row int) bool {
	return bytes.Equal(m.values.Bytes(row), m.current) || m.Flag < 0 && m.Expiry >= 0 && m.rows.Columns[m.Expiry].IsNull(row)
}

func (m *marks) isExpired(row int) bool { return bytes.Equal(m.values.Bytes(row), m.expired) }

// markPast sets the rows that are not current.
func (m *marks) markPast(rows *batch.Batch, past []bool) {
	m.load(rows)
	for row := range past {
		past[row] = !m.isCurrent(row)
	}
}
