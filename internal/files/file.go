// Package files is what all file stages share, so that a format deals only with
// its own bytes.
//
// A source calls [Expand] for its files, and reads each as a stream
// ([File.Open]) or at random ([File.OpenAt]). A target hands [Target.Plan] a
// [Format], which writes one file to an [io.Writer]. Patterns, compression,
// standard input and output, splitting, staging and URLs all happen here.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/stage"
)

// Standard is the path of standard input or output.
const Standard = "-"

// File is one input.
type File struct {
	// Name is its path or URL, or "stdin".
	Name string
	// Size is its stored size in bytes, or -1 for a stream, which can be read only once.
	Size int64

	env    stage.Env
	pipe   bool
	stream func() (io.ReadCloser, error) // if nil, random serves for this too
	random func() (Random, error)        // nil for a stream
}

// Random is content that several goroutines can read at any offsets.
type Random interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

type sized struct {
	io.ReaderAt
	io.Closer
	size int64
}

func (s sized) Size() int64 { return s.size }

type readCloser struct {
	io.Reader
	io.Closer
}

func localFile(env stage.Env, path string, info fs.FileInfo) File {
	f := File{Name: path, Size: -1, env: env, stream: func() (io.ReadCloser, error) { return disk.Open(path) }}
	if f.pipe = info.Mode()&fs.ModeNamedPipe != 0; f.pipe {
		f.stream = func() (io.ReadCloser, error) {
			return openPipe(env.Context(), path, func() (io.Closer, error) { return disk.Open(path) })
		}
	}
	if info.Mode().IsRegular() {
		f.Size = info.Size()
		f.random = func() (Random, error) {
			file, err := disk.Open(path)
			if err != nil {
				return nil, err
			}
			info, err := file.OS.Stat()
			if err != nil {
				file.Close()
				return nil, err
			}
			return sized{file, file, info.Size()}, nil
		}
	}
	return f
}

func (f File) openStored() (io.ReadCloser, error) {
	if f.stream != nil {
		return f.stream()
	}
	r, err := f.random()
	if err != nil {
		return nil, err
	}
	return readCloser{io.NewSectionReader(r, 0, r.Size()), r}, nil
}

// Open returns the content from its start, unpacked if its first bytes are those
// of gzip or zstd. Errors name the file, also those of Read. A stream that is
// cut short never gives [io.EOF] or [io.ErrUnexpectedEOF].
func (f File) Open() (io.ReadCloser, error) {
	stored, err := f.openStored()
	if err != nil {
		return nil, readError(f.Name, err)
	}
	content, err := unpack(stored, f.Name)
	if err != nil {
		stored.Close()
		return nil, readError(f.Name, err)
	}
	return content, nil
}

// OpenAt returns the content for random access. A stream or a compressed file is
// first unpacked into a temporary file.
func (f File) OpenAt() (Random, error) {
	if r, err := f.OpenPlain(); r != nil || err != nil {
		return r, err
	}
	content, err := f.Open()
	if err != nil {
		return nil, err
	}
	return f.spool(content)
}

// OpenPlain is like [File.OpenAt], but returns nil rather than make a copy.
func (f File) OpenPlain() (Random, error) {
	if f.random == nil {
		return nil, nil
	}
	r, err := f.random()
	if err != nil {
		return nil, readError(f.Name, err)
	}
	var head [magicBytes]byte
	n, err := r.ReadAt(head[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		r.Close()
		return nil, readError(f.Name, err)
	}
	if compressionOf(head[:n]) != None {
		return nil, r.Close()
	}
	return r, nil
}

func readError(name string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = errors.New("it is cut short")
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}
