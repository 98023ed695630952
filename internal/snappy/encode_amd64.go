package snappy

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync"

	"golang.org/x/sys/cpu"
)

// Each step of a search waits for the one before. So the input is cut into
// lanes, whose searches advance together and fill each other's waits.
const (
	laneCount  = 8
	roundSteps = 256
	maxMatch   = 32
	tableBits  = 12
	// The zeros at the low end leave only 5 bytes of a word in its hash.
	hashFactor = 0x4f1bbcdcbb << 24 //nolint:unused // the assembly uses it
	// Shorter lanes have too little behind them to match.
	minLaneBytes = 32 << 10
)

var useLanes = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

type match struct {
	at             uint32
	offset, length uint16 //nolint:unused // the assembly uses them
}

// lane compresses one stretch of the input.
type lane struct {
	place, found int
	slot         int // the hash at place
	// table has the low 16 bits of the place where each hash was last seen.
	table   [1 << tableBits]uint16
	matches [roundSteps]match

	out       []byte
	done, end int // out covers the input up to done
}

var laneSets = sync.Pool{New: func() any { return new([laneCount]lane) }}

// findMatches takes 1 to roundSteps steps in each lane, from places above 0. A
// step reads, and may pass, maxMatch bytes.
//
//go:noescape
func findMatches(lanes []*lane, src *byte, steps int)

// emitShort writes each match and the literal before it, and stops at a literal
// of over 32 bytes. The first starts at from. It may overwrite slack.
//
//go:noescape
func emitShort(out, src *byte, from int, matches []match) (emitted, size int)

func encodeText(dst, src []byte) []byte {
	count := min(len(src)/minLaneBytes, laneCount)
	if !useLanes || count < laneCount/2 || len(src) > math.MaxInt32 || !hasSlack(src) {
		return Encode(dst, src)
	}
	lanes := laneSets.Get().(*[laneCount]lane)
	defer laneSets.Put(lanes)
	active := make([]*lane, count, count+1) // findMatches looks one ahead
	for i := range active {
		l := &lanes[i]
		clear(l.table[:])
		l.out, l.done, l.end = l.out[:0], i*len(src)/count, (i+1)*len(src)/count
		active[i], l.place, l.slot = l, l.done+1, 0
	}
	for len(active) > 0 {
		steps := roundSteps
		for _, l := range active {
			steps = min(steps, l.safeSteps())
		}
		findMatches(active, &src[0], steps)
		for _, l := range active {
			l.emit(src)
		}
		active = slices.DeleteFunc(active, func(l *lane) bool { return l.safeSteps() == 0 })
	}
	dst = binary.AppendUvarint(dst[:0], uint64(len(src)))
	for i := range count {
		lanes[i].literal(src, lanes[i].end)
		dst = append(dst, lanes[i].out...)
	}
	return dst
}

func (l *lane) safeSteps() int { return (l.end - l.place) / maxMatch }

// emit writes the matches that were found, and the literals before them.
func (l *lane) emit(src []byte) {
	const mostPerMatch = 1 + 32 + 3
	for matches := l.matches[:l.found]; len(matches) > 0; {
		l.literal(src, int(matches[0].at))
		l.out = slices.Grow(l.out, len(matches)*mostPerMatch+Slack)
		emitted, size := emitShort(&l.out[:cap(l.out)][len(l.out)], &src[0], l.done, matches)
		last := matches[emitted-1]
		l.out, l.done, matches = l.out[:len(l.out)+size], int(last.at)+int(last.length), matches[emitted:]
	}
	l.found = 0
}

// literal covers the input up to end as it is.
func (l *lane) literal(src []byte, end int) {
	const mostInTag = 59
	switch more := end - l.done - 1; {
	case more < 0:
		return
	case more <= mostInTag:
		l.out = append(l.out, byte(more<<2))
	default:
		l.out = append(l.out, byte(mostInTag+(bits.Len(uint(more))+7)/8)<<2)
		for ; more > 0; more >>= 8 {
			l.out = append(l.out, byte(more))
		}
	}
	l.out, l.done = append(l.out, src[l.done:end]...), end
}
