package aggregate

import (
	"bytes"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/prefetch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// blobs is a call whose state is a value of any size for each group. It holds
// no pointer for a group, so the collector has nothing to follow.
type blobs interface {
	// kinds are those of the columns in which it is saved.
	kinds() []schema.Kind
	size() int
	// grow adds empty groups until there are n.
	grow(n int)
	// reserve makes room for some times as much as it holds.
	reserve(times int)
	clear()
	// update takes values, and merge saved states, for the groups that ids name.
	update(ids []int32, values *batch.Column)
	merge(ids []int32, saved []*batch.Column)
	// settle comes between those two and the next two.
	settle()
	// save puts each group's result in the first column.
	save(ids []int32, out []*batch.Column)
	result(out *batch.Column)
}

// choice keeps one of each group's values: the last, even a NULL, or the least or greatest.
type choice struct {
	kind schema.Kind
	// better is how a value must compare to the one it replaces, or 0 if any does.
	better int
	groups []chosen
	arena  []byte

	padded   []byte
	hopefuls []hopeful
}

// chosen has a room in the arena, whose place and size count in units.
type chosen struct {
	// lead spares most rows a visit there. For an extreme it starts with a rank, made of the
	// value's first bytes so that the better has the greater. A last value lives in it, if it fits.
	lead           [2]uint64
	at, room, size uint32
	seen, valid    bool
}

// hopeful is a row whose value may replace its group's.
type hopeful struct {
	rank    uint64
	row, id int32
}

const chosenSize, leadSize, unit = int(unsafe.Sizeof(chosen{})), 16, text.Slack

func newLast(kind schema.Kind) blobs { return &choice{kind: kind} }

func newTextExtreme(kind schema.Kind, greatest bool) blobs {
	if greatest {
		return &choice{kind: kind, better: 1}
	}
	return &choice{kind: kind, better: -1}
}

func (c *choice) kinds() []schema.Kind { return []schema.Kind{c.kind, schema.KindBool} }
func (c *choice) size() int            { return cap(c.arena) + chosenSize*cap(c.groups) }
func (c *choice) grow(n int)           { c.groups = hugepage.Extend(c.groups, n) }
func (c *choice) settle()              {}

func (c *choice) reserve(times int) {
	c.groups, c.arena = hugepage.Reserve(c.groups, times*len(c.groups)), hugepage.Reserve(c.arena, 2*times*len(c.arena))
}

func (c *choice) clear() {
	clear(c.groups)
	c.groups, c.arena = c.groups[:0], c.arena[:0]
}

func (c *choice) value(g *chosen) []byte {
	if c.better == 0 && g.size <= leadSize {
		return (*[leadSize]byte)(unsafe.Pointer(&g.lead))[:g.size]
	}
	return c.arena[unit*int(g.at):][:g.size]
}

func (c *choice) update(ids []int32, values *batch.Column) { c.take(ids, values, nil) }

func (c *choice) merge(ids []int32, saved []*batch.Column) {
	c.take(ids, saved[0], batch.Values[bool](saved[1]))
}

// take passes over the rows that are not seen, unless that is nil.
func (c *choice) take(ids []int32, values *batch.Column, seen []bool) {
	const chunkRows = 256
	roomy := *values
	roomy.Data = text.WithSlack(values.Data, &c.padded)
	if c.better == 0 {
		c.takeLast(ids, &roomy, seen)
		return
	}
	for from := 0; from < len(ids); from += chunkRows {
		c.takeBetter(c.sift(ids, &roomy, from, min(from+chunkRows, len(ids))), &roomy)
	}
}

// fetch asks for the groups of the block after the one that a row starts.
func (c *choice) fetch(ids []int32, row int) {
	if len(c.groups)*chosenSize > 8*cachedWords {
		prefetch.Each(unsafe.Pointer(&c.groups[0]), chosenSize, ids[min(row+blockRows, len(ids)):min(row+2*blockRows, len(ids))])
	}
}

func (c *choice) fetchRoom(id int32) {
	if len(c.arena) > 8*cachedWords {
		prefetch.Line(unsafe.Pointer(&c.arena[unit*int(c.groups[id].at)]))
	}
}

func (c *choice) takeLast(ids []int32, values *batch.Column, seen []bool) {
	for row, id := range ids {
		if row%blockRows == 0 {
			c.fetch(ids, row)
		}
		switch g, next := &c.groups[id], valueAt(values, row); {
		case seen != nil && !seen[row]:
		case values.IsNull(row):
			g.seen, g.valid = true, false
		case len(next) <= leadSize:
			*(*[leadSize]byte)(unsafe.Pointer(&g.lead)) = [leadSize]byte(next[:leadSize])
			g.size, g.seen, g.valid = uint32(len(next)), true, true
		default:
			c.keep(g, next)
		}
	}
}

func (c *choice) takeBetter(hopefuls []hopeful, values *batch.Column) {
	for i, h := range hopefuls {
		c.fetchRoom(hopefuls[min(i+prefetch.Ahead/2, len(hopefuls)-1)].id)
		g, next := &c.groups[h.id], values.Bytes(int(h.row))
		if h.rank > g.lead[0] || !g.valid || h.rank == g.lead[0] && c.beats(next, c.value(g)) {
			g.lead[0] = h.rank
			c.keep(g, next)
		}
	}
}

// valueAt returns a value with the capacity of its column.
func valueAt(c *batch.Column, row int) []byte {
	if width := c.Kind.Width(); width > 0 {
		return c.Data[row*width:][:width]
	}
	return c.Bytes(row)
}

// sift lists the hopefuls among some rows. It has no branch on how they compare, which follows no pattern.
func (c *choice) sift(ids []int32, values *batch.Column, from, to int) []hopeful {
	c.hopefuls = slices.Grow(c.hopefuls[:0], to-from)[:to-from]
	count, flip := uint64(0), flips(false, c.better > 0)
	for row := from; row < to; row++ {
		if row%blockRows == 0 {
			c.fetch(ids, row)
		}
		rank := key.Word(c.trim(values.Bytes(row))) ^ flip
		_, worse := bits.Sub64(rank, c.groups[ids[row]].lead[0], 0)
		c.hopefuls[count] = hopeful{rank, int32(row), ids[row]}
		count += bit.Valid(values.Valid, row) &^ worse
	}
	return c.hopefuls[:count]
}

func (c *choice) trim(value []byte) []byte {
	for c.kind == schema.KindText && endsInBlank(value) {
		value = value[:len(value)-1]
	}
	return value
}

// beats lets trailing blanks decide only between values that are otherwise equal.
func (c *choice) beats(next, have []byte) bool {
	order := bytes.Compare(c.trim(next), c.trim(have))
	if order == 0 {
		order = bytes.Compare(next, have)
	}
	return order == c.better
}

// keep copies a value that has slack. A group that outgrows its room gets at least twice as much.
func (c *choice) keep(g *chosen, value []byte) {
	if units := uint32(max(len(value)+unit-1, unit) / unit); units > g.room {
		g.at, g.room = uint32(len(c.arena)/unit), max(units, 2*g.room)
		c.arena = hugepage.Extend(c.arena, len(c.arena)+unit*int(g.room))
	}
	g.size, g.seen, g.valid = uint32(len(value)), true, true
	text.AppendLoosely(c.arena[unit*int(g.at):][:0], value)
}

func (c *choice) save(ids []int32, out []*batch.Column) {
	out[0].Reset(c.kind, 0)
	out[1].Reset(schema.KindBool, len(ids))
	seen := batch.Values[bool](out[1])
	for row, id := range ids {
		if row%blockRows == 0 {
			c.fetch(ids, row)
		}
		c.fetchRoom(ids[min(row+prefetch.Ahead/2, len(ids)-1)])
		c.appendTo(out[0], &c.groups[id])
		seen[row] = c.groups[id].seen
	}
}

func (c *choice) result(out *batch.Column) {
	for id := range c.groups {
		c.appendTo(out, &c.groups[id])
	}
}

func (c *choice) appendTo(out *batch.Column, g *chosen) {
	switch {
	case !g.valid:
		out.AppendNull()
	case c.kind.IsVariable():
		out.AppendBytes(c.value(g))
	default:
		out.AppendRange(&batch.Column{Kind: c.kind, Len: 1, Data: c.value(g)}, 0, 1)
	}
}
