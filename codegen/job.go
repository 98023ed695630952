package codegen

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/flow"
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

// stepForm says how a kind of step is written: by which function, and which keys hold other steps.
type stepForm struct{ key, function, body, other string }

var stepForms = []stepForm{
	{"flow", "RunFile", "", ""}, {"job", "CallFile", "", ""}, {"script", "Script", "", ""}, {"python", "Python", "", ""},
	{"if", "If", "then", "else"}, {"while", "While", "do", ""}, {"try", "Try", "try", "catch"},
	{"parallel", "Parallel", "parallel", ""}, {"steps", "Sequence", "steps", ""},
}

func (p *program) step(s *tree.Node) string {
	form := stepForms[slices.IndexFunc(stepForms, func(form stepForm) bool { return s.Get(form.key) != nil })]
	value, body := s.Get(form.key), p.steps(items(s, form.body))
	name := text(value, "name")
	var written string
	switch {
	case form.key == "flow" && value.Kind == tree.Map:
		written = fmt.Sprintf("flow.Run(%s)", p.flow(value, name, constructor(name, "Flow")))
	case form.key == "job" && value.Kind == tree.Map:
		written = fmt.Sprintf("flow.Call(%s)", p.job(value, constructor(name, "Job")))
	case form.key == form.body:
		written = fmt.Sprintf("flow.%s(%s)", form.function, body)
	case body != "":
		written = fmt.Sprintf("flow.%s(%s,%s)", form.function, quote(value.Text), body)
	default:
		written = fmt.Sprintf("flow.%s(%s)", form.function, quote(value.Text))
	}
	if value.Kind == tree.Scalar && (form.key == "flow" || form.key == "job") {
		p.link("stages/all") // a file may use any type
	}
	if s.Get(form.other) != nil {
		written += fmt.Sprintf(".%s(%s)", words(form.other)[0], p.steps(items(s, form.other)))
	}
	var calls []string
	for _, o := range s.Without(form.key, form.body, form.other).Items {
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
