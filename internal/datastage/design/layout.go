package design

import (
	"cmp"
	"fmt"
	"slices"
)

// Layout is the format of delimited text, in the terms of Sequential File's
// options. A member is empty if DataStage's settings do not say.
type Layout struct {
	Delimiter, Quote string
	Null             *string
	CRLF             bool
	DecimalSeparator string
	Encoding         string
	// Unquoted names the columns that are written without the quote.
	Unquoted []string
}

var (
	delimiterWords = map[string]string{"comma": ",", "tab": "tab", "\t": "tab", "ws": "space", " ": "space", "null": "\x00"}
	quoteWords     = map[string]string{"double": `"`, "single": "'"}
)

// binaryLayouts lists the properties of records that are not delimited text.
var binaryLayouts = []string{
	"record_length", "record_prefix", "record_format", "prefix", "packed", "binary", "position", "skip", "width",
	"link", "reference", "tagcase", "julian", "days_since", "midnight_seconds", "null_length", "actual_length",
}

// LayoutOf reads a file's format and that of its columns, and returns an error
// for each part that delimited text has no way to say.
func LayoutOf(format Settings, columns []*Column) (l Layout, errs []error) {
	refuse := func(text string, args ...any) { errs = append(errs, fmt.Errorf(text, args...)) }
	l.Delimiter, l.Quote, l.DecimalSeparator = delimiterOf(format), quoteOf(format), format.Text("decimal_separator")
	if l.Delimiter == "none" && len(columns) != 1 {
		refuse("its columns have no delimiter between them")
	}
	if final := format.Text("final_delim", "final_delim_string"); !slices.Contains([]string{"", "end", "none"}, final) {
		refuse("each record ends with the delimiter %q", final)
	}
	for _, end := range format.All("record_delim", "record_delim_string") {
		if l.CRLF = end.Value == "\r\n" || end.Value == "DOS format"; !l.CRLF && !slices.Contains([]string{"", " ", "\n", "UNIX newline", "newline"}, end.Value) {
			refuse("records end with %q, not with a line end", end.Value)
		}
	}
	if format.On("ebcdic") || format.Text("charset") == "ebcdic" {
		l.Encoding = "IBM037"
	}
	l.Null = nullOf(format)
	for i, c := range columns {
		if own := delimiterOf(c.Properties); own != "" && own != l.Delimiter && (i < len(columns)-1 || own != "end" && own != "none") {
			refuse("column %s has a delimiter of its own", c.Name)
		}
		if own := cmp.Or(quoteOf(c.Properties), quoteOf(format), "none"); own == "none" {
			l.Unquoted = append(l.Unquoted, c.Name)
		} else if l.Quote == "" || l.Quote == "none" {
			l.Quote = own
		} else if own != l.Quote {
			refuse("column %s has a quote of its own", c.Name)
		}
		if own := nullOf(c.Properties); own != nil && c.Nullable {
			if l.Null != nil && *l.Null != *own && !everyNullIs(*own, columns) {
				refuse("column %s has a text for NULL of its own", c.Name)
			}
			l.Null = own
		}
	}
	check := func(owner string, properties Settings) {
		for _, name := range binaryLayouts {
			if properties.On(name) {
				refuse("%s has the layout property %s", owner, name)
			}
		}
		if reason := properties.Text(Unreadable); reason != "" {
			refuse("the format of %s cannot be read: %s", owner, reason)
		}
	}
	check("the record", format)
	for _, c := range columns {
		check("column "+c.Name, c.Properties)
	}
	return l, errs
}

func delimiterOf(properties Settings) (delimiter string) {
	for _, s := range properties.All("delim", "delim_string") {
		delimiter = cmp.Or(delimiterWords[s.Value], s.Value, delimiter)
	}
	return delimiter
}

func quoteOf(properties Settings) string {
	return cmp.Or(quoteWords[properties.Text("quote")], properties.Text("quote"))
}

func nullOf(properties Settings) *string {
	if found := properties.All("null_field"); len(found) > 0 {
		return &found[0].Value
	}
	return nil
}

func everyNullIs(text string, columns []*Column) bool {
	return !slices.ContainsFunc(columns, func(c *Column) bool {
		own := nullOf(c.Properties)
		return c.Nullable && (own == nil || *own != text)
	})
}
