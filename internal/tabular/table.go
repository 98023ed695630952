package tabular

import (
	"encoding/binary"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
)

// MaxColumns is the most columns that a table can have.
const MaxColumns = 16_384

// Kind says what a cell holds.
type Kind = byte

// The kinds of cell.
const (
	Absent Kind = 0
	// Typed is a value that the file holds as a number, a date or a truth value.
	// Its text is canonical, whatever the options say.
	Typed Kind = 1
	// Text is text, which may spell any value in any way.
	Text Kind = 2
	// Null is a NULL that the file states.
	Null Kind = 4
)

// Column is the cells of one column. Those that are not set are [Absent].
type Column struct {
	Name  string
	Kinds []Kind
	// Spans has the start and the end of each cell in the table's data.
	Spans [][2]int32
}

// Set fills a cell.
func (c *Column) Set(row int, kind Kind, start, end int) {
	c.Kinds[row], c.Spans[row] = kind, [2]int32{int32(start), int32(end)}
}

// reset makes room for rows, and empties the cells that may have been set: a short file uses few of them.
func (c *Column) reset(rows, used int) {
	used = min(used, len(c.Kinds))
	clear(c.Kinds[:used])
	clear(c.Spans[:used])
	c.Kinds, c.Spans = slices.Grow(c.Kinds[:0], rows)[:rows], slices.Grow(c.Spans[:0], rows)[:rows]
}

// mark appends a bitmap of the rows whose kind is among those wanted, and
// returns the union of all the kinds.
func (c *Column) mark(bitmap []byte, rows int, wanted Kind) (_ []byte, found Kind) {
	const eachByte = 0x0101010101010101
	var union uint64
	for row := 0; row < rows; row += 8 {
		kinds := binary.LittleEndian.Uint64(c.Kinds[row:])
		union |= kinds
		kinds &= uint64(wanted) * eachByte
		bitmap = append(bitmap, byte((kinds|kinds>>1)&eachByte*0x0102040810204080>>56))
	}
	for ; union != 0; union >>= 8 {
		found |= Kind(union)
	}
	return bitmap, found
}

// Table is some rows of one file.
type Table struct {
	// Data holds the texts of all cells, as valid UTF-8.
	Data    []byte
	Columns []*Column
	// Lines has an entry for each row: the line on which it starts.
	Lines []int64
	// Faults are those of rows that the format cannot read.
	Faults []batch.Fault
	// MostRows is a multiple of 8 that bounds the rows. A wide table has room for fewer.
	MostRows int

	file    string
	room    int
	crowded bool
	padding int // bytes that a converted row takes, whatever the file holds
	named   map[string]*Column
	decoder Decoder
}

// Rows returns the number of rows, which is also the index of the next.
func (t *Table) Rows() int { return len(t.Lines) }

// Full reports whether there is no room for another row.
func (t *Table) Full() bool { return len(t.Lines) == t.room }

// Fault marks the row that is being added as bad.
func (t *Table) Fault(column, reason string) {
	t.Faults = append(t.Faults, batch.Fault{Row: t.Rows(), Column: column, Reason: reason})
}

// Erase empties the cells of the row that is being added.
func (t *Table) Erase() {
	for _, c := range t.Columns {
		c.Set(t.Rows(), Absent, 0, 0)
	}
}

// Discover returns the column of that name, which it adds if it is new. It
// returns nil if there would be more than [MaxColumns].
func (t *Table) Discover(name string) *Column {
	c := t.named[name]
	if c == nil && len(t.Columns) < MaxColumns {
		c = &Column{Name: name}
		t.Columns, t.named[name] = append(t.Columns, c), c
		fit := t.fit()
		t.room, t.crowded = min(t.room, max(fit, t.Rows()&^7+8)), t.Rows() > 2*fit
		c.reset(t.room, 0)
	}
	return c
}

// Crowded reports whether [Table.Discover] has made the table too wide for the rows that it has.
// The decoder then erases the row that is being added, and starts the next table with it.
func (t *Table) Crowded() bool { return t.crowded }

// fit returns how many rows a table of this width should have.
func (t *Table) fit() int {
	const mostBytes = 4 << 20
	return min(t.MostRows, mostBytes/(1+t.padding+16*len(t.Columns))&^7+8)
}

// NewTable returns a table for a request, and the decoder that fills it.
func NewTable(format Format, r *Request) (*Table, Decoder) {
	t := &Table{MostRows: 2048, named: map[string]*Column{}, padding: text.FilledBytes(r.Fields)}
	for _, f := range r.Fields {
		t.Columns = append(t.Columns, &Column{Name: f.Name})
	}
	t.decoder = format.NewDecoder(t, r)
	return t, t.decoder
}

// Each calls do for the rows of the claimed block, some at a time.
func (t *Table) Each(do func() error) error {
	for {
		t.room, t.crowded = t.fit(), false
		for _, c := range t.Columns {
			c.reset(t.room, t.Rows()+1)
		}
		t.Lines, t.Faults = t.Lines[:0], t.Faults[:0]
		ended := t.decoder.Next()
		if t.Rows() == 0 {
			return ended
		}
		t.Data = slices.Grow(t.Data, text.Slack)
		if err := do(); err != nil {
			return err
		}
		if ended != nil {
			return ended
		}
	}
}

// Place returns the file, and the line on which a row starts.
func (t *Table) Place(row int) (string, int64) { return t.file, t.Lines[row] }

// Record returns a row as it was found.
func (t *Table) Record(row int) string { return t.decoder.Record(row) }
