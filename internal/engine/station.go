package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/stage"
)

// maxDeferred is how many InOrder functions a morsel may queue at one stage
// before it waits for its turn.
const maxDeferred = 8

// station is one stage on one worker. It is the stage's [stage.Task].
type station struct {
	*worker
	node      *node
	input     int // -1 at the root, which reads
	processor stage.Processor
	turnstile *turnstile
	wires     []*wire // by output; nil where this input sends nothing
	rejects   rejects
	chain     *chain // that starts here, if any

	// The morsels in which the station last passed its turnstile, and last
	// finished all its stations.
	passedIn, finishedIn int64
	deferred             []func() error

	// The state of one call.
	in       *batch.Batch // the input; at the root, the emitted batch
	emitted  []emission
	origin   stage.Origin
	firstRow *int64        // rows that a source read before this batch, once it is its turn
	halted   error         // what the engine last returned to the stage, if anything
	offClock time.Duration // spent waiting, or downstream
}

type emission struct {
	wire  *wire
	batch *batch.Batch
	from  []int32
}

func (w *worker) newStation(n *node, input int, reach []*plan.Edge) *station {
	s := &station{worker: w, node: n, input: input, turnstile: w.turnstiles[n], passedIn: -1, finishedIn: -1}
	leaving := n.Leaving()
	s.wires = make([]*wire, len(leaving))
	for i, edge := range reach { // reach is all of leaving, or its tail
		target := edge.Target()
		s.wires[len(leaving)-len(reach)+i] = &wire{
			edge: edge, stats: w.links[edge], next: w.newStation(w.nodes[edge.To], target.Index, target.Reach()),
		}
	}
	s.rejects.connect(s)
	return s
}

// produce reads the claimed morsel and sends it on.
func (s *station) produce(reader stage.Reader, claimErr error) error {
	if claimErr != nil {
		return s.judge(s.node, claimErr)
	}
	return s.call(nil, true, func() error { return reader.Read(s) })
}

// receive processes a batch and sends the result on. Last says that this morsel
// brings the stage no more batches.
func (s *station) receive(in *batch.Batch, last bool) error {
	if s.node.Need(s.input).Ordered {
		if err := s.takeTurn(); err != nil {
			return err
		}
	}
	if !s.wants(s.node) {
		return nil
	}
	if s.chain != nil {
		if out := s.chain.run(s.ctx, in); out != nil {
			return s.chain.exit.carry(out, last)
		}
	}
	if s.processor == nil {
		if err := s.createProcessor(); err != nil {
			return s.judge(s.node, err)
		}
	}
	s.node.Received.Add(int64(in.Len))
	return s.call(in, last, func() error { return s.processor.Process(s, in) })
}

func (s *station) createProcessor() error {
	s.node.creating.Lock()
	defer s.node.creating.Unlock()
	return s.node.call(func() (err error) {
		s.processor, err = s.node.operator.(stage.Consumer).NewProcessor(s.input)
		return err
	})
}

// call runs the stage's code and then deals with what it emitted and rejected.
func (s *station) call(in *batch.Batch, last bool, do func() error) error {
	s.in, s.halted, s.offClock = in, nil, 0
	start := time.Now()
	err := guard.Call(do)
	s.node.Time.Add(int64(time.Since(start) - s.offClock))
	if s.halted != nil {
		s.reset()
		return unlessUnwanted(s.halted)
	}
	err = s.noteEnough(s.node, err)
	if sendErr := s.send(last && err == nil, true); sendErr != nil {
		return unlessUnwanted(sendErr)
	}
	if err != nil {
		return s.judge(s.node, s.node.blame(err))
	}
	return nil
}

// errUnwanted ends a stage's call after a failure that turned out not to count.
var errUnwanted = errors.New("no more rows are wanted")

func unlessUnwanted(err error) error {
	if errors.Is(err, errUnwanted) {
		return nil
	}
	return err
}

// pass ends the morsel's turn at this stage.
func (s *station) pass() error {
	if s.passedIn == s.morsel {
		return nil
	}
	deferred := s.deferred
	s.passedIn, s.deferred = s.morsel, nil
	return s.turnstile.pass(s.morsel, deferred)
}

// finish ends the morsel's turn at this stage and all after it.
func (s *station) finish() error {
	if s.finishedIn == s.morsel {
		return nil
	}
	if s.finishedIn = s.morsel; s.chain != nil { // nothing waits for a turn within it
		return s.chain.exit.next.finish()
	}
	if err := s.pass(); err != nil {
		return err
	}
	for _, w := range s.wires {
		if w != nil {
			if err := w.next.finish(); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeTurn waits for the morsel's turn, and runs what it has deferred.
func (s *station) takeTurn() error {
	if err := s.turnstile.await(s.morsel); err != nil {
		return err
	}
	deferred := s.deferred
	s.deferred = nil
	return runAll(deferred)
}

// aside runs engine work in the middle of the stage's call, off the stage's clock.
func (s *station) aside(do func() error) error {
	if s.halted == nil {
		start := time.Now()
		if s.halted = context.Cause(s.ctx); s.halted == nil {
			s.halted = do()
		}
		s.offClock += time.Since(start)
	}
	return s.halted
}

// Context implements [stage.Task].
func (s *station) Context() context.Context { return s.ctx }

// Morsel implements [stage.Task].
func (s *station) Morsel() int64 { return s.morsels + s.morsel }

// Locate implements [stage.Task].
func (s *station) Locate(origin stage.Origin) { s.origin = origin }

// Reject implements [stage.Task].
func (s *station) Reject(faults ...batch.Fault) {
	s.rejects.faults = append(s.rejects.faults, faults...)
}

// Flush implements [stage.Task].
func (s *station) Flush() error {
	return s.aside(func() error { return s.send(false, s.input < 0) })
}

// AwaitTurn implements [stage.Task].
func (s *station) AwaitTurn() error { return s.aside(s.takeTurn) }

// InOrder implements [stage.Task]. Functions wait for the morsel's end where they
// can, so that they never hold up the stage's other work.
func (s *station) InOrder(do func() error) error {
	s.deferred = append(s.deferred, func() error { return s.node.call(do) })
	if len(s.deferred) >= maxDeferred || s.turnstile.isTurn(s.morsel) {
		return s.AwaitTurn()
	}
	return s.halted
}

// Emit implements [stage.Task]. A breach of the contract panics in the stage's own call.
func (s *station) Emit(output int, out *batch.Batch, from []int32) {
	if s.input < 0 && (s.in == nil || s.in.Len < out.Len) {
		s.in = out
	}
	if out.Len == 0 {
		return
	}
	if output < 0 || output >= len(s.wires) || s.wires[output] == nil {
		panic(fmt.Sprintf("Emit on output %d, which the stage does not have or holds back", output))
	}
	w := s.wires[output]
	fields := w.edge.Emitted.Fields
	if len(out.Columns) != len(fields) || from != nil && len(from) != out.Len {
		panic(fmt.Sprintf("Emit of %d columns and %d rows, with %d input rows named, for the schema %s",
			len(out.Columns), out.Len, len(from), w.edge.Emitted))
	}
	for i, kind := range w.kinds() {
		if c := out.Columns[i]; c.Len != out.Len || c.Kind != kind {
			panic(fmt.Sprintf("Emit of a column that is not %d values of %s", out.Len, fields[i]))
		}
	}
	s.emitted = append(s.emitted, emission{w, out, from})
}
