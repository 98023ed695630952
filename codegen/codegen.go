// Package codegen writes the Go program that builds a flow or a job.
//
// The program is made from what the flow saves as, so the flow that it builds
// saves to the same file. A stage is written as its options struct. An option
// that the struct cannot hold, such as a number given as ${name}, is set by name.
package codegen

import (
	"bytes"
	"fmt"
	"go/format"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/tree"
)

const module = "github.com/penstock-etl/penstock/"

// Flow returns a formatted main package that builds the flow, in a function
// newFlow, and runs it. It refuses what [flow.Flow.Marshal] does. The relative
// paths of a flow built in Go start from the working directory, so run the
// program in the folder of the flow's file.
func Flow(f *flow.Flow) ([]byte, error) {
	return generate(f.Marshal, "Run", func(p *program, body *tree.Node) string { return p.flow(body, f.Name, "newFlow") })
}

// Job is like [Flow] for a job, which a function newJob builds.
func Job(j *flow.Job) ([]byte, error) {
	return generate(j.Marshal, "RunJob", func(p *program, body *tree.Node) string { return p.job(body, "newJob") })
}

// File is [Flow] or [Job] for the one that a file holds.
func File(path string) ([]byte, error) {
	f, j, err := flow.LoadAny(path)
	switch {
	case err != nil:
		return nil, err
	case j != nil:
		return Job(j)
	}
	return Flow(f)
}

// program gathers the functions of one source file.
type program struct {
	// imports tells of each package whether its name is used, or only its stage types.
	imports   map[string]bool
	functions []*function
	names     names
}

// function is a function under construction.
type function struct {
	*program
	body   strings.Builder
	locals names
}

func generate(marshal func() ([]byte, error), run string, build func(*program, *tree.Node) string) ([]byte, error) {
	saved, err := marshal()
	if err != nil {
		return nil, err
	}
	doc, err := document.Parse("flow", bytes.NewReader(saved))
	if err != nil {
		return nil, err
	}
	p := &program{imports: map[string]bool{module + "flow": true, module + "runtime": true}, names: names{}}
	built := build(p, doc.Body)

	var source bytes.Buffer
	fmt.Fprintf(&source, "// This program builds and runs the %s %q.\npackage main\n\n", doc.Kind, text(doc.Body, "name"))
	source.WriteString("import (\n\"context\"\n\"fmt\"\n\"log\"\n\"os\"\n")
	paths := slices.Sorted(maps.Keys(p.imports))
	for _, ours := range []bool{false, true} {
		for _, path := range paths {
			if strings.HasPrefix(path, module) != ours {
				continue
			}
			if !p.imports[path] {
				source.WriteString("_ ")
			}
			fmt.Fprintf(&source, "%q\n", path)
		}
		source.WriteString("\n")
	}
	fmt.Fprintf(&source, ")\n\nfunc main() {\nreport, err := runtime.%s(context.Background(), %s)\n", run, built)
	source.WriteString("if err != nil {\nlog.Fatal(err)\n}\nfmt.Fprintln(os.Stderr, report)\n}\n")
	for _, f := range p.functions {
		source.WriteString("\n" + f.body.String())
	}
	return format.Source(source.Bytes())
}

// newFunction starts a function, and returns it with the expression that calls it.
func (p *program) newFunction(wanted, result string) (*function, string) {
	f, name := &function{program: p, locals: names{}}, p.names.take(wanted)
	p.functions = append(p.functions, f)
	f.linef("func %s() %s {", name, result)
	return f, name + "()"
}

func (f *function) linef(format string, args ...any) { fmt.Fprintf(&f.body, format+"\n", args...) }

// use imports one of our packages by name, and returns that name with a dot.
func (p *program) use(path string) string {
	p.imports[module+path] = true
	return path[strings.LastIndex(path, "/")+1:] + "."
}

// link imports one of our packages for what it registers.
func (p *program) link(path string) {
	if !p.imports[module+path] {
		p.imports[module+path] = false
	}
}

// text returns a member of a mapping, or "".
func text(mapping *tree.Node, key string) string {
	if member := mapping.Get(key); member != nil {
		return member.Text
	}
	return ""
}

// items returns those of a member of a mapping, or none.
func items(mapping *tree.Node, key string) []*tree.Node {
	if member := mapping.Get(key); member != nil {
		return member.Items
	}
	return nil
}
