package flow_test

import (
	"fmt"
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

// here returns the place of its caller, as mistakes give it.
func here() string {
	_, _, line, _ := goruntime.Caller(1)
	return fmt.Sprintf("flow_test.go:%d: ", line)
}

func TestEveryMistakeIsReportedAtItsLine(t *testing.T) {
	f := flow.New("wrong")
	var want []string
	expect := func(_ any, message string) { want = append(want, message) }

	gen, look := f.AddStage("Row Generator", "gen"), f.AddStage("Peek", "look")
	expect(gen.Set("record", 3), here()+`stage gen: unknown option "record"; did you mean "records"?`)
	expect(gen.Set("records", "many"), here()+`stage gen: option records: got "many", want a whole number`)
	expect(f.AddStage("Peak", "other"), here()+`stage other: unknown stage type "Peak"; did you mean "Peek"?`)
	expect(f.AddStage("Peek", "look"), here()+"stage look: the flow already has a stage of that name")
	expect(f.Add("alone", stages.Copy{}), here()+"stage alone: input links: got 0, want 1 for a Copy stage")
	expect(gen.ConnectOutputTo(nil).SetName("x"), here()+"cannot connect a nil stage")
	expect(look.DisconnectOutputFrom(gen), here()+"cannot disconnect: no link leads from look to gen")

	l := gen.ConnectOutputTo(look)
	expect(l.Set("were", "a > 1"), here()+`link Link_1, from a Row Generator to a Peek stage: unknown option "were"`)
	s := l.CreateSchema().AddFields("a INTEGER")
	expect(s.AddField("VARCHR", "b"), here()+`link Link_1: field b: unknown type "VARCHR"; did you mean "VARCHAR"?`)
	expect(s.AddField(schema.Date, "a"), here()+"link Link_1: field a: the schema already has a field of that name")
	expect(s.AddField(schema.BigInt, "c", schema.Length(3)), here()+"link Link_1: field c: BIGINT has no option length")
	expect(s.RemoveField("cc"), here()+`link Link_1: cannot remove: unknown column "cc"`)

	err := f.Validate()
	for _, message := range want {
		if !strings.Contains(err.Error(), message) {
			t.Errorf("missing: %s", message)
		}
	}
	if got := len(err.(flow.Mistakes)); got != len(want) { //nolint:errorlint // the type is promised
		t.Errorf("got %d mistakes, want %d:\n%v", got, len(want), err)
	}
}

func TestEditing(t *testing.T) {
	f := flow.New("edited")
	a, b, c := f.AddStage("row generator", "a"), f.AddStage("Copy", "b"), f.AddStage("Peek", "")
	a.ConnectOutputTo(b)
	c.ConnectInputTo(b)
	b.ConnectOutputTo(c).Reject()
	if got := fmt.Sprint(b.OutputLinks()); got != "[Link_2 (src='b', dest='Peek_1'), Link_3 (src='b', dest='Peek_1')]" {
		t.Errorf("got %s", got)
	}
	c.DisconnectInputFrom(b)
	f.RemoveStage(b)
	a.ConnectOutputTo(c).SetSchema(schema.Of("n INTEGER"))
	if got := fmt.Sprint(f.Stages(), f.Links()); got != "[a (type='Row Generator'), Peek_1 (type='Peek')] [Link_4 (src='a', dest='Peek_1')]" {
		t.Errorf("got %s", got)
	}
	if err := f.Validate(); err != nil || len(f.Stages().OfType("peek")) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestNilIsAMistakeAndNoPanic(t *testing.T) {
	f := flow.New("nils")
	fields := schema.New(schema.Of("n INTEGER").Field("m")).Append(nil)
	fields.AddField(schema.Integer, "n", nil)
	f.AddStage("Row Generator", "a").ConnectOutputTo(f.Add("b", (*stages.Peek)(nil))).SetSchema(fields)
	for _, want := range []string{"a field of the schema is nil", "cannot append a nil schema", "stage b: unknown stage type"} {
		if err := f.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSwappedArgumentsAreNamed(t *testing.T) {
	f := flow.New("swapped")
	f.AddStage("make", "Row Generator").ConnectOutputTo(f.AddStage("Peek", "show")).CreateSchema().AddField("id", "INTEGER")
	for _, want := range []string{"AddStage takes the type first", "the type and the name seem to be swapped"} {
		if err := f.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASubflowCannotContainItself(t *testing.T) {
	f := flow.New("outer")
	f.AddSubflow(f, "again")
	_, saveErr := f.Marshal()
	for _, err := range []error{f.Validate(), saveErr} {
		if err == nil || !strings.Contains(err.Error(), "contains itself") {
			t.Errorf("got %v", err)
		}
	}
}
