package tree

import (
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/token"
)

const commaHint = "inside { } or [ ] a comma ends a value; put a value that has one in double quotes"

// pitfalls are the lines that people write and YAML refuses, each with its cure. The first that matches counts.
var pitfalls = []struct{ line, cure string }{
	{`^ *\t`, "indent with spaces, not tabs"},
	{`"[^"]*\\[^"\\nt]`, `inside double quotes write \\ for a backslash, or use single quotes`},
	{`: +-\s*($|[,}])`, `write "-" in quotes`},
	{`[{\[].*[ \[][^\s"']*\$\{`, "inside { } or [ ], put a value that has ${ in quotes"},
	{`: +('[^']*'|"[^"]*") *[^\s,}\]#']`, "a value that starts with a quote must end there; put the whole of it in the other kind of quotes, or on its own line after |"},
	{`[{\[].*\([^)]*,`, commaHint},
	{`^[^{]*: .*: `, `put a value that has ": " in quotes, or on its own line after |`},
}

// hint ends the message about a syntax error, if its line has a known pitfall.
func hint(source string, at *token.Token) string {
	lines := strings.Split(source, "\n")
	if at == nil || at.Position.Line < 1 || at.Position.Line > len(lines) {
		return ""
	}
	for _, p := range pitfalls {
		if regexp.MustCompile(p.line).MatchString(lines[at.Position.Line-1]) {
			return " (" + p.cure + ")"
		}
	}
	return ""
}
