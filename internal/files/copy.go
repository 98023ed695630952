package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/stage"
)

// mostCopied ends the copying of a stream that has no end. Tests lower it.
var mostCopied int64 = 128 << 30

// tempCopy is a temporary file that a stream is copied to.
type tempCopy struct {
	file *disk.File
	size int64
}

func newTempCopy(env stage.Env) (*tempCopy, error) {
	file, err := disk.Wrap(env.TempFile())
	return &tempCopy{file: file}, err
}

func (c *tempCopy) Write(p []byte) (int, error) {
	n, err := 0, fmt.Errorf("it is longer than %s; read it from a plain file", stage.Size(mostCopied))
	if c.size+int64(len(p)) <= mostCopied {
		if n, err = c.file.WriteAt(p, c.size); err == nil {
			c.size += int64(n)
			return n, nil
		}
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return n, fmt.Errorf("cannot copy the input to the temporary folder %s: %w", filepath.Dir(c.file.Name()), err)
}

// Spool copies a stream into a temporary file.
func Spool(env stage.Env, r io.Reader) (Random, error) {
	temp, err := newTempCopy(env)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(temp, r); err != nil {
		temp.file.Close()
		return nil, err
	}
	return sized{temp.file, temp.file, temp.size}, nil
}

// Rereadable returns a file that can be opened any number of times: f itself, or
// for a stream, a copy that lasts until the run ends.
func (f File) Rereadable() (File, error) {
	if f.random != nil {
		return f, nil
	}
	stored, err := f.openStored()
	if err != nil {
		return f, readError(f.Name, err)
	}
	copied, err := f.spool(stored)
	if err != nil {
		return f, err
	}
	f.Size, f.stream = copied.Size(), nil
	f.random = func() (Random, error) { return sized{copied, io.NopCloser(nil), copied.Size()}, nil }
	return f, nil
}

func (f File) spool(r io.ReadCloser) (Random, error) {
	defer r.Close()
	return Spool(f.env, r)
}

// Replay lets a stream be opened any number of times. Unlike [File.Rereadable], it
// copies only as far as the stream has been read, and can stop copying.
type Replay struct {
	mu        sync.Mutex
	stream    File
	stored    io.ReadCloser // nil until the first read
	copied    *tempCopy
	opened    bool
	optional  bool
	forgotten bool
	lost      error // why the copy was given up
	err       error // that ended the stream
}

// NewReplay returns the replay of a stream, and the file to open in its place.
func NewReplay(stream File) (*Replay, File) {
	r, again := &Replay{stream: stream}, stream
	again.stream = r.newReader
	return r, again
}

func (r *Replay) newReader() (io.ReadCloser, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	reader := &replayReader{Replay: r, first: !r.opened}
	r.opened = true
	return io.NopCloser(reader), nil
}

// MakeOptional says that no reader but the first may be needed. If the copy
// cannot grow, that one then goes on without it, and only the others fail.
func (r *Replay) MakeOptional() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.optional = true
}

// Forget stops the copying. From then on only one reader may go on.
func (r *Replay) Forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgotten = true
}

// Close ends all reading.
func (r *Replay) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stored != nil {
		r.stored.Close()
		r.copied.file.Close()
	}
	r.stored, r.err = nil, fs.ErrClosed
}

func (r *Replay) open() (err error) {
	if r.copied, err = newTempCopy(r.stream.env); err != nil {
		return err
	}
	stored, err := r.stream.openStored()
	if err == nil {
		r.stored = stored
	}
	return err
}

type replayReader struct {
	*Replay
	first  bool
	offset int64
}

func (r *replayReader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() { r.offset += int64(n) }()
	if r.stored == nil && r.err == nil {
		r.err = r.open()
	}
	switch {
	case r.lost != nil && !r.first:
		return 0, r.lost
	case r.stored != nil && r.offset < r.copied.size:
		return r.copied.file.ReadAt(p[:min(int64(len(p)), r.copied.size-r.offset)], r.offset)
	case r.err != nil:
		return 0, r.err
	}
	if n, r.err = r.stored.Read(p); r.forgotten {
		return n, r.err
	}
	if _, err := r.copied.Write(p[:n]); err != nil && r.first && r.optional {
		r.forgotten, r.lost = true, err
		_ = r.copied.file.OS.Truncate(0) // or else its room is freed when the run ends
	} else if err != nil {
		n, r.err = 0, err
	}
	return n, r.err
}
