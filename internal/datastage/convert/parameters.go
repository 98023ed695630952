package convert

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	declared "github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// parameter is one of a job or of a set.
type parameter struct {
	*flow.Parameter
	// reference is how DataStage names it: name or Set.name.
	reference string
	// written is its default as DataStage has it, unless it is a secret.
	written     string
	inSet, used bool
	// varies is set if a value set gives it another value than its default.
	varies bool
	// Of an exported flow's: setFile is the path of its set, restored is set if it is
	// as it was, and implied if it only stands for a variable of the environment.
	setFile           string
	restored, implied bool
}

var parameterTypes = map[string]schema.Type{
	"int64": schema.BigInt, "integer": schema.BigInt, "sfloat": schema.Double, "float": schema.Double,
	"date": schema.Date, "time": schema.Time, "timestamp": schema.Timestamp, "path": flow.Path,
}

// references matches #name#, #Set.name# and #$VARIABLE#.
var references = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`#(?:[\pL_][\pL\d_ ]*\.)?\$?[\pL_][\pL\d_]*#`) })

// References returns the names that a setting refers to.
func References(value string) []string {
	found := references().FindAllString(value, -1)
	for i, reference := range found {
		found[i] = strings.Trim(reference, "#")
	}
	return found
}

// findSecrets notes the parameters that a job uses as passwords, or hands to a subflow as such.
func (p *project) findSecrets(j *design.Job) {
	p.findSecretsIn(j.Settings)
	for _, d := range cmp.Or(j.Annotation, &design.JobAnnotation{}).Datastores {
		for _, password := range passwordsIn(d) {
			p.findSecretsIn(design.Settings{{Name: "password", Value: password}})
		}
	}
	for _, s := range j.Stages {
		p.findSecretsIn(s.Settings)
		for _, given := range s.Settings.All("external_parameters") {
			for _, value := range given.Below {
				if p.isSubflowSecret(value.Name) && design.IsReference(value.Value) {
					p.secrets[strings.ToLower(strings.Trim(value.Value, "#"))] = true
				}
			}
		}
		if s.Inner != nil {
			p.findSecrets(s.Inner)
		}
	}
}

func (p *project) findSecretsIn(settings design.Settings) {
	for _, setting := range settings {
		found := design.SecretReferences(setting.Value)
		if design.IsSecretName(setting.Name) && design.IsReference(setting.Value) {
			found = append(found, strings.Trim(setting.Value, "#"))
		}
		for _, reference := range found {
			p.secrets[strings.ToLower(reference)] = true
		}
	}
}

func (p *project) isSecret(source *design.Parameter, reference string) bool {
	return source.Type == "encrypted" || design.IsSecretName(source.Name) || design.IsSecretName(source.Prompt) ||
		design.IsSecretValue(source.Default) || p.secrets[strings.ToLower(reference)]
}

// isSubflowSecret reports whether a subflow's parameter of that name may be a password.
func (p *project) isSubflowSecret(name string) bool {
	return design.IsSecretName(name) || slices.ContainsFunc(p.Shared, func(j *design.Job) bool {
		return slices.ContainsFunc(j.Parameters, func(own *design.Parameter) bool { return strings.EqualFold(own.Name, name) && p.isSecret(own, name) })
	})
}

// description returns one that is safe to copy.
func description(written string, report *Report) string {
	if design.IsSecretValue(written) {
		AddNote(&report.Differences, "", "description", "it seems to hold a password, so it is not copied")
		return ""
	}
	return written
}

func (p *project) parameter(source *design.Parameter, reference, name string, report *Report) *parameter {
	field := schema.Field{Name: name, Type: cmp.Or(parameterTypes[source.Type], schema.VarChar)}
	result := &parameter{Parameter: &flow.Parameter{Field: field}, reference: reference}
	if !strings.EqualFold(Identifier(source.Prompt), Identifier(source.Name)) {
		result.Description = description(source.Prompt, report)
	}
	if p.isSecret(source, reference) {
		result.Type, result.Default = flow.Secret, new("${env."+strings.ToUpper(name)+"}")
		AddNote(&report.Differences, "", name, "its value is not copied; set the environment variable %s", strings.ToUpper(name))
		return result
	}
	result.written = source.Default
	if slices.Contains(source.Choices, source.Default) && !slices.ContainsFunc(source.Choices, design.IsSecretValue) {
		result.Choices = source.Choices
	}
	if value, ok := result.value(source.Default, report); ok {
		result.Default = &value
	}
	return result
}

// value returns a default, or a value of a value set, in our form.
func (p *parameter) value(written string, report *Report) (value string, ok bool) {
	switch {
	case p.Type == flow.Secret || design.IsSecretValue(written):
		return "", false
	case slices.Contains([]string{"$ENV", "$PROJDEF", "PROJDEF", "$UNSET"}, written):
		variable := p.reference[strings.LastIndexAny(p.reference, ".$")+1:]
		AddNote(&report.Differences, "", p.Name, "its value comes from the environment variable %s", variable)
		return "${env." + variable + "}", true
	case references().MatchString(written):
		AddNote(&report.Differences, "", p.Name, "its value refers to another parameter, so it has none; set it with -p")
		return "", false
	case p.Type == schema.VarChar || p.Type == flow.Path:
		return declared.Literal(written), written != "" || p.Type == schema.VarChar
	case written == "":
		return "", false
	}
	if _, err := text.ParseValue(&p.Field, written); err != nil {
		AddNote(&report.Differences, "", p.Name, "its value is left out: %s", err)
		return "", false
	}
	return written, true
}

func (p *project) parameterSet(source *design.ParameterSet) *ParameterSet {
	set := &ParameterSet{Report: p.report(setFolder, source.Name), Set: &flow.ParameterSet{}}
	taken := Names{}
	for _, each := range source.Parameters {
		name := Identifier(each.Name)
		if p.isAmbiguous(source, each.Name) {
			name = Identifier(source.Name + "_" + name)
		}
		converted := p.parameter(each, source.Name+"."+each.Name, taken.Take(name), &set.Report)
		converted.inSet = true
		set.parameters, set.Set.Parameters = append(set.parameters, converted), append(set.Set.Parameters, converted.Parameter)
	}
	for _, values := range source.ValueSets {
		converted := set.Set.AddValueSet(values.Name)
		if len(values.Values) == 0 {
			AddNote(&set.Differences, "", values.Name, "the export has no values for this value set")
		}
		for i, each := range source.Parameters {
			if written, given := values.Values[each.Name]; given {
				set.parameters[i].varies = set.parameters[i].varies || written != each.Default
				if value, ok := set.parameters[i].value(written, &set.Report); ok {
					converted.Set(set.parameters[i].Name, value)
				}
			}
		}
	}
	return set
}

// isAmbiguous reports whether a job that uses a set has another parameter of that name. Ours share one namespace.
func (p *project) isAmbiguous(set *design.ParameterSet, name string) bool {
	same := func(other *design.Parameter) bool { return strings.EqualFold(Identifier(other.Name), Identifier(name)) }
	for _, j := range slices.Concat(p.Project.Jobs, p.Shared) {
		uses, clashes := false, slices.ContainsFunc(j.Parameters, same)
		for _, used := range j.Sets {
			other := p.ParameterSet(used)
			uses, clashes = uses || other == set, clashes || other != nil && other != set && slices.ContainsFunc(other.Parameters, same)
		}
		if uses && clashes {
			return true
		}
	}
	return false
}

// scope is the parameters that one graph declares.
type scope struct {
	// top is the outermost graph, and outer the scope around a local subflow's.
	top, owner *job
	outer      *scope
	parameters []*parameter
	sets       map[string]bool
	setFiles   []string
	taken      Names
}

func newScope(owner *job, outer *scope) *scope {
	s := &scope{top: owner, owner: owner, outer: outer, sets: map[string]bool{}, taken: Names{}}
	if outer != nil {
		s.top = outer.top
	}
	for _, name := range owner.source.Sets {
		s.useSet(name)
	}
	for _, p := range owner.source.Parameters {
		s.add(p)
	}
	return s
}

func (s *scope) add(source *design.Parameter) *parameter {
	name, report := Identifier(source.Name[strings.LastIndex(source.Name, ".")+1:]), &s.top.result.Report
	implied := source.Annotation != nil && source.Annotation.Environment && source.Default == "$ENV" && strings.HasPrefix(source.Name, "$") // unless it was edited
	if !implied {
		name = s.taken.Take(name)
	}
	noted, shown := len(report.Differences), *source
	named := References(source.Default)
	refers := len(named) > 0 && !slices.ContainsFunc(named, func(name string) bool { return s.find(name) == nil })
	if refers && !design.IsSecretValue(source.Default) {
		shown.Default, shown.Choices = "", nil
	}
	p := s.top.project.parameter(&shown, source.Name, name, report)
	if refers && p.Type != flow.Secret {
		p.Default = new(s.expand(source.Default))
	}
	if implied {
		p.Name, p.implied = "env."+source.Name[1:], true
	}
	if implied || source.Annotation != nil && !source.Annotation.Environment && s.restoreParameter(p, source) {
		report.Differences = report.Differences[:noted]
	}
	s.parameters = append(s.parameters, p)
	return p
}

// isTaken reports whether a parameter here or further out has the name.
func (s *scope) isTaken(name string) bool {
	return s != nil && (s.taken[strings.ToLower(name)] || s.outer.isTaken(name))
}

func (s *scope) useSet(name string) {
	for _, set := range s.top.project.Result.ParameterSets {
		if strings.EqualFold(set.Name, name) && !s.sets[strings.ToLower(name)] {
			s.sets[strings.ToLower(name)] = true
			s.top.flow.UseParameterSet(s.top.up + set.File)
			s.setFiles = append(s.setFiles, s.top.up+set.File)
			for _, p := range set.parameters {
				s.taken.Take(p.Name)
				s.parameters = append(s.parameters, new(*p))
			}
		}
	}
}

// find returns the parameter that DataStage names so, or nil.
func (s *scope) find(reference string) *parameter {
	if set, _, qualified := strings.Cut(reference, "."); qualified && s.outer == nil {
		s.useSet(set)
	}
	for _, p := range s.parameters {
		if strings.EqualFold(p.reference, reference) {
			p.used = true
			return p
		}
	}
	if s.outer != nil {
		return s.outer.find(reference)
	}
	return nil
}

// require is like find, but declares a parameter that the export lacks.
func (s *scope) require(reference string) *parameter {
	if p := s.find(reference); p != nil {
		return p
	}
	if s.outer != nil {
		return s.outer.require(reference)
	}
	missing := &design.Parameter{Name: reference}
	if strings.HasPrefix(reference, "$") {
		missing.Default = "$ENV"
	}
	p := s.add(missing)
	if p.used = true; missing.Default == "" && p.Type != flow.Secret {
		p.Default = nil
		AddNote(&s.top.result.Differences, "", p.Name, "the export does not define %s; set it with -p %s=VALUE", reference, p.Name)
	}
	return p
}

// macro returns the value of one of DataStage's names for the job.
func (s *scope) macro(name string) (string, bool) {
	return s.top.source.Name, strings.EqualFold(name, "DSJobName") || strings.EqualFold(name, "DSFlowName")
}

// expand rewrites the references in a setting.
func (s *scope) expand(value string) string {
	return references().ReplaceAllStringFunc(declared.Literal(value), func(reference string) string {
		if value, ok := s.macro(strings.Trim(reference, "#")); ok {
			return declared.Literal(value)
		}
		if s.top.source.Annotation != nil && s.find(strings.Trim(reference, "#")) == nil {
			return reference // an export declares all that it refers to, so this is text
		}
		return "${" + s.require(strings.Trim(reference, "#")).Name + "}"
	})
}

// path rewrites the path of a data file.
func (s *scope) path(written string) string {
	folder := s.top.project.files
	if folder == "" || written == "" {
		return s.expand(seenFrom(s.owner.folder, written))
	}
	if design.IsReference(written) {
		if p := s.find(strings.Trim(written, "#")); p != nil && !p.inSet && p.setFile == "" && p.written != "" && len(p.Choices) == 0 {
			p.Default = new(declared.Literal(inFolder(folder, p.written)))
			return s.expand(written)
		}
	}
	// A parameter that holds folders gives way to its default, of which only the last name stays.
	written = references().ReplaceAllStringFunc(written, func(reference string) string {
		switch p := s.find(strings.Trim(reference, "#")); {
		case p != nil && strings.ContainsAny(p.written, `/\`):
			return p.written
		case p != nil && p.Type == flow.Path && p.written == "" && !strings.HasSuffix(written, reference):
			return "/"
		}
		return reference
	})
	located := inFolder(folder, written)
	return declared.Literal(folder) + s.expand(located[len(folder):])
}

// inFolder returns a path's base name in a folder. As paths from Windows ignore
// letter case, the name is spelt like that of a file which is there.
func inFolder(folder, path string) string {
	base := path[strings.LastIndexAny(path, `/\`)+1:]
	entries, _ := os.ReadDir(folder) // one that is not there yet has no names to offer
	spellings := map[string]bool{}
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), base) {
			spellings[entry.Name()] = true
		}
	}
	if len(spellings) == 1 {
		base = slices.Collect(maps.Keys(spellings))[0]
	}
	return folder + string(filepath.Separator) + base
}

// declare adds the job's own parameters to its flow.
func (s *scope) declare() {
	var tuning []string
	for _, p := range s.parameters {
		switch {
		case p.inSet && p.used:
			s.top.result.fromSets = append(s.top.result.fromSets, p.reference)
		case p.inSet || p.setFile != "" || p.implied:
		case p.restored:
			s.owner.flow.Parameters = append(s.owner.flow.Parameters, p.Parameter)
		case !p.used && (strings.HasPrefix(p.reference, "$APT_") || strings.HasPrefix(p.reference, "$OSH_")):
			tuning = append(tuning, p.reference)
		default:
			p.Required = p.Required || p.used && p.Default == nil
			s.owner.flow.Parameters = append(s.owner.flow.Parameters, p.Parameter)
		}
	}
	if len(tuning) > 0 {
		AddNote(&s.top.result.Differences, "", strings.Join(tuning, ", "), "settings of DataStage's engine are left out")
	}
}
