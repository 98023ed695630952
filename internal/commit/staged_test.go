package commit

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/penstock-etl/penstock/internal/disk"
)

func largeContent() []byte {
	content := make([]byte, bypassFrom+2*bypassBytes+sector+123)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

// writeInPieces calls between after each.
func writeInPieces(t *testing.T, path string, content []byte, between func(*stagedFile, int)) error {
	t.Helper()
	file, err := createStaged(path, "")
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for len(content) > 0 && err == nil {
		var n int
		n, err = file.Write(content[:min(random.IntN(1<<random.IntN(22)), len(content))])
		content = content[n:]
		between(file, len(content))
	}
	return file.Close()
}

func TestLargeFileIsWholeAtAnySpeedOfDisk(t *testing.T) {
	content := largeContent()
	for _, slow := range []bool{false, true} {
		dir := t.TempDir()
		path, stalled := filepath.Join(dir, "out"), make(chan struct{})
		resume := sync.OnceFunc(func() { close(stalled) })
		t.Cleanup(disk.Inject(dir, func(operation, _ string) error {
			if operation == "sync" && slow {
				<-stalled
			}
			return nil
		}))
		err := writeInPieces(t, path, content, func(file *stagedFile, left int) {
			if left < bypassBytes/2 {
				resume()
			}
			if !slow {
				file.awaitSync()
			}
		})
		if got, _ := os.ReadFile(path); err != nil || !bytes.Equal(got, content) {
			t.Errorf("slow %v: got %d bytes and %v, want the %d that were written", slow, len(got), err, len(content))
		}
		if len(bypasses) > 0 {
			t.Errorf("slow %v: a bypass is still open", slow)
		}
	}
}

func TestLargeFileReportsFailureBesideTheWriting(t *testing.T) {
	content := largeContent()
	for _, failing := range []string{"write", "sync"} {
		dir := t.TempDir()
		var armed atomic.Bool
		t.Cleanup(disk.Inject(dir, func(operation, _ string) error {
			if operation == failing && armed.CompareAndSwap(true, false) {
				return syscall.EIO
			}
			return nil
		}))
		var once sync.Once
		err := writeInPieces(t, filepath.Join(dir, "out"), content, func(file *stagedFile, _ int) {
			if file.awaitSync(); file.size > bypassFrom {
				once.Do(func() { armed.Store(true) })
			}
		})
		if !errors.Is(err, syscall.EIO) {
			t.Errorf("one failed %s: got %v, want its error", failing, err)
		}
	}
}
