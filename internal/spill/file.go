// Package spill keeps batches that do not fit in memory.
//
// A [File] is the one spill format: a private temporary file of blocks, each a
// batch with its numbers made narrow and all else as it is in memory, so that
// reading one back is a single read and little work. A [Spool] is a queue of
// batches that stays in memory while it may, and a [Lease] is one holder's share
// of the run's budget.
package spill

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/stage"
)

// Block locates one batch in a [File].
type Block struct {
	offset int64
	size   int
	lane   int
}

// File holds blocks. It is safe for concurrent use, and takes no disk space or
// descriptor before the first write.
type File struct {
	env   stage.Env
	lanes [4]lane

	mu   sync.Mutex
	free []Block
}

// lane is one of the system's files, which takes one write at a time. A further
// one is opened only for a write that finds the others busy.
type lane struct {
	mu   sync.Mutex
	file *disk.File
	size int64
}

// NewFile returns an empty file.
func NewFile(env stage.Env) *File { return &File{env: env} }

// Buffer is one goroutine's scratch space for writing or reading blocks.
// The zero value is ready for use.
type Buffer struct {
	bytes   []byte
	batch   batch.Batch
	columns []*batch.Column
	widened []batch.Column
}

// Write adds a copy of a batch.
func (f *File) Write(b *batch.Batch, scratch *Buffer) (Block, error) {
	scratch.bytes = Encode(scratch.bytes[:0], b)
	return f.writeBlock(scratch.bytes)
}

func (f *File) writeBlock(bytes []byte) (Block, error) {
	f.env.Count("spilled bytes", int64(len(bytes)))
	if block, found := f.reuse(len(bytes)); found {
		return block, f.lanes[block.lane].write(bytes, block)
	}
	at := f.lockLane()
	l := &f.lanes[at]
	defer l.mu.Unlock()
	if l.file == nil {
		file, err := disk.Wrap(f.env.TempFile())
		if err != nil {
			return Block{}, fmt.Errorf("cannot create a file for rows that do not fit in memory: %w", err)
		}
		l.file = file
	}
	block := Block{l.size, len(bytes), at}
	l.size += int64(block.size)
	return block, l.write(bytes, block)
}

// Free lets a later write take the place of a block that is done with. Its pages are likely
// still in the system's cache, and may so never reach the disk.
func (f *File) Free(block Block) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.free = append(f.free, block)
}

func (f *File) reuse(size int) (Block, bool) {
	const tries = 4
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := len(f.free) - 1; i >= max(0, len(f.free)-tries); i-- {
		if block := f.free[i]; size <= block.size {
			f.free, block.size = f.free[:i], size
			return block, true
		}
	}
	return Block{}, false
}

// Expect has the system fetch a block that will soon be read.
func (f *File) Expect(block Block) { f.lanes[block.lane].file.Expect(block.offset, int64(block.size)) }

func (f *File) lockLane() int {
	for i := range f.lanes {
		if f.lanes[i].mu.TryLock() {
			return i
		}
	}
	i := rand.IntN(len(f.lanes))
	f.lanes[i].mu.Lock()
	return i
}

func (l *lane) write(bytes []byte, at Block) error {
	_, err := l.file.WriteAt(bytes, at.offset)
	if err == nil {
		return nil
	}
	folder := filepath.Dir(l.file.Name())
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("the disk is full: rows that do not fit in memory go to %s; "+
			"free space there, choose another temporary folder or allow more memory: %w", folder, syscall.ENOSPC)
	}
	return fmt.Errorf("cannot write rows that do not fit in memory to %s: %w", folder, err)
}

// Read returns a block's batch, which is borrowed until the buffer's next use.
func (f *File) Read(block Block, into *Buffer) (*batch.Batch, error) {
	return into.Read(f.lanes[block.lane].file, block.offset, block.size)
}

// Read returns the batch of a block that [Encode] made, which is borrowed until the buffer's next use.
func (into *Buffer) Read(from io.ReaderAt, offset int64, size int) (*batch.Batch, error) {
	into.bytes = slices.Grow(into.bytes[:0], size)[:size]
	if _, err := from.ReadAt(into.bytes, offset); err != nil {
		return nil, fmt.Errorf("cannot read spilled rows back: %w", err)
	}
	if found := binary.LittleEndian.Uint32(into.bytes); found != version {
		return nil, fmt.Errorf("cannot read spilled rows back: got format %d, want %d", found, version)
	}
	return into.decode(into.bytes), nil
}

// Close frees the disk space. Later writes start a new file.
func (f *File) Close() (err error) {
	f.free = nil
	for i := range f.lanes {
		err = errors.Join(err, f.lanes[i].close())
	}
	return err
}

func (l *lane) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	file := l.file
	if file == nil {
		return nil
	}
	l.file, l.size = nil, 0
	return file.Close()
}
