package codegen

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/tree"
)

// job writes the function that builds a job, and returns its call.
func (p *program) job(body *tree.Node, wanted string) string {
	f, call := p.newFunction(wanted, "*flow.Job")
	f.linef("j := flow.NewJob(%s)", quote(text(body, "name")))
	f.shared("j", body, "variables", "AddVariable")
	if mail := body.Get("mail"); mail != nil {
		members, _ := p.structOf(reflect.TypeFor[flow.Mail](), mail.Items) // all of them are text
		f.linef("j.Mail = flow.Mail{%s}", list(members))
	}
	if functions := text(body, "functions"); functions != "" {
		f.linef("j.AddFunctions(%s)", quote(functions))
	}
	f.linef("return j.Add(%s)\n}", p.steps(items(body, "steps")))
	return call
}

// steps writes steps as arguments, one a line.
func (p *program) steps(steps []*tree.Node) string {
	var written strings.Builder
	for _, s := range steps {
		written.WriteString("\n" + p.step(s) + ",")
	}
	if len(steps) > 0 {
		written.WriteString("\n")
	}
	return written.String()
}

// stepFunctions names the function of package flow that makes each kind of step.
var stepFunctions = map[job.Kind]string{
	job.Flow: "RunFile", job.Call: "CallFile", job.Script: "Script", job.Python: "Python",
	job.If: "If", job.While: "While", job.Try: "Try", job.Parallel: "Parallel", job.Sequence: "Sequence",
}

func (p *program) step(s *tree.Node) string {
	shape := job.Shapes[slices.IndexFunc(job.Shapes, func(shape job.Shape) bool { return s.Get(string(shape.Kind)) != nil })]
	key, function := string(shape.Kind), stepFunctions[shape.Kind]
	value, body := s.Get(key), p.steps(items(s, shape.Body))
	name := text(value, "name")
	var written string
	switch {
	case shape.Kind == job.Flow && value.Kind == tree.Map:
		written = fmt.Sprintf("flow.Run(%s)", p.flow(value, name, constructor(name, "Flow")))
	case shape.Kind == job.Call && value.Kind == tree.Map:
		written = fmt.Sprintf("flow.Call(%s)", p.job(value, constructor(name, "Job")))
	case key == shape.Body:
		written = fmt.Sprintf("flow.%s(%s)", function, body)
	case body != "":
		written = fmt.Sprintf("flow.%s(%s,%s)", function, quote(value.Text), body)
	default:
		written = fmt.Sprintf("flow.%s(%s)", function, quote(value.Text))
	}
	if value.Kind == tree.Scalar && (shape.Kind == job.Flow || shape.Kind == job.Call) {
		p.link("stages/all") // a file may use any type
	}
	if s.Get(shape.Other) != nil {
		written += fmt.Sprintf(".%s(%s)", words(shape.Other)[0], p.steps(items(s, shape.Other)))
	}
	var calls []string
	for _, o := range s.Without(key, shape.Body, shape.Other).Items {
		switch {
		case o.Key == "name":
			calls = append(calls, "SetName("+quote(o.Text)+")")
		case o.Key == "parameters" && len(o.Items) > 0:
			for _, parameter := range o.Items {
				calls = append(calls, fmt.Sprintf("Param(%s, %s)", quote(parameter.Key), p.plain(parameter)))
			}
		default:
			calls = append(calls, p.setter(o))
		}
	}
	return written + chain(calls)
}
