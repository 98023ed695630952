// Package ast is the syntax tree of a Python script.
//
// The tree follows Python's own and knows nothing of how it is run, so that several back ends can
// share it. Operators are kept as their source text ("+", "not in"). Every node carries its line.
package ast

// Node is a statement, an expression or a part of one.
type Node interface{ Line() int }

// Expr is a node that has a value.
type Expr = Node

// Stmt is a node that is run for its effect.
type Stmt = Node

// At is the 1-based line on which a node starts.
type At int

// Line returns the line.
func (a At) Line() int { return int(a) }

// Bytes is the value of a bytes literal.
type Bytes string

// Expressions.
type (
	// Name is a variable.
	Name struct {
		At
		ID string
	}
	// Const is a literal: nil, bool, int64, *big.Int, float64, string or Bytes.
	Const struct {
		At
		Value any
	}
	// FString is a formatted string; each part is a string Const or a Field.
	FString struct {
		At
		Parts []Expr
	}
	// Field is one {value!conversion:spec} of an FString. Spec may be nil.
	Field struct {
		At
		Value      Expr
		Conversion byte
		Spec       Expr
	}
	// Collection is a tuple, list or set display.
	Collection struct {
		At
		Kind  Kind
		Items []Expr
	}
	// Dict is a dict display. A nil key stands for **value.
	Dict struct {
		At
		Keys, Values []Expr
	}
	// Comprehension builds a list, set, dict or generator. Key is set for a dict only.
	Comprehension struct {
		At
		Kind       Kind
		Key, Value Expr
		Clauses    []Clause
	}
	// Starred is *Value in a display, call or target.
	Starred struct {
		At
		Value Expr
	}
	// Unary is -x, +x, ~x or not x.
	Unary struct {
		At
		Op    string
		Value Expr
	}
	// Binary is an arithmetic or bitwise operation, "and" or "or".
	Binary struct {
		At
		Op          string
		Left, Right Expr
	}
	// Compare is a chain of comparisons, with one more operand than operators.
	Compare struct {
		At
		Ops      []string
		Operands []Expr
	}
	// Conditional is Then if Test else Else.
	Conditional struct {
		At
		Test, Then, Else Expr
	}
	// Walrus is Target := Value.
	Walrus struct {
		At
		Target *Name
		Value  Expr
	}
	// Attribute is Value.Name.
	Attribute struct {
		At
		Value Expr
		Name  string
	}
	// Subscript is Value[Index].
	Subscript struct {
		At
		Value, Index Expr
	}
	// Slice is Low:High:Step in a subscript; any of them may be nil.
	Slice struct {
		At
		Low, High, Step Expr
	}
	// Call is Func(Args, Keywords).
	Call struct {
		At
		Func     Expr
		Args     []Expr
		Keywords []Keyword
	}
	// Function is a lambda, whose body is one Return, or the value that a def binds.
	Function struct {
		At
		Name   string
		Params []Param
		Body   []Stmt
	}
	// Class is the value that a class statement binds.
	Class struct {
		At
		Name  string
		Bases []Expr
		Body  []Stmt
	}
	// Yield is yield Value, or yield from Value. Value may be nil.
	Yield struct {
		At
		Value Expr
		From  bool
	}
)

// Kind tells displays and comprehensions apart.
type Kind int

// The kinds of display and comprehension.
const (
	TupleKind Kind = iota
	ListKind
	SetKind
	DictKind
	GeneratorKind
)

// Clause is one "for Target in Iter" of a comprehension, with the conditions that follow it.
type Clause struct {
	Target, Iter Expr
	Ifs          []Expr
}

// Keyword is Name=Value in a call, or **Value if Name is empty.
type Keyword struct {
	Name  string
	Value Expr
}

// Param is one parameter of a function. Default may be nil.
type Param struct {
	Name    string
	Kind    ParamKind
	Default Expr
}

// ParamKind says how a parameter takes its argument.
type ParamKind int

// The kinds of parameter, in the order in which they may appear.
const (
	PositionalOnly ParamKind = iota
	Ordinary
	VarArgs
	KeywordOnly
	VarKeywords
)

// Statements. A def or class statement is an Assign of a Function or Class, wrapped in one Call
// for each decorator.
type (
	// ExprStmt evaluates an expression and discards it.
	ExprStmt struct {
		At
		Value Expr
	}
	// Assign is Targets[0] = Targets[1] = ... = Value.
	Assign struct {
		At
		Targets []Expr
		Value   Expr
	}
	// AugAssign is Target Op= Value.
	AugAssign struct {
		At
		Op            string
		Target, Value Expr
	}
	// Annotation records that a name was annotated. Any value it is given follows as an Assign.
	Annotation struct {
		At
		Name string
	}
	// Delete is del Targets.
	Delete struct {
		At
		Targets []Expr
	}
	// Branch is pass, break or continue.
	Branch struct {
		At
		Keyword string
	}
	// Return leaves a function or the script. Value may be nil.
	Return struct {
		At
		Value Expr
	}
	// Raise is raise Value from Cause; both may be nil.
	Raise struct {
		At
		Value, Cause Expr
	}
	// Assert is assert Test, Message. Message may be nil.
	Assert struct {
		At
		Test, Message Expr
	}
	// Declare is a global or nonlocal statement.
	Declare struct {
		At
		Global bool
		Names  []string
	}
	// Import binds Target to a module, or to its Member if that is set. "from m import *" has the
	// member "*" and no target.
	Import struct {
		At
		Module, Member string
		Target         *Name
	}
	// If is an if statement; elif is an If alone in Else.
	If struct {
		At
		Test       Expr
		Body, Else []Stmt
	}
	// While is a while loop.
	While struct {
		At
		Test       Expr
		Body, Else []Stmt
	}
	// For is a for loop.
	For struct {
		At
		Target, Iter Expr
		Body, Else   []Stmt
	}
	// Try is a try statement.
	Try struct {
		At
		Body          []Stmt
		Handlers      []Handler
		Else, Finally []Stmt
	}
	// With has one context manager; several are nested. Target may be nil.
	With struct {
		At
		Manager, Target Expr
		Body            []Stmt
	}
)

// Handler is "except Type as Name"; both may be nil.
type Handler struct {
	Type Expr
	Name *Name
	Body []Stmt
}
