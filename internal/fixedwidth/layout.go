// Package fixedwidth reads and writes records whose fields each have their own
// place: lines of text, or the unseparated records of a mainframe.
//
// Records are cut as bytes and each field is decoded by itself, so packed and
// binary numbers can lie between EBCDIC texts. Every kind of number is turned
// into its canonical text, and from it, so that package text alone holds values
// to their fields.
package fixedwidth

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/encoding"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/schema"
)

// Options is what a stage says of its records.
type Options struct {
	// RecordLength is the bytes of a record, or 0 if records are lines.
	RecordLength int
	// Unit is "bytes", "characters" or empty.
	Unit string
	// Encoding is nil for UTF-8.
	Encoding encoding.Encoding
	// Null, if set, is the text of a NULL.
	Null     *string
	Spelling spelling.Given
}

// Layout is the places of a schema's fields.
type Layout struct {
	Options
	slots []slot
	// size is where the last field ends.
	size int
	// picks says that some field has a start, so the fields need not be all of a line.
	picks   bool
	charset *charset
}

// slot is the place of one field.
type slot struct {
	*schema.Field
	kind       schema.Kind
	start, end int
	padded     bool
	storage    schema.Storage
	sign       schema.Sign
	right      bool // whether a text keeps to the right
}

func (s *slot) isText() bool { return s.storage == schema.StoreText }

// isRaw reports whether the field's bytes are not characters.
func (s *slot) isRaw() bool {
	return s.storage == schema.StorePacked || s.storage == schema.StoreBinary
}

// NewLayout places the fields, or returns every mistake in their layout.
func NewLayout(s *schema.Schema, options Options) (*Layout, error) {
	l := &Layout{Options: options, charset: newCharset(options.Encoding)}
	var mistakes mistake.List
	at := 0
	for _, f := range s.Fields {
		place := slot{Field: f, kind: f.Kind(), padded: f.Padded(), storage: cmp.Or(f.Storage, schema.StoreText), sign: cmp.Or(f.Sign, schema.SignTrailing)}
		if f.Unsigned && f.Sign == "" {
			place.sign = schema.SignNone
		}
		if place.right = f.Align == "right" || f.Align == "" && f.Kind().IsNumber(); f.Start > 0 {
			at, l.picks = f.Start-1, true
		}
		width := cmp.Or(f.Width, place.usualWidth(options.Spelling))
		mistakes.Absorb(f.At, "field "+f.Name+": ", place.check(width))
		place.start, place.end = at, at+width
		l.slots, l.size, at = append(l.slots, place), max(l.size, place.end), place.end
	}
	switch {
	case len(mistakes) > 0:
	case l.RecordLength == 0 && slices.ContainsFunc(l.slots, func(s slot) bool { return s.isRaw() }):
		mistakes.Addf("", "packed and binary fields may hold any byte, so line ends cannot part their records; set record_length (the fields take %d bytes)", l.size)
	case l.RecordLength != 0 && l.RecordLength < l.size || l.RecordLength > schema.MaxFixedLength:
		mistakes.Addf("", "record_length: got %d, want at least the %d bytes that the fields take, and at most %d", l.RecordLength, l.size, schema.MaxFixedLength)
	case l.RecordLength != 0 && l.charset.wide:
		mistakes.Addf("", "encoding: fixed-width records in %s must be lines", l.Encoding)
	}
	return l, mistakes.Err()
}

// usualWidth returns the width that the field's type implies, or 0.
func (s *slot) usualWidth(given spelling.Given) int {
	kind, digits := s.Kind(), s.Length
	switch {
	case kind == schema.KindText, kind == schema.KindBytes && s.storage == schema.StoreBinary:
		return s.Size()
	case kind == schema.KindBytes:
		return 2 * s.Size()
	case kind == schema.KindBool:
		return 1
	case kind == schema.KindDate && s.Format == "" && given.Date == nil:
		return len("YYYY-MM-DD")
	case kind.IsInteger() && s.storage == schema.StoreBinary:
		return kind.Width()
	case !kind.IsDecimal() || digits == 0 || s.isText():
		return 0
	case s.storage == schema.StorePacked:
		return digits/2 + 1
	case s.storage == schema.StoreZoned && (s.sign == schema.SignLeadingSeparate || s.sign == schema.SignTrailingSeparate):
		return digits + 1
	case s.storage == schema.StoreZoned:
		return digits
	case digits <= 4:
		return 2
	case digits <= 9:
		return 4
	}
	return 8
}

func (s *slot) check(width int) error {
	kind := s.Kind()
	exact := kind.IsInteger() || kind.IsDecimal()
	switch {
	case !s.isText() && !exact && (kind != schema.KindBytes || s.storage != schema.StoreBinary):
		return fmt.Errorf("storage %s is for integers and decimals, not %s", s.storage, s.TypeName())
	case width == 0:
		return errors.New("it needs a width in a fixed-width record")
	case exact && s.storage == schema.StoreBinary && width > 8:
		return fmt.Errorf("got width %d, want at most 8 bytes for a binary number", width)
	case s.Sign != "" && s.isText(), s.Sign != "" && s.Sign != schema.SignNone && s.Sign != schema.SignTrailing && s.isRaw():
		return fmt.Errorf("sign %s needs storage zoned", s.Sign)
	}
	return nil
}
