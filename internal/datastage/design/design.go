// Package design is what a DataStage export says, whichever format it came in.
//
// The readers of .dsx files, flow JSON and schema files fill these types and
// judge nothing. Settings keep DataStage's own names, in the spelling of flow
// JSON, and remember whether anything has read them, so that the conversion
// can report each one that it did not use.
package design

import (
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/schema"
)

// Project is all that one or more exports hold.
type Project struct {
	Jobs []*Job
	// Shared holds the subflows that several jobs may use.
	Shared        []*Job
	ParameterSets []*ParameterSet
	Tables        []*Table
	// Connections maps the id of a connection to its name. Nothing else of it is kept.
	Connections map[string]string
	// Skipped lists the assets that have no counterpart here.
	Skipped []Skipped
}

// Skipped is an asset that was not read, and why.
type Skipped struct{ Name, Reason string }

// Skip notes an asset that was not read.
func (p *Project) Skip(name, reason string) {
	if skipped := (Skipped{name, reason}); !slices.Contains(p.Skipped, skipped) {
		p.Skipped = append(p.Skipped, skipped)
	}
}

// ParameterSet returns the set of that name, or nil.
func (p *Project) ParameterSet(name string) *ParameterSet {
	for _, set := range p.ParameterSets {
		if strings.EqualFold(set.Name, name) {
			return set
		}
	}
	return nil
}

// Job is a parallel job, a flow or a subflow.
type Job struct {
	Name, Description string
	// IDs are what other jobs may call a shared subflow, beside its name.
	IDs        []string
	Parameters []*Parameter
	// Sets names the parameter sets that the job uses.
	Sets     []string
	Settings Settings
	Stages   []*Stage
	// Annotation is nil, as are those of its parts, unless the job was exported from a flow.
	Annotation *JobAnnotation
}

// The operators of the stages that have none in DataStage.
const (
	Subflow = "Subflow"
	Entry   = "Entry"
	Exit    = "Exit"
)

// ChangeKinds names the kinds of change as the settings of the change stages do, in the order of their usual codes.
var ChangeKinds = []string{"Copy", "Insert", "Delete", "Edit"}

// Stage is a node of a job.
type Stage struct {
	Name string
	// ID is the node's in flow JSON.
	ID string
	// Op is the type, such as PxSort.
	Op       string
	Settings Settings
	// Inputs and Outputs are in link order.
	Inputs, Outputs []*Link
	// Connection is the name or id of a connector's connection.
	Connection string
	// Inner is a subflow that belongs to the job. SharedAs lists the names and
	// ids by which a shared one may be found.
	Inner    *Job
	SharedAs []string

	Annotation *StageAnnotation
}

// Kind tells what the rows of a link are for.
type Kind string

// The kinds of link.
const (
	Primary   Kind = "PRIMARY"
	Reference Kind = "REFERENCE"
	Reject    Kind = "REJECT"
)

// Link joins two stages. An end is nil if the link was left dangling.
type Link struct {
	Name     string
	Kind     Kind
	From, To *Stage
	Columns  []*Column
	// Propagates lets columns that the link does not declare travel on it.
	Propagates bool
	// Output is set on the sending port, and Input on the receiving one.
	Output, Input Settings
	// ToInner and FromInner tell which entry or exit the link meets inside a
	// subflow: by the stage's id or name, or by the name of its link.
	ToInner, FromInner string

	Annotation *LinkAnnotation
}

// Column returns the column of that name, or nil. An exact match comes first.
func (l *Link) Column(name string) *Column {
	var caseless *Column
	for _, c := range l.Columns {
		if c.Name == name {
			return c
		}
		if strings.EqualFold(c.Name, name) {
			caseless = c
		}
	}
	return caseless
}

// Parameter is a job parameter, or one of a set.
type Parameter struct {
	Name, Prompt string
	// Type is the name in flow JSON: string, int64, sfloat, date, time, timestamp, path, enum or encrypted.
	Type    string
	Default string
	Choices []string

	Annotation *ParameterAnnotation
}

// ParameterSet is parameters that jobs share.
type ParameterSet struct {
	Name       string
	Parameters []*Parameter
	ValueSets  []ValueSet
}

// ValueSet gives other values to some parameters of a set.
type ValueSet struct {
	Name   string            `json:"name"`
	Values map[string]string `json:"values"`
}

// Table is a table definition, a data definition or a schema file.
type Table struct {
	Name, Description string
	Columns           []*Column
	// Format holds the defaults of a file's layout, such as delim and quote.
	Format Settings
}

// TableOf returns the table that holds the values of some fields.
func TableOf(name string, fields []*schema.Field) *Table {
	t := &Table{Name: name}
	for _, f := range fields {
		t.Columns = append(t.Columns, ColumnOf(f))
	}
	return t
}

// Schema returns the table's fields, and an error for each thing that they cannot hold.
func (t *Table) Schema() (*schema.Schema, []error) {
	s := schema.New()
	var errs []error
	for _, c := range t.Columns {
		f, err := c.Field()
		if err == nil {
			c.ApplyGenerator(f)
			err = c.ApplyFormat(f, t.Format)
		}
		if err != nil {
			errs = append(errs, err)
		}
		s.Fields = append(s.Fields, f)
	}
	return s, errs
}
