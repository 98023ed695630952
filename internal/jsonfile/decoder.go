package jsonfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"unsafe"

	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/internal/text"
)

// decoder parses blocks into a table, on one worker. Its methods take the place
// where something starts, and return the place after it, or failed.
type decoder struct {
	scanner
	format  *Format
	request *tabular.Request
	table   *tabular.Table

	in            *input
	unread        *stretch // what was claimed, until it is read
	afterLast     error    // what ends the reading after the block's records
	root          *key
	unknown       key
	at            int
	line          int64 // of at
	records       [][2]int
	fatal         error
	comma, closes bool // whether a comma may come next, and whether the block ends the array
}

// NewDecoder returns one worker's decoder.
func (f *Format) NewDecoder(t *tabular.Table, r *tabular.Request) tabular.Decoder {
	return &decoder{format: f, request: r, table: t}
}

func (d *decoder) Claim(file io.Closer) (bool, error) {
	in := file.(*input)
	if in != d.in {
		d.in, d.root, d.spread = in, &key{}, in.splitter != nil
	}
	if d.afterLast = nil; in.stretches != nil {
		d.unread = in.stretches.claim()
		return d.unread != nil, nil
	}
	block, err := d.request.NextBlock(d.data, in.next)
	if len(block.Data) == 0 || err != nil {
		return false, err
	}
	d.begin(block, 0)
	return true, nil
}

func (d *decoder) begin(block tabular.Block, at int) {
	d.at, d.line, d.end, d.comma = at, block.Line, len(block.Data), true
	if d.closes = block.Closes; d.closes && block.Data[d.end-1] == ']' {
		d.end--
	}
	d.valid = text.Valid(block.Data[:d.end])
	// Texts that had to be rewritten go after the padding.
	d.data = slices.Grow(append(block.Data[:d.end], padding[:]...), min(d.end, 1<<20))
}

func (d *decoder) Next() error {
	if d.unread != nil {
		block, start, line, err := d.unread.read(d.request.Env.Context(), d.in, d.data)
		d.unread, d.afterLast = nil, err
		d.begin(tabular.Block{Data: block, Line: line}, start)
	}
	t := d.table
	t.Data, d.records = d.data, d.records[:0]
	for !t.Full() && d.skipBetween() {
		start, faults := d.at, len(t.Faults)
		end := d.record(start)
		if end == failed || end-start > d.in.blocks.MaxRecord {
			t.Erase()
			switch t.Faults = t.Faults[:faults]; {
			case t.Crowded():
				return nil
			case end != failed:
				return tabular.At(d.in.name, d.line, tabular.TooLong(d.in.blocks.MaxRecord))
			case d.fatal != nil || d.spread:
				return d.abandon(start)
			}
			t.Fault("", d.explain(start))
			end = start + bytes.IndexByte(d.data[start:], '\n')
		}
		t.Lines, d.records = append(t.Lines, d.line), append(d.records, [2]int{start, end})
		if d.at, d.comma = end, true; d.spread {
			d.line += int64(bytes.Count(d.data[start:end], newline))
		}
	}
	if t.Rows() == 0 {
		return d.afterLast
	}
	return nil
}

// skipBetween moves to the next record, and reports whether there is one.
func (d *decoder) skipBetween() bool {
	for ; d.at < d.end; d.at++ {
		switch c := d.data[d.at]; {
		case c == '\n':
			d.line++
		case c == ',' && d.comma:
			d.comma = false
		case c == 0xef && bytes.HasPrefix(d.data[d.at:], []byte("\ufeff")): // of files that were joined
			d.at += 2
		case c != ' ' && c != '\t' && c != '\r':
			return true
		}
	}
	return false
}

// abandon returns the error for a record whose end cannot be told.
func (d *decoder) abandon(start int) error {
	if d.fatal != nil {
		return tabular.At(d.in.name, d.line, d.fatal)
	}
	line := d.line + int64(bytes.Count(d.data[start:min(d.failedAt, d.end)], newline))
	if d.failedAt >= d.end && !d.closes {
		return tabular.At(d.in.name, line, errors.New("the file is cut short within a record"))
	}
	return tabular.At(d.in.name, line, errors.New(d.explain(start)))
}

func (d *decoder) explain(start int) string {
	rest := d.data[d.failedAt:]
	rest = bytes.TrimRight(rest[:max(bytes.IndexByte(rest, '\n'), 0)], "\r")
	switch {
	case d.wanted == wantUTF8:
		return "the text is not UTF-8; set encoding, such as windows-1252"
	case len(rest) == 0:
		return "the line ends within a record; want " + d.wanted
	case bytes.HasPrefix(rest, []byte("//")) || bytes.HasPrefix(rest, []byte("/*")):
		return fmt.Sprintf("got the comment %s, which JSON does not allow", text.Quote(rest))
	case d.failedAt == start:
		return fmt.Sprintf("got %s, want a JSON object", text.Quote(rest))
	}
	return fmt.Sprintf("invalid JSON: got %s, want %s", text.Quote(rest), d.wanted)
}

func (d *decoder) Record(row int) string {
	return string(bytes.TrimRight(d.data[d.records[row][0]:d.records[row][1]], "\r"))
}

func (d *decoder) record(at int) int {
	var end int
	if d.data[at] == '{' {
		end = d.object(d.root, at)
	} else if end = d.skipValue(at, 0); end != failed {
		d.table.Fault("", fmt.Sprintf("got %s, want a JSON object", text.Quote(d.data[at:end])))
	}
	if end == failed || d.data[end] == '\n' || d.spread {
		return end
	}
	next := d.skipSpace(end)
	if d.data[next] == ',' {
		next = d.skipSpace(next + 1)
	}
	if c := d.data[next]; c != '\n' && c != '{' && c != 0xef {
		return d.fail(next, "the end of the line")
	}
	return end
}

// object is the hot loop. It takes the commonest values itself.
func (d *decoder) object(parent *key, at int) int {
	base, row := unsafe.Pointer(&d.data[0]), d.table.Rows()
	unchecked := highBits * uint64(bit.Of(!d.valid))
	for guess := &parent.first; ; {
		k := guess.to
		if k != nil && guess.starts(unsafe.Add(base, at)) && (guess.size <= stepBytes || guess.endsRight(d.data[at:])) {
			at += guess.size
		} else if first := guess == &parent.first; !first && byteAt(base, at) == '}' {
			return at + 1
		} else if k, at = d.findKey(parent, guess, at, first); k == nil {
			return at
		}
		guess = &k.next
		start, end, kind, next := at, at, tabular.Null, failed
		switch c := byteAt(base, at); {
		case c == '"':
			start, kind = at+1, tabular.Text
			for end = start; ; end += 8 {
				word := wordAt(base, end)
				if stops := specials(word) | word&unchecked; stops != 0 {
					end += firstByte(stops)
					break
				}
			}
			if byteAt(base, end) == '"' {
				next = end + 1
			}
		case c-'1' < 9:
			if end, kind = skipDigits(base, at), k.bare; byteAt(base, end) == '.' && byteAt(base, end+1)-'0' <= 9 {
				end = skipDigits(base, end+1)
			}
			if c := byteAt(base, end); c == ',' || c == '}' {
				next = end
			}
		}
		c := k.column
		switch {
		case next == failed || k.inside || k.counted || k.copies != nil || c != nil && c.Kinds[row] != tabular.Absent:
			if at = d.value(k, at); at == failed {
				return failed
			}
		case c != nil:
			c.Set(row, kind, start, end)
			fallthrough
		default:
			at = next
		}
	}
}

// findKey reads up to the next value, and teaches guess the way. At the object's end it returns no key.
func (d *decoder) findKey(parent *key, guess *step, from int, first bool) (*key, int) {
	start, end, at := d.member(from, first)
	if start == 0 {
		return nil, at
	}
	name := d.data[start:end]
	if d.escaped {
		d.scratch, _ = unescape(d.scratch[:0], name) // a key with half a character matches no field
		name = d.scratch
	}
	k := d.child(parent, name, ".")
	if k == nil {
		return nil, failed
	}
	guess.learn(d.data[from:at], k)
	return k, at
}

// value is the general form for any value.
func (d *decoder) value(k *key, at int) (end int) {
	at = d.skipSpace(at)
	switch c := d.data[at]; {
	case k.inside && c == '{':
		end = d.object(k, at)
	case k.inside && c == '[':
		index := 0
		end = d.items(at, func(at int) int {
			d.scratch = append(strconv.AppendInt(append(d.scratch[:0], '['), int64(index), 10), ']')
			index++
			return d.value(d.child(k, d.scratch, ""), at)
		})
	default:
		if end = d.skipValue(at, 0); end != failed && k.inside && k.column == nil && c != 'n' {
			d.table.Fault(k.path, fmt.Sprintf("got %s, want an object or an array", text.Quote(d.data[at:end])))
		}
	}
	if end != failed && k.column != nil {
		d.store(k, at, end)
	}
	return end
}

func (d *decoder) store(k *key, start, end int) {
	t, kind, raw := d.table, k.bare, d.data[start:end]
	written := len(t.Data)
	switch raw[0] {
	case 'n':
		kind, end = tabular.Null, start
	case '"':
		if kind, start, end = tabular.Text, start+1, end-1; d.escaped {
			var whole bool
			if t.Data, whole = unescape(t.Data, d.data[start:end]); !whole {
				t.Fault(k.column.Name, fmt.Sprintf("got %s, which has half of a surrogate pair", text.Quote(d.data[start:end])))
			}
		}
	case '{', '[':
		kind, t.Data = tabular.Text, compact(t.Data, raw)
	default:
		switch {
		case d.in.paths == nil:
			t.Data = plainly(t.Data, raw)
		case k.whole:
			t.Data = withoutExponent(t.Data, raw)
		case k.counted:
			var ok bool
			if t.Data, ok = appendEpoch(t.Data, raw, d.format.Epoch); !ok {
				t.Fault(k.column.Name, fmt.Sprintf("got %s, want %s since 1970, to the microsecond and in the years 1 to 9999", text.Quote(raw), d.format.Epoch))
			}
			kind = tabular.Typed
		}
	}
	if len(t.Data) > written {
		start, end = written, len(t.Data)
	}
	if k.column.Kinds[t.Rows()] != tabular.Absent {
		t.Fault(k.column.Name, fmt.Sprintf("the record has the key %q twice", k.path))
	}
	k.column.Set(t.Rows(), kind, start, end)
	for _, c := range k.copies {
		c.Set(t.Rows(), kind, start, end)
	}
}

// plainly rewrites -0 and 1e5, which inference would take for codes in a text file.
func plainly(dst, number []byte) []byte {
	if string(number) == "-0" {
		return append(dst, '0')
	}
	if e := bytes.IndexAny(number, "eE") + 1; e > 0 && e < len(number) && number[e]-'0' <= 9 {
		return append(append(append(dst, number[:e]...), '+'), number[e:]...)
	}
	return dst
}

// withoutExponent rewrites a whole number such as 1.0E7, which is how Java writes ten million.
func withoutExponent(dst, number []byte) []byte {
	if e := bytes.IndexAny(number, "eE"); e > 0 && e < 100 && len(number)-e <= len("e+000") {
		if value, ok := new(big.Rat).SetString(string(number)); ok && value.IsInt() && value.Num().BitLen() <= 64 {
			return value.Num().Append(dst, 10)
		}
	}
	return dst
}
