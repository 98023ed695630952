package files_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

type row struct {
	Text string
	Key  *string
}

// words is the least of formats: the first column's values, each with a space after it.
type words struct {
	target files.Target
	out    io.Writer
}

func (*words) Info() stage.Info {
	return stage.Info{Name: "Words", Inputs: stage.One, Rejects: stage.Optional}
}

func (w *words) Plan(p *stage.Planning) (*stage.Plan, error) {
	return w.target.Plan(p, func(out io.Writer) (files.Writer, error) { return &words{out: out}, nil })
}

func (w *words) NewProcessor() (stage.Processor, error) { return w, nil }
func (w *words) Finish() error                          { return nil }

func (w *words) Process(t stage.Task, in *batch.Batch) error {
	var text []byte
	for row := range in.Len {
		if word := in.Columns[0].Text(row); word == "bad" {
			t.Reject(batch.Fault{Row: row, Reason: "a bad word"})
		} else {
			text = append(text, word+" "...)
		}
	}
	return t.InOrder(func() error {
		_, err := w.out.Write(text)
		return err
	})
}

var quiet = runtime.Logger(slog.New(slog.DiscardHandler))

func write(t *testing.T, target files.Target, rows []row, rejects *[]row, options ...runtime.Option) error {
	f := flow.New("write")
	to := f.Add("to", &words{target: target})
	f.Add("from", stages.FromSlice(rows)).ConnectOutputTo(to)
	if rejects != nil {
		to.ConnectOutputTo(f.Add("rejects", stages.ToSlice(rejects))).Kind = link.Reject
	}
	_, err := runtime.Run(t.Context(), f, append(options, quiet)...)
	return err
}

// reading is as much of a run as a source's files need.
type reading struct {
	stage.Env
	t     *testing.T
	stdin io.Reader
}

func (r reading) Context() context.Context                            { return r.t.Context() }
func (r reading) Stdin() io.Reader                                    { return r.stdin }
func (reading) Shared(_ any, create func() (any, error)) (any, error) { return create() }

func (r reading) TempFile() (*os.File, error) { return os.CreateTemp(r.t.TempDir(), "") }

func readAll(f files.File) (string, error) {
	r, err := f.Open()
	if err != nil {
		return "", err
	}
	defer r.Close()
	text, err := io.ReadAll(r)
	return string(text), err
}

func only(t *testing.T, path string, stdin io.Reader) files.File {
	found, err := files.Expand(reading{t: t, stdin: stdin}, path, false)
	must(t, err)
	return found[0]
}

func TestExpand(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range strings.Fields("b.csv a.csv .hidden.csv x[1].csv x1.csv d[2]/p.csv d2/q.csv out/_SUCCESS out/k=1/r.csv .penstock-run-X/1 y[.csv") {
		must(t, os.MkdirAll(filepath.Dir(name), 0o777))
		must(t, os.WriteFile(name, nil, 0o666))
	}
	for pattern, want := range map[string]string{
		"?.csv": "a.csv b.csv", "[!a].csv": "b.csv", "x[1].csv": "x[1].csv", "x[0-9].csv": "x1.csv", "y[*": "y[.csv",
		"d[2]/*.csv": "d[2]/p.csv", "d*/?.csv": "d2/q.csv d[2]/p.csv", "**/[ar].csv": "a.csv out/k=1/r.csv",
		"out": "out/k=1/r.csv", "d2/**": "d2/q.csv", ".*": ".hidden.csv", ".*/*": "", "none/*.csv": "", "c.csv": "", "a.csv/*": "",
	} {
		found, err := files.Expand(reading{t: t}, pattern, true)
		must(t, err)
		var names []string
		for _, f := range found {
			names = append(names, filepath.ToSlash(f.Name))
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
	for pattern, want := range map[string]string{"*.txt": "no file matches *.txt", "s3://b/k": "needs import", "ftp://host/a": "want a local path"} {
		_, err := files.Expand(reading{t: t}, pattern, false)
		wantError(t, err, want)
	}
}

func TestCompressedFilesAppendAndReadBack(t *testing.T) {
	var rows []row
	var want strings.Builder
	for i := range 200_000 {
		rows = append(rows, row{Text: fmt.Sprint(i * i)})
		want.WriteString(rows[i].Text + " ")
	}
	for name, compression := range map[string]string{"a.GZ": files.Auto, "a.zst": "", "packed.txt": files.Gzip} {
		path := filepath.Join(t.TempDir(), name)
		must(t, write(t, files.Target{Path: path, Compression: compression}, rows, nil))
		must(t, write(t, files.Target{Path: path, Append: true}, []row{{Text: "end"}}, nil))
		stored, err := os.ReadFile(path)
		must(t, err)
		piped, err := only(t, "-", bytes.NewReader(stored)).Rereadable()
		must(t, err)
		for _, f := range []files.File{only(t, path, nil), piped, piped} {
			if got, err := readAll(f); err != nil || got != want.String()+"end " || len(stored) > len(got)*2/3 {
				t.Fatalf("%s: got %d bytes from %d, and %v", name, len(got), len(stored), err)
			}
		}
		random, err := only(t, path, nil).OpenAt()
		if must(t, err); random.Size() != int64(want.Len()+4) {
			t.Fatalf("%s: got %d bytes for random access", name, random.Size())
		}
		must(t, random.Close())
		for _, size := range []int{len(stored) - 1, len(stored) / 2, 5} {
			must(t, os.Truncate(path, int64(size)))
			_, err := readAll(only(t, path, nil))
			wantError(t, err, name+": it is cut short")
		}
	}
}

func folder(t *testing.T, root string) map[string]string {
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != commit.ManifestName {
			found[name], err = readAll(only(t, filepath.Join(root, name), nil))
		}
		return err
	}))
	return found
}

func TestSplit(t *testing.T) {
	rows := []row{{"a", new("x")}, {"b", new("../up")}, {"c", nil}, {"d", new("x ")}, {"e", new("")}, {"bad", new("y")}, {"f", new("x")}}
	for name, c := range map[string]struct {
		split files.Split
		rows  []row
		want  map[string]string
	}{
		"rows.txt.gz": {files.Split{Rows: 4}, rows, map[string]string{"part-000001.txt.gz": "a b c d ", "part-000002.txt.gz": "e f "}},
		"empty":       {files.Split{By: "key"}, nil, map[string]string{"part-000001.words": ""}},
		"both": {files.Split{By: "key", Rows: 2}, rows, map[string]string{
			"Key=x/part-000001.words": "a d ", "Key=x/part-000002.words": "f ", "Key=%2E.%2Fup/part-000001.words": "b ",
			"Key=__HIVE_DEFAULT_PARTITION__/part-000001.words": "c ", "Key=/part-000001.words": "e ",
		}},
	} {
		path := filepath.Join(t.TempDir(), name)
		for _, options := range [][]runtime.Option{{}, {runtime.Workers(4), runtime.BatchRows(3), runtime.Memory(1)}} {
			var rejects []row
			must(t, write(t, files.Target{Path: path, Ending: ".words", Split: c.split}, c.rows, &rejects, options...))
			if got := folder(t, path); !maps.Equal(got, c.want) {
				t.Errorf("%s: got %v", name, got)
			}
			if c.rows != nil && (len(rejects) != 1 || rejects[0].Text != "bad") {
				t.Errorf("%s: got rejects %v", name, rejects)
			}
		}
		wantError(t, write(t, files.Target{Path: path, Split: c.split}, rows, nil), "a bad word")
		if got := folder(t, path); !maps.Equal(got, c.want) {
			t.Errorf("%s: a failed run left %v", name, got)
		}
	}
}

func TestEveryValueGetsAFolderOfItsOwn(t *testing.T) {
	long := strings.Repeat("é/", 300)
	values := []string{"..", ".", "/", `a\b`, "%2F", "\x00", "__HIVE_DEFAULT_PARTITION__", "C:", "*", long + "1", long + "2"}
	rows := []row{{"null", nil}}
	for _, value := range values {
		rows = append(rows, row{"w", &value})
	}
	root := t.TempDir()
	must(t, write(t, files.Target{Path: root + "/out", Split: files.Split{By: "Key"}}, rows, nil))
	names := slices.Collect(maps.Keys(folder(t, root)))
	if len(names) != len(rows) || slices.ContainsFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, "out/Key=") || strings.Count(name, "/") != 2
	}) {
		t.Fatalf("got %q", names)
	}
}

func TestSplitMistakes(t *testing.T) {
	t.Chdir(t.TempDir())
	for want, target := range map[string]files.Target{
		"not standard output":   {Path: "-", Split: files.Split{Rows: 1}},
		"cannot go with append": {Path: "out", Append: true, Split: files.Split{Rows: 1}},
		`did you mean "Key"`:    {Path: "out", Split: files.Split{By: "Kay"}},
	} {
		wantError(t, write(t, target, nil, nil), want)
	}
}
