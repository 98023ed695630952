package commit

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/penstock-etl/penstock/internal/disk"
)

const (
	// syncAheadBytes is how much is written before a sync starts beside the writing,
	// so that the last one has little left to wait for. Only asking the kernel to
	// write back would leave it all in the disk's own cache until then.
	syncAheadBytes = 2 << 20
	// cachedBytes is how much of an output may stay in the system's cache for whoever
	// reads it next. The rest would only push out the input and the spilled rows.
	cachedBytes = 1 << 30
	// cachedPiece keeps the system from seeking long runs of free pages, which are the dearest.
	cachedPiece = 256 << 10
)

// stagedFile remembers its first error, so that a file with a hole in it cannot
// be committed even if its writer went on.
//
// One sync at a time runs beside the writing. A large file gathers its bytes in a [bypass]
// meanwhile, and those that the disk is too slow for go through the system's cache.
type stagedFile struct {
	target string // for errors, if the file is a target's
	ahead  bool   // see [Ahead]

	mu       sync.Mutex
	file     *disk.File
	bypass   *bypass
	size     int64 // without what the bypass has gathered
	unsynced int
	syncing  chan error // gives the result of the sync that is under way, if one is
	err      error
}

func createStaged(path, target string) (*stagedFile, error) {
	file, err := disk.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return &stagedFile{file: file, target: target}, err
}

func (f *stagedFile) note(err error) error {
	if f.err == nil && err != nil {
		if f.err = err; f.target != "" {
			f.err = writeError(f.target, err)
		}
	}
	return f.err
}

func (f *stagedFile) Write(p []byte) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return 0, f.note(fs.ErrClosed)
	}
	if before := bypassFrom - f.size; f.bypass == nil && 0 <= before && before < int64(len(p)) {
		n = f.writeCached(p[:before])
		f.bypass = newBypass(f.file.Name())
	}
	if f.bypass == nil {
		n += f.writeCached(p[n:])
		f.syncIfDue()
	}
	for n < len(p) && f.err == nil {
		if f.bypass.full() {
			f.emptyBypass()
		}
		n += f.bypass.gather(p[n:])
		f.syncIfDue()
	}
	return n, f.err
}

func (f *stagedFile) writeCached(p []byte) (n int) {
	for n < len(p) && f.err == nil {
		written, err := f.file.WriteAt(p[n:min(n+cachedPiece, len(p))], f.size)
		n, f.size, f.unsynced = n+written, f.size+int64(written), f.unsynced+written
		_ = f.note(err)
	}
	return n
}

func (f *stagedFile) emptyBypass() {
	f.writeCached(f.bypass.gathered)
	f.bypass.gathered = f.bypass.gathered[:0]
}

func (f *stagedFile) syncIfDue() {
	due := f.unsynced >= syncAheadBytes || f.bypass != nil && len(f.bypass.gathered) >= syncAheadBytes
	if !due || f.syncing != nil && len(f.syncing) == 0 {
		return
	}
	if f.awaitSync(); f.err != nil {
		return
	}
	var sectors []byte
	if f.bypass != nil {
		sectors = f.bypass.take()
	}
	f.unsynced, f.syncing = 0, make(chan error, 1)
	go func(offset int64) { f.syncing <- f.syncBeside(sectors, offset) }(f.size)
	f.size += int64(len(sectors))
}

// syncBeside runs without the lock. The files stay open until it has been awaited.
func (f *stagedFile) syncBeside(sectors []byte, offset int64) error {
	if len(sectors) > 0 {
		_, err := f.bypass.file.WriteAt(sectors, offset)
		if errors.Is(err, syscall.EINVAL) { // as when a limit on the file's size falls within a sector
			_, err = f.file.WriteAt(sectors, offset)
		}
		if err != nil {
			return err
		}
	}
	err := disk.Do("sync", f.file.Name(), func() error { return syncData(f.file.OS) })
	if offset > cachedBytes {
		uncache(f.file.OS, cachedBytes, offset-cachedBytes)
	}
	return err
}

// awaitSync keeps an earlier sync's error, which the system does not report again.
func (f *stagedFile) awaitSync() {
	if f.syncing != nil {
		_ = f.note(<-f.syncing)
		f.syncing = nil
	}
}

// Close syncs the file. It may be called again, with the same result.
func (f *stagedFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		if f.bypass != nil {
			f.emptyBypass()
		}
		if f.awaitSync(); f.err == nil {
			_ = f.note(f.file.Sync())
		}
		_ = f.note(f.release())
	}
	return f.err
}

// drop closes the file without the cost of a sync.
func (f *stagedFile) drop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		f.awaitSync()
		_ = f.release()
		f.err = errEnded
	}
}

func (f *stagedFile) release() error {
	err := f.file.Close()
	if f.bypass != nil {
		err = cmp.Or(err, f.bypass.close())
	}
	f.file, f.bypass = nil, nil
	return err
}
