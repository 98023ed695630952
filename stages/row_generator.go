package stages

import (
	"errors"
	"fmt"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/generate"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(RowGenerator{}) }

// RowGenerator makes up rows for the schema of its output link.
type RowGenerator struct {
	Records    int    `option:"records" default:"10" help:"How many rows to make."`
	SchemaFile string `option:"schema_file,path" help:"A data definition, or DataStage's schema file (.schema or .json), whose fields the output link starts with."`
}

const generatedValuesDoc = `Each field's generator options say what it holds. The values are the same in every run, at any number of workers.

| Type | With no options |
|---|---|
| Numbers, BIT | 0, 1, 2 and so on up to the type's greatest value, then 0 again |
| DATE | 1960-01-01, then a day later in each row |
| TIME | 00:00:00, then a second later |
| TIMESTAMP | 1960-01-01 00:00:00, then a day and a second later |
| CHAR, NCHAR | One character across the field, stepping through a-z, 0-9 and A-Z |
| Other text | The same, with a length that grows from 1 to the field's, or to 32 |
| Binary | Like text, with the bytes from 00 to ff |

A negative ` + "`cycle_increment`" + ` counts down to ` + "`cycle_limit`" + `. Random values lie between the first value above and ` +
	"`random_limit`" + `, which is the type's greatest unless set. Random fields with no seed differ from each other by their names.`

// Info describes the stage type.
func (RowGenerator) Info() stage.Info {
	return stage.Info{
		Name:    "Row Generator",
		Summary: "Makes up rows for the schema of its output link.",
		Doc:     generatedValuesDoc,
		Outputs: stage.One,
	}
}

// Plan fills the declared schema.
func (g RowGenerator) Plan(p *stage.Planning) (*stage.Plan, error) {
	declared := p.Outputs[0].Schema
	if declared == nil || len(declared.Fields) == 0 {
		return nil, fmt.Errorf("link %s has no schema; declare the fields to generate on it", p.Outputs[0].Link)
	}
	values, err := generate.New(declared.Fields)
	if err := errors.Join(err, atLeast("records", g.Records, 0)); err != nil {
		return nil, err
	}
	start := func(first, end stage.Position) (stage.Operator, error) {
		const morselBytes = 256 << 10
		rows := max(1, min(p.Env.BatchRows(), morselBytes/max(1, values.Width())))
		return readRanges(int(end.Line-first.Line), rows, func() (rangeReader, error) {
			out := batch.New(declared)
			return func(t stage.Task, from, to int) error {
				out.Len = to - from
				values.Fill(out.Columns, first.Line+int64(from), out.Len)
				t.Emit(0, out, nil)
				return nil
			}, nil
		}), nil
	}
	total := int64(g.Records)
	return &stage.Plan{
		Outputs: []*schema.Schema{declared},
		Start:   func() (stage.Operator, error) { return start(stage.Position{}, stage.Position{Line: total}) },
		Parts: &stage.Parts{Bytes: min(total, 1<<32) * int64(values.Width()), Start: start, Cut: func(n int) ([]stage.Position, error) {
			bounds := make([]stage.Position, n+1)
			for i := range bounds {
				bounds[i].Line = min(total, int64(i)*(total/int64(n)+1))
			}
			return bounds, nil
		}},
	}, nil
}

// rangeReader emits the rows numbered from to to-1.
type rangeReader func(t stage.Task, from, to int) error

// readRanges is the producer of a source whose rows can be reached by number.
func readRanges(total, rowsEach int, newReader func() (rangeReader, error)) stage.Producer {
	claimed := 0
	return stage.ProducerFunc(func() (stage.Reader, error) {
		read, err := newReader()
		var from, to int
		return readerFuncs{
			claim: func() (bool, error) {
				from, to = claimed, claimed+min(rowsEach, total-claimed)
				claimed = to
				return from < to, nil
			},
			read: func(t stage.Task) error { return read(t, from, to) },
		}, err
	})
}

// readerFuncs is two functions that serve as a [stage.Reader].
type readerFuncs struct {
	claim func() (bool, error)
	read  func(t stage.Task) error
}

func (r readerFuncs) Claim() (bool, error)    { return r.claim() }
func (r readerFuncs) Read(t stage.Task) error { return r.read(t) }
