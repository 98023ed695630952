// Package typed is the checked form of an expression, and its evaluator.
//
// A [Node] has a type and computes a whole column at a time; a scalar is a
// column of one row. Nodes never change once built, so workers share them, and
// each worker has an [Evaluator] with buffers that it reuses.
//
// A row that cannot be computed does not stop the others: it becomes a
// [Failure]. [Choose], [And] and [Or] narrow the rows before they enter a
// branch, so a row fails, or has an effect, only in the branches that it reaches.
//
// Packages operator and function build the nodes of the language. Another
// front end can use them too, and add kernels of its own with [Apply].
package typed

import (
	"cmp"
	"context"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

type form uint8

const (
	formConstant form = iota
	formVariable
	formColumn
	formCall
	formChoice
	formCoalesce
	formAnd
	formOr
)

// Effect says what a node does besides computing from its arguments.
type Effect uint8

// The effects, each including those before it.
const (
	// Pure nodes give the same result for the same arguments.
	Pure Effect = iota
	// Volatile nodes read or change the world, as clocks and print do. They are
	// never computed ahead, nor for a row that has failed.
	Volatile
	// Stateful nodes remember earlier rows, so one evaluator must see all rows in order.
	Stateful
)

// Node is a checked expression.
type Node struct {
	// Type has no name. Its kind is invalid for a NULL that has no type yet.
	Type schema.Field
	// Loose marks a type that holds more than the value means: a timestamp that
	// stands for its date, as sysdate() does, or a decimal read from text, whose
	// trailing zeros say nothing.
	Loose bool

	form   form
	value  *batch.Column
	column int
	args   []*Node
	spec   Spec
	// effect, fallible and secret cover the node and all below it.
	effect           Effect
	fallible, secret bool
}

// TypeOf returns only what a field says about its values.
func TypeOf(f *schema.Field) schema.Field {
	return schema.Field{
		Type: f.Downstream().Type, Length: f.Length, Scale: f.Scale,
		Nullable: f.Nullable, Unsigned: f.Unsigned, Timezone: f.Timezone, Computed: f.Computed,
	}
}

// Constant returns the node for a column of one row, which must not change.
func Constant(t schema.Field, value *batch.Column) *Node {
	t.Nullable = value.IsNull(0)
	return &Node{Type: t, form: formConstant, value: value}
}

// Fixed returns a constant of any type but text and bytes.
func Fixed[T batch.Fixed](t schema.Field, value T) *Node {
	column := batch.NewColumn(t.Kind())
	batch.Append(column, value)
	return Constant(t, column)
}

// Text returns a constant of type VARCHAR.
func Text(value string) *Node {
	column := batch.NewColumn(schema.KindText)
	column.AppendText(value)
	return Constant(schema.Field{Type: schema.VarChar}, column)
}

// Null returns the NULL of a type. That of the zero type takes its type from where it is used.
func Null(t schema.Field) *Node {
	column := batch.NewColumn(columnKind(t))
	column.AppendNull()
	return Constant(t, column)
}

// columnKind holds the NULLs that have no type as text.
func columnKind(t schema.Field) schema.Kind { return cmp.Or(t.Kind(), schema.KindText) }

// Variable returns the node for a column of one row that its owner may refill
// between evaluations.
func Variable(f *schema.Field, value *batch.Column) *Node {
	return &Node{Type: TypeOf(f), form: formVariable, value: value, secret: f.Secret}
}

// Column returns the node for a column of the evaluated batch.
func Column(f *schema.Field, index int) *Node {
	return &Node{Type: TypeOf(f), Loose: f.Computed && f.Kind() == schema.KindTimestamp, form: formColumn, column: index, secret: f.Secret}
}

// Spec describes a computation for [Apply].
type Spec struct {
	// Type is the result's. It need only be nullable if the kernel makes NULLs of its own.
	Type  schema.Field
	Loose bool
	// Kernel computes the result. One that keeps buffers or state is made by
	// NewKernel instead, once for each evaluator.
	Kernel    Kernel
	NewKernel func() Kernel
	// SeesNulls leaves NULL arguments to the kernel. Otherwise they give NULL.
	SeesNulls bool
	// Safe promises that no row fails, so the kernel may also be run on rows
	// that do not reach it.
	Safe   bool
	Effect Effect
	// NewSplitter may be set if the call gives the nth part of its first argument, and NULL past the last.
	// Every other argument but n is then constant.
	NewSplitter func() Splitter
}

// Splitter fills parts with those of all texts, and ends with how many there are up to the end of each row.
type Splitter func(texts, parts *batch.Column, ends []int)

// Apply returns the node that runs a kernel on its arguments. A pure one on
// constants is computed now, unless it fails.
func Apply(spec Spec, args ...*Node) *Node {
	n := compose(formCall, spec.Type, args)
	n.spec, n.Loose = spec, spec.Loose
	n.effect, n.fallible = max(n.effect, spec.Effect), n.fallible || !spec.Safe
	constant := spec.Effect == Pure
	for _, arg := range args {
		n.Type.Nullable = n.Type.Nullable || arg.Type.Nullable && !spec.SeesNulls
		constant = constant && arg.form == formConstant
	}
	if !constant {
		return n
	}
	value, err := NewEvaluator(n).Scalar(context.Background())
	if err != nil {
		return n
	}
	folded := Constant(n.Type, value)
	folded.Loose = n.Loose
	return folded
}

// Choose returns, for each row, the value that goes with the first condition
// to hold. There is one more value than conditions, for when none does. The
// conditions are BIT and never NULL, and the values have the type t.
func Choose(t schema.Field, conditions, values []*Node) *Node {
	var args []*Node
	for i, value := range values {
		if i < len(conditions) {
			args = append(args, conditions[i])
		}
		args = append(args, value)
		t.Nullable = t.Nullable || value.Type.Nullable
	}
	return compose(formChoice, t, args)
}

// Coalesce returns, for each row, the first of the values that is not NULL, and
// evaluates none after it. The values have the type t.
func Coalesce(t schema.Field, values []*Node) *Node {
	t.Nullable = true
	for _, value := range values {
		t.Nullable = t.Nullable && value.Type.Nullable
	}
	return compose(formCoalesce, t, values)
}

// And joins two conditions, which are BIT and never NULL.
func And(x, y *Node) *Node { return compose(formAnd, schema.Field{Type: schema.Bit}, []*Node{x, y}) }

// Or joins two conditions, which are BIT and never NULL.
func Or(x, y *Node) *Node { return compose(formOr, schema.Field{Type: schema.Bit}, []*Node{x, y}) }

func compose(f form, t schema.Field, args []*Node) *Node {
	n := &Node{Type: t, form: f, args: args}
	for _, arg := range args {
		n.effect, n.fallible, n.secret = max(n.effect, arg.effect), n.fallible || arg.fallible, n.secret || arg.secret
	}
	return n
}

// Kind returns how the node's values are held.
func (n *Node) Kind() schema.Kind { return n.Type.Kind() }

// Untyped reports whether the node has no type yet, because it is NULL or always fails.
func (n *Node) Untyped() bool { return n.Type.Type == "" }

// Effect returns the strongest effect in the expression.
func (n *Node) Effect() Effect { return n.effect }

// CanFail reports whether evaluating the expression may fail for a row.
func (n *Node) CanFail() bool { return n.fallible }

// ColumnIndex returns the column that the node merely reads, or -1.
func (n *Node) ColumnIndex() int {
	if n.form != formColumn {
		return -1
	}
	return n.column
}

// Constant returns the one row of a constant, or nil if the node is not one.
func (n *Node) Constant() *batch.Column {
	if n.form != formConstant {
		return nil
	}
	return n.value
}

// Splits returns the text of which the node is the nth part, if it has a splitter and n is merely the given column.
func (n *Node) Splits(column int) (text *Node, newSplitter func() Splitter) {
	if n.spec.NewSplitter == nil || !slices.ContainsFunc(n.args[1:], func(arg *Node) bool { return arg.ColumnIndex() == column }) {
		return nil, nil
	}
	return n.args[0], n.spec.NewSplitter
}

// As returns the node with another type whose values are held the same way.
func (n *Node) As(t schema.Field) *Node {
	retyped := *n
	retyped.Type = t
	return &retyped
}

// Field returns the field of a column that holds the node's values. An untyped
// NULL is text, and a number that was not merely read is marked as computed.
func (n *Node) Field(name string) *schema.Field {
	f := n.Type
	f.Name, f.Secret = name, n.secret
	if n.Untyped() {
		f.Type = schema.VarChar
	}
	if n.form != formColumn && n.form != formVariable {
		f.Computed = f.Kind().IsNumber() || n.Loose
	}
	return &f
}

// Reads reports whether the expression uses a column for which wanted is true.
func (n *Node) Reads(wanted func(column int) bool) (found bool) {
	n.VisitColumns(func(column int) { found = found || wanted(column) })
	return found
}

// IsInvariant reports whether the expression has no effect and reads columns, but none that varies.
func (n *Node) IsInvariant(varies func(column int) bool) bool {
	return n.effect == Pure && !n.Reads(varies) && n.Reads(func(int) bool { return true })
}

// VisitColumns calls visit for each column that the expression reads.
func (n *Node) VisitColumns(visit func(column int)) {
	if n.form == formColumn {
		visit(n.column)
	}
	for _, arg := range n.args {
		arg.VisitColumns(visit)
	}
}

// Rewrite returns the expression with parts of it replaced, from the top down.
// Where replace returns nil, the part stays and its arguments are visited.
func (n *Node) Rewrite(replace func(*Node) *Node) *Node {
	if other := replace(n); other != nil {
		return other
	}
	rewritten := *n
	rewritten.args = make([]*Node, len(n.args))
	for i, arg := range n.args {
		rewritten.args[i] = arg.Rewrite(replace)
	}
	return &rewritten
}

func (n *Node) isLeaf() bool { return n.form <= formColumn }

// harmless nodes may be evaluated on rows that do not reach them.
func (n *Node) harmless() bool { return !n.fallible && n.effect == Pure }
