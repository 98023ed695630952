package parser_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/python/lower"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/parser"
	"github.com/penstock-etl/penstock/internal/python/stdlib"
)

func TestMistakesNameTheirLine(t *testing.T) {
	for source, want := range map[string]string{
		"x = 1\ny = (2,\n3":                "line 2: '(' was never closed",
		"x = [1)":                          "line 1: unmatched ')'",
		"'''a\n\nb''' 1":                   "line 3: invalid syntax: got '1', want the end of the line",
		"if x:\n\ty\n        z":            "line 3: indentation matches no outer level",
		"x\n  y":                           "line 2: unexpected indent",
		"if x:\ny":                         "line 2: expected an indented block",
		"if x\n  y":                        "line 1: invalid syntax: got the end of the line, want ':'",
		"x = “a”":                          "line 1: invalid character '“' (U+201C)",
		"\r\n\r\nx = 'a":                   "line 3: unterminated string literal",
		`"C:\Users"`:                       `line 1: truncated or invalid escape; write \\ for a backslash`,
		"f'''\n{a b}'''":                   "line 2: invalid syntax: got 'b'",
		"f'{}'":                            "line 1: f-string: empty expression not allowed",
		"f() = 1":                          "line 1: cannot assign to this expression",
		"def f(a=1, b): pass":              "line 1: non-default argument follows default argument",
		"try: x\ny":                        "line 2: invalid syntax: got 'y', want 'except' or 'finally'",
		strings.Repeat("(", 1e5):           "was never closed",
		strings.Repeat("-", 1e5) + "1":     "nested too deeply",
		strings.Repeat("a.", 1e5) + "b":    "nested too deeply",
		strings.Repeat("f'{", 1e5):         "nested too deeply",
		strings.Repeat("1 + ", 1e5) + "1":  "nested too deeply",
		strings.Repeat("not ", 1e5) + "ok": "nested too deeply",
	} {
		if _, err := parser.Parse(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", source, err, want)
		}
	}
}

func TestALongScriptIsNotADeepOne(t *testing.T) {
	line := "with a as b:\n  if x.y[0] < -1 + 2: z = [f'{i}' for i in j if k]\n  elif w: pass\n"
	if body, err := parser.Parse(strings.Repeat(line, 3000)); err != nil || len(body) != 3000 {
		t.Errorf("got %d statements and %v", len(body), err)
	}
}

// Any text gives a tree or a mistake on one of its lines, and any tree gives a program or mistakes of the script's.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"import json as j, re\nfrom math import *\nx: int = 0x_1f if a else -1.5e3 ** 2\nreturn [*x, {**y, 1: 2}, {3}]",
		"@d\nclass A(B):\n  def f(self, /, a=1, *b, c, **d) -> int:\n    global g\n    yield from super().f(*b, k=1)",
		"try:\n  with a as (b, *c), d: del e[1:2, ::3], f.g\nexcept (A, B) as e: raise X from e\nelse: assert 1 < 2 is not 3\nfinally: pass",
		"for a, b in (y := z for z in w if z for v in z):\n  while not a: break\n  else: continue\nlambda *a, b=1: {k: v for k in a}",
		"f'{a!r:>{w}} {b=}{{' rb'\\n' b\"\"\"\\x41\\\n\"\"\"; x += '\\u00e9' # c",
	} {
		f.Add(seed)
	}
	builtins := stdlib.Builtins()
	f.Fuzz(func(t *testing.T, source string) {
		body, err := parser.Parse(source)
		if err != nil {
			failure, ok := errors.AsType[*parser.Error](err)
			if !ok || failure.Line < 1 || failure.Line > 1+strings.Count(source, "\n")+strings.Count(source, "\r") {
				t.Fatalf("got %v", err)
			}
			return
		}
		// Within a try, unknown names are no mistake, so more of the tree is compiled.
		guarded, err := parser.Parse("try:\n " + strings.ReplaceAll(source, "\n", "\n ") + "\nexcept: pass")
		if err == nil {
			body = guarded
		}
		_, mistakes := lower.Compile(lower.Unit{Script: body, Builtins: builtins, Import: stdlib.Import})
		for _, m := range mistakes {
			if errors.Is(m.Cause, py.ErrUnsupported) && strings.Contains(m.Cause.Error(), "this script") {
				t.Fatalf("Starlark refused the lowered script: %v", m.Cause)
			}
		}
	})
}
