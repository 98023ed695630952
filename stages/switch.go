package stages

import (
	"errors"
	"fmt"

	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/transform"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Switch{}) }

// Switch sends each row down the one output that lists its key's value.
type Switch struct {
	Key      string   `option:"key,required,verbatim" help:"The column, or expression, whose value picks the output."`
	Caseless bool     `option:"caseless" help:"Ignore the letter case of a text key."`
	Discard  []string `option:"discard" help:"Values whose rows are dropped."`
	OnMiss   string   `option:"on_miss" default:"fail" choices:"fail,reject,drop" help:"What becomes of a row that no output lists, if there is no otherwise link. With a reject link, fail rejects it too."`
}

type switchCase struct {
	Case      []string `option:"case" help:"The value, or values, whose rows go down this link."`
	Otherwise bool     `option:"otherwise" help:"Take the rows that no output lists, those with a NULL key among them."`
}

func (c switchCase) check() error {
	if c.Otherwise == (len(c.Case) > 0) {
		return errors.New("want either a case or otherwise")
	}
	return nil
}

// Info describes the stage type.
func (Switch) Info() stage.Info {
	return stage.Info{
		Name:    "Switch",
		Summary: "Sends each row down the one output that lists its key's value.",
		Doc:     "Values are written as in a file and compared in the key's type, so `7` matches `7.00`.",
		Inputs:  stage.One, Outputs: stage.OneOrMore, Rejects: stage.Optional,
		OutputOptions: switchCase{},
	}
}

// Check sees that each output has its rule. The key waits for the input, since any text may be a column's name.
func (Switch) Check(p *stage.Planning) error {
	var mistakes mistake.List
	for _, port := range p.Outputs {
		mistakes.Absorb("", "link "+port.Link+": ", port.Options.(switchCase).check())
	}
	return mistakes.Err()
}

// Plan checks the key and the values.
func (s Switch) Plan(p *stage.Planning) (*stage.Plan, error) {
	b := transform.New(p)
	b.FirstMatch = true
	var key *typed.Node
	if i := p.Inputs[0].Schema.Index(s.Key); i >= 0 {
		key = typed.Column(p.Inputs[0].Schema.Fields[i], i)
	} else {
		key = b.Compute("", b.Value("key", s.Key))
	}
	cases := &switchCases{Builder: b, key: key, caseless: s.Caseless && key.Kind() == schema.KindText, listed: map[string]bool{}}
	if cases.caseless {
		cases.key = b.Compute("", cases.fold(key))
	}
	if len(s.Discard) > 0 {
		b.Where(typed.Or(cases.condition("discard", s.Discard, true), operator.IsNull(cases.key, false)))
	}
	rejects := s.OnMiss != "drop"
	for output, port := range p.Outputs {
		options, part := port.Options.(switchCase), "link "+port.Link
		switch {
		case options.check() != nil:
			b.Mistake(part, options.check())
		case options.Otherwise:
			b.Route(output, nil, true)
			rejects = false
		default:
			b.Route(output, cases.condition(part+": case", options.Case, false), false)
		}
	}
	if rejects {
		value, err := operator.Quote(key)
		if err == nil {
			b.Unmatched, err = operator.Concat(typed.Text("no output has a case for "+s.Key+" = "), value)
		}
		b.Mistake("key", err)
	}
	return b.Plan()
}

// switchCases builds the conditions of a Switch, and sees that no value is listed twice.
type switchCases struct {
	*transform.Builder
	key      *typed.Node
	caseless bool
	listed   map[string]bool
}

func (c *switchCases) fold(n *typed.Node) *typed.Node {
	if !c.caseless {
		return n
	}
	folded, err := function.Call("upper", n)
	c.Mistake("caseless", err)
	return folded
}

func (c *switchCases) condition(part string, texts []string, not bool) *typed.Node {
	var values []*typed.Node
	for _, text := range texts {
		value := c.fold(typed.Text(text))
		if key := string(operator.Key(value.Constant(), 0)); c.listed[key] {
			c.Mistake(part, fmt.Errorf("the value %q is listed twice", text))
		} else {
			c.listed[key] = true
		}
		values = append(values, value)
	}
	condition, err := operator.In(c.key, values, not)
	if c.Mistake(part, err); err != nil {
		return operator.Bool(false)
	}
	return condition
}
