// Package embedded runs scripts in this process, on the interpreter of packages lower and object.
// It gives them the host's names: _input, output, _ctx, log, INPUT_DATA and localVariable.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/machine"
	"github.com/penstock-etl/penstock/internal/python/host"
	"github.com/penstock-etl/penstock/internal/python/lower"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
)

type engine struct {
	script  *host.Script
	program *lower.Program
}

// New compiles a script whose sources are parsed. Its error has every mistake in them.
func New(script *host.Script) (host.Engine, error) {
	unit := lower.Unit{
		Setup: script.Setup.Tree, Script: script.Body.Tree, Builtins: stdlib.Builtins(), Import: stdlib.Import,
		Given:       slices.DeleteFunc(slices.Clone(host.Names), func(name string) bool { return name == "output" }),
		Shared:      []string{"output"},
		Splice:      script.Splice,
		CPythonOnly: []string{"INPUT_TABLE"},
	}
	for _, v := range script.Variables {
		unit.Given = append(unit.Given, v.Token)
	}
	e := &engine{script: script}
	var mistakes []lower.Mistake
	e.program, mistakes = lower.Compile(unit)
	var errs []error
	for _, m := range mistakes {
		errs = append(errs, fmt.Errorf("%s: %w", e.source(m.At).At(int(m.At.Line)), m.Cause))
	}
	return e, errors.Join(errs...)
}

func (e *engine) source(at py.Position) host.Source {
	if at.Source == lower.SetupSource {
		return e.script.Setup
	}
	return e.script.Body
}

// The default limits. A step is one instruction of the virtual machine, of which a line takes about five.
const (
	rowSteps        = 200_000_000
	runSteps        = 2_000_000_000
	stepsPerBulkRow = 20_000
)

func (e *engine) limits(oneRow bool, bulkRows int) py.Limits {
	limits := py.Limits{
		Steps: runSteps + stepsPerBulkRow*uint64(bulkRows), Time: e.script.TimeLimit(oneRow),
		Memory: machine.Memory() / 2, // stops a loop that appends for ever before it takes the machine down
	}
	if e.script.MaxSteps > 0 {
		limits.Steps = uint64(e.script.MaxSteps)
	} else if oneRow {
		limits.Steps = rowSteps
	}
	return limits
}

func (e *engine) Start(ctx context.Context, sink *host.Sink) (_ host.Worker, err error) {
	w := &worker{engine: e, sink: sink, in: py.NewInterp(ctx)}
	defer func() {
		if err != nil {
			err = errors.Join(err, w.Close())
		}
	}()
	w.in.Print, w.in.Limits, w.decimals = sink.Print, e.limits(false, 0), decimal.StateOf(w.in)
	w.in.FormatException = func(raised *py.Exception) string { return w.traced(raised.Summary(), raised.Trace, nil).Traceback() }
	if e.script.Dir != "" {
		if w.in.Files, err = os.OpenRoot(e.script.Dir); err != nil {
			return nil, err
		}
	}
	if w.instance, err = e.program.Load(w.in); err != nil {
		return nil, err
	}
	if err := w.in.Run(w.setUp); err != nil {
		return nil, w.failure(err)
	}
	return w, nil
}

// failure turns what [py.Interp.Run] returned into the form that both engines share.
func (w *worker) failure(err error) *host.Failure {
	var trace []py.Frame
	message, cause := err.Error(), error(nil)
	if raised, ok := errors.AsType[*py.Exception](err); ok {
		trace = raised.Trace
		_ = w.in.Run(func() { message = raised.Summary() }) // if __str__ fails too, the plain message will do
	} else if abort, ok := errors.AsType[*py.Abort](err); ok {
		trace, cause = abort.Trace, abort.Cause
	}
	return w.traced(message, trace, cause)
}

func (w *worker) traced(message string, trace []py.Frame, cause error) *host.Failure {
	var frames []host.Frame
	for _, frame := range trace {
		name := frame.Function[strings.LastIndexByte(frame.Function, '.')+1:]
		frames = append(frames, host.Frame{File: w.source(frame.At).Name, Line: int(frame.At.Line), Function: name})
	}
	return w.script.NewFailure(message, frames, cause)
}
