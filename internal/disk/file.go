package disk

import (
	"cmp"
	"io/fs"
	"os"
)

// File is an open file whose every read, write and sync is a step.
type File struct {
	// OS is for what only the system can do, such as locking.
	OS *os.File
}

// Open is [os.Open].
func Open(path string) (*File, error) { return OpenFile(path, os.O_RDONLY, 0) }

// OpenFile is [os.OpenFile].
func OpenFile(path string, flag int, mode fs.FileMode) (*File, error) {
	if err := Step("open", path); err != nil {
		return nil, err
	}
	return Wrap(os.OpenFile(path, flag, mode))
}

// Wrap takes the results of a function that opens a file.
func Wrap(file *os.File, err error) (*File, error) {
	if err != nil {
		return nil, err
	}
	return &File{file}, nil
}

// Name is the path that the file was opened by.
func (f *File) Name() string { return f.OS.Name() }

func (f *File) Read(p []byte) (int, error) {
	if err := Step("read", f.Name()); err != nil {
		return 0, err
	}
	return f.OS.Read(p)
}

// ReadAt is [os.File.ReadAt].
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	if err := Step("read", f.Name()); err != nil {
		return 0, err
	}
	return f.OS.ReadAt(p, offset)
}

func (f *File) Write(p []byte) (int, error) {
	if err := Step("write", f.Name()); err != nil {
		return 0, err
	}
	return f.OS.Write(p)
}

// WriteAt is [os.File.WriteAt].
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	if err := Step("write", f.Name()); err != nil {
		return 0, err
	}
	return f.OS.WriteAt(p, offset)
}

// Sync is [os.File.Sync].
func (f *File) Sync() error { return Do("sync", f.Name(), f.OS.Sync) }

// Close frees the descriptor even if it fails, as the system does.
func (f *File) Close() error { return cmp.Or(f.OS.Close(), Step("close", f.Name())) }
