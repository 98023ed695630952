package pipeline

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/schema"
)

// Write returns a job as a flow document. The same job always gives the same text.
func Write(job *design.Job) ([]byte, error) { return indented(documentOf(job)) }

func documentOf(job *design.Job) *document {
	d := &document{
		DocType: "pipeline", Version: "3.0", ID: id(job.Name), Name: job.Name, Runtimes: []named{{"pxOsh", "pxOsh"}},
		JSONSchema: "https://api.dataplatform.ibm.com/schemas/common-pipeline/pipeline-flow/pipeline-flow-v3-schema.json",
	}
	if slices.ContainsFunc(job.Stages, func(s *design.Stage) bool { return s.Op == design.Entry || s.Op == design.Exit }) {
		d.DocType = "subpipeline"
	}
	d.Parameters, d.Primary = localParametersOf(job), d.addPipeline(job, id(job.Name, "pipeline"))
	return d
}

func localParametersOf(job *design.Job) (written localParameters) {
	for _, p := range job.Parameters {
		w := parameter{Name: p.Name, Type: p.Type, Value: p.Default, Prompt: p.Prompt}
		for _, choice := range p.Choices {
			w.Choices = append(w.Choices, choice)
		}
		w.AppData.Penstock = p.Annotation
		written.Local = append(written.Local, w)
	}
	return written
}

// id makes an identifier in the form of a UUID from the names of what it stands for.
func id(names ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(names, "\x00")))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func (d *document) addPipeline(job *design.Job, pipelineID string) string {
	g := &graph{ID: pipelineID, Description: job.Description, Runtime: "pxOsh"}
	if g.AppData.Penstock = job.Annotation; len(d.Pipelines) > 0 {
		g.Parameters = localParametersOf(job)
	}
	d.Pipelines = append(d.Pipelines, g)
	const spacing = 180
	columns, rows := map[*design.Stage]int{}, map[int]int{}
	for range job.Stages { // each pass settles at least one more stage
		for _, s := range job.Stages {
			for _, l := range s.Inputs {
				columns[s] = max(columns[s], columns[l.From]+1)
			}
		}
	}
	for _, s := range job.Stages {
		n := d.node(s, pipelineID)
		rows[columns[s]]++
		n.AppData.UI.X, n.AppData.UI.Y = spacing*(columns[s]+1), spacing*rows[columns[s]]
		g.Nodes = append(g.Nodes, n)
	}
	return pipelineID
}

// inputLabels names the first two inputs of the stages that do not number them.
var inputLabels = map[string][]string{
	"PxJoin": {"Left", "Right"}, "PxMerge": {"Master"}, "PxChangeCapture": {"Before", "After"}, "PxDifference": {"Before", "After"},
}

func (d *document) node(s *design.Stage, within string) *node {
	n := &node{ID: id(within, "stage", s.Name), Type: "execution_node", Op: s.Op, Parameters: membersOf(s.Settings)}
	n.AppData.UI.Label, n.AppData.Penstock = s.Name, s.Annotation
	inner := func(string) string { return "" }
	switch {
	case s.Op == design.Subflow:
		n.Type, n.Op, n.Subflow.Pipeline = "super_node", "", d.addPipeline(s.Inner, id(n.ID, "pipeline"))
		inner = func(name string) string { return id(n.Subflow.Pipeline, "stage", name) }
	case s.Op == design.Entry || s.Op == design.Exit:
		n.Type, n.Op = "binding", ""
	case s.Connection != "":
		n.Type, n.Connection.Name, n.Connection.Properties, n.Parameters = "binding", s.Connection, n.Parameters, object{}
	case slices.Contains([]string{"PxSequentialFile", "PxDataSet", "PxRowGenerator"}, s.Op):
		n.Type = "binding"
	}
	var inputs, outputs []any
	for i, l := range s.Inputs {
		p := port{ID: id(within, "input", l.Name), Schema: id(within, "schema", l.Name), InnerNode: inner(l.ToInner), Parameters: membersOf(l.Input)}
		p.Links = []edge{{
			ID: id(within, "link", l.Name), Name: l.Name, Kind: string(l.Kind),
			Node: id(within, "stage", l.From.Name), Port: id(within, "output", l.Name),
		}}
		p.Links[0].AppData.Penstock = l.Annotation
		label := strconv.Itoa(i)
		if labels := inputLabels[s.Op]; i < len(labels) && len(s.Inputs) == 2 {
			label = labels[i]
		}
		n.Inputs, inputs = append(n.Inputs, p), append(inputs, object{"link_label": label, "link_name": l.Name})
	}
	for i, l := range s.Outputs {
		n.Outputs = append(n.Outputs, d.output(l, within, inner(l.FromInner)))
		outputs = append(outputs, object{"link_label": strconv.Itoa(i), "link_name": l.Name})
	}
	n.Parameters["input_count"], n.Parameters["output_count"] = len(inputs), len(outputs)
	for name, list := range map[string][]any{"InputlinkOrderingList": inputs, "OutputlinkOrderingList": outputs} {
		if len(list) > 1 {
			n.Parameters[name] = list
		}
	}
	return n
}

func (d *document) output(l *design.Link, within, innerNode string) port {
	copied := regexp.MustCompile(`^\w+\.\w+$`)
	settings, record := slices.Clone(l.Output), recordSchema{ID: id(within, "schema", l.Name)}
	for _, c := range l.Columns {
		f := fieldOf(c)
		if copied.MatchString(c.Derivation) {
			f.Metadata.Source = c.Derivation
		} else if c.Derivation != "" {
			derived := &settings.Add("valueDerivation", "").Below
			derived.Add("columnName", c.Name)
			derived.Add("parsedExpression", c.Derivation)
		}
		record.Fields = append(record.Fields, f)
	}
	d.Schemas = append(d.Schemas, record)
	p := port{ID: id(within, "output", l.Name), Schema: record.ID, InnerNode: innerNode, Parameters: membersOf(settings)}
	p.AppData.DataStage.SourceOf = id(within, "link", l.Name)
	if paths, ok := p.Parameters["file"]; ok { // a source's has this name
		p.Parameters["file +"] = paths
		delete(p.Parameters, "file")
	}
	return p
}

var nationalTypes = map[schema.Type]string{schema.NChar: "WCHAR", schema.NVarChar: "WVARCHAR", schema.LongNVarChar: "WLONGVARCHAR"}

func fieldOf(c *design.Column) field {
	f := field{Name: c.Name, Nullable: flag(c.Nullable)}
	m, a := &f.Metadata, &f.AppData
	m.Key, m.Signed, m.MaxLength, m.Scale, m.Description = flag(c.Key), new(flag(!c.Unsigned)), number(c.Length), number(c.Scale), c.Description
	a.ODBCType, a.Extended, a.Properties = cmp.Or(nationalTypes[c.Type], string(c.Type)), extendedType(c), writtenProperties(c)
	a.Penstock = c.Annotation
	held, _ := c.Field() // the type is one of ours
	switch kind := held.Kind(); {
	case kind == schema.KindBool:
		f.Type, a.TypeCode = "boolean", "BOOLEAN"
	case kind.IsUnsigned():
		f.Type, a.TypeCode = "integer", "UINT"+strconv.Itoa(8*kind.Width())
	case kind.IsInteger():
		f.Type, a.TypeCode = "integer", "INT"+strconv.Itoa(8*kind.Width())
	case kind.IsFloat():
		f.Type, a.TypeCode = "double", map[int]string{4: "SFLOAT", 8: "DFLOAT"}[kind.Width()]
	case kind.IsDecimal():
		f.Type, a.TypeCode, m.Precision = "double", "DECIMAL", m.MaxLength
	case kind.IsTemporal():
		f.Type, a.TypeCode = strings.ToLower(a.ODBCType), strings.Replace(a.ODBCType, "TIMESTAMP", "DATETIME", 1)
		a.TimeScale = m.Scale
	case kind == schema.KindBytes:
		f.Type, a.TypeCode = "binary", "BINARY"
	default:
		f.Type, a.TypeCode = "string", "STRING"
	}
	if held.Padded() {
		m.MinLength = m.MaxLength
	}
	return f
}
