package tabular

import (
	"slices"
	"sync"

	"github.com/penstock-etl/penstock/internal/files"
)

// backlog lets a look ahead share a stream with the workers. It keeps each block from when
// either first reads it until a worker has converted it. No later look needs that block: a
// value in it that told anything about a spelling has settled its column.
type backlog struct {
	reading sync.Mutex // the stream

	mu     sync.Mutex
	blocks map[int]keptBlock // by number
	count  int               // of all so far
	ended  bool
	err    error // that it ended with

	inMemory, inFile int64 // bytes
	spare            [][]byte
	// parked has the data of the blocks that are far ahead of the workers.
	parked files.Copy
}

type keptBlock struct {
	Block        // without Data if it is parked
	offset, size int64
}

// mostInMemory is the bytes that a look ahead keeps before it parks blocks.
const mostInMemory = 4 << 20

// next returns the first block that is kept from the request's place on, and moves the request to it.
func (b *backlog) next(r *Request, buffer []byte, read func([]byte) (Block, error)) (Block, error) {
	if block, found, err := b.find(r, buffer); found {
		return block, err
	}
	b.reading.Lock()
	defer b.reading.Unlock()
	if block, found, err := b.find(r, buffer); found {
		return block, err
	}
	block, err := read(buffer)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil && len(block.Data) > 0 {
		err = b.keep(block, r.Quiet)
	}
	b.ended, b.err = err != nil || len(block.Data) == 0, err
	return block, err
}

func (b *backlog) find(r *Request, buffer []byte) (_ Block, found bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ; r.claims < b.count; r.claims++ {
		kept, ok := b.blocks[r.claims]
		if !ok {
			continue
		}
		if buffer = append(buffer[:0], kept.Data...); kept.Data == nil {
			buffer = slices.Grow(buffer, int(kept.size))[:kept.size]
			_, err = b.parked.ReadAt(buffer, kept.offset)
		}
		kept.Data = buffer
		return kept.Block, true, err
	}
	return Block{}, b.ended, b.err
}

func (b *backlog) keep(block Block, isAhead bool) error {
	kept := keptBlock{block, b.parked.Size(), int64(len(block.Data))}
	if kept.Data = nil; isAhead && b.inMemory >= mostInMemory {
		if _, err := b.parked.Write(block.Data); err != nil {
			return err
		}
		b.inFile += kept.size
	} else {
		if last := len(b.spare) - 1; last >= 0 {
			kept.Data, b.spare = b.spare[last], b.spare[:last]
		}
		kept.Data, b.inMemory = append(kept.Data, block.Data...), b.inMemory+kept.size
	}
	b.blocks[b.count] = kept
	b.count++
	return nil
}

// drop forgets a block that has been converted.
func (b *backlog) drop(number int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := b.blocks[number]
	if delete(b.blocks, number); kept.Data != nil {
		b.inMemory, b.spare = b.inMemory-kept.size, append(b.spare, kept.Data[:0])
	} else if b.inFile -= kept.size; b.inFile == 0 {
		b.parked.Clear()
	}
}
