// Package python runs users' Python scripts, for the Python Script stage and for job steps.
//
// [Plan] is the stage and [Step] is one run for a job. Both check a [Config], describe it as a
// host.Script, and hand that to one of two engines: package embedded, which needs nothing installed,
// or package cpython. Whatever a script emits goes through the same host.Sink on either.
//
// The embedded engine is made of packages parser and ast (the syntax), lower (its translation for
// Starlark's virtual machine), object (values and built-ins) and stdlib (modules). Package compile
// runs the row scripts that it can a column at a time, and leaves the other rows to that engine.
package python

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/python/cpython"
	"github.com/penstock-etl/penstock/internal/python/embedded"
	"github.com/penstock-etl/penstock/internal/python/host"
	"github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/parser"
	"github.com/penstock-etl/penstock/internal/python/template"
	"github.com/penstock-etl/penstock/stage"
)

// CPython is the name of the engine that runs scripts in Python processes.
const CPython = "cpython"

// Config is the options that a stage and a job step share.
type Config struct {
	// Exactly one of Script, ScriptFile and Template is set.
	Script, ScriptFile, Template string
	Setup                        string
	// Engine is "cpython", or else the embedded one. Python names the former's interpreter.
	Engine, Python string
	// Timeout and MaxSteps bound one run of the script. Zero means the default.
	Timeout  time.Duration
	MaxSteps int64
}

// maxSourceBytes is far above any script that a person wrote.
const maxSourceBytes = 16 << 20

// prepare fills in the sources and variables of a script whose links are set, and returns its engine.
func (c Config) prepare(script *host.Script, variables stage.Variables) (host.Engine, error) {
	var err error
	if err = c.check(); err != nil {
		return nil, err
	}
	if script.Body, err = c.body(); err != nil {
		return nil, err
	}
	script.Setup, script.Timeout, script.MaxSteps = host.Source{Name: "setup", Written: parser.Normalize(c.Setup)}, c.Timeout, c.MaxSteps
	for i, v := range variables {
		attribute := host.AttributeOf(v.Field, v.Value)
		script.Variables = append(script.Variables, host.Variable{Attribute: attribute, Token: fmt.Sprintf("_penstock_variable_%d_", i), Text: attribute.Text(), Secret: v.Field.Secret})
	}
	parsedSetup, setupErr := c.parse(&script.Setup, script.Variables)
	parsedBody, bodyErr := c.parse(&script.Body, script.Variables)
	if err := errors.Join(setupErr, bodyErr); err != nil {
		return nil, err
	}
	usageErr := findUsage(script, parsedSetup && parsedBody)
	if c.Engine == CPython {
		imports := ""
		if c.ScriptFile != "" {
			imports, _ = filepath.Abs(filepath.Dir(c.ScriptFile)) // without it, only the modules beside the script are missed
		}
		return cpython.New(script, c.Python, imports), usageErr
	}
	engine, err := embedded.New(script)
	return engine, errors.Join(err, usageErr)
}

func (c Config) check() error {
	switch given := len(slices.DeleteFunc([]string{c.Script, c.ScriptFile, c.Template}, func(s string) bool { return s == "" })); {
	case given != 1:
		return errors.New("set exactly one of script, script_file and template")
	case c.Python != "" && c.Engine != CPython:
		return errors.New("option python needs engine: cpython")
	case c.MaxSteps != 0 && c.Engine == CPython:
		return errors.New("option max_steps applies to the embedded engine only; use timeout")
	case c.Timeout < 0 || c.MaxSteps < 0:
		return errors.New("timeout and max_steps must be positive")
	}
	return nil
}

func (c Config) body() (host.Source, error) {
	source := host.Source{Name: "script", Written: parser.Normalize(cmp.Or(c.Script, c.Template))}
	if c.Template != "" {
		source.Name = "template"
	}
	if c.ScriptFile != "" {
		if info, err := os.Stat(c.ScriptFile); err == nil && (info.Size() > maxSourceBytes || !info.Mode().IsRegular()) {
			return source, fmt.Errorf("script_file %s: want a file of at most %d MiB", c.ScriptFile, maxSourceBytes>>20)
		}
		data, err := os.ReadFile(c.ScriptFile)
		if err != nil {
			return source, fmt.Errorf("script_file: %w", err)
		}
		if !utf8.Valid(data) {
			return source, fmt.Errorf("script_file %s is not UTF-8; save it in that encoding", c.ScriptFile)
		}
		source = host.Source{Name: filepath.Base(c.ScriptFile), Written: parser.Normalize(string(data))}
		if strings.TrimSpace(source.Written) == "" { // it would emit no row, and so empty the targets
			return source, fmt.Errorf("script_file %s is empty", c.ScriptFile)
		}
	}
	// No Python starts with "<", so a template is understood in whichever option it was put.
	if c.Template != "" || strings.HasPrefix(strings.TrimSpace(source.Written), "<") {
		var err error
		if source.Written, err = template.Translate(source.Written); err != nil {
			return source, fmt.Errorf("%s %w", source.Name, err)
		}
	}
	return source, nil
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\$\{LocalVariable\.([^{}\n]*)\}`) })

// parse sets a source's text and tree. On CPython, which has the last word on syntax, it only
// reports whether there is a tree.
func (c Config) parse(source *host.Source, variables []host.Variable) (parsed bool, err error) {
	var errs []error
	lines := strings.Split(source.Written, "\n")
	for i, line := range lines {
		if !strings.Contains(line, "${") {
			continue
		}
		lines[i] = placeholder().ReplaceAllStringFunc(line, func(found string) string {
			name, known := found[strings.IndexByte(found, '.')+1:len(found)-1], []string(nil)
			for _, v := range variables {
				if known = append(known, v.Name); strings.EqualFold(v.Name, name) {
					return v.Token
				}
			}
			errs = append(errs, fmt.Errorf("%s: %s", source.At(i+1), mistake.Unknown("variable", name, known)))
			return "None"
		})
	}
	source.Text = strings.Join(lines, "\n")
	source.Tree, err = parser.Parse(source.Text)
	switch failure, failed := errors.AsType[*parser.Error](err); {
	case !failed || c.Engine == CPython:
	case failure.Unsupported:
		errs = append(errs, fmt.Errorf("%s: %w", source.At(failure.Line), object.Unsupported("%s", failure.Message)))
	default:
		errs = append(errs, fmt.Errorf("%s: SyntaxError: %s", source.At(failure.Line), failure.Message))
	}
	return err == nil, errors.Join(errs...)
}
