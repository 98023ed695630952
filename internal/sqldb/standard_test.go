package sqldb

import (
	"database/sql"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// A database of no known dialect gets plain SQL, which SQLite can stand in for.
func TestStandardDialect(t *testing.T) {
	ctx := t.Context()
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "any.db"))
	must(t, err)
	defer db.Close()
	store := &Store{Dialect: Standard, db: db, borrowed: true}
	input := schema.Of("id INTEGER", "n INTEGER")
	for _, step := range []struct {
		mode Mode
		rows [][2]int32
		want string
	}{
		{Insert, [][2]int32{{1, 10}, {2, 20}}, "1=10,2=20"},
		{Merge, [][2]int32{{2, 21}, {3, 30}}, "1=10,2=21,3=30"},
		{Delete, [][2]int32{{1, 0}}, "2=21,3=30"},
	} {
		session := new(Pool).NewSession()
		table, err := session.Table(ctx, store, "t")
		if step.mode == Insert {
			table, err = session.CreateTable(ctx, store, "t", input.Fields)
		}
		must(t, err)
		w, err := session.NewWriter(ctx, store, table, input, step.mode, []string{"id"})
		must(t, err)
		in := batch.New(input)
		for _, row := range step.rows {
			batch.Append(in.Columns[0], row[0])
			batch.Append(in.Columns[1], row[1])
			in.Len++
		}
		processor, err := w.NewProcessor(false)
		must(t, err)
		k := processor.(*worker)
		k.convert(in)
		k.load.Encode(&k.converted, nil)
		must(t, k.write(ctx, k.goodRows()))
		must(t, w.tx.Commit(ctx))
		got, err := new(Pool).NewSession().Run(ctx, store, Statement{{SQL: "SELECT group_concat(id || '=' || n) FROM t"}}, false)
		if must(t, err); *got != step.want {
			t.Errorf("after %s: got %s, want %s", step.mode, *got, step.want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
