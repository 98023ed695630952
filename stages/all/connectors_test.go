package all_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
	"github.com/penstock-etl/penstock/stages/excel"
	"github.com/penstock-etl/penstock/stages/parquet"
)

// connector is a file stage. Every one passes every test here, but for what its format cannot do.
type connector struct {
	name string
	make func(path string, split stages.Split, allowNone bool) stage.Type
	// headerLines come before the first row.
	headerLines int
	// laidOut says that fields need widths, so that there is nothing to infer.
	laidOut bool
	// openEnded says that a file which is cut between rows is still a whole one, and
	// unmarked that this can also be so within the last.
	openEnded, unmarked bool
	// roundsDoubles says that a DOUBLE comes back to 15 digits.
	roundsDoubles bool
}

var connectors = []connector{
	{name: "delimited", headerLines: 1, openEnded: true, unmarked: true, make: func(path string, split stages.Split, allowNone bool) stage.Type {
		return stages.SequentialFile{Path: path, Split: split, AllowNoFiles: allowNone}
	}},
	{name: "fixed width", laidOut: true, openEnded: true, make: func(path string, split stages.Split, allowNone bool) stage.Type {
		return stages.SequentialFile{Path: path, Split: split, AllowNoFiles: allowNone, FixedWidth: true, NullValue: new("?")}
	}},
	{name: "JSON Lines", openEnded: true, make: func(path string, split stages.Split, allowNone bool) stage.Type {
		return stages.JSONFile{Path: path, Split: split, AllowNoFiles: allowNone}
	}},
	{name: "JSON array", headerLines: 1, make: func(path string, split stages.Split, allowNone bool) stage.Type {
		return stages.JSONFile{Path: path, Split: split, AllowNoFiles: allowNone, Form: "array"}
	}},
	{name: "Excel", headerLines: 1, roundsDoubles: true, make: func(path string, split stages.Split, allowNone bool) stage.Type {
		return excel.File{Path: path, Split: split, AllowNoFiles: allowNone}
	}},
	{name: "Parquet", make: func(path string, split stages.Split, allowNone bool) stage.Type {
		return parquet.File{Path: path, Split: split, AllowNoFiles: allowNone}
	}},
	{name: "Data Set", make: func(path string, split stages.Split, allowNone bool) stage.Type {
		return stages.DataSet{Path: path, Split: split, AllowNoFiles: allowNone}
	}},
}

func eachConnector(t *testing.T, test func(*testing.T, connector)) {
	for _, c := range connectors {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			test(t, c)
		})
	}
}

func (c connector) at(path string) stage.Type { return c.make(path, stages.Split{}, false) }

func (c connector) schema(fields string) *schema.Schema { return c.layOut(filetest.Fields(fields)) }

func (c connector) layOut(s *schema.Schema) *schema.Schema {
	if s != nil && c.laidOut {
		for _, f := range s.Fields {
			f.Width = 90
		}
	}
	return s
}

// write stores rows of CSV, and returns what went to standard output.
func (c connector) write(t *testing.T, target stage.Type, fields, rows string) string {
	t.Helper()
	out, err := filetest.Run(t, filetest.Pair(filetest.CSV(), c.schema(fields), target), rows)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func (c connector) read(t *testing.T, path, fields, stdin string) (string, error) {
	return filetest.Run(t, filetest.Pair(c.at(path), c.schema(fields), filetest.CSV()), stdin)
}

func (c connector) wantRows(t *testing.T, path, fields, want string) {
	t.Helper()
	got, err := c.read(t, path, fields, "")
	filetest.Want(t, got, err, want)
}

func TestEveryTypeRoundTripsUnderAnySettings(t *testing.T) {
	eachConnector(t, func(t *testing.T, c connector) {
		s := filetest.Fields("wide DECIMAL(76,30)|money DECIMAL(12,2)|fraction DECIMAL(9,9)|instant TIMESTAMP(3) WITH TIME ZONE|count BIGINT UNSIGNED")
		for _, each := range schema.Types() {
			if f := s.AddField(each, string(each)); f.Kind().IsVariable() {
				f.Length = 12
			}
		}
		for i, f := range s.Fields {
			f.Nullable, f.PercentNull = true, float64(i%3*20)
			if f.Kind() == schema.KindFloat64 && c.roundsDoubles {
				f.CycleValues = []string{"0.1", "-123456789.012345", "1e-300", "NaN"}
			} else {
				f.GenerateType, f.RandomSeed, f.RandomSigned = "random", int64(i), f.Kind().IsNumber() && !f.Unsigned
			}
		}
		generator := stages.RowGenerator{Records: 1200}
		want, err := filetest.Run(t, filetest.Pair(generator, s, filetest.CSV()), "")
		for _, options := range [][]runtime.Option{{runtime.Workers(1)}, {runtime.Workers(4), runtime.BatchRows(97), runtime.Memory(1)}} {
			if err == nil {
				_, err = filetest.Run(t, filetest.Pair(generator, c.layOut(s), c.at("file")), "", options...)
			}
			filetest.Want(t, "", err, "")
			got, err := filetest.Run(t, filetest.Pair(c.at("file"), c.layOut(s.Downstream()), filetest.CSV()), "", options...)
			filetest.Want(t, got, err, want)
		}
	})
}

func TestAwkwardValuesRoundTrip(t *testing.T) {
	const fields = "n BIGINT NULL|d DECIMAL(38,10) NULL|x DOUBLE NULL|day DATE NULL|at TIMESTAMP NULL|s VARCHAR NULL"
	rows := "n,d,x,day,at,s\n" +
		"-9223372036854775808,9999999999999999999999999999.9999999999,Infinity,0001-01-01,9999-12-31 23:59:59.999999,=1+1\n" +
		"~,~,~,~,~,~\n" +
		"9007199254740993,-0.0000000001,5e-324,1900-02-28,1900-03-01 00:00:00.001, 007\n" +
		"0,0.1000000000,-1e+21,9999-12-31,1970-01-01 00:00:00,\"\"\"<&>\"\", \\ \t\x01_x0041_ é配😀\"\n"
	eachConnector(t, func(t *testing.T, c connector) {
		rows := rows
		if !c.laidOut {
			rows += "1,~,~,~,~,\"a\r\nb\rc\n \"\n"
		}
		rows += "~,~,~,~,~,~\n"
		c.write(t, c.at("file"), fields, rows)
		c.wantRows(t, "file", fields, rows)
	})
}

func TestNoRowsRoundTrip(t *testing.T) {
	eachConnector(t, func(t *testing.T, c connector) {
		c.write(t, c.at("file"), "n INTEGER", "n\n")
		c.wantRows(t, "file", "n INTEGER", "n\n")
	})
}

func TestPatternsFoldersAndStreams(t *testing.T) {
	eachConnector(t, func(t *testing.T, c connector) {
		for i, path := range []string{"in/a1", "in/b/2", "in/c3"} {
			c.write(t, c.at(path), "n INTEGER", fmt.Sprintf("n\n%d\n", i+1))
		}
		c.wantRows(t, "in/*[0-9]", "n INTEGER", "n\n1\n3\n")
		c.wantRows(t, "in", "n INTEGER", "n\n1\n2\n3\n")

		_, err := c.read(t, "in/*.none", "n INTEGER", "")
		filetest.WantError(t, err, "no file matches in/*.none")
		got, err := filetest.Run(t, filetest.Pair(c.make("in/*.none", stages.Split{}, true), c.schema("n INTEGER"), filetest.CSV()), "")
		filetest.Want(t, got, err, "n\n")

		got, err = c.read(t, "-", "n INTEGER", c.write(t, c.at("-"), "n INTEGER", "n\n7\n"))
		filetest.Want(t, got, err, "n\n7\n")
	})
}

func TestInferenceHoldsEveryValueOfEveryFile(t *testing.T) {
	const fields = "n BIGINT|price DECIMAL(18,2) NULL|day DATE|at TIMESTAMP|code VARCHAR"
	first := "n,price,day,at,code\n" + strings.Repeat("1,2.25,2024-01-31,2024-01-31 00:00:00,12\n", 9000)
	const last = "9007199254740993,~,2024-02-29,2024-02-29 10:30:00.5,007\n"
	eachConnector(t, func(t *testing.T, c connector) {
		c.write(t, c.at("1"), fields, first)
		c.write(t, c.at("2"), fields, "n,price,day,at,code\n"+last)
		f := filetest.Pair(c.at("?"), nil, filetest.CSV())
		got, err := filetest.Run(t, f, "")
		if c.laidOut {
			filetest.WantError(t, err, "give the link a schema")
			return
		}
		filetest.Want(t, got, err, first+last)
		inferred, err := runtime.Schema(t.Context(), f, "rows")
		filetest.Want(t, fmt.Sprint(inferred), err, filetest.Fields(fields).String())
	})
}

func TestDeclaredSchemaSelectsRenamesAndConverts(t *testing.T) {
	eachConnector(t, func(t *testing.T, c connector) {
		c.write(t, c.at("file"), "n INTEGER|price DECIMAL(9,3) NULL|day VARCHAR|rest VARCHAR", "n,price,day,rest\n1,2.255,2024-01-31,x\n2,~,2024-02-29,y\n")
		s := schema.New()
		s.AddField(schema.Date, "day", schema.Start(181))
		s.AddField(schema.Decimal, "cost", schema.Source("price"), schema.Length(5), schema.Scale(2), schema.Round(schema.HalfEven), schema.Default(0), schema.Start(91))
		s.AddField(schema.Double, "N", schema.Start(1))
		got, err := filetest.Run(t, filetest.Pair(c.at("file"), c.layOut(s), filetest.CSV()), "")
		filetest.Want(t, got, err, "day,cost,N\n2024-01-31,2.26,1\n2024-02-29,0.00,2\n")
	})
}

func TestBadRowsAreRejectedOrFailTheRun(t *testing.T) {
	eachConnector(t, func(t *testing.T, c connector) {
		good := strings.Repeat("1,a\n", 5000)
		c.write(t, c.at("file"), "n INTEGER NULL|s VARCHAR", "n,s\n"+good+"40000,b\n~,c\n2,long\n3,d\n")
		f := filetest.Pair(c.at("file"), c.schema("n SMALLINT|s VARCHAR(3)"), filetest.CSV())
		_, err := filetest.Run(t, f, "")
		filetest.WantError(t, err, fmt.Sprintf("file:%d: stage source: column n: got ", 5001+c.headerLines))

		var rejects []filetest.Reject
		filetest.CatchRejects(f, &rejects)
		got, err := filetest.Run(t, f, "")
		if filetest.Want(t, got, err, "n,s\n"+good+"3,d\n"); len(rejects) != 3 {
			t.Fatalf("got the rejects %+v", rejects)
		}
		for i, want := range []struct{ column, value, record string }{{"n", "40000", "40000"}, {"n", "NULL", "c"}, {"s", "long", "long"}} {
			if r := rejects[i]; r.File != "file" || r.Line != 5001+c.headerLines+i || *r.Column != want.column ||
				!strings.Contains(r.Reason, want.value) || !strings.Contains(r.Record, want.record) {
				t.Errorf("got the reject %+v, want %+v", r, want)
			}
		}
	})
}

func TestOutputAppearsWholeOrNotAtAll(t *testing.T) {
	eachConnector(t, func(t *testing.T, c connector) {
		for _, target := range []stage.Type{c.at("file"), c.make("folder", stages.Split{Rows: 1000}, false)} {
			c.write(t, target, "n INTEGER", "n\n1\n")
			_, err := filetest.Run(t, filetest.Pair(filetest.CSV(), c.schema("n INTEGER"), target), "n\n"+strings.Repeat("2\n", 3000)+"x\n", runtime.BatchRows(100))
			filetest.WantError(t, err, `got "x"`)
		}
		c.wantRows(t, "file", "n INTEGER", "n\n1\n")
		c.wantRows(t, "folder", "n INTEGER", "n\n1\n")
		if left, _ := os.ReadDir("."); len(left) != 2 {
			t.Errorf("got the files %v, want only the two outputs", left)
		}

		_, err := filetest.Run(t, filetest.Pair(c.at("file"), c.schema("n DECIMAL(3,1)"), c.at("file")), "")
		filetest.Want(t, "", err, "")
		c.wantRows(t, "file", "n DECIMAL(4,2)", "n\n1.00\n")
	})
}

func TestSplitFilesAreEachWhole(t *testing.T) {
	const fields = "n INTEGER|key VARCHAR"
	eachConnector(t, func(t *testing.T, c connector) {
		c.write(t, c.make("out", stages.Split{By: "key", Rows: 2}, false), fields, "n,key\n1,a\n2,../b\n3,a\n4,a\n")
		parts, _ := filepath.Glob("out/*/part-*")
		if len(parts) != 3 {
			t.Fatalf("got the files %q, want three", parts)
		}
		for i, want := range []string{"2,../b\n", "1,a\n3,a\n", "4,a\n"} {
			c.wantRows(t, parts[i], fields, "n,key\n"+want)
		}
	})
}

func TestCutOrDamagedFileIsAnErrorThatNamesIt(t *testing.T) {
	const fields, rows = "s VARCHAR|n INTEGER", "s,n\nabc,123\ndef,456\n"
	eachConnector(t, func(t *testing.T, c connector) {
		whole := c.write(t, c.at("-"), fields, rows)
		for i := 0; i < len(whole); i += 1 + len(whole)/100 {
			got, err := c.read(t, "-", fields, whole[:i])
			betweenRows := i == 0 || whole[i-1] == '\n' || whole[i] == '\n'
			if err != nil || got != rows && (!c.openEnded || !betweenRows && !c.unmarked) {
				filetest.WantError(t, err, "stdin")
			}

			got, err = c.read(t, "-", fields, whole[:i]+string([]byte{whole[i] ^ 0x90})+whole[i+1:])
			if err != nil || strings.Count(got, "\n") != 3 {
				if filetest.WantError(t, err, "stdin"); strings.Contains(err.Error(), "panic") {
					t.Fatal(err)
				}
			}
		}
	})
}
