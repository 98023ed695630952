package stages_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stages"
)

type textRow struct{ Text string }

// letterLoops each take a turn for each letter of Text, by the expression that gives the letter.
var letterLoops = map[string]*stages.Loop{
	"substr(Text, $iteration, 1)": {While: "$iteration <= length(Text)"},
	"substr($rest, 1, 1)": {While: "length($rest) > 1", Variables: []stages.StageVariable{
		{Name: "rest", Type: "VARCHAR", Initial: "'_' || Text", Value: "substr($rest, 2)"},
		{Name: "checked", Type: "DOUBLE", Value: "1 / (ascii($rest) - 33)"},
	}},
}

// spellOut has a loop make a row of each letter of each text, and fail at a question mark.
// The output has the column Text from a source column, and the reject link, if any, its reason.
func spellOut(letter string, texts []textRow, source string, out, reasons *[]textRow) *flow.Flow {
	f := flow.New("test")
	work := f.Add("work", stages.Transformer{Loop: letterLoops[letter], Derive: derive("letter", letter, "check", "1 / (ascii(letter) - 63)")})
	f.Add("in", stages.FromSlice(texts)).ConnectOutputTo(work)
	work.ConnectOutputTo(f.Add("out", stages.ToSlice(out))).CreateSchema().AddField("VARCHAR", "Text").Source = source
	if reasons != nil {
		work.ConnectOutputTo(f.Add("bad", stages.ToSlice(reasons))).Reject().CreateSchema().AddField("VARCHAR", "Text").Source = "reject_reason"
	}
	return f
}

func spelled(letters []textRow) string {
	var text strings.Builder
	for _, letter := range letters {
		text.WriteString(letter.Text)
	}
	return text.String()
}

func TestALoopOverALongTextCopiesItInPieces(t *testing.T) {
	long := strings.Repeat("abcdefg", 3000)
	for letter := range letterLoops {
		var letters, reasons []textRow
		filetest.AllocatesUnder(t, 200<<20, func() { // the copies for all turns are 210 MiB or more
			expectRun(t, spellOut(letter, []textRow{{"xy"}, {long}, {""}, {"z"}}, "letter", &letters, nil), "", runtime.Workers(1))
		})
		if spelled(letters) != "xy"+long+"z" {
			t.Errorf("%s: got %d letters that differ from the texts", letter, len(letters))
		}
		texts := []textRow{{"xy"}, {long + "?"}, {long}, {"z"}}
		expectRun(t, spellOut(letter, texts, "letter", new([]textRow), nil), "division by zero")
		letters = nil
		expectRun(t, spellOut(letter, texts, "letter", &letters, &reasons), "")
		if spelled(letters) != "xy"+long+"z" || !slices.Equal(reasons, []textRow{{"column check: division by zero"}}) {
			t.Errorf("%s: got %d letters and the reasons %v, want the second row rejected whole", letter, len(letters), reasons)
		}
	}
}

func TestALongRowWhoseLoopFailsLateIsRejectedWholeAndOnce(t *testing.T) {
	long := strings.Repeat("abcdefg", 1500)
	texts := []textRow{{"xy"}, {long + "!"}, {"z"}, {"?" + long + "!"}}
	expectRun(t, spellOut("substr($rest, 1, 1)", texts, "letter", new([]textRow), nil), "$checked: division by zero")
	var letters, reasons []textRow
	expectRun(t, spellOut("substr($rest, 1, 1)", texts, "letter", &letters, &reasons), "")
	if spelled(letters) != "xyz" || len(reasons) != 2 || reasons[0].Text != "column $checked: division by zero" {
		t.Errorf("got %d letters and the reasons %v", len(letters), reasons)
	}
}

func TestALoopHoldsOnlySoMuchOfARow(t *testing.T) {
	for letter := range letterLoops {
		var out, reasons []textRow
		expectRun(t, spellOut(letter, []textRow{{strings.Repeat("a", 17_000)}, {"z"}}, "Text", &out, &reasons), "")
		if !slices.Equal(out, []textRow{{"z"}}) || len(reasons) != 1 || !strings.Contains(reasons[0].Text, "over 256 MiB") {
			t.Errorf("%s: got %d rows and the reasons %v", letter, len(out), reasons)
		}
	}
}
