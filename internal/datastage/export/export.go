// Package export turns a flow into the design of a DataStage job.
//
// It works on the bound graph, in which every link's fields are known, because
// DataStage wants each column declared and mapped. Like the import, it reports
// each option that it has not used.
//
// Every part starts with an annotation that says all of it. The job is then
// imported, which leaves in each annotation only what DataStage's own settings
// did not bring back, and shows that the flow will come back equal.
package export

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/convert"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/pipeline"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/schema"
)

// exporter holds what a flow and its subflows share.
type exporter struct {
	// dir is the folder of the flow's file.
	dir   string
	nodes map[string]*plan.Node
	edges map[string]*plan.Edge
	links map[*plan.Edge]*design.Link
	// conversions are set up for all graphs before the first is run, as a link may lead into another.
	conversions []*conversion
	// nullable and unquoted name the columns that a link's receiver needs declared so.
	nullable, unquoted map[*design.Link][]string
	notes              []convert.Note
	errs               []error
}

// Flow returns the flow's document, with a note for each thing that DataStage will
// not do as the flow does. It fails for a flow that would not come back equal.
func Flow(f *flow.Flow) ([]byte, []convert.Note, error) {
	saved, err := f.Marshal()
	if err != nil {
		return nil, nil, err
	}
	bound, err := bind(f)
	if err != nil {
		return nil, nil, err
	}
	x := &exporter{
		dir: bound.Dir, nodes: map[string]*plan.Node{}, edges: map[string]*plan.Edge{},
		links: map[*plan.Edge]*design.Link{}, nullable: map[*design.Link][]string{}, unquoted: map[*design.Link][]string{},
	}
	for _, n := range bound.Nodes {
		x.nodes[n.Name] = n
	}
	for _, e := range bound.Edges {
		x.edges[e.Name] = e
	}
	top := &graph{exporter: x, flow: f}
	if top.describe(); len(x.errs) > 0 {
		return nil, nil, errors.Join(x.errs...)
	}
	for _, c := range x.conversions {
		c.run()
	}
	if len(x.errs) > 0 {
		return nil, nil, errors.Join(x.errs...)
	}
	for _, l := range x.links {
		for _, column := range l.Columns {
			column.Nullable = column.Nullable || slices.Contains(x.nullable[l], column.Name)
			if slices.Contains(x.unquoted[l], column.Name) {
				column.Properties.Add("quote", "none")
			}
		}
	}
	declareEnvironment(top.job)
	document, err := written(top.job, saved)
	if err != nil {
		return nil, nil, err
	}
	return document, x.notes, nil
}

// bind returns the checked graph. Parameters that have no value yet get one, if
// that lets the stages which use them tell their columns.
func bind(f *flow.Flow) (*plan.Graph, error) {
	open := plan.Resolve(f, plan.Settings{Incomplete: true})
	if err := open.Check(); err != nil {
		return nil, err
	}
	standIns := map[schema.Kind]string{schema.KindDate: "2000-01-01", schema.KindTimestamp: "2000-01-01 00:00:00", schema.KindTime: "00:00:00"}
	values := map[string]any{}
	for _, n := range open.Nodes {
		for _, v := range n.Variables {
			if f.Stages().Get(n.Name) != nil && v.Value.IsNull(0) {
				values[v.Field.Name] = cmp.Or(standIns[v.Field.Kind()], "1")
			}
		}
	}
	if len(values) > 0 {
		if filled := plan.Resolve(f, plan.Settings{Incomplete: true, Values: values}); filled.Check() == nil {
			return filled, nil
		}
	}
	return open, nil
}

func (x *exporter) refuse(format string, args ...any) {
	if err := fmt.Errorf(format, args...); !slices.ContainsFunc(x.errs, func(other error) bool { return other.Error() == err.Error() }) {
		x.errs = append(x.errs, err)
	}
}

func (x *exporter) note(stage, option, format string, args ...any) {
	convert.AddNote(&x.notes, stage, option, format, args...)
}

// locate returns a path that is seen from the flow's folder as the process opens it.
func (x *exporter) locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(x.dir, path)
}

// written reduces the job's annotations, and returns its document if that imports to the saved flow.
func written(job *design.Job, saved []byte) ([]byte, error) {
	document, err := pipeline.Write(job)
	if err != nil {
		return nil, err
	}
	asset, err := pipeline.Read(document)
	if err != nil {
		return nil, err
	}
	read := cmp.Or(asset.Job, asset.Subflow)
	eachPart(job, read, shareAnnotations)
	back, err := convert.Reduce(read, asset.Subflow != nil)
	if err != nil {
		return nil, err
	}
	again, err := back.Marshal()
	if err != nil {
		return nil, fmt.Errorf("an import would not read the flow back: %w", err)
	}
	if !bytes.Equal(again, saved) {
		lines := strings.Split(string(again), "\n")
		for i, line := range strings.Split(string(saved), "\n") {
			if i >= len(lines) || lines[i] != line {
				return nil, fmt.Errorf("an import would not read back line %d of the saved flow: %s", i+1, strings.TrimSpace(line))
			}
		}
	}
	eachPart(read, job, shareAnnotations)
	return pipeline.Write(job)
}

// eachPart visits a job and its subflows beside those of its copy.
func eachPart(job, copied *design.Job, visit func(job, copied *design.Job)) {
	visit(job, copied)
	for i, s := range job.Stages {
		if s.Inner != nil {
			eachPart(s.Inner, copied.Stages[i].Inner, visit)
		}
	}
}

func shareAnnotations(from, to *design.Job) {
	to.Annotation = from.Annotation
	for i, p := range from.Parameters {
		to.Parameters[i].Annotation = p.Annotation
	}
	for i, s := range from.Stages {
		to.Stages[i].Annotation = s.Annotation
		for _, l := range s.Outputs {
			twin := to.Stages[i].Outputs[slices.IndexFunc(to.Stages[i].Outputs, func(other *design.Link) bool { return other.Name == l.Name })]
			twin.Annotation = l.Annotation
			for k, column := range l.Columns {
				twin.Columns[k].Annotation = column.Annotation
			}
		}
	}
}

// declareEnvironment adds a parameter for each variable of the environment that the job refers to.
func declareEnvironment(top *design.Job) {
	var variables []*design.Parameter
	var find func(design.Settings)
	find = func(settings design.Settings) {
		for _, s := range settings {
			for _, name := range convert.References(s.Value) {
				if name[0] == '$' && !slices.ContainsFunc(variables, func(p *design.Parameter) bool { return p.Name == name }) {
					variables = append(variables, &design.Parameter{
						Name: name, Type: "string", Default: "$ENV", Annotation: &design.ParameterAnnotation{Environment: true},
					})
				}
			}
			find(s.Below)
		}
	}
	eachPart(top, top, func(job, _ *design.Job) {
		for _, p := range job.Parameters {
			find(design.Settings{{Value: p.Default}})
		}
		for _, s := range job.Stages {
			find(s.Settings)
			for _, l := range s.Outputs {
				find(slices.Concat(l.Output, l.Input))
			}
		}
	})
	top.Parameters = append(variables, top.Parameters...)
}
