package diagram

import (
	"encoding/xml"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
)

const markup = `<b>"x" & \N|`

func sample() *Diagram {
	f := flow.New("sample")
	read := f.AddStage("Sequential File", markup)
	read.ConnectOutputTo(f.AddStage("Copy", "copy"))
	read.ConnectOutputTo(f.AddStage("Copy", "bad")).Reject().SetName("rejects")
	return OfFlow(f)
}

func TestTextFormats(t *testing.T) {
	for got, want := range map[string]string{
		sample().DOT(): `digraph "sample" {
  rankdir=LR
  node [shape=box, style=rounded]
  n0 [label="<b>\"x\" &amp; \\N|\nSequential File"]
  n1 [label="copy\nCopy"]
  n2 [label="bad\nCopy"]
  n0 -> n1 [label="Link_1"]
  n0 -> n2 [label="rejects", style=dashed, color=firebrick]
}
`,
		sample().Mermaid(): `flowchart LR
  n0("#60;b#62;#34;x#34; #38; #92;N#124;<br>Sequential File")
  n1("copy<br>Copy")
  n2("bad<br>Copy")
  n0 -->|"Link_1"| n1
  n0 -.->|"rejects"| n2
`,
	} {
		if got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}

func TestSVGKeepsMarkupAsText(t *testing.T) {
	var picture struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(sample().SVG()), &picture); err != nil || !slices.Contains(picture.Texts, markup) {
		t.Errorf("got %q, error %v", picture.Texts, err)
	}
}

func TestNothingOverlapsInAnyGraph(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		d := &Diagram{}
		for range 1 + random.IntN(12) {
			d.Boxes = append(d.Boxes, Box{Lines: []string{strings.Repeat("x", 1+random.IntN(60))}})
		}
		for range random.IntN(16) { // loops and doubled arrows included
			d.Arrows = append(d.Arrows, Arrow{From: random.IntN(len(d.Boxes)), To: random.IntN(len(d.Boxes)), Lines: []string{"label"}})
		}
		l := d.layOut()
		places := slices.Concat(l.boxes, l.labels)
		for i, a := range places {
			if a.x < a.width/2 || a.x+a.width/2 > l.width || a.y < a.height/2 || a.y+a.height/2 > l.height {
				t.Fatalf("seed %d: place %d is outside the picture", seed, i)
			}
			for _, b := range places[:i] {
				if math.Abs(a.x-b.x) < (a.width+b.width)/2 && math.Abs(a.y-b.y) < (a.height+b.height)/2 {
					t.Fatalf("seed %d: place %d overlaps another", seed, i)
				}
			}
		}
	}
}

func TestAJobBranchesAndLoops(t *testing.T) {
	j := flow.NewJob("j").Add(flow.While("1 = 0", flow.If("2 = 0", flow.Script("print(1);").SetName("say"))))
	want := `flowchart LR
  n0("start")
  n1("1 #61; 0<br>while")
  n2("2 #61; 0<br>if")
  n3("say<br>script")
  n4("end")
  n0 --> n1
  n1 -->|"do"| n2
  n2 -->|"then"| n3
  n3 --> n1
  n2 -->|"else"| n1
  n1 -->|"done"| n4
`
	if got := OfJob(j).Mermaid(); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestAParallelWithNoBranchesLeavesNoGap(t *testing.T) {
	want := "flowchart LR\n  n0(\"start\")\n  n1(\"end\")\n  n0 --> n1\n"
	if got := OfJob(flow.NewJob("j").Add(flow.Parallel())).Mermaid(); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestALinkToAnUnknownStageIsDrawn(t *testing.T) {
	f, err := flow.Read(strings.NewReader("version: 1\nstages: {a: {type: Copy}}\nlinks: [{from: a, to: b}]"), "f.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want := `flowchart LR
  n0("a<br>Copy")
  n1("b<br>no such stage")
  style n1 stroke:firebrick,stroke-width:2px
  n0 -->|"Link_1"| n1
`
	if got := OfFlow(f).Mermaid(); got != want {
		t.Errorf("got:\n%s", got)
	}
}
