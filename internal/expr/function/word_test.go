package function

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// onRandomTexts evaluates a function of texts and of numbers from -12 to 12, and compares it with the parts of each text.
func onRandomTexts(t *testing.T, bind func(s, n *typed.Node) (*typed.Node, error), parts func(string) []string) {
	random, letters := rand.New(rand.NewPCG(3, 3)), []string{"a", "bc", "defg", " ", " ", "\t", "é", "£", "\u00a0"}
	rows := batch.New(schema.Of("s VARCHAR", "n BIGINT"))
	for ; rows.Len < 5000; rows.Len++ {
		var s []byte
		choices := len(letters) - 2*random.IntN(2)
		for range random.IntN(50) {
			s = append(s, letters[random.IntN(choices)]...)
		}
		rows.Columns[0].AppendBytes(s)
		batch.Append(rows.Columns[1], random.Int64N(25)-12)
	}
	node, err := bind(typed.Column(&textType, 0), typed.Column(&schema.Field{Type: schema.BigInt}, 1))
	if err != nil {
		t.Fatal(err)
	}
	got, _ := typed.NewEvaluator(node).Eval(t.Context(), rows)
	for row, n := range batch.Values[int64](rows.Columns[1]) {
		all, at := parts(rows.Columns[0].Text(row)), int(n)-1
		if n < 0 {
			at = len(all) + int(n)
		}
		if exists := at >= 0 && at < len(all); exists == got.IsNull(row) || exists && got.Text(row) != all[at] {
			t.Fatalf("part %d of %q: got %q, NULL: %v", n, all, got.Text(row), got.IsNull(row))
		}
	}
}

func TestWordsAgreeWithPackageStrings(t *testing.T) {
	onRandomTexts(t, func(s, n *typed.Node) (*typed.Node, error) { return bindWord([]*typed.Node{s, n}) }, strings.Fields)
}

func TestFieldsAgreeWithPackageStrings(t *testing.T) {
	for _, delimiter := range []string{" ", "bc"} {
		onRandomTexts(t, func(s, n *typed.Node) (*typed.Node, error) {
			return bindSplitPart([]*typed.Node{s, typed.Text(delimiter), n})
		}, func(s string) []string { return strings.Split(s, delimiter) })
	}
}

func TestWhiteSpaceIsUnicodes(t *testing.T) {
	for r := range unicode.MaxRune {
		if strings.ContainsRune(whiteSpace, r) != unicode.IsSpace(r) {
			t.Errorf("%U", r)
		}
	}
}
