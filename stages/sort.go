package stages

import (
	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Sort{}) }

// Sort orders rows by their keys. Rows with equal keys keep their input order.
type Sort struct {
	Keys      []string `option:"keys,required" help:"The columns to sort by. After a name may stand asc or desc, nulls first or nulls last, and caseless."`
	Nulls     string   `option:"nulls" default:"first" choices:"first,last" help:"Where NULL goes, in either direction, for keys that do not say."`
	Caseless  bool     `option:"caseless" help:"Whether all text keys ignore letter case."`
	Unique    bool     `option:"unique" help:"Whether only the first row of each key is kept."`
	KeyChange string   `option:"key_change" help:"The name of a TINYINT column to add, which is 1 on the first row of each key and 0 on the rest."`
}

// Info describes the stage type.
func (Sort) Info() stage.Info {
	return stage.Info{
		Name:    "Sort",
		Summary: "Orders rows by their keys, and keeps the input order among equal ones.",
		Doc: "Text orders by character code, without its trailing blanks. Rows that do not fit in memory are sorted on disk. " +
			"No other stage needs a Sort before it.",
		Inputs: stage.One, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Plan gives the output the input's columns, and the key-change column.
func (s Sort) Plan(p *stage.Planning) (*stage.Plan, error) {
	in := p.Inputs[0].Schema
	parts, err := key.ParseOrder(in, s.Keys, key.Part{NullsLast: s.Nulls == "last", Caseless: s.Caseless})
	if err != nil {
		return nil, err
	}
	out := in.Downstream()
	if s.KeyChange != "" {
		if out, err = withNewColumns(in, "key_change", &schema.Field{Name: s.KeyChange, Type: schema.TinyInt}); err != nil {
			return nil, err
		}
	}
	need := key.Need(parts, true)
	need.Emits = stage.InKeyOrder
	return &stage.Plan{
		Outputs: p.EmitOnAll(out),
		Needs:   []stage.Need{need},
		Start: func() (stage.Operator, error) {
			operator := sorter.NewOperator(p.Env, in, parts, 1)
			if s.Unique || s.KeyChange != "" {
				operator.NewEmitter = s.newEmitter
			}
			return operator, nil
		},
	}, nil
}

func (s Sort) newEmitter() sorter.Emitter {
	var changes batch.Column
	var firsts batch.Batch
	return func(t stage.Task, m *sorter.Morsel) error {
		rows, starts := m.Rows(), m.Starts()
		if s.KeyChange != "" {
			changes.Reset(schema.KindInt8, rows.Len)
			clear(changes.Data)
			for _, row := range starts {
				changes.Data[row] = 1
			}
			rows = sideBySide(rows, &changes)
		}
		if s.Unique {
			firsts.Take(rows, starts)
			rows = &firsts
		}
		t.Emit(0, rows, nil)
		return nil
	}
}
