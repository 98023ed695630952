package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var importLine = regexp.MustCompile(`(?m)^[ \t]+import .*\n`)

// programs is a module outside the checkout with a package for each Go block. Linking is
// slow, so they become one binary, whose argument says which block's main to call.
type programs struct {
	root, dir      string
	packages       map[*block]string
	imports, cases strings.Builder
}

func newPrograms(t *testing.T) *programs {
	root, err := filepath.Abs(checkout)
	must(t, err)
	return &programs{root: root, dir: t.TempDir(), packages: map[*block]string{}}
}

// add takes a block's whole program. An import that stands among its statements moves to the top.
func (p *programs) add(t *testing.T, b *block, source string) {
	name := regexp.MustCompile(`\W`).ReplaceAllString(b.at, "_")
	clause := "package " + name + "\n" + strings.Join(importLine.FindAllString(source, -1), "")
	source = strings.Replace(importLine.ReplaceAllString(source, ""), "package main\n", clause, 1)
	p.write(t, filepath.Join(name, "main.go"), source+"\nvar Main = main\n")
	p.packages[b] = name
	fmt.Fprintf(&p.imports, "import \"manual/%s\"\n", name)
	fmt.Fprintf(&p.cases, "%q: %[1]s.Main,\n", name)
}

func (p *programs) write(t *testing.T, name, content string) {
	path := filepath.Join(p.dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

func (p *programs) build(t *testing.T) {
	p.write(t, "main.go", fmt.Sprintf("package main\nimport \"os\"\n%sfunc main() { map[string]func(){\n%s}[os.Args[1]]() }\n", &p.imports, &p.cases))
	for _, args := range [][]string{{"mod", "init", "manual"}, {"work", "init", ".", p.root}, {"build", "-ldflags=-s -w", "."}} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "GOWORK="+filepath.Join(p.dir, "go.work"))
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, output)
		}
	}
}

func (p *programs) command(b *block) string {
	return fmt.Sprintf("'%s' %s", filepath.Join(p.dir, "manual"), p.packages[b])
}
