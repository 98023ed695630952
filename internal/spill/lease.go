package spill

import (
	"sync/atomic"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

// Lease is the memory that one holder of rows has reserved. It is safe for concurrent use.
type Lease struct {
	memory stage.Memory
	most   int64
	held   atomic.Int64
}

// NewLease returns an empty lease that may grow to a fraction of the budget.
func NewLease(env stage.Env, fraction float64) *Lease {
	memory := env.Memory()
	return &Lease{memory: memory, most: int64(float64(memory.Limit()) * fraction)}
}

// Grow reserves more bytes, or reserves nothing and returns false.
func (l *Lease) Grow(bytes int) bool {
	if l.held.Add(int64(bytes)) <= l.most && l.memory.Reserve(int64(bytes)) {
		return true
	}
	l.held.Add(-int64(bytes))
	return false
}

// Shrink gives reserved bytes back.
func (l *Lease) Shrink(bytes int) {
	l.held.Add(-int64(bytes))
	l.memory.Release(int64(bytes))
}

// Held returns the bytes that are reserved.
func (l *Lease) Held() int { return int(l.held.Load()) }

// Release gives everything back.
func (l *Lease) Release() { l.memory.Release(l.held.Swap(0)) }

// Footprint returns the memory that a copy of a batch takes, headers included.
func Footprint(b *batch.Batch) int {
	const perColumn = 160
	return b.Size() + perColumn*(1+len(b.Columns))
}

// Allowance is the memory of a holder whose size goes up and down, for one goroutine.
type Allowance struct {
	lease *Lease
	floor int
}

// NewAllowance returns an allowance of up to a fraction of the budget.
func NewAllowance(env stage.Env, fraction float64) *Allowance {
	lease := NewLease(env, fraction)
	return &Allowance{lease: lease, floor: int(lease.most / 16)}
}

// Covers reports whether the holder may have that size, and reserves what it
// lacks. A small size is covered even if others hold the whole budget, so that
// every stage makes headway.
func (a *Allowance) Covers(size int) bool {
	lacking := size - a.lease.Held()
	return lacking <= 0 || a.lease.Grow(lacking) || size <= a.floor
}

// Release gives everything back.
func (a *Allowance) Release() { a.lease.Release() }

// BlockSize returns the bytes to aim for in a block, or a batch, when many are held at once.
func BlockSize(env stage.Env) int { return int(min(max(env.Memory().Limit()/512, 1<<10), 256<<10)) }
