package commit

import (
	"io"

	"github.com/penstock-etl/penstock/internal/disk"
)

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
