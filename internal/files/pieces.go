package files

import (
	"sync"

	"github.com/penstock-etl/penstock/stage"
)

// Pieces lends buffers to the workers that encode one file, and takes them back
// once they are written.
type Pieces struct {
	mu    sync.Mutex
	spare [][]byte // the one written last is the likeliest to be in the cache
}

// Buffer returns an empty buffer.
func (p *Pieces) Buffer() (buffer []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.spare) - 1; last >= 0 {
		buffer, p.spare = p.spare[last], p.spare[:last]
	}
	return buffer
}

// Write hands a filled buffer to write, after those of earlier rows.
func (p *Pieces) Write(task stage.Task, piece []byte, write func([]byte) (int, error)) error {
	return task.InOrder(func() error {
		_, err := write(piece)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.spare = append(p.spare, piece[:0])
		return err
	})
}
