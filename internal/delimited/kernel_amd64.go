package delimited

import (
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/penstock-etl/penstock/internal/text"
)

var useKernel = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPCLMULQDQ && cpu.X86.HasPOPCNT

// kernelState is the scanner's state as the assembly keeps it.
type kernelState struct {
	inQuote, atStart       uint64 // all ones or zero; one or zero
	records, lines, quoted int
	doubled                int    // starts of cells that were listed
	returns, high          uint64 // not zero once such a byte was seen
	quoteMask              uint64 // zero if the dialect has no quote
	delimiter, quote       byte
}

// scanBlocks indexes 64 bytes at a time, and reads one byte more. It lists the start of each cell
// with a doubled quote, once for each block. It stops before a block with any other quote that neither starts nor ends
// a cell. It reads the bound before the first, and may write 64 too many.
//
//go:noescape
func scanBlocks(k *kernelState, data *byte, from, to int, bounds, doubled *int32) (at, count int)

// findBlocks searches 32 bytes at a time. It returns the position of the first
// special byte, or that of the bytes left over.
//
//go:noescape
func findBlocks(set *specials, data []byte) int

// runKernel scans all but the last bytes, and returns where to go on.
func (s *scanner) runKernel(at, to int) int {
	const block, stretch = 64, 32 << 10
	k := kernelState{delimiter: s.dialect.Delimiter[0], quote: s.dialect.Quote}
	if k.quote != 0 {
		k.quoteMask = ^uint64(0)
	}
	for from := at; at+block < to; {
		k.inQuote, k.atStart, k.doubled = 0, 0, 0
		if s.inQuote {
			k.inQuote = ^uint64(0)
		} else if s.start == at {
			k.atStart = 1
		}
		n, end := len(s.bounds), min(at+stretch, to-1)
		s.bounds = text.GrowForRows(s.bounds, end-at+block, at-from, to-from)
		listed := len(s.awkward)
		s.awkward = slices.Grow(s.awkward, (end-at)/2)
		var count int
		at, count = scanBlocks(&k, &s.data[0], at, end, &s.bounds[:n+1][n], &s.awkward[:listed+1][listed])
		last := max(listed-1, 0)
		s.awkward = s.awkward[:last+len(slices.Compact(s.awkward[last:listed+k.doubled]))]
		s.bounds, s.inQuote = s.bounds[:n+count], k.inQuote != 0
		switch s.start = s.end(); {
		case at+block > end:
		case s.data[at+block-1] == k.quote && s.data[at+block] == k.quote:
			at = s.run(at, at+1) // which may bring both into one block
		default:
			at = s.run(at, at+block)
		}
	}
	s.records, s.lines, s.quoted = s.records+k.records, s.lines+k.lines, s.quoted+k.quoted
	s.hasCR, s.hasHigh = s.hasCR || k.returns != 0, s.hasHigh || k.high != 0
	return at
}

// find returns the position of the first special byte, or len(data).
func (set *specials) find(data []byte) int {
	if !useKernel {
		return set.findPortably(data)
	}
	if whole := (len(data) + 31) &^ 31; whole <= cap(data) {
		return min(findBlocks(set, data[:whole]), len(data))
	}
	at := findBlocks(set, data)
	if at+32 <= len(data) {
		return at
	}
	return at + set.findPortably(data[at:])
}
