package flow_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func everything() *flow.Flow {
	sub := flow.New("first rows")
	sub.AddParameter(schema.Integer, "count", schema.Default(2))
	sub.Chain(sub.Add("in", flow.Entry{}), sub.AddStage("Peek", "look").Set("count", "${count}"), sub.Add("out", flow.Exit{}))

	f := flow.New("everything")
	f.Description = "Two lines\nof text"
	f.AddParameter(flow.Path, "folder", schema.Default("out"))
	f.AddParameter(flow.Secret, "password", schema.Default("${env.PASSWORD}"))
	f.AddParameter(schema.VarChar, "region").Choices = []string{"007", "null"}
	f.AddValueSet("test").Set("region", "007")
	f.AddDatastore("store", "sqlite:store.db")

	gen := f.Add("gen", stages.RowGenerator{Records: stage.Zero})
	links := f.Chain(gen, f.AddSubflow(sub, "sample").Set("parameters", map[string]int{"count": 1}), f.Add("end", stages.Copy{}))
	s := links[0].SetName("rows").MapToLink("Link_1").CreateSchema()
	s.AddField(schema.Decimal, "unit price", schema.Length(9), schema.Scale(2), schema.Nullable())
	s.AddField(schema.VarChar, "code", schema.CycleValues("1.10", "", "a, b"), schema.Description("# no comment"))
	return f
}

const everythingFile = `version: 1
name: everything
description: |-
  Two lines
  of text
parameters:
  - {name: folder, type: PATH, default: out}
  - {name: password, type: SECRET, default: "${env.PASSWORD}"}
  - {name: region, type: VARCHAR, choices: [007, "null"]}
value_sets:
  test: {region: 007}
datastores:
  store: sqlite:store.db
subflows:
  first rows:
    parameters:
      - {name: count, type: INTEGER, default: 2}
    stages:
      in: {type: Entry}
      look: {type: Peek, count: "${count}"}
      out: {type: Exit}
    links:
      - {from: in, to: look}
      - {from: look, to: out}
stages:
  gen: {type: Row Generator, records: 0}
  sample:
    type: Subflow
    flow: first rows
    parameters: {count: 1}
  end: {type: Copy}
links:
  - from: gen
    to: sample
    name: rows
    schema:
      - '"unit price" DECIMAL(9,2) NULL'
      - name: code
        type: VARCHAR
        description: "# no comment"
        cycle_values:
          - 1.10
          - ""
          - a, b
    map_to_link: Link_1
  - {from: sample, to: end}
`

func TestAFlowSavesAndLoadsBackEqual(t *testing.T) {
	f, path := everything(), filepath.Join(t.TempDir(), "f.yaml")
	if err := f.Save(path); err != nil {
		t.Fatal(err)
	}
	if saved, _ := os.ReadFile(path); string(saved) != everythingFile {
		t.Errorf("got:\n%s", saved)
	}
	loaded, err := flow.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := loaded.Validate(); err != nil || !loaded.Equal(f) || !loaded.Links()[0].Schema.Equal(f.Links()[0].Schema) {
		t.Errorf("it loads with %v, or is not equal", err)
	}
	if loaded.Links()[0].Schema.Fields[0].Nullable = false; loaded.Equal(f) {
		t.Error("an edited flow is still equal")
	}
}

// scaled is a stage type with state that no option holds.
type scaled struct {
	stages.Copy
	factor int
}

func TestWhatAFileCannotHoldIsRefused(t *testing.T) {
	own := &scaled{factor: 2}
	f := flow.New("go")
	f.Add("double", own)
	f.AddParameter(flow.Secret, "password", schema.Default("hunter2"))
	f.AddStage("Peek", "look").Set("count", func() {})
	_, err := f.Marshal()
	for _, want := range []string{"cannot save stage double: it exists only in Go", "cannot save the value of secret password"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	stage.RegisterAs("Double", own)
	f.Parameters = nil
	if _, err := f.Marshal(); err == nil || !strings.Contains(err.Error(), "cannot save count: a func() exists only in Go") {
		t.Errorf("got %v", err)
	}
	f.RemoveStage(f.Stages().Get("look"))
	saved, err := f.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := flow.Read(bytes.NewReader(saved), "f.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if found, _ := loaded.Stages()[0].Type(); found != own {
		t.Errorf("got %v from:\n%s", found, saved)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(everythingFile)
	f.Add("version: 1\nstages:\n  a: {type: Copy}\nlinks:\n  - {from: a, to: a, schema: [x DATE]}\n")
	f.Fuzz(func(t *testing.T, source string) {
		loaded, err := flow.Read(strings.NewReader(source), filepath.Join(t.TempDir(), "f.yaml"))
		if err != nil || loaded.Validate() != nil {
			return
		}
		saved, err := loaded.Marshal()
		if err != nil {
			return
		}
		if again, err := flow.Read(bytes.NewReader(saved), "f.yaml"); err != nil || !again.Equal(loaded) {
			t.Errorf("what was saved loads with %v, or is not equal:\n%s", err, saved)
		}
	})
}

// FuzzLoadJob also reaches the parser and the checker of scripts.
func FuzzLoadJob(f *testing.F) {
	for _, name := range []string{"job.yaml", "prepare.yaml"} {
		source, err := os.ReadFile("../examples/nightly/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(source))
	}
	f.Add("version: 1\nkind: job\nfunctions: CREATE FUNCTION f() BEGIN sql('\nsteps: [{script: f();}]")
	path := filepath.Join(f.TempDir(), "job.yaml")
	f.Fuzz(func(t *testing.T, source string) {
		loaded, err := flow.ReadJob(strings.NewReader(source), path)
		if err != nil || loaded.Validate() != nil {
			return
		}
		if saved, err := loaded.Marshal(); err == nil {
			if _, err := flow.ReadJob(bytes.NewReader(saved), path); err != nil {
				t.Errorf("what was saved loads with %v:\n%s", err, saved)
			}
		}
	})
}
