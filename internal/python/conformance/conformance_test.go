package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/lower"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/parser"
	"github.com/penstock-etl/penstock/internal/python/stdlib"
)

var (
	record = flag.Bool("record", false, "replace the recorded results with those of python3")
	files  = flag.String("snippets", "testdata/*.txt", "the files of snippets")
)

const prelude = `
import base64, collections, csv, hashlib, io, itertools, json, math, re, string, time, uuid, decimal
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
def attempt(f, *args):
    try: return f(*args)
    except Exception as e: return type(e).__name__
`

type snippet struct{ source, result string }

func forEachFile(t *testing.T, test func(t *testing.T, path string, snippets []snippet)) {
	paths, err := filepath.Glob(*files)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no snippets in %s: %v", *files, err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var snippets []snippet
		for _, text := range strings.Split("\n"+strings.TrimSpace(string(data)), "\n>>> ")[1:] {
			lines := strings.Split(text, "\n")
			s := snippet{source: lines[0]}
			for lines = lines[1:]; len(lines) > 0 && strings.HasPrefix(lines[0], "... "); lines = lines[1:] {
				s.source += "\n" + lines[0][4:]
			}
			s.result = strings.Join(lines, "\n")
			snippets = append(snippets, s)
		}
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path, snippets) })
	}
}

func TestTheRecordingsAreCPythons(t *testing.T) {
	if version, _ := exec.Command("python3", "--version").Output(); !bytes.HasPrefix(version, []byte("Python 3.11.")) {
		t.Skip("python3 is not installed, or is not 3.11")
	}
	forEachFile(t, func(t *testing.T, path string, snippets []snippet) {
		sources := []string{prelude}
		for _, s := range snippets {
			sources = append(sources, s.source)
		}
		input, _ := json.Marshal(sources)
		cmd := exec.Command("python3", "-B", "testdata/record.py")
		cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
		output, err := cmd.Output()
		var results []string
		if err = errors.Join(err, json.Unmarshal(output, &results)); err != nil {
			t.Fatal(err)
		}
		var recorded strings.Builder
		for i, s := range snippets {
			recorded.WriteString(">>> " + strings.ReplaceAll(s.source, "\n", "\n... ") + "\n" + results[i] + "\n")
			if results[i] != s.result && !*record {
				t.Errorf("%s\nCPython:  %s\nrecorded: %s", s.source, results[i], s.result)
			}
		}
		if *record {
			if err := os.WriteFile(path, []byte(recorded.String()), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// evaluate returns a snippet's result, or the reason why the engine refuses it.
func evaluate(t *testing.T, source string) (result string, refusal error) {
	setup, _ := parser.Parse(prelude)
	body, err := parser.Parse(source)
	if failure, failed := errors.AsType[*parser.Error](err); failed && failure.Unsupported {
		return "", err
	} else if failed {
		return "raises SyntaxError", nil
	}
	if last, ok := body[len(body)-1].(*ast.ExprStmt); ok {
		body[len(body)-1] = &ast.Return{At: last.At, Value: last.Value}
	}
	program, mistakes := lower.Compile(lower.Unit{Setup: setup, Script: body, Builtins: stdlib.Builtins(), Import: stdlib.Import})
	if mistakes != nil {
		if strings.HasPrefix(mistakes[0].Cause.Error(), "SyntaxError") {
			return "raises SyntaxError", nil
		}
		return "", mistakes[0].Cause
	}
	in, printed := py.NewInterp(t.Context()), ""
	defer in.Close()
	in.Print, in.Limits.Steps = func(text string) { printed += text }, 500_000_000
	instance, err := program.Load(in)
	if err != nil {
		t.Fatal(err)
	}
	refusal = in.Run(func() {
		instance.Setup()
		if e := in.Try(func() { result = py.Repr(instance.Script()) }); e != nil {
			result = strings.TrimSpace("raises " + e.Class().Name + ": " + py.ToStr(e))
		}
	})
	if printed != "" {
		result = "prints " + py.Repr(py.Str(printed)) + "\n" + result
	}
	return result, refusal
}

// The snippets in refused.txt are beyond the engine. Of those in any other file it must run 95%.
func TestTheEngineGivesCPythonsAnswerOrRefuses(t *testing.T) {
	forEachFile(t, func(t *testing.T, path string, snippets []snippet) {
		refused, mustRefuse := 0, filepath.Base(path) == "refused.txt"
		for _, s := range snippets {
			switch result, refusal := evaluate(t, s.source); {
			case refusal != nil && strings.Contains(refusal.Error(), "this use of Python"):
				t.Errorf("%s\nmet a fault of the engine: %v", s.source, refusal)
			case refusal != nil:
				if refused++; !mustRefuse {
					t.Logf("%s\nrefused: %v", s.source, refusal)
				}
			case result != s.result || mustRefuse:
				t.Errorf("%s\n got: %s\nwant: %s", s.source, result, s.result)
			}
		}
		t.Logf("%d of %d snippets run", len(snippets)-refused, len(snippets))
		if !mustRefuse && 20*refused > len(snippets) {
			t.Errorf("%d of %d snippets are refused", refused, len(snippets))
		}
	})
}
