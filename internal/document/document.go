// Package document reads and writes the files that users keep: flows, jobs,
// parameter sets and data definitions.
//
// All are one YAML mapping that starts with a format version and a kind. A file
// of a later version is refused, never read in part.
package document

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/tree"
)

// Version is the format version that this release writes, and the latest it reads.
const Version = 1

// maxSize is far above any real flow, and keeps a data file given by mistake from being parsed.
const maxSize = 16 << 20

// The kinds of document. A file that names none is a flow.
const (
	Flow         = "flow"
	Job          = "job"
	Definition   = "data definition"
	ParameterSet = "parameter set"
)

var kinds = []string{Flow, Job, Definition, ParameterSet}

// Document is one parsed file.
type Document struct {
	Kind string
	// Body is the file's mapping without its version and kind.
	Body *tree.Node
}

// IsFileName reports whether a name ends as a document's file does, which tells
// a path from the name of a subflow or of a definition in a library.
func IsFileName(name string) bool {
	ending := strings.ToLower(filepath.Ext(name))
	return ending == ".yaml" || ending == ".yml"
}

// Stem returns the name of a file without its folder and ending. It names a document that gives no name.
func Stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// Read parses the file at path.
func Read(path string) (*Document, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Parse(path, file)
}

// Decode returns a text as it is or, if it starts with a byte order mark, as UTF-8.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))
}

// Parse parses a document. The name is for places.
func Parse(name string, r io.Reader) (*Document, error) {
	source, err := io.ReadAll(io.LimitReader(Decode(r), maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(source) > maxSize {
		return nil, refuse(name, "the file is over %d MiB, too large for a flow", maxSize>>20)
	}
	root, err := tree.Parse(name, string(source))
	if err != nil {
		return nil, err
	}
	if root.Kind != tree.Map {
		return nil, refuse(root.At, "got %s, want a mapping that starts with version: %d", root.Kind, Version)
	}
	version := root.Get("version")
	if version == nil {
		return nil, refuse(root.At, "the format version is missing; start the file with version: %d", Version)
	}
	if version.Text != strconv.Itoa(Version) {
		return nil, refuse(version.At, "got version %q, but this release of Penstock reads version %d", version.Text, Version)
	}
	doc := &Document{Kind: Flow, Body: root.Without("version", "kind")}
	if kind := root.Get("kind"); kind != nil {
		if doc.Kind = strings.ToLower(kind.Text); !slices.Contains(kinds, doc.Kind) {
			return nil, refuse(kind.At, "%s", mistake.Unknown("kind", kind.Text, kinds))
		}
	} else if root.Get("stages") == nil && root.Get("steps") != nil {
		return nil, refuse(root.At, "a file with steps needs kind: %s", Job)
	} else if root.Get("stages") == nil && root.Get("fields") != nil {
		return nil, refuse(root.At, "a file with fields needs kind: %s", Definition)
	}
	return doc, nil
}

// Expect fails unless the document is of that kind.
func (d *Document) Expect(kind string) error {
	if d.Kind != kind {
		return refuse(d.Body.At, "got kind %q, want %q", d.Kind, kind)
	}
	return nil
}

// ReadKind parses the file at path, and returns its body if it is of that kind.
func ReadKind(path, kind string) (*tree.Node, error) {
	doc, err := Read(path)
	if err != nil {
		return nil, err
	}
	return doc.Body, doc.Expect(kind)
}

func refuse(at, format string, args ...any) error {
	return mistake.List{{At: at, Message: fmt.Sprintf(format, args...)}}
}

// Format writes a body under its version and kind.
func Format(kind string, body *tree.Node) ([]byte, error) {
	root := &tree.Node{Kind: tree.Map}
	root.Put("version", tree.Text(strconv.Itoa(Version)))
	if kind != Flow {
		root.Put("kind", tree.Text(kind))
	}
	root.Items = append(root.Items, body.Items...)
	return tree.Format(root)
}

// Save replaces the file at path with content, whole or not at all.
func Save(path string, content []byte) error {
	staged := commit.New()
	defer staged.Abort()
	file, err := staged.CreateFile(path, false)
	if err != nil {
		return err
	}
	if _, err := file.Write(content); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return staged.Commit(context.Background())
}
