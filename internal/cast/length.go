package cast

import (
	"math"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// planLength holds text or bytes of the field from to the target's size.
func (c *Cast) planLength(from *schema.Field) {
	size := c.to.Size()
	switch {
	case size == 0:
	case c.to.Padded() && from.Padded() && from.Size() == size:
	case !c.to.Padded() && from.Size() != 0 && from.Size() <= size:
	default:
		isText := c.to.Kind() == schema.KindText
		l := &lengths{cast: c, size: size, isText: isText, trims: isText && (from.Padded() || c.to.Padded())}
		if c.to.Padded() {
			l.padding = make([]byte, size)
			for i := 0; isText && i < size; i++ {
				l.padding[i] = ' '
			}
		}
		c.steps = append(c.steps, l.fit)
	}
}

type lengths struct {
	cast    *Cast
	size    int
	isText  bool
	trims   bool   // trailing blanks are only padding
	padding []byte // nil if the target is not padded
	out     batch.Column
}

func (l *lengths) of(value []byte) int {
	if l.isText {
		return utf8.RuneCount(value)
	}
	return len(value)
}

func (l *lengths) allFit(in *batch.Column) bool {
	for row := range in.Len {
		if value := in.Bytes(row); len(value) > l.size && l.of(value) > l.size {
			return false
		}
	}
	return true
}

func (l *lengths) fit(in *batch.Column) *batch.Column {
	if l.padding == nil && l.allFit(in) {
		return in
	}
	out := &l.out
	out.Reset(in.Kind, in.Len)
	out.CopyNulls(in)
	for row := range in.Len {
		if !in.IsNull(row) {
			value := in.Bytes(row)
			length := l.of(value)
			for l.trims && length > l.size && value[len(value)-1] == ' ' {
				value, length = value[:len(value)-1], length-1
			}
			if length > l.size {
				l.cast.misfit(row)
				value, length = nil, 0
			}
			out.Data = append(out.Data, value...)
			if l.padding != nil {
				out.Data = append(out.Data, l.padding[length:]...)
			}
		}
		endValue(out, row)
	}
	return out
}

func endValue(c *batch.Column, row int) {
	if len(c.Data) > math.MaxInt32 {
		panic("one column of a batch holds over 2 GiB; run with fewer rows in a batch")
	}
	c.Offsets[row+1] = int32(len(c.Data))
}
