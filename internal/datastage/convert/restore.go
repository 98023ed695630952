package convert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	declared "github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/schema"
)

// Reduce is for an export, whose annotations start out with all of the flow. It
// converts the job, and leaves in each annotation only what that did not give. It
// returns the flow that an import will make, and an error for each part that it will not restore.
func Reduce(source *design.Job, isSubflow bool) (*flow.Flow, error) {
	p := newProject(&design.Project{}, "")
	p.reducing = true
	p.findSecrets(source)
	return p.flow(source, design.Either(isSubflow, subflowFolder, "")).Flow, errors.Join(p.losses...)
}

// lose notes, for an export, something that will not come back.
func (j *job) lose(format string, args ...any) {
	j.project.losses = append(j.project.losses, fmt.Errorf(format, args...))
}

// isOurs reports whether the stage was exported from a flow. Even once it is
// edited, it then gets none of what imitates DataStage, such as cutting decimals.
func (c *conversion) isOurs() bool { return c.stage.Annotation != nil }

// outward has the options that say what a stage reads and changes outside the flow, with
// their defaults. Anyone can write an annotation, so one may only spell these differently.
var outward = map[string]string{
	"path": "", "state": "", "append": "false", "datastore": "", "table": "", "query": "", "before": "", "after": "",
	"mode": "insert", "create": "false", "flow": "", "parameters": "",
}

// meaning returns the same for all spellings of an outward option.
func (c *conversion) meaning(name string, value *tree.Node) string {
	if value == nil || value.Kind == tree.Null {
		return outward[name]
	}
	var parts []string
	value.Walk(func(n *tree.Node) {
		if n.Kind == tree.Scalar && value.Kind == tree.Map {
			parts = append(parts, strings.ToLower(n.Key)+"="+n.Text)
		} else if n.Kind == tree.Scalar {
			parts = append(parts, n.Text)
		}
	})
	if value.Kind == tree.Map {
		slices.Sort(parts)
	}
	written := references().ReplaceAllStringFunc(design.WithHashes(strings.Join(parts, ";\n")), strings.ToLower)
	switch {
	case name == "path" || name == "state":
		return Within(c.folder, written)
	case outward[name] == "":
		return written
	case design.IsReference(written): // which DataStage has no place for, so it shows what the default does
		p := c.scope.find(strings.Trim(written, "#"))
		if written = ""; p != nil && p.Default != nil && !strings.Contains(*p.Default, "${") {
			written = *p.Default
		}
	}
	if outward[name] == "false" {
		return fmt.Sprint(IsOn(written))
	}
	return cmp.Or(strings.ToLower(written), outward[name])
}

// IsOn reports whether the value of an option turns it on.
func IsOn(written string) (on bool) {
	_ = declared.Decoder{}.Decode(&tree.Node{Kind: tree.Scalar, Text: written}, &on) // validation reports what is neither
	return on
}

// exportedAs has the types that come back from DataStage as another.
var exportedAs = map[string]string{"Filter": "Transformer", "Modify": "Transformer", "Switch": "Transformer", "Copy": "Peek"}

// digest sums up what the stage and its links were converted to, but for the outward options.
func (c *conversion) digest(added []*node) string {
	parts := []string{c.typeName, YAML(c.written().Without(slices.Collect(maps.Keys(outward))...))}
	for _, n := range added {
		parts = append(parts, n.typeName)
	}
	parts = append(parts, c.unsupported...)
	for _, l := range slices.Concat(c.stage.Inputs, c.stage.Outputs) {
		e := c.edges[l]
		if parts = append(parts, l.Name); e == nil {
			continue
		}
		if l.To == c.stage {
			parts = append(parts, YAML(e.received.written()))
		} else {
			parts = append(parts, string(e.kind), YAML(e.sent.written()), FieldsText(e.declared))
		}
		for _, column := range l.Columns {
			parts = append(parts, columnDigest(column))
		}
	}
	return digest(parts...)
}

// fieldList is a schema as an annotation has it.
type fieldList struct {
	Fields []*schema.Field `option:"fields"`
}

// FieldsText returns "" for no schema.
func FieldsText(s *schema.Schema) string {
	if s == nil {
		return ""
	}
	return YAML(declared.EncodeOptions(fieldList{s.Fields}, ""))
}

func columnDigest(column *design.Column) string {
	f, _ := column.Field() // the conversion reports what is wrong with it
	return digest(f.String(), f.Description, osh.FormatProperties(column.Properties))
}

// reduce cuts down the annotations of a stage, and of its ends of the links.
func (c *conversion) reduce(added []*node) {
	a := c.stage.Annotation
	a.Digest, a.Patch = c.digest(added), reduced(a.Patch, c.written())
	if a.Type == c.typeName {
		a.Type = ""
	}
	kept := membersIn(a.Kept)
	kept.Items = slices.DeleteFunc(kept.Items, func(member *tree.Node) bool {
		_, isOutward := outward[member.Key]
		return isOutward || c.has(member.Key)
	})
	set := membersIn(a.Set)
	set.Items = slices.DeleteFunc(set.Items, func(member *tree.Node) bool { return kept.Get(member.Key) != nil })
	a.Set, a.Kept = YAML(set), YAML(kept)
	for _, l := range c.stage.Inputs {
		l.Annotation.Received = reduced(l.Annotation.Received, c.edges[l].received.written())
	}
	for _, l := range c.stage.Outputs {
		c.edges[l].reduce()
	}
}

func (e *edge) reduce() {
	a := e.design.Annotation
	a.Sent = reduced(a.Sent, e.sent.written())
	if a.Kind == string(e.kind) {
		a.Kind = ""
	}
	wanted := fieldsIn(a.Schema)
	names := wanted.Names()
	if e.declared == nil || !slices.Equal(names, e.declared.Names()) ||
		!slices.EqualFunc(names, e.design.Columns, func(name string, column *design.Column) bool { return name == column.Name }) {
		return
	}
	a.Schema = ""
	for i, f := range wanted.Fields {
		whole := design.Patch{Set: YAML(declared.EncodeOptions(f, ""))}
		if p := reduced(whole, declared.EncodeOptions(e.declared.Fields[i], "")); !p.IsZero() {
			e.design.Columns[i].Annotation = &design.ColumnAnnotation{Digest: columnDigest(e.design.Columns[i]), Patch: p}
		}
	}
}

func fieldsIn(written string) *schema.Schema {
	var list fieldList
	_ = declared.Decoder{}.Decode(membersIn(written), &list) // validation reports what is missing
	return schema.New(list.Fields...)
}

// restore gives the converted stage what its annotations say. added are the
// stages that its conversion added. It reports whether the stage is as it was exported.
func (c *conversion) restore(added []*node) (unedited bool) {
	if c.project.reducing {
		c.reduce(added)
	}
	a, converted := c.stage.Annotation, c.written()
	options := patched(converted, a.Patch)
	unedited = a.Digest == c.digest(added) && len(added) == 0 && (a.Type == "" || exportedAs[a.Type] == c.typeName) &&
		(len(c.in) == 0 || options.Get("schema_file") == nil || c.in[0].shared > 0) && c.restoreLinks()
	if unedited {
		c.typeName = cmp.Or(a.Type, c.typeName)
	} else {
		c.lose("stage %s: DataStage's settings cannot say what it does", c.prefix+c.name)
		options = converted
		c.restoreColumns()
	}
	for _, kept := range membersIn(a.Kept).Items {
		if options.Get(kept.Key) == nil && kept.Key != "schema_file" && (unedited || a.Type == "") {
			options.Put(kept.Key, kept)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(outward)) {
		shown := converted.Get(name)
		if c.meaning(name, options.Get(name)) == c.meaning(name, shown) {
			continue
		}
		c.lose("stage %s: option %s: an import would not read it back%s", c.prefix+c.name, name, strings.Join(append([]string{""}, c.unsupported...), "; "))
		if options, unedited = options.Without(name), unedited && len(c.unsupported) == 0; shown != nil {
			options.Put(name, shown)
		}
	}
	c.options = optionsOf(options)
	return unedited
}

// dropNotes takes back the stage's differences, which lie past an index, unless an edit has brought other ones.
func (c *conversion) dropNotes(from int) {
	all, sum := c.result.Differences, ""
	isOwn := func(n Note) bool { return n.Stage == c.prefix+c.name }
	for _, n := range all[from:] {
		if isOwn(n) {
			sum = digest(sum, n.Option, n.Message)
		}
	}
	if c.project.reducing {
		c.stage.Annotation.Notes = sum
	}
	if c.stage.Annotation.Notes == sum {
		c.result.Differences = slices.Concat(all[:from], slices.DeleteFunc(all[from:], isOwn))
	}
}

// restoreLinks restores the stage's ends of its links, and reports whether it could.
func (c *conversion) restoreLinks() bool {
	links := slices.Concat(c.stage.Inputs, c.stage.Outputs)
	if slices.ContainsFunc(links, func(l *design.Link) bool { return l.Annotation == nil || c.edges[l] == nil }) {
		return false
	}
	schemas := map[*design.Link]*schema.Schema{}
	for _, l := range c.stage.Outputs {
		if schemas[l] = c.edges[l].restoredSchema(); !c.shareFields(l.Annotation.Shared, schemas[l]) {
			return false
		}
	}
	for _, l := range c.stage.Inputs {
		c.edges[l].received = optionsOf(patched(c.edges[l].received.written(), l.Annotation.Received))
	}
	for _, l := range c.stage.Outputs {
		e, a := c.edges[l], l.Annotation
		e.sent, e.kind = optionsOf(patched(e.sent.written(), a.Sent)), cmp.Or(link.Kind(a.Kind), e.kind)
		e.declared, e.definition, e.shared, e.restored = schemas[l], a.Definition, max(a.Shared.Count, 0), true
	}
	return true
}

func (e *edge) restoredSchema() *schema.Schema {
	switch a := e.design.Annotation; {
	case a.Computed:
		return nil
	case a.Schema != "":
		return fieldsIn(a.Schema)
	}
	return e.patchedFields()
}

// restoreColumns gives the outputs of an edited stage what the annotations say of the columns that were not edited.
func (c *conversion) restoreColumns() {
	for _, e := range c.outputs {
		if e.design != nil {
			e.declared = e.patchedFields("source", "derivation")
		}
	}
}

// patchedFields returns the declared schema with the patches of its columns, but for some options.
func (e *edge) patchedFields(except ...string) *schema.Schema {
	if e.declared == nil {
		return nil
	}
	s := e.declared.Clone()
	for i, f := range s.Fields {
		column := e.design.Column(f.Name)
		if column == nil || column.Annotation == nil || column.Annotation.Digest != columnDigest(column) {
			continue
		}
		converted, restored := declared.EncodeOptions(f, ""), &schema.Field{}
		options := patched(converted, column.Annotation.Patch).Without(append(except, "name")...)
		for _, name := range append(except, "name") {
			if own := converted.Get(name); own != nil {
				options.Put(name, own)
			}
		}
		if (declared.Decoder{}).Decode(options, restored) == nil {
			s.Fields[i] = restored
		}
	}
	return s
}

// ownName returns the name that a stage or link had in its flow, unless it has been renamed since.
func ownName(shown, annotated string) string {
	if annotated != "" && strings.HasPrefix(shown, Identifier(annotated)) {
		if number := strings.TrimPrefix(shown, Identifier(annotated)); strings.Trim(number, "_0123456789") == "" {
			return annotated
		}
	}
	return shown
}

// asExported returns the links in the order that their flow had, if that agrees
// with the order of each stage's inputs and outputs of one kind.
func asExported(order []*edge) []*edge {
	position := func(e *edge) uint { // links that are new come last
		if e.design == nil || e.design.Annotation == nil {
			return ^uint(0)
		}
		return uint(e.design.Annotation.Position)
	}
	type end struct {
		node  *node
		sends bool
		kind  link.Kind
	}
	last := map[end]uint{}
	for _, e := range order {
		received := map[link.Kind]link.Kind{link.Reference: link.Reference}[e.kind]
		sent := map[link.Kind]link.Kind{link.Reject: link.Reject}[e.kind]
		for _, at := range []end{{e.from, true, sent}, {e.to, false, received}} {
			if position(e) < last[at] {
				return order
			}
			last[at] = position(e)
		}
	}
	return slices.SortedStableFunc(slices.Values(order), func(a, b *edge) int { return cmp.Compare(position(a), position(b)) })
}
