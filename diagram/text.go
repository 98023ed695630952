package diagram

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/penstock-etl/penstock/link"
)

// DOT returns the diagram in Graphviz's language.
func (d *Diagram) DOT() string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)
	label := func(lines ...string) string { return `"` + escape.Replace(strings.Join(lines, "\n")) + `"` }
	styles := map[link.Kind]string{link.Reference: ", style=dotted", link.Reject: ", style=dashed, color=firebrick"}

	var out strings.Builder
	fmt.Fprintf(&out, "digraph %s {\n  rankdir=LR\n  node [shape=box, style=rounded]\n", label(d.Title))
	for i, box := range d.Boxes {
		marked := ""
		if box.Failed {
			marked = ", color=firebrick, penwidth=2"
		}
		fmt.Fprintf(&out, "  n%d [label=%s%s]\n", i, label(box.Lines...), marked)
	}
	for _, arrow := range d.Arrows {
		fmt.Fprintf(&out, "  n%d -> n%d [label=%s%s]\n", arrow.From, arrow.To, label(arrow.Lines...), styles[arrow.Kind])
	}
	return out.String() + "}\n"
}

// Mermaid returns the diagram as a Mermaid flowchart.
func (d *Diagram) Mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	for i, box := range d.Boxes {
		fmt.Fprintf(&out, "  n%d(%s)\n", i, mermaidLabel(box.Lines))
		if box.Failed {
			fmt.Fprintf(&out, "  style n%d stroke:firebrick,stroke-width:2px\n", i)
		}
	}
	for _, arrow := range d.Arrows {
		line := "-->"
		if arrow.Kind == link.Reference || arrow.Kind == link.Reject {
			line = "-.->"
		}
		if len(arrow.Lines) > 0 {
			line += "|" + mermaidLabel(arrow.Lines) + "|"
		}
		fmt.Fprintf(&out, "  n%d %s n%d\n", arrow.From, line, arrow.To)
	}
	return out.String()
}

// mermaidLabel writes as an entity every sign that Mermaid might read as markup.
func mermaidLabel(lines []string) string {
	var out strings.Builder
	for i, line := range lines {
		if i > 0 {
			out.WriteString("<br>")
		}
		for _, r := range line {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,./_", r) {
				out.WriteRune(r)
			} else {
				fmt.Fprintf(&out, "#%d;", r)
			}
		}
	}
	return `"` + out.String() + `"`
}
