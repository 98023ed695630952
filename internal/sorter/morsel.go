package sorter

import (
	"bytes"
	"slices"
	"sort"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
)

// Morsel is one worker's stretch of an operator's sorted rows: some records, the
// rows of one ordered batch, or both. All it returns is borrowed until the next Claim.
type Morsel struct {
	operator *Operator
	cursor   *Cursor
	codec    *record.Codec
	encoder  *key.Encoder
	buffer   spill.Buffer
	pick     Picker

	hasRecords, hasBatch bool
	batch                int
	// If many records fall within the batch, only its keys above after and up to upTo count. Empty is no bound.
	after, upTo []byte

	rows         *batch.Batch
	order        []int32 // of the rows, or empty if they are in order
	changes      []bool  // as in an ordered batch, by place in that order
	merged       []bool
	both, sorted batch.Batch
	starts       []int32
}

// NewMorsel returns one of the morsels that, between them, go over every row.
func (o *Operator) NewMorsel() *Morsel {
	m := &Morsel{operator: o, cursor: o.NewCursor(o.Together), codec: record.NewCodec(o.kinds), encoder: key.NewEncoder(o.parts)}
	if o.newPicker != nil {
		m.pick = o.newPicker()
	}
	return m
}

// Claim moves to the next stretch while no other morsel does, or reports that none is left.
func (m *Morsel) Claim() (more bool, err error) {
	o, batches := m.operator, m.operator.ordered.batches
	if m.batch, m.hasBatch = o.nextBatch, o.nextBatch < len(batches); !m.hasBatch {
		m.hasRecords, err = m.cursor.Claim()
		return m.hasRecords, err
	}
	// A key's records follow all its ordered rows, which may go on in the next batch.
	goesOn := m.batch+1 < len(batches) && batches[m.batch+1].continued
	within := func(k []byte) bool {
		order := bytes.Compare(k, batches[m.batch].lastKey)
		return order < 0 || order == 0 && !goesOn
	}
	if m.hasRecords, err = m.cursor.claimWithin(within); err != nil {
		return false, err
	}
	next, err := o.Peek()
	if m.after, m.upTo = append(m.after[:0], o.cut...), m.upTo[:0]; next != nil && within(record.Key(next)) {
		m.upTo = append(m.upTo, m.cursor.lastKey()...)
	} else {
		o.nextBatch++
	}
	o.cut = append(o.cut[:0], m.upTo...)
	return err == nil, err
}

// Load fetches the claimed rows, beside other morsels.
func (m *Morsel) Load() error {
	if m.order = m.order[:0]; !m.hasBatch {
		m.rows = m.codec.Unpack(m.cursor.Read())
		return nil
	}
	marked, err := m.operator.ordered.spool.Batch(m.batch, &m.buffer)
	if err != nil {
		return err
	}
	if m.rows, m.changes = unmark(marked); m.pick != nil {
		m.rows = m.pick(m.rows, m.operator.ordered.batches[m.batch].firstRow)
		m.changes = m.changes[:m.rows.Len]
	}
	if m.hasRecords {
		m.mergeRecords()
	}
	return nil
}

// mergeRecords puts the records behind the batch's rows, and finds the order of them all.
func (m *Morsel) mergeRecords() {
	keys, records := m.encoder.Encode(m.rows), m.cursor.Read()
	countUpTo := func(k []byte) int {
		return sort.Search(keys.Len, func(row int) bool { return bytes.Compare(keys.Bytes(row), k) > 0 })
	}
	from, to := countUpTo(m.after), keys.Len
	if len(m.upTo) > 0 {
		to = countUpTo(m.upTo)
	}
	m.merged = m.merged[:0]
	row, newKeys := from, m.cursor.Starts()
	takeUpTo := func(end int) {
		m.order, m.merged, row = batch.Sequence(m.order, row-from, end-from), append(m.merged, m.changes[row:end]...), end
	}
	for i := range records.Len {
		k, changes := record.Key(records.Bytes(i)), false
		if len(newKeys) > 0 && int(newKeys[0]) == i {
			takeUpTo(skipUpTo(keys, row, to, k))
			newKeys, changes = newKeys[1:], row == from || !bytes.Equal(keys.Bytes(row-1), k)
		}
		m.order, m.merged = append(m.order, int32(to-from+i)), append(m.merged, changes)
	}
	takeUpTo(to)
	m.both.Len = 0
	m.both.AppendRange(m.rows, from, to)
	m.both.AppendRange(m.codec.Unpack(records), 0, records.Len)
	m.rows, m.changes = &m.both, m.merged
}

// skipUpTo returns the first of some rows whose key is greater than k, or else their end.
func skipUpTo(keys *batch.Column, row, end int, k []byte) int {
	for bound := key.Word(k); row < end; row++ {
		have := keys.Bytes(row)
		if word := key.Word(have); word > bound || word == bound && len(k) > 8 && bytes.Compare(have, k) > 0 {
			break
		}
	}
	return row
}

// Rows returns the rows in order.
func (m *Morsel) Rows() *batch.Batch {
	if len(m.order) == 0 {
		return m.rows
	}
	m.sorted.Take(m.rows, m.order)
	return &m.sorted
}

// Loose is for a caller that copies the rows anyway. It returns them as they lie, and their order.
func (m *Morsel) Loose() (rows *batch.Batch, order []int32) {
	if len(m.order) == 0 {
		m.order = batch.Sequence(m.order, 0, m.rows.Len)
	}
	return m.rows, m.order
}

// Starts lists the places in the order at which a key has its first row.
func (m *Morsel) Starts() []int32 {
	if !m.hasBatch {
		return m.cursor.Starts()
	}
	starts, count := slices.Grow(m.starts[:0], len(m.changes))[:len(m.changes)], 0
	for place, changes := range m.changes {
		starts[count] = int32(place)
		count += bit.Of(changes)
	}
	m.starts = starts[:count]
	// The batch's first row has its mark whatever came before.
	if m.operator.ordered.batches[m.batch].continued && len(m.after) == 0 {
		return m.starts[1:]
	}
	return m.starts
}
