package main

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// checkout is the root of the repository, from this package's folder.
const checkout = "../.."

// page is one Markdown file of the manual.
type page struct {
	path           string // from the root of the repository
	blocks         []*block
	links, anchors []string
}

// block is a code block. Its marks follow the language, as in ```yaml file=flow.yaml.
type block struct {
	at, language, text string
	marks              map[string]string
}

// isWhole reports whether the block is all of a flow, job or definition file.
func (b *block) isWhole() bool { return b.language == "yaml" && strings.HasPrefix(b.text, "version:") }

var (
	markPattern = regexp.MustCompile(`(\w+)=(?:"([^"]+)"|(\S+))`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func readManual(t *testing.T) (pages []*page) {
	t.Helper()
	docs, err := filepath.Glob(filepath.Join(checkout, "docs", "*.md"))
	must(t, err)
	for _, path := range append(docs, filepath.Join(checkout, "README.md")) {
		source, err := os.ReadFile(path)
		must(t, err)
		path, err = filepath.Rel(checkout, path)
		must(t, err)
		pages = append(pages, parsePage(path, source))
	}
	return pages
}

func parsePage(path string, source []byte) *page {
	p := &page{path: path}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // the visitor never fails
		if entering {
			p.add(node, source)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func (p *page) add(node ast.Node, source []byte) {
	switch n := node.(type) {
	case *ast.Heading:
		title := strings.ToLower(string(n.Lines().Value(source)))
		p.anchors = append(p.anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-"))
	case *ast.Link:
		p.links = append(p.links, string(n.Destination))
	case *ast.Image:
		p.links = append(p.links, string(n.Destination))
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		line := 1 + bytes.Count(source[:n.Pos()], []byte("\n"))
		b := &block{at: fmt.Sprintf("%s:%d", p.path, line), text: string(n.Lines().Value(source)), marks: map[string]string{}}
		if fenced, ok := n.(*ast.FencedCodeBlock); ok && fenced.Info != nil {
			b.language = string(fenced.Language(source))
			for _, mark := range markPattern.FindAllStringSubmatch(string(fenced.Info.Value(source)), -1) {
				b.marks[mark[1]] = mark[2] + mark[3]
			}
		}
		p.blocks = append(p.blocks, b)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestManualLinks sees that each link within the repository leads somewhere, and that the README leads to each page.
func TestManualLinks(t *testing.T) {
	pages, listed := readManual(t), map[string]bool{"README.md": true}
	for _, p := range pages {
		for _, link := range p.links {
			address, err := url.Parse(link)
			must(t, err)
			if address.IsAbs() {
				continue
			}
			target := p.path
			if address.Path != "" {
				target = filepath.Join(filepath.Dir(p.path), address.Path)
			}
			listed[target] = listed[target] || p.path == "README.md"
			hasAnchor := func(other *page) bool {
				return other.path == target && slices.Contains(other.anchors, address.Fragment)
			}
			if _, err := os.Stat(filepath.Join(checkout, target)); err != nil || address.Fragment != "" && !slices.ContainsFunc(pages, hasAnchor) {
				t.Errorf("%s: the link to %s leads nowhere", p.path, link)
			}
		}
	}
	for _, p := range pages {
		if !listed[p.path] {
			t.Errorf("README.md does not list %s", p.path)
		}
	}
}
