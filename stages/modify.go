package stages

import (
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/transform"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Modify{}) }

// Modify keeps, drops, renames and converts some columns, and leaves the rest as they are.
type Modify struct {
	Keep    []string        `option:"keep" help:"The only columns to keep, in this order."`
	Drop    []string        `option:"drop" help:"The columns to leave out."`
	Rename  []stage.Pair    `option:"rename,mapping" help:"Old names, each with its new one."`
	Convert []*schema.Field `option:"convert" help:"The new types of columns, as fields of a schema, so format, rounding and default apply."`
}

// Info describes the stage type.
func (Modify) Info() stage.Info {
	return stage.Info{
		Name:    "Modify",
		Summary: "Keeps, drops, renames and converts some columns, and leaves the rest as they are.",
		Doc:     "Every option names columns as they come in, so two can swap names.",
		Inputs:  stage.One, Outputs: stage.OneOrMore, Rejects: stage.Optional,
	}
}

// Plan checks the names and the conversions.
func (m Modify) Plan(p *stage.Planning) (*stage.Plan, error) {
	b, input := transform.New(p), p.Inputs[0].Schema
	if len(m.Keep) > 0 && len(m.Drop) > 0 {
		b.Mistake("drop", errors.New("the stage also has keep; want one of them"))
	}
	type use struct {
		option string
		column int
	}
	columns, named := byname.Of(input), map[use]bool{}
	find := func(option, name string) int {
		i, err := columns.Find(name)
		if err == nil && named[use{option, i}] {
			err = fmt.Errorf("column %s is named twice", name)
		}
		named[use{option, i}] = true
		b.Mistake(option, err)
		return i
	}
	for _, to := range m.Convert {
		if i := find("convert", to.Name); i >= 0 {
			b.Mistake("convert", convertColumn(b, input.Fields[i], i, to))
		}
	}
	for _, names := range m.Rename {
		if i := find("rename", names.Name); i >= 0 {
			b.Scope().Columns.Fields[i].Name = names.Value
		}
	}
	var kept []int
	for _, name := range m.Keep {
		kept = append(kept, find("keep", name))
	}
	for _, name := range m.Drop {
		find("drop", name)
	}
	for i := range input.Fields {
		if len(m.Keep) == 0 && !named[use{"drop", i}] {
			kept = append(kept, i)
		}
	}
	if len(kept) == 0 {
		b.Mistake("drop", errors.New("no column is left"))
	}
	b.Project(slices.DeleteFunc(kept, func(i int) bool { return i < 0 }))
	return b.Plan()
}

func convertColumn(b *transform.Builder, from *schema.Field, index int, to *schema.Field) error {
	if err := to.Validate(); err != nil {
		return err
	}
	if to.Source != "" || to.Derivation != "" {
		return fmt.Errorf("field %s: want no source or derivation here; use rename, or a Transformer", to.Name)
	}
	converted, err := operator.Cast(typed.Column(from, index), to)
	if err != nil {
		return fmt.Errorf("field %s: %w", to.Name, err)
	}
	f := to.Downstream()
	f.Name = from.Name
	b.Derive(f, converted)
	return nil
}
