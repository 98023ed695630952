package flow

import (
	"encoding/json"
	"maps"

	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/job"
	ref "github.com/penstock-etl/penstock/internal/reference"
	"github.com/penstock-etl/penstock/stage"
)

// StageReference returns the reference of a registered stage type as Markdown:
// what it does, the links that it takes, and its options.
func StageReference(typeName string) (string, error) {
	t, name, err := stage.Lookup(typeName)
	if err != nil {
		return "", err
	}
	return ref.Stage(name, t), nil
}

// JSONSchema returns a JSON Schema of flow, job, parameter set and data
// definition files, with every stage type that is registered. Editors use it to
// complete and check keys.
func JSONSchema() []byte {
	definitions, linkOptions := ref.Definitions()
	anything := ref.Object{}
	maps.Copy(linkOptions, ref.Object{"map_to_link": anything, "map_from_link": anything})
	head := func(more ref.Object) ref.Object {
		keys := ref.Object{"version": ref.Object{"const": document.Version}, "kind": anything, "name": anything, "description": anything}
		maps.Copy(keys, more)
		return keys
	}
	maps.Copy(definitions, ref.Object{
		"flow": ref.Schema(flowFile{}, head(ref.Object{
			"stages":   ref.MapOf(ref.Ref("stage")),
			"subflows": ref.MapOf(ref.Ref("flow")),
			"links":    ref.ListOf(ref.Schema(linkFile{}, linkOptions)),
		})),
		"job":  ref.Schema(jobFile{}, head(ref.Object{"steps": ref.Ref("steps")})),
		"step": stepSchema(), "steps": ref.ListOf(ref.ListOf(ref.Ref("step"))),
	})
	text, _ := json.MarshalIndent(ref.Object{ // maps of plain values always encode
		"$schema": "https://json-schema.org/draft/2020-12/schema",
		"title":   "Penstock file", "type": "object", "required": []string{"version"}, "$defs": definitions,
		"allOf": []ref.Object{
			{"if": ref.Object{"properties": ref.Object{"kind": ref.Object{"const": document.Flow}}}, "then": ref.Ref("flow")},
			ref.When("kind", document.Job, ref.Ref("job")),
			ref.When("kind", document.ParameterSet, ref.Schema(parameterSetFile{}, head(nil))),
			ref.When("kind", document.Definition, ref.Schema(nil, head(ref.Object{"fields": ref.ListOf(ref.Ref("field"))}))),
		},
	}, "", " ")
	return append(text, '\n')
}

// stepSchema allows the keys of every kind of step; validation tells them apart.
func stepSchema() ref.Object {
	keys := ref.Object{}
	for _, shape := range job.Shapes {
		keys[string(shape.Kind)] = ref.Object{}
		for _, key := range []string{shape.Body, shape.Other} {
			if key != "" {
				keys[key] = ref.Ref("steps")
			}
		}
	}
	for _, kind := range []job.Kind{job.Flow, job.Call} {
		keys[string(kind)] = ref.Object{"if": ref.Object{"type": "object"}, "then": ref.Ref(string(kind))}
	}
	return ref.Schema(struct {
		callOptions
		PythonOptions
		Groups []string `option:"groups"`
	}{}, keys)
}
