package join

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/schema"
)

// intervals finds the right rows whose bounds enclose a left row's. The rows of
// each key are sorted by their low bound and searched as a balanced tree, whose
// every node knows the greatest high bound beneath it.
type intervals struct {
	condition   *Range
	codec       *record.Codec
	lows, highs *batch.Column // by row
	rows        []int32       // by position
	highest     []int32       // by position: the row with that greatest bound

	// lowRanks has the rank of each position's low bound, and reaches the greatest
	// rank of a high bound up to that position in its key.
	lowRanks, reaches []uint64
	lowRank, highRank key.Ranking
}

func newIntervals(s *step) *intervals {
	return &intervals{
		condition: s.Range, codec: record.NewCodec(s.kinds),
		lows: batch.NewColumn(schema.KindBytes), highs: batch.NewColumn(schema.KindBytes),
	}
}

func (v *intervals) size() int {
	if v == nil {
		return 0
	}
	return v.lows.Size() + v.highs.Size() + 16*v.lows.Len
}

func (v *intervals) add(records *batch.Column) {
	columns := v.codec.Unpack(records).Columns
	v.lows.AppendRange(columns[len(columns)-2], 0, records.Len)
	v.highs.AppendRange(columns[len(columns)-1], 0, records.Len)
}

func (v *intervals) low(row int32) []byte  { return v.lows.Bytes(int(row)) }
func (v *intervals) high(row int32) []byte { return v.highs.Bytes(int(row)) }

// build reorders the rows within each key.
func (v *intervals) build(rows, starts []int32) {
	v.rows, v.highest = rows, make([]int32, len(rows))
	v.lowRanks, v.reaches = make([]uint64, len(rows)), make([]uint64, len(rows))
	v.lowRank, v.highRank = key.RankingOf(v.lows), key.RankingOf(v.highs)
	for id, to := range starts[1:] {
		slices.SortFunc(rows[starts[id]:to], func(a, b int32) int { return bytes.Compare(v.low(a), v.low(b)) })
		v.findHighest(starts[id], to)
		var reach uint64
		for at := starts[id]; at < to; at++ {
			reach = max(reach, v.highRank.Of(v.high(rows[at])))
			v.lowRanks[at], v.reaches[at] = v.lowRank.Of(v.low(rows[at])), reach
		}
	}
}

func (v *intervals) findHighest(from, to int32) int32 {
	middle := from + (to-from)/2
	best := v.rows[middle]
	for _, side := range [][2]int32{{from, middle}, {middle + 1, to}} {
		if side[0] == side[1] {
			continue
		}
		if row := v.findHighest(side[0], side[1]); bytes.Compare(v.high(row), v.high(best)) > 0 {
			best = row
		}
	}
	v.highest[middle] = best
	return best
}

func ascend(a, b []byte, strictly bool) bool {
	order := bytes.Compare(a, b)
	return order < 0 || order == 0 && !strictly
}

// search visits the positions of one key, from from to to-1, that match. Where
// intervals hardly overlap, their ranks leave only a few to be compared.
func (v *intervals) search(from, to int32, low, high []byte, visit func(at int32)) {
	const few = 8
	end, reach := from+countUpTo(v.lowRanks[from:to], v.lowRank.Of(low)), v.highRank.Of(high)
	start := end
	for ; start > from && v.reaches[start-1] >= reach; start-- {
		if end-start == few {
			v.searchTree(from, to, low, high, visit)
			return
		}
	}
	for at := start; at < end; at++ {
		if row := v.rows[at]; ascend(high, v.high(row), v.condition.OpenHigh) && ascend(v.low(row), low, v.condition.OpenLow) {
			visit(at)
		}
	}
}

// countUpTo counts the ascending ranks that are not above one. It does not branch on them, since that cannot be predicted.
func countUpTo(ranks []uint64, rank uint64) int32 {
	count := 0
	for left := len(ranks); left > 0; left /= 2 {
		_, above := bits.Sub64(rank, ranks[count+left/2], 0)
		count += (left - left/2) & int(above-1)
	}
	return int32(count)
}

func (v *intervals) searchTree(from, to int32, low, high []byte, visit func(at int32)) {
	for from < to {
		middle := from + (to-from)/2
		if !ascend(high, v.high(v.highest[middle]), v.condition.OpenHigh) {
			return
		}
		v.searchTree(from, middle, low, high, visit)
		if !ascend(v.low(v.rows[middle]), low, v.condition.OpenLow) {
			return
		}
		if ascend(high, v.high(v.rows[middle]), v.condition.OpenHigh) {
			visit(middle)
		}
		from = middle + 1
	}
}
