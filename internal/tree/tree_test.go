package tree

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func same(a, b *Node) bool {
	if a.Kind != b.Kind || a.Key != b.Key || a.Text != b.Text || len(a.Items) != len(b.Items) {
		return false
	}
	for i := range a.Items {
		if !same(a.Items[i], b.Items[i]) {
			return false
		}
	}
	return true
}

// awkward is text made of what YAML gives a meaning to.
var awkward = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"a", "b c", "007", "1.10", "null", "~", "true", " ", "\n", "\t", "\r", ":", "#", "-", "'", `"`, `\`, ",", "[", "]", "{", "}",
	"${x}", "é", "\u00a0", "\u2028", "\x00", "\x7f", "😀", "*", "&", "!", "|", ">", "%", "@", "?", "<<", "---", "...", "=", "(", "$",
}), 0, 6), func(parts []string) string { return strings.Join(parts, "") })

func drawNode(t *rapid.T, kind Kind, depth int) *Node {
	n := &Node{Kind: kind}
	if kind == Scalar {
		n.Text = awkward.Draw(t, "text")
		return n
	}
	for range rapid.IntRange(0, 3).Draw(t, "items") {
		kind := Scalar
		if depth < 3 {
			kind = rapid.SampledFrom([]Kind{Scalar, Scalar, List, Map}).Draw(t, "kind")
		}
		if item := drawNode(t, kind, depth+1); n.Kind == Map {
			n.Put(awkward.Draw(t, "key"), item)
		} else {
			n.Items = append(n.Items, item)
		}
	}
	return n
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	trees := rapid.Custom(func(t *rapid.T) *Node { return drawNode(t, Map, 0) })
	for seed := range 300 {
		root := trees.Example(seed)
		root.Put("version", Text("1"))
		written, err := Format(root)
		if err != nil {
			t.Fatal(err)
		}
		if read, err := Parse("f", string(written)); err != nil || !same(root, read) {
			t.Fatalf("seed %d: error %v in:\n%s", seed, err, written)
		}
	}
}

func TestScalarsKeepTheirSpellingAndPlace(t *testing.T) {
	root, err := Parse("f.yaml", "a: 007\r\nb: &x {c: 1.10}\r\nd:\r\n  <<: *x\r\n  e: 0x1F\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if d := root.Get("d"); root.Get("a").Text != "007" || d.Get("c").Text != "1.10" || d.Get("e").Text != "0x1F" || d.Get("e").At != "f.yaml:5" {
		t.Errorf("got %+v", d.Items)
	}
}

func TestRefusals(t *testing.T) {
	multiplying := "a0: &a0 [x, x]\n"
	for i := 'a'; i < 'z'; i++ {
		previous := map[bool]string{true: "a0", false: string(i - 1)}[i == 'a']
		multiplying += string(i) + ": &" + string(i) + " [*" + previous + ", *" + previous + "]\n"
	}
	for source, want := range map[string]string{
		"a: 1\na: 2\n":                    "f:2:",
		"delimiter: |\nb: 1\n":            "start of a block",
		"null_value: #N/A\nb: 1\n":        "reads #N/A as a comment",
		"comment: #\nb: 1\n":              "reads # as a comment",
		"a: {b: round(p,2)}\n":            "a comma ends a value",
		"a: {b: nvl(s, 'x')}\n":           "a comma ends a value",
		"a:\n\tb: 1\n":                    "not tabs",
		`a: "C:\data"`:                    "for a backslash",
		"path: -\n":                       `write "-" in quotes`,
		"a: {b: ${n}}\n":                  "has ${ in quotes",
		"a: 'x' || s\n":                   "must end there",
		`a: "unit price" * 2`:             "must end there",
		"a: s || 'b: c'\n":                `has ": " in quotes`,
		"a: [1\n":                         "f:1:",
		"a: 1\n---\nb: 2\n":               "a second document",
		"path: *.csv\n":                   "put a value that starts with * in quotes",
		"a: \xff\n":                       "not UTF-8",
		"a: " + strings.Repeat("[", 5000): "nested over 200 deep",
		multiplying:                       "the file has over",
	} {
		if _, err := Parse("f", source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", source, err, want)
		}
	}
}

func TestACommentMayFollowAKey(t *testing.T) {
	if _, err := Parse("f", "a: # later\nb: #first\n  c: 1\nd:\n#e: 2\n"); err != nil {
		t.Error(err)
	}
}
