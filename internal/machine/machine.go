// Package machine tells what the process has to run on.
package machine

import (
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Memory returns the least of the machine's memory, its control group's limit and the process's own, in bytes.
func Memory() uint64 { return memory() }

var memory = sync.OnceValue(func() uint64 {
	usable := uint64(math.MaxInt64)
	for _, limit := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup, ownLimit} {
		if bytes, err := limit(); err == nil {
			usable = min(usable, bytes)
		}
	}
	return usable
})
