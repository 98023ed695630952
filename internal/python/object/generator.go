package object

import (
	"errors"
	"iter"
	"runtime"
	"sync"
)

// GeneratorType is the type of generator expressions and of what generator functions return.
var GeneratorType = iteratorType("generator")

// generators tracks the coroutines behind an interpreter's generator functions, each of which holds
// a goroutine until it is finished or stopped.
type generators struct {
	live  map[*coroutine]struct{}
	yield func(Value) bool // of the running one

	mu        sync.Mutex
	abandoned []*coroutine // reported by the garbage collector
}

type coroutine struct {
	stop func()
}

var errAbandoned = &Abort{Cause: errors.New("generator abandoned")}

func (g *generators) stopAbandoned() {
	g.mu.Lock()
	abandoned := g.abandoned
	g.abandoned = nil
	g.mu.Unlock()
	for _, c := range abandoned {
		c.stop()
		delete(g.live, c)
	}
}

func (g *generators) stopAll() {
	for c := range g.live {
		c.stop()
	}
	g.live = nil
}

// Yield hands v to whoever is iterating over the running generator.
func (in *Interp) Yield(v Value) {
	yield, at := in.generators.yield, in.At
	if !yield(v) {
		panic(errAbandoned)
	}
	in.generators.yield, in.At = yield, at
}

// WithinGenerator runs part of a generator, from which a StopIteration must not escape as such.
func (in *Interp) WithinGenerator(fn func() Value) (v Value) {
	if in.Catch(StopIteration, func() { v = fn() }) {
		panic(RuntimeError.Errorf("generator raised StopIteration"))
	}
	return v
}

// YieldFrom yields each item of an iterable, and returns what a generator among those returned.
func (in *Interp) YieldFrom(iterable Value) Value {
	it := Iter(iterable)
	for item := range Each(it) {
		in.Yield(item)
	}
	if it.result == nil || *it.result == nil {
		return None
	}
	return *it.result
}

func (in *Interp) newGenerator(f *Function, args []Value) Value {
	g := &in.generators
	g.stopAbandoned()
	var result Value
	resume, stop := iter.Pull(func(yield func(Value) bool) {
		defer func() {
			if r := recover(); r != nil && r != errAbandoned {
				panic(r)
			}
		}()
		g.yield = yield
		result = in.WithinGenerator(func() Value { return in.Exec(f.code, args) })
	})
	c := &coroutine{stop: stop}
	if g.live == nil {
		g.live = map[*coroutine]struct{}{}
	}
	g.live[c] = struct{}{}

	// A suspended generator is in the middle of Starlark calls, so it has its own thread and operands.
	thread, operands, running := in.newThread(), []Value(nil), false
	swap := func() {
		in.thread, thread = thread, in.thread
		in.Stack, operands = operands, in.Stack
		running = !running
	}
	generator := NewIterator(GeneratorType, func() Value {
		if running {
			panic(ValueError.Errorf("generator already executing"))
		}
		in.Tick()
		outerYield, outerDepth, caller := g.yield, in.resumedAt, in.pushFrame(f.Name)
		in.resumedAt = len(in.frames)
		swap()
		defer func() { swap(); g.yield, in.resumedAt = outerYield, outerDepth }()
		v, more := resume()
		in.popFrame(caller)
		if !more {
			delete(g.live, c)
		}
		return v
	})
	generator.result = &result
	runtime.AddCleanup(generator, func(c *coroutine) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.abandoned = append(g.abandoned, c)
	}, c)
	return generator
}

func init() { GeneratorType.Lacks = "send throw close" }
