package s3_test

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/clustertest"
	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
	"github.com/penstock-etl/penstock/stages/excel"
	"github.com/penstock-etl/penstock/stages/parquet"
	_ "github.com/penstock-etl/penstock/stages/s3"
)

type row struct {
	ID   int64
	Text string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secretKey) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func someRows(n int) []row {
	rows := make([]row, n)
	for i := range rows {
		rows[i] = row{int64(i), rand.Text()}
	}
	return rows
}

func run(t *testing.T, source stage.Type, targets ...stage.Type) error {
	f := flow.New("test")
	fan := f.Add("fan", stages.Copy{})
	f.Add("source", source).ConnectOutputTo(fan)
	for _, target := range targets {
		fan.ConnectOutputTo(f.Add(rand.Text(), target))
	}
	_, err := runtime.Run(t.Context(), f, runtime.Logger(slog.New(slog.DiscardHandler)))
	return err
}

func wantRows(t *testing.T, source stage.Type, want []row) {
	t.Helper()
	var got []row
	must(t, run(t, source, stages.ToSlice(&got)))
	if !slices.Equal(got, want) {
		t.Fatalf("got %d rows that differ from the %d wanted", len(got), len(want))
	}
}

func TestS3(t *testing.T) {
	server := startServer(t)
	put := func(key string) {
		_, err := server.Client.PutObject(t.Context(), bucket, key, strings.NewReader("x"), 1, minio.PutObjectOptions{})
		must(t, err)
	}
	few := someRows(10)

	t.Run("on a cluster", func(t *testing.T) {
		rows, f := someRows(500), flow.New("test")
		fan := f.Add("fan", stages.Copy{})
		f.Add("source", stages.FromSlice(rows)).ConnectOutputTo(fan)
		one, many := parquet.File{Path: "s3://data/tasks/one.parquet"}, stages.SequentialFile{Path: "s3://data/tasks/many", Split: stages.Split{Rows: 99}}
		fan.ConnectOutputTo(f.Add("one", one))
		fan.ConnectOutputTo(f.Add("many", many))
		_, err := runtime.Run(t.Context(), f, clustertest.On(t, 3), runtime.BatchRows(50), runtime.Logger(slog.New(slog.DiscardHandler)))
		must(t, err)
		wantRows(t, one, rows)
		wantRows(t, stages.SequentialFile{Path: many.Path}, rows)
	})

	t.Run("objects of several parts", func(t *testing.T) {
		rows, columns, set := someRows(400_000), parquet.File{Path: "s3://data/big/ä +%.parquet"}, stages.DataSet{Path: "s3://data/big/a.arrow.gz"}
		must(t, run(t, stages.FromSlice(rows), columns, set))
		wantRows(t, columns, rows)
		wantRows(t, set, rows)
	})
	t.Run("formats of text", func(t *testing.T) {
		rows := someRows(10_000)
		for _, file := range []stage.Type{
			stages.JSONFile{Path: "s3://data/text/a.jsonl"}, stages.JSONFile{Path: "s3://data/text/a.json.zst"}, excel.File{Path: "s3://data/text/a.xlsx"},
		} {
			must(t, run(t, stages.FromSlice(rows), file))
			wantRows(t, file, rows)
		}
		fixed, fields := stages.SequentialFile{Path: "s3://data/text/a.txt", FixedWidth: true}, filetest.Fields("s VARCHAR(3)|d DATE")
		const lines = "s,d\nab,2024-01-31\n"
		_, err := filetest.Run(t, filetest.Pair(filetest.CSV(), fields, fixed), lines)
		must(t, err)
		got, err := filetest.Run(t, filetest.Pair(fixed, fields, filetest.CSV()), "")
		filetest.Want(t, got, err, lines)
	})
	t.Run("a failed run leaves what was there", func(t *testing.T) {
		old := parquet.File{Path: "s3://data/failed/old.parquet"}
		must(t, run(t, stages.FromSlice(few), old))
		fail := stages.ForEach(func(r row) error { return map[bool]error{true: errors.New("stop here")}[r.ID == 299_999] })
		wantError(t, run(t, stages.FromSlice(someRows(300_000)), old, stages.DataSet{Path: "s3://data/failed/new.arrow"}, fail), "stop here")
		wantRows(t, parquet.File{Path: "s3://data/failed/*"}, few)
		uploads, err := server.ListMultipartUploads(t.Context(), bucket, "failed/", "", "", "", 10)
		if must(t, err); len(uploads.Uploads) > 0 {
			t.Fatalf("uploads remain: %v", uploads.Uploads)
		}
	})
	t.Run("append", func(t *testing.T) {
		log := stages.SequentialFile{Path: "s3://data/log.csv.gz", Append: true}
		must(t, run(t, stages.FromSlice(few[:4]), log))
		must(t, run(t, stages.FromSlice(few[4:]), log))
		wantRows(t, stages.SequentialFile{Path: log.Path}, few)

		overtake := stages.ForEach(func(row) error { put("log.csv.gz"); return nil })
		wantError(t, run(t, stages.FromSlice(few[:1]), log, overtake), "it was changed while")
	})
	t.Run("a folder is replaced as a whole", func(t *testing.T) {
		folder := parquet.File{Path: "s3://data/parts", Split: stages.Split{Rows: 3}}
		must(t, run(t, stages.FromSlice(someRows(20)), folder))
		must(t, run(t, stages.FromSlice(few), folder))
		wantRows(t, parquet.File{Path: "s3://data/parts"}, few)
		wantRows(t, parquet.File{Path: "s3://data/**/part-00000[12].parquet"}, few[:6])

		put("parts/.penstock-unfinished")
		wantError(t, run(t, parquet.File{Path: "s3://data/parts/"}), "run the flow that writes it again")
		must(t, run(t, stages.FromSlice(few), folder))
		wantRows(t, parquet.File{Path: "s3://data/parts/"}, few)
		put("parts/notes.txt")
		wantError(t, run(t, stages.FromSlice(few), folder), "holds notes.txt")
	})
	t.Run("mistakes", func(t *testing.T) {
		wantError(t, run(t, parquet.File{Path: "s3://data/none.parquet"}), "no file matches s3://data/none.parquet")
		wantError(t, run(t, parquet.File{Path: "s3://nowhere/a.parquet"}), "bucket does not exist")
		wantError(t, run(t, parquet.File{Path: "s3://tester:" + secretKey + "@data/a"}), "cannot hold credentials")
		twice := parquet.File{Path: "s3://data/twice"}
		wantError(t, run(t, stages.FromSlice(few), twice, twice), "another target")
		t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey+"!")
		wantError(t, run(t, stages.FromSlice(few), twice), "cannot write s3://data/twice")
	})
	t.Run("settings", func(t *testing.T) {
		target := parquet.File{Path: "s3://data/profile.parquet"}
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		wantError(t, run(t, stages.FromSlice(few), target), "no AWS credentials")
		t.Setenv("AWS_PROFILE", "work")
		wantError(t, run(t, stages.FromSlice(few), target), `AWS_PROFILE is "work"`)
		profile := "[work]\naws_access_key_id = " + accessKey + "\naws_secret_access_key = " + secretKey + "\n"
		must(t, os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte(profile), 0o600))
		must(t, run(t, stages.FromSlice(few), target))
		wantRows(t, target, few)
	})
}
