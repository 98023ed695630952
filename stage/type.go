package stage

import (
	"math"

	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/schema"
)

// Type is a kind of stage together with its options.
type Type interface {
	// Info describes the type. It must work on the zero value.
	Info() Info
	// Plan checks the options against the links and says what the stage will do.
	// It is called only when the link counts are right and every input's schema
	// is known. To report several mistakes, return them with [errors.Join].
	// One that starts with "option NAME: " or "link NAME: " is given that line.
	Plan(p *Planning) (*Plan, error)
}

// Checker is a [Type] that can find some mistakes without its inputs. Validation
// calls Check in place of Plan where only the data can tell an input's schema,
// or a link is at fault. So p has no Inputs, and only the Outputs that are sound.
type Checker interface {
	Check(p *Planning) error
}

// Info describes a stage type.
type Info struct {
	// Name is the name in flow files, such as "Row Generator".
	Name string
	// Summary is one sentence, and Doc is Markdown for the reference page.
	Summary, Doc string

	// Inputs, References, Outputs and Rejects are the numbers of links allowed.
	// A reject or reference link counts as an ordinary one at its other end.
	Inputs, References, Outputs, Rejects Count

	// InputOptions and OutputOptions, if not nil, are tagged structs that declare
	// the options of the stage's links. They come back in [Port.Options].
	InputOptions, OutputOptions any
}

// Count is a range of link counts. The zero value allows none.
type Count struct{ Min, Max int }

// The usual link counts.
var (
	One       = Count{1, 1}
	Optional  = Count{0, 1}
	OneOrMore = AtLeast(1)
	Any       = AtLeast(0)
)

// AtLeast returns the count that has no upper bound.
func AtLeast(n int) Count { return Count{n, math.MaxInt} }

// Zero asks for a real 0 in an int option whose zero value means its default,
// as in RowGenerator{Records: stage.Zero}.
const Zero = option.Zero

// Pair is one entry of an option that is an ordered mapping.
type Pair struct{ Name, Value string }

// Planning is what a stage knows when it plans.
type Planning struct {
	// Flow and Stage are their names.
	Flow, Stage string
	// Inputs are the primary inputs in link order, and then the references.
	Inputs []Port
	// Outputs are the links that leave, in link order, but for the Rejects.
	Outputs, Rejects []Port
	// Variables are the flow's parameters.
	Variables Variables
	// Env is nil during validation, which must not open a file or a connection.
	Env Env
	// Findings are nil, except in a part of a source; see [Parts].
	Findings []byte
}

// Port is a link as one of its stages sees it.
type Port struct {
	// Link is the link's name, and Stage that of the stage at its other end.
	Link, Stage string
	Kind        link.Kind
	// Schema is what an input carries. For an output it is the declared schema,
	// or nil. It must not be changed; see [schema.Schema.Downstream].
	Schema *schema.Schema
	// Options has the type of [Info.InputOptions] or [Info.OutputOptions].
	Options any
}

// Plan is what a stage will do.
type Plan struct {
	// Outputs has the schema of the batches that the stage emits on each output.
	// The engine maps it, by name or by source, onto a link's declared schema; a
	// stage that fills the declared schema itself gives that very pointer. During
	// validation an entry may be nil, for a schema that only the data can tell.
	Outputs []*schema.Schema
	// Columns, if set, finds the column of an output that a declared field
	// names. A stage sets it if it knows more names than its schema shows, such
	// as Link.COLUMN for two columns that are called the same.
	Columns func(output int, name string) (int, error)
	// Rejects is nil unless the stage fills its reject links itself. Then it has
	// a schema for each, and they are emitted to as the outputs that follow Outputs.
	Rejects []*schema.Schema

	// Needs has an entry for each input. Nil means that all are row-wise.
	Needs []Need
	// InputOrder lists the inputs in the order the stage takes them. Nil means
	// the references first, and then the primary inputs, each in link order.
	InputOrder []int

	// Ignores, if set, names the columns of an input whose values the stage never
	// reads. It is for a stage that rejects no row of that input.
	Ignores func(input int) []int
	// Omit, if set, is told before Start which columns of an output nothing reads.
	// The stage must still check their values, but may emit any in their place.
	Omit func(output int, columns []int)

	// Start is called once, after every stage has planned and before any row moves.
	// It may return [ErrEnough] with its operator, to take no rows at all.
	Start func() (Operator, error)

	// Parts lets a cluster read a source side by side, Shares write a target so, and
	// Halves shrink a keyed stage's input before moving it. All are optional.
	Parts  *Parts
	Shares *Shares
	Halves *Halves
}

// EmitOnAll returns Outputs for a stage that emits one schema on every output.
func (p *Planning) EmitOnAll(s *schema.Schema) []*schema.Schema {
	outputs := make([]*schema.Schema, len(p.Outputs))
	for i := range outputs {
		outputs[i] = s
	}
	return outputs
}

// Need is what a stage requires of one input. It is plain data, so that a plan
// can be stored, or cut into fragments for a cluster.
type Need struct {
	// Ordered makes the engine give the stage one batch at a time, in input order.
	Ordered bool `json:"ordered,omitempty"`
	// Holds says that the stage emits nothing on its outputs while it takes this input.
	Holds bool `json:"holds,omitempty"`
	// Keys names the columns whose equal values one operator must see together.
	Keys []Key `json:"keys,omitempty"`
	// Emits, on the first input of a keyed stage, lets a cluster put together what
	// several operators emit. Without it, one operator takes all rows.
	Emits Order `json:"emits,omitempty"`
	// AllRows says that one operator must see every row.
	AllRows bool `json:"all_rows,omitempty"`
}
