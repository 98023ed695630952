package generate

import (
	"bytes"
	"cmp"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

const (
	defaultAlphabet = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	unboundedLength = 32
)

// listed cycles through the listed values, or picks among them.
func (s *spec) listed() filler {
	values := s.parse("cycle_values", s.Field, s.CycleValues...)
	if values == nil {
		return nil
	}
	for row := 0; s.kind.IsVariable() && row < values.Len; row++ {
		s.width = max(s.width, len(values.Bytes(row)))
	}
	if !s.isRandom {
		return repeating(values)
	}
	return func(out *batch.Column, first int64, n int) {
		out.Reset(values.Kind, 0)
		var buffer [256]int32
		for out.Len < n {
			picks := buffer[:min(len(buffer), n-out.Len)]
			for i := range picks {
				picks[i] = int32(s.random.below(first+int64(out.Len+i), uint64(values.Len)))
			}
			out.AppendRows(values, picks)
		}
	}
}

// repeating lays out many periods once, so that filling is a few block copies.
func repeating(period *batch.Column) filler {
	const tableBytes = 16 << 10
	laidOut := sync.OnceValue(func() *batch.Column { // not while a flow is only checked
		table := batch.NewColumn(period.Kind)
		for table.Size() < tableBytes {
			table.AppendRange(period, 0, period.Len)
		}
		return table
	})
	return func(out *batch.Column, first int64, n int) {
		table := laidOut()
		out.Reset(table.Kind, 0)
		for from := int(first % int64(period.Len)); out.Len < n; from = 0 {
			out.AppendRange(table, from, min(table.Len, from+n-out.Len))
		}
	}
}

// alphabet returns the characters of text, or every byte.
func (s *spec) alphabet() (letters [][]byte) {
	if s.kind == schema.KindBytes {
		for b := range 256 {
			letters = append(letters, []byte{byte(b)})
		}
		return letters
	}
	for _, r := range strings.ToValidUTF8(cmp.Or(s.Alphabet, defaultAlphabet), "") {
		letters = append(letters, []byte(string(r)))
	}
	return letters
}

// letters fills text and bytes. A padded field is filled to its size, and the
// length of any other varies from 1 to it.
func (s *spec) letters() filler {
	letters, padded := s.alphabet(), s.Padded()
	size, count := int64(cmp.Or(s.Size(), unboundedLength)), int64(len(letters))
	if count == 0 {
		s.failf("alphabet: got %q, want valid UTF-8", s.Alphabet)
	}
	runs := make([][]byte, count)
	for i, letter := range letters {
		runs[i] = bytes.Repeat(letter, 64)
		s.width = max(s.width, len(letter)*int(size))
	}
	if s.isRandom {
		return s.randomLetters(letters, uint64(size))
	}
	return func(out *batch.Column, first int64, n int) {
		out.Reset(s.kind, 0)
		letter, length := first%count, first%size+1
		for range n {
			if padded {
				length = size
			}
			for left := int(length) * len(letters[letter]); left > 0; left -= len(runs[letter]) {
				out.Data = append(out.Data, runs[letter][:min(left, len(runs[letter]))]...)
			}
			out.EndValue()
			if letter++; letter == count {
				letter = 0
			}
			if length++; length > size {
				length = 1
			}
		}
	}
}

func (s *spec) randomLetters(letters [][]byte, size uint64) filler {
	padded := s.Padded()
	return func(out *batch.Column, first int64, n int) {
		out.Reset(s.kind, 0)
		for row := range int64(n) {
			own, length := stream(s.random.at(first+row)), size
			if !padded {
				length = 1 + own.below(-1, size)
			}
			for i := range int64(length) {
				if letter := letters[own.below(i, uint64(len(letters)))]; len(letter) == 1 {
					out.Data = append(out.Data, letter[0])
				} else {
					out.Data = append(out.Data, letter...)
				}
			}
			out.EndValue()
		}
	}
}
