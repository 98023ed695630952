// Package cast converts a column from one field to another. It is the only
// place that does.
//
// A cast is planned once, as a short chain of kernels that each own a buffer,
// and is empty when no value can change. A value that does not fit is a fault,
// never cut or wrapped. It is rounded only if the target has a rounding, the
// source is a computed number, or the target is a float.
//
// Text converts to and from every type, as it would in a file. Numbers and BIT
// convert among themselves, and so do dates and timestamps.
package cast

import (
	"fmt"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/secret"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Cast converts columns on one worker.
type Cast struct {
	from, to *schema.Field
	rounding schema.Rounding
	steps    []step
	nullable bool
	// fallback is the one value that replaces NULL, or nil.
	fallback *batch.Column
	filled   batch.Column

	// in and faults belong to the Apply in progress.
	in     *batch.Column
	faults []batch.Fault
}

// step returns its input, if it changes nothing, or its own buffer.
type step func(in *batch.Column) *batch.Column

// New plans a cast. It fails if the types can never convert, or the target's
// default does not fit it.
func New(from, to *schema.Field) (*Cast, error) {
	c := &Cast{from: from, to: to, rounding: to.Rounding, nullable: to.Nullable}
	if c.rounding == "" && from.Computed && from.Kind().IsNumber() {
		c.rounding = schema.HalfAwayFromZero
	}
	if err := c.plan(); err != nil {
		return nil, err
	}
	if to.Default != nil {
		var err error
		if c.fallback, err = text.ParseValue(to, *to.Default); err != nil {
			return nil, fmt.Errorf("default: %w", err)
		}
	}
	return c, nil
}

func (c *Cast) plan() error {
	switch from, to := c.from.Kind(), c.to.Kind(); {
	case from == schema.KindInvalid || to == schema.KindInvalid:
	case from.IsVariable() && from == to:
		c.planLength(c.from)
		return nil
	case from == schema.KindText:
		return c.planParse()
	case to == schema.KindText:
		return c.planFormat()
	case isNumeric(from) && isNumeric(to):
		c.planNumber()
		return nil
	case from.IsTemporal() && to.IsTemporal() && c.planTemporal():
		return nil
	}
	return fmt.Errorf("cannot convert %s to %s", c.from.TypeName(), c.to.TypeName())
}

// Apply converts a column, and appends a fault for each value that does not
// fit; a harmless value takes its place. The result is in itself if nothing
// changes, and otherwise valid until the next call.
func (c *Cast) Apply(in *batch.Column, faults []batch.Fault) (*batch.Column, []batch.Fault) {
	c.in, c.faults = in, faults
	out := in
	for _, next := range c.steps {
		out = next(out)
	}
	if out.MayHaveNulls() && (!c.nullable || c.fallback != nil) {
		out = c.replaceNulls(out)
	}
	for i := len(faults); c.from.Secret && i < len(c.faults); i++ {
		if fault := &c.faults[i]; !in.IsNull(fault.Row) {
			fault.Reason = "got " + secret.Mask + ", a value made from a secret, want " + c.to.TypeName()
		}
	}
	faults, c.in, c.faults = c.faults, nil, nil
	return out, faults
}

// misfit records that a row's value does not fit, unless it only lies under a NULL.
func (c *Cast) misfit(row int) {
	if !c.in.IsNull(row) {
		c.fault(row, show(c.from, c.in, row))
	}
}

func (c *Cast) fault(row int, got string) {
	c.faults = append(c.faults, batch.Fault{Row: row, Column: c.to.Name, Reason: "got " + got + ", want " + c.to.TypeName()})
}

// addKernel adds a step from one kind of fixed width to another.
func addKernel[A, B batch.Fixed](c *Cast, kind schema.Kind, kernel func(in []A, out []B)) {
	out := &batch.Column{}
	c.steps = append(c.steps, func(in *batch.Column) *batch.Column {
		out.Reset(kind, in.Len)
		out.CopyNulls(in)
		kernel(batch.Values[A](in), batch.Values[B](out))
		return out
	})
}

// addChecked adds a step whose function reports whether each value fits.
func addChecked[A, B batch.Fixed](c *Cast, kind schema.Kind, one func(A) (B, bool)) {
	addKernel(c, kind, func(in []A, out []B) {
		for row, v := range in {
			result, ok := one(v)
			if !ok {
				result = *new(B)
				c.misfit(row)
			}
			out[row] = result
		}
	})
}

// skipLastStepIf spares the copy that the last step makes, for a column that it would not change.
func (c *Cast) skipLastStepIf(unchanged func(in *batch.Column) bool) {
	last := c.steps[len(c.steps)-1]
	c.steps[len(c.steps)-1] = func(in *batch.Column) *batch.Column {
		if unchanged(in) {
			return in
		}
		return last(in)
	}
}

func each[A, B any](in []A, out []B, one func(A) B) {
	for row, v := range in {
		out[row] = one(v)
	}
}
