package secret_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/internal/secret"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stages"
)

func TestHide(t *testing.T) {
	var secrets secret.List
	secrets.Add(`p@ss "Word`)
	secrets.Add("p@ss")
	secrets.Add("sswd")
	secrets.Add(`wait…"...and`)
	for text, want := range map[string]string{
		`is p@ss "Word, or p@ss`:       "is ***, or ***",
		`"p@ss \"Word" p%40ss+%22Word`: `"***" ***`,
		`P@SS "WORD p@ss "word`:        "*** ***",
		`got "xp%40ss+%2"... (99`:      `got "x***"... (99`,
		`a:p%40s… b:p%4…`:              `a:***… b:p%4…`,
		`p@sswd`:                       `***`,
		`is wait…"...and.`:             `is ***.`,
		`a:wait…"...a…`:                `a:***…`,
	} {
		if got := secrets.Hide(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestNoMessageShowsAValueMadeFromASecret(t *testing.T) {
	key := strings.Repeat("zq", 100) // longer than a message shows
	const discreet = "***, a value made from a secret"
	for _, c := range []struct{ stage, field, want string }{
		{`Transformer, derive: {x: "cast($key, 'integer')"}`, "", "cannot compute INTEGER from " + discreet},
		{`Transformer, derive: {x: "substr($key, 2, 9) || n"}`, "x INTEGER", discreet},
		{`Transformer, derive: {x: "substr($key, 2, 9)"}`, "x VARCHAR(3)", discreet},
		{`Transformer, derive: {x: "to_date(n, substr($key, 2, 9))"}`, "", discreet},
		{`Transformer, derive: {x: "cast(substr($url, 7, 9), 'integer')"}`, "", discreet},
		{`Transformer, variables: [{name: v, value: "substr($key, 2, 9)"}], derive: {x: "cast($v, 'date')"}`, "", discreet},
		{`Transformer, variables: [{name: v, type: VARCHAR, initial: "substr($key, 2, 9)"}], derive: {x: "cast($v, 'date')"}`, "", discreet},
		{`Transformer, derive: {x: "$key || cast(n, 'integer')"}`, "", `"one"`},
		{`Transformer, derive: {x: "substr($key, 2, 9)", y: 1 / (length(n) - 3)}`, "", "zero"},
		{`Copy`, `{name: n, type: INTEGER, source: upper}`, `got "***"...`},
		{`Python Script, pass_through: true, script: "int(${LocalVariable.key}[1:9])"`, "", "ValueError: *** (left out"},
		{`Python Script, pass_through: true, script: "int(localVariable.KEY[1:9])"`, "", "ValueError: *** (left out"},
		{`Python Script, pass_through: true, script: "int(localVariable['url'][7:])"`, "", "ValueError: *** (left out"},
		{`Python Script, pass_through: true, setup: "k = ${LocalVariable.key}", script: "del k; print(k)"`, "", "'k'"},
		{`Python Script, pass_through: true, script: "x = ${LocalVariable.key}; raise ValueError('too late')"`, "", "ValueError: too late"},
		{`Python Script, pass_through: true, script: "int(_input.n)"`, "", "'one'"},
	} {
		declared := ""
		if c.field != "" {
			declared = ", schema: [" + c.field + "]"
		}
		for _, rejecting := range []bool{false, true} {
			if rejecting && c.stage == "Copy" {
				continue
			}
			f, err := flow.Read(strings.NewReader(fmt.Sprintf(`version: 1
parameters: [{name: key, type: SECRET, default: %s}, {name: url, type: VARCHAR, default: "http://${key}"}]
stages:
  read: {type: Sequential File, path: "-"}
  fail: {type: %s}
  write: {type: Sequential File, path: "-"}
links: [{from: read, to: fail}, {from: fail, to: write%s}]`, key, c.stage, declared)), "flow.yaml")
			if err != nil {
				t.Fatal(err)
			}
			var rejects []struct{ RejectReason string }
			if rejecting {
				f.Stages().Get("fail").ConnectOutputTo(f.Add("bad", stages.ToSlice(&rejects))).Kind = link.Reject
			}
			_, err = filetest.Run(t, f, "n,upper\none,"+strings.ToUpper(key)+"\n")
			row, _ := errors.AsType[*runtime.RowError](err)
			shown := fmt.Sprint(err, rejects)
			if row != nil {
				shown += row.Reason + row.Row
			}
			if strings.Contains(strings.ToLower(shown), "qz") || !strings.Contains(shown, c.want) {
				t.Errorf("%s: got %s, want %s and no secret", c.stage, shown, c.want)
			}
		}
	}
}
