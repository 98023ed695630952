package tree

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/penstock-etl/penstock/internal/mistake"
)

// Limits on one document.
const (
	maxDepth = 200
	maxMarks = 1_000_000
	maxNodes = 2_000_000 // counted with aliases expanded
)

// Parse reads one YAML document. The name is for places. Errors are a [mistake.List].
func Parse(name, source string) (root *Node, err error) {
	r := &reader{name: name, anchors: map[string]ast.Node{}}
	defer func() {
		if recover() != nil { // the library panics on some malformed input
			root, err = nil, mistake.List{{At: name, Message: "the file is not valid YAML"}}
		}
	}()
	if !utf8.ValidString(source) {
		return nil, mistake.List{{At: name, Message: "the file is not UTF-8 text"}}
	}
	source = strings.ReplaceAll(source, "\r\n", "\n")
	if countMarks(source) > maxMarks {
		return nil, mistake.List{{At: name, Message: fmt.Sprintf("the file has over %d line ends, list dashes, commas, colons and brackets", maxMarks)}}
	}
	tokens := lexer.Tokenize(source)
	if deep := tooDeep(tokens); deep != nil {
		r.mistakes.Addf(r.at(deep), "values are nested over %d deep", maxDepth)
		return nil, r.mistakes
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, mistake.List{{At: r.at(syntax.GetToken()), Message: syntax.GetMessage() + hint(source, syntax.GetToken())}}
	} else if err != nil {
		return nil, mistake.List{{At: name, Message: err.Error()}}
	}
	root = &Node{At: name}
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.Kind != Null {
			r.mistakes.Addf(r.at(doc.Body.GetToken()), "a second document starts here; want one to a file")
			break
		}
		root = r.node(doc.Body, 0)
	}
	return root, r.mistakes.Err()
}

// countMarks estimates the tokens before the lexer, which takes hundreds of bytes for each, makes them all.
func countMarks(source string) (count int) {
	for _, mark := range []string{"\n", "- ", ",", ":", "[", "]", "{", "}"} {
		count += strings.Count(source, mark)
	}
	return count
}

// tooDeep finds deep nesting before the parser, which is slow on it, does.
func tooDeep(tokens token.Tokens) *token.Token {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			return t
		}
	}
	return nil
}

type reader struct {
	name     string
	anchors  map[string]ast.Node
	nodes    int
	mistakes mistake.List
}

func (r *reader) at(t *token.Token) string {
	if t == nil {
		return r.name
	}
	return r.name + ":" + strconv.Itoa(t.Position.Line)
}

func (r *reader) node(n ast.Node, depth int) *Node {
	if n == nil {
		return &Node{At: r.name}
	}
	node := &Node{At: r.at(n.GetToken())}
	if r.nodes++; r.nodes > maxNodes || depth > maxDepth {
		r.nodes = maxNodes
		r.mistakes.Addf(r.name, "the file has over %d values, or nests them over %d deep", maxNodes, maxDepth)
		return node
	}
	switch n := n.(type) {
	case *ast.NullNode:
		if n.Token.Type != token.ImplicitNullType {
			node.Text = n.Token.Value
		}
	case *ast.StringNode:
		node.Kind, node.Text = Scalar, n.Value
	case *ast.LiteralNode:
		if node.Kind, node.Text = Scalar, n.Value.Value; node.Text == "" {
			r.mistakes.Addf(node.At, "YAML reads %s as the start of a block, and this one is empty; to mean the sign, put it in quotes", n.Start.Value)
		}
	case *ast.SequenceNode:
		node.Kind = List
		for _, item := range n.Values {
			node.Items = append(node.Items, r.node(item, depth+1))
		}
	case *ast.MappingNode:
		r.mapping(node, n.Values, depth)
	case *ast.MappingValueNode:
		r.mapping(node, []*ast.MappingValueNode{n}, depth)
	case *ast.MappingKeyNode:
		return r.node(n.Value, depth+1)
	case *ast.TagNode:
		if n.Start.Value != "!!str" {
			r.mistakes.Addf(node.At, "YAML reads %s as a tag; put a value that starts with ! in quotes", n.Start.Value)
		}
		return r.node(n.Value, depth+1)
	case *ast.AnchorNode:
		r.anchors[n.Name.GetToken().Value] = n.Value
		return r.node(n.Value, depth+1)
	case *ast.AliasNode:
		target, ok := r.anchors[n.Value.GetToken().Value]
		if !ok {
			r.mistakes.Addf(node.At, "YAML reads *%s as an alias; put a value that starts with * in quotes", n.Value.GetToken().Value)
		}
		return r.node(target, depth+1)
	default: // numbers and booleans keep their spelling
		node.Kind, node.Text = Scalar, n.GetToken().Value
	}
	return node
}

func (r *reader) mapping(node *Node, pairs []*ast.MappingValueNode, depth int) {
	node.Kind = Map
	var merged []*Node
	seen := map[string]bool{}
	for _, pair := range pairs {
		value := r.node(pair.Value, depth+1)
		if pair.Key.IsMergeKey() {
			merged = append(merged, mergedMembers(value)...)
			continue
		}
		key := r.node(pair.Key, depth+1)
		if seen[key.Text] {
			r.mistakes.Addf(key.At, "the key %q is given twice", key.Text)
		}
		if value.Kind == Null && value.Text == "" {
			r.checkEmpty(key, pair.Start)
		}
		seen[key.Text] = true
		value.Key, value.At = key.Text, key.At
		node.Items = append(node.Items, value)
	}
	for _, member := range merged {
		if !seen[member.Key] {
			seen[member.Key] = true
			node.Items = append(node.Items, member)
		}
	}
}

// checkEmpty finds the keys that have no value because YAML took it for something else.
func (r *reader) checkEmpty(key *Node, colon *token.Token) {
	if strings.Count(key.Text, ")") > strings.Count(key.Text, "(") {
		r.mistakes.Addf(key.At, "%s", commaHint)
	}
	next := colon.Next
	for next != nil && next.Type == token.ImplicitNullType {
		next = next.Next
	}
	if next != nil && next.Type == token.CommentType && next.Position.Line == colon.Position.Line && !strings.HasPrefix(next.Value, " ") {
		r.mistakes.Addf(key.At, "YAML reads #%s as a comment; put a value that starts with # in quotes", next.Value)
	}
}

// mergedMembers returns what the value of a << key contributes.
func mergedMembers(value *Node) []*Node {
	if value.Kind != List {
		return value.Items
	}
	var members []*Node
	for _, item := range value.Items {
		members = append(members, item.Items...)
	}
	return members
}
