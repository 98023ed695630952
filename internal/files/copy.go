package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/stage"
)

// mostCopied ends the copying of a stream that has no end. Tests lower it.
var mostCopied int64 = 128 << 30

// Copy is bytes in a temporary file, which the first write creates.
type Copy struct {
	Env  stage.Env
	file *disk.File
	size int64
}

// Write adds bytes at the end.
func (c *Copy) Write(p []byte) (n int, err error) {
	if c.file == nil {
		if c.file, err = disk.Wrap(c.Env.TempFile()); err != nil {
			return 0, err
		}
	}
	if c.size+int64(len(p)) > mostCopied {
		err = fmt.Errorf("it is longer than %s; use a plain file", stage.Size(mostCopied))
	} else if n, err = c.file.WriteAt(p, c.size); err == nil {
		c.size += int64(n)
		return n, nil
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return n, fmt.Errorf("cannot copy the stream to the temporary folder %s: %w", filepath.Dir(c.file.Name()), err)
}

// ReadAt implements [Random].
func (c *Copy) ReadAt(p []byte, offset int64) (int, error) {
	return io.NewSectionReader(c.file, 0, c.size).ReadAt(p, offset)
}

// Size implements [Random].
func (c *Copy) Size() int64 { return c.size }

// Clear starts again. It keeps a few MiB of the file, since overwriting is cheaper than growing.
func (c *Copy) Clear() {
	if c.size > 2*mostAhead {
		_ = c.file.OS.Truncate(0) // or else its room is freed when the run ends
	}
	c.size = 0
}

// Close frees the file.
func (c *Copy) Close() error {
	if c.file == nil {
		return nil
	}
	return c.file.Close()
}

// Spool copies a stream into a temporary file.
func Spool(env stage.Env, r io.Reader) (Random, error) {
	copied := &Copy{Env: env}
	if _, err := io.Copy(copied, r); err != nil {
		copied.Close()
		return nil, err
	}
	return copied, nil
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
