package parquet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/arrowin"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// jsonLeaf describes the pages that an assembler makes.
var jsonLeaf = &node{SchemaElement: &format.SchemaElement{Type: thrift.New(format.ByteArray)}, stored: arrow.BinaryTypes.String}

const maxJSONBytes = 256 << 20

var errLevels = damaged("the levels of a nested column do not agree")

// assembler puts the leaves of a nested column together as pages of JSON text.
type assembler struct {
	root     *node
	leaves   []*leafValues // in the file's order
	pages    *pool[page]
	rowsLeft int64
	out      []byte
	quoted   bytes.Buffer
	quoter   *json.Encoder
}

// leafValues walks the levels and values of one leaf.
type leafValues struct {
	chunk     *chunkReader
	field     *schema.Field
	importer  *arrowin.Column
	converter converter
	spare     batch.Column

	page *page
	// at is the next entry of the page, and values has those from first to end-1.
	at, first, end int
	values         *batch.Column
}

func newAssembler(f *file, group *format.RowGroup, root *node, spares *spares) (*assembler, error) {
	a := &assembler{root: root, pages: &spares.pages, rowsLeft: group.NumRows}
	a.quoter = json.NewEncoder(&a.quoted)
	a.quoter.SetEscapeHTML(false)
	for _, n := range root.leaves() {
		chunk, err := newChunkReader(f, group, n, spares)
		if err != nil {
			return nil, err
		}
		field, err := fieldOf(n.SchemaElement, n.stored)
		if err != nil {
			return nil, err
		}
		chunk.nested, field.Nullable = true, true
		a.leaves = append(a.leaves, &leafValues{chunk: chunk, field: field, importer: arrowin.NewColumn(field)})
	}
	return a, nil
}

// levels returns those of the next entry. After the last, the repetition is -1.
func (l *leafValues) levels() (definition, repetition int32, err error) {
	if l.at == l.end {
		if l.pageEnded() && l.chunk.valuesLeft == 0 {
			return 0, -1, nil
		}
		if err := l.load(); err != nil {
			return 0, 0, err
		}
	}
	return l.page.definitions[l.at], l.page.repetitions[l.at], nil
}

func (l *leafValues) pageEnded() bool { return l.page == nil || l.at == l.page.len }

// load converts the next entries: the rest of a page, unless they may repeat long dictionary entries.
func (l *leafValues) load() (err error) {
	if l.pageEnded() {
		if l.page != nil {
			l.page.consume(l.page.len)
		}
		if l.page, err = l.chunk.next(); err != nil {
			return err
		}
		l.at = 0
	}
	if l.first, l.end = l.at, l.page.len; l.page.dictionary != nil {
		l.end = min(l.end, l.at+1+pageBytes/(1+l.page.longest))
	}
	physical := l.page.rows(l.first, l.end, &l.spare)
	values, faults := l.converter.convert(&physical, l.chunk.leaf, l.field)
	if l.values, faults, err = l.importer.Import(values, faults); err == nil && len(faults) > 0 {
		err = errors.New(faults[0].String())
	}
	return err
}

func (a *assembler) next() (_ *page, err error) {
	defer catchDamage(&err)
	p := newPage(a.pages)
	p.own.Reset(schema.KindBytes, 0)
	p.dictionary = nil
	for ; a.rowsLeft > 0 && len(p.own.Data) < pageBytes; a.rowsLeft-- {
		for _, l := range a.leaves {
			if _, repetition, err := l.levels(); err != nil || repetition != 0 {
				return nil, cmp.Or(err, errLevels)
			}
		}
		a.out = a.out[:0]
		if err := a.field(a.root); err != nil {
			return nil, err
		}
		if string(a.out) == "null" {
			p.own.AppendNull()
		} else {
			p.own.AppendBytes(a.out)
		}
	}
	for _, l := range a.leaves {
		if _, repetition, err := l.levels(); err != nil || a.rowsLeft == 0 && repetition >= 0 {
			return nil, cmp.Or(err, errLevels)
		}
	}
	p.len = p.own.Len
	p.unread.Store(int64(p.len))
	return p, nil
}

func (a *assembler) first(n *node) *leafValues { return a.leaves[n.leaf-a.root.leaf] }

// absent reports whether a node is NULL or an empty list here, and if so moves past it.
func (a *assembler) absent(n *node) (bool, error) {
	definition, _, err := a.first(n).levels()
	if err != nil || definition >= n.definition {
		return false, err
	}
	return true, a.skip(n)
}

func (a *assembler) skip(n *node) error {
	for _, child := range n.children {
		if err := a.skip(child); err != nil {
			return err
		}
	}
	if n.children == nil {
		l := a.first(n)
		if definition, repetition, err := l.levels(); err != nil || repetition < 0 || definition >= n.definition {
			return cmp.Or(err, errLevels)
		}
		l.at++
	}
	return nil
}

// field writes a node as its repetition asks: null, one value, or an array.
func (a *assembler) field(n *node) error {
	if n.RepetitionType.V == format.Repeated {
		return a.repeat(n, "[]", a.value)
	}
	absent, err := a.absent(n)
	if absent || err != nil {
		a.out = append(a.out, "null"...)
		return err
	}
	return a.value(n)
}

func (a *assembler) repeat(n *node, brackets string, each func(*node) error) error {
	a.out = append(a.out, brackets[0])
	done, err := a.absent(n)
	for !done && err == nil {
		if len(a.out) > maxJSONBytes {
			return fmt.Errorf("a value is over the limit of %d bytes as JSON", maxJSONBytes)
		}
		a.makeRoom()
		if err = each(n); err == nil {
			var repetition int32
			_, repetition, err = a.first(n).levels()
			if done = repetition != n.repetition; !done {
				a.out = append(a.out, ',')
			}
		}
	}
	a.out = append(a.out, brackets[1])
	return err
}

// makeRoom grows a large value in long strides, the last of which passes the limit. The
// small steps of append would leave five times its size behind.
func (a *assembler) makeRoom() {
	if size := len(a.out); size > 1<<20 && size > cap(a.out)/8*7 {
		room := 4 * size
		if room > maxJSONBytes/4 {
			room = maxJSONBytes / 8 * 9
		}
		a.out = hugepage.Reserve(a.out, room)
	}
}

// value writes one value of a node that is present.
func (a *assembler) value(n *node) error {
	if n.children == nil {
		return a.scalar(a.first(n))
	}
	if inner := n.children[0]; len(n.children) == 1 && inner.RepetitionType.V == format.Repeated {
		switch logicalType(n.SchemaElement).(type) {
		case *format.ListType:
			// Older writers have no group around each element, and mark that by these names.
			if len(inner.children) != 1 || inner.children[0].RepetitionType.V == format.Repeated ||
				inner.Name == "array" || inner.Name == n.Name+"_tuple" {
				return a.field(inner)
			}
			return a.repeat(inner, "[]", func(*node) error { return a.field(inner.children[0]) })
		case *format.MapType:
			if len(inner.children) == 2 && !inner.children[0].isGroupOrRepeated() {
				return a.repeat(inner, "{}", a.entry)
			}
			return a.field(inner)
		}
	}
	a.out = append(a.out, '{')
	for _, child := range n.children {
		a.quote(child.Name)
		a.out = append(a.out, ':')
		if err := a.field(child); err != nil {
			return err
		}
		a.out = append(a.out, ',')
	}
	a.out[len(a.out)-1] = '}'
	return nil
}

func (n *node) isGroupOrRepeated() bool {
	return n.children != nil || n.RepetitionType.V == format.Repeated
}

func (a *assembler) entry(pair *node) error {
	start := len(a.out)
	if err := a.field(pair.children[0]); err != nil {
		return err
	}
	if key := a.out[start:]; key[0] != '"' {
		a.out = a.out[:start]
		a.quote(string(key))
	}
	a.out = append(a.out, ':')
	return a.field(pair.children[1])
}

func (a *assembler) scalar(l *leafValues) error {
	if _, repetition, err := l.levels(); err != nil || repetition < 0 {
		return cmp.Or(err, errLevels)
	}
	row, start := l.at-l.first, len(a.out)
	l.at++
	switch kind := l.values.Kind; {
	case l.values.IsNull(row):
		a.out = append(a.out, "null"...)
	case kind == schema.KindBool:
		a.out = strconv.AppendBool(a.out, l.values.Data[row] != 0)
	default:
		a.out = text.AppendValue(a.out, l.field, l.values, row)
		// NaN and the infinities are no JSON numbers.
		if value := a.out[start:]; !kind.IsNumber() || value[len(value)-1] > '9' {
			a.out = a.out[:start]
			a.quote(unsafe.String(unsafe.SliceData(value), len(value)))
		}
	}
	return nil
}

// quote reads all of s before it writes, so s may lie past the end of the output.
func (a *assembler) quote(s string) {
	a.quoted.Reset()
	_ = a.quoter.Encode(s) // a string always encodes
	a.out = append(a.out, bytes.TrimSuffix(a.quoted.Bytes(), []byte("\n"))...)
}
