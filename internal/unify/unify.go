// Package unify brings the rows of several inputs to one schema.
package unify

import (
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Field returns a field with the first one's name that holds the values of all.
func Field(fields ...*schema.Field) (*schema.Field, error) {
	first := fields[0]
	common := first.Downstream()
	if slices.ContainsFunc(fields, func(f *schema.Field) bool { return f.TypeName() != first.TypeName() }) {
		var parts []*key.Part
		var values []*typed.Node
		for i, f := range fields {
			parts, values = append(parts, &key.Part{Field: f}), append(values, typed.Column(f, i))
		}
		if err := key.Match(parts...); err != nil {
			return nil, err
		}
		values, err := operator.Comparable(values...)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", first.Name, err)
		}
		common = new(operator.TypeOfAll(values))
		common.Name, common.Key, common.Description = first.Name, first.Key, first.Description
	}
	common.Nullable = slices.ContainsFunc(fields, func(f *schema.Field) bool { return f.Nullable })
	return common, nil
}

// Exact is like Field, but refuses a float for values that could lose digits in it.
func Exact(fields ...*schema.Field) (*schema.Field, error) {
	common, err := Field(fields...)
	if err != nil {
		return nil, err
	}
	for _, f := range fields {
		if kind := f.Kind(); common.Kind().IsFloat() && (kind.IsDecimal() || kind.IsInteger() && kind.Width() == 8) {
			return nil, fmt.Errorf("%s %s would share a column with a float, and could lose digits; "+
				"convert one of them in its link's schema", f.Name, f.TypeName())
		}
	}
	return common, nil
}

// Mapping says how to make the columns of a schema from those of an input.
type Mapping struct {
	From, To *schema.Schema
	// Sources has the input column for each of To, or -1 for the field's default or else NULL.
	Sources []int
}

// Converter applies a mapping on one worker.
type Converter struct {
	Mapping
	casts    []*cast.Cast
	defaults []*batch.Column // nil for NULL
	repeated []batch.Column
	out      batch.Batch
	faults   []batch.Fault
}

// NewConverter returns a converter.
func (m Mapping) NewConverter() (*Converter, error) {
	c := &Converter{Mapping: m, casts: make([]*cast.Cast, len(m.Sources)), repeated: make([]batch.Column, len(m.Sources))}
	c.out.Columns, c.defaults = make([]*batch.Column, len(m.Sources)), make([]*batch.Column, len(m.Sources))
	for i, source := range m.Sources {
		var err error
		switch to := m.To.Fields[i]; {
		case source >= 0:
			c.casts[i], err = cast.New(m.From.Fields[source], to)
		case to.Default != nil:
			c.defaults[i], err = text.ParseValue(to, *to.Default)
		}
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", m.To.Fields[i].Name, err)
		}
	}
	return c, nil
}

// Convert returns the converted rows, which may share columns with the input
// and are borrowed until the next call. It fails only for a decimal that needs
// more digits than any type has.
func (c *Converter) Convert(in *batch.Batch) (*batch.Batch, error) {
	c.out.Len, c.faults = in.Len, c.faults[:0]
	for i, source := range c.Sources {
		switch have := &c.repeated[i]; {
		case source >= 0:
			c.out.Columns[i], c.faults = c.casts[i].Apply(in.Columns[source], c.faults)
		case c.defaults[i] == nil:
			have.ResetToNulls(c.To.Fields[i].Kind(), in.Len)
			c.out.Columns[i] = have
		case have.Len != in.Len || in.Len == 0:
			have.Repeat(c.defaults[i], 0, in.Len)
			c.out.Columns[i] = have
		}
	}
	if len(c.faults) > 0 {
		return nil, errors.New(c.faults[0].String())
	}
	return &c.out, nil
}

// Identity returns the mapping that changes nothing.
func Identity(s *schema.Schema) Mapping {
	m := Mapping{From: s, To: s.Downstream()}
	for i := range s.Fields {
		m.Sources = append(m.Sources, i)
	}
	return m
}

// Add appends a field that takes its values from an input column, and returns its place.
func (m *Mapping) Add(f *schema.Field, source int) int {
	m.To.Fields, m.Sources = append(m.To.Fields, f), append(m.Sources, source)
	return len(m.Sources) - 1
}
