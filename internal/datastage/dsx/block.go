package dsx

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Limits, far above what real exports have.
const (
	maxLine  = 64 << 20
	maxDepth = 16
)

// block is the text between a BEGIN and its END.
type block struct {
	kind string
	// collection is the parent's property that came just before it.
	collection string
	properties map[string]string
	children   []*block
}

func (b *block) text(name string) string { return b.properties[name] }

func (b *block) number(name string) int {
	n, _ := strconv.Atoi(b.text(name)) // a missing number is 0
	return n
}

// members returns the subrecords of a collection.
func (b *block) members(collection string) []*block {
	return slices.DeleteFunc(slices.Clone(b.children), func(child *block) bool { return child.collection != collection })
}

// kept lists the top-level blocks that are read. Of the others, which hold
// compiled code and may be huge, only the identifiers are.
var kept = []string{"HEADER", "DSJOB", "DSSHAREDCONTAINER", "DSTABLEDEFS", "DSPARAMETERSETS"}

const multiline = "=+=+=+="

// parser reads blocks a line at a time.
type parser struct {
	lines  *bufio.Scanner
	number int
	decode func(string) string
}

func newParser(r io.Reader) *parser {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	return &parser{lines: lines, decode: func(s string) string { return s }}
}

func (p *parser) line() (line string, ok bool) {
	p.number++
	ok = p.lines.Scan()
	return p.lines.Text(), ok
}

func (p *parser) errorf(format string, args ...any) error {
	if err := p.lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over %d MiB", p.number, maxLine>>20)
	} else if err != nil {
		return err
	}
	return fmt.Errorf("line %d: %s", p.number, fmt.Sprintf(format, args...))
}

// top returns the next top-level block, or io.EOF.
func (p *parser) top() (*block, error) {
	for {
		line, ok := p.line()
		line = strings.TrimSpace(line)
		if kind, begins := strings.CutPrefix(line, "BEGIN "); begins {
			return p.block(kind, slices.Contains(kept, kind), 0)
		}
		switch {
		case !ok && p.lines.Err() == nil:
			return nil, io.EOF
		case !ok, line != "" && !strings.HasPrefix(line, "COMMENT"):
			return nil, p.errorf("want BEGIN and the name of a block")
		}
	}
}

func (p *parser) block(kind string, keep bool, depth int) (*block, error) {
	if depth > maxDepth {
		return nil, p.errorf("blocks nest over %d deep", maxDepth)
	}
	b, collection := &block{kind: kind, properties: map[string]string{}}, ""
	for {
		line, ok := p.line()
		if !ok {
			return nil, p.errorf("the file ends inside %s; it was cut short", kind)
		}
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name {
		case "":
		case "END":
			if value != kind {
				return nil, p.errorf("got END %s, want END %s", value, kind)
			}
			return b, nil
		case "BEGIN":
			child, err := p.block(value, keep, depth+1)
			if err != nil {
				return nil, err
			}
			child.collection = collection
			b.children = append(b.children, child)
		default:
			if value == multiline {
				value = p.multiline()
			} else {
				value = unescape(value)
			}
			if collection = name; keep || name == "Identifier" {
				b.properties[name] = p.decode(value)
			}
		}
	}
}

func (p *parser) multiline() string {
	var lines []string
	for line, ok := p.line(); ok && strings.TrimSpace(line) != multiline; line, ok = p.line() {
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// unescape reads a quoted value, in which \(1) is a character by its code.
func unescape(quoted string) string {
	rest := strings.TrimSuffix(strings.TrimPrefix(quoted, `"`), `"`)
	var out []byte
	for {
		before, after, found := strings.Cut(rest, `\`)
		if out = append(out, before...); !found || after == "" {
			return string(out)
		}
		digits, _, closed := strings.Cut(after[:min(len(after), len("(10FFFF)"))], ")")
		code, err := strconv.ParseUint(strings.TrimPrefix(digits, "("), 16, 21)
		switch {
		case after[0] != '(' || !closed || err != nil:
			out, rest = append(out, after[0]), after[1:]
			continue
		case code <= 0xff:
			out = append(out, byte(code))
		default:
			out = append(out, string(rune(code))...)
		}
		rest = after[len(digits)+1:]
	}
}
