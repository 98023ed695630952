package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/join"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Lookup{}) }

// Lookup adds to each row the columns of the reference row with its key.
type Lookup struct {
	Keys       []string `option:"keys" help:"The columns that must be equal: a name that both sides have, or primary = reference. After either may stand caseless."`
	Range      string   `option:"range,verbatim" help:"Bounds that must also hold, such as day between valid_from and valid_to, or amount >= low and amount < high."`
	OnMiss     string   `option:"on_miss" default:"fail" choices:"fail,continue,drop,reject" help:"What becomes of a row that has no match. With continue, the reference's columns are NULL."`
	Duplicates string   `option:"duplicates" default:"fail" choices:"fail,first,last,all" help:"Which reference rows are used when several have one key."`
}

// lookupReference are the options of one reference link, in place of the stage's.
type lookupReference struct {
	Keys       []string `option:"keys" help:"The keys for this link. If it has keys or a range, it takes neither from the stage."`
	Range      string   `option:"range,verbatim" help:"The bounds for this link."`
	OnMiss     string   `option:"on_miss" choices:"fail,continue,drop,reject" help:"What becomes of a row that this link does not match."`
	Duplicates string   `option:"duplicates" choices:"fail,first,last,all" help:"Which of this link's rows are used when several have one key."`
}

// Info describes the stage type.
func (Lookup) Info() stage.Info {
	return stage.Info{
		Name:    "Lookup",
		Summary: "Adds to each row the columns of the reference row with its key.",
		Doc: "Every reference link is matched with columns of the primary input, whose order the output keeps. " +
			"A NULL key or bound matches nothing. Names are resolved as in a Join. A reference may be of any size.",
		Inputs: stage.One, References: stage.OneOrMore, Outputs: stage.One, Rejects: stage.Optional, InputOptions: lookupReference{},
	}
}

var lookupPicks = map[string]join.Pick{"fail": join.Only, "first": join.First, "last": join.Last, "all": join.All}

// lookupStep is a reference link as it is planned.
type lookupStep struct {
	join.Step
	input  int
	onMiss string
	marker int
}

// Plan gives the output the primary input's columns and then each reference's.
func (l Lookup) Plan(p *stage.Planning) (*stage.Plan, error) {
	primary := p.Inputs[0]
	if options, _ := primary.Options.(lookupReference); len(option.Used(options)) > 0 {
		return nil, fmt.Errorf("link %s: only a reference link takes options", primary.Link)
	}
	plan := &stage.Plan{Needs: []stage.Need{{}}}
	var references []*lookupStep
	var mistakes []error
	for input := 1; input < len(p.Inputs); input++ {
		reference, err := l.planReference(p, input)
		references, mistakes = append(references, reference), append(mistakes, err)
		plan.Needs = append(plan.Needs, stage.Need{Holds: true, AllRows: true})
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	order, err := orderReferences(references)
	if err != nil {
		return nil, err
	}

	var layout join.Layout
	var steps []join.Step
	var required []int
	layout.Add(primary.Link, primary.Schema)
	for _, reference := range order {
		marker, added := layout.Add(reference.Link, p.Inputs[reference.input].Schema)
		for i := range added {
			added[i].Rank = reference.input
		}
		if reference.HideKeys(added); reference.onMiss == "continue" {
			join.AllowNulls(added)
		}
		// A row that an earlier reference has missed is neither repeated nor checked for overlaps.
		if reference.marker = marker; reference.Pick == join.All || reference.Range != nil {
			reference.Requires = slices.Clone(required)
		}
		if reference.onMiss != "continue" {
			required = append(required, marker)
		}
		steps = append(steps, reference.Step)
	}
	projection, err := layout.Plan(plan, p.Outputs[0].Schema)
	plan.Start = func() (stage.Operator, error) {
		chain := join.NewChain(p.Env, record.Kinds(primary.Schema), steps, layout.Read(), func() join.Sink {
			return (&lookupSink{planning: p, references: order, projection: projection}).take
		})
		return lookupOperator{chain, order}, nil
	}
	return plan, err
}

func (l Lookup) planReference(p *stage.Planning, input int) (*lookupStep, error) {
	port := p.Inputs[input]
	options, _ := port.Options.(lookupReference)
	if len(options.Keys) == 0 && options.Range == "" {
		options.Keys, options.Range = l.Keys, l.Range
	}
	if len(options.Keys) == 0 && options.Range == "" {
		return nil, fmt.Errorf("link %s: option keys is missing", port.Link)
	}
	step, err := equalityStep(p.Inputs[0], port, options.Keys)
	if err != nil {
		return nil, err
	}
	if options.Range != "" {
		if step.Range, err = join.ParseRange(options.Range, p.Inputs[0].Schema, port.Schema); err != nil {
			return nil, fmt.Errorf("option range: %w", err)
		}
	}
	step.Pick, step.KeepLeft = lookupPicks[cmp.Or(options.Duplicates, l.Duplicates)], true
	onMiss := cmp.Or(options.OnMiss, l.OnMiss)
	if onMiss == "reject" && len(p.Rejects) == 0 {
		return nil, errors.New("option on_miss: reject needs a reject link")
	}
	return &lookupStep{Step: step, input: input, onMiss: onMiss}, nil
}

// orderReferences puts last those that may repeat a row, so that a row is never
// rejected after it has been repeated.
func orderReferences(references []*lookupStep) ([]*lookupStep, error) {
	rank := func(r *lookupStep) int {
		switch {
		case r.Pick != join.All:
			return 0
		case r.onMiss == "reject":
			return 1
		}
		return 2
	}
	order := slices.SortedStableFunc(slices.Values(references), func(a, b *lookupStep) int { return rank(a) - rank(b) })
	for i, r := range order[1:] {
		if rank(r) == 1 && rank(order[i]) == 1 {
			return nil, fmt.Errorf("links %s and %s both have duplicates: all and on_miss: reject, which only one may", order[i].Link, r.Link)
		}
	}
	return order, nil
}

// lookupOperator gives each reference's rows to its step of the chain.
type lookupOperator struct {
	*join.Chain
	order []*lookupStep
}

func (o lookupOperator) step(input int) int {
	return 1 + slices.IndexFunc(o.order, func(r *lookupStep) bool { return r.input == input })
}

func (o lookupOperator) NewProcessor(input int) (stage.Processor, error) {
	return o.Chain.NewProcessor(o.step(input))
}

func (o lookupOperator) Finish(ctx context.Context, input int) error {
	return o.Chain.Finish(ctx, o.step(input))
}

// lookupSink deals with the rows that have missed.
type lookupSink struct {
	planning   *stage.Planning
	references []*lookupStep
	projection join.Projection
	kept       []int32
}

func (s *lookupSink) take(t stage.Task, rows *batch.Batch, from []int32) error {
	matters := func(r *lookupStep) bool { return r.onMiss != "continue" && rows.Columns[r.marker].MayHaveNulls() }
	if !slices.ContainsFunc(s.references, matters) {
		return s.projection.Emit(t, rows, from)
	}
	s.kept = s.kept[:0]
	for row := range rows.Len {
		missed := slices.IndexFunc(s.references, func(r *lookupStep) bool { return matters(r) && rows.Columns[r.marker].IsNull(row) })
		if missed >= 0 && s.references[missed].onMiss == "drop" {
			continue
		}
		if s.kept = append(s.kept, int32(row)); missed < 0 {
			continue
		}
		reference := s.references[missed]
		fault := batch.Fault{Row: len(s.kept) - 1, Reason: fmt.Sprintf("no row of link %s has %s", reference.Link, reference.DescribeLeft(rows, row))}
		if from != nil {
			fault.Row = int(from[row])
		}
		if reference.onMiss == "reject" {
			t.Reject(fault)
			continue
		}
		fault.Reason += "; set on_miss to continue, drop or reject to allow that"
		if len(s.planning.Rejects) > 0 {
			return errors.New(fault.Reason)
		}
		t.Reject(fault) // with no reject link, that fails the run at the row's file and line
		break
	}
	if dropped := rows.Len - len(s.kept); dropped > 0 {
		s.planning.Env.Count("dropped rows", int64(dropped))
	}
	s.projection.EmitSome(t, rows, from, s.kept)
	return nil
}
