package stages_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/flowtest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

type table = flowtest.Table

var sales = table{
	{"id INTEGER", "shop VARCHAR NULL", "price DECIMAL(6,2) NULL", "n INTEGER"},
	{1, "a", "1.25", 2}, {2, "a  ", "10.00", 0}, {3, "B", nil, 3}, {4, nil, "0.05", 1}, {5, "b", "7.50", 2},
}

// around builds a flow from the source "in" through a stage to a target for
// each output, which has its link's name. The one named "bad" is the reject link.
func around(work stage.Type, outputs ...string) *flow.Flow {
	f := flow.New("test")
	middle := f.Add("work", work)
	f.Add("in", sales).ConnectOutputTo(middle).SetName("sale")
	for _, name := range outputs {
		if l := middle.ConnectOutputTo(f.Add(name, stages.Peek{})).SetName(name); name == "bad" {
			l.Reject()
		}
	}
	return f
}

func expectRows(t *testing.T, f *flow.Flow, want map[string]table) {
	t.Helper()
	atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
		result := flowtest.Run(t, f, nil, options...)
		for target, rows := range want {
			result.Want(target, rows)
		}
	})
}

func ids(numbers ...any) table {
	rows := table{{"id"}}
	for _, id := range numbers {
		rows = append(rows, []any{id})
	}
	return rows
}

func derive(namesAndValues ...string) (pairs []stage.Pair) {
	for i := 0; i < len(namesAndValues); i += 2 {
		pairs = append(pairs, stage.Pair{Name: namesAndValues[i], Value: namesAndValues[i+1]})
	}
	return pairs
}

func TestTransformerDerivesInOrderAndRejects(t *testing.T) {
	f := around(stages.Transformer{
		Where:  "id <> 4",
		Derive: derive("price", "price / n", "twice", "price * 2", "was", "sale.price", "row", "gen_row_num()", "day", "sysdate()"),
	}, "out", "bad")
	f.Links().Get("out").CreateSchema().AddFields("twice DECIMAL(4,1) NULL", "was VARCHAR NULL", "row INTEGER", "day DATE")
	expectRows(t, f, map[string]table{
		"out": {{"twice", "was", "row"}, {"1.3", "1.25", 1}, {nil, nil, 2}, {"7.5", "7.50", 3}},
		"bad": {{"id", "price", "reject_reason"}, {2, "10.00", "column price: division by zero"}},
	})
	expectRun(t, around(stages.Transformer{Derive: derive("x", "1 / n")}, "out"), "column x: division by zero")
}

func TestADerivedColumnPrintsAsItsExpression(t *testing.T) {
	f := around(stages.Transformer{Where: "id = 1", Derive: derive("twice", "to_char(id) * 2", "label", "'#[twice]'")}, "out")
	expectRows(t, f, map[string]table{"out": {{"label"}, {"#2"}}})
}

func TestALinkReadsTheDatesThatExpressionsWrite(t *testing.T) {
	f := around(stages.Transformer{Where: "id = 1", Derive: derive("until", "'9000.12.31'", "at", "'2024.01.31 13:00:00.5'")}, "out")
	f.Links().Get("out").CreateSchema().AddFields("until DATE", "at TIMESTAMP")
	expectRows(t, f, map[string]table{"out": {{"until", "at"}, {"9000-12-31", "2024-01-31 13:00:00.5"}}})
}

func TestTransformerRoutesAndDerivesForEachLink(t *testing.T) {
	f := around(stages.Transformer{}, "cheap", "all", "rest", "many", "bad")
	f.Links().Get("cheap").Set("where", "price < 5")
	f.Links().Get("rest").Set("otherwise", true)
	s := f.Links().Get("many").Set("where", "n <> 0 AND 6 / n <= 3").CreateSchema()
	s.AddField(schema.Integer, "id", schema.Derivation("id * 10"))
	s.AddField(schema.Integer, "was", schema.Source("id"))
	s.AddField(schema.Decimal, "each", schema.Scale(2), schema.Derivation("price / n"))
	s.AddField(schema.Date, "day", schema.Derivation("'2024.01.0[id]'"))
	expectRows(t, f, map[string]table{
		"cheap": ids(1, 4), "all": ids(1, 2, 4, 5), "rest": ids(2), "bad": ids(3),
		"many": {{"id", "was", "each", "day"}, {10, 1, "0.63", "2024-01-01"}, {50, 5, "3.75", "2024-01-05"}},
	})
}

func TestStageVariablesKeepTheirValues(t *testing.T) {
	f := around(stages.Transformer{
		Variables: []stages.StageVariable{
			{Name: "amount", Value: "nvl(price, 0)"},
			{Name: "total", Type: "DECIMAL(8,1)", Initial: "100", Value: "$total + $amount"},
			{Name: "before", Value: "$last"},
			{Name: "ratio", Value: "1 / n"},
			{Name: "last", Type: "VARCHAR", Value: "shop"},
		},
		Derive: derive("total", "$total", "before", "$before"),
	}, "out", "bad")
	expectRows(t, f, map[string]table{
		"out": {{"total", "before"}, {"101.3", nil}, {"101.3", "a"}, {"101.4", "B"}, {"108.9", nil}},
		"bad": {{"id", "reject_reason"}, {2, "column $ratio: division by zero"}},
	})
}

func TestVariablesFailOnlyInTheBranchTheyTake(t *testing.T) {
	f := around(stages.Transformer{
		Variables: []stages.StageVariable{{Name: "sum", Type: "int", Initial: "0", Value: "$sum + ifthenelse($sum = 3, length(shop), 6 / n)"}},
		Derive:    derive("sum", "$sum"),
	}, "out")
	expectRows(t, f, map[string]table{"out": {{"sum"}, {3}, {6}, {8}, {14}, {17}}})
}

func TestLoopEmitsRowsAndRejectsThemWhole(t *testing.T) {
	f := around(stages.Transformer{
		Loop: &stages.Loop{While: "$iteration <= n", Limit: 2, Variables: []stages.StageVariable{
			{Name: "trail", Type: "VARCHAR", Initial: "id", Value: "$trail || '-' || $iteration"},
		}},
		Derive: derive("trail", "$trail", "check", "1 / (id + $iteration - 7)"),
	}, "out", "bad")
	expectRows(t, f, map[string]table{"out": {{"trail"}, {"1-1"}, {"1-1-2"}, {"4-1"}}, "bad": ids(3, 5)})
}

func TestLoopFailsOnlyOnWhatItReaches(t *testing.T) {
	f := around(stages.Transformer{Loop: &stages.Loop{While: "$iteration <= least(n, 1)", Variables: []stages.StageVariable{
		{Name: "text", Value: "upper(nvl(shop, '-')) || $iteration || 7 % n"},
	}}, Derive: derive("text", "$text")}, "out")
	expectRows(t, f, map[string]table{"out": {{"text"}, {"A11"}, {"B11"}, {"-10"}, {"B11"}}})
}

// A loop with a variable takes its turns one by one, so it is the model for one whose turns are counted ahead.
func TestLoopsThatAreCountedAheadMakeTheSameRows(t *testing.T) {
	texts := table{{"id INTEGER", "s VARCHAR NULL", "n INTEGER NULL"}}
	for id, s := range []any{"to be  or", nil, "", " ", "a,b,,c,", "é\u00a0ü\u3000あい\u2003", "one", strings.Repeat("long, text ", 9), ",", "x y"} {
		texts = append(texts, []any{id, s, []any{2, nil, 0, -1, 7}[id%5]})
	}
	for length := 55; length < 60; length++ { // marks are read 57 at a time
		texts = append(texts, []any{length, strings.Repeat("x", length), 1}, []any{length, strings.Repeat("x", length) + ", y", 1})
	}
	for while, value := range map[string]string{
		"word(s, $iteration) IS NOT NULL":                  "word(s, $iteration)",
		"word_ext(upper(s), $iteration, ',Ü') IS NOT NULL": "word_ext(upper(s), $iteration, ',Ü')",
		"word_ext(s, $iteration, NULL) IS NOT NULL":        "s",
		"split_part(s, ',', $iteration) IS NOT NULL":       "split_part(s, ',', $iteration)",
		"word(s, n) IS NOT NULL":                           "s",
		"$iteration <= n":                                  "s",
		"$iteration <= mod(9, n)":                          "s",
		"$iteration <= count_substr(s, ',') + 1":           "field(s, ',', $iteration)",
		"$iteration <= $iteration":                         "s",
	} {
		for _, limit := range []int{4, 50} {
			loop := func(variables ...stages.StageVariable) *flow.Flow {
				return around(stages.Transformer{
					Where:  "id <> 6",
					Loop:   &stages.Loop{While: while, Limit: limit, Variables: variables},
					Derive: derive("part", value, "turn", "$iteration", "check", "mod(1, $iteration * 10 + id - 29)"),
				}, "out", "bad")
			}
			model := flowtest.Run(t, loop(stages.StageVariable{Name: "idle", Value: "1"}), flowtest.Sources{"in": texts})
			t.Run(while, func(t *testing.T) {
				atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
					result := flowtest.Run(t, loop(), flowtest.Sources{"in": texts}, options...)
					result.Want("out", model.Rows("out"))
					result.Want("bad", model.Rows("bad"))
				})
			})
		}
	}
}

func TestLoopSharesATextOnlyWhileItsNamesMeanTheSame(t *testing.T) {
	const word = "word(line, $iteration)"
	f := chainOf(stages.FromSlice([]struct{ Line string }{{"a bc"}, {""}, {"d e stop f"}}), stages.Transformer{
		Loop:   &stages.Loop{While: "upper(" + word + ") <> 'STOP'"},
		Derive: derive("first", word, "Line", "'x y'", "second", "upper("+word+")"),
	}, stages.Peek{})
	expectRows(t, f, map[string]table{"s2": {{"first", "second"}, {"a", "X"}, {"bc", "Y"}, {"d", "X"}, {"e", "Y"}}})
}

func TestLoopOfUnevenRows(t *testing.T) {
	const count = 300
	type row struct{ N, Turn, Sum int }
	var want, got, failed, wantFailed []row
	for n := range count {
		turns := n % 4
		if n%10 == 9 {
			turns = 2500 // so many that the rows cannot all go round together
		}
		if n%7 == 3 && turns >= 2 {
			wantFailed = append(wantFailed, row{N: n})
			continue
		}
		for turn := 1; turn <= turns; turn++ {
			want = append(want, row{n, turn, n + turn*(turn+1)/2})
		}
	}
	f := chainOf(stages.FromSlice(numberedRows(count)), stages.Transformer{
		Loop: &stages.Loop{While: "$iteration <= ifthenelse(N % 10 = 9, 2500, N % 4)", Variables: []stages.StageVariable{
			{Name: "sum", Type: "BIGINT", Initial: "N", Value: "$sum + $iteration + ifthenelse(N % 7 = 3 AND $iteration = 2, 1 % 0, 0)"},
		}},
		Derive: derive("Sum", "$sum", "Turn", "$iteration"),
	}, stages.ToSlice(&got))
	f.Stages().Get("s1").ConnectOutputTo(f.Add("bad", stages.ForEach(func(r numbered) error {
		failed = append(failed, row{N: r.N})
		return nil
	}))).Reject()
	if expectRun(t, f, ""); !slices.Equal(got, want) || !slices.Equal(failed, wantFailed) {
		t.Errorf("got %d rows and the rejects %v, want %d and %v", len(got), failed, len(want), wantFailed)
	}
}

func TestStateDoesNotDependOnSettings(t *testing.T) {
	const count = 9000
	type row struct{ N, Sum, Place, Turn int }
	var want []row
	for n, sum := 0, 0; n < count; n++ {
		if sum += n; n%7 != 3 {
			for turn := 1; turn <= n%3; turn++ {
				want = append(want, row{n, sum, len(want) + 1, turn})
			}
		}
	}
	atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
		var got []row
		f := chainOf(stages.FromSlice(numberedRows(count)), stages.Transformer{
			Variables: []stages.StageVariable{{Name: "sum", Type: "BIGINT", Initial: "0", Value: "$sum + N"}},
			Loop:      &stages.Loop{While: "$iteration <= N % 3"},
			Derive:    derive("Sum", "$sum", "Turn", "$iteration", "Place", "ifthenelse(N % 7 = 3, 1 / 0, 0) + gen_row_num()"),
		}, stages.ToSlice(&got))
		f.Stages().Get("s1").ConnectOutputTo(f.Add("bad", stages.Copy{})).Reject()
		if expectRun(t, f, "", options...); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %.200s, want %.200s", fmt.Sprint(got), fmt.Sprint(want))
		}
	})
}

func TestFilter(t *testing.T) {
	for _, c := range []struct {
		filter stages.Filter
		second table
	}{{stages.Filter{Where: "id > 1"}, ids(2, 3, 5)}, {stages.Filter{Where: "id > 1", FirstMatch: true}, ids(3, 5)}} {
		f := around(c.filter, "first", "second", "rest")
		f.Links().Get("first").Set("where", "shop = 'a'")
		f.Links().Get("second").Set("where", "shop IS NOT NULL")
		f.Links().Get("rest").Set("otherwise", true)
		expectRows(t, f, map[string]table{"first": ids(2), "second": c.second, "rest": ids(1, 4)})
	}
	expectRows(t, around(stages.Filter{Where: "1 / n < 1"}, "out", "bad"), map[string]table{"out": ids(1, 3, 5), "bad": ids(2)})
	expectRows(t, around(stages.Filter{Where: "n > 1", OnMiss: "reject"}, "out", "bad"), map[string]table{"bad": ids(2, 4)})
}

func TestSwitch(t *testing.T) {
	f := around(stages.Switch{Key: "shop", Caseless: true}, "a", "b", "bad")
	f.Links().Get("a").Set("case", "A")
	f.Links().Get("b").Set("case", []string{"b", "c"})
	expectRows(t, f, map[string]table{
		"a": ids(1, 2), "b": ids(3, 5), "bad": {{"reject_reason"}, {"no output has a case for shop = NULL"}},
	})

	f = around(stages.Switch{Key: "price * 2", Discard: []string{"20"}}, "some", "rest")
	f.Links().Get("some").Set("case", []any{2.5, 15})
	f.Links().Get("rest").Set("otherwise", true)
	expectRows(t, f, map[string]table{"some": ids(1, 5), "rest": ids(3, 4)})

	f = around(stages.Switch{Key: "n"}, "two")
	f.Links().Get("two").Set("case", 2)
	expectRun(t, f, "no output has a case for n = '0'")
	f.Stages().Get("work").Set("on_miss", "drop")
	expectRows(t, f, map[string]table{"two": ids(1, 5)})
}

func TestModify(t *testing.T) {
	f := around(stages.Modify{
		Drop: []string{"shop"}, Rename: derive("id", "n", "n", "id"),
		Convert: []*schema.Field{schema.NewField(schema.Decimal, "price", schema.Scale(1), schema.Default(0))},
	}, "out", "bad")
	got := flowtest.Run(t, f, nil)
	if want := (table{{"n", "price", "id"}, {2, "10.0", 0}, {3, "0.0", 3}, {5, "7.5", 2}}); got.Rows("out").String() != want.String() {
		t.Errorf("got\n%s\nwant\n%s", got.Rows("out"), want)
	}
	got.Want("bad", ids(1, 4))
	kept := flowtest.Run(t, around(stages.Modify{Keep: []string{"n", "id"}}, "out"), nil).Rows("out")
	if header := fmt.Sprint(kept[0]); header != "[n id]" {
		t.Errorf("got the columns %s", header)
	}
}

func TestExpressionStageMistakes(t *testing.T) {
	variables := func(list ...stages.StageVariable) stages.Transformer { return stages.Transformer{Variables: list} }
	for want, work := range map[string]stage.Type{
		"derive x: unknown column \"prise\"; did you mean \"price\"?\n    1 + prise\n        ^": stages.Transformer{Derive: derive("x", "1 + prise", "y", "x + 1")},
		"where: got VARCHAR, want a condition":                                                  stages.Transformer{Where: "shop"},
		"a string takes single quotes":                                                          stages.Transformer{Where: `shop = "north"`},
		`unknown link "sael"`:                                                                   stages.Transformer{Where: "sael.id = 1"},
		"so it needs a type":                                                                    variables(stages.StageVariable{Name: "v", Value: "$v + 1"}),
		"has no value yet":                                                                      variables(stages.StageVariable{Name: "v", Type: "int", Initial: "$v"}),
		`did you mean "total"`:                                                                  variables(stages.StageVariable{Name: "total", Value: "$totl"}),
		`the text is written "'007'"`:                                                           stages.Transformer{Derive: derive("x", "007")},
		`the text is written "'2024-01-31'"`:                                                    stages.Transformer{Derive: derive("x", "2024-01-31")},
		`the text is written "'yes'"`:                                                           stages.Transformer{Derive: derive("x", "yes")},
		"got the limit -1":                                                                      stages.Transformer{Loop: &stages.Loop{While: "TRUE", Limit: -1}},
		"rename: column N is named twice":                                                       stages.Modify{Rename: derive("n", "a", "N", "b")},
		"want a where":                                                                          stages.Filter{},
		"want either a case or otherwise":                                                       stages.Switch{Key: "id"},
		`rename: unknown column "nn"`:                                                           stages.Modify{Rename: derive("nn", "x")},
		"already has a field of that name":                                                      stages.Modify{Rename: derive("n", "id")},
		"cannot convert INTEGER to DATE":                                                        stages.Modify{Convert: schema.Of("id DATE").Fields},
	} {
		err := runtime.Validate(around(work, "out"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), "stage work") > 1 {
			t.Errorf("got %v, want just %q", err, want)
		}
	}
}

// longChain adds 1 to N in each of many stages, and fails in the one before the last on a given row.
func longChain(rows, length, failing int, target stage.Type) *flow.Flow {
	types := []stage.Type{stages.FromSlice(numberedRows(rows)), stages.Transformer{Derive: derive("Text", "'t' || N", "First", "N")}}
	for range length {
		types = append(types, stages.Transformer{Derive: derive("Old", "Text", "N", "N + 1", "Text", "ifthenelse(N % 2 = 0, upper(Old), Old)")})
	}
	check := stages.Transformer{Derive: derive("Check", fmt.Sprintf("1 %% (First - %d)", failing))}
	return chainOf(append(types, check, stages.Transformer{Derive: derive("Same", "Old")}, stages.Copy{}, target)...)
}

func TestALongChainGivesRowsFiguresAndErrorsAsSingleStagesDo(t *testing.T) {
	const count, length = 3000, 12
	type row struct {
		N, First   int
		Text, Same string
	}
	var want []row
	for n := range count {
		want = append(want, row{n + length, n, fmt.Sprint("T", n), fmt.Sprint("T", n)})
	}
	atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
		var got []row
		report, err := runtime.Run(t.Context(), longChain(count, length, -1, stages.ToSlice(&got)), options...)
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %.200s and %v", fmt.Sprint(got), err)
		}
		for _, link := range report.Links {
			if link.Rows != count {
				t.Errorf("%+v", link)
			}
		}
		expectRun(t, longChain(count, length, 2500, stages.ToSlice(&got)), "s0:2501: stage s14: column Check: division by zero", options...)
	})
}

func TestManyExpressionsTakeSmallerBatches(t *testing.T) {
	const count = 4000
	var columns []stage.Pair
	for i := range 1000 {
		columns = append(columns, derive(fmt.Sprint("c", i), fmt.Sprint("N + ", i))...)
	}
	var largest atomic.Int64
	f := chainOf(stages.FromSlice(numberedRows(count)), stages.Transformer{Derive: columns}, batchSizes{&largest})
	if expectRun(t, f, "", runtime.Workers(1), runtime.Memory(32<<20)); largest.Load() == 0 || 1000*8*largest.Load() > 4<<20 {
		t.Errorf("got batches of up to %d rows", largest.Load())
	}
}

// batchSizes is a target that notes its largest batch.
type batchSizes struct{ largest *atomic.Int64 }

func (batchSizes) Info() stage.Info { return stage.Info{Name: "Batch Sizes", Inputs: stage.One} }

func (b batchSizes) Plan(*stage.Planning) (*stage.Plan, error) {
	note := stage.ProcessorFunc(func(_ stage.Task, in *batch.Batch) error {
		b.largest.Store(max(b.largest.Load(), int64(in.Len)))
		return nil
	})
	return &stage.Plan{Start: func() (stage.Operator, error) {
		return stage.ConsumerFunc(func(int) (stage.Processor, error) { return note, nil }), nil
	}}, nil
}
