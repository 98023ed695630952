package design

import (
	"regexp"
	"strings"
	"sync"
)

// Annotations say what a flow has beyond the job that it is exported as. Each
// lies on the part that it concerns, and holds only what converting that part
// does not give. A job that DataStage made has none.

// AnnotationVersion is that of the format. A job's annotations are ignored if it has another.
const AnnotationVersion = 2

// Patch turns the options that a conversion gives into those that were written.
type Patch struct {
	// Set is a mapping in YAML, which unlike JSON keeps its order through any editor.
	Set   string   `json:"set,omitempty"`
	Unset []string `json:"unset,omitempty"`
}

// IsZero reports whether the patch changes nothing.
func (p Patch) IsZero() bool { return p.Set == "" && len(p.Unset) == 0 }

// JobAnnotation is that of a job or a subflow.
type JobAnnotation struct {
	Version     int             `json:"version"`
	Definitions string          `json:"definitions,omitempty"`
	Datastores  []Datastore     `json:"datastores,omitempty"`
	ValueSets   []ValueSet      `json:"value_sets,omitempty"`
	Sets        []SetAnnotation `json:"parameter_sets,omitempty"`

	// Name is a subflow's own.
	Name string `json:"name,omitempty"`
	// File is set for a subflow that has one.
	File File `json:"file,omitzero"`
	// Up counts the flows between one that uses a subflow and the one that defines
	// it, and Position is its place among that one's.
	Up       int `json:"up,omitempty"`
	Position int `json:"position,omitempty"`
}

// Datastore is a database's name with its URL, which holds no password.
type Datastore struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

// File is one that a flow names, and whose content the job shows in DataStage's way.
type File struct {
	// Path is as the flow has it.
	Path string `json:"path"`
	// Digest tells whether the content has been edited.
	Digest string `json:"digest,omitempty"`
}

// SetAnnotation is a parameter set, whose parameters the job has as its own.
type SetAnnotation struct {
	File
	ValueSets []ValueSet `json:"value_sets,omitempty"`
}

// ParameterAnnotation is that of a parameter.
type ParameterAnnotation struct {
	Patch
	// In is the path of the set that has the parameter, if any.
	In string `json:"parameter_set,omitempty"`
	// Environment marks one that only stands for a reference to the environment.
	Environment bool `json:"environment,omitempty"`
}

// StageAnnotation is that of a stage. But for Name and Kept, it holds only
// while the stage converts to what Digest sums up, as do the patches of its links.
type StageAnnotation struct {
	Digest string `json:"digest"`
	Name   string `json:"name,omitempty"`
	Type   string `json:"type,omitempty"`
	Patch
	// Kept has the options that DataStage has no place for, which no edit can contradict.
	Kept string `json:"kept,omitempty"`
	// Notes sums up what the conversion reports. An edit may change that, and none of the options.
	Notes string `json:"notes,omitempty"`
}

// LinkAnnotation is that of a link.
type LinkAnnotation struct {
	// Position is its place among the flow's links, from 1.
	Position int    `json:"position"`
	Name     string `json:"name,omitempty"`
	Kind     string `json:"kind,omitempty"`
	// Sent and Received are for the options of its two ends, and Order lists them all if they mingle.
	Sent     Patch    `json:"sent,omitzero"`
	Received Patch    `json:"received,omitzero"`
	Order    []string `json:"order,omitempty"`

	// Computed marks a link that has no schema of its own.
	Computed bool `json:"computed,omitempty"`
	// Schema lists the fields in YAML if they are others than the link's columns, as on a reject link.
	Schema string `json:"schema,omitempty"`
	// Definition is the link's own option.
	Definition string `json:"definition,omitempty"`
	// Shared is set if the first fields are those of a definition or a schema file.
	Shared SharedFields `json:"shared,omitzero"`
}

// SharedFields are those that a link takes from a file.
type SharedFields struct {
	// Name is the file's path, or that of a definition in the flow's folder of them.
	Name  string `json:"name"`
	Count int    `json:"count"`
	// Layout holds a schema file's properties of the record.
	Layout string `json:"layout,omitempty"`
}

// ColumnAnnotation is that of a column. It holds while the column is what Digest sums up.
type ColumnAnnotation struct {
	Digest string `json:"digest"`
	Patch
}

var ourReferences = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\$\{[^}]*\}`) })

// WithHashes rewrites our references to parameters as DataStage has them.
func WithHashes(value string) string {
	return ourReferences().ReplaceAllStringFunc(value, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		name := strings.TrimSpace(reference[2 : len(reference)-1])
		if variable, ok := strings.CutPrefix(name, "env."); ok {
			name = "$" + variable
		}
		return "#" + name + "#"
	})
}
