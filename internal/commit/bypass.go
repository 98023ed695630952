package commit

import "github.com/penstock-etl/penstock/internal/disk"

const (
	// bypassFrom is the size at which a file is worth a bypass.
	bypassFrom = 2 << 20
	// bypassBytes is the size of each buffer, and holds what is made during a short sync.
	bypassBytes = 6 << 20
	// sector is a multiple of any disk's sector and any system's page, so that a
	// direct write is aligned, and shares no page with a cached one.
	sector = 64 << 10
)

// bypasses has an element for each that is open, which bounds their memory.
var bypasses = make(chan struct{}, 2)

// bypass is a second way into a file, past the system's cache, whose fresh pages can cost
// as much as formatting the rows in them. It fills one buffer while the disk reads the other.
type bypass struct {
	file            *disk.File
	gathered, taken []byte
	unmap           func()
}

// newBypass returns nil if the file has to do without.
func newBypass(path string) *bypass {
	select {
	case bypasses <- struct{}{}:
	default:
		return nil
	}
	if file, err := openDirect(path); err == nil {
		if memory, unmap, err := mapAligned(2 * bypassBytes); err == nil {
			return &bypass{file, memory[:0:bypassBytes], memory[bypassBytes:][:0:bypassBytes], unmap}
		}
		file.Close()
	}
	<-bypasses
	return nil
}

func (b *bypass) full() bool { return len(b.gathered) == bypassBytes }

// gather returns how many bytes it had room for.
func (b *bypass) gather(p []byte) int {
	n := min(len(p), bypassBytes-len(b.gathered))
	b.gathered = append(b.gathered, p[:n]...)
	return n
}

// take returns the whole sectors that were gathered. They hold until the next call.
func (b *bypass) take() []byte {
	whole := len(b.gathered) &^ (sector - 1)
	b.taken, b.gathered = b.gathered[:whole], append(b.taken[:0], b.gathered[whole:]...)
	return b.taken
}

func (b *bypass) close() error {
	b.unmap()
	<-bypasses
	return b.file.Close()
}
