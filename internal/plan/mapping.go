package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// bind settles what the link carries, given what its stage emits on that output.
func (e *Edge) bind(output int) error {
	e.Carried = e.Declared
	if e.Emitted == nil || e.Emitted == e.Declared {
		return nil
	}
	if e.Declared == nil {
		if err := e.Emitted.Validate(); err != nil {
			return err
		}
		e.Carried = e.Emitted.Downstream()
		return nil
	}
	var mistakes mistake.List
	e.Sources = make([]int, len(e.Declared.Fields))
	emitted, derived := byname.Of(e.Emitted), map[[2]string]int{}
	for i, own := range slices.Backward(e.Emitted.Fields) {
		if own.Derivation != "" {
			derived[[2]string{own.Name, own.Derivation}] = i + 1
		}
	}
	for i, f := range e.Declared.Fields {
		source := derived[[2]string{f.Name, f.Derivation}] - 1 // a stage that computes it emits a field with the same one
		var err error
		if f.Derivation == "" {
			source, err = e.findColumn(emitted, output, cmp.Or(f.Source, f.Name))
		}
		switch {
		case f.Derivation != "" && source < 0:
			mistakes.Addf(f.At, "%s", NoDerivation(f, e.From))
			continue
		case err == nil:
			_, err = cast.New(e.Emitted.Fields[source], f)
		case f.Default != nil && f.Source == "" && !mistake.IsAmbiguous(err):
			source, err = -1, nil
		}
		e.Sources[i] = source
		mistakes.Absorb(f.At, "field "+f.Name+": ", err)
	}
	return mistakes.Err()
}

// NoDerivation words the mistake of a derivation that the stage would not compute.
func NoDerivation(f *schema.Field, n *Node) string {
	return "field " + f.Name + ": a " + n.TypeName + " stage computes no derivation; a Transformer does"
}

// findColumn finds an emitted column by its name, or as Link.COLUMN.
func (e *Edge) findColumn(emitted *byname.Fields, output int, name string) (int, error) {
	if e.From.Plan.Columns != nil && !e.Reject {
		return e.From.Plan.Columns(output, name)
	}
	if emitted.Index(name) < 0 {
		for _, input := range e.From.Inputs {
			linkName := input.Name[strings.LastIndex(input.Name, "/")+1:]
			if column, qualified := strings.CutPrefix(name, linkName+"."); qualified {
				return emitted.Find(column)
			}
		}
	}
	return emitted.Find(name)
}

// Mapper turns the batches that a stage emits into those that a link carries.
// It reuses its buffers, so each worker needs its own.
type Mapper struct {
	columns []mappedColumn
	out     batch.Batch
}

type mappedColumn struct {
	source   int
	cast     *cast.Cast
	constant *batch.Column // one row, if there is no source
	repeated batch.Column
}

// NewMapper returns a mapper for a bound link whose Sources are not nil.
func (e *Edge) NewMapper() (*Mapper, error) {
	m := &Mapper{columns: make([]mappedColumn, len(e.Sources))}
	m.out.Columns = make([]*batch.Column, len(e.Sources))
	for i, source := range e.Sources {
		c, f := &m.columns[i], e.Carried.Fields[i]
		var err error
		if c.source = source; source < 0 {
			c.constant, err = text.ParseValue(f, *f.Default)
		} else {
			c.cast, err = cast.New(e.Emitted.Fields[source], f)
		}
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

// Map returns the carried form of a batch, which may share its columns, and
// appends a fault for each value that does not fit.
func (m *Mapper) Map(in *batch.Batch, faults []batch.Fault) (*batch.Batch, []batch.Fault) {
	m.out.Len = in.Len
	for i := range m.columns {
		c := &m.columns[i]
		if c.source >= 0 {
			m.out.Columns[i], faults = c.cast.Apply(in.Columns[c.source], faults)
			continue
		}
		if c.repeated.Len != in.Len {
			c.repeated.Repeat(c.constant, 0, in.Len)
		}
		m.out.Columns[i] = &c.repeated
	}
	return &m.out, faults
}

// CheckDefaults reports the defaults that are no value of their field.
func CheckDefaults(s *schema.Schema) error {
	var mistakes mistake.List
	for _, f := range s.Fields {
		if f.Default != nil {
			_, err := text.ParseValue(f, *f.Default)
			mistakes.Absorb(f.At, "field "+f.Name+": default: ", err)
		}
	}
	return mistakes.Err()
}
