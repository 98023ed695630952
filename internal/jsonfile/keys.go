package jsonfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/schema"
)

// key is one place in the records, as one worker knows it.
type key struct {
	// column takes the values, if any does; so do copies.
	column *tabular.Column
	// bare is the kind of cell that a value without quotes makes.
	bare tabular.Kind
	// inside says that something within the value is wanted.
	inside bool
	// whole says that an integer field alone takes the values.
	whole bool
	// counted says that numbers count time from 1970.
	counted bool
	// next leads to the key that followed this one last time, and first to the first within it.
	next, first step

	copies   []*tabular.Column
	path     string
	children map[string]*key
}

// step is the bytes from the end of one value, or the start of an object, to
// the start of the next value.
type step struct {
	words, masks [3]uint64
	size         int
	to           *key
	long         []byte // what does not fit the words
}

const stepBytes = 24

func (s *step) learn(lead []byte, to *key) {
	var padded, mask [stepBytes]byte
	for i := range copy(padded[:], lead) {
		mask[i] = 0xff
	}
	for i := range s.words {
		s.words[i], s.masks[i] = binary.LittleEndian.Uint64(padded[8*i:]), binary.LittleEndian.Uint64(mask[8*i:])
	}
	s.size, s.to, s.long = len(lead), to, append(s.long[:0], lead[min(len(lead), stepBytes):]...)
}

// starts reports whether the step's first bytes are at p.
func (s *step) starts(p unsafe.Pointer) bool {
	b := (*[stepBytes]byte)(p)
	return (binary.LittleEndian.Uint64(b[0:])^s.words[0])&s.masks[0]|(binary.LittleEndian.Uint64(b[8:])^s.words[1])&s.masks[1]|
		(binary.LittleEndian.Uint64(b[16:])^s.words[2])&s.masks[2] == 0
}

func (s *step) endsRight(data []byte) bool { return bytes.HasPrefix(data[stepBytes:], s.long) }

// child returns the key of that name within a parent, or nil after a failure or if the table is crowded.
// The name of an array's item is its index in brackets.
func (d *decoder) child(parent *key, name []byte, separator string) *key {
	if k := parent.children[string(name)]; k != nil {
		return k
	}
	k := &key{path: string(name), bare: tabular.Typed}
	if parent != d.root {
		k.path = parent.path + separator + k.path
	} else if k.path == "" {
		k.path = "(empty key)" // a field needs a name
	}
	if d.in.paths == nil {
		if k.column = d.table.Discover(k.path); k.column == nil {
			d.fatal = fmt.Errorf("the records have more than %d different keys; declare a schema, or set records to the key that holds them", tabular.MaxColumns)
			return nil
		} else if d.table.Crowded() {
			return nil
		}
	} else {
		d.bind(k, parent == d.root)
	}
	if parent.children == nil {
		parent.children = map[string]*key{}
	}
	// Keys that are really data, such as the IDs of a map, must not fill the memory.
	if len(parent.children) < tabular.MaxColumns || k.column != nil || k.inside {
		parent.children[string(name)] = k
	} else {
		return &d.unknown
	}
	return k
}

func (d *decoder) bind(k *key, outermost bool) {
	fields := d.in.paths[k.path]
	for i, field := range fields {
		if i == 0 {
			k.column, k.whole = d.table.Columns[field], len(fields) == 1 && d.request.Fields[field].Kind().IsInteger()
		} else {
			k.copies = append(k.copies, d.table.Columns[field])
		}
		if d.request.Fields[field].Kind().IsTemporal() {
			k.bare = tabular.Text // such as 20240131
		}
	}
	k.counted = d.format.Epoch != "" && k.column != nil && !slices.ContainsFunc(fields, func(field int) bool {
		kind := d.request.Fields[field].Kind()
		return kind != schema.KindDate && kind != schema.KindTimestamp
	})
	if k.inside = d.in.inside[k.path]; !d.request.Quiet && (outermost || len(fields) > 0) {
		d.format.saw(d.in, k.path, fields)
	}
}
