package jsonfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/schema"
)

// firstColumn decodes records, or the rest of an array, and returns the first field's cells and the number of faults.
func firstColumn(stored string, s *splitter) (cells []string, faults int, err error) {
	format := &Format{}
	request := &tabular.Request{Quiet: true, Fields: schema.Of("a VARCHAR", "b VARCHAR", "c VARCHAR").Fields}
	request.Fields[1].Source, request.Fields[2].Source = "z.b", "z[0]"
	in := &input{splitter: s, blocks: tabular.Blocks{From: strings.NewReader(stored), MaxRecord: tabular.DefaultMaxRecord}}
	err = in.bind(request, format)
	table, decoder := tabular.NewTable(format, request)
	for more := true; more && err == nil; {
		if more, err = decoder.Claim(in); more {
			err = table.Each(func() error {
				for _, span := range table.Columns[0].Spans[:table.Rows()] {
					cells = append(cells, string(table.Data[span[0]:span[1]]))
				}
				faults += len(table.Faults)
				return nil
			})
		}
	}
	return cells, faults, err
}

// FuzzValue holds the parser to encoding/json, with which it must agree on every value that that takes.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{`1.5e-3`, `"a\u00e9\n"`, `{"b":[1,{"c":null}], "d":true}`, `[1,]`, `"\ud83d\ude00"`, `-`, "1}\n{\"a\":["} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, s := range []*splitter{nil, {}, {inArray: true}} {
			if cells, _, _ := firstColumn(`{"a":`+value+`,"z":`+value, s); !utf8.ValidString(strings.Join(cells, " ")) {
				t.Fatalf("got the cells %q, which are not UTF-8", cells)
			}
		}
		record := `{"a":` + value + `}`
		cells, faults, err := firstColumn(record+","+record+"]", &splitter{inArray: true})

		var compacted bytes.Buffer
		if json.Compact(&compacted, []byte(value)) != nil || !utf8.ValidString(value) || len(value) > maxDepth {
			return
		}
		want := compacted.String()
		if want[0] == '"' || want == "null" {
			if want = ""; json.Unmarshal([]byte(value), &want) != nil || strings.ContainsRune(want, utf8.RuneError) {
				return
			}
		}
		if err != nil || faults > 0 || len(cells) != 2 || cells[0] != want || cells[1] != want {
			t.Fatalf("got %q and %d faults (%v), want %q twice", cells, faults, err, want)
		}
	})
}
