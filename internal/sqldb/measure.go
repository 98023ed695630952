package sqldb

import (
	"bytes"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// settleTypes gives a type to each column that the database leaves open. One
// that the links declare stays text, for them to convert. Any other takes the
// type that holds all its values, which are read ahead to learn it.
func (s *Source) settleTypes(declared Declared) error {
	all := s.Schema()
	var open []int
	for i := range s.columns {
		c := &s.columns[i]
		wanted := declared.of(all, i)
		loose := c.Holds == AnyNumber || c.Holds == Anything
		switch {
		case loose && (!declared.Complete || slices.ContainsFunc(wanted, isBytes)):
			open = append(open, i)
		case declared.Complete && s.store.Dialect == SQLite && wantsText(*c, wanted):
			c.Field = &schema.Field{Name: c.Field.Name, Type: schema.VarChar, Nullable: true}
		}
	}
	if open == nil {
		return nil
	}
	s.extents = make([]extent, len(s.columns))
	for _, i := range open {
		s.extents[i].wanted = s.columns[i].Holds == AnyNumber
	}
	scanned, _ := s.rows.(*sqlRows)
	if err := s.readAhead(); err != nil {
		return err
	}
	for _, i := range open {
		if c := s.columns[i]; c.Holds == AnyNumber {
			s.extents[i].fit(c.Field)
		} else if scanned != nil {
			c.Field.Type = scanned.scanner(i).seen.fit()
		}
	}
	return nil
}

func isBytes(f *schema.Field) bool { return f.Kind() == schema.KindBytes }

// wantsText reports whether a SQLite column, whose type is only a hint, is better
// read by the declared fields' rules. Only for dates does its driver know more spellings.
func wantsText(c Column, wanted []*schema.Field) bool {
	return c.Field.Kind() != schema.KindBytes && slices.ContainsFunc(wanted, func(f *schema.Field) bool {
		return !f.Kind().IsTemporal() || !c.Field.Kind().IsTemporal() || f.Format != "" || f.Timezone != c.Field.Timezone
	})
}

// fit returns the type that holds values of all these classes.
func (c class) fit() schema.Type {
	switch {
	case c&classBytes != 0:
		return schema.VarBinary
	case c == 0, c&classText != 0, c&(classLarge|classFloat) == classLarge|classFloat:
		return schema.VarChar
	case c&classFloat != 0:
		return schema.Double
	}
	return schema.BigInt
}

// extent is the most digits seen on each side of a column's decimal point.
type extent struct {
	wanted          bool
	whole, fraction int
	// other marks a value that is no plain number, such as NaN.
	other bool
}

func (e *extent) measure(cells *batch.Column) {
	for row := 0; e.wanted && row < cells.Len; row++ {
		if cells.IsNull(row) {
			continue
		}
		cell := bytes.TrimPrefix(cells.Bytes(row), []byte("-"))
		whole, fraction, _ := bytes.Cut(cell, []byte("."))
		e.whole, e.fraction = max(e.whole, len(bytes.TrimLeft(whole, "0"))), max(e.fraction, len(fraction))
		e.other = e.other || len(whole) == 0 || len(bytes.Trim(whole, digits))+len(bytes.Trim(fraction, digits)) > 0
	}
}

const digits = "0123456789"

// fit makes a field the decimal that holds every value. It stays text if none does.
func (e *extent) fit(f *schema.Field) {
	if needed := e.whole + e.fraction; !e.other && needed <= schema.MaxPrecision {
		f.Type, f.Length, f.Scale = schema.Numeric, max(needed, schema.DefaultPrecision), e.fraction
	}
}
