// Package archive gathers the files of DataStage exports into one project.
//
// A file is known by its content. In a zip or a folder, an asset's name may lie
// apart from its body, in a descriptor whose id ends the body's file name.
package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/dsx"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/internal/datastage/pipeline"
	"github.com/penstock-etl/penstock/internal/document"
)

// Limits on one import, far above what real projects have.
const (
	maxBytes = 4 << 30
	maxFiles = 200_000
)

// Reader reads exports.
type Reader struct {
	project design.Project
	assets  []placed
	bytes   int64
}

// placed is a JSON asset with the path that it was read from.
type placed struct {
	*pipeline.Asset
	path string
}

var errUnknown = errors.New("it is no DataStage export; want a .dsx file, flow JSON, an export zip or a schema file")

// ReadPath reads a file, or all the exports in a folder.
func (r *Reader) ReadPath(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = r.readTree(os.DirFS(name))
	} else {
		err = r.Read(file, info.Size(), name)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Read reads one export.
func (r *Reader) Read(file io.ReaderAt, size int64, name string) error {
	start := make([]byte, 2)
	if n, _ := file.ReadAt(start, 0); string(start[:n]) != "PK" {
		return r.readFile(io.NewSectionReader(file, 0, size), filepath.ToSlash(name))
	}
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // nothing is unpacked to disk
		return fmt.Errorf("the zip is damaged or cut short: %w", err)
	}
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool { return path.Ext(f.Name) == ".pjb" || path.Ext(f.Name) == ".sjb" }) {
		return errors.New("an .isx archive cannot be read; export the jobs as .dsx")
	}
	var unpacked uint64
	for _, f := range archive.File {
		if unpacked += min(f.UncompressedSize64, maxBytes+1); unpacked > maxBytes || len(archive.File) > maxFiles {
			return fmt.Errorf("the zip unpacks to over %d GiB or %d files", maxBytes>>30, maxFiles)
		}
	}
	for _, f := range archive.File {
		if err := r.readMember(f.Name, f.Open); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) readTree(tree fs.FS) error {
	files := 0
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if files++; files > maxFiles {
			return fmt.Errorf("the folder has over %d files", maxFiles)
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return r.readMember(name, func() (io.ReadCloser, error) { return tree.Open(name) })
	})
}

// unread lists the folders of an export that hold no design.
var unread = []string{"assettypes", "data_asset", "px_executables", "environment", "__MACOSX", ".git"}

func (r *Reader) readMember(name string, open func() (io.ReadCloser, error)) error {
	if slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(folder string) bool { return slices.Contains(unread, folder) }) {
		return nil
	}
	member, err := open()
	if err == nil {
		defer member.Close()
		err = r.readFile(member, name)
	}
	if err != nil && !errors.Is(err, errUnknown) {
		r.project.Skip(name, "it cannot be read: "+err.Error())
	}
	if r.bytes > maxBytes {
		return fmt.Errorf("it is over %d GiB", maxBytes>>30)
	}
	return nil
}

func (r *Reader) readFile(file io.Reader, name string) error {
	limited := &io.LimitedReader{R: file, N: maxBytes + 1 - r.bytes}
	defer func() { r.bytes = maxBytes + 1 - limited.N }()
	text := bufio.NewReader(document.Decode(limited))
	start, _ := text.Peek(512) // a shorter file is all there, and a fault shows again
	isSchema := slices.Contains([]string{".schema", ".sch"}, strings.ToLower(path.Ext(name))) || bytes.HasPrefix(bytes.TrimSpace(start), []byte("record"))
	switch {
	case dsx.Is(start):
		return dsx.Read(text, &r.project)
	case bytes.Contains(start, []byte("<DSExport")):
		return errors.New("an XML export cannot be read; export the jobs as .dsx")
	case !pipeline.Is(start) && !isSchema:
		return errUnknown
	}
	content, err := io.ReadAll(io.LimitReader(text, pipeline.MaxSize+1))
	if err != nil {
		return err
	}
	asset := &pipeline.Asset{}
	if pipeline.Is(content) {
		asset, err = pipeline.Read(content)
	} else {
		asset.Table, err = osh.Parse(string(content))
	}
	if err == nil {
		r.assets = append(r.assets, placed{asset, name})
	}
	return err
}

// ReadNeighbours adds the parameter sets and subflows that the flows read so
// far lack, from the JSON files beside a flow's file or in the folders of its export.
func (r *Reader) ReadNeighbours(name string) {
	var sets, subflows []string
	for _, a := range r.assets {
		for _, j := range []*design.Job{a.Job, a.Subflow} {
			if j != nil && a.path == filepath.ToSlash(name) {
				sets = append(sets, j.Sets...)
				for _, s := range j.Stages {
					subflows = append(subflows, s.SharedAs...)
				}
			}
		}
	}
	if len(sets)+len(subflows) == 0 {
		return
	}
	var near Reader
	for _, folder := range []string{".", "../parameter_set", "../data_intg_subflow"} {
		folder = filepath.Join(filepath.Dir(name), folder)
		entries, _ := os.ReadDir(folder) // most are not there
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".json" && entry.Type().IsRegular() {
				_ = near.ReadPath(filepath.Join(folder, entry.Name())) // a file that was not asked for may be anything
			}
		}
	}
	for _, a := range near.assets {
		if a.Set != nil && slices.Contains(sets, a.Set.Name) ||
			a.Subflow != nil && (slices.Contains(subflows, a.Subflow.IDs[0]) || slices.Contains(subflows, document.Stem(a.path))) {
			r.assets = append(r.assets, a)
		}
	}
}

// otherAssets words the types of asset that hold users' work with no counterpart here.
var otherAssets = map[string]string{
	"orchestration_flow": "a pipeline; write its steps as a Penstock job",
	"job":                "a job's schedule and its values for parameters; give those with -p",
	"ds_routine":         "a routine; register a Go function in its place",
	"function_library":   "a function library; register Go functions in its place",
}

// Project returns all that was read.
func (r *Reader) Project() (*design.Project, error) {
	p := r.project
	p.Connections = map[string]string{}
	described := map[string]*pipeline.Asset{}
	for _, a := range r.assets {
		if a.ID != "" {
			described[a.ID] = a.Asset
		}
	}
	for _, a := range r.assets {
		const idLength = 36
		id, kind := a.path[max(0, len(a.path)-idLength):], cmp.Or(a.Type, path.Base(path.Dir(a.path)))
		descriptor := cmp.Or(described[id], &pipeline.Asset{})
		name := cmp.Or(descriptor.Name, a.Name, document.Stem(a.path))
		switch {
		case a.Job != nil:
			a.Job.Name, p.Jobs = name, append(p.Jobs, a.Job)
		case a.Subflow != nil:
			a.Subflow.Name, a.Subflow.IDs, p.Shared = name, append(a.Subflow.IDs, id, a.ID), append(p.Shared, a.Subflow)
		case a.Set != nil:
			a.Set.Name, p.ParameterSets = cmp.Or(a.Set.Name, name), append(p.ParameterSets, a.Set)
		case a.Table != nil && descriptor.Table == nil:
			a.Table.Name, p.Tables = name, append(p.Tables, a.Table)
		case kind == "connection":
			p.Connections[a.ID] = name
		case otherAssets[kind] != "":
			p.Skip(name, otherAssets[kind])
		}
	}
	p.Jobs, p.Shared, p.Tables = distinct(p.Jobs, jobName), distinct(p.Shared, jobName), distinct(p.Tables, func(t *design.Table) string { return t.Name })
	p.ParameterSets = distinct(p.ParameterSets, func(s *design.ParameterSet) string { return s.Name })
	if len(p.Jobs)+len(p.Shared)+len(p.ParameterSets)+len(p.Tables)+len(p.Skipped) == 0 {
		return nil, errors.New("there is no job, parameter set or table definition to import")
	}
	return &p, nil
}

func jobName(j *design.Job) string { return j.Name }

// distinct drops the assets that several exports repeat.
func distinct[T any](assets []*T, nameOf func(*T) string) (kept []*T) {
	seen := map[string][]*T{}
	for _, a := range assets {
		if !slices.ContainsFunc(seen[nameOf(a)], func(other *T) bool { return reflect.DeepEqual(a, other) }) {
			kept, seen[nameOf(a)] = append(kept, a), append(seen[nameOf(a)], a)
		}
	}
	return kept
}
