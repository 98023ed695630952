package files

import (
	"strings"
	"sync"
)

// namedPipes has the path of each that a run's sources have found.
type namedPipes struct{ paths sync.Map }

// runPipes returns nil unless f is a named pipe. One that the shell has made, as for <(command), has a writer of its own.
func (f File) runPipes() *namedPipes {
	if !f.pipe || strings.HasPrefix(f.Name, "/dev/") || strings.HasPrefix(f.Name, "/proc/") {
		return nil
	}
	pipes, _ := f.env.Shared((*namedPipes)(nil), func() (any, error) { return new(namedPipes), nil }) // which cannot fail
	return pipes.(*namedPipes)
}

// MayHoldUpAnother reports whether f is one of several named pipes in a run that has been planned.
// One writer may fill them in turn, and then opens the next only when f has been read to its end.
func (f File) MayHoldUpAnother() bool {
	if pipes := f.runPipes(); pipes != nil {
		for path := range pipes.paths.Range {
			if path != f.Name {
				return true
			}
		}
	}
	return false
}
