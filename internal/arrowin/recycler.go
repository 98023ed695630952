package arrowin

import (
	"math"
	"math/bits"
	"sync"
)

// Recycler is an Arrow allocator that reuses the buffers of released records, and refuses absurd sizes.
type Recycler struct{ pools [33]sync.Pool }

// Allocate returns a buffer that may hold old bytes.
func (r *Recycler) Allocate(size int) []byte {
	if size < 0 || size > math.MaxInt32 {
		panic("a column of one batch is over the limit of 2 GiB")
	}
	class := bits.Len(uint(size))
	if free, ok := r.pools[class].Get().(*[]byte); ok {
		return (*free)[:size]
	}
	return make([]byte, size, max(1<<class, 64))
}

// Reallocate moves a buffer to one of another size.
func (r *Recycler) Reallocate(size int, old []byte) []byte {
	buffer := r.Allocate(size)
	copy(buffer, old)
	r.Free(old)
	return buffer
}

// Free keeps a buffer for reuse.
func (r *Recycler) Free(buffer []byte) {
	if cap(buffer) > 0 {
		r.pools[bits.Len(uint(cap(buffer)))-1].Put(&buffer)
	}
}
