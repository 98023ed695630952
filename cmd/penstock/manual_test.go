package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// slot is the line of a fixture that a block takes the place of.
var slot = regexp.MustCompile(`(?m)^([ \t]*)<<block>>\n`)

// TestManual follows each page of the manual from top to bottom, in a folder of its own.
// docs/contributing.md says what is done with each kind of block.
func TestManual(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil || testing.Short() {
		t.Skip("it needs a POSIX shell, and builds a program")
	}
	var readers []*reader
	programs := newPrograms(t)
	for _, p := range readManual(t) {
		if len(p.blocks) > 0 {
			readers = append(readers, newReader(t, p, programs))
		}
	}
	programs.build(t)
	for _, r := range readers {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			r.follow(t)
		})
	}
}

// reader does what one page says.
type reader struct {
	*page
	name, dir string
	fixtures  *txtar.Archive
	programs  *programs
}

// newReader reads a page's fixtures, and hands its Go to the one build of all pages.
func newReader(t *testing.T, p *page, programs *programs) *reader {
	r := &reader{page: p, name: strings.TrimSuffix(filepath.Base(p.path), ".md"), programs: programs}
	source, err := os.ReadFile(filepath.Join("testdata", "manual", r.name+".txtar"))
	if !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	r.fixtures = txtar.Parse(source)
	for _, b := range p.blocks {
		if name := b.marks["run"]; filepath.Ext(name) == ".go" {
			programs.add(t, b, r.complete(b, name))
		}
	}
	return r
}

func (r *reader) fixture(name string) (content string, found bool) {
	if i := slices.IndexFunc(r.fixtures.Files, func(f txtar.File) bool { return f.Name == name }); i >= 0 {
		return string(r.fixtures.Files[i].Data), true
	}
	return "", false
}

// complete puts a fragment into the slot of the fixture of that name, if there is one.
func (r *reader) complete(b *block, name string) string {
	frame, _ := r.fixture(name)
	at := slot.FindStringSubmatchIndex(frame)
	if at == nil || b.isWhole() {
		return b.text
	}
	whole := frame[:at[0]]
	for line := range strings.Lines(b.text) {
		whole += frame[at[2]:at[3]] + line
	}
	return whole + frame[at[1]:]
}

func (r *reader) follow(t *testing.T) {
	r.dir = t.TempDir()
	for _, f := range r.fixtures.Files {
		r.save(t, f.Name, string(f.Data))
	}
	r.shell(t, "the fixtures of "+r.path, string(r.fixtures.Comment))
	for _, b := range r.blocks {
		r.do(t, b)
	}
}

func (r *reader) do(t *testing.T, b *block) {
	switch {
	case b.marks["skip"] != "" || b.marks["ci"] != "" && os.Getenv("PENSTOCK_REQUIRE_SERVERS") == "":
		t.Logf("%s: not run: %s", b.at, cmp.Or(b.marks["skip"], b.marks["ci"]))
	case b.marks["file"] != "":
		name := b.marks["file"]
		if !slices.ContainsFunc(r.blocks, func(other *block) bool { return other != b && strings.Contains(other.text, name) }) {
			t.Errorf("%s: no other block uses %s", b.at, name)
		}
		r.save(t, name, r.complete(b, name))
	case b.marks["run"] != "":
		r.run(t, b, b.marks["run"])
	case b.isWhole():
		r.run(t, b, "flow.yaml")
	case b.language == "sh":
		r.shell(t, b.at, b.text)
	case b.language == "console" && strings.HasPrefix(b.text, "$ "):
		r.console(t, b)
	default:
		t.Errorf("%s: nothing checks this block; docs/contributing.md says how to mark it", b.at)
	}
}

func (r *reader) save(t *testing.T, name, content string) {
	path := filepath.Join(r.dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

// run saves a block and runs it. Then the fixture NAME.out, if there is one, is what it must have printed.
func (r *reader) run(t *testing.T, b *block, name string) {
	r.save(t, name, r.complete(b, name))
	script := "penstock run --quiet " + name
	if filepath.Ext(name) == ".go" {
		script = r.programs.command(b)
	}
	got := r.shell(t, b.at, script)
	if want, found := r.fixture(name + ".out"); found {
		compare(t, b.at, got, want)
	}
}

// shell runs commands that must succeed, and returns what they printed.
func (r *reader) shell(t *testing.T, at, script string) string {
	output, err := r.execute(t, script)
	if err != nil {
		t.Fatalf("%s: %v\n%s", at, err, output)
	}
	return output
}

// console runs each line that starts with "$ ". It must print the lines below it, and may fail only if there are some.
func (r *reader) console(t *testing.T, b *block) {
	for _, exchange := range regexp.MustCompile(`(?m)^\$ `).Split(b.text, -1)[1:] {
		command, want, _ := strings.Cut(exchange, "\n")
		got, err := r.execute(t, command)
		if err != nil && strings.Trim(want, ".\n") == "" {
			t.Fatalf("%s: %s: %v\n%s", b.at, command, err, got)
		}
		compare(t, b.at+": "+command, got, want)
	}
}

func (r *reader) execute(t *testing.T, script string) (string, error) {
	// The manual's name for the checkout. Under its real path, Go need not compile it again.
	script = strings.ReplaceAll(script, "../penstock", "'"+r.programs.root+"'")
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "LC_COLLATE=C")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// compare lets "..." stand for any text, and a duration for any other.
func compare(t *testing.T, at, got, want string) {
	duration := regexp.MustCompile(`\b([\d.]+(ns|µs|ms|s|m))+\b`)
	pattern := strings.ReplaceAll(regexp.QuoteMeta(duration.ReplaceAllString(want, "0s")), `\.\.\.`, "(?s:.*)")
	if !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(duration.ReplaceAllString(got, "0s")) {
		t.Errorf("%s: got\n%swant\n%s", at, got, want)
	}
}
