package cast

import (
	"cmp"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

func (c *Cast) planParse() error {
	plain := *c.to
	plain.Nullable, plain.Default = true, nil // Apply sees to NULLs
	parser, err := text.NewParser(&plain, text.Spelling{Dotted: true})
	out := &batch.Column{}
	c.steps = append(c.steps, func(in *batch.Column) *batch.Column {
		c.faults = parser.Parse(out, text.CellsOf(in), c.faults)
		return out
	})
	return err
}

func (c *Cast) planFormat() error {
	shown := *c.from
	shown.Format = cmp.Or(c.to.Format, c.from.Format)
	formatter, err := text.NewFormatter(&shown, text.Spelling{})
	out := &batch.Column{}
	c.steps = append(c.steps, func(in *batch.Column) *batch.Column {
		formatter.Format(out, in)
		return out
	})
	c.planLength(&schema.Field{Type: schema.VarChar})
	return err
}

// show returns a value as a reason gives it.
func show(f *schema.Field, c *batch.Column, row int) string {
	written := text.AppendValue(nil, f, c, row)
	if c.Kind.IsVariable() {
		return text.Quote(written)
	}
	return string(written)
}
