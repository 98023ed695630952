//go:build unix

package files_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	goruntime "runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
	"github.com/penstock-etl/penstock/stages/excel"
	"github.com/penstock-etl/penstock/stages/parquet"
)

func makePipes(t *testing.T, names ...string) {
	t.Chdir(t.TempDir())
	for _, name := range names {
		must(t, syscall.Mkfifo(name, 0o600))
	}
}

// longRows returns a table of about that many bytes, which no format packs to what a pipe holds.
func longRows(size int) string {
	var rows strings.Builder
	rows.WriteString("text\n")
	for n := uint64(1); rows.Len() < size; n++ {
		fmt.Fprintf(&rows, "x%016x%016x\n", n*0x9e3779b97f4a7c15, n*0xbf58476d1ce4e5b9)
	}
	return rows.String()
}

func csvAt(path string) stage.Type { return stages.SequentialFile{Path: path} }

// copying returns a flow that copies each source to the target after it.
func copying(s *schema.Schema, ends ...stage.Type) *flow.Flow {
	f := flow.New("test")
	for i := 0; i < len(ends); i += 2 {
		rows := f.Add(fmt.Sprint("read", i), ends[i]).ConnectOutputTo(f.Add(fmt.Sprint("write", i), ends[i+1]))
		if s != nil {
			rows.CreateSchema().Append(s)
		}
	}
	return f
}

// runBeside runs a flow while another program takes its steps in turn.
func runBeside(t *testing.T, f *flow.Flow, stdin io.Reader, steps ...func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	taken := make(chan error, 1)
	go func() {
		var errs []error
		for _, step := range steps {
			errs = append(errs, step())
		}
		taken <- errors.Join(errs...)
	}()
	_, err := runtime.Run(ctx, f, quiet, runtime.Stdin(stdin))
	must(t, err)
	must(t, <-taken)
}

func fills(path, content string) func() error {
	return func() error { return os.WriteFile(path, []byte(content), 0) }
}

func finds(path, want string) func() error {
	return func() error {
		got, err := os.ReadFile(path)
		if err == nil && string(got) != want {
			err = fmt.Errorf("%s: got %d bytes that differ from the %d wanted", path, len(got), len(want))
		}
		return err
	}
}

func TestOneWriterMayFillPipesInAnyOrder(t *testing.T) {
	rows, declared := longRows(1300<<10), filetest.Fields("text VARCHAR(33)")
	for name, at := range map[string]func(string) stage.Type{
		"delimited":   csvAt,
		"fixed width": func(path string) stage.Type { return stages.SequentialFile{Path: path, FixedWidth: true} },
		"JSON":        func(path string) stage.Type { return stages.JSONFile{Path: path} },
		"Data Set":    func(path string) stage.Type { return stages.DataSet{Path: path} },
		"Parquet":     func(path string) stage.Type { return parquet.File{Path: path} },
		"Excel":       func(path string) stage.Type { return excel.File{Path: path} },
	} {
		stored, err := filetest.Run(t, filetest.Pair(filetest.CSV(), declared, at("-")), rows)
		must(t, err)
		for _, s := range []*schema.Schema{declared, nil} {
			for _, order := range []string{"ab", "ba"} {
				if s == nil && name == "fixed width" {
					continue
				}
				t.Run(fmt.Sprint(name, " ", order, " ", s), func(t *testing.T) {
					makePipes(t, "a", "b")
					f := copying(s, at("a"), csvAt("a.csv"), at("b"), csvAt("b.csv"))
					runBeside(t, f, nil, fills(order[:1], stored), fills(order[1:], stored))
					must(t, errors.Join(finds("a.csv", rows)(), finds("b.csv", rows)()))
				})
			}
		}
	}
}

func TestOneProgramMayServeAllPipesInTurn(t *testing.T) {
	rows := longRows(10 << 20) // more than a relay takes without waiting
	t.Run("a pattern", func(t *testing.T) {
		makePipes(t, "a", "b")
		runBeside(t, copying(nil, csvAt("?"), csvAt("all.csv")), nil, fills("b", rows), fills("a", "text\nfirst\n"))
		must(t, finds("all.csv", strings.Replace(rows, "\n", "\nfirst\n", 1))())
	})
	t.Run("a source and a target", func(t *testing.T) {
		makePipes(t, "a", "b")
		runBeside(t, copying(filetest.Fields("text VARCHAR"), csvAt("a"), csvAt("b")), nil, fills("a", rows), finds("b", rows))
	})
	for _, order := range []string{"ab", "ba"} {
		t.Run("targets "+order, func(t *testing.T) {
			makePipes(t, "a", "b")
			must(t, os.WriteFile("in.csv", []byte(rows), 0o600))
			f := copying(nil, csvAt("in.csv"), csvAt("a"), csvAt("in.csv"), csvAt("b"))
			runBeside(t, f, nil, finds(order[:1], rows), finds(order[1:], rows))
		})
		t.Run("standard input "+order, func(t *testing.T) {
			makePipes(t, "a")
			stdin, writer := io.Pipe()
			steps := []func() error{fills("a", rows), func() error {
				_, err := io.WriteString(writer, rows)
				return errors.Join(err, writer.Close())
			}}
			if order == "ba" {
				slices.Reverse(steps)
			}
			runBeside(t, copying(nil, csvAt("a"), csvAt("a.csv"), csvAt("-"), csvAt("b.csv")), stdin, steps...)
			must(t, errors.Join(finds("a.csv", rows)(), finds("b.csv", rows)()))
		})
	}
}

func TestAPipeThatIsLeftWaitingIsLimited(t *testing.T) {
	makePipes(t, "a", "b")
	files.LimitCopies(t, 1<<20)
	go func() { _ = fills("b", longRows(4<<20))() }() // the run breaks the pipe
	_, err := filetest.Run(t, copying(filetest.Fields("text VARCHAR"), csvAt("a"), csvAt("a.csv"), csvAt("b"), csvAt("b.csv")), "")
	wantError(t, err, "cannot read b: cannot copy the stream")
}

func TestAStreamServesOneStage(t *testing.T) {
	makePipes(t, "a")
	must(t, os.Symlink("a", "alias"))
	for _, ends := range [][]stage.Type{
		{csvAt("a"), csvAt("a")},
		{csvAt("a"), csvAt("a.csv"), csvAt("alias"), csvAt("b.csv")},
		{csvAt("a"), csvAt("a.csv"), csvAt("?"), csvAt("b.csv")},
		{csvAt("-"), csvAt("a.csv"), csvAt("-"), csvAt("b.csv")},
	} {
		_, err := filetest.Run(t, copying(nil, ends...), "n\n1\n")
		wantError(t, err, "a stream can serve only one")
	}
}

func TestCancellingEndsAWaitOnAPipe(t *testing.T) {
	for _, ends := range [][2]string{{"a", "out.csv"}, {"in.csv", "b"}, {"a", "b"}} {
		for _, otherEndIsOpen := range []bool{false, true} {
			if otherEndIsOpen && goruntime.GOOS != "linux" {
				continue // only there can Go interrupt a read or a write on a named pipe
			}
			makePipes(t, "a", "b")
			must(t, os.WriteFile("in.csv", []byte(longRows(2<<20)), 0o600))
			for _, name := range []string{"a", "b"} {
				if otherEndIsOpen {
					silent, err := os.OpenFile(name, os.O_RDWR, 0)
					must(t, err)
					defer silent.Close()
				}
			}
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if _, err := runtime.Run(ctx, copying(nil, csvAt(ends[0]), csvAt(ends[1])), quiet); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s: got %v, want the deadline", ends, err)
			}
		}
	}
}
