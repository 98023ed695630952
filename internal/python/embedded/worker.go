package embedded

import (
	"errors"
	"iter"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/python/columns"
	"github.com/penstock-etl/penstock/internal/python/host"
	"github.com/penstock-etl/penstock/internal/python/lower"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
)

type worker struct {
	*engine
	sink     *host.Sink
	in       *py.Interp
	instance *lower.Instance

	input, output, rows *lower.Cell
	context             *scriptContext
	// inputItem and outputItem serve row after row, unless setup's names could keep hold of them.
	inputItem, outputItem *item
	rowModel              *py.Dict   // the keys of a row of INPUT_DATA
	gathered              []py.Value // the rows of INPUT_DATA, until the script runs
	readers               []columns.Reader
	decimals              *decimal.State
	restoreDecimals       func()
	run                   run
}

// run is the state of one run of the script.
type run struct {
	row                       int
	started, emitted, dropped bool
	pushedOutput              *py.Dict // as it was when last pushed
}

func (w *worker) attributeItem(attributes []host.Attribute, owner string) *item {
	it := newItem(&layout{})
	for _, a := range attributes {
		it.SetAttr(a.Name, a.Value(w.decimals))
	}
	it.readOnly, it.owner, it.known = true, owner, it.names
	return it
}

func (w *worker) setUp() {
	s, set := w.script, func(name string, v py.Value) *lower.Cell {
		cell := w.instance.Variable(name)
		cell.Value = v
		return cell
	}
	var variables []host.Attribute
	for _, v := range s.Variables {
		set(v.Token, v.Value(w.decimals))
		variables = append(variables, v.Attribute)
	}
	set("localVariable", w.attributeItem(variables, "localVariable"))
	set("log", &logger{w: w})
	w.context = &scriptContext{w: w, items: map[string]*item{}}
	set("_ctx", w.context)

	noRow := w.attributeItem(nil, "_input, which holds a row only in mode: row,")
	if s.Attributes != nil {
		noRow = w.attributeItem(s.Attributes, "")
	}
	outputs := &layout{}
	if fields := s.OutputSchema(); fields != nil {
		outputs = &layout{names: fields.Names(), known: fields.Names(), owner: "the output"}
	}
	w.input, w.output, w.rows = set("_input", noRow), set("output", newItem(&layout{})), set("INPUT_DATA", py.None)
	if w.outputItem = newItem(outputs); s.Input != nil {
		names := s.ReadSchema().Names()
		w.inputItem = newItem(&layout{names: names, known: s.Input.Names(), owner: "the input", readOnly: true})
		w.rowModel = &py.Dict{}
		for _, name := range names {
			w.rowModel.Set(py.Str(name), py.None)
		}
	}
	w.instance.Setup()
	w.context.lasting, w.context.items = w.context.items, map[string]*item{}
	w.restoreDecimals = w.decimals.Snapshot()
}

func (w *worker) open(in *batch.Batch) {
	w.readers = w.readers[:0]
	for _, column := range w.script.Reads {
		w.readers = append(w.readers, columns.NewReader(w.script.Input.Fields[column], in.Columns[column], w.decimals))
	}
}

func (w *worker) load(row int) []py.Value {
	values := w.inputItem.values
	for slot, read := range w.readers {
		values[slot] = read(row)
	}
	return values
}

func (w *worker) EachRow(in *batch.Batch) error {
	return w.SomeRows(in, func(yield func(int) bool) {
		for row := 0; row < in.Len && yield(row); {
			row++
		}
	})
}

// SomeRows runs the script for the rows that package compile leaves to it.
func (w *worker) SomeRows(in *batch.Batch, rows iter.Seq[int]) error {
	w.open(in)
	w.in.Limits = w.limits(true, 0)
	row := 0
	runRow := func() {
		if w.script.Setup.Tree != nil {
			w.inputItem = newItem(w.inputItem.layout)
		}
		if values := w.load(row); w.script.WantsRows {
			w.rows.Value = py.NewList([]py.Value{w.rowModel.WithValues(values)})
		}
		w.input.Value = w.inputItem
		w.runScript(row)
	}
	for row = range rows {
		if err := w.in.Run(runRow); err != nil {
			failure := w.failure(err)
			if failure.Cause != nil && w.sink.Rejecting {
				return failure
			}
			if !w.sink.Raise(row, failure) {
				break
			}
		}
	}
	return nil
}

func (w *worker) Gather(in *batch.Batch) error {
	w.open(in)
	for row := range in.Len {
		w.gathered = append(w.gathered, w.rowModel.WithValues(w.load(row)))
	}
	return nil
}

func (w *worker) Once() error {
	if w.script.Input != nil {
		w.rows.Value = py.NewList(w.gathered)
	}
	w.in.Limits, w.gathered = w.limits(false, len(w.gathered)), nil
	err := w.in.Run(func() { w.runScript(0) })
	if w.rows.Value = py.None; err != nil {
		return w.failure(err)
	}
	return nil
}

func (w *worker) runScript(row int) {
	w.run = run{row: row, started: true}
	w.restoreDecimals()
	if len(w.context.items) > 0 {
		clear(w.context.items)
	}
	switch old := w.outputItem; {
	case old.owner == "":
		w.outputItem = newItem(&layout{})
	case w.script.Setup.Tree != nil:
		w.outputItem = newItem(old.layout)
	default:
		clear(old.values)
	}
	w.output.Value = w.outputItem
	w.emitReturned(w.call())
	output := w.output.Value
	switch {
	case w.run.dropped:
	case !py.IsNone(output) && bool(output.Truth()) && (w.run.pushedOutput == nil || !py.Equal(snapshot(output), w.run.pushedOutput)):
		w.emit(output, 0)
	case w.script.PassThrough && !w.run.emitted:
		w.emit(nothingSet, 0)
	}
}

// call runs the script. One that runs once may end with sys.exit(), as a program of its own would.
func (w *worker) call() (returned py.Value) {
	if w.script.PerRow {
		return w.instance.Script()
	}
	raised := w.in.Try(func() { returned = w.instance.Script() })
	if raised != nil && (!raised.Class().Extends(py.SystemExit) || len(raised.Args) > 0 && bool(raised.Args[0].Truth())) {
		panic(raised)
	}
	return returned
}

var nothingSet = &item{layout: &layout{}}

func (w *worker) emitReturned(rows py.Value) {
	if py.IsNone(rows) {
		return
	}
	w.run.emitted = true
	if !holdsRows(rows) {
		w.push(rows, 0)
		return
	}
	for row := range py.Each(rows) {
		w.push(row, 0)
	}
}

// holdsRows reports whether what a script returned is a collection of rows, and not one row.
func holdsRows(v py.Value) bool {
	_, isLazy := v.(*py.Iterator)
	_, isSequence := py.AsSequence(v)
	_, isText := v.(py.Str)
	return isLazy || isSequence || py.TypeOf(v).Lookup("__iter__") != nil && !py.IsMapping(v) && !isText && !py.IsBytes(v)
}

// snapshot records a row so as to tell later whether it has changed. What can change in place is kept as text.
func snapshot(row py.Value) *py.Dict {
	d := &py.Dict{}
	d.Update(row)
	for name, v := range d.All() {
		if _, isSequence := py.AsSequence(v); isSequence || py.IsBytes(v) || py.TypeOf(v).Extends(py.DictType) {
			d.Set(name, py.Str(py.Repr(v)))
		}
	}
	return d
}

func (w *worker) push(row py.Value, link int) {
	if !w.run.started {
		panic(py.RuntimeError.Errorf("setup cannot push rows"))
	}
	w.emit(row, link)
	if w.run.emitted = true; py.Is(row, w.output.Value) {
		w.run.pushedOutput = snapshot(row)
	}
}

func (w *worker) emit(row py.Value, link int) {
	if len(w.sink.Outputs) == 0 {
		return
	}
	out := w.sink.Outputs[link]
	switch out.Begin(); r := row.(type) {
	case *py.Dict:
		for key, v := range r.All() {
			out.Set(host.Name(key), v)
		}
	case *item:
		for slot, v := range r.values {
			if v != nil {
				out.Set(r.names[slot], v)
			}
		}
	default:
		panic(py.TypeError.Errorf("a row must be a dict or an item, not %s", py.TypeOf(row).Name))
	}
	out.End(w.run.row)
}

func (w *worker) Close() error {
	err := w.in.Close()
	if w.in.Files != nil {
		err = errors.Join(err, w.in.Files.Close())
	}
	return err
}
