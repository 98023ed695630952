package s3

import (
	"io"
	"slices"
	"sync"
)

// Formats read headers in small pieces, each of which would cost a round trip.
// So small reads are served from the last few whole blocks.
const (
	blockBytes = 1 << 20
	keptBlocks = 8
)

// rangeReader reads one version of an object at any offsets.
type rangeReader struct {
	location
	etag string
	size int64

	mu     sync.Mutex
	blocks []block // the last used comes last
}

type block struct {
	start int64
	load  func() ([]byte, error)
}

func (r *rangeReader) Size() int64  { return r.size }
func (r *rangeReader) Close() error { return nil }

func (r *rangeReader) ReadAt(p []byte, offset int64) (n int, err error) {
	wanted := p[:max(min(int64(len(p)), r.size-offset), 0)]
	if len(wanted) >= blockBytes/2 {
		if err := r.fetch(wanted, offset); err != nil {
			return 0, err
		}
		n = len(wanted)
	}
	for n < len(wanted) {
		at := offset + int64(n)
		data, err := r.blockAt(at - at%blockBytes).load()
		if err != nil {
			return n, err
		}
		n += copy(wanted[n:], data[at%blockBytes:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (r *rangeReader) fetch(into []byte, offset int64) error {
	body, err := r.get(r.etag, offset, offset+int64(len(into)))
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.ReadFull(body, into)
	return err
}

func (r *rangeReader) blockAt(start int64) block {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := block{start, sync.OnceValues(func() ([]byte, error) {
		data := make([]byte, min(blockBytes, r.size-start))
		return data, r.fetch(data, start)
	})}
	if i := slices.IndexFunc(r.blocks, func(kept block) bool { return kept.start == start }); i >= 0 {
		b = r.blocks[i]
		r.blocks = slices.Delete(r.blocks, i, i+1)
	} else if len(r.blocks) == keptBlocks {
		r.blocks = slices.Delete(r.blocks, 0, 1)
	}
	r.blocks = append(r.blocks, b)
	return b
}
