package host

import (
	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/python/columns"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/schema"
)

// Output gathers the rows for one link. A row is Begin, a Set for each attribute, and End.
type Output struct {
	// From has, for each row, the input row that it stems from; or its own number if the script runs once.
	From []int32
	// Items has a job step's rows as they were emitted.
	Items [][]Attribute

	sink    *Sink
	link    Link
	fields  []*field
	byName  map[string]*field
	pending []*field // those set in the current row
	item    []Attribute
	batch   batch.Batch
}

// field holds only the values that the script set, so that one which passes through untouched costs nothing.
type field struct {
	*columns.Writer
	value  py.Value // in the current row
	setIn  []int32  // the row of each value
	finish *cast.Cast

	source        int // the input column that passes through, or -1
	pass          *cast.Cast
	rows          []int32
	taken, merged batch.Column
}

func newOutput(sink *Sink, link Link, mistakes *mistake.List) *Output {
	out := &Output{sink: sink, link: link, byName: map[string]*field{}}
	if link.Schema == nil {
		return out
	}
	input := byname.Of(sink.script.Input)
	for _, declared := range link.Schema.Fields {
		f, err := newField(sink.script, input, declared)
		mistakes.Absorb(declared.At, "field "+declared.Name+": ", err)
		out.fields, out.byName[declared.Name] = append(out.fields, f), f
	}
	out.batch.Columns = make([]*batch.Column, len(out.fields))
	return out
}

func newField(script *Script, input *byname.Fields, declared *schema.Field) (f *field, err error) {
	f = &field{source: -1}
	if declared.Derivation != "" {
		return nil, mistake.Mistake{Message: "a script computes no derivation; a Transformer does"}
	}
	if f.Writer, err = columns.NewWriter(declared); err != nil {
		return nil, err
	}
	if f.finish, err = cast.New(f.Field, declared); err != nil {
		return nil, err
	}
	switch {
	case declared.Source != "" && !script.PassThrough:
		return nil, mistake.Mistake{Message: "source needs pass_through: true"}
	case declared.Source != "":
		if f.source, err = input.Find(declared.Source); err != nil {
			return nil, err
		}
	case script.PassThrough:
		f.source = input.Index(declared.Name)
	}
	if f.source >= 0 {
		passed := f.Field.Clone()
		passed.Rounding, passed.Format = declared.Rounding, declared.Format
		// Types that never convert are no mistake, as long as the script sets the field in every row.
		if f.pass, err = cast.New(script.Input.Fields[f.source], passed); err != nil {
			f.pass = nil
		}
	}
	return f, nil
}

func (o *Output) reset() {
	o.From = o.From[:0]
	for _, f := range o.fields {
		f.Column.Reset(f.Column.Kind, 0)
		f.setIn = f.setIn[:0]
	}
}

// Begin starts a row.
func (o *Output) Begin() {
	for _, f := range o.pending {
		f.value = nil
	}
	o.pending, o.item = o.pending[:0], nil
}

// Set gives the row an attribute. It raises if the link has no such field.
func (o *Output) Set(name string, v py.Value) {
	if o.sink.script.Attributes != nil {
		o.item = append(o.item, NewAttribute(name, v))
	}
	if o.link.Schema == nil {
		return
	}
	// Rows tend to set the same fields in the same order, and the last row's are still behind the pending ones.
	var f *field
	if n := len(o.pending); n < cap(o.pending) {
		f = o.pending[:n+1][n]
	}
	if f == nil || f.Field.Name != name {
		f = o.field(name)
	}
	if f.value == nil {
		o.pending = append(o.pending, f)
	}
	f.value = v
}

// field raises if the link has none of that name.
func (o *Output) field(name string) *field {
	f := o.byName[name]
	if f == nil {
		i := o.link.Schema.Index(name)
		if i < 0 {
			panic(NoSuchField(py.ValueError, "the output", name, o.link.Schema.Names()))
		}
		f = o.fields[i]
		o.byName[name] = f
	}
	return f
}

// NoSuchField is the exception for a name that an item or link lacks.
func NoSuchField(class *py.Type, owner, name string, known []string) *py.Exception {
	return class.Errorf("%s has no column %q%s", owner, name, mistake.Hint(name, known))
}

// End adds the row, which stems from the given input row. A value that does not fit becomes a fault.
func (o *Output) End(inputRow int) {
	row := len(o.From)
	if !o.sink.script.PerRow {
		inputRow = row
	}
	py.CheckItems(row)
	o.From = append(o.From, int32(inputRow))
	if o.sink.script.Attributes != nil {
		o.Items = append(o.Items, o.item)
	}
	for _, f := range o.pending {
		o.write(f, f.value, inputRow)
		f.setIn = append(f.setIn, int32(row))
	}
}

func (o *Output) write(f *field, v py.Value, inputRow int) {
	if err := f.Append(v); err != nil {
		o.sink.Faults = append(o.sink.Faults, batch.Fault{Row: inputRow, Column: f.Field.Name, Reason: err.Error()})
		f.Column.AppendNull()
	}
}

// SetColumn sets a field in the rows at some positions of those that [Output.EndRows] is about to add.
// Values has a row for each of the input's, or is nil if all are NULL.
func (o *Output) SetColumn(field int, values *batch.Column, inputRows, positions []int32) {
	f := o.fields[field]
	f.rows = f.rows[:0]
	for _, position := range positions {
		f.setIn, f.rows = append(f.setIn, int32(len(o.From))+position), append(f.rows, inputRows[position])
	}
	switch {
	case values == nil:
		for range positions {
			f.Column.AppendNull()
		}
	case len(positions) == values.Len:
		f.Column.AppendRange(values, 0, values.Len)
	default:
		f.Column.AppendRows(values, f.rows)
	}
}

// EndRows adds a row for each of the given input rows.
func (o *Output) EndRows(inputRows []int32) { o.From = append(o.From, inputRows...) }

// Name returns a row's key. It raises unless that is a str.
func Name(key py.Value) string {
	name, ok := key.(py.Str)
	if !ok {
		panic(py.TypeError.Errorf("the keys of a row must be str, not %s", py.TypeName(key)))
	}
	return string(name)
}

// Batch returns the rows as the link declares them, and adds to the sink's faults. It is valid until the
// next [Sink.Begin]. The input is needed only for pass_through.
func (o *Output) Batch(in *batch.Batch) *batch.Batch {
	o.batch.Len = len(o.From)
	rowForRow := in != nil && in.Len == len(o.From)
	for row, from := range o.From {
		rowForRow = rowForRow && int(from) == row
	}
	var faults []batch.Fault
	for i, f := range o.fields {
		values := f.Column
		if len(f.setIn) < len(o.From) {
			values, faults = o.complete(f, in, rowForRow, faults)
		}
		o.batch.Columns[i], faults = f.finish.Apply(values, faults)
	}
	for _, fault := range faults {
		fault.Row = int(o.From[fault.Row])
		o.sink.Faults = append(o.sink.Faults, fault)
	}
	return &o.batch
}

// complete fills the rows in which the script did not set a field.
func (o *Output) complete(f *field, in *batch.Batch, rowForRow bool, faults []batch.Fault) (*batch.Column, []batch.Fault) {
	if f.pass != nil && len(f.setIn) == 0 && rowForRow {
		return f.pass.Apply(in.Columns[f.source], faults)
	}
	f.rows = append(f.rows[:0], o.From...)
	for _, row := range f.setIn {
		f.rows[row] = -1
	}
	set := f.Column.Len
	if f.pass != nil {
		var passed *batch.Column
		f.taken.Take(in.Columns[f.source], f.rows)
		passed, faults = f.pass.Apply(&f.taken, faults)
		f.Column.AppendRange(passed, 0, passed.Len)
	}
	for row, from := range f.rows {
		if f.rows[row] = -1; f.pass != nil {
			f.rows[row] = int32(set + row)
		} else if f.source >= 0 && from >= 0 && !in.Columns[f.source].IsNull(int(from)) {
			input := o.sink.script.Input.Fields[f.source]
			faults = append(faults, batch.Fault{
				Row: row, Column: f.Field.Name,
				Reason: "the script left it unset, and the input's " + input.TypeName() + " cannot pass through as " + f.Field.TypeName(),
			})
		}
	}
	for i, row := range f.setIn {
		f.rows[row] = int32(i)
	}
	f.merged.Take(f.Column, f.rows)
	return &f.merged, faults
}
