package template

import (
	"strings"
	"testing"
)

func TestTranslate(t *testing.T) {
	for template, want := range map[string]string{
		`<sync:set attr="a.b:c" value="x'y"/>`:                          `_ctx['a']['b:c'] = "x'y"` + "\n",
		`<SYNC:Set attr="n" value="[a.b]"></sync:set><arc:push/>`:       "output['n'] = _ctx['a']['b']\n_ctx.push(output)\n",
		`<sync:push item="a" link="errors" />`:                          "_ctx.push(_ctx['a'], 'errors')\n",
		"\n<sync:script>\n\n  # c\n  if a < b:\n    x\n  </syncscript>": "\n\n\n# c\nif a < b:\n  x\n",
		`<sync:script language="Python">x = "</a>"</sync:script>`:       "x = \"</a>\"\n",
	} {
		if got, err := Translate(template); got != want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", template, got, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for template, want := range map[string]string{
		"\nplain text":                              `line 2: got "plain text", want <sync:script>`,
		"<sync:script language='python'>x":          "line 1: <sync:script> is never closed",
		"<sync:script language='js'></sync:script>": `got the language "js", want python`,
		"<sync:call op='x'/>":                       "the keyword call is not supported",
		"<sync:set attr='a' value='[b | now()]'/>":  "the formatter in [b | now()] is not supported",
		"<sync:set attr='a' value='[b'/>":           `write \[ for a bracket`,
		"<sync:set attr='a' valu='1'/>":             "set has no parameter valu",
		"<sync:set value='1'/>":                     "set needs attr or copyfrom",
	} {
		if _, err := Translate(template); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", template, err, want)
		}
	}
}
