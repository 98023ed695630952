// Package infer finds the type of a column from the texts of all its cells.
//
// The type loses nothing. A column is a number, a date, a time or a BIT only if
// every cell is one, in one spelling that no other could be mistaken for.
// Anything else, such as 007 or +49, makes it text.
package infer

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Column gathers what the cells of one column have in common. Cells may be
// shared out among several, in any order, and those then merged.
type Column struct {
	given             spelling.Given
	values, nulls     bool
	blanks            bool // cells of spaces, which only text keeps
	notBit, notSerial bool

	numbers numbers

	dateForms []text.Spelling
	dates     uint32 // the forms that read every cell
	moments   moments
	checker   *text.Parser // for cells like the ones so far
	scratch   batch.Column
}

type moments struct{ clock, zone, noZone bool }

// NewColumn returns a column that has seen no cells.
func NewColumn(given spelling.Given) *Column {
	c := &Column{given: given, numbers: newNumbers(given)}
	// The form without a layout is a time of day.
	c.dateForms = append(slices.Clone(given.Dates(schema.KindDate)), text.Spelling{})
	for _, form := range given.Dates(schema.KindTimestamp) {
		if !slices.Contains(c.dateForms, form) {
			c.dateForms = append(c.dateForms, form)
		}
	}
	c.dates = 1<<len(c.dateForms) - 1
	return c
}

// Empty reports whether every cell so far was NULL.
func (c *Column) Empty() bool { return !c.values }

// Numeric reports whether every cell so far could be a number.
func (c *Column) Numeric() bool { return c.numbers.alive != 0 }

// Observe takes more cells.
func (c *Column) Observe(cells text.Cells) {
	for row := 0; row < cells.Len && !c.nulls; row++ {
		c.nulls = cells.IsNull(row)
	}
	if c.checker != nil && c.sameMoments(cells) {
		return
	}
	for row := 0; row < cells.Len && (c.numbers.alive != 0 || c.dates != 0 || !c.notBit); row++ {
		cell := text.TrimSpace(cells.At(row))
		if len(cell) == 0 || len(cells.Valid) > 0 && cells.IsNull(row) {
			c.blanks = c.blanks || !cells.IsNull(row)
			continue
		}
		c.values = true
		if c.numbers.alive != 0 {
			c.numbers.observe(cell)
			c.notSerial = c.notSerial || !isSerial(cell)
		}
		if c.dates != 0 {
			c.observeMoment(cell)
		}
		c.notBit = c.notBit || !bytes.EqualFold(cell, []byte("true")) && !bytes.EqualFold(cell, []byte("false"))
	}
	if c.checker == nil && c.values && bits.OnesCount32(c.dates) == 1 && c.numbers.alive == 0 && !c.moments.zone {
		f := &schema.Field{Nullable: true}
		if form, _ := c.momentField(f); f.Type != "" {
			c.checker, _ = text.NewParser(f, form) // the field has no format or default to be wrong
		}
	}
}

// sameMoments is the quick way through dates and times: cells that the parser
// takes, and that have no zone or new time of day, tell nothing new.
func (c *Column) sameMoments(cells text.Cells) bool {
	for row := range cells.Len {
		cell := cells.At(row)
		n := len(cell)
		if n == 0 && !cells.IsNull(row) || n > 0 && (n < 8 || cell[n-1]-'0' > 9) ||
			n > 11 && (!c.moments.clock || cell[n-3] < '.' || cell[n-5] < '.' || cell[n-6] < '.' && n > 16) {
			return false
		}
	}
	cells.EmptyIsNull = true
	if len(c.checker.Parse(&c.scratch, cells, nil)) > 0 {
		c.checker = nil
		return false
	}
	return true
}

func (c *Column) observeMoment(cell []byte) {
	for alive := c.dates; alive != 0; alive &= alive - 1 {
		i := bits.TrailingZeros32(alive)
		form := c.dateForms[i]
		// 1:30 is as likely a duration or a ratio as a time.
		if moment, ok := form.ScanMoment(cell); ok && !moment.Finer && (form.Layout != nil || len(cell) >= len("00:00:00")) {
			c.moments.add(moments{moment.Clock, moment.Zone, !moment.Zone})
		} else {
			c.dates &^= 1 << i
		}
	}
}

func (m *moments) add(other moments) {
	*m = moments{m.clock || other.clock, m.zone || other.zone, m.noZone || other.noZone}
}

// Merge adds what another column, made with the same options, has seen.
func (c *Column) Merge(other *Column) {
	c.values, c.nulls, c.blanks = c.values || other.values, c.nulls || other.nulls, c.blanks || other.blanks
	c.notBit, c.notSerial = c.notBit || other.notBit, c.notSerial || other.notSerial
	c.numbers.merge(&other.numbers)
	c.dates &= other.dates
	c.moments.add(other.moments)
}

// Share lets columns whose cells could be read in two ways take the spelling
// that the others prove, if they prove just one.
func Share(columns []*Column) {
	var dates, numbers uint32
	for _, c := range columns {
		if c.values && bits.OnesCount32(c.dates) == 1 {
			dates |= c.dates
		}
		if c.values {
			numbers |= c.numbers.proven(c.given)
		}
	}
	for _, c := range columns {
		if bits.OnesCount32(c.dates&dates) == 1 {
			c.dates &= dates
		}
		if c.values && c.numbers.alive != 0 && c.numbers.proven(c.given) == 0 {
			c.numbers.adopt(numbers)
		}
	}
}

// Field returns the column's field, and the spelling in which to read its cells.
// It fails if they can be read in two ways.
func (c *Column) Field(name string) (f *schema.Field, form text.Spelling, err error) {
	var doubt string
	f = &schema.Field{Name: name, Nullable: c.nulls || c.blanks}
	switch {
	case !c.values:
	case !c.notBit:
		f.Type = schema.Bit
	case c.numbers.alive != 0 && (c.given.Date == nil || c.dates == 0):
		if form, doubt = c.numbers.field(f, c.given); !c.notSerial && dateName().MatchString(name) {
			doubt = "its numbers may be a spreadsheet's dates that have lost their format; save them as dates"
		}
	case c.dates != 0:
		form, doubt = c.momentField(f)
	}
	if doubt != "" {
		err = fmt.Errorf("column %s: %s, or declare a schema", name, doubt)
	}
	if f.Type == "" {
		return &schema.Field{Name: name, Type: schema.VarChar, Nullable: c.nulls || !c.values}, text.Spelling{}, err
	}
	return f, form, err
}

// momentField leaves the type empty if the cells are best kept as text.
func (c *Column) momentField(f *schema.Field) (form text.Spelling, doubt string) {
	form = c.dateForms[bits.TrailingZeros32(c.dates)]
	switch rest := c.dates & (c.dates - 1); {
	case c.moments.zone && c.moments.noZone, c.given.Date == nil && form.Layout != nil && form.Layout.String() == "YYYYMMDD":
		return form, ""
	case rest != 0 && c.given.Date == nil && c.given.Timestamp == nil && !spelling.Customary(form):
		rival := c.dateForms[bits.TrailingZeros32(rest)]
		return form, fmt.Sprintf("its dates may be %s or %s; set date_format", form.Layout, rival.Layout)
	case form.Layout == nil:
		f.Type = schema.Time
	case c.moments.clock:
		f.Type = schema.Timestamp
	default:
		f.Type = schema.Date
	}
	f.Timezone = c.moments.zone
	return form, ""
}
