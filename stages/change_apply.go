package stages

import (
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/change"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(ChangeApply{}) }

// ChangeApply makes the after image from the before image and the output of Change Capture.
type ChangeApply struct {
	Keys       []string `option:"keys,required" help:"The columns that identify a row: a name that both inputs have, or before = change."`
	CodeColumn string   `option:"code_column" default:"change_code" help:"The column of the changes that has the code."`
	OnConflict string   `option:"on_conflict" default:"fail" choices:"fail,apply" help:"What to do with an insert of a key that exists, or another change to one that does not. Apply writes or deletes the row all the same."`
	ChangeCodes
}

// Info describes the stage type.
func (ChangeApply) Info() stage.Info {
	return stage.Info{
		Name:    "Change Apply",
		Summary: "Applies the output of Change Capture to the before image.",
		Doc: "The first link is the before image and the second the changes. Neither need be sorted, and neither may have a key twice. " +
			"The output has the before image's columns, in key order.",
		Inputs: stage.Count{Min: 2, Max: 2}, Outputs: stage.One,
	}
}

// Plan gives the output the before image's columns.
func (c ChangeApply) Plan(p *stage.Planning) (*stage.Plan, error) {
	before, changes := p.Inputs[0], p.Inputs[1]
	codes, codesErr := c.list()
	code, codeErr := listedColumns(changes.Schema, "code_column", []string{c.CodeColumn})
	pairing, err := change.Pair(before, changes, c.Keys, 0)
	if err := errors.Join(codesErr, codeErr, err); err != nil {
		return nil, err
	}
	if err := pairing.Has(1, columnsExcept(before.Schema, nil)); err != nil {
		return nil, err
	}
	// Both inputs get the code, which is NULL for the before image.
	codeField := &schema.Field{Name: c.CodeColumn, Type: schema.BigInt, Nullable: true}
	pairing.Mappings[0].Add(codeField, -1)
	codeAt := pairing.Mappings[1].Add(codeField, code[0])
	return &stage.Plan{
		Outputs: p.EmitOnAll(pairing.Schema),
		Needs:   pairing.Needs,
		Start: func() (stage.Operator, error) {
			operator := pairing.Start(p.Env, func() change.Emitter {
				return (&changeApplier{ChangeApply: c, pairing: pairing, codes: codes, codeAt: codeAt}).emit
			})
			return converting{operator, pairing.Mappings}, nil
		},
	}, nil
}

type changeApplier struct {
	ChangeApply
	pairing *change.Pairing
	codes   []int
	codeAt  int

	rows []int32
	out  batch.Batch
}

func (c *changeApplier) emit(t stage.Task, rows *batch.Batch, pairs []change.Rows) (failure error) {
	c.rows = c.rows[:0]
	for _, pair := range pairs {
		row, err := c.apply(rows, pair)
		if err != nil {
			failure = fmt.Errorf("the change for %s: %w", key.Describe(c.pairing.Keys, rows, pair.After), err)
			break
		}
		if row >= 0 {
			c.rows = append(c.rows, int32(row))
		}
	}
	c.out.Take(&batch.Batch{Len: rows.Len, Columns: rows.Columns[:len(c.pairing.Schema.Fields)]}, c.rows)
	t.Emit(0, &c.out, nil)
	return failure
}

// apply returns the row that stays, or -1.
func (c *changeApplier) apply(rows *batch.Batch, pair change.Rows) (int, error) {
	if pair.After < 0 {
		return pair.Before, nil
	}
	codes := rows.Columns[c.codeAt]
	if codes.IsNull(pair.After) {
		return -1, fmt.Errorf("column %s: got NULL, want one of %v", c.CodeColumn, c.codes)
	}
	code := batch.Values[int64](codes)[pair.After]
	switch kind := slices.Index(c.codes, int(code)); {
	case kind < 0:
		return -1, fmt.Errorf("column %s: got %d, want one of %v", c.CodeColumn, code, c.codes)
	case c.OnConflict == "fail" && kind == changeInsert && pair.Before >= 0:
		return -1, errors.New("it inserts a key that exists; set on_conflict to apply to allow that")
	case c.OnConflict == "fail" && kind != changeInsert && pair.Before < 0:
		return -1, fmt.Errorf("there is no row to %s; set on_conflict to apply to allow that", changeNames[kind])
	case kind == changeDelete:
		return -1, nil
	}
	return pair.After, nil
}
