// Package datastage brings DataStage's jobs into Penstock, and takes flows back.
//
// [Import] reads exports and converts them. Its [Project] holds a flow for each
// job, with a report of what was converted, what behaves differently and what
// has no counterpart. A job with such a part is still a flow, which fails
// validation at that place. No password is ever read into one.
//
//	project, err := datastage.Import(datastage.Options{}, "nightly.dsx")
//	...
//	err = project.Save("flows")
//	fmt.Println(project)
//
// Package datadef reads and writes single data definitions in DataStage's formats.
package datastage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/archive"
	"github.com/penstock-etl/penstock/internal/datastage/convert"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/document"
	_ "github.com/penstock-etl/penstock/stages/all" // a job may use any type
)

// Options change what [Import] makes.
type Options struct {
	// Files, if set, is a folder in which every data file is taken to be, under its base name.
	Files string
}

type (
	// Report says what became of one job, subflow, parameter set or data definition.
	Report = convert.Report
	// Note is one line of a [Report].
	Note = convert.Note
	// Flow is a job or a shared subflow, with its report.
	Flow = convert.Flow
	// ParameterSet is one with its report.
	ParameterSet = convert.ParameterSet
	// Definition is a data definition with its report.
	Definition = convert.Definition
	// NamedFile is a file that a flow named before it was exported, such as a schema file.
	NamedFile = convert.NamedFile
	// Skipped is an asset that was not imported, and why.
	Skipped = design.Skipped
)

// Project is what an import made. Its flows refer to their subflows and
// parameter sets by relative path, so save it and load a flow to run it.
type Project struct {
	Jobs, Subflows []*Flow
	ParameterSets  []*ParameterSet
	Definitions    []*Definition
	Files          []*NamedFile
	Skipped        []Skipped
}

// Import reads classic .dsx exports, flow JSON, the zips of flows and projects,
// parameter sets, data definitions and schema files, or folders of them. What a
// flow's JSON refers to is also looked for in the files beside it.
func Import(options Options, paths ...string) (*Project, error) {
	var r archive.Reader
	for _, path := range paths {
		if err := r.ReadPath(path); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		r.ReadNeighbours(path)
	}
	return converted(&r, options)
}

// Read is like [Import] for one export of that size. A flow with no name of its own takes the given one.
func Read(options Options, file io.ReaderAt, size int64, name string) (*Project, error) {
	var r archive.Reader
	if err := r.Read(file, size, name); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return converted(&r, options)
}

func converted(r *archive.Reader, options Options) (*Project, error) {
	source, err := r.Project()
	if err == nil && options.Files != "" {
		options.Files, err = filepath.Abs(options.Files)
	}
	if err != nil {
		return nil, err
	}
	result := convert.Project(source, options.Files)
	p := &Project{result.Jobs, result.Subflows, result.ParameterSets, result.Definitions, result.Files, source.Skipped}
	if len(p.parts()) == 0 && len(p.Skipped) > 0 {
		return nil, fmt.Errorf("nothing could be imported; %s: %s", p.Skipped[0].Name, p.Skipped[0].Reason)
	}
	return p, nil
}

// Conflicts returns the files in a folder that [Project.Save] would change, such as flows that were edited since an earlier import.
func (p *Project) Conflicts(dir string) (paths []string) {
	for _, part := range p.parts() {
		path := filepath.Join(dir, part.File)
		if old, err := os.ReadFile(path); err == nil {
			if content, _ := part.marshal(); !bytes.Equal(old, content) { // saving reports a failure
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Save writes each job to the top of a folder, and the rest to folders below it.
// It then validates the flows, and adds what is wrong with each to its report.
func (p *Project) Save(dir string) error {
	var errs []error
	for _, part := range p.parts() {
		path := filepath.Join(dir, part.File)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		content, err := part.marshal()
		if err == nil {
			err = document.Save(path, content)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s %s: %w", part.noun, part.Name, err))
		}
	}
	if len(p.Jobs) > 0 {
		errs = append(errs, makeRejectFolder(filepath.Join(dir, convert.RejectFolder)))
	}
	for _, f := range slices.Concat(p.Jobs, p.Subflows) {
		f.Mistakes = nil
		f.Mistakes.Absorb("", "", validate(filepath.Join(dir, f.File)))
	}
	return errors.Join(errs...)
}

func validate(path string) error {
	f, j, err := flow.LoadAny(path)
	switch {
	case err != nil:
		return err
	case j != nil:
		return j.Validate()
	}
	return f.Validate()
}

// makeRejectFolder also leaves a file in it, so that version control keeps the folder but not its rows.
func makeRejectFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return document.Save(filepath.Join(dir, ".gitignore"), []byte("*.csv\n"))
}

// part is anything that has a file.
type part struct {
	*Report
	noun    string
	marshal func() ([]byte, error)
}

func (p *Project) parts() (parts []part) {
	for _, f := range p.Jobs {
		parts = append(parts, part{&f.Report, "job", f.Marshal})
	}
	for _, f := range p.Subflows {
		parts = append(parts, part{&f.Report, "subflow", f.Marshal})
	}
	for _, s := range p.ParameterSets {
		parts = append(parts, part{&s.Report, "parameter set", s.Set.MarshalParameters})
	}
	for _, d := range p.Definitions {
		parts = append(parts, part{&d.Report, "data definition", d.Definition.Marshal})
	}
	for _, f := range p.Files {
		parts = append(parts, part{&f.Report, "file", func() ([]byte, error) { return f.Content, nil }})
	}
	return parts
}
