// Package syntax turns the text of an expression into a tree, and back.
//
// It knows no types, columns or functions; package expr checks a tree against
// those. [Parse] reads one expression. A language of statements drives a
// [Parser] itself, and an importer builds nodes and calls [Format].
package syntax

import "strings"

// Node is one part of an expression.
type Node interface {
	// Position is the byte offset in the source that a mistake points at.
	Position() int
}

// Pos is a byte offset in the source. A tree that is built by hand may leave it 0.
type Pos int

// Position returns the offset.
func (p Pos) Position() int { return int(p) }

type (
	// Null is the constant NULL.
	Null struct{ Pos }

	// Bool is TRUE or FALSE.
	Bool struct {
		Pos
		Value bool
	}

	// Number is an unsigned numeric constant as it was written: 12, 1.50 or 1e-3.
	Number struct {
		Pos
		Digits string
	}

	// Text is a string constant with its escapes resolved.
	Text struct {
		Pos
		Value string
	}

	// Template is a string with [expr] or {expr} inside.
	Template struct {
		Pos
		Parts []Part
	}

	// Column names a column, and perhaps the link that brings it.
	Column struct {
		Pos
		Link, Name string
	}

	// Variable is $Name.
	Variable struct {
		Pos
		Name string
	}

	// Unary is "-", "+" or "NOT" before an operand.
	Unary struct {
		Pos
		Op string
		X  Node
	}

	// Binary is one of + - * / % || = <> < <= > >= AND OR between two operands.
	Binary struct {
		Pos
		Op   string
		X, Y Node
	}

	// IsNull is X IS [NOT] NULL.
	IsNull struct {
		Pos
		X   Node
		Not bool
	}

	// Like is X [NOT] LIKE Pattern [ESCAPE Escape]. Escape may be nil.
	Like struct {
		Pos
		X, Pattern, Escape Node
		Not                bool
	}

	// In is X [NOT] IN (List).
	In struct {
		Pos
		X    Node
		List []Node
		Not  bool
	}

	// Between is X [NOT] BETWEEN Low AND High.
	Between struct {
		Pos
		X, Low, High Node
		Not          bool
	}

	// Call is a function with its arguments. Star and Distinct are for
	// aggregates: count(*) and count(distinct x).
	Call struct {
		Pos
		Name           string
		Args           []Node
		Star, Distinct bool
	}
)

// Part is a piece of a [Template]: plain text, or else an expression.
type Part struct {
	Text string
	Expr Node
	// Quoted is true for {expr} and false for [expr].
	Quoted bool
}

// isPattern reports whether the strings in an argument mean what they say,
// with no [expr] or {expr} read into them.
func isPattern(function string, argument int) bool {
	switch strings.ToLower(function) {
	case "match_pattern", "match_regex", "match_simple", "regex_extract":
		return argument == 1
	case "regex_replace":
		return argument == 1 || argument == 2
	case "literal":
		return true
	}
	return false
}
