//go:build unix

package files_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/stages"
)

func TestNamedPipesMayBeFilledInTurn(t *testing.T) {
	const rows = 100_000 // more than a source's first blocks and a pipe hold
	first, second := filepath.Join(t.TempDir(), "first"), filepath.Join(t.TempDir(), "second")
	f := flow.New("test")
	for _, path := range []string{first, second} {
		must(t, syscall.Mkfifo(path, 0o600))
		name := filepath.Base(path)
		source, target := f.Add("read_"+name, stages.JSONFile{Path: path}), f.Add("write_"+name, stages.SequentialFile{Path: path + ".csv"})
		source.ConnectOutputTo(target).CreateSchema().Append(filetest.Fields("n INTEGER"))
	}
	written := make(chan error, 1)
	go func() {
		records := []byte(strings.Repeat(`{"n":1234}`+"\n", rows))
		written <- errors.Join(os.WriteFile(first, records, 0), os.WriteFile(second, records, 0))
	}()
	_, err := filetest.Run(t, f, "")
	must(t, err)
	must(t, <-written)
	for _, path := range []string{first, second} {
		got, err := os.ReadFile(path + ".csv")
		filetest.Want(t, string(got), err, "n\n"+strings.Repeat("1234\n", rows))
	}
}
