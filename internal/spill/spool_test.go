package spill

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

type testEnv struct {
	stage.Env
	open        func() (*os.File, error)
	limit, used int64
}

func (e *testEnv) Memory() stage.Memory        { return e }
func (e *testEnv) Limit() int64                { return e.limit }
func (e *testEnv) Reserve(bytes int64) bool    { e.used += bytes; return true }
func (e *testEnv) Release(bytes int64)         { e.used -= bytes }
func (e *testEnv) Count(string, int64)         {}
func (e *testEnv) TempFile() (*os.File, error) { return e.open() }

type collector struct {
	stage.Task
	rows batch.Batch
}

func (c *collector) Emit(_ int, b *batch.Batch, _ []int32) { c.rows.AppendRange(b, 0, b.Len) }

// numbers returns from to to-1 as integers, and as text that is NULL for every third.
func numbers(from, to int) *batch.Batch {
	number, text := batch.NewColumn(schema.KindInt64), batch.NewColumn(schema.KindText)
	for n := from; n < to; n++ {
		batch.Append(number, int64(n))
		if n%3 == 0 {
			text.AppendNull()
		} else {
			text.AppendText(strconv.Itoa(n))
		}
	}
	return &batch.Batch{Len: to - from, Columns: []*batch.Column{number, text}}
}

func TestSpoolKeepsOrderAtAnyLimit(t *testing.T) {
	for _, limit := range []int64{0, 8 << 10, 1 << 30} {
		env := &testEnv{limit: limit, open: func() (*os.File, error) { return os.CreateTemp(t.TempDir(), "") }}
		spool := NewSpool(env)
		for from := 0; from < 700; from += 7 {
			if err := spool.Add(numbers(from, from+7)); err != nil {
				t.Fatal(err)
			}
		}
		if env.used > limit/4 {
			t.Errorf("limit %d: reserved %d", limit, env.used)
		}
		reader, _ := spool.NewReader()
		var got collector
		for more, _ := reader.Claim(); more; more, _ = reader.Claim() {
			if err := reader.Read(&got); err != nil {
				t.Fatal(err)
			}
		}
		if got.rows.Len != 700 {
			t.Fatalf("limit %d: got %d rows", limit, got.rows.Len)
		}
		for row, n := range batch.Values[int64](got.rows.Columns[0]) {
			text := got.rows.Columns[1]
			if int(n) != row || text.IsNull(row) != (row%3 == 0) || (row%3 != 0 && text.Text(row) != strconv.Itoa(row)) {
				t.Fatalf("limit %d: row %d is %d, %q", limit, row, n, text.Text(row))
			}
		}
		if err := spool.Close(); err != nil || env.used != 0 {
			t.Errorf("limit %d: closed with %v and %d bytes reserved", limit, err, env.used)
		}
	}
}

func TestFullDiskIsNamed(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_RDWR, 0)
	if err != nil {
		t.Skip("this system has no /dev/full")
	}
	defer full.Close()
	spool := NewSpool(&testEnv{open: func() (*os.File, error) { return full, nil }})
	if err := spool.Add(numbers(0, 5)); err == nil || !strings.Contains(err.Error(), "the disk is full") {
		t.Errorf("got %v", err)
	}
}

func TestSpoolReusesTheSpaceOfDroppedBatches(t *testing.T) {
	for _, limit := range []int64{0, 8 << 10, 1 << 30} {
		var files []*os.File
		env := &testEnv{limit: limit, open: func() (*os.File, error) {
			file, err := os.CreateTemp(t.TempDir(), "")
			files = append(files, file)
			return file, err
		}}
		spool := NewSpool(env)
		for from := 0; from < 700; from += 7 {
			err := spool.Add(numbers(from, from+7))
			if spool.Len() > 10 {
				err = errors.Join(err, spool.DropFirst())
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		var got collector
		for cursor := spool.NewCursor(); got.rows.Len < 70; {
			if more, _ := cursor.Claim(); !more || cursor.Read(&got) != nil {
				t.Fatalf("limit %d: cannot read past row %d", limit, got.rows.Len)
			}
		}
		if want := numbers(630, 700); !slices.Equal(got.rows.Columns[0].Data, want.Columns[0].Data) || !slices.Equal(got.rows.Columns[1].Data, want.Columns[1].Data) {
			t.Errorf("limit %d: got %v", limit, batch.Values[int64](got.rows.Columns[0]))
		}
		open := slices.DeleteFunc(files, func(file *os.File) bool { _, err := file.Stat(); return err != nil })
		if err := spool.Close(); err != nil || env.used != 0 || len(open) > 2 {
			t.Errorf("limit %d: closed with %v, %d bytes reserved and %d files open", limit, err, env.used, len(open))
		}
	}
}
