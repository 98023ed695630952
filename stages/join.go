package stages

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/join"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/unify"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Join{}) }

// Join combines the rows of two or more inputs that have equal keys.
type Join struct {
	Keys []string `option:"keys" help:"The columns that must be equal: a name that both sides have, or left = right. After either may stand caseless."`
	Join string   `option:"join" default:"inner" choices:"inner,left,right,full,semi,anti" help:"Which rows are kept. Semi keeps the left rows that have a match, and anti those that have none."`
}

// linkKeys are the options of a link into a Join or a Merge, other than the first.
type linkKeys struct {
	Keys []string `option:"keys" help:"The keys for this link, in place of the stage's."`
}

// Info describes the stage type.
func (Join) Info() stage.Info {
	return stage.Info{
		Name:    "Join",
		Summary: "Combines the rows of two or more inputs that have equal keys.",
		Doc: "The first link is the left input, and each further one is joined to the result in turn. " +
			"Rows come in the left input's order, then any unmatched right rows. The unmatched side is NULL, and a NULL key matches nothing. " +
			"A key with one name on all sides appears once. Any other name that two inputs share needs an output schema " +
			"with `source: Link.COLUMN`. Where the choice is free, make the larger input the left one.",
		Inputs: stage.AtLeast(2), Outputs: stage.One, InputOptions: linkKeys{},
	}
}

// Plan gives the output the columns of all inputs, or for semi and anti those of the left.
func (j Join) Plan(p *stage.Planning) (*stage.Plan, error) {
	filters, keepsRight := j.Join == "semi" || j.Join == "anti", j.Join == "right" || j.Join == "full"
	steps, err := equalitySteps(p, j.Keys, !filters)
	if err != nil {
		return nil, err
	}
	plan := &stage.Plan{InputOrder: join.InputOrder(len(p.Inputs)), Needs: partitionNeeds(steps)}
	if plan.Needs[0].Emits = stage.InInputOrder; keepsRight {
		plan.Needs[0].Emits = stage.InputAfterInput
	}
	var mappings []unify.Mapping
	for _, input := range p.Inputs {
		mappings = append(mappings, unify.Identity(input.Schema))
	}
	var layout join.Layout
	layout.Add(p.Inputs[0].Link, p.Inputs[0].Schema)
	original := slices.Clone(steps)
	if keepsRight {
		if err := j.addCommonKeys(steps, mappings, &layout); err != nil {
			return nil, err
		}
	}
	for i, input := range p.Inputs[1:] {
		step := &steps[i]
		step.KeepLeft, step.KeepRight = j.Join == "left" || j.Join == "full" || j.Join == "anti", keepsRight
		if filters {
			step.Pick, step.DropMatched, step.Columns = join.First, j.Join == "anti", nil
			continue
		}
		if keepsRight {
			join.AllowNulls(slices.DeleteFunc(slices.Clone(layout.Columns()), func(c join.Column) bool { return c.Link == "" }))
		}
		step.Columns = record.Kinds(mappings[i+1].To)
		_, added := layout.Add(input.Link, input.Schema)
		layout.Skip(len(step.Columns) - len(added))
		if original[i].HideKeys(added); step.KeepLeft {
			join.AllowNulls(added)
		}
	}
	projection, err := layout.Plan(plan, p.Outputs[0].Schema)
	plan.Start = func() (stage.Operator, error) {
		chain := join.NewChain(p.Env, record.Kinds(mappings[0].To), steps, layout.Read(), func() join.Sink { return new(projection).Emit })
		if keepsRight {
			return converting{chain, mappings}, nil
		}
		return chain, nil
	}
	return plan, err
}

// addCommonKeys gives every input a copy of its keys in a type that holds those
// of all, so that a right row with no match can bring its key along.
func (j Join) addCommonKeys(steps []join.Step, mappings []unify.Mapping, layout *join.Layout) error {
	sides := [][]key.Part{steps[0].Left}
	for _, step := range steps {
		if !sameColumns(step.Left, sides[0]) {
			return fmt.Errorf("link %s: a %s join must match every link with the same left columns", step.Link, j.Join)
		}
		sides = append(sides, step.Right)
	}
	copies := make([][]key.Part, len(sides))
	for k, left := range sides[0] {
		var fields []*schema.Field
		for _, side := range sides {
			fields = append(fields, side[k].Field)
		}
		common, err := unify.Field(fields...)
		if err != nil {
			return err
		}
		for i, side := range sides {
			copies[i] = append(copies[i], key.Part{Column: mappings[i].Add(common, side[k].Column), Field: common, Caseless: left.Caseless})
		}
		layout.Skip(1)
		if slices.ContainsFunc(fields[1:], func(f *schema.Field) bool { return strings.EqualFold(f.Name, left.Field.Name) }) {
			at := slices.IndexFunc(layout.Columns(), func(c join.Column) bool { return c.At == left.Column })
			layout.Columns()[at].Hidden = true
			layout.Insert(at, join.Column{Field: common.Clone(), At: copies[0][k].Column})
		}
	}
	for i := range steps {
		steps[i].Left, steps[i].Right = copies[0], copies[i+1]
	}
	return nil
}

func sameColumns(a, b []key.Part) bool {
	return slices.EqualFunc(a, b, func(x, y key.Part) bool { return x.Column == y.Column && x.Caseless == y.Caseless })
}

// equalitySteps returns an inner join with each input after the first. If they
// are chained, a left key that the first input lacks may be of any earlier one.
func equalitySteps(p *stage.Planning, keys []string, chained bool) ([]join.Step, error) {
	var steps []join.Step
	var mistakes []error
	if options, _ := p.Inputs[0].Options.(linkKeys); len(options.Keys) > 0 {
		return nil, fmt.Errorf("link %s: the first link takes no keys; write left = right on the other", p.Inputs[0].Link)
	}
	for i, input := range p.Inputs[1:] {
		options, _ := input.Options.(linkKeys)
		if len(options.Keys) == 0 {
			options.Keys = keys
		}
		if len(options.Keys) == 0 {
			return nil, errors.New("option keys is missing")
		}
		step, err := equalityStep(p.Inputs[0], input, options.Keys)
		if err != nil && chained {
			if onward, failed := equalityStep(joinedRows(p.Inputs[:i+1]), input, options.Keys); failed == nil {
				step, err = onward, nil
			}
		}
		steps, mistakes = append(steps, step), append(mistakes, err)
	}
	return steps, errors.Join(mistakes...)
}

// joinedRows describes a chain's rows after some inputs. A name that an earlier
// input has taken is written Link.COLUMN.
func joinedRows(inputs []stage.Port) stage.Port {
	rows := inputs[0].Schema.Downstream()
	for _, input := range inputs[1:] {
		rows.Fields = append(rows.Fields, &schema.Field{Type: schema.BigInt}) // the marker
		for _, f := range input.Schema.Downstream().Fields {
			if f.Nullable = true; rows.Index(f.Name) >= 0 {
				f.Name = path.Base(input.Link) + "." + f.Name
			}
			rows.Fields = append(rows.Fields, f)
		}
	}
	return stage.Port{Schema: rows}
}

func equalityStep(left, right stage.Port, keys []string) (step join.Step, err error) {
	step = join.Step{Link: right.Link, Columns: record.Kinds(right.Schema)}
	if step.Left, step.Right, err = key.ParseMatch(left, right, keys); err != nil {
		return step, err
	}
	return step, key.MatchEach(step.Left, step.Right)
}

// partitionNeeds asks for equal keys together, or for all rows if the steps match
// on different left columns, or only some of them match as floats.
func partitionNeeds(steps []join.Step) []stage.Need {
	parted := !slices.ContainsFunc(steps, func(s join.Step) bool {
		return !sameColumns(s.Left, steps[0].Left) ||
			!slices.EqualFunc(s.Right, steps[0].Right, func(x, y key.Part) bool { return x.Field.Kind().IsFloat() == y.Field.Kind().IsFloat() })
	})
	need := func(parts []key.Part, holds bool) stage.Need {
		if !parted {
			parts = nil
		}
		return key.Need(parts, holds)
	}
	needs := []stage.Need{need(steps[0].Left, false)}
	for _, step := range steps {
		needs = append(needs, need(step.Right, true))
	}
	return needs
}
