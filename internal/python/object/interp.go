package object

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

	"go.starlark.net/starlark"
)

const (
	maxDepth = 1000 // CPython's default recursion limit
	// maxBytes bounds the size of one str or bytes.
	maxBytes = 256 << 20
	// maxItems bounds the length of one list, tuple, dict or set.
	maxItems = 50_000_000
	// checkEvery is the number of steps between looks at the limits.
	checkEvery = 1 << 16
)

// Limits stop a runaway script. They apply to each [Interp.Run]; zero means no limit.
type Limits struct {
	Steps uint64
	Time  time.Duration
	// Memory bounds how far the process's live heap may grow.
	Memory uint64
}

// Position is a line of one of a program's sources.
type Position struct{ Source, Line int32 }

// Frame is one line of a traceback.
type Frame struct {
	Function string
	At       Position
}

// Interp is the state of one thread of Python execution.
type Interp struct {
	// Stack holds the operands and arguments of the operations under way.
	Stack []Value
	// At is the position of the latest operation.
	At     Position
	Limits Limits
	// Print receives what the script prints.
	Print func(text string)
	// Files is the only folder that open reaches; if it is nil, open is refused.
	Files *os.Root
	// FormatException gives the text of a traceback.
	FormatException func(*Exception) string
	// Handling is the exception that the innermost running except clause caught.
	Handling *Exception

	ctx        context.Context
	thread     *starlark.Thread
	frames     []Frame // each holds a function's name and its caller's position
	resumedAt  int     // len(frames) when the running generator was resumed
	steps      uint64
	started    time.Time
	heapAtRun  uint64
	locals     map[any]any
	closers    []func() error
	generators generators
	growing    growingTexts
}

// NewInterp returns an interpreter that stops when ctx is done. The caller must Close it.
func NewInterp(ctx context.Context) *Interp {
	in := &Interp{ctx: ctx, Print: func(string) {}, FormatException: (*Exception).Summary, locals: map[any]any{}}
	in.thread = in.newThread()
	return in
}

func (in *Interp) newThread() *starlark.Thread {
	thread := &starlark.Thread{OnMaxSteps: func(t *starlark.Thread) {
		t.Steps = 0
		in.checkLimits()
	}}
	thread.SetMaxExecutionSteps(checkEvery)
	return thread
}

// Thread returns the Starlark thread on which programs are loaded.
func (in *Interp) Thread() *starlark.Thread { return in.thread }

// Local returns the interpreter's one T, which library modules keep their state in.
func Local[T any](in *Interp) *T {
	state, ok := in.locals[(*T)(nil)].(*T)
	if !ok {
		state = new(T)
		in.locals[(*T)(nil)] = state
	}
	return state
}

// OnClose has Close call fn.
func (in *Interp) OnClose(fn func() error) { in.closers = append(in.closers, fn) }

// Close ends unfinished generators and closes the files that scripts left open.
func (in *Interp) Close() (err error) {
	in.generators.stopAll()
	for _, fn := range in.closers {
		err = errors.Join(err, fn())
	}
	in.closers = nil
	return err
}

// Tick counts one turn of a loop that runs in Go, where Starlark counts no steps.
func (in *Interp) Tick() {
	if in.thread.Steps += 2; in.thread.Steps >= checkEvery {
		in.thread.OnMaxSteps(in.thread)
	}
}

func (in *Interp) checkLimits() {
	// Most runs end before their first check, and so never read the clock.
	if in.steps == 0 {
		in.started, in.heapAtRun = time.Now(), liveHeap()
	}
	in.steps += checkEvery
	switch limits := in.Limits; {
	case in.ctx.Err() != nil:
		panic(&Abort{Cause: context.Cause(in.ctx)})
	case limits.Steps > 0 && in.steps > limits.Steps:
		panic(LimitReached("the script took more than %d steps; look for an endless loop, or raise max_steps", limits.Steps))
	case limits.Time > 0 && time.Since(in.started) > limits.Time:
		panic(TimedOut(limits.Time))
	case limits.Memory > 0 && liveHeap() > in.heapAtRun+limits.Memory:
		panic(LimitReached("the script holds more than %d MiB of memory", limits.Memory>>20))
	}
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// Sleep pauses, within the time limit.
func (in *Interp) Sleep(d time.Duration) {
	in.checkLimits()
	if in.Limits.Time > 0 && time.Since(in.started)+d > in.Limits.Time {
		panic(TimedOut(in.Limits.Time))
	}
	select {
	case <-time.After(d):
	case <-in.ctx.Done():
		in.checkLimits()
	}
}

// Abort ends a script in a way that it cannot catch.
type Abort struct {
	Cause error
	Trace []Frame
}

func (a *Abort) Error() string { return a.Cause.Error() }
func (a *Abort) Unwrap() error { return a.Cause }

// ErrUnsupported marks what CPython can do and the embedded engine cannot.
var ErrUnsupported = errors.New("the embedded engine does not support")

// Unsupported refuses the thing described.
func Unsupported(format string, args ...any) *Abort {
	return &Abort{Cause: fmt.Errorf("%w %s; use engine: cpython", ErrUnsupported, fmt.Sprintf(format, args...))}
}

// LimitReached stops a runaway script.
func LimitReached(format string, args ...any) *Abort {
	return &Abort{Cause: fmt.Errorf(format, args...)}
}

// TimedOut stops a script that has used up its time.
func TimedOut(limit time.Duration) *Abort {
	return LimitReached("the script ran for more than %v; look for an endless loop, or raise timeout", limit)
}

// CheckBytes stops a script that is about to build text of the given size.
func CheckBytes(size int) {
	if size > maxBytes {
		panic(LimitReached("the script builds a value of more than %d MiB", maxBytes>>20))
	}
}

// CheckItems stops a script that is about to build a collection of the given length.
func CheckItems(count int) {
	if count > maxItems {
		panic(LimitReached("the script builds a collection of more than %d items", maxItems))
	}
}

// Run calls fn, which may do anything that raises, under fresh limits. Its error is an
// [*Exception] or an [*Abort].
func (in *Interp) Run(fn func()) (err error) {
	in.steps, in.thread.Steps, in.At = 0, 0, Position{}
	defer func() {
		switch r := recover().(type) {
		case nil:
			return
		case *Exception:
			in.trace(r)
			err = r
		case *Abort:
			r.Trace, err = in.Traceback(), r
		case runtime.Error: // a fault of ours must not bring down the program that embeds us
			abort := Unsupported("this use of Python (%v)", r)
			abort.Trace, err = in.Traceback(), abort
		default:
			panic(r)
		}
		in.Stack, in.frames, in.Handling = in.Stack[:0], in.frames[:0], nil
	}()
	fn()
	return nil
}

// Try calls fn and returns the exception that it raised, if any.
func (in *Interp) Try(fn func()) (caught *Exception) {
	operands, depth, at, handling := len(in.Stack), len(in.frames)-in.resumedAt, in.At, in.Handling
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Exception:
			in.trace(r)
			in.Stack, in.frames, in.At, in.Handling = in.Stack[:operands], in.frames[:in.resumedAt+depth], at, handling
			caught = r
		default:
			panic(r)
		}
	}()
	fn()
	return nil
}

// Catch calls fn and reports whether it raised an exception of the given class. Others pass.
func (in *Interp) Catch(class *Type, fn func()) bool {
	e := in.Try(fn)
	if e != nil && !e.class.Extends(class) {
		panic(e)
	}
	return e != nil
}

// trace records where e was first raised. Frames are not popped by a panic, so they are still there.
func (in *Interp) trace(e *Exception) {
	if e.Trace == nil {
		e.Trace = in.Traceback()
		if e != in.Handling {
			e.context = in.Handling
		}
	}
}

// Traceback returns the running functions, outermost first, each with the line it has reached.
func (in *Interp) Traceback() []Frame {
	trace := slices.Clone(in.frames)
	for i := range trace {
		trace[i].At = in.At
		if i+1 < len(trace) {
			trace[i].At = in.frames[i+1].At
		}
	}
	return trace
}

// translate turns the one error that Starlark's own instructions can give, a variable read before
// it is assigned, into Python's. Lowered names have the form "name#scope" and columns hold the source.
func (in *Interp) translate(err error) error {
	var failure *starlark.EvalError
	if !errors.As(err, &failure) || !strings.HasSuffix(failure.Msg, "referenced before assignment") {
		return Unsupported("this use of Python (%v)", err)
	}
	at := failure.CallStack.At(0).Pos
	in.At = Position{Source: at.Col - 1, Line: at.Line}
	name, scope, _ := strings.Cut(strings.Fields(failure.Msg)[2], "#")
	return Unbound(name, scope == "")
}

// Unbound is the error of reading a variable that has no value.
func Unbound(name string, global bool) *Exception {
	if global {
		return NameError.Errorf("name '%s' is not defined", name)
	}
	return unboundLocalError.Errorf("cannot access local variable '%s' where it is not associated with a value", name)
}
