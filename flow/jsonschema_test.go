package flow_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/penstock-etl/penstock/flow"
	_ "github.com/penstock-etl/penstock/stages/all"
)

func TestJSONSchema(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(flow.JSONSchema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("penstock.json", document); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("penstock.json")
	check := func(file string) error {
		converted, err := yaml.YAMLToJSON([]byte(file))
		if err != nil {
			t.Fatal(err)
		}
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(converted))
		return compiled.Validate(value)
	}

	examples, _ := filepath.Glob("../examples/*/*.yaml")
	workloads, _ := filepath.Glob("../bench/flows/*.yaml")
	for _, path := range append(examples, workloads...) {
		file, _ := os.ReadFile(path)
		if err := check(string(file)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	if err := check(everythingFile); err != nil {
		t.Error(err)
	}
	for right, wrong := range map[string]string{"records:": "record:", "cycle_values": "cycle", "map_to_link": "mop", "value_sets": "sets"} {
		if check(strings.Replace(everythingFile, right, wrong, 1)) == nil {
			t.Errorf("the key %s was accepted", wrong)
		}
	}
}
