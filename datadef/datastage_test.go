package datadef_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/schema"
)

var schemaFiles = map[string]string{
	"record (a: int8; b: nullable uint64; c: sfloat; d: decimal[9,2])":                                         "(a TINYINT, b BIGINT UNSIGNED NULL, c REAL, d DECIMAL(9,2))",
	"\ufeffrecord nullable {delim=';', quote='\"'}\r\n( // text\r\n a: string; b: not nullable ustring[3]; );": "(a VARCHAR NULL, b NCHAR(3))",
	"record { a: not_nullable string[variable_max=10]; b: raw[max=4]; c: timestamp[microseconds] }":            "(a VARCHAR(10), b VARBINARY(4), c TIMESTAMP)",
	`{"metadata": {"name": "t"}, "entity": {"data_asset": {"columns": [{"name": "a", "type": {"type": "FLOAT", "length": "6", "nullable": true}, "properties": {"primary_key": true}}, {"name": "b", "type": {"type": "CHAR", "length": 2.0}}]}}}`: "(a REAL NULL KEY, b CHAR(2))",
	"record (\n a: int33)":                          `line 2: got "int33)", want a type`,
	"record (a: int8 b: int8)":                      "want ; or )",
	"record (a[3]: int8)":                           "rows are flat",
	"record (a: int8; a: int8)":                     "already has a field",
	"record (a: int8 {cycle={value='":               "closing quote",
	"record (a: int8 {" + strings.Repeat("a={", 99): "nest less deeply",
	`{"name": "flow"}`:                              "no data definition",
}

func TestReadDataStage(t *testing.T) {
	for file, want := range schemaFiles {
		if d, err := datadef.ReadDataStage(strings.NewReader(file), "t"); err != nil && !strings.Contains(err.Error(), want) || err == nil && d.String() != want {
			t.Errorf("%s: got %v, %v; want %s", file, d, err, want)
		}
	}
	if _, err := datadef.ReadDataStage(strings.NewReader(strings.Repeat(" ", 17<<20)), "t"); err == nil || !strings.Contains(err.Error(), "over 16 MiB") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestDataStageFormatsKeepTheFields(t *testing.T) {
	d := datadef.New("orders")
	d.AddFields("a TINYINT UNSIGNED", "b BIGINT NULL", "c REAL", "d DOUBLE", "e DECIMAL(40,3)", "f CHAR(4)", "g NVARCHAR(9)", "h VARCHAR",
		"i BINARY(2)", "j VARBINARY", "k TIME", "l TIMESTAMP WITH TIME ZONE")
	d.AddField(schema.Date, "m", schema.Format(`DD/Mon/YYYY`))
	d.AddField(schema.VarChar, "n", schema.CycleValues("it's", `a\b`, 1))
	d.AddField(schema.Integer, "o", schema.Nullable(), schema.Random(3), schema.RandomLimit(9), schema.PercentNull(5))
	for _, name := range []string{"orders.schema", "orders.json"} {
		path := filepath.Join(t.TempDir(), name)
		if err := d.Save(path); err != nil {
			t.Fatal(err)
		}
		if back, err := datadef.Load(path); err != nil || back.Name != d.Name || !back.Equal(&d.Schema) {
			t.Errorf("%s: got %v, %v", name, back, err)
		}
	}
	d.AddField(schema.Integer, "unit price")
	if _, err := d.MarshalOSH(); err == nil {
		t.Error("a name with a space was written")
	}
}

func FuzzReadDataStage(f *testing.F) {
	for file := range schemaFiles {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		d, err := datadef.ReadDataStage(bytes.NewReader(file), "t")
		if err != nil {
			return
		}
		if written, err := d.MarshalOSH(); err == nil {
			if back, err := datadef.ReadDataStage(bytes.NewReader(written), "t"); err != nil || len(back.Fields) != len(d.Fields) {
				t.Errorf("%s does not read back: %v", written, err)
			}
		}
	})
}
