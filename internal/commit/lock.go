package commit

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/penstock-etl/penstock/internal/disk"
)

// lock is an exclusive lock on a file, which ends with its process.
type lock struct {
	file *disk.File
}

var errLocked = errors.New("another run holds the lock")

func tryLock(path string) (*lock, error) {
	file, err := disk.OpenFile(path, os.O_RDWR|os.O_CREATE|noFollow, 0o666)
	if errors.Is(err, fs.ErrPermission) { // another user's
		file, err = disk.OpenFile(path, os.O_RDONLY|noFollow, 0)
	}
	if err != nil {
		return nil, err
	}
	if err = lockFile(file.OS); err == nil {
		// The last holder may have removed the file since it was opened.
		held, _ := file.OS.Stat()
		if named, _ := os.Stat(path); !os.SameFile(held, named) {
			err = errLocked
		}
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &lock{file}, nil
}

func waitLock(ctx context.Context, path string) (*lock, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if l, err := tryLock(path); !errors.Is(err, errLocked) {
			return l, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// release may be called twice, and on nil.
func (l *lock) release() {
	if l != nil {
		l.file.Close()
	}
}

// remove releases the lock and deletes its file.
func (l *lock) remove() {
	if !removesOpenFiles {
		l.release()
	}
	_ = disk.Remove(l.file.Name()) // a lock file that stays is used again
	l.release()
}

// TryLock takes the lock that a file stands for, or fails at once if another
// holds it. The lock ends with Close, which also removes the file, or with the process.
func TryLock(path string) (io.Closer, error) {
	l, err := tryLock(path)
	if err != nil {
		return nil, err
	}
	return namedLock{l}, nil
}

type namedLock struct{ *lock }

func (l namedLock) Close() error {
	_ = disk.Remove(l.file.Name()) // Windows keeps an open file, which the next holder then reuses
	l.release()
	return nil
}
