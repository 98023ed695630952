// Package host is what both Python engines have in common: the description of a script and its
// links, the [Sink] that takes what it emits, and the form of its failures.
package host

import (
	"context"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/schema"
)

// Names are those that the host gives a script, and ItemMethods those after an item's dot that may not be columns.
var (
	Names       = []string{"_input", "output", "_ctx", "log", "INPUT_DATA", "localVariable"}
	ItemMethods = []string{"get", "clear", "update", "copy", "keys", "values", "items"}
)

// Source is the setup or the script.
type Source struct {
	// Name is what messages call it: a file, or the option that holds it.
	Name string
	// Text has a variable's token wherever Written has its placeholder.
	Written, Text string
	// Tree is nil if the source is empty, or beyond our parser and so left to CPython.
	Tree []ast.Stmt
}

// Variable is one ${LocalVariable.Name}.
type Variable struct {
	Attribute
	// Token is the identifier that stands for it in a source. As a name it is bound to the value.
	// In a string literal it is replaced by Text once that is parsed, so no value is ever read as code.
	Token, Text string
	Secret      bool
}

// Link is an output.
type Link struct {
	// Name and Stage, which is at its other end, both serve to address it.
	Name, Stage string
	// Schema is nil if the rows may have any attributes.
	Schema *schema.Schema
}

// Script is a checked script and what surrounds it.
type Script struct {
	Setup, Body Source
	Variables   []Variable

	// Input is nil if there is no input link.
	Input *schema.Schema
	// Reads lists the input's columns that the script can reach.
	Reads []int
	// WantsRows is whether it uses INPUT_DATA, and WantsItem whether it uses _input other than to read a fixed column.
	WantsRows, WantsItem bool
	// Mute is whether its text has no means to emit a row.
	Mute bool
	// Attributes, if not nil, are a job step's _input, in which a missing one is None.
	Attributes []Attribute

	Outputs []Link
	// PerRow is whether the script runs once for each input row.
	PerRow, PassThrough bool

	// Timeout and MaxSteps bound one run. Zero means the default.
	Timeout  time.Duration
	MaxSteps int64
	// Dir, if set, is the folder for the script's files.
	Dir string
}

// TimeLimit returns the longest that a run for one row, or any other run, may take.
func (s *Script) TimeLimit(oneRow bool) time.Duration {
	switch {
	case s.Timeout > 0:
		return s.Timeout
	case oneRow:
		return time.Minute
	}
	return time.Hour
}

// Splice puts the variables' texts in a string literal, with each of the special characters doubled.
func (s *Script) Splice(literal, special string) string {
	var pairs []string
	for _, v := range s.Variables {
		if strings.Contains(literal, v.Token) {
			for _, c := range strings.Split(special, "") {
				v.Text = strings.ReplaceAll(v.Text, c, c+c)
			}
			pairs = append(pairs, v.Token, v.Text)
		}
	}
	if pairs == nil {
		return literal
	}
	return strings.NewReplacer(pairs...).Replace(literal)
}

// ReadSchema returns the fields that Reads lists.
func (s *Script) ReadSchema() *schema.Schema {
	read := schema.New()
	for _, column := range s.Reads {
		read.Fields = append(read.Fields, s.Input.Fields[column])
	}
	return read
}

// OutputSchema returns the fields that "output" may have: those of any output. It is nil if there is no bound.
func (s *Script) OutputSchema() *schema.Schema {
	if len(s.Outputs) == 0 || s.Outputs[0].Schema == nil {
		return nil
	}
	union := schema.New(s.Outputs[0].Schema.Clone().Fields...)
	names := byname.Of(union)
	for _, link := range s.Outputs[1:] {
		for _, f := range link.Schema.Fields {
			if names.Index(f.Name) < 0 {
				names.Append(f)
			}
		}
	}
	return union
}

// Engine starts workers for one script.
type Engine interface {
	// Start returns a worker that has run the setup. It stops when ctx is done.
	Start(ctx context.Context, sink *Sink) (Worker, error)
}

// Worker runs a script on one goroutine at a time, and sends what it emits to its sink.
type Worker interface {
	// EachRow runs the script for each row. It reports exceptions to [Sink.Raise]; an error ends the run.
	EachRow(in *batch.Batch) error
	// Gather adds borrowed rows to those that Once gives the script.
	Gather(in *batch.Batch) error
	// Once runs the script once. Only Close may follow.
	Once() error
	Close() error
}

// Streamer is a [Worker] whose Once may leave the last rows of the first output to be fetched in pieces.
type Streamer interface {
	// HasPieces reports whether it has.
	HasPieces() bool
	// NewPiece returns one goroutine's means of bringing them to a sink of its own.
	NewPiece(sink *Sink) Piece
}

// Piece holds some of the rows that a [Streamer] has left.
type Piece interface {
	// Fetch takes the next rows, and returns how many were fetched before. Calls of all pieces must not overlap.
	Fetch() (first int, ok bool, err error)
	// Unpack adds the rows to the sink, beside other pieces.
	Unpack() error
}
