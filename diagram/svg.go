package diagram

import (
	"encoding/xml"
	"fmt"
	"math"
	"strings"

	"github.com/mattn/go-runewidth"
)

// Text is set in a monospaced font, whose width is known without measuring.
const (
	charWidth  = 7.3
	lineHeight = 16
	padding    = 12
	longest    = 40 // characters of a line
)

const svgStyle = `<style>
.penstock { --paper: #fff; --box: #f2f6fa; --ink: #1c2630; --soft: #5b6b7a; --bad: #b3261e; font: 12px ui-monospace, Menlo, Consolas, monospace }
@media (prefers-color-scheme: dark) { .penstock { --paper: #12181e; --box: #1e2933; --ink: #e4ebf1; --soft: #9aabba; --bad: #ff8a80 } }
.penstock rect { fill: var(--paper) }
.penstock .box { fill: var(--box); stroke: var(--soft) }
.penstock .failed { stroke: var(--bad); stroke-width: 3 }
.penstock text { fill: var(--soft); text-anchor: middle; white-space: pre }
.penstock .name { fill: var(--ink); font-weight: bold }
.penstock path { fill: none; stroke: var(--soft); stroke-width: 1.3 }
.penstock .reference { stroke-dasharray: 2 3 }
.penstock .reject { stroke: var(--bad); stroke-dasharray: 6 3 }
.penstock polygon { fill: var(--soft) }
</style>
`

func clip(line string) string { return runewidth.Truncate(line, longest, "…") }

func textSize(lines []string) (width, height float64) {
	for _, line := range lines {
		width = max(width, charWidth*float64(runewidth.StringWidth(clip(line))))
	}
	return width, lineHeight * float64(len(lines))
}

func escapeXML(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // a Builder cannot fail
	return out.String()
}

// SVG returns the diagram as a picture that follows the viewer's light or dark theme.
func (d *Diagram) SVG() string {
	l := d.layOut()
	var out strings.Builder
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" class="penstock" role="img" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f">`+"\n", l.width, l.height)
	fmt.Fprintf(&out, "<title>%s</title>\n%s<rect width=\"100%%\" height=\"100%%\"/>\n", escapeXML(d.Title), svgStyle)
	for i, arrow := range d.Arrows {
		drawArrow(&out, l.routes[i], string(arrow.Kind))
	}
	for i, arrow := range d.Arrows {
		if label := *l.labels[i]; len(arrow.Lines) > 0 {
			label.width -= padding / 2
			drawText(&out, &label, "", arrow.Lines)
		}
	}
	for i, box := range d.Boxes {
		class := "box"
		if box.Failed {
			class += " failed"
		}
		drawText(&out, l.boxes[i], class, box.Lines)
	}
	return out.String() + "</svg>\n"
}

// drawArrow runs straight across each column of a route, and curves only between them, where there is no box.
func drawArrow(out *strings.Builder, route []*place, class string) {
	const head = 7
	first, last := route[0], route[len(route)-1]
	direction := math.Copysign(1, route[1].x-first.x)
	fmt.Fprintf(out, `<path class="%s" d="M%.1f %.1f`, escapeXML(class), first.x+direction*first.width/2, first.y)
	for i, p := range route[1:] {
		from, reach := route[i], p.span/2
		if p == last {
			reach = max(reach, p.width/2+head)
		}
		leave, enter := from.x+direction*from.span/2, p.x-direction*reach
		fmt.Fprintf(out, " H%.1f C%.1f %.1f %.1[2]f %.1[4]f %.1[5]f %.1[4]f", leave, (leave+enter)/2, from.y, p.y, enter)
	}
	x, y := last.x-direction*(last.width/2+head), last.y
	fmt.Fprintf(out, " H%.1f", x)
	fmt.Fprintf(out, `"/><polygon points="%.1f,%.1f %.1f,%.1f %.1f,%.1f"/>`+"\n", x, y-4, x+direction*head, y, x, y+4)
}

// drawText draws lines on a rectangle, which hides the arrow behind a label.
func drawText(out *strings.Builder, p *place, class string, lines []string) {
	fmt.Fprintf(out, `<g><title>%s</title><rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="6"/>`,
		escapeXML(strings.Join(lines, "\n")), class, p.x-p.width/2, p.y-p.height/2, p.width, p.height)
	for i, line := range lines {
		style := ""
		if i == 0 && class != "" {
			style = ` class="name"`
		}
		baseline := p.y + lineHeight*(float64(i)-float64(len(lines)-1)/2) + 4
		fmt.Fprintf(out, `<text%s x="%.1f" y="%.1f">%s</text>`, style, p.x, baseline, escapeXML(clip(line)))
	}
	out.WriteString("</g>\n")
}
