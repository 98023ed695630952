package parquet

import (
	"sync"

	"github.com/penstock-etl/penstock/internal/hugepage"
)

// pool keeps values for their buffers. Unlike a [sync.Pool] it makes no more of
// them than are in use at once, which matters when each has megabytes.
type pool[T any] struct {
	mu   sync.Mutex
	free []*T
}

func (p *pool[T]) get() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		return new(T)
	}
	value := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return value
}

func (p *pool[T]) put(value *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, value)
}

// slack lets kernels read and write whole blocks past the end of a buffer.
const slack = 128

// resize returns a buffer of n elements, with slack, and with any content.
func resize[T any](buffer []T, n int) []T {
	if cap(buffer) < n+slack {
		return hugepage.Make[T](n + n/8 + slack)[:n]
	}
	return buffer[:n]
}

// extend is resize that keeps the content.
func extend[T any](buffer []T, n int) []T {
	if cap(buffer) >= n+slack {
		return buffer[:n]
	}
	larger := resize[T](nil, n)
	copy(larger, buffer)
	return larger
}

// double makes room for more elements. The small steps of append would leave
// several times as much garbage.
func double[T any](buffer []T, more int) []T {
	if len(buffer)+more <= cap(buffer) {
		return buffer
	}
	return extend(buffer, 2*len(buffer)+more)[:len(buffer)]
}
