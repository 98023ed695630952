package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/dialect"
	"github.com/penstock-etl/penstock/schema"
)

// field returns a column's field, with no option beyond its type.
func (c *conversion) field(column *design.Column) *schema.Field {
	f, err := column.Field()
	if err != nil {
		c.refuse("", "%s", err)
	}
	if f.Kind().IsDecimal() && column.Length > schema.MaxPrecision {
		c.differs("", "column %s has %d digits, not %d", column.Name, schema.MaxPrecision, column.Length)
	}
	return f
}

// fields returns the schema of a link's columns, having passed each field to
// edit. It leaves out a column whose name is taken, or for which edit is false.
func (c *conversion) fields(e *edge, edit func(*design.Column, *schema.Field) bool) *schema.Schema {
	s := schema.New()
	for _, column := range e.design.Columns {
		f := c.field(column)
		if f.Name == "" || slices.Contains(s.Names(), f.Name) {
			c.refuse("", "link %s has a column with no name of its own, %q", e.name, f.Name)
		} else if edit == nil || edit(column, f) {
			s.Fields = append(s.Fields, f)
		}
	}
	return s
}

// declareEach gives every output its own columns, if it has any.
func (c *conversion) declareEach(edit func(*design.Column, *schema.Field) bool) {
	for _, e := range c.out {
		e.declare(c.fields(e, edit))
	}
}

func (c *conversion) declareOutputs() { c.declareEach(nil) }

// origin is where a column of an output comes from.
type origin struct {
	// link is nil for a column that the stage makes, and field if its type is not known.
	link  *edge
	field *schema.Field
	// name is what our stage calls it.
	name string
}

// mapping says how a stage's columns reach its outputs.
type mapping struct {
	// made maps the stage's own derivations, such as keychange(), in lower case
	// and without link names, to the fields that it adds.
	made map[string]*schema.Field
	// adjust, if set, sees each field with its origin, and may change both.
	adjust func(*schema.Field, *origin)
	// closed marks a stage whose output has no other columns of its input than those it names.
	closed bool
}

// inputColumn finds Link.Column, or a column of any input.
func (c *conversion) inputColumn(name string) origin {
	qualifier, bare, qualified := strings.Cut(strings.TrimSpace(name), ".")
	if !qualified {
		bare = qualifier
	}
	for _, exact := range []bool{true, false} {
		for _, e := range c.in {
			if f := e.carried.Field(bare); f != nil && (!exact || strings.EqualFold(e.design.Name, qualifier)) {
				return origin{e, f, f.Name}
			}
		}
	}
	return origin{name: bare}
}

func (c *conversion) originOf(column *design.Column, m mapping) origin {
	derivation := strings.ToLower(strings.ReplaceAll(column.Derivation, " ", ""))
	for _, e := range c.in {
		derivation = strings.ReplaceAll(derivation, "("+strings.ToLower(e.design.Name)+".", "(")
	}
	if f := m.made[derivation]; f != nil {
		return origin{field: f, name: f.Name}
	}
	found := c.inputColumn(cmp.Or(column.Derivation, column.Name))
	isCall := strings.Contains(derivation, "(")
	for _, f := range m.made {
		if strings.EqualFold(f.Name, column.Name) && (isCall || found.link == nil || m.closed) {
			return origin{field: f, name: f.Name}
		}
	}
	if isCall {
		return origin{name: column.Name}
	}
	return found
}

// mapOutputs gives the outputs of a stage that computes nothing on its links their schemas.
func (c *conversion) mapOutputs(m mapping) {
	for _, e := range c.out {
		var used []*schema.Field
		misfits := map[*schema.Field]*schema.Field{} // the field that each takes its values from
		mapped := func(f *schema.Field, from origin) {
			used = append(used, from.field)
			if m.adjust != nil {
				m.adjust(f, &from)
			}
			if from.name != f.Name {
				f.Source = from.name
			}
			if from.field != nil && from.field.Type != "" && !c.isOurs() && convertOnLink(from.field, f) {
				misfits[f] = from.field
			}
		}
		s := c.fields(e, func(column *design.Column, f *schema.Field) bool {
			mapped(f, c.originOf(column, m))
			return true
		})
		declared := len(s.Fields) > 0
		if !m.closed {
			for _, from := range c.propagated(e, s, used) {
				s.Fields = append(s.Fields, from.field.Downstream())
				mapped(s.Fields[len(s.Fields)-1], from)
			}
		}
		if e.carried = s; declared || m.adjust != nil && c.knowsInputs() && len(m.made) == 0 {
			e.declared = s
		}
		if len(misfits) > 0 && !c.canReject() {
			c.convertAfter(e, misfits)
		} else if len(misfits) > 0 {
			c.lossy = true
		}
	}
}

// convertAfter leaves the conversions that may fail to a Copy after the stage, which can have a reject link.
func (c *conversion) convertAfter(e *edge, misfits map[*schema.Field]*schema.Field) {
	final := e.declared.Downstream()
	for i, f := range e.declared.Fields {
		if from := misfits[f]; from != nil {
			final.Fields[i].Rounding = f.Rounding
			f.Type, f.Length, f.Scale, f.Unsigned, f.Timezone, f.Rounding = from.Type, from.Length, from.Scale, from.Unsigned, from.Timezone, ""
			if f.Default != nil {
				final.Fields[i].Default, f.Default, f.Nullable = f.Default, nil, true
			}
		}
	}
	c.addRejectFile(c.insert(e, "Copy", c.name+"_types"))
	e.declare(final)
}

func (c *conversion) knowsInputs() bool {
	return !slices.ContainsFunc(c.in, func(e *edge) bool { return len(e.carried.Fields) == 0 })
}

// propagated returns the input columns that reach an output without being declared on it.
func (c *conversion) propagated(e *edge, declared *schema.Schema, used []*schema.Field) (extra []origin) {
	if len(declared.Fields) > 0 && !e.design.Propagates {
		return nil
	}
	if len(declared.Fields) > 0 && !c.knowsInputs() {
		c.refuse("runtime_column_propagation", "link %s would carry only its declared columns, as the others are not known before the run; declare them", e.name)
	}
	taken := declared.Clone()
	for _, in := range c.in {
		for _, f := range in.carried.Fields {
			if taken.Index(f.Name) < 0 && !slices.Contains(used, f) {
				extra, taken.Fields = append(extra, origin{in, f, f.Name}), append(taken.Fields, f)
			}
		}
	}
	return extra
}

// convertOnLink makes a field convert as DataStage's links do, and reports whether a value may not fit.
func convertOnLink(from, to *schema.Field) bool {
	if dialect.HasMoreDecimals(from, to) && (!from.Computed || to.Kind().IsInteger()) {
		to.Rounding = schema.TowardZero
	}
	return mayNotFit(from, to)
}

// mayNotFit reports whether some value of one field is too large for another, or none of its kind.
func mayNotFit(from, to *schema.Field) bool {
	switch a, b := from.Kind(), to.Kind(); {
	case a == schema.KindInvalid:
		return false
	case b.IsVariable():
		return to.Size() > 0 && (a != b || from.Size() == 0 || from.Size() > to.Size())
	case a.IsInteger() && b.IsInteger():
		return a != b && (a.Width() >= b.Width() || b.IsUnsigned() && !a.IsUnsigned())
	case a.IsNumber() && b.IsFloat():
		return a.IsFloat() && a.Width() > b.Width()
	case (a.IsInteger() || a.IsDecimal()) && (b.IsInteger() || b.IsDecimal()):
		return wholeDigits(from, 1) > wholeDigits(to, 0)
	default:
		return a != b
	}
}

// wholeDigits counts those before the point. An integer's leading digit, which cannot be just any, counts as partial.
func wholeDigits(f *schema.Field, partial int) int {
	if f.Kind().IsDecimal() {
		return f.Size() - f.Scale
	}
	return map[int]int{1: 2, 2: 4, 4: 9, 8: 18}[f.Kind().Width()] + partial
}

// mapReject gives a reject link the columns of an input, as in DataStage, without our reason.
func (c *conversion) mapReject(e, input *edge) {
	e.declare(input.carried.Downstream())
}

// TypeDefault returns what DataStage puts in a column that cannot be NULL when there is no row to fill it from.
func TypeDefault(f *schema.Field) *string {
	switch kind := f.Kind(); {
	case kind.IsVariable():
		return new("")
	case kind == schema.KindTime:
		return new("00:00:00")
	case kind.IsTemporal():
		return new("0001-01-01")
	}
	return new("0")
}
