package engine

import "github.com/penstock-etl/penstock/batch"

// Scratcher is an operator that keeps buffers for the rows of a batch, on each worker.
type Scratcher interface {
	// Scratch returns about how many bytes it keeps for each row, and how many texts or whole rows besides.
	Scratch() (bytes, copies int)
}

// scratch is that of all the stages of a pipeline.
type scratch struct {
	bytes, copies int64
	allowed       int64 // on one worker
}

// scratchShare is the part of the memory limit that such buffers may take.
const scratchShare = 8

func (p *pipeline) measureScratch() {
	for n := range p.turnstiles {
		if scratcher, ok := n.operator.(Scratcher); ok {
			bytes, copies := scratcher.Scratch()
			p.scratch.bytes, p.scratch.copies = p.scratch.bytes+int64(bytes), p.scratch.copies+int64(copies)
		}
	}
	const least, most = 4 << 20, 64 << 20
	p.scratch.allowed = min(max(p.EnvOf(p.root.Node).Memory().Limit()/scratchShare/int64(p.Workers), least), most)
}

// fit returns how many rows of a batch may go on at once.
func (s scratch) fit(b *batch.Batch) int {
	perRow := s.bytes
	if s.copies > 0 && b.Len > 0 {
		perRow += s.copies * int64(b.Size()/b.Len)
	}
	return int(min(int64(b.Len), max(s.allowed/(perRow+1), 1)))
}
