package parquet

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/internal/columnar"
	"github.com/penstock-etl/penstock/schema"
)

// layout is what a footer says of the columns. It never changes, so files may share one.
type layout struct {
	elements []format.SchemaElement
	kept     []format.KeyValue
	columns  []columnar.Column
	nodes    []*node // one for each column
	leaves   int
}

func keptPairs(meta *format.FileMetaData) []format.KeyValue {
	return slices.DeleteFunc(slices.Clone(meta.KeyValueMetadata), func(pair format.KeyValue) bool { return pair.Key != typesKey })
}

// isThatOf reports whether a footer has this layout.
func (l *layout) isThatOf(meta *format.FileMetaData) bool {
	return slices.Equal(l.kept, keptPairs(meta)) && reflect.DeepEqual(l.elements, []format.SchemaElement(meta.Schema))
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

func newLayout(meta *format.FileMetaData) (*layout, error) {
	if len(meta.Schema) == 0 {
		return nil, damaged("it has no schema")
	}
	root, walk := &node{SchemaElement: &meta.Schema[0]}, schemaWalk{rest: meta.Schema[1:]}
	if err := walk.children(root, 0); err != nil {
		return nil, err
	}
	l := &layout{elements: meta.Schema, kept: keptPairs(meta), leaves: walk.leaves}
	kept := keptFields(l.kept)
	for _, n := range root.children {
		field, err := n.field()
		if err != nil {
			field = &schema.Field{Name: n.Name}
		} else if k := kept[n.Name]; k != nil && reflect.DeepEqual(elementOf(k), *n.SchemaElement) {
			field = k
		}
		l.columns, l.nodes = append(l.columns, columnar.Column{Field: field, Refusal: err}), append(l.nodes, n)
	}
	return l, nil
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
