package stage

import (
	"context"
	"errors"

	"github.com/penstock-etl/penstock/batch"
)

// Operator is a stage during one run. It is a [Consumer] if the stage has
// inputs, and a [Producer] if it has none or holds rows back. If it is also an
// [io.Closer], it is closed once the stage has ended or the run has failed,
// before any commit.
type Operator any

// Consumer takes the rows of a stage's inputs.
type Consumer interface {
	// NewProcessor returns one worker's processor for an input. Calls do not
	// overlap each other, but other processors may be at work. The inputs before
	// this one have ended.
	NewProcessor(input int) (Processor, error)
}

// Processor takes batches on one worker.
type Processor interface {
	// Process handles a batch of at least one row. The batch is borrowed until
	// what this call emits has been sent on, so its columns may be emitted as they are.
	Process(t Task, in *batch.Batch) error
}

// Finisher is a [Consumer] that acts when an input ends.
type Finisher interface {
	// Finish is called once for each input, even an empty one, when no processor
	// is at work and every [Task.InOrder] function has run.
	Finish(ctx context.Context, input int) error
}

// Producer hands out rows as morsels: a source's, or those that a stage held
// until its inputs ended.
type Producer interface {
	// NewReader returns one worker's reader. Calls do not overlap each other.
	NewReader() (Reader, error)
}

// Reader reads morsels on one worker. A morsel should be one batch that fits
// the processor's cache: some thousand rows, or 256 KB.
type Reader interface {
	// Claim takes the next morsel, or reports that none is left. Claims of all
	// readers happen one at a time and set the order of the rows, so Claim
	// should do little and leave the work to Read.
	Claim() (bool, error)
	// Read emits the claimed morsel, beside other readers. It is called for
	// every claim, so it may wait for the Read of an earlier one, as long as that
	// signals before its first Flush.
	Read(t Task) error
}

// Task is a stage's handle on the morsel in hand. It is valid for one call of
// Process or Read, on that goroutine.
type Task interface {
	// Context ends when the run does.
	Context() context.Context
	// Morsel numbers the morsel. Of two morsels that reach a stage, the earlier
	// in input order has the lower number; numbers may be skipped. The batches of
	// one morsel arrive in order, at one processor.
	Morsel() int64

	// Emit queues a batch for an output. It is sent on when the call returns, or
	// by Flush, and must stay unchanged until then.
	//
	// For each row of out, from gives the input row that it stems from, in
	// ascending order. Nil means row for row or, if the lengths differ, unknown.
	// Readers pass nil, and emit one batch (on any outputs) between flushes.
	Emit(output int, out *batch.Batch, from []int32)
	// Reject marks rows of the input batch, or of the batch that a Reader emits,
	// as bad. They may come in any order; a row's first fault counts. The engine
	// takes whatever stems from them out of the queued batches and sends the
	// rows down the reject link. Without one, the first of them fails the run.
	Reject(faults ...batch.Fault)
	// Locate tells where the rows of a Reader's batch came from, for errors and
	// the reject link. It holds until the next flush.
	Locate(origin Origin)
	// Flush sends the queued batches on now, so that their buffers can be reused.
	// Rows before the last one emitted can no longer be rejected. Return its
	// error at once, unchanged.
	Flush() error

	// AwaitTurn waits until every earlier morsel has left this stage. From then
	// until the call returns, no other processor of the stage is past its own
	// AwaitTurn. Return its error at once, unchanged.
	AwaitTurn() error
	// InOrder runs a function after those of earlier morsels and calls, and never
	// beside another of this stage. It does not wait, unless many are queued, so
	// the function may run later on another goroutine and must own what it uses.
	// Return its error at once, unchanged.
	InOrder(do func() error) error
}

// Origin tells where the rows of a batch came from. It is asked only about bad
// rows, before the Read that gave it goes on.
type Origin interface {
	// Place returns a row's file, or table, and the line on which it starts.
	Place(row int) (file string, line int64)
	// Record returns a row as it was found.
	Record(row int) string
}

// ErrEnough is what Process returns when the stage wants no more rows. What it
// has emitted is still sent on, and sources that feed nothing else stop early.
var ErrEnough = errors.New("the stage needs no more rows")

// ProcessorFunc is a function that serves as a [Processor].
type ProcessorFunc func(t Task, in *batch.Batch) error

// Process calls the function.
func (f ProcessorFunc) Process(t Task, in *batch.Batch) error { return f(t, in) }

// ConsumerFunc is a function that serves as a [Consumer].
type ConsumerFunc func(input int) (Processor, error)

// NewProcessor calls the function.
func (f ConsumerFunc) NewProcessor(input int) (Processor, error) { return f(input) }

// ProducerFunc is a function that serves as a [Producer].
type ProducerFunc func() (Reader, error)

// NewReader calls the function.
func (f ProducerFunc) NewReader() (Reader, error) { return f() }

// Observer is an [Operator] with work of its own, such as printing rows, for
// which it may want rows that no stage downstream does.
type Observer interface {
	// WantsRows may be called at any time, from any goroutine.
	WantsRows() bool
}
