package jsonfile_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

type file = stages.JSONFile

var fields = filetest.Fields

func paths(list ...string) *schema.Schema {
	s := schema.New()
	for i, path := range list {
		s.AddField(schema.VarChar, fmt.Sprint("f", i), schema.Source(path), schema.Nullable())
	}
	return s
}

func TestReading(t *testing.T) {
	const many = 40_000
	long := strings.Repeat("é", 400_000)
	for _, c := range []filetest.Case{
		{Name: "numbers keep their digits", In: `{"a":9007199254740993,"b":0.1000000000000000055511151231257827,"c":1e5,"d":-0,"e":18446744073709551616}`,
			Want: "9007199254740993,0.1000000000000000055511151231257827,100000,0,18446744073709551616\n", Inferred: "(a BIGINT, b DECIMAL(38,34), c DOUBLE, d BIGINT, e DECIMAL(38,0))"},
		{Name: "a string stays text unless it is a date", In: `{"a":"12","b":"true","c":"2024-01-31","d":"2024-01-31T10:00:00+01:00","e":true,"f":null,"g":"","":1}`,
			Want: "12,true,2024-01-31,2024-01-31 09:00:00+00:00,1,~,,1\n", Inferred: `(a VARCHAR, b VARCHAR, c DATE, d TIMESTAMP WITH TIME ZONE, e BIT, f VARCHAR NULL, g VARCHAR, "(empty key)" BIGINT)`},
		{Name: "mixed kinds", In: `{"a":1,"b":1,"c":true,"d":1}` + "\n" + `{"a":"2.5","b":"x","c":1,"d":""}`, Want: "1.0,1,true,1\n2.5,x,1,~\n"},
		{Name: "a late key", In: strings.Repeat(`{"b":1}`+"\n", many) + `{"a":"x","b":2}`, Want: strings.Repeat("1,~\n", many) + "2,x\n", Inferred: "(b BIGINT, a VARCHAR NULL)"},
		{Name: "nested values are JSON text", In: `{"a": {"b": [1, 2.50, "x y",], "c": {}}}`, Want: `"{""b"":[1,2.50,""x y""],""c"":{}}"` + "\n"},
		{Name: "paths", In: `{"a":{"b":{"c":1},"l":[{"x":2},{"x":3}]},"p.q":4}` + "\n" + `{"a":null,"p":{"q":5}}` + "\n" + `{"a":7}`,
			Schema: paths("a.b.c", "a.l[1].x", "p.q", "a.b", "p.q"), Want: `1,3,4,"{""c"":1}",4` + "\n~,~,5,~,5\n", Rejects: []string{`3: got "7", want an object`}},
		{Name: "paths as other tools write them", In: `{"a":{"b":1,"0":2},"l":[{"x":3}],"$":{"k":4}}`, Schema: paths("$.a.b", ".a.0", "l.0.x", "$.k"), Want: "1,2,3,4\n"},
		{Name: "whole numbers with exponents", In: `{"n":1.0E7}` + "\n" + `{"n":-9.007199254740993e+15}` + "\n" + `{"n":1.25e1}`, Schema: fields("n BIGINT"),
			Want: "10000000\n-9007199254740993\n", Rejects: []string{`3: got "1.25e1"`}},
		{Name: "escapes", In: `{"\u0061":"\"\\\/\t\u00e9\ud83d\ude00"}` + "\n" + `{"a":"\ud83d"}`, Schema: fields("a VARCHAR"),
			Want: "\"\"\"\\/\té😀\"\n", Rejects: []string{`2: got "\\ud83d", which has half`}},
		{Name: "keys match as a header's names do", In: `{"Order ID":1,"_n":2,"n":3}`, Schema: fields("order_id BIGINT|n BIGINT"), Want: "1,3\n", Logs: `leaves out the key "_n"`},
		{Name: "two keys that fit equally well", In: `{"ID":1}` + "\n" + `{"Id":2}`, Schema: fields("id BIGINT NULL"), Fails: `in: the keys "ID" and "Id" both fit the field id`},
		{Name: "a key that no record has", In: `{"price":1}`, Schema: fields("prise BIGINT NULL"), Want: "~\n", Logs: `no record has the key "prise"; did you mean "price"?`},
		{Name: "long keys that differ at their end", In: `{"a_key_that_is_longer_than_three_words_1":1}` + "\n" + `{"a_key_that_is_longer_than_three_words_2":2}`, Want: "1,~\n~,2\n"},
		{Name: "bad lines", Schema: fields("a INTEGER"), Want: "1\n7\n8\n",
			In: `{"a":` + "\n" + `{"a":1}` + "\n\n" + `{"a":1,"a":2}` + "\n[1]\n" + `{"a":01}` + "\n" + `{"a":1} x` + "\n" + `{'a':1}` + "\n{\"a\":1,\"b\":\"\xe9\"}\n{}\n" + `{"a":7}{"a":8},` + "\r\n" + `{"a":9`,
			Rejects: []string{"1: the line ends within", `4: the record has the key "a" twice`, `5: got "[1]", want a JSON object`, "6: invalid JSON", "7: invalid JSON", "8: invalid JSON",
				"9: the text is not UTF-8", "10: got NULL", "12: the line ends within"}},
		{Name: "spellings in strings", In: `{"d":"03/04/2024","n":"1.234,5"}` + "\n" + strings.Repeat(`{"d":null,"n":1.5}`+"\n", many) + `{"d":"13/04/2024","n":"2,5"}`,
			Schema: fields("d DATE NULL|n DECIMAL(9,1)"), Want: "2024-04-03,1234.5\n" + strings.Repeat("~,1.5\n", many) + "2024-04-13,2.5\n"},
		{Name: "an ambiguous date", In: `{"d":"03/04/2024"}`, Schema: fields("d DATE"), Fails: "in:1: column d: no value tells"},
		{Name: "a date in digits", In: `{"d":20240131}`, Schema: fields("d DATE"), Want: "2024-01-31\n"},
		{Name: "milliseconds since 1970", Source: file{Epoch: "milliseconds"}, Schema: fields("d DATE|at TIMESTAMP WITH TIME ZONE|n BIGINT"),
			In:   `{"d":1706659200000,"at":-0.5,"n":1}` + "\n" + `{"d":"2024-02-01","at":1706695200123,"n":2}` + "\n" + `{"d":0,"at":1706695200123000,"n":3}`,
			Want: "2024-01-31,1969-12-31 23:59:59.9995+00:00,1\n2024-02-01,2024-01-31 10:00:00.123+00:00,2\n", Rejects: []string{`3: got "1706695200123000", want milliseconds since 1970`}},
		{Name: "Python's floats", In: `{"x":NaN}` + "\n" + `{"x":-Infinity}`, Want: "NaN\n-Infinity\n", Inferred: "(x DOUBLE)"},
		{Name: "a long line", In: `{"a":"` + long + `"}` + "\n" + `{"a":"b"}`, Want: long + "\nb\n"},
		{Name: "too long a line", In: `{"a":"b"}` + "\n" + `{"a":"` + long + `"}`, Source: file{MaxRecordSize: 1000}, Fails: "in:2: the record is longer"},
		{Name: "too long a line, late", In: strings.Repeat(`{"a":"b"}`+"\n", many) + `{"a":"` + long + `"}`, Source: file{MaxRecordSize: 1000}, Fails: "in:40001: the record is longer"},
		{Name: "too deep", In: `{"a":` + strings.Repeat("[", 100_000), Schema: fields("a VARCHAR"), Fails: "nested at most 1000 deep"},
		{Name: "UTF-16", In: "\xff\xfe{\x00\"\x00a\x00\"\x00:\x001\x00}\x00", Want: "1\n"},
		{Name: "an encoding", In: "{\"a\":\"\xe9\"}", Source: file{Encoding: "latin-1"}, Want: "é\n"},

		{Name: "an array on one line", In: "\ufeff[" + strings.Repeat(`{"a":"]}\""},`, many) + `{"a":"\\"}]`, Want: strings.Repeat(`"]}"""`+"\n", many) + "\\\n"},
		{Name: "lines in an array", In: "\n[\n {\n  \"a\": 1\n },\n null,\n {\"a\":\n \"x\"},\n {\"a\": 2},\n]\n", Schema: fields("a INTEGER"),
			Want: "1\n2\n", Rejects: []string{`6: got "null"`, `7: got "x"`}},
		{Name: "indented objects", In: "{\n  \"a\": 1\n}\n{\n  \"a\": 2\n}\n", Source: file{LineColumn: "line", FileColumn: "file"}, Want: "1,in,1\n2,in,4\n"},
		{Name: "an array that never closes", In: "[{\"a\":1},\n{\"a\":2}", Fails: "in:2: the file is cut short"},
		{Name: "bad syntax in an array", In: "[{\"a\":1},\n{\"a\" 2}]", Rejects: []string{}, Fails: `in:2: invalid JSON: got "2}", want a colon`},
		{Name: "two arrays", In: `[{"a":1}] [{"a":2}]`, Fails: "more text follows the array"},
		{Name: "records", In: "{\"n\":{\"items\":0},\n\"r\":{\"items\":[\n{\"a\":1}],\"z\":[2]}}", Source: file{Records: "r.items", LineColumn: "line"}, Want: "1,3\n"},
		{Name: "records, not named", In: `{"n":1,"data":[{"a":1,"b":2}]}`, Schema: fields("a BIGINT NULL|b BIGINT NULL"), Fails: `only "data", "n"; if one of those holds the rows, set records`},
		{Name: "records, one on each line", In: "{\"data\":[{\"a\":1},\n{\"a\":2}]}", Schema: paths("data[1].a"), Want: "2\n"},
		{Name: "no objects", In: "[[1],[2]]", Fails: "in has no record with a named value"},
		{Name: "records, cut short", In: `{"data":[{"a":1}],"next":`, Source: file{Records: "data"}, Fails: "in:1: the file is cut short"},
		{Name: "records, misnamed", In: `{"data":[]}`, Source: file{Records: "rows"}, Fails: `no key "rows" among "data"`},
	} {
		source, _ := c.Source.(file)
		source.Path = "in"
		c.Source = source
		c.Run(t)
	}
}

// Lines of 16 bytes, after a first of 15 to 17, end just before, at and just after the end of a block.
func TestEveryLineIsReadOnceAndKnowsItsNumber(t *testing.T) {
	const rows = 3*tabular.BlockSize/16 + 1
	var in, want strings.Builder
	for line := 2; line <= rows; line++ {
		fmt.Fprintf(&in, "{\"n\":%9d}\n", line)
		fmt.Fprintf(&want, "%d,%[1]d\n", line)
	}
	for _, size := range []int{15, 16, 17} {
		filetest.Case{
			In: fmt.Sprintf("{\"n\":%*d}\n", size-7, 1) + in.String(), Want: "1,1\n" + want.String(),
			Source: file{Path: "in", LineColumn: "line"}, Schema: fields("n BIGINT|line BIGINT"),
		}.Run(t)
	}
}

func TestAnObjectAroundTheRowsIsNotInferredAsOneRow(t *testing.T) {
	t.Chdir(t.TempDir())
	read := func(stored string) (string, error) {
		if err := os.WriteFile("in.json", []byte(stored), 0o600); err != nil {
			return "", err
		}
		return filetest.Run(t, filetest.Pair(file{Path: "in.json"}, nil, filetest.CSV()), "")
	}
	for _, rows := range []int{1, 40_000} {
		_, err := read(`{"tags":[1],"meta":{"n":{}},"result": {"items": [` + strings.Repeat(` {"a":1},`, rows) + `{"a":1}]}}`)
		filetest.WantError(t, err, "set records to result.items")
	}
	got, err := read(`{"a":[{}]}` + "\n" + `{"a":[{}]}`)
	filetest.Want(t, got, err, "a\n[{}]\n[{}]\n")
}

func TestWriting(t *testing.T) {
	const all = "n INTEGER NULL|x DOUBLE NULL|b BIT NULL|at TIMESTAMP NULL|raw VARBINARY NULL|s VARCHAR NULL"
	for _, c := range []struct {
		target             file
		fields, rows, want string
	}{
		{file{}, all, "n,x,b,at,raw,s\n-1,NaN,1,2024-01-31 10:00:00.5,00ff,\"a\"\"\\\n\x01é\"\n~,~,~,~,~,~\n",
			`{"n":-1,"x":"NaN","b":true,"at":"2024-01-31T10:00:00.5","raw":"00ff","s":"a\"\\\n\u0001é"}` + "\n" + `{"n":null,"x":null,"b":null,"at":null,"raw":null,"s":null}` + "\n"},
		{file{Form: "array"}, "d DECIMAL(5,2)", "d\n1.5\n2\n", "[\n{\"d\":1.50},\n{\"d\":2.00}\n]\n"},
		{file{DateFormat: "DD/MM/YYYY"}, "d DATE", "d\n2024-01-31\n", `{"d":"31/01/2024"}` + "\n"},
		{file{JSONColumns: []string{"j"}}, "j VARCHAR NULL", "j\n\"[1,\n 2]\"\n~\n", "{\"j\":[1,2]}\n{\"j\":null}\n"},
	} {
		c.target.Path = "-"
		got, err := filetest.Run(t, filetest.Pair(filetest.CSV(), fields(c.fields), c.target), c.rows)
		filetest.Want(t, got, err, c.want)
	}
	_, err := filetest.Run(t, filetest.Pair(filetest.CSV(), fields("j VARCHAR"), file{Path: "-", JSONColumns: []string{"j"}}), "j\n1}\n")
	filetest.WantError(t, err, `stdin:2: stage target: column j: got "1}", want JSON`)
}

func TestAppending(t *testing.T) {
	t.Chdir(t.TempDir())
	add := func(old string) (string, error) {
		if err := os.WriteFile("out", []byte(old), 0o600); err != nil {
			return "", err
		}
		if _, err := filetest.Run(t, filetest.Pair(filetest.CSV(), nil, file{Path: "out", Append: true}), "a\n2\n"); err != nil {
			return "", err
		}
		stored, err := os.ReadFile("out")
		return string(stored), err
	}
	got, err := add(`{"a":1}`)
	filetest.Want(t, got, err, "{\"a\":1}\n{\"a\":2}\n")
	_, err = add(`[{"a":1}]`)
	filetest.WantError(t, err, "cannot append to out")
}

func FuzzFile(f *testing.F) {
	f.Add(`{"a":[{"a":{"b":1}}],"z":2}` + "\n" + `{"a":"x"}`)
	f.Fuzz(func(t *testing.T, stored string) {
		filetest.Survives(t, file{Path: "-"}, nil, stored)
		filetest.Survives(t, file{Path: "-", Records: "a"}, paths("a.b", "a[0]", "z"), stored)
	})
}
