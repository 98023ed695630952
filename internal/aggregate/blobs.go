package aggregate

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/prefetch"
	"github.com/penstock-etl/penstock/schema"
)

// blobs is a state that holds one value of any size for each group. Its saved
// form is that value, and whether there was one, so merging is like updating.
type blobs struct {
	kind   schema.Kind
	groups []blob
	bytes  int
	// offer gives a group that has a value its next one. It is nil if the last
	// value wins, even a NULL.
	offer func(have, next []byte) []byte
}

type blob struct {
	value       []byte
	seen, valid bool
}

const blobSize = 32

func newLast(kind schema.Kind) *blobs { return &blobs{kind: kind} }

func newConcat(separator string) *blobs {
	return &blobs{kind: schema.KindText, offer: func(have, next []byte) []byte {
		return append(append(have, separator...), next...)
	}}
}

// newTextExtreme lets trailing blanks decide only between values that are otherwise equal.
func newTextExtreme(kind schema.Kind, greatest bool) *blobs {
	return &blobs{kind: kind, offer: func(have, next []byte) []byte {
		order := 0
		if kind == schema.KindText {
			order = bytes.Compare(bytes.TrimRight(next, " "), bytes.TrimRight(have, " "))
		}
		if order == 0 {
			order = bytes.Compare(next, have)
		}
		if order > 0 == greatest {
			return append(have[:0], next...)
		}
		return have
	}}
}

func (b *blobs) kinds() []schema.Kind { return []schema.Kind{b.kind, schema.KindBool} }
func (b *blobs) size() int            { return b.bytes + blobSize*cap(b.groups) }

func (b *blobs) grow(n int) { b.groups = slices.Grow(b.groups, n-len(b.groups))[:n] }

func (b *blobs) clear() {
	clear(b.groups)
	b.groups, b.bytes = b.groups[:0], 0
}

func valueAt(c *batch.Column, row int) []byte {
	if width := c.Kind.Width(); width > 0 {
		return c.Data[row*width:][:width]
	}
	return c.Bytes(row)
}

func (b *blobs) take(group *blob, values *batch.Column, row int) {
	if values.IsNull(row) {
		if b.offer == nil {
			group.seen, group.valid = true, false
		}
		return
	}
	next := valueAt(values, row)
	b.bytes -= cap(group.value)
	if b.offer == nil || !group.valid {
		group.value = append(group.value[:0], next...)
	} else {
		group.value = b.offer(group.value, next)
	}
	b.bytes += cap(group.value)
	group.seen, group.valid = true, true
}

func (b *blobs) update(ids []int32, values *batch.Column) {
	for first := 0; first < len(ids); first += 2 * prefetch.Ahead {
		some := ids[first:min(first+2*prefetch.Ahead, len(ids))]
		b.fetch(some)
		for i, id := range some {
			b.take(&b.groups[id], values, first+i)
		}
	}
}

// fetch asks for some groups, and then for the ends of their values, which lie all over the heap.
func (b *blobs) fetch(ids []int32) {
	const cached = 1 << 12
	if len(b.groups) < cached {
		return
	}
	prefetch.Each(unsafe.Pointer(&b.groups[0]), blobSize, ids)
	for _, id := range ids {
		if value := b.groups[id].value; len(value) > 0 {
			prefetch.Line(unsafe.Pointer(&value[len(value)-1]))
		}
	}
}

func (b *blobs) merge(ids []int32, saved []*batch.Column) {
	for row, seen := range batch.Values[bool](saved[1]) {
		if seen {
			b.take(&b.groups[ids[row]], saved[0], row)
		}
	}
}

func (b *blobs) save(ids []int32, out []*batch.Column) {
	out[0].Reset(b.kind, 0)
	out[1].Reset(schema.KindBool, 0)
	for _, id := range ids {
		group := b.groups[id]
		group.appendTo(out[0])
		batch.Append(out[1], group.seen)
	}
}

func (b *blobs) result(out *batch.Column) {
	for _, group := range b.groups {
		group.appendTo(out)
	}
}

func (b blob) appendTo(out *batch.Column) {
	switch {
	case !b.valid:
		out.AppendNull()
	case out.Kind.IsVariable():
		out.AppendBytes(b.value)
	default:
		out.AppendRange(&batch.Column{Kind: out.Kind, Len: 1, Data: b.value}, 0, 1)
	}
}
