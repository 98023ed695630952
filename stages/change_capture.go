package stages

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/change"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(ChangeCapture{}) }

// ChangeCapture tells how the rows of its second input differ from those of its first.
type ChangeCapture struct {
	Comparison
	CodeColumn string   `option:"code_column" default:"change_code" help:"The name of the TINYINT column for the code."`
	Keep       []string `option:"keep" choices:"copy,insert,delete,edit" help:"The kinds of row to emit; all but copy if not given."`
}

// Comparison is the options that Change Capture and Difference share.
type Comparison struct {
	Keys   []string `option:"keys" help:"The columns that identify a row: a name that both inputs have, or before = after. If not given, all columns but the values."`
	Values []string `option:"values" help:"The columns whose change is an edit; all but the keys if not given. After a name may stand caseless."`
	ChangeCodes
}

// ChangeCodes are the codes for the kinds of change.
type ChangeCodes struct {
	CopyCode   int `option:"copy_code" default:"0" help:"The code of a row that is the same before and after."`
	InsertCode int `option:"insert_code" default:"1" help:"The code of a row that exists only after."`
	DeleteCode int `option:"delete_code" default:"2" help:"The code of a row that exists only before."`
	EditCode   int `option:"edit_code" default:"3" help:"The code of a row whose values differ."`
}

// The kinds of change, by which their names and codes are listed.
const (
	changeCopy = iota
	changeInsert
	changeDelete
	changeEdit
)

var changeNames = []string{"copy", "insert", "delete", "edit"}

func (c ChangeCodes) list() ([]int, error) {
	codes := []int{c.CopyCode, c.InsertCode, c.DeleteCode, c.EditCode}
	for kind, code := range codes {
		if code != int(int8(code)) || slices.Index(codes, code) != kind {
			return nil, fmt.Errorf("option %s_code: got %d, want a number from -128 to 127 that no other code has", changeNames[kind], code)
		}
	}
	return codes, nil
}

// Info describes the stage type.
func (ChangeCapture) Info() stage.Info {
	return stage.Info{
		Name:    "Change Capture",
		Summary: "Tells which rows were inserted, deleted or edited between two inputs.",
		Doc: "The first link is the before image and the second the after image. Neither need be sorted, and neither may have a key twice. " +
			"The output has the after image's columns and the code, in key order; a deleted row has its values from before. NULL equals NULL.",
		Inputs: stage.Count{Min: 2, Max: 2}, Outputs: stage.One,
	}
}

// Plan gives the output the after image's columns and the code.
func (c ChangeCapture) Plan(p *stage.Planning) (*stage.Plan, error) {
	if len(c.Keep) == 0 {
		c.Keep = changeNames[changeInsert:]
	}
	return c.plan(p, c.CodeColumn, c.Keep)
}

func (c Comparison) plan(p *stage.Planning, codeColumn string, keep []string) (*stage.Plan, error) {
	before, after := p.Inputs[0], p.Inputs[1]
	codes, codesErr := c.list()
	values, err := key.Parse(after.Schema, "values", c.Values)
	if err != nil {
		return nil, err
	}
	if len(c.Keys) == 0 {
		c.Keys = fieldsAt(after.Schema, columnsExcept(after.Schema, key.Columns(values))).Names()
	}
	pairing, err := change.Pair(before, after, c.Keys, 1)
	if err := errors.Join(codesErr, err); err != nil {
		return nil, err
	}
	if len(values) == 0 {
		values = key.Of(after.Schema, columnsExcept(after.Schema, key.Columns(pairing.Keys))...)
		err = pairing.NoneLeftOut(0)
	}
	for i, value := range values {
		values[i].Field = pairing.Schema.Fields[value.Column]
	}
	if err := errors.Join(err, pairing.Has(0, key.Columns(values))); err != nil {
		return nil, fmt.Errorf("%w; give both links the same columns, or list the values to compare", err)
	}
	out, err := withNewColumns(pairing.Schema, "code_column", &schema.Field{Name: codeColumn, Type: schema.TinyInt})
	return &stage.Plan{
		Outputs: p.EmitOnAll(out),
		Needs:   pairing.Needs,
		Start: func() (stage.Operator, error) {
			newEmitter := func() change.Emitter {
				return (&changeCoder{values: key.NewEncoder(values), codes: codes, keep: keep, width: len(out.Fields) - 1}).emit
			}
			if slices.Contains(keep, changeNames[changeCopy]) {
				return converting{pairing.Start(p.Env, newEmitter), pairing.Mappings}, nil
			}
			return converting{pairing.StartSifted(p.Env, key.Columns(values), newEmitter), pairing.Mappings}, nil
		},
	}, err
}

type changeCoder struct {
	values *key.Encoder
	codes  []int
	keep   []string
	width  int

	rows  []int32
	coded batch.Column
	out   batch.Batch
}

func (c *changeCoder) emit(t stage.Task, rows *batch.Batch, pairs []change.Rows) error {
	values := c.values.Encode(rows)
	c.rows = c.rows[:0]
	c.coded.Reset(schema.KindInt8, 0)
	for _, pair := range pairs {
		kind, row := changeEdit, pair.After
		switch {
		case pair.Before < 0:
			kind = changeInsert
		case pair.After < 0:
			kind, row = changeDelete, pair.Before
		case bytes.Equal(values.Bytes(pair.Before), values.Bytes(pair.After)):
			kind = changeCopy
		}
		if slices.Contains(c.keep, changeNames[kind]) {
			c.rows = append(c.rows, int32(row))
			batch.Append(&c.coded, int8(c.codes[kind]))
		}
	}
	c.out.Take(&batch.Batch{Len: rows.Len, Columns: rows.Columns[:c.width]}, c.rows)
	t.Emit(0, sideBySide(&c.out, &c.coded), nil)
	return nil
}
