// Package jsonfile reads and writes rows as JSON objects: one on each line, or
// all in one array.
//
// A file is cut into blocks of whole records, at line ends or else by counting
// brackets, and workers parse the blocks side by side. The parser builds no
// values. It notes where each wanted one lies, and package text converts them a
// column at a time, so a number never passes through a float. It also remembers
// the bytes that led from one value to the next, which the next record mostly
// repeats: then a key costs one comparison.
package jsonfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/encoding"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/schema"
)

// The forms of a file.
const (
	Lines = "lines"
	Array = "array"
)

// Format reads JSON files during one run. It is a [tabular.Format].
type Format struct {
	// Form is Lines or Array; otherwise each file's start tells.
	Form string
	// Records is the path of keys to the array, if it is not the whole file.
	Records string
	// Epoch is the unit of the numbers in date and timestamp fields, if they count from 1970.
	Epoch     string
	Encoding  encoding.Encoding
	MaxRecord int

	mu sync.Mutex
	// taken has the fields whose key some record had, and passed the keys that no field takes.
	taken  map[int]bool
	passed []string
	file   string // the first one
	// fits says that some key was a field's, or on the way to one.
	fits     bool
	inferred map[string][]int
}

// input is an open file.
type input struct {
	io.Closer
	name   string
	blocks tabular.Blocks
	line   int64
	// splitter is nil if each line is a record.
	splitter *splitter
	// stretches take the place of blocks in a long file of lines that needs no unpacking or decoding.
	stretches *stretches
	decoded   bool
	// paths has the fields that each key fills. It is nil while inferring.
	paths map[string][]int
	// inside has the paths of the objects and arrays that hold such keys.
	inside map[string]bool
}

// Open finds a file's form, and which of its keys the fields name.
func (f *Format) Open(file files.File, r *tabular.Request) (io.Closer, error) {
	stored, err := file.Open()
	if err != nil {
		return nil, err
	}
	in := &input{Closer: stored, name: file.Name, line: 1}
	if err = f.begin(in, stored, r); err == nil && r.Fields != nil {
		err = in.bind(r, f)
	}
	if err != nil {
		stored.Close()
		return nil, err
	}
	if in.splitter != nil || in.decoded || in.blocks.Ended || !files.IsLocal(file.Name) {
		return in, nil
	}
	plain, err := file.OpenPlain()
	if plain != nil || err != nil {
		stored.Close()
	}
	if plain != nil {
		in.stretches = newStretches(plain, 1)
		in.Closer = in.stretches
	}
	return in, err
}

func (f *Format) begin(in *input, stored io.Reader, r *tabular.Request) error {
	content, marked, err := tabular.Unmark(stored)
	if err != nil {
		return err
	}
	if in.decoded = marked || f.Encoding != nil; !marked {
		content = tabular.Decode(content, f.Encoding)
	}
	in.blocks = tabular.Blocks{From: content, MaxRecord: cmp.Or(f.MaxRecord, tabular.DefaultMaxRecord)}
	if f.Records != "" {
		return in.enter(f.Records)
	}
	if err := in.blocks.Peek(); err != nil {
		return err
	}
	head := in.blocks.Rest
	switch start := bytes.TrimLeft(head, whitespace); {
	case len(start) == 0 && in.blocks.Ended:
		if f.Form == Array || f.Form != Lines && !r.Several && files.Ending(in.name) == ".json" {
			return fmt.Errorf("%s is empty; want an array, or set form to lines", in.name)
		}
		r.Warn(in.name, "the file is empty")
	case f.Form == Lines:
	case bytes.HasPrefix(start, []byte("[")):
		in.line += int64(bytes.Count(head[:len(head)-len(start)], newline))
		in.blocks.Rest, in.splitter = start[1:], &splitter{inArray: true}
	case f.Form == Array:
		return fmt.Errorf("%s does not start with an array; set records to the key that holds it", in.name)
	case isSpread(start):
		in.splitter = &splitter{}
	}
	if r.Fields == nil && !r.Several && f.Form != Lines && files.Ending(in.name) == ".json" {
		return in.refuseWrapper()
	}
	return nil
}

// isSpread reports whether a file's first record goes on past its line. A line
// that is only damaged is followed by one that starts a record, and opens no array for it.
func isSpread(start []byte) bool {
	first, rest, _ := bytes.Cut(start, newline)
	rest = bytes.TrimLeft(rest, "\r\n")
	first = bytes.TrimRight(first, whitespace)
	inArray := bytes.HasSuffix(first, []byte("[")) || bytes.HasSuffix(first, []byte("},")) && bytes.Count(first, []byte("[")) > bytes.Count(first, []byte("]"))
	return len(rest) > 0 && (rest[0] != '{' || inArray) && (first[0] != '{' || (&splitter{}).cut(first, false) == 0)
}

// bind matches the keys of the first records to the fields, as a header's names are.
func (in *input) bind(r *tabular.Request, f *Format) error {
	if r.Inferred {
		in.paths = f.inferredPaths(r.Fields)
		return nil
	}
	wanted := make([]*schema.Field, len(r.Fields))
	in.paths, in.inside = map[string][]int{}, map[string]bool{}
	for i, field := range r.Fields {
		path := cmp.Or(field.Source, field.Name)
		wanted[i] = &schema.Field{Name: path, Default: new("")}
		for _, path := range spellings(path) {
			in.paths[path] = append(in.paths[path], i)
			for at, c := range path {
				if c == '.' || c == '[' {
					in.inside[path[:at]] = true
				}
			}
		}
	}
	keys := slices.DeleteFunc(in.firstKeys(f), func(key string) bool { return in.inside[key] && in.paths[key] == nil })
	columns, _, err := header.NewMatcher(wanted).Match(keys)
	if both, ok := errors.AsType[header.DoubledError](err); ok {
		return fmt.Errorf("%s: the keys %q and %q both fit the field %s; set its source to one of them", in.name, keys[both.First], keys[both.Second], both.Name)
	}
	for i, column := range columns {
		if column != header.Missing && keys[column] != wanted[i].Name {
			in.paths[keys[column]] = append(in.paths[keys[column]], i)
		}
	}
	return err
}

// inferredPaths returns the paths of fields that have the keys' own names. All files share them.
func (f *Format) inferredPaths(fields []*schema.Field) map[string][]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.inferred == nil {
		f.inferred = make(map[string][]int, len(fields))
		for i, field := range fields {
			f.inferred[field.Name] = []int{i}
		}
	}
	return f.inferred
}

// spellings returns a path, and what it means if it is written as other tools take it: $.a.b, .a.b or a.0.
func spellings(path string) []string {
	steps := strings.Split(path, ".")
	if len(steps) > 1 && (steps[0] == "$" || steps[0] == "") {
		steps = steps[1:]
	}
	indexed := steps[0]
	for _, step := range steps[1:] {
		if _, err := strconv.ParseUint(step, 10, 32); err == nil {
			indexed += "[" + step + "]"
		} else {
			indexed += "." + step
		}
	}
	return slices.Compact([]string{path, strings.Join(steps, "."), indexed})
}

// firstKeys returns the keys of the first few records.
func (in *input) firstKeys(f *Format) (keys []string) {
	const sampleSize = 16 << 10
	sample := &input{blocks: tabular.Blocks{Rest: bytes.Clone(in.blocks.Rest[:min(len(in.blocks.Rest), sampleSize)]), Ended: true}}
	if sample.blocks.MaxRecord = sampleSize; in.splitter != nil {
		sample.splitter = &splitter{}
	}
	table, decoder := tabular.NewTable(f, &tabular.Request{Quiet: true})
	table.MostRows = 8 // this is done for each file, and only the columns' names are wanted
	if more, _ := decoder.Claim(sample); more {
		_ = table.Each(func() error { return nil }) // a fault is reported in its turn, as the rows are read
	}
	for _, c := range table.Columns {
		keys = append(keys, c.Name)
	}
	return keys
}

func (in *input) next(buffer []byte) (block tabular.Block, err error) {
	cut, s := cutLines, in.splitter
	if s != nil {
		if s.closed {
			return block, in.leave()
		}
		cut = s.cut
	}
	if block.Data, err = in.blocks.Next(buffer, cut); errors.Is(err, tabular.ErrTooLong) {
		err = tabular.At(in.name, in.line, err)
	}
	block.Line, block.Closes = in.line, s != nil && s.closed
	in.line += int64(bytes.Count(block.Data, newline))
	if len(block.Data) == 0 && err == nil && s != nil && s.inArray {
		err = tabular.At(in.name, in.line, errors.New("the file is cut short: its array never closes"))
	}
	return block, err
}

func cutLines(data []byte, ended bool) int {
	if ended {
		return len(data)
	}
	return bytes.LastIndexByte(data, '\n') + 1
}

// saw notes a key that a worker has met for the first time, and the fields that take it.
func (f *Format) saw(in *input, path string, fields []int) {
	const mostPassed = 1000
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.taken == nil {
		f.taken, f.file = map[int]bool{}, in.name
	}
	f.file, f.fits = min(f.file, in.name), f.fits || len(fields) > 0 || in.inside[path]
	for _, field := range fields {
		f.taken[field] = true
	}
	if len(fields) == 0 && !in.inside[path] && len(f.passed) < mostPassed && !slices.Contains(f.passed, path) {
		f.passed = append(f.passed, path)
	}
}

// Review warns of keys without a field, and of fields without a key. It
// fails if the two have nothing in common, since every row would be all NULLs.
func (f *Format) Review(r *tabular.Request) error {
	if slices.Sort(f.passed); len(f.passed) > 0 {
		if !f.fits && len(r.Fields) > 1 {
			return fmt.Errorf("%s: no record has any of the schema's keys, only %s; if one of those holds the rows, set records to it", f.file, header.List(f.passed))
		}
		r.Warn(f.file, "the schema leaves out the key "+header.List(f.passed))
	}
	for i, field := range r.Fields {
		if path := cmp.Or(field.Source, field.Name); f.taken != nil && !f.taken[i] && field.Default == nil {
			r.Warn(f.file, fmt.Sprintf("no record has the key %q%s", path, mistake.Hint(path, f.passed)))
		}
	}
	return nil
}
