// Package transform runs the row-wise stages that are made of expressions:
// Transformer, Filter, Switch and Modify.
//
// A stage tells a [Builder] its steps in order, and then where the rows go. The
// steps work on one wide batch, in which each input column, variable and
// derived column has a slot. A row that fails is rejected and leaves the batch,
// so no later step sees it. Only a stage with state runs in sequence.
package transform

import (
	"cmp"
	"math"
	"strings"

	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Builder gathers the steps of one stage, and its mistakes.
type Builder struct {
	// FirstMatch sends a row down only the first route whose condition holds.
	FirstMatch bool
	// Unmatched, if set, rejects the rows that no route takes. It computes the reason.
	Unmatched *typed.Node

	planning *stage.Planning
	// scope has the columns that the next step sees, and that the outputs get.
	scope *expr.Scope
	// input indexes the columns as they come in.
	input *byname.Fields
	// variables are the stage's own, by their names in small letters.
	variables map[string]func() (*typed.Node, error)
	// loose has the slots of derived columns that print shorter than their type.
	loose map[int]bool
	// lastRead has, for each slot, the index of the last step that reads it, or -1.
	lastRead []int
	// tested has the texts that a loop computes for its condition, by their spelling. It grows while testing is set.
	tested  map[string]*cell
	testing *loopPlan
	// checking is the call that resolve has handed back to the checker.
	checking syntax.Node
	// nodes has every expression that is evaluated.
	nodes    []*typed.Node
	steps    []stepPlan
	routes   []*route
	stateful bool
	mistakes mistake.List
}

// New returns the builder of a stage with one input, whose rows go down every output.
func New(p *stage.Planning) *Builder {
	b := &Builder{planning: p, scope: expr.ScopeOf(p, 0), variables: map[string]func() (*typed.Node, error){}, loose: map[int]bool{}}
	b.scope.Columns, b.scope.Override, b.scope.Slots = b.scope.Columns.Downstream(), b.resolve, []int{}
	b.input, b.scope.Names = byname.Of(p.Inputs[0].Schema), byname.Of(b.scope.Columns)
	for range b.scope.Columns.Fields {
		b.scope.Slots = append(b.scope.Slots, b.newSlot())
	}
	for range p.Outputs {
		b.routes = append(b.routes, &route{})
	}
	return b
}

func (b *Builder) newSlot() int {
	b.lastRead = append(b.lastRead, -1)
	return len(b.lastRead) - 1
}

// resolve finds the stage's variables, Link.column as it came in, even if it has
// been replaced, and the derived columns that must print as their expressions do.
func (b *Builder) resolve(c *expr.Checker, part syntax.Node) (*typed.Node, error) {
	switch n := part.(type) {
	case *syntax.Variable:
		if read, ok := b.variables[strings.ToLower(n.Name)]; ok {
			return read()
		}
	case *syntax.Call:
		if b.tested != nil && part != b.checking {
			return b.share(c, n)
		}
	case *syntax.Column:
		input := b.planning.Inputs[0].Schema
		if i := b.input.Index(n.Name); i >= 0 && n.Link != "" && strings.EqualFold(n.Link, b.scope.Link) {
			return typed.Column(input.Fields[i], i), nil
		}
		if i := b.scope.Names.Index(n.Name); i >= 0 && n.Link == "" && b.loose[b.scope.Slots[i]] {
			read := typed.Column(b.scope.Columns.Fields[i], b.scope.Slots[i])
			read.Loose = true
			return read, nil
		}
	}
	return nil, nil
}

// Scope returns the names that the next step sees. A column that is renamed in it goes by its new name after Project.
func (b *Builder) Scope() *expr.Scope { return b.scope }

// Mistake records an error, which may be nil, as that of the named part of the stage.
func (b *Builder) Mistake(part string, err error) { b.mistakes.Absorb("", part+": ", err) }

// Condition compiles a condition. It returns nil for an empty source, and for a mistake.
func (b *Builder) Condition(part, source string) *typed.Node {
	if source == "" {
		return nil
	}
	n, err := b.scope.Condition(source)
	b.Mistake(part, err)
	return n
}

// Value compiles an expression. A mistake gives NULL, which fits wherever the value is used next.
func (b *Builder) Value(part, source string) *typed.Node {
	n, err := b.scope.Compile(source)
	if b.Mistake(part, err); err != nil {
		return typed.Null(schema.Field{})
	}
	return n
}

// use notes that the next step will evaluate a node.
func (b *Builder) use(n *typed.Node) *typed.Node { return b.useIn(len(b.steps), n) }

func (b *Builder) useIn(step int, n *typed.Node) *typed.Node {
	if n != nil {
		b.nodes = append(b.nodes, n)
		n.VisitColumns(func(slot int) { b.lastRead[slot] = max(b.lastRead[slot], step) })
		b.stateful = b.stateful || n.Effect() == typed.Stateful
	}
	return n
}

// Where lets only those rows go on for which a condition, if there is one, holds.
func (b *Builder) Where(condition *typed.Node) {
	if condition != nil {
		b.steps = append(b.steps, filterPlan{b.use(condition)})
	}
}

// Compute evaluates a node once for each row, and returns the node that reads
// the result. A failure is laid to the named column.
func (b *Builder) Compute(name string, n *typed.Node) *typed.Node {
	read := typed.Column(n.Field(name), b.compute(name, n))
	read.Loose = n.Loose
	return read
}

func (b *Builder) compute(name string, n *typed.Node) (slot int) {
	slot = b.newSlot()
	b.steps = append(b.steps, computePlan{name, slot, b.use(n)})
	return slot
}

// Derive adds a column with the values of a node, or replaces the one of the field's exact name.
func (b *Builder) Derive(f *schema.Field, n *typed.Node) {
	slot, columns := b.compute(f.Name, n), b.scope.Columns
	b.loose[slot] = n.Loose
	if i := b.scope.Names.Exact(f.Name); i >= 0 {
		columns.Fields[i], b.scope.Slots[i] = f, slot
	} else {
		b.scope.Names.Append(f)
		b.scope.Slots = append(b.scope.Slots, slot)
	}
}

// Project keeps only the columns at some indexes, in that order.
func (b *Builder) Project(indexes []int) {
	columns, slots := schema.New(), []int{}
	for _, i := range indexes {
		columns.Fields, slots = append(columns.Fields, b.scope.Columns.Fields[i]), append(slots, b.scope.Slots[i])
	}
	b.scope.Columns, b.scope.Names, b.scope.Slots = columns, byname.Of(columns), slots
}

// Route gives an output a condition, or makes it take the rows that no condition chose.
func (b *Builder) Route(output int, condition *typed.Node, otherwise bool) {
	b.routes[output].condition, b.routes[output].otherwise = b.useIn(math.MaxInt, condition), otherwise
}

// Plan returns the stage's plan, or all its mistakes.
func (b *Builder) Plan() (*stage.Plan, error) {
	plan := &stage.Plan{Start: b.start}
	b.use(b.Unmatched)
	for i, r := range b.routes {
		plan.Outputs = append(plan.Outputs, b.planColumns(r, b.planning.Outputs[i]))
	}
	if err := b.mistakes.Err(); err != nil {
		return nil, err
	}
	if b.stateful {
		plan.Needs = []stage.Need{{Ordered: true, AllRows: true}}
	}
	return plan, nil
}

// planColumns settles what a route emits: the columns that its link takes, and
// then the link's derivations.
func (b *Builder) planColumns(r *route, port stage.Port) *schema.Schema {
	emitted := schema.New()
	emit := func(f *schema.Field, slot int, n *typed.Node) {
		emitted.Fields, r.names = append(emitted.Fields, f), append(r.names, f.Name)
		r.slots, r.columns = append(r.slots, slot), append(r.columns, b.use(n))
	}
	wanted := b.columnsFor(port.Schema)
	for i, f := range b.scope.Columns.Fields {
		if wanted == nil || wanted[i] {
			b.lastRead[b.scope.Slots[i]] = len(b.steps)
			emit(f, b.scope.Slots[i], nil)
		}
	}
	if port.Schema == nil {
		return emitted
	}
	for _, declared := range port.Schema.Fields {
		if declared.Derivation == "" {
			continue
		}
		n, err := b.scope.CompileForLink(declared.Derivation, declared)
		if b.mistakes.Absorb(declared.At, "link "+port.Link+": field "+declared.Name+": ", err); err == nil {
			f := n.Field(declared.Name)
			f.Derivation = declared.Derivation
			emit(f, -1, n)
		}
	}
	return emitted
}

// columnsFor tells which columns a declared schema takes. It returns nil, for
// all, unless every field plainly names one: the engine sorts out the rest.
func (b *Builder) columnsFor(declared *schema.Schema) []bool {
	if declared == nil {
		return nil
	}
	wanted := make([]bool, len(b.scope.Columns.Fields))
	for _, f := range declared.Fields {
		if f.Derivation != "" {
			continue
		}
		i := b.scope.Names.Index(cmp.Or(f.Source, f.Name))
		if i < 0 {
			return nil
		}
		wanted[i] = true
	}
	return wanted
}
