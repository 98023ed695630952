package convert

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/schema"
)

// isFixedWidth reports whether nothing stands between a file's columns, so that their widths must part them.
func (c *conversion) isFixedWidth() bool {
	return c.typeName == "Sequential File" && c.settings.Text("delim") == "none" && (len(c.columns()) > 1 || c.settings.On("record_length"))
}

// textWidths gives the positions that DataStage allows the types whose text has no length of its own.
var textWidths = map[schema.Kind]int{
	schema.KindInt8: 4, schema.KindInt16: 6, schema.KindInt32: 11, schema.KindInt64: 20, schema.KindBool: 5,
	schema.KindUint8: 3, schema.KindUint16: 5, schema.KindUint32: 10, schema.KindUint64: 20,
	schema.KindFloat32: 15, schema.KindFloat64: 24, schema.KindDate: 10, schema.KindTime: 8, schema.KindTimestamp: 19,
}

// place gives a field its place in a fixed-width record, and returns its width.
func (c *conversion) place(column *design.Column, f *schema.Field) int {
	own := slices.Concat(column.Properties, c.settings)
	binary := own.On("binary") && !column.Properties.On("text")
	width := cmp.Or(f.Length, textWidths[f.Kind()])
	switch kind := f.Kind(); {
	case kind.IsDecimal() && own.On("zoned", "overpunch", "separate"), kind.IsInteger() && column.Properties.On("zoned"):
		f.Storage, width = schema.StoreZoned, f.Size()
		if own.On("separate") {
			f.Sign, width = design.Either(own.On("leading"), schema.SignLeadingSeparate, schema.SignTrailingSeparate), width+1
		} else if own.On("leading") {
			f.Sign = schema.SignLeading
		}
	case kind.IsDecimal() && (binary || own.On("packed")), kind.IsInteger() && column.Properties.On("packed"):
		f.Storage, width = schema.StorePacked, f.Size()/2+1
	case kind.IsDecimal():
		width = f.Size() + len("-.")
	case kind == schema.KindBytes:
		f.Storage = schema.StoreBinary
	case kind.IsInteger() && binary && own.On("big_endian"):
		f.Storage, width = schema.StoreBinary, kind.Width()
	case binary && kind != schema.KindText:
		c.refuse("format", "column %s is binary, and no big-endian integer", f.Name)
	case f.Format != "":
		width = len(f.Format)
		if own.Text("width") == "" && kind != schema.KindDate {
			c.refuse("format", "column %s has a format and no width", f.Name)
		}
	}
	if given, err := strconv.Atoi(column.Properties.Text("width")); err == nil {
		width = given
	}
	if position, err := strconv.Atoi(column.Properties.Text("position")); err == nil {
		f.Start = position + 1
	}
	if f.Width = width; width <= 0 {
		c.refuse("format", "column %s has no width", f.Name)
	}
	for _, name := range []string{"skip", "prefix", "link", "reference", "julian", "days_since", "midnight_seconds", "null_length", design.Unreadable} {
		if own.On(name) {
			c.refuse("format", "column %s has the layout property %s", f.Name, name)
		}
	}
	return width
}

// fixedWidth sets the options of a file whose fields have places.
func (c *conversion) fixedWidth() design.Layout {
	c.settings.All("trailing", "native_endian")
	// Of the rest, only what delimited text also has is left to judge.
	shared := c.settings.All("final_delim", "record_delim", "record_delim_string", "null_field", "ebcdic", "charset", "decimal_separator", "quote")
	l, errs := design.LayoutOf(shared, nil)
	for _, err := range errs {
		c.refuse("format", "%s", err)
	}
	if l.Quote != "" && l.Quote != "none" {
		c.refuse("quote", "fixed-width fields cannot be quoted")
	}
	c.set("fixed_width", true)
	if l.Null != nil {
		c.set("null_value", *l.Null)
	}
	if length := c.settings.Text("record_length"); length != "" && !c.settings.Has("record_delim", "record_delim_string") {
		if _, err := strconv.Atoi(length); err != nil { // the word fixed
			end := 0
			for _, column := range c.columns() {
				f := c.field(column)
				c.textForm(column, f)
				width := c.place(column, f)
				end = max(end, f.Start-1) + width
			}
			length = strconv.Itoa(end)
		}
		c.set("record_length", length)
	}
	c.differs("", "fields are padded with blanks, and a blank field is NULL where it may be")
	return design.Layout{Quote: "none", Null: new(""), Encoding: l.Encoding, CRLF: l.CRLF}
}
