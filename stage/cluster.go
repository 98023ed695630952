package stage

import (
	"context"

	"github.com/penstock-etl/penstock/schema"
)

// Key is one column of a [Need]'s key, with its order.
type Key struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending,omitempty"`
	NullsLast  bool   `json:"nulls_last,omitempty"`
	Caseless   bool   `json:"caseless,omitempty"`
}

// Order is the order in which a keyed stage emits its rows.
type Order string

// The orders that a cluster can restore.
const (
	// InKeyOrder is the order of the keys, which all inputs have.
	InKeyOrder Order = "keys"
	// InInputOrder is the order of the first input. Each row that the stage emits
	// stems from one row of that input, and has all its columns. Other inputs are
	// only consulted, so every operator may be given all their rows.
	InInputOrder Order = "input"
	// InputAfterInput is like InInputOrder, but then come the rows that stem from no
	// row of the first input, in the order of the second, and so on. The columns of
	// an input that a row does not stem from are NULL.
	InputAfterInput Order = "inputs"
)

// PlaceColumn is what a cluster adds to the first input of a stage that emits
// [InInputOrder], to bring its rows back into that order. For [InputAfterInput]
// each further input gets one too, with its number after the name.
const PlaceColumn = "$place"

// Parts is how several processes share the reading of a source.
type Parts struct {
	// Bytes estimates the size of all rows.
	Bytes int64
	// Fingerprint changes when positions would no longer mean the same rows.
	Fingerprint string
	// Findings are what planning learnt by reading all rows, such as a schema. Each
	// part finds them in its [Planning], and need not read so much again.
	Findings []byte
	// Cut returns the n+1 bounds of n parts in input order. A part may be empty.
	Cut func(n int) ([]Position, error)
	// Start takes the place of [Plan.Start], to read from one bound to the next.
	Start func(from, to Position) (Operator, error)
}

// Position is a place between two rows of a source. The source says what its members mean.
type Position struct {
	File   int   `json:"file,omitempty"`
	Offset int64 `json:"offset,omitempty"`
	Line   int64 `json:"line,omitempty"`
}

// Halves cuts a stage that has one input and emits [InKeyOrder] in two.
type Halves struct {
	// Schema is that of the rows between the halves. The bytes of its first column
	// are the key, and order as it does.
	Schema *schema.Schema
	// First takes any share of the input. Second takes all of First's rows for
	// some keys, and emits what the whole stage would for those.
	First, Second func() (Operator, error)
}

// Shares is how the tasks of a cluster share the writing of a target. A task may
// be attempted several times, so what it does must count only once it is collected.
type Shares struct {
	// Begin takes the place of [Plan.Start] on the driver, before any task runs.
	Begin func() (*Collector, error)
	// Start takes its place in each attempt, which has an empty folder that the
	// driver can read, and the collector's Brief. It can stage nothing through its [Env].
	Start func(folder string, brief []byte) (Operator, error)
	// Replays says that only the driver can tell which rows are bad. An attempt
	// then has no reject link, and emits all its rows on output 0.
	Replays bool
}

// Collector is the driver's side of [Shares].
type Collector struct {
	// Brief is what the attempts need to know. It may hold secrets.
	Brief []byte
	// Collect takes the folder of one attempt at each task, in input order.
	Collect func(ctx context.Context, folders []string) error
	// Replay, with [Shares.Replays], is the operator that then takes all rows.
	Replay Operator
}
