package tree

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/penstock-etl/penstock/internal/mistake"
)

// Format writes a mapping as YAML in the layout that people give flow files:
// short members on one line, scripts as blocks, and quotes only where needed.
// It refuses a [Native] node.
func Format(root *Node) ([]byte, error) {
	var mistakes mistake.List
	root.Walk(func(n *Node) {
		if n.Kind == Native {
			mistakes.Addf(n.At, "cannot save %s: a %T exists only in Go", cmp.Or(n.Key, "a value"), n.Value)
		}
	})
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	var w writer
	w.members(root, "", "")
	return []byte(w.String()), nil
}

type writer struct{ strings.Builder }

// members writes a mapping or list a member a line. The first line starts with
// lead, which may hold a list's dash, and the others with indent.
func (w *writer) members(n *Node, lead, indent string) {
	for _, item := range n.Items {
		head := lead + "-"
		if n.Kind == Map {
			head = lead + scalar(item.Key, false) + ":"
		}
		w.member(item, head, indent+"  ", n.Kind == List)
		lead = indent
	}
}

func (w *writer) member(n *Node, head, indent string, inList bool) {
	const width = 100
	topLevel := len(indent) == 2
	switch line, ok := oneLine(n); {
	case n.Kind == Null:
		w.WriteString(head + " " + cmp.Or(n.Text, "~") + "\n")
	case n.Kind == Scalar && fitsBlock(n.Text):
		w.block(n.Text, head, indent)
	case n.Kind == Scalar:
		w.WriteString(head + " " + scalar(n.Text, false) + "\n")
	case len(n.Items) == 0 || ok && !topLevel && len(head)+len(line) < width:
		w.WriteString(head + " " + line + "\n")
	case inList && n.Kind == Map:
		w.members(n, head+" ", indent)
	default:
		w.WriteString(head + "\n")
		w.members(n, indent, indent)
	}
}

func (w *writer) block(text, head, indent string) {
	body, endsLine := strings.CutSuffix(text, "\n")
	if endsLine {
		w.WriteString(head + " |\n")
	} else {
		w.WriteString(head + " |-\n")
	}
	for line := range strings.SplitSeq(body, "\n") {
		if line != "" {
			w.WriteString(indent + line)
		}
		w.WriteByte('\n')
	}
}

// oneLine writes a mapping or list in brackets, and reports whether that reads well.
func oneLine(n *Node) (line string, readable bool) {
	switch n.Kind {
	case Null:
		return cmp.Or(n.Text, "~"), true
	case Scalar:
		return scalar(n.Text, true), !strings.Contains(n.Text, "\n") && isPlain(n.Text, true) == isPlain(n.Text, false) ||
			strings.Contains(n.Text, "${") && !strings.Contains(n.Text, " ")
	}
	parts := make([]string, len(n.Items))
	readable = true
	for i, item := range n.Items {
		part, ok := oneLine(item)
		readable = readable && ok && item.Kind != Map && (n.Kind == Map || !strings.Contains(part, " "))
		if n.Kind == Map {
			part = scalar(item.Key, true) + ": " + part
		}
		parts[i] = part
	}
	if n.Kind == List {
		return "[" + strings.Join(parts, ", ") + "]", readable
	}
	return "{" + strings.Join(parts, ", ") + "}", readable
}

func scalar(text string, inBrackets bool) string {
	switch {
	case isPlain(text, inBrackets):
		return text
	case isPrintable(text) && strings.ContainsAny(text, `"\`):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}

func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

// isPlain reports whether text reads back the same without quotes.
func isPlain(text string, inBrackets bool) bool {
	if text == "" || !isPrintable(text) || strings.EqualFold(text, "null") ||
		strings.ContainsAny(text, "#{}[]") || inBrackets && strings.ContainsAny(text, ",:?") {
		return false
	}
	first := []rune(text)[0]
	startsWell := unicode.IsLetter(first) || unicode.IsDigit(first) || strings.ContainsRune("_/$(", first)
	return startsWell && !strings.Contains(text+" ", ": ") && !strings.HasSuffix(text, " ") && !strings.Contains(text, "<<")
}

// fitsBlock reports whether text reads back the same from a literal block.
func fitsBlock(text string) bool {
	body := strings.TrimSuffix(text, "\n")
	return strings.Contains(text, "\n") && body != "" && isPrintable(strings.ReplaceAll(text, "\n", "")) &&
		body == strings.TrimSpace(body) && !strings.Contains(body, " \n")
}
