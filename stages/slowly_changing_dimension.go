package stages

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/change"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(SlowlyChangingDimension{}) }

// SlowlyChangingDimension brings a dimension table up to date, with or without history.
type SlowlyChangingDimension struct {
	Keys         []string `option:"keys,required" help:"The business key: a name that both sides have, or input = dimension."`
	SurrogateKey string   `option:"surrogate_key,required" help:"The dimension's column that numbers its rows. New rows continue from its greatest value."`
	Type1        []string `option:"type1" help:"The columns that are overwritten in the current row when they change."`
	Type2        []string `option:"type2" help:"The columns whose change expires the current row and adds a new one."`

	CurrentFlag  string `option:"current_flag" help:"The dimension's column that tells current rows from expired ones."`
	CurrentValue string `option:"current_value" help:"The flag of a current row: Y for text and otherwise 1, if not given."`
	ExpiredValue string `option:"expired_value" help:"The flag of an expired row: N for text and otherwise 0, if not given."`

	EffectiveDate string `option:"effective_date" help:"The dimension's column for when a row began to hold."`
	ExpiryDate    string `option:"expiry_date" help:"The dimension's column for when a row ceased to hold."`
	OpenExpiry    string `option:"open_expiry" help:"The expiry date of a current row: NULL if the column allows it and otherwise 9999-12-31, if not given."`
	AsOf          string `option:"as_of,verbatim" default:"sysdate()" help:"An expression on the input row for when its change takes effect."`

	Emit string `option:"emit" default:"changes" choices:"changes,all" help:"Whether the first output has only the new and changed rows, or the whole new dimension."`
}

// Info describes the stage type.
func (SlowlyChangingDimension) Info() stage.Info {
	return stage.Info{
		Name:    "Slowly Changing Dimension",
		Summary: "Brings a dimension table up to date, overwriting (type 1) or keeping history (type 2).",
		Doc: "The reference link is the dimension as it stands. The first output has its rows to upsert by the surrogate key, in the order " +
			"of the business key. A second output gets the input's rows, in their order, with the surrogate key. " +
			"Input rows with one business key apply one after another. A dimension column takes its values from the input column of its name.",
		Inputs: stage.One, References: stage.One, Outputs: stage.Count{Min: 1, Max: 2}, Rejects: stage.Optional,
	}
}

// Plan gives the first output the dimension's columns, and the second the input's and the surrogate key.
func (s SlowlyChangingDimension) Plan(p *stage.Planning) (*stage.Plan, error) {
	in, table := p.Inputs[0], p.Inputs[1]
	inKeys, tableKeys, err := key.ParseMatch(in, table, s.Keys)
	if err != nil {
		return nil, err
	}
	d, err := s.describe(table, tableKeys)
	if err != nil {
		return nil, err
	}
	derived, err := s.derive(expr.ScopeOf(p, 0), d, inKeys)
	if err != nil {
		return nil, err
	}
	outputs, carried := []*schema.Schema{d.Schema}, schema.New()
	if len(p.Outputs) > 1 {
		keyed, err := withNewColumns(in.Schema, "surrogate_key", d.Schema.Fields[d.Surrogate])
		if err != nil {
			return nil, err
		}
		outputs, carried = append(outputs, keyed), in.Schema
	}
	return &stage.Plan{
		Outputs: outputs,
		Needs:   []stage.Need{{Holds: true, AllRows: true}, {Holds: true, AllRows: true}},
		Start:   func() (stage.Operator, error) { return change.NewReplay(p.Env, d, derived, carried), nil },
	}, nil
}

func (s SlowlyChangingDimension) describe(table stage.Port, keys []key.Part) (change.Dimension, error) {
	d := change.Dimension{Link: table.Link, Schema: table.Schema.Downstream(), Keys: keys, AsOf: len(table.Schema.Fields), Whole: s.Emit == "all"}
	var mistakes mistake.List
	used := key.Columns(keys)
	list := func(option string, names ...string) []int {
		columns, err := listedColumns(d.Schema, option, names)
		mistakes.Absorb("", "", err)
		for _, column := range columns {
			if slices.Contains(used, column) {
				mistakes.Addf("", "option %s: column %q has a purpose already", option, d.Schema.Fields[column].Name)
			}
			used = append(used, column)
		}
		return columns
	}
	one := func(option, name string) int {
		if name == "" {
			return -1
		}
		return append(list(option, name), -1)[0]
	}
	value := func(option string, column int, given, otherwise string) *batch.Column {
		parsed, err := text.ParseValue(d.Schema.Fields[column], cmp.Or(given, otherwise))
		mistakes.Absorb("", "option "+option+": ", err)
		return parsed
	}
	d.Surrogate, d.Overwritten, d.Versioned = one("surrogate_key", s.SurrogateKey), list("type1", s.Type1...), list("type2", s.Type2...)
	d.Flag, d.Effective, d.Expiry = one("current_flag", s.CurrentFlag), one("effective_date", s.EffectiveDate), one("expiry_date", s.ExpiryDate)
	if d.Flag >= 0 {
		current, expired := "1", "0"
		if d.Schema.Fields[d.Flag].Kind() == schema.KindText {
			current, expired = "Y", "N"
		}
		d.OnlyTwoFlags = s.CurrentValue == ""
		d.Current, d.Expired = value("current_value", d.Flag, s.CurrentValue, current), value("expired_value", d.Flag, s.ExpiredValue, expired)
	}
	if d.Expiry >= 0 {
		if f := d.Schema.Fields[d.Expiry]; f.Nullable && s.OpenExpiry == "" {
			d.Open = batch.Nulls(f.Kind(), 1)
		} else {
			d.Open = value("open_expiry", d.Expiry, s.OpenExpiry, "9999-12-31")
		}
	}
	if len(s.Type2) > 0 && s.CurrentFlag == "" && s.ExpiryDate == "" {
		mistakes.Addf("", "option type2 needs current_flag or expiry_date, to tell which row is current")
	}
	if d.Surrogate >= 0 {
		if f := d.Schema.Fields[d.Surrogate]; !f.Kind().IsInteger() && !f.Kind().IsDecimal() {
			mistakes.Addf("", "option surrogate_key: column %s is %s, want a whole number", f.Name, f.TypeName())
		}
	}
	return d, mistakes.Err()
}

// derive returns how an input row becomes a new row of the dimension, and then its date of change.
func (s SlowlyChangingDimension) derive(scope *expr.Scope, d change.Dimension, inKeys []key.Part) ([]*typed.Node, error) {
	var nodes []*typed.Node
	var mistakes []error
	add := func(node *typed.Node, err error) { nodes, mistakes = append(nodes, node), append(mistakes, err) }
	for column, f := range d.Schema.Fields {
		source := f.Name
		if k := slices.Index(key.Columns(d.Keys), column); k >= 0 {
			source = inKeys[k].Field.Name
		}
		compared := slices.Contains(d.Overwritten, column) || slices.Contains(d.Versioned, column)
		switch {
		case column == d.Flag:
			add(typed.Constant(*f, d.Current), nil)
		case column == d.Expiry:
			add(typed.Constant(*f, d.Open), nil)
		case column == d.Effective:
			add(scope.CompileFor(s.AsOf, f))
		case column != d.Surrogate && scope.Columns.Index(source) >= 0:
			add(scope.CompileFor(syntax.QuoteName(source), f))
		case column == d.Surrogate || f.Nullable && !compared:
			add(typed.Null(*f), nil)
		default:
			add(nil, fmt.Errorf("the input lacks the dimension's column %q", f.Name))
		}
	}
	if d.Expiry < 0 {
		add(typed.Null(schema.Field{Type: schema.Date}), nil)
	} else {
		expiry := d.Schema.Fields[d.Expiry].Clone()
		expiry.Nullable = false // or the expired row would look current
		add(scope.CompileFor(s.AsOf, expiry))
	}
	return nodes, errors.Join(mistakes...)
}
