// Package pipeline reads and writes the JSON of current DataStage: flows in the
// pipeline-flow v3 format, parameter sets and data definitions.
//
// A flow document holds its own pipeline, one for each local subflow, and the
// schemas that their ports refer to. A link is stored on the port that receives it.
package pipeline

import (
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
)

// MaxSize is the longest JSON document that is read.
const MaxSize = 64 << 20

type object = map[string]any

// document is a flow or a subflow, with only the members that bear on what it does.
type document struct {
	DocType    string          `json:"doc_type"`
	Version    string          `json:"version"`
	JSONSchema string          `json:"json_schema"`
	ID         string          `json:"id"`
	Name       string          `json:"name,omitempty"`
	Primary    string          `json:"primary_pipeline"`
	Pipelines  []*graph        `json:"pipelines"`
	Schemas    []recordSchema  `json:"schemas"`
	Runtimes   []named         `json:"runtimes,omitempty"`
	Parameters localParameters `json:"parameters,omitzero"`
	Sets       []named         `json:"external_paramsets,omitempty"`
	AppData    struct {
		DataStage object `json:"datastage,omitempty"`
	} `json:"app_data"`
}

type named struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
}

type localParameters struct {
	Local []parameter `json:"local_parameters,omitempty"`
}

type graph struct {
	ID          string  `json:"id"`
	Description string  `json:"description,omitempty"`
	Runtime     string  `json:"runtime_ref"`
	Nodes       []*node `json:"nodes"`
	// Parameters are a subflow's own.
	Parameters localParameters `json:"parameters,omitzero"`
	AppData    struct {
		Penstock *design.JobAnnotation `json:"penstock,omitempty"`
	} `json:"app_data,omitzero"`
}

type node struct {
	ID         string `json:"id"`
	Type       string `json:"type"`
	Op         string `json:"op,omitempty"`
	Parameters object `json:"parameters,omitempty"`
	Inputs     []port `json:"inputs,omitempty"`
	Outputs    []port `json:"outputs,omitempty"`
	Connection struct {
		Ref        string `json:"ref,omitempty"`
		Name       string `json:"name,omitempty"`
		Properties object `json:"properties,omitempty"`
	} `json:"connection,omitzero"`
	Subflow struct {
		Pipeline string `json:"pipeline_id_ref"`
		URL      string `json:"url,omitempty"`
		Name     string `json:"name,omitempty"`
	} `json:"subflow_ref,omitzero"`
	AppData struct {
		DataStage struct {
			InputsOrder  string `json:"inputs_order,omitempty"`
			OutputsOrder string `json:"outputs_order,omitempty"`
		} `json:"datastage,omitzero"`
		UI struct {
			Label string `json:"label"`
			X     any    `json:"x_pos,omitempty"`
			Y     any    `json:"y_pos,omitempty"`
		} `json:"ui_data"`
		Penstock *design.StageAnnotation `json:"penstock,omitempty"`
	} `json:"app_data"`
}

type port struct {
	ID         string `json:"id"`
	Schema     string `json:"schema_ref,omitempty"`
	InnerNode  string `json:"subflow_node_ref,omitempty"`
	Parameters object `json:"parameters,omitempty"`
	Links      []edge `json:"links,omitempty"`
	AppData    struct {
		DataStage struct {
			SourceOf string `json:"is_source_of_link,omitempty"`
		} `json:"datastage,omitzero"`
	} `json:"app_data,omitzero"`
}

type edge struct {
	ID      string `json:"id"`
	Name    string `json:"link_name"`
	Kind    string `json:"type_attr"`
	Node    string `json:"node_id_ref"`
	Port    string `json:"port_id_ref"`
	AppData struct {
		UI struct {
			Decorations []struct {
				Label any `json:"label"`
			} `json:"decorations"`
		} `json:"ui_data,omitzero"`
		Penstock *design.LinkAnnotation `json:"penstock,omitempty"`
	} `json:"app_data,omitzero"`
}

type recordSchema struct {
	ID     string  `json:"id"`
	Fields []field `json:"fields"`
}

type field struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Nullable flag   `json:"nullable"`
	Metadata struct {
		Key         flag   `json:"is_key"`
		Signed      *flag  `json:"is_signed,omitempty"`
		MinLength   number `json:"min_length"`
		MaxLength   number `json:"max_length"`
		Precision   number `json:"decimal_precision"`
		Scale       number `json:"decimal_scale"`
		Level       number `json:"item_index"`
		Description string `json:"description,omitempty"`
		Source      string `json:"source_field_id,omitempty"`
	} `json:"metadata"`
	AppData struct {
		ODBCType   string `json:"odbc_type"`
		TypeCode   string `json:"type_code"`
		Extended   any    `json:"extended_type,omitempty"`
		TimeScale  number `json:"time_scale,omitempty"`
		Occurs     number `json:"dimension_max_size,omitempty"`
		Properties any    `json:"apt_field_properties,omitempty"`

		Penstock *design.ColumnAnnotation `json:"penstock,omitempty"`
	} `json:"app_data"`
}

type parameter struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Value   any    `json:"value"`
	Prompt  string `json:"prompt"`
	Choices []any  `json:"valid_values,omitempty"`
	AppData struct {
		Penstock *design.ParameterAnnotation `json:"penstock,omitempty"`
	} `json:"app_data,omitzero"`
}

// flag is a boolean, which exports also write as a number or as text.
type flag bool

func (f *flag) UnmarshalJSON(written []byte) error {
	on, _ := strconv.ParseBool(strings.Trim(string(written), `"`)) // anything else is off
	*f = flag(on)
	return nil
}

// number is a whole number, which exports also write as text.
type number int

func (n *number) UnmarshalJSON(written []byte) error {
	value, _ := strconv.ParseInt(strings.TrimSuffix(strings.Trim(string(written), `"`), ".0"), 10, 32) // "" and null are 0
	*n = number(value)
	return nil
}
