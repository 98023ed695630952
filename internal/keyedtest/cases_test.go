package keyedtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

// A written case is one stage between tables. A table is a line of fields and
// then a line for each row, with | between cells and ~ for NULL.
type writtenCase struct {
	Name, Type string
	Options    yaml.MapSlice
	// Inputs and References have links named a, b and so on.
	Inputs, References []string
	Links              map[string]map[string]any
	// Sources declares the first output's fields, each as "field <- source".
	Sources          []string
	Outputs, Rejects []string
	Error            string
}

func parseTable(written string) (s table) {
	for i, line := range strings.Split(strings.TrimSuffix(written, "\n"), "\n") {
		cells := strings.Split(line, " | ")
		for i := range cells {
			cells[i] = strings.ReplaceAll(strings.TrimSpace(cells[i]), "_blank_", " ")
			cells[i] = strings.ReplaceAll(cells[i], "_empty_", "")
		}
		if i == 0 {
			s.fields = cells
		} else {
			s.rows = append(s.rows, cells)
		}
	}
	return s
}

// optionValue keeps the order of a mapping, which Set takes as pairs.
func optionValue(value any) any {
	items, isMapping := value.(yaml.MapSlice)
	if !isMapping {
		return value
	}
	var pairs []stage.Pair
	var columns []stages.PivotColumn
	for _, item := range items {
		if list, isList := item.Value.([]any); isList {
			columns = append(columns, stages.PivotColumn{Long: fmt.Sprint(item.Key), Wide: strings.Fields(strings.Trim(fmt.Sprint(list), "[]"))})
		} else {
			pairs = append(pairs, stage.Pair{Name: fmt.Sprint(item.Key), Value: fmt.Sprint(item.Value)})
		}
	}
	if columns != nil {
		return columns
	}
	return pairs
}

func (c writtenCase) build() (*flow.Flow, []*result) {
	f := flow.New("case")
	work := f.AddStage(c.Type, "work")
	for _, option := range c.Options {
		work.Set(fmt.Sprint(option.Key), optionValue(option.Value))
	}
	for i, written := range append(c.Inputs, c.References...) {
		name := string(rune('a' + i))
		l := f.Add(name, parseTable(written)).ConnectOutputTo(work).SetName(name)
		if i >= len(c.Inputs) {
			l.Reference()
		}
		for option, value := range c.Links[name] {
			l.Set(option, value)
		}
	}
	var results []*result
	output := func() *link.Link {
		results = append(results, &result{})
		return work.ConnectOutputTo(f.Add(fmt.Sprint("out", len(results)), collect{results[len(results)-1]}))
	}
	first := output()
	if c.Sources != nil {
		declared := first.CreateSchema()
		for i, field := range c.Sources {
			field, source, _ := strings.Cut(field, " <- ")
			declared.AddFields(field).Fields[i].Source = source
		}
	}
	for len(results) < len(c.Outputs) {
		output()
	}
	for range c.Rejects {
		output().Reject()
	}
	return f, results
}

func (c writtenCase) check(t *testing.T) {
	f, results := c.build()
	for _, s := range settings {
		err := s.run(t, f)
		if (err == nil) != (c.Error == "") || err != nil && !strings.Contains(err.Error(), c.Error) {
			t.Fatalf("%v: got the error %v, want %q", s, err, c.Error)
		}
		if err != nil {
			continue
		}
		for i, written := range append(c.Outputs, c.Rejects...) {
			want := parseTable(written)
			if got, want := results[i].fields.String(), schema.Of(want.fields...).String(); got != want {
				t.Fatalf("output %d: got %s, want %s", i, got, want)
			}
			expectRows(t, fmt.Sprint(s, " output ", i), results[i].rows, want.rows)
		}
	}
}

func TestWrittenCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.yaml")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		written, err := os.ReadFile(path)
		var cases []writtenCase
		if err == nil {
			err = yaml.UnmarshalWithOptions(written, &cases, yaml.Strict(), yaml.UseOrderedMap())
		}
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		for _, c := range cases {
			t.Run(c.Name, c.check)
		}
	}
}
