package parquet

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/internal/columnar"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/schema"
)

// file is an open file and what its footer says.
type file struct {
	files.Random
	name    string
	meta    *format.FileMetaData
	columns []columnar.Column
	nodes   []*node // one for each column
	readers sync.WaitGroup
}

// node is an element of the file's schema.
type node struct {
	*format.SchemaElement
	children []*node
	// definition and repetition are the greatest levels down to here.
	definition, repetition int32
	// leaf numbers the column chunk of a node without children, and stored is its type.
	leaf   int
	stored arrow.DataType
}

func (n *node) isNested() bool { return n.children != nil || n.repetition > 0 }

const maxDepth = 100

// Describe returns the columns of a file.
func Describe(source files.File) ([]columnar.Column, error) {
	f, err := open(source)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.columns, nil
}

func open(source files.File) (*file, error) {
	r, err := source.OpenAt()
	if err != nil {
		return nil, err
	}
	f := &file{Random: r, name: source.Name}
	if f.meta, err = readFooter(r); err == nil {
		err = f.readSchema()
	}
	if err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return f, nil
}

// schemaWalk turns the footer's list of elements, parents first, into a tree.
type schemaWalk struct {
	rest   []format.SchemaElement
	leaves int
}

func (w *schemaWalk) children(parent *node, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("its schema is nested over %d deep", maxDepth)
	}
	for range parent.NumChildren.V {
		if len(w.rest) == 0 {
			return damaged("its schema ends early")
		}
		n := &node{SchemaElement: &w.rest[0], definition: parent.definition, repetition: parent.repetition, leaf: w.leaves}
		w.rest, parent.children = w.rest[1:], append(parent.children, n)
		if n.RepetitionType.V != format.Required {
			n.definition++
		}
		if n.RepetitionType.V == format.Repeated {
			n.repetition++
		}
		if _, typed := n.Type.Get(); n.NumChildren.V <= 0 && typed {
			w.leaves++
			continue
		}
		n.children = []*node{}
		if err := w.children(n, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) readSchema() error {
	if len(f.meta.Schema) == 0 {
		return damaged("it has no schema")
	}
	root, walk := &node{SchemaElement: &f.meta.Schema[0]}, schemaWalk{rest: f.meta.Schema[1:]}
	if err := walk.children(root, 0); err != nil {
		return err
	}
	for _, group := range f.meta.RowGroups {
		if len(group.Columns) != walk.leaves {
			return damaged("a row group has %d columns, want %d", len(group.Columns), walk.leaves)
		}
	}
	kept := keptFields(f.meta)
	for _, n := range root.children {
		field, err := n.field()
		if err != nil {
			field = &schema.Field{Name: n.Name}
		} else if k := kept[n.Name]; k != nil && reflect.DeepEqual(elementOf(k), *n.SchemaElement) {
			field = k
		}
		f.columns, f.nodes = append(f.columns, columnar.Column{Field: field, Refusal: err}), append(f.nodes, n)
	}
	return nil
}

// field settles the types of the leaves, and returns the field of a top column.
func (n *node) field() (*schema.Field, error) {
	if err := n.typeLeaves(); err != nil {
		return nil, err
	}
	if n.isNested() {
		return &schema.Field{Name: n.Name, Type: schema.VarChar, Nullable: n.RepetitionType.V == format.Optional}, nil
	}
	return fieldOf(n.SchemaElement, n.stored)
}

func (n *node) typeLeaves() (err error) {
	if n.children == nil {
		n.stored, err = arrowType(n.SchemaElement)
		return err
	}
	if _, variant := logicalType(n.SchemaElement).(*format.VariantType); variant || len(n.children) == 0 {
		return fmt.Errorf("%s is a variant or an empty group, which is not supported", n.Name)
	}
	for _, child := range n.children {
		if err := child.typeLeaves(); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) leaves() []*node {
	if n.children == nil {
		return []*node{n}
	}
	var all []*node
	for _, child := range n.children {
		all = append(all, child.leaves()...)
	}
	return all
}
