package runtime

import (
	"math"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/penstock-etl/penstock/internal/machine"
)

// Stages may fill the greater share of a run's memory with rows, less what each worker has
// in flight, but never less than the lesser share. The rest is the garbage collector's slack.
const (
	leastHeldPercent, mostHeldPercent = 60, 80
	bytesInFlight                     = 16 << 20
)

// DefaultMemory returns half of what the process may use: the least of the
// machine's memory, its control group's limit, ulimit and GOMEMLIMIT.
func DefaultMemory() int64 { return defaultMemory() }

var defaultMemory = sync.OnceValue(func() int64 {
	usable := min(uint64(debug.SetMemoryLimit(-1)), machine.Memory())
	return int64(min(usable/2, math.MaxInt64/100))
})

// budget implements [stage.Memory].
type budget struct {
	limit    int64
	reserved atomic.Int64
}

func newBudget(memory int64, workers int) *budget {
	if memory <= 0 {
		memory = DefaultMemory()
	}
	memory = min(memory, math.MaxInt64/100)
	return &budget{limit: max(memory*leastHeldPercent/100, memory*mostHeldPercent/100-int64(workers)*bytesInFlight)}
}

func (b *budget) Limit() int64        { return b.limit }
func (b *budget) Release(bytes int64) { b.reserved.Add(-bytes) }

func (b *budget) Reserve(bytes int64) bool {
	for {
		reserved := b.reserved.Load()
		if reserved+bytes > b.limit {
			return false
		}
		if b.reserved.CompareAndSwap(reserved, reserved+bytes) {
			return true
		}
	}
}
