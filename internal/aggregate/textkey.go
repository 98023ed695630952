package aggregate

import (
	"bytes"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/schema"
)

// A key that is one text has all of that text but its trailing blanks. So a group
// keeps only those as the key's first value, and is spared a second copy.

func isOneText(keys []key.Part) bool {
	return len(keys) == 1 && keys[0].Field.Kind() == schema.KindText && !keys[0].Caseless && !keys[0].Descending
}

// addFirsts keeps one of the firsts of the groups that the last rows started. It comes after [Table.noteBlanks].
func (t *Table) addFirsts(i int, values *batch.Column) {
	first := t.firsts.Columns[i]
	if i > 0 || !t.grouping.oneText {
		first.AppendRows(values, t.probe.Added)
		return
	}
	if added := len(t.probe.Added); !t.grouping.varied.Load() && !t.grouping.keys[0].Field.Padded() {
		t.noBlanks.ResetToZeros(schema.KindText, added)
		for i := 0; values.MayHaveNulls() && i < added; i++ {
			if values.IsNull(int(t.probe.Added[i])) {
				t.noBlanks.SetNull(i)
			}
		}
		first.AppendRange(&t.noBlanks, 0, added)
		return
	}
	for _, row := range t.probe.Added {
		switch value := values.Bytes(int(row)); {
		case values.IsNull(int(row)):
			first.AppendNull()
		case endsInBlank(value):
			first.AppendBytes(value[len(bytes.TrimRight(value, " ")):])
		default:
			first.EndValue()
		}
	}
}

// takeKeys fills the key columns from some rows of firsts, each of which has an encoded key.
func (c *cursor) takeKeys(firsts []*batch.Column, rows []int32, encoded func(i int) []byte) {
	if !c.grouping.oneText {
		for i := range c.grouping.keys {
			c.out.Columns[i].Take(firsts[i], rows)
		}
		return
	}
	out, blanks := c.out.Columns[0], firsts[0]
	out.Reset(schema.KindText, len(rows))
	data, ends := out.Data, out.Offsets[1:][:len(rows)]
	for i, row := range rows {
		if blanks.IsNull(int(row)) {
			out.SetNull(i)
		} else if data = key.AppendText(data, encoded(i)); len(blanks.Data) > 0 {
			data = append(data, blanks.Bytes(int(row))...)
		}
		ends[i] = int32(len(data))
	}
	out.Data = data
}
