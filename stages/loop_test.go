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

// spellOut has a loop make a row of each letter of each text, and fail at a question mark.
// The output has the column Text from a source column, and the reject link, if any, its reason.
func spellOut(texts []textRow, source string, out, reasons *[]textRow) *flow.Flow {
	f := flow.New("test")
	work := f.Add("work", stages.Transformer{
		Loop:   &stages.Loop{While: "$iteration <= length(Text)"},
		Derive: derive("letter", "substr(Text, $iteration, 1)", "check", "1 / (ascii(letter) - 63)"),
	})
	f.Add("in", stages.FromSlice(texts)).ConnectOutputTo(work)
	work.ConnectOutputTo(f.Add("out", stages.ToSlice(out))).CreateSchema().AddField("VARCHAR", "Text").Source = source
	if reasons != nil {
		work.ConnectOutputTo(f.Add("bad", stages.ToSlice(reasons))).Reject().CreateSchema().AddField("VARCHAR", "Text").Source = "reject_reason"
	}
	return f
}

func TestALoopOverALongTextCopiesItInPieces(t *testing.T) {
	long := strings.Repeat("abcdefg", 3000)
	spelled := func(letters []textRow) string {
		var text strings.Builder
		for _, letter := range letters {
			text.WriteString(letter.Text)
		}
		return text.String()
	}
	var letters, reasons []textRow
	filetest.AllocatesUnder(t, 150<<20, func() { // a copy for each turn is 420 MiB
		expectRun(t, spellOut([]textRow{{"xy"}, {long}, {""}, {"z"}}, "letter", &letters, nil), "", runtime.Workers(1))
	})
	if spelled(letters) != "xy"+long+"z" {
		t.Errorf("got %d letters that differ from the texts", len(letters))
	}
	texts := []textRow{{"xy"}, {long + "?"}, {long}, {"z"}}
	expectRun(t, spellOut(texts, "letter", new([]textRow), nil), "division by zero")
	letters = nil
	expectRun(t, spellOut(texts, "letter", &letters, &reasons), "")
	if spelled(letters) != "xy"+long+"z" || !slices.Equal(reasons, []textRow{{"column check: division by zero"}}) {
		t.Errorf("got %d letters and the reasons %v, want the second row rejected whole", len(letters), reasons)
	}
}

func TestALoopHoldsOnlySoMuchOfARow(t *testing.T) {
	var out, reasons []textRow
	expectRun(t, spellOut([]textRow{{strings.Repeat("a", 17_000)}, {"z"}}, "Text", &out, &reasons), "")
	if !slices.Equal(out, []textRow{{"z"}}) || len(reasons) != 1 || !strings.Contains(reasons[0].Text, "over 256 MiB") {
		t.Errorf("got %d rows and the reasons %v", len(out), reasons)
	}
}
