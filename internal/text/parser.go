package text

import (
	"errors"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// Spelling says how a source writes the values of one column. The zero value
// is the canonical form: a decimal point, no grouping and ISO dates.
type Spelling struct {
	// Decimal is the decimal mark, or 0 for a point.
	Decimal byte
	// Thousands may stand between groups of digits. A space stands for any kind of space.
	Thousands rune
	// Layout is the form of dates and times, unless the field has a format of its
	// own. If it has no time of day, one may follow the date in any usual form.
	Layout *Layout
	// Dotted also allows, without a Layout, a date as expressions write it: 2024.01.31.
	Dotted bool
}

func (s Spelling) forField(f *schema.Field) (_ Spelling, err error) {
	if s.Decimal == 0 {
		s.Decimal = '.'
	}
	if f.Format != "" {
		s.Layout, err = CompileLayout(f.Format)
	}
	return s, err
}

// Parser reads the values of one field and holds them to its limits. It is not
// safe for concurrent use.
//
// Spaces around a value are ignored unless the field is text. A NULL takes the
// field's default, or is a fault if the field is not nullable.
type Parser struct {
	field    *schema.Field
	kind     schema.Kind
	size     int
	padded   bool
	spelling Spelling
	standIn  *batch.Column // the field's default

	want, wantSpelled string // the end of a reason, without and with the layout

	reasons []byte // the block that reasons are cut from
	digits  []byte
	roomy   []byte // cells that came without slack
	rows    []int32

	trimmed   []int32 // the bounds of cells without their padding
	ungrouped batch.Column

	vector   *vector
	prepared bool // whether vector was looked for
}

// NewParser returns a parser for a field. It fails if the field's format or
// default is wrong.
func NewParser(f *schema.Field, spelling Spelling) (*Parser, error) {
	spelling, err := spelling.forField(f)
	if err != nil {
		return nil, err
	}
	p := &Parser{field: f, kind: f.Kind(), size: f.Size(), padded: f.Padded(), spelling: spelling}
	if p.kind == schema.KindInvalid {
		return nil, f.Validate()
	}
	if f.Default != nil {
		if p.standIn, err = ParseValue(f, *f.Default); err != nil {
			return nil, fmt.Errorf("default: %w", err)
		}
	}
	return p, nil
}

// ParseValue returns a column with the one value that s spells, in the field's
// format or in the canonical form. The value is never NULL.
func ParseValue(f *schema.Field, s string) (*batch.Column, error) {
	if !utf8.ValidString(s) {
		return nil, fmt.Errorf("got %s, want UTF-8 text", Quote([]byte(s)))
	}
	bare := *f
	bare.Default = nil
	p, err := NewParser(&bare, Spelling{Dotted: true})
	if err != nil {
		return nil, err
	}
	c := batch.NewColumn(p.kind)
	if err = p.Append(c, []byte(s)); err == nil {
		return c, nil
	}
	if f.Format != "" {
		bare.Format = ""
		if c, canonicalErr := ParseValue(&bare, s); canonicalErr == nil {
			return c, nil
		}
	}
	return nil, err
}

// Append adds to dst the value that s spells, or adds nothing and says why.
func (p *Parser) Append(dst *batch.Column, s []byte) error {
	var flaw flaw
	if p.kind.IsVariable() {
		if dst.Data, flaw = p.appendVariable(dst.Data, s); flaw == sound {
			dst.EndValue()
		}
	} else {
		var words [4]uint64
		if words, flaw = p.parseFixed(TrimSpace(s)); flaw == sound {
			appendWords(dst, words)
		}
	}
	if flaw != sound {
		return errors.New(p.reason(s, flaw))
	}
	return nil
}

// FilledBytes returns how many bytes a row of some fields may take even if its cells are empty.
func FilledBytes(fields []*schema.Field) (size int) {
	for _, f := range fields {
		if size += f.Kind().Width(); f.Padded() {
			size += f.Size()
		}
		if f.Default != nil {
			size += len(*f.Default)
		}
	}
	return size
}

// Default returns the field's default as a column of one row, or nil.
func (p *Parser) Default() *batch.Column { return p.standIn }

// Accepts reports whether s spells a value that fits the field.
func (p *Parser) Accepts(s []byte) bool {
	var flaw flaw
	if p.kind.IsVariable() {
		p.digits, flaw = p.appendVariable(p.digits[:0], s)
	} else {
		_, flaw = p.parseFixed(TrimSpace(s))
	}
	return flaw == sound
}

// Parse replaces dst with the values of the cells, and appends to faults one
// for each cell that does not fit. Such a row is left NULL.
func (p *Parser) Parse(dst *batch.Column, cells Cells, faults []batch.Fault) []batch.Fault {
	dst.Reset(p.kind, cells.Len)
	if cells.Len == 0 {
		return faults
	}
	cells.Data = WithSlack(cells.Data, &p.roomy)
	if p.kind.IsVariable() {
		return p.parseVariable(dst, &cells, faults)
	}
	var bad []batch.Fault
	tidy := p.tidy(cells)
	for _, miss := range p.runKernel(dst, tidy.cursor(), p.sift(dst, &tidy)) {
		row := int(miss)
		s := TrimSpace(cells.At(row))
		if len(s) == 0 && cells.EmptyIsNull {
			setWords(dst, row, [4]uint64{})
			dst.SetNull(row)
			continue
		}
		words, flaw := p.parseFixed(s)
		setWords(dst, row, words)
		if flaw != sound {
			faults = append(faults, p.fault(row, cells.At(row), flaw))
			bad = faults[len(faults)-len(bad)-1:]
		}
	}
	if p.standIn != nil || !p.field.Nullable {
		faults = p.replaceNulls(dst, faults)
	}
	for _, fault := range bad {
		dst.SetNull(fault.Row)
	}
	return faults
}

// replaceNulls puts the default in place of each NULL of fixed width, or finds fault with it.
func (p *Parser) replaceNulls(dst *batch.Column, faults []batch.Fault) []batch.Fault {
	for i, valid := range dst.Valid {
		for nulls := ^valid; nulls != 0; nulls &= nulls - 1 {
			switch row := 8*i + bits.TrailingZeros8(nulls); {
			case row >= dst.Len:
			case p.standIn != nil:
				copy(dst.Data[row*p.kind.Width():], p.standIn.Data)
			default:
				faults = append(faults, p.fault(row, nil, null))
			}
		}
	}
	if p.standIn != nil {
		dst.Valid = dst.Valid[:0]
	}
	return faults
}

// runKernel fills those of the listed rows that are spelled in a common way, and
// returns the others, in the same memory.
func (p *Parser) runKernel(dst *batch.Column, cells cursor, rows []int32) []int32 {
	switch rows = p.parseNumerals(dst, cells, rows); p.kind {
	case schema.KindBool:
		return parseBits(batch.Values[uint8](dst), cells, rows)
	case schema.KindInt8, schema.KindUint8:
		return parseIntegers(batch.Values[int8](dst), cells, p.kind, rows)
	case schema.KindInt16, schema.KindUint16:
		return parseIntegers(batch.Values[int16](dst), cells, p.kind, rows)
	case schema.KindInt32, schema.KindUint32:
		return parseIntegers(batch.Values[int32](dst), cells, p.kind, rows)
	case schema.KindInt64, schema.KindUint64:
		return parseIntegers(batch.Values[int64](dst), cells, p.kind, rows)
	case schema.KindFloat32:
		return parseFloats(batch.Values[float32](dst), cells, p.spelling.Decimal, rows)
	case schema.KindFloat64:
		return parseFloats(batch.Values[float64](dst), cells, p.spelling.Decimal, rows)
	case schema.KindDecimal128:
		return p.parseDecimals(batch.Values[batch.Int128](dst), cells, rows)
	case schema.KindDecimal256:
		return p.parseWideDecimals(batch.Values[batch.Int256](dst), cells, rows)
	default:
		return p.parseTemporals(dst, cells, rows)
	}
}

// parseFixed is the general form for kinds of fixed width. It returns the
// value's bits, lowest word first.
func (p *Parser) parseFixed(s []byte) (words [4]uint64, flaw flaw) {
	switch {
	case p.kind == schema.KindBool:
		words[0], flaw = parseBit(s)
	case p.kind.IsFloat():
		words[0], flaw = p.parseFloat(s)
	case p.kind.IsTemporal():
		var value int64
		value, flaw = p.parseTemporal(s)
		words[0] = uint64(value)
	default:
		return p.parseExact(s)
	}
	return words, flaw
}

func setWords(c *batch.Column, row int, words [4]uint64) {
	switch c.Kind.Width() {
	case 1:
		c.Data[row] = uint8(words[0])
	case 2:
		batch.Values[uint16](c)[row] = uint16(words[0])
	case 4:
		batch.Values[uint32](c)[row] = uint32(words[0])
	case 8:
		batch.Values[uint64](c)[row] = words[0]
	case 16:
		batch.Values[batch.Int128](c)[row] = batch.Int128{Lo: words[0], Hi: int64(words[1])}
	default:
		batch.Values[batch.Int256](c)[row] = words
	}
}

func appendWords(c *batch.Column, words [4]uint64) {
	switch c.Kind.Width() {
	case 1:
		batch.Append(c, uint8(words[0]))
	case 2:
		batch.Append(c, uint16(words[0]))
	case 4:
		batch.Append(c, uint32(words[0]))
	case 8:
		batch.Append(c, words[0])
	case 16:
		batch.Append(c, batch.Int128{Lo: words[0], Hi: int64(words[1])})
	default:
		batch.Append(c, batch.Int256(words))
	}
}
