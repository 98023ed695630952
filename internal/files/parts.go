package files

import (
	"crypto/sha256"
	"fmt"

	"github.com/penstock-etl/penstock/stage"
)

// Part is some of a source's files, of which the first and the last may be cut.
// A position's Offset is 0 at the start of its file. The zero Part is all files.
type Part struct {
	from, to stage.Position
	limited  bool
}

// Files returns the index of the part's first file, and of the one after its last.
func (p Part) Files(count int) (first, end int) {
	switch {
	case !p.limited:
		return 0, count
	case p.to.Offset > 0 && p.from != p.to:
		return p.from.File, p.to.File + 1
	}
	return p.from.File, p.to.File
}

// Within returns where the part starts in a file and where it ends there, with
// an Offset of 0 at either end for the file's own.
func (p Part) Within(file int) (from, to stage.Position) {
	if p.from.File == file {
		from = p.from
	}
	if p.to.File == file {
		to = p.to
	}
	return from, to
}

// Cutter returns, for each of some ascending offsets into a file, a position
// near it at which a part can start. It may return fewer, or none.
type Cutter func(f File, offsets []int64) ([]stage.Position, error)

// Parts shares files among parts of about equal size. Without a cutter each is
// read whole. It returns nil if one of them is a stream.
func Parts(found []File, cut Cutter, start func(Part) (stage.Operator, error)) *stage.Parts {
	parts, listing := &stage.Parts{}, sha256.New()
	for _, f := range found {
		if f.Size < 0 {
			return nil
		}
		parts.Bytes += f.Size
		fmt.Fprintf(listing, "%q %d\n", f.Name, f.Size)
	}
	parts.Fingerprint = fmt.Sprintf("%x", listing.Sum(nil))
	parts.Start = func(from, to stage.Position) (stage.Operator, error) { return start(Part{from, to, true}) }
	parts.Cut = func(n int) ([]stage.Position, error) {
		bounds, share, before := []stage.Position{{}}, parts.Bytes/int64(n)+1, int64(0)
		for i, f := range found {
			var offsets []int64
			for next := len(bounds); next < n && int64(next)*share < before+f.Size; next++ {
				offsets = append(offsets, max(int64(next)*share-before, 1))
			}
			var inside []stage.Position
			if cut != nil && len(offsets) > 0 {
				var err error
				if inside, err = cut(f, offsets); err != nil {
					return nil, err
				}
			}
			for j := range offsets {
				if j < len(inside) {
					bounds = append(bounds, stage.Position{File: i, Offset: inside[j].Offset, Line: inside[j].Line})
				} else {
					bounds = append(bounds, stage.Position{File: i + 1})
				}
			}
			before += f.Size
		}
		for len(bounds) <= n {
			bounds = append(bounds, stage.Position{File: len(found)})
		}
		return bounds, nil
	}
	return parts
}
