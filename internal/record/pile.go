package record

import (
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/prefetch"
	"github.com/penstock-etl/penstock/internal/text"
)

// Pile is some of a store's records, which lie close together. The zero value is empty.
type Pile struct {
	stretches []Stretch
	// room is what is left after the last stretch, which has count records so far.
	room         []byte
	count, bytes int
}

// Stretches returns the records in the order they were dealt.
func (p *Pile) Stretches() []Stretch {
	if last := len(p.stretches) - 1; last >= 0 {
		p.stretches[last].Count = p.count
	}
	return p.stretches
}

// Deal copies each record to the pile that is listed for it. A store takes either this or [Store.Add].
func (s *Store) Deal(records *batch.Column, piles *[256]Pile, listed []uint8) {
	const fewestBytes, mostBytes = 4 << 10, 64 << 10 // of a stretch
	const ahead = 128
	data, from := withSlack(records.Data, &s.padded), int32(0)
	for row, to := range records.Offsets[1:][:len(listed)] {
		p, size := &piles[listed[row]], int(to-from)
		if len(p.room) < size+text.Slack {
			var first Ref
			first, p.room = s.claim(max(size+text.Slack, min(max(p.bytes/8, fewestBytes), mostBytes)))
			p.stretches, p.count, p.bytes = append(p.Stretches(), Stretch{First: first}), 0, p.bytes+len(p.room)
		}
		text.CopyLoosely(unsafe.Pointer(unsafe.SliceData(p.room)), unsafe.Add(data, from), size)
		p.room, p.count, from = p.room[size:], p.count+1, to
		// The piles are too many for the processor to follow by itself.
		prefetch.Line(unsafe.Pointer(&p.room[min(ahead, len(p.room)-1)]))
	}
	s.rows, s.bytes = s.rows+records.Len, s.bytes+len(records.Data)
}
