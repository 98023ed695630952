package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/tabular"
)

const whitespace = " \t\r\n"

var newline = []byte("\n")

// splitter finds where records end by counting brackets. It leaves all other
// syntax to the parser.
type splitter struct {
	inArray bool
	// outer is the number of objects around the array.
	outer  int
	closed bool
}

var structural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true}

// cut returns the size of the whole records at the start of data, with the array's end if it is there.
func (s *splitter) cut(data []byte, ended bool) (whole int) {
	depth := 0
	for at := 0; at < len(data); at++ {
		c := data[at]
		switch {
		case !structural[c]:
		case c == '"':
			for at = findSpecial(data, at+1); at < len(data) && data[at] != '"'; at = findSpecial(data, at+1) {
				if data[at] == '\\' {
					at++
				}
			}
		case c == '{' || c == '[':
			depth++
		case depth > 1:
			depth--
		case depth == 1:
			depth, whole = 0, at+1
		default:
			s.closed = s.inArray
			return at + 1
		}
	}
	if ended {
		return len(data)
	}
	return whole
}

// lineCounter counts the line ends that pass through it, and stops at a limit.
type lineCounter struct {
	from        io.Reader
	lines       int64
	size, limit int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.size > c.limit {
		return 0, fmt.Errorf("the text around the array is too long; %w", tabular.ErrTooLong)
	}
	n, err := c.from.Read(p)
	c.lines, c.size = c.lines+int64(bytes.Count(p[:n], newline)), c.size+n
	return n, err
}

// enter moves to the inside of the array that a path of keys leads to.
func (in *input) enter(path string) error {
	counter := &lineCounter{from: in.blocks.From, limit: in.blocks.MaxRecord}
	decoder := json.NewDecoder(counter)
	outer, err := descend(decoder, path)
	if err != nil {
		return fmt.Errorf("%s: records: %w", in.name, describe(err))
	}
	rest, _ := io.ReadAll(decoder.Buffered()) // which is in memory
	in.line += counter.lines - int64(bytes.Count(rest, newline))
	in.splitter, in.blocks.From = &splitter{inArray: true, outer: outer}, io.MultiReader(bytes.NewReader(rest), in.blocks.From)
	return in.blocks.Peek()
}

// descend returns the number of objects that it has entered.
func descend(d *json.Decoder, path string) (outer int, err error) {
	for ; ; outer++ {
		token, err := d.Token()
		switch {
		case err != nil:
			return 0, err
		case path == "" && token == json.Delim('['):
			return outer, nil
		case path == "":
			return 0, errors.New("the key holds no array")
		case token != json.Delim('{'):
			return 0, fmt.Errorf("there is no object to hold the key %q", path)
		}
		if path, err = findKey(d, path); err != nil {
			return 0, err
		}
	}
}

// findKey moves to the value of the key that a path starts with, and returns the rest of the path.
func findKey(d *json.Decoder, path string) (string, error) {
	var others []string
	for {
		token, err := d.Token()
		key, isKey := token.(string)
		if err != nil {
			return "", err
		} else if !isKey {
			return "", fmt.Errorf("there is no key %q among %s", path, header.List(others))
		}
		if rest, ok := strings.CutPrefix(path+".", key+"."); ok {
			return strings.TrimSuffix(rest, "."), nil
		}
		if err := d.Decode(new(json.RawMessage)); err != nil {
			return "", err
		}
		others = append(others, key)
	}
}

// refuseWrapper fails if the file is one object with an array of objects in it,
// of which inference would make one row.
func (in *input) refuseWrapper() error {
	head := in.blocks.Rest
	if in.splitter != nil && in.splitter.inArray {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(head))
	if err := decoder.Decode(new(json.RawMessage)); err == nil && decoder.More() || err != nil && (in.blocks.Ended || !errors.Is(err, io.ErrUnexpectedEOF)) {
		return nil
	}
	decoder = json.NewDecoder(bytes.NewReader(head))
	if token, _ := decoder.Token(); token == json.Delim('{') {
		if path := findRecords(decoder, head, 3); path != "" {
			return fmt.Errorf("%s is one object around an array of objects; set records to %s to read those, or declare a schema to read it as one row", in.name, path)
		}
	}
	return nil
}

// findRecords returns the path to the first array of objects in the object that d has entered, or "".
func findRecords(d *json.Decoder, text []byte, depth int) string {
	for {
		token, _ := d.Token()
		key, isKey := token.(string)
		if !isKey {
			return ""
		}
		switch value := bytes.TrimLeft(text[d.InputOffset():], ":"+whitespace); {
		case bytes.HasPrefix(value, []byte("[")) && bytes.HasPrefix(bytes.TrimLeft(value[1:], whitespace), []byte("{")):
			return key
		case bytes.HasPrefix(value, []byte("{")) && depth > 1:
			_, _ = d.Token() // the brace
			if path := findRecords(d, text, depth-1); path != "" {
				return key + "." + path
			}
		case d.Decode(new(json.RawMessage)) != nil:
			return ""
		}
	}
}

// leave checks what follows the array, as the end of a file whose array is empty.
func (in *input) leave() error {
	opening := strings.NewReader(strings.Repeat(`{"":`, in.splitter.outer) + "[]")
	rest := &lineCounter{from: io.MultiReader(opening, bytes.NewReader(in.blocks.Rest), in.blocks.From), limit: in.blocks.MaxRecord}
	decoder := json.NewDecoder(rest)
	err := decoder.Decode(new(json.RawMessage))
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		} else if _, isSyntax := errors.AsType[*json.SyntaxError](err); err == nil || isSyntax {
			err = errors.New("more text follows the array; want one array in a file")
		}
	}
	return tabular.At(in.name, in.line, describe(err))
}

func describe(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is cut short")
	}
	return err
}
