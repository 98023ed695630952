package stray_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/stray"
)

// table takes rows that are set apart by spaces, and their cells by |.
func table(text string) (rows []stray.Row) {
	for row := range strings.FieldsSeq(text) {
		rows = append(rows, strings.Split(row, "|"))
	}
	return rows
}

func TestUnits(t *testing.T) {
	for text, want := range map[string]bool{
		"|$|- a|1.5|2":                           true,
		"s|m/s|°C 0|1|2":                         true,
		"(name)|[kg] a|1":                        true,
		"----|-- a|1":                            true,
		"|Celsius a|1 b|2 c|3":                   true,
		"|Celsius a|1":                           false,
		"Al|absent Bo|1 Cy|2 Di|3":               false,
		"Al|- Bo|1":                              false,
		"|n/a a|1 b|2 c|3":                       false,
		"x|y 1|2 3|4":                            false,
		"m|kg ft|lb":                             false,
		"kg|1 g|2":                               false,
		"kg 1 2":                                 false,
		"Units|kg a|1":                           true,
		"|kg|m a|1| b|2|":                        true,
		"M|- F|30 M|40":                          false,
		"C|- A|30 B|40":                          false,
		"|<0.5 a|1.5 b|2.5 c|0.7":                false,
		"(none)|(none) a|1 b|2":                  false,
		"|Rosebank a|1MainSt b|2HighSt c|3ElmRd": false,
		"|- a|1 b|2 c|3 d|4 e|5 f|-":             false,
		"| a|1":                                  false,
		"|note a|1 b|text c|words d|more":        false,
	} {
		if rows := table(text); errors.Is(stray.CheckFirst(stray.Row{"a", "b", "c"}, rows[0], rows[1:]), stray.ErrUnits) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestNamesUnderGroups(t *testing.T) {
	for text, want := range map[string]bool{
		"Who|Sales| name|east|west a|1|2": true,
		"|Sales| |east|west a|1|2":        true,
		"name|n| a|1|x b|2|3":             false,
		"name|s| a|b|n/a c|d|3":           false,
		"name|s| a|b|c d|e|f":             false,
		"|a|b x|y|z 1|2|3":                false,
	} {
		if rows := table(text); errors.Is(stray.CheckFirst(rows[0], rows[1], rows[2:]), stray.ErrNames) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestTotals(t *testing.T) {
	for text, want := range map[string]bool{
		"a|10 b|20 Total|30":                              true,
		"1|a|10|5 2|b|20|7 |TOTAL:|30|6":                  true,
		"a|1.204,50 b|-4,5 Summe|1.200":                   true,
		"a|$1,200.50 b|($0.50) Total|$1,200.00":           true,
		"a|0.33 b|0.33 c|0.33 Total|1.00":                 true,
		"a|1 b|2 Subtotal|3 c|4 Subtotal|4 Grand_total|7": true,
		"a|10.25 b|20 c|5 |35.25":                         true,
		"Shell|10 BP|20 Total|31":                         false,
		"Shell|1.5 BP|2.5 Total|4.1":                      false,
		"Shell|10 BP|20 Totally|30":                       false,
		"a|0 Total|0":                                     false,
		"a|5|0 Total|5|0":                                 true,
		"a|100 b|200 Total_sales|300":                     true,
		"a|1|100.25 b|1|200.10 Total_sales|1|300.35":      true,
		"a|0|10.5 b|1|20.5 Total_Wine|1|7.75":             false,
		"a|1|10.5 b|1|20.5 Total_Wine|2|7.75":             false,
		"Shell|1|500 BP|2|400 Total|3|350":                false,
		"Shell|2024|500 Total|2024|350":                   false,
		"files_read|125 files_total|125":                  false,
		"a|0 b|125 c|0 |125":                              false,
		"Total|5":                                         false,
		"1|a 2|b 3|Total":                                 false,
		"a|10 b|20 c|30 |60":                              false,
		"a|101|1 b|20|1 c|5|1 |126|1":                     false,
	} {
		rows := table(text)
		totals := stray.NewTotals(rows[len(rows)-1])
		for i := 0; totals != nil && i < len(rows)-1; i++ {
			totals.Add(rows[i])
		}
		if got := totals != nil && totals.AddUp(); got != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}
