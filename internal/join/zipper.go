package join

import (
	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
)

// position is the first left row that is not wholly claimed.
type position struct {
	batch, row int
	number     uint64
}

// zipper reads the left rows that waited on disk together with their matches.
type zipper struct {
	joiner
	nulls   []byte
	claimed int
	overlap int // a row with several matches where one is allowed, or -1
	// left is the batch numbered loaded, which may serve many pages.
	left   *batch.Batch
	loaded int
	buffer spill.Buffer
}

// nextMatch returns the next record if it is for the current left row.
func (d *disk) nextMatch() ([]byte, error) {
	next, err := d.matches.Peek()
	if next == nil || keyNumber(record.Key(next)) != d.zipped.number {
		return nil, err
	}
	return next, nil
}

func (z *zipper) Claim() (bool, error) {
	d, at := z.disk, &z.disk.zipped
	if at.batch == len(d.leftShapes) {
		return false, nil
	}
	if z.nulls == nil {
		z.nulls = record.Nulls(z.kinds)
	}
	z.claimed, z.overlap, z.lefts = at.batch, -1, z.lefts[:0]
	z.records.Reset(schema.KindBytes, 0)
	room := z.pageBytes()
	for len(z.lefts) < mostPageRows && len(z.records.Data) < room && at.batch == z.claimed && z.overlap < 0 {
		done, err := z.takeMatch(at.row)
		if err != nil {
			return false, err
		}
		if !done {
			if n := len(z.lefts); n > 1 && z.lefts[n-2] == z.lefts[n-1] { // a further copy of the left row
				room -= d.leftShapes[at.batch].longest
			}
			continue
		}
		at.number++
		if at.row++; at.row == d.leftShapes[at.batch].rows {
			at.batch, at.row = at.batch+1, 0
		}
	}
	return true, nil
}

// takeMatch adds the next joined row of a left row, if it has one, and reports
// whether that was its last. Each chunk has picked among its own matches only.
func (z *zipper) takeMatch(row int) (done bool, err error) {
	d := z.disk
	match, err := d.nextMatch()
	if match == nil && z.KeepLeft {
		z.lefts = append(z.lefts, int32(row))
		z.records.AppendBytes(z.nulls)
	}
	for first := true; match != nil; first = false {
		switch {
		case z.DropMatched:
		case first:
			z.lefts = append(z.lefts, int32(row))
			z.records.AppendBytes(match)
		case z.Pick == Last:
			last := z.records.Len - 1
			z.records.Data = append(z.records.Data[:z.records.Offsets[last]], match...)
			z.records.Offsets[last+1] = int32(len(z.records.Data))
		case z.Pick == Only:
			z.overlap = row
		case z.Pick == All:
			return false, nil
		}
		d.matches.Skip()
		match, err = d.nextMatch()
	}
	return true, err
}

func (z *zipper) Rows() (*batch.Batch, error) {
	if z.left == nil || z.loaded != z.claimed {
		left, err := z.disk.left.Batch(z.claimed, &z.buffer)
		if err != nil {
			return nil, err
		}
		z.left, z.loaded = left, z.claimed
	}
	if z.overlap >= 0 {
		return nil, z.overlapError(z.left, z.overlap)
	}
	return z.join(z.left, z.codec.Unpack(&z.records)), nil
}
