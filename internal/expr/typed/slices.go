package typed

import "github.com/penstock-etl/penstock/batch"

// Every node keeps a buffer for the rows it has computed, so a large expression
// takes a batch in slices, whose buffers together come to about sliceBytes.
const (
	mostUnslicedNodes = 128
	sliceBytes        = 16 << 20
)

// slicer evaluates a large expression some rows at a time.
type slicer struct {
	whole    step
	rows     int // in a slice
	produced int // bytes, by the slice in hand
	sequence []int32
	out      batch.Column
}

func (n *Node) countNodes() int {
	count := 1
	for _, arg := range n.args {
		count += arg.countNodes()
	}
	return count
}

// Scratch returns about how many bytes an evaluator keeps for each row, and how many texts besides.
func (n *Node) Scratch() (bytes, texts int) {
	kind := columnKind(n.Type)
	switch {
	case n.form == formColumn:
	case n.isLeaf():
		bytes = max(kind.Width(), n.value.Size())
	case kind.IsVariable():
		texts = 1
	default:
		bytes = kind.Width()
	}
	for _, arg := range n.args {
		moreBytes, moreTexts := arg.Scratch()
		bytes, texts = bytes+moreBytes, texts+moreTexts
	}
	return bytes, texts
}

// meter counts what a node produces.
func (s *slicer) meter(node step) step {
	return func(f frame) *batch.Column {
		value := node(f)
		s.produced += value.Size()
		return value
	}
}

func (s *slicer) eval(f frame) *batch.Column {
	if f.n <= s.rows {
		return s.evalSlice(f)
	}
	rows := f.rows
	if rows == nil {
		s.sequence = batch.Sequence(s.sequence[:0], 0, f.n)
		rows = s.sequence
	}
	for from := 0; from < f.n; {
		n := min(s.rows, f.n-from)
		value := s.evalSlice(frame{n, rows[from:][:n]})
		if from == 0 {
			s.out.Reset(value.Kind, 0)
		}
		s.out.AppendRange(value, 0, n)
		from += n
	}
	return &s.out
}

// evalSlice also sizes the next slice. It grows by steps, since a few rows say little about the rest.
func (s *slicer) evalSlice(f frame) *batch.Column {
	s.produced = 0
	value := s.whole(f)
	fitting := int64(f.n) * sliceBytes / int64(s.produced+1)
	s.rows = int(max(1, min(fitting, int64(max(s.rows, 4*f.n)))))
	return value
}
