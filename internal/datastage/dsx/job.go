package dsx

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
)

// jobReader joins the records of one job.
type jobReader struct {
	records map[string]*block
	// links holds each link under the identifiers of both its pins.
	links map[string]*design.Link
	// open holds the containers being read, against one that contains itself.
	open map[string]bool
}

var otherJobs = map[string]string{
	"0": "a server job; only parallel jobs are imported",
	"1": "a mainframe job; only parallel jobs are imported",
	"2": "a sequence job; write its steps as a Penstock job",
}

func readJob(b *block, project *design.Project) {
	r := &jobReader{records: map[string]*block{}, links: map[string]*design.Link{}, open: map[string]bool{}}
	for _, record := range b.children {
		r.records[record.text("Identifier")] = record
	}
	name, root := b.text("Identifier"), r.records["ROOT"]
	if root == nil {
		project.Skip(name, "the export has no design for this job")
		return
	}
	if b.kind == "DSJOB" && root.text("JobType") != "3" {
		project.Skip(name, otherJobs[cmp.Or(root.text("JobType"), "0")])
		return
	}
	job := r.container(cmp.Or(root.text("Container"), "V0"))
	job.Name, job.Description = name, root.text("Description")
	job.Parameters, job.Sets = readParameters(root)
	for _, property := range []string{"BeforeSubr", "AfterSubr", "JobControlCode"} {
		job.Settings.Add(property, root.text(property))
	}
	for _, meta := range root.members("MetaBag") {
		if name, ok := jobFormats[meta.text("Name")]; ok {
			job.Settings.Add(name, meta.text("Value"))
		}
	}
	if b.kind == "DSJOB" {
		project.Jobs = append(project.Jobs, job)
	} else {
		project.Shared = append(project.Shared, job)
	}
}

var jobFormats = map[string]string{
	"DateFormat": "date_format", "TimeFormat": "time_format", "TimestampFormat": "timestamp_format", "DecimalSeparator": "decimal_separator",
}

// referred returns the records that a property lists.
func (r *jobReader) referred(from *block, property string) (records []*block) {
	for id := range strings.SplitSeq(from.text(property), "|") {
		if record := r.records[id]; record != nil {
			records = append(records, record)
		}
	}
	return records
}

// container reads the stages of the job's own view, or of a local container.
func (r *jobReader) container(id string) *design.Job {
	job, view := &design.Job{}, r.records[id]
	if view == nil || r.open[id] {
		return job
	}
	r.open[id] = true
	job.Name = view.text("Name")
	for _, record := range r.referred(view, "StageList") {
		if record != view && !strings.Contains(record.text("OLEType"), "Annotation") {
			job.Stages = append(job.Stages, r.stage(record))
		}
	}
	// The pins of a container's view are where links cross its border.
	for _, pin := range slices.Concat(r.referred(view, "InputPins"), r.referred(view, "OutputPins")) {
		border := &design.Stage{}
		switch l := r.link(pin); {
		case l.From == nil:
			border.Name, border.Op, border.Outputs, l.From = l.Name+"_entry", design.Entry, []*design.Link{l}, border
			if len(l.Columns) == 0 {
				l.Columns = readColumns(pin)
			}
		case l.To == nil:
			border.Name, border.Op, border.Inputs, l.To = l.Name+"_exit", design.Exit, []*design.Link{l}, border
		default:
			continue
		}
		job.Stages = append(job.Stages, border)
	}
	return job
}

func (r *jobReader) link(pin *block) *design.Link {
	id := pin.text("Identifier")
	if r.links[id] == nil {
		r.links[id] = &design.Link{Name: pin.text("Name"), Kind: design.Primary}
		if _, partner, ok := strings.Cut(pin.text("Partner"), "|"); ok && r.links[partner] == nil {
			r.links[partner] = r.links[id]
		}
	}
	return r.links[id]
}

var linkKinds = map[string]design.Kind{"2": design.Reference, "3": design.Reject}

func (r *jobReader) stage(record *block) *design.Stage {
	s := &design.Stage{
		Name: record.text("Name"), Op: cmp.Or(record.text("StageType"), record.text("OLEType")),
		Connection: record.text("DataConnection"), Settings: readSettings(record),
	}
	for _, pin := range r.referred(record, "InputPins") {
		if l := r.link(pin); l.To == nil {
			l.To, l.Input, l.Kind = s, readSettings(pin), cmp.Or(linkKinds[pin.text("LinkType")], l.Kind)
			l.ToInner = cmp.Or(pin.text("MappedLink"), l.Name)
			l.Propagates = l.Input.On("RTColumnProp")
			s.Inputs = append(s.Inputs, l)
		}
	}
	for _, pin := range r.referred(record, "OutputPins") {
		if l := r.link(pin); l.From == nil {
			l.From, l.Output, l.Columns = s, readSettings(pin), readColumns(pin)
			l.FromInner = cmp.Or(pin.text("MappedLink"), l.Name)
			if pin.number("ErrorPin") != 0 {
				l.Kind = design.Reject
			}
			s.Outputs = append(s.Outputs, l)
		}
	}
	for collection, name := range map[string]string{"StageVars": "StageVariables", "LoopVars": "LoopVariables"} {
		for _, b := range record.members(collection) {
			variable := &s.Settings.Add(name, "").Below
			for _, names := range variableProperties {
				variable.Add(names[1], b.text(names[0]))
			}
		}
	}
	if record.text("OLEType") == "CContainerStage" {
		s.Op = design.Subflow
		if shared := record.text("ContainerName"); shared != "" {
			s.SharedAs = []string{shared}
		} else {
			s.Inner = r.container(record.text("ContainerView"))
		}
		given := &s.Settings.Add("external_parameters", "").Below
		for _, b := range record.members("Parameters") {
			given.Add(b.text("Name"), cmp.Or(b.text("Value"), b.text("Default")))
		}
	}
	return s
}

// These pair the names of a record's own properties with those in flow JSON.
var (
	variableProperties = [][2]string{
		{"Name", "Name"}, {"SqlType", "SqlType"}, {"Precision", "Precision"}, {"ColScale", "Scale"},
		{"InitialValue", "InitialValue"}, {"Expression", "Derivation"},
	}
	recordProperties = [][2]string{
		{"Constraint", "TransformerConstraint"}, {"Reject", "Reject"}, {"RowLimit", "RowLimit"},
		{"LoopCondition", "LoopCondition"}, {"LookupFail", "lookupFail"}, {"ConditionNotMet", "conditionNotMet"},
		{"Condition", "condition"}, {"StateFile", "StateFile"}, {"SKStateFile", "StateFile"}, {"InitialValue", "InitialValue"},
	}
)

// metaSettings lists the entries of a MetaBag that bear on the rows. The rest
// is generated code, the editor's state, tuning, and copies of credentials.
var metaSettings = []string{"Sort", "SortAdv", "OldNullHandling", "NLSMapName", "RTColumnProp"}

func readSettings(record *block) (settings design.Settings) {
	for _, names := range recordProperties {
		if value := record.text(names[0]); value != "" {
			settings.Add(names[1], value)
		}
	}
	for _, b := range record.members("Properties") {
		switch name, value := b.text("Name"), b.text("Value"); {
		case name == "XMLProperties":
			settings = append(settings, connectorSettings(value)...)
		case strings.HasPrefix(value, "\x02\x02"):
			settings = append(settings, unpack(value)...)
		case !design.IsSecretName(name) || design.IsReference(value):
			settings.Add(name, value)
		}
	}
	for _, b := range record.members("MetaBag") {
		if name := b.text("Name"); name == "SchemaFormat" {
			settings = append(settings, osh.Properties(b.text("Value"))...)
		} else if slices.Contains(metaSettings, name) {
			settings.Add(name, b.text("Value"))
		}
	}
	return settings
}

// unpack reads a repeating option. Byte 1 parts its entries, each of which has a
// byte 3 for each level of nesting, and then a name and a value parted by byte 2.
func unpack(packed string) (settings design.Settings) {
	levels := []*design.Settings{&settings}
	for _, entry := range strings.Split(packed, "\x01")[1:] {
		bare := strings.TrimLeft(entry, "\x03")
		level := min(max(len(entry)-len(bare), 1), len(levels), maxDepth)
		name, rest, _ := strings.Cut(bare, "\x02")
		value, _, _ := strings.Cut(rest, "\x02")
		levels = append(levels[:level], &levels[level-1].Add(name, value).Below)
	}
	return settings
}

// connectorSettings reads a connector's XML into settings named by their path,
// such as Usage/TableName. It never reads a password, other than a reference to a parameter.
func connectorSettings(document string) (settings design.Settings) {
	decoder := xml.NewDecoder(strings.NewReader(document))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	var path []string
	for {
		token, err := decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			path = append(path, token.Name.Local)
		case xml.EndElement:
			path = path[:len(path)-1]
		case xml.CharData:
			if value := strings.TrimSpace(string(token)); value != "" && len(path) > 1 && len(path) < maxDepth {
				if name := strings.Join(path[1:], "/"); !design.IsSecretName(name) || design.IsReference(value) {
					settings.Add(name, value)
				}
			}
		}
		if err != nil {
			if err != io.EOF { //nolint:errorlint // Token returns it bare
				settings.Add(design.Unreadable, "the connector's properties are not well-formed XML")
			}
			return settings
		}
	}
}
