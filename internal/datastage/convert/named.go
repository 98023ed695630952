package convert

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/internal/datastage/schemafile"
	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/dsn"
	declared "github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/schema"
)

// NamedFile is a subflow, parameter set, definition or schema file that an
// exported flow named. It is made again from what the flow's job shows of it.
type NamedFile struct {
	Report
	Content []byte
}

// Within returns a path of a file in a folder as it is seen from outside that folder.
func Within(folder, written string) string {
	if folder == "" || folder == "." || written == "" || written == "-" || isRooted(written) || strings.HasPrefix(written, "#") || strings.HasPrefix(written, "${") {
		return written
	}
	return path.Join(folder, written)
}

func isRooted(written string) bool {
	return path.IsAbs(written) || filepath.IsAbs(written) || strings.Contains(written, "://")
}

// seenFrom is the reverse of [Within].
func seenFrom(folder, written string) string {
	if Within(folder, written) == written {
		return written
	}
	if relative, err := filepath.Rel(folder, written); err == nil {
		return filepath.ToSlash(relative)
	}
	return written
}

// located returns where a file that the graph names is from the folder of the import, and whether that is inside it.
func (j *job) located(written string) (file string, inside bool) {
	file = path.Clean(Within(path.Dir(j.result.File), Within(j.folder, written)))
	hidden := strings.HasPrefix(file, ".") || strings.Contains(file, "/.")
	return file, filepath.IsLocal(file) && !hidden && !strings.Contains(file, "${")
}

// write has the import write a file that the graph names, and reports false if another has its place.
func (j *job) write(written string, content []byte) bool {
	file, inside := j.located(written)
	if !inside {
		AddNote(&j.result.Differences, "", "", "it needs the file %s, which the import does not write, as that is not a place in its folder", written)
		return true
	}
	if i := slices.IndexFunc(j.project.Files, func(f *NamedFile) bool { return f.File == file }); i >= 0 {
		return bytes.Equal(j.project.Files[i].Content, content)
	}
	name := strings.ToLower(strings.TrimSuffix(file, ".yaml"))
	if j.project.fileNames[name] {
		return false
	}
	j.project.fileNames[name] = true
	j.project.Files = append(j.project.Files, &NamedFile{Report{Name: path.Base(file), File: file}, content})
	return true
}

// save writes a subflow or a parameter set, and returns the path that the graph must have for it.
func (j *job) save(f *design.File, content []byte, err error) string {
	if j.project.reducing {
		f.Digest = digest(string(content))
	}
	_, inside := j.located(f.Path)
	switch {
	case err != nil:
		j.unplaced = append(j.unplaced, f.Path+": "+err.Error())
	case !document.IsFileName(f.Path):
		j.unplaced = append(j.unplaced, f.Path+": it is no name of a YAML file")
	case !inside && f.Digest != digest(string(content)):
		j.unplaced = append(j.unplaced, f.Path+": it was edited, but is outside the folder of the import; make the edit in that file")
	default:
		tried, ending := Names{}, path.Ext(f.Path)
		for {
			if free := tried.Take(strings.TrimSuffix(f.Path, ending)) + ending; j.write(free, content) {
				return free
			}
		}
	}
	return f.Path
}

// shareFields writes the file that a link's first fields come from, and reports whether it could.
func (j *job) shareFields(shared design.SharedFields, s *schema.Schema) bool {
	if shared.Count <= 0 {
		return true
	}
	if s == nil || len(s.Fields) < shared.Count {
		return false
	}
	file, name := shared.Name, document.Stem(shared.Name)
	if !document.IsFileName(file) && !schemafile.IsFileName(file) && !strings.Contains(file, "${") {
		file, name = path.Join(j.flow.Definitions, fileName(file)+".yaml"), file
	}
	content, err := (&datadef.Definition{Name: name, Schema: *schema.New(s.Fields[:shared.Count]...)}).Marshal()
	if schemafile.IsFileName(file) {
		table := design.TableOf(name, s.Fields[:shared.Count])
		table.Format = osh.Properties(shared.Layout)
		content, err = schemafile.Format(file, table)
	}
	return err == nil && j.write(file, content)
}

// restoreFlow gives the flow what an exported one had beside its stages and parameters.
func (j *job) restoreFlow() {
	a := j.source.Annotation
	j.flow.Definitions, j.flow.ValueSets = a.Definitions, j.valueSetsOf(a.ValueSets)
	for _, d := range a.Datastores {
		if len(slices.DeleteFunc(passwordsIn(d), design.IsReference)) > 0 || design.SpellsPassword(d.URL) {
			AddNote(&j.result.Differences, "", "datastore "+d.Name, "its URL seems to hold a password, so it is not copied")
			j.lose("datastore %s: its URL seems to hold a password; refer to that as ${env.NAME}", d.Name)
			continue
		}
		j.flow.AddDatastore(d.Name, d.URL)
		AddNote(&j.result.Converted, "", "datastore "+d.Name, "its URL, which DataStage does not show, is %s", d.URL)
	}
	for i := range a.Sets {
		set := &flow.ParameterSet{ValueSets: j.valueSetsOf(a.Sets[i].ValueSets)}
		for _, p := range j.scope.parameters {
			if p.setFile == a.Sets[i].Path {
				set.Parameters = append(set.Parameters, p.Parameter)
			}
		}
		content, err := set.MarshalParameters()
		j.flow.UseParameterSet(j.save(&a.Sets[i].File, content, err))
	}
}

// passwordsIn returns what stands for the passwords in a datastore's URL, with references as DataStage has them.
func passwordsIn(d design.Datastore) []string {
	passwords := dsn.Passwords(d.URL)
	for i, password := range passwords {
		passwords[i] = design.WithHashes(password)
	}
	return passwords
}

// isPassword reports whether a value of an exported parameter spells out a password, or is put where one goes.
func (j *job) isPassword(p *flow.Parameter, value string) bool {
	if design.SpellsPassword(value) {
		return true
	}
	if value == "" || design.IsReference(design.WithHashes(value)) || p.Kind() != schema.KindText || p.Type == flow.Path {
		return false
	}
	return design.IsSecretName(p.Name) || j.project.secrets[strings.ToLower(p.Name)]
}

func (j *job) valueSetsOf(written []design.ValueSet) (sets []*flow.ValueSet) {
	for _, v := range written {
		values := maps.Clone(v.Values)
		for _, p := range j.scope.parameters {
			for name, value := range values {
				if strings.EqualFold(name, p.Name) && j.isPassword(p.Parameter, value) {
					AddNote(&j.result.Differences, "", "value set "+v.Name, "its %s seems to hold a password, so it is not copied", name)
					j.lose("value set %s: %s seems to hold a password; refer to that as ${env.NAME}", v.Name, name)
					delete(values, name)
				}
			}
		}
		sets = append(sets, &flow.ValueSet{Name: v.Name, Values: values})
	}
	return sets
}

// definedSubflow is one that a flow holds, with its place among the others.
type definedSubflow struct {
	*flow.Flow
	position int
}

// define makes a converted subflow part of the flow, or a file, and returns what a stage calls it.
func (c *conversion) define(sub *job) string {
	a := cmp.Or(sub.source.Annotation, &design.JobAnnotation{Position: len(c.subflows)})
	if a.File.Path != "" {
		content, err := sub.flow.Marshal()
		return c.save(&a.File, content, err)
	}
	owner, taken := c.above(a.Up), Names{}
	for _, other := range owner.subflows {
		if taken[strings.ToLower(other.Name)] = true; other.Name == sub.flow.Name && other.Equal(sub.flow) {
			return other.Name
		}
	}
	if slices.ContainsFunc(owner.subflows, func(other definedSubflow) bool { return other.Name == sub.flow.Name }) {
		sub.flow.Name = taken.Take(sub.flow.Name)
	}
	owner.subflows = append(owner.subflows, definedSubflow{sub.flow, a.Position})
	return sub.flow.Name
}

// above returns the graph that many levels up, or the outermost.
func (j *job) above(levels int) *job {
	for ; levels > 0 && j.parent != nil; levels-- {
		j = j.parent
	}
	return j
}

var exportedTypes = map[schema.Kind]string{schema.KindDate: "date", schema.KindTime: "time", schema.KindTimestamp: "timestamp"}

// ParameterOf returns the parameter of a job that stands for one of ours. folder is that of its file.
func ParameterOf(ours *flow.Parameter, folder string) *design.Parameter {
	p := &design.Parameter{Name: ours.Name, Prompt: ours.Description, Type: cmp.Or(exportedTypes[ours.Kind()], "string"), Choices: ours.Choices}
	if ours.Default != nil {
		p.Default = design.WithHashes(*ours.Default)
	}
	switch kind := schema.Type(strings.ToUpper(string(ours.Type))); {
	case kind == flow.Secret:
		p.Type, p.Default, p.Choices = "encrypted", "", nil
	case kind == flow.Path:
		p.Type, p.Default = "path", Within(folder, p.Default)
	case ours.Kind().IsInteger():
		p.Type = "int64"
	case ours.Kind().IsNumber():
		p.Type = "sfloat"
	case len(ours.Choices) > 0 && p.Type == "string":
		p.Type = "enum"
	}
	return p
}

// restoreParameter applies a parameter's annotation, if the result is still what the job shows.
func (s *scope) restoreParameter(p *parameter, source *design.Parameter) bool {
	a, folder := source.Annotation, s.owner.folder
	if sets := cmp.Or(s.owner.source.Annotation, &design.JobAnnotation{}).Sets; slices.ContainsFunc(sets, func(set design.SetAnnotation) bool { return set.Path == a.In }) {
		p.setFile, folder = a.In, path.Dir(Within(folder, a.In))
	}
	if p.Type == flow.Path && p.Default != nil {
		p.Default = new(seenFrom(folder, *p.Default))
	}
	converted := declared.EncodeOptions(p.Parameter, "")
	if s.top.project.reducing {
		a.Patch = reduced(a.Patch, converted)
	}
	restored := &flow.Parameter{}
	if (declared.Decoder{}).Decode(patched(converted, a.Patch), restored) == nil {
		values := append([]string{*cmp.Or(restored.Default, new(""))}, restored.Choices...)
		if design.IsSecretValue(restored.Description) || slices.ContainsFunc(values, func(value string) bool { return s.owner.isPassword(restored, value) }) {
			s.owner.lose("parameter %s: it seems to hold a password; refer to that as ${env.NAME}, or rename a parameter that is none", source.Name)
			return false
		}
		if shown := ParameterOf(restored, folder); shown.Name == source.Name && shown.Type == source.Type && shown.Default == source.Default &&
			shown.Prompt == source.Prompt && slices.Equal(shown.Choices, source.Choices) {
			p.Parameter, p.restored = restored, true
			return true
		}
	}
	s.owner.lose("parameter %s: an import would not read it back", source.Name)
	return false
}
