// Package convert turns the design of DataStage jobs into flows.
//
// Stages are converted from the sources down, so that each knows the fields of
// its inputs. A converter reads the settings that it understands; whatever it
// leaves unread is reported. A part that has no counterpart is listed in the
// stage's "unsupported" option, which keeps the flow from validating.
//
// A job that was exported from a flow is converted in the same way. Each stage is
// then given what its annotations say, as far as edits in DataStage leave that true.
package convert

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/design"
)

// The folders below that of the jobs.
const (
	subflowFolder    = "subflows"
	setFolder        = "parameters"
	definitionFolder = "definitions"
	RejectFolder     = "rejects"
)

// Note is one line of a report.
type Note struct {
	// Stage is empty for what concerns a whole job, and Option for a whole stage.
	Stage   string
	Option  string
	Message string
}

func (n Note) String() string {
	return strings.Join(slices.DeleteFunc([]string{n.Stage, n.Option, n.Message}, func(part string) bool { return part == "" }), ": ")
}

// Report says what became of one job, subflow, parameter set or data definition.
type Report struct {
	Name string
	// File is where it is saved, relative to the folder of the import.
	File string
	// Converted says what each stage became, Differences what behaves otherwise
	// than in DataStage, and Unsupported what has no counterpart.
	Converted   []Note
	Differences []Note
	Unsupported []Note
	// Mistakes is what validation says of a flow, once it is saved.
	Mistakes flow.Mistakes
}

// AddNote appends a note, unless the list has it already.
func AddNote(to *[]Note, stage, option, format string, args ...any) {
	if n := (Note{stage, option, fmt.Sprintf(format, args...)}); !slices.Contains(*to, n) {
		*to = append(*to, n)
	}
}

// Flow is a converted job or shared subflow.
type Flow struct {
	Report
	Flow *flow.Flow
	// Job is nil unless commands run before or after the flow. It holds the flow, and is what is saved.
	Job *flow.Job

	// fromSets lists the parameters of sets that a shared subflow uses.
	fromSets []string
}

// Marshal returns the text of its file.
func (f *Flow) Marshal() ([]byte, error) {
	if f.Job != nil {
		return f.Job.Marshal()
	}
	return f.Flow.Marshal()
}

// ParameterSet is a converted parameter set.
type ParameterSet struct {
	Report
	Set *flow.ParameterSet

	parameters []*parameter
}

// Definition is a converted table definition.
type Definition struct {
	Report
	Definition *datadef.Definition
}

// Result is a converted project.
type Result struct {
	Jobs          []*Flow
	Subflows      []*Flow
	ParameterSets []*ParameterSet
	Definitions   []*Definition
	Files         []*NamedFile
}

// project converts the parts of one import.
type project struct {
	*design.Project
	Result
	// files is the absolute folder that data files are moved to, if any.
	files     string
	fileNames Names
	shared    map[*design.Job]*Flow
	// secrets holds the references that connectors use as passwords, in lower case.
	secrets map[string]bool
	// datastores names each database that the connectors reach.
	datastores     map[string]string
	datastoreNames Names
	// reducing is set for an export, and losses then lists what an import will not restore.
	reducing bool
	losses   []error
}

func newProject(source *design.Project, files string) *project {
	return &project{
		Project: source, files: files, fileNames: Names{}, shared: map[*design.Job]*Flow{}, secrets: map[string]bool{},
		datastores: map[string]string{}, datastoreNames: Names{},
	}
}

// Project converts everything. If files is not empty, each data file's path
// becomes its base name in that folder.
func Project(source *design.Project, files string) *Result {
	p := newProject(source, files)
	for _, j := range slices.Concat(source.Shared, source.Shared, source.Jobs) { // twice, as subflows hand passwords to each other
		p.findSecrets(j)
	}
	for _, set := range source.ParameterSets {
		p.Result.ParameterSets = append(p.Result.ParameterSets, p.parameterSet(set))
	}
	for _, table := range source.Tables {
		p.Definitions = append(p.Definitions, p.definition(table))
	}
	for _, j := range source.Shared {
		p.subflow(j)
	}
	for _, j := range source.Jobs {
		p.Result.Jobs = append(p.Result.Jobs, p.flow(j, ""))
	}
	return &p.Result
}

// report starts a report, with a file of its own in a folder.
func (p *project) report(folder, name string) Report {
	return Report{Name: name, File: p.fileNames.Take(path.Join(folder, fileName(name))) + ".yaml"}
}

func (p *project) definition(table *design.Table) *Definition {
	fields, errs := table.Schema()
	d := &Definition{p.report(definitionFolder, table.Name), &datadef.Definition{Schema: *fields}}
	d.Definition.Description = description(table.Description, &d.Report)
	d.Definition.Name = strings.TrimSuffix(path.Base(d.File), ".yaml")
	if fileName(table.Name) == d.Definition.Name {
		d.Definition.Name = table.Name
	}
	for _, err := range errs {
		AddNote(&d.Unsupported, "", "", "%s", err)
	}
	taken := Names{}
	for i, f := range fields.Fields {
		if f.Name = taken.Take(f.Name); f.Name != table.Columns[i].Name {
			AddNote(&d.Differences, "", "", "a column named %q is called %s", table.Columns[i].Name, f.Name)
		}
	}
	if layout := table.Format.Unread(); len(layout) > 0 {
		AddNote(&d.Differences, "", strings.Join(layout, ", "), "a file's layout belongs to the stage that reads it, not to the definition")
	}
	return d
}

// subflow converts a shared subflow once. It returns nil for one that contains itself.
func (p *project) subflow(j *design.Job) *Flow {
	if _, begun := p.shared[j]; !begun {
		p.shared[j] = nil
		p.shared[j] = p.flow(j, subflowFolder)
		p.Subflows = append(p.Subflows, p.shared[j])
	}
	return p.shared[j]
}

func (p *project) flow(source *design.Job, folder string) *Flow {
	result := &Flow{Report: p.report(folder, source.Name)}
	result.Flow = flow.New(source.Name)
	top := &job{project: p, result: result, source: source, root: source, flow: result.Flow}
	if folder != "" {
		top.up = "../"
	}
	top.scope = newScope(top, nil)
	top.convert()
	top.scope.declare()
	if len(top.before)+len(top.after) > 0 {
		result.Job = top.scope.wrap(top.before, top.after)
	}
	return result
}

// Names is those that are taken, in lower case, as some file systems and most of DataStage ignore case.
type Names map[string]bool

// Take returns the name, with a number after it if it is taken.
func (n Names) Take(name string) string {
	if name == "" {
		name = "unnamed"
	}
	free := name
	for i := 2; n[strings.ToLower(free)]; i++ {
		free = fmt.Sprintf("%s_%d", name, i)
	}
	n[strings.ToLower(free)] = true
	return free
}

// fileName makes a name safe as that of a file on any system.
func fileName(name string) string {
	const longest = 60 // characters, of up to four bytes each
	safe := []rune(strings.Trim(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || strings.ContainsRune(`/\:*?"<>|$[]`, r) {
			return '_'
		}
		return r
	}, name), ". "))
	if len(safe) == 0 {
		return "unnamed"
	}
	if len(string(safe)) > 4*longest {
		safe = safe[:longest]
	}
	return string(safe)
}

// Identifier makes a name fit for a parameter, a datastore or a link.
func Identifier(name string) string {
	id := strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "_")
	if id == "" || unicode.IsDigit([]rune(id)[0]) {
		return "_" + id
	}
	return id
}
