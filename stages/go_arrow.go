package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/arrowin"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// MapRecords returns a stage that turns each batch of rows into another, as
// Arrow records. The results have the columns of output, in its order, or those
// of the input if output is nil, in any Arrow type that converts to the field.
//
// The function is lent its record, and calls Retain to keep it. The stage
// releases the result, unless that is the very record it lent; nil stands for no
// rows. An error fails the run, and so does a value that does not fit. Calls
// come one at a time, in input order, unless the stage's option parallel is set.
func MapRecords(output *schema.Schema, transform func(ctx context.Context, in arrow.Record) (arrow.Record, error)) stage.Type {
	info := stage.Info{Name: "Go MapRecords", Summary: "Makes Arrow records with a Go function.", Outputs: stage.One}
	return newGoFunc(info, func(p *stage.Planning) (stage.ProcessorFunc, *schema.Schema, error) {
		lent := p.Inputs[0].Schema.Arrow()
		emitted := cmp.Or(output, p.Inputs[0].Schema.Downstream())
		importer := arrowin.New(emitted)
		return func(t stage.Task, in *batch.Batch) error {
			record := in.Clone().Record(lent)
			defer record.Release()
			result, err := transform(t.Context(), record)
			if result != nil && result != record {
				defer result.Release()
			}
			if err != nil || result == nil {
				return err
			}
			out, faults, err := importNamed(importer, emitted, result)
			switch {
			case err != nil:
				return err
			case len(faults) > 0:
				return fmt.Errorf("the function's result: %s", faults[0])
			case out.Len > 0:
				t.Emit(0, out, nil)
			}
			return nil
		}, emitted.Downstream(), emitted.Validate()
	})
}

// importNamed refuses a record whose columns would land under other names.
func importNamed(importer *arrowin.Importer, s *schema.Schema, record arrow.Record) (*batch.Batch, []batch.Fault, error) {
	for i, f := range s.Fields[:min(len(s.Fields), int(record.NumCols()))] {
		if name := record.ColumnName(i); !strings.EqualFold(name, f.Name) {
			return nil, nil, fmt.Errorf("got a record whose column %d is %s, want %s", i+1, name, f.Name)
		}
	}
	return importer.Import(record)
}

// FromRecords returns a source of the rows of an Arrow reader, with the schema
// that [schema.FromArrow] gives. A value that its field cannot hold, such as a
// timestamp with nanoseconds, rejects the row. The reader serves one run, and
// the caller releases it afterwards.
func FromRecords(reader array.RecordReader) stage.Type {
	var used atomic.Bool
	info := stage.Info{Name: "Go Record Source", Summary: "Reads rows from an Arrow reader.", Outputs: stage.One, Rejects: stage.Optional}
	return &goType{info, func(p *stage.Planning) (*stage.Plan, error) {
		if reader == nil {
			return nil, errors.New("got nil, want a record reader")
		}
		s, err := schema.FromArrow(reader.Schema())
		return &stage.Plan{
			Outputs: []*schema.Schema{s},
			Start: func() (stage.Operator, error) {
				if used.Swap(true) {
					return nil, errors.New("an earlier run has used up the record reader")
				}
				return &recordSource{reader: reader, schema: s, batchRows: int64(p.Env.BatchRows())}, nil
			},
		}, err
	}}
}

type recordSource struct {
	reader    array.RecordReader
	schema    *schema.Schema
	batchRows int64
	from, end int64 // the unclaimed rows of the reader's current record
	ended     bool
}

// claim returns the next slice of a record, or nil at the end.
func (s *recordSource) claim() arrow.Record {
	for s.from == s.end {
		if s.ended = s.ended || !s.reader.Next(); s.ended {
			return nil
		}
		s.from, s.end = 0, s.reader.Record().NumRows()
	}
	from := s.from
	s.from = min(s.end, from+s.batchRows)
	return s.reader.Record().NewSlice(from, s.from)
}

func (s *recordSource) NewReader() (stage.Reader, error) {
	importer := arrowin.New(s.schema)
	var claimed arrow.Record
	return readerFuncs{
		claim: func() (bool, error) {
			if claimed = s.claim(); claimed == nil {
				return false, s.reader.Err()
			}
			return true, nil
		},
		read: func(t stage.Task) error {
			defer claimed.Release()
			out, faults, err := importNamed(importer, s.schema, claimed)
			if err == nil {
				t.Reject(faults...)
				t.Emit(0, out, nil)
			}
			return err
		},
	}, nil
}

// ToRecords returns a target that hands the rows, in input order, to a function
// as an Arrow reader. The reader is valid during the call, and a record until
// the next one unless the function calls Retain.
//
// If the run fails before the last row, the reader ends with an error. An error
// from the function fails the run, and a function that returns nil early needs
// no more rows.
func ToRecords(consume func(reader array.RecordReader) error) stage.Type {
	info := stage.Info{Name: "Go Record Target", Summary: "Hands rows to a Go function as an Arrow reader.", Inputs: stage.One}
	return &goType{info, func(p *stage.Planning) (*stage.Plan, error) {
		return planHandoff(func(h *handoff) error {
			return consume(&handoffReader{handoff: h, schema: p.Inputs[0].Schema.Arrow()})
		}), nil
	}}
}

// handoffReader counts no references, because the garbage collector owns its records.
type handoffReader struct {
	handoff *handoff
	schema  *arrow.Schema
	record  arrow.Record
}

func (r *handoffReader) Retain()               {}
func (r *handoffReader) Release()              {}
func (r *handoffReader) Schema() *arrow.Schema { return r.schema }
func (r *handoffReader) Record() arrow.Record  { return r.record }
func (r *handoffReader) Err() error            { return r.handoff.err }

func (r *handoffReader) Next() bool {
	if r.record = nil; r.handoff.next() {
		r.record = r.handoff.batch.Clone().Record(r.schema)
	}
	return r.record != nil
}
