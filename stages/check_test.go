package stages_test

import (
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func TestExpressionsAreValidatedThoughOnlyTheDataCanTellTheInput(t *testing.T) {
	pair := func(value string) []stage.Pair { return []stage.Pair{{Name: "x", Value: value}} }
	for _, c := range []struct {
		work stage.Type
		want string // empty if the stage is sound
	}{
		{stages.Transformer{Where: "a like 'x%'", Derive: pair("upper(a) || '[b]' || $later")}, ""},
		{stages.Transformer{Derive: pair("1 + length(uper(a))")}, `unknown function "uper"`},
		{stages.Transformer{Variables: []stages.StageVariable{{Name: "v", Value: "a +"}}}, "variable v: "},
		{stages.Transformer{Loop: &stages.Loop{While: "a in (1, nosuch(b))"}}, `unknown function "nosuch"`},
		{stages.Filter{Where: "(a > 1"}, "where: "},
		{stages.Aggregator{Compute: pair("round(SUM(a) / count(*), 2) + count_distinct(b)")}, ""},
		{stages.Aggregator{Compute: pair("summ(a)")}, `did you mean "sum"`},
	} {
		f := flow.New("test")
		work := f.Add("work", c.work)
		f.AddStage("Sequential File", "in").Set("path", "later.csv").ConnectOutputTo(work)
		work.ConnectOutputTo(f.Add("show", stages.Peek{}))
		if err := f.Validate(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.work, err, c.want)
		}
	}
}

func TestLinksAreValidatedThoughOnlyTheDataCanTellTheInput(t *testing.T) {
	for _, c := range []struct{ work, link, want string }{
		{"type: Filter", "where: a > 1", ""},
		{"type: Filter", "where: uper(a) = b", `link out: where: unknown function "uper"`},
		{"type: Transformer", "where: a > 1, otherwise: true", "link out: it has both where and otherwise"},
		{"type: Transformer", "schema: [{name: x, type: INTEGER, derivation: a +}]", "link out: field x: derivation: "},
		{"type: Switch, key: price (EUR)", "case: 1", ""},
		{"type: Switch, key: a", "kind: primary", "link out: want either a case or otherwise"},
	} {
		f, err := flow.Read(strings.NewReader(`{version: 1,
			stages: {in: {type: Sequential File, path: later.csv}, work: {`+c.work+`}, show: {type: Peek}},
			links: [{from: in, to: work}, {name: out, from: work, to: show, `+c.link+`}]}`), "test.yaml")
		if err == nil {
			err = f.Validate()
		}
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s, %s: got %v, want %q", c.work, c.link, err, c.want)
		}
	}
}
