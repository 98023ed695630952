package datadef_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/schema"
)

func Example() {
	customer := datadef.New("customer")
	customer.AddField(schema.BigInt, "id", schema.Key())
	customer.AddField(schema.VarChar, "name", schema.Length(80))
	customer.AddField(schema.Date, "since", schema.Nullable(), schema.Format("DD/MM/YYYY"))

	fmt.Println(customer.ImportInto(schema.Of("loaded TIMESTAMP"), "id", "name"))
	file, _ := customer.Marshal()
	fmt.Print(string(file))
	// Output:
	// (loaded TIMESTAMP, id BIGINT KEY, name VARCHAR(80))
	// version: 1
	// kind: data definition
	// name: customer
	// fields:
	//   - id BIGINT KEY
	//   - name VARCHAR(80)
	//   - {name: since, type: DATE, nullable: true, format: DD/MM/YYYY}
}

func TestImportCopiesAndRefusesClashes(t *testing.T) {
	d := datadef.Export(schema.Of("a INTEGER", "b DATE"), "d")
	s := d.ImportInto(schema.New())
	d.Field("a").Nullable = true
	if s.Field("a").Nullable {
		t.Error("an edit of the definition reached the schema")
	}
	err := d.ImportInto(s, "b", "c").Validate()
	for _, want := range []string{"datadef_test.go:", "field b: the schema already has", `unknown column "c"`} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLibrary(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "definitions")
	library := datadef.Open(dir)
	odd := datadef.Export(schema.Of(`"unit price" DECIMAL(9,2) NULL`), "../odd: name")
	odd.Fields[0].Default = new("1.10")
	must(t, library.Create(odd))
	must(t, os.WriteFile(filepath.Join(dir, "flow.yaml"), []byte("version: 1\n"), 0o666))
	if err := library.Create(odd); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating it twice: got %v", err)
	}

	duplicate, err := library.Duplicate(odd.Name, "")
	must(t, err)
	duplicate.AddField(schema.Bit, "extra")
	must(t, library.Save(duplicate))
	all, err := library.List()
	must(t, err)
	if len(all) != 2 || !all[0].Equal(&odd.Schema) || len(all[1].Fields) != 2 {
		t.Errorf("got %v", all)
	}

	must(t, library.Delete(odd.Name))
	if _, err := library.Get(odd.Name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after deleting: got %v", err)
	}
	if names, _ := library.Names(); !slices.Equal(names, []string{"../odd: name cloned"}) {
		t.Errorf("got %q", names)
	}
}

func TestALaterVersionIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "d.yaml")
	must(t, os.WriteFile(path, []byte("version: 2\nkind: data definition\n"), 0o666))
	if _, err := datadef.Load(path); err == nil || !strings.Contains(err.Error(), `d.yaml:1: got version "2"`) {
		t.Errorf("got %v", err)
	}
}

func TestExportOfNoSchemaHasNoFields(t *testing.T) {
	if d := datadef.Export(nil, "none"); len(d.Fields) != 0 {
		t.Errorf("got %s", &d.Schema)
	}
}
