package snappy

import "math"

// element is what a tag byte says.
type element struct {
	length uint32
	// A copy's offset is the bytes after the tag, under mask, plus high.
	mask, high uint32
	// leastOffset is the least with which one move of 16 bytes does the work.
	leastOffset uint32
}

var elements = func() (table [256]element) {
	for tag := range uint32(len(table)) {
		e := element{length: tag>>2 + 1}
		switch tag & 3 {
		case 1:
			e = element{length: tag>>2&7 + 4, mask: 0xff, high: tag >> 5 << 8}
		case 2:
			e.mask = 0xffff
		}
		if e.length > 16 || tag&3 == 3 {
			e.leastOffset = math.MaxUint32
		} else if tag&3 != 0 {
			e.leastOffset = e.length
		}
		table[tag] = e
	}
	return table
}()

// decodeElements needs slack after both buffers.
//
//go:noescape
func decodeElements(dst, src []byte, table *[256]element) bool

func decode(dst, src []byte, header int) bool {
	if !hasSlack(dst) || !hasSlack(src) {
		return decodePortably(dst, src)
	}
	return decodeElements(dst, src[header:], &elements)
}

func hasSlack(buffer []byte) bool { return cap(buffer)-len(buffer) >= Slack }
