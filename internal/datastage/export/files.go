package export

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/convert"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/schemafile"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

// port returns the settings of a source's output or a target's input, where a file's options belong.
func (c *conversion) port() *design.Settings {
	if len(c.stage.Inputs) > 0 {
		return &c.stage.Inputs[0].Input
	}
	if i := slices.IndexFunc(c.stage.Outputs, func(l *design.Link) bool { return l.Kind != design.Reject }); i >= 0 {
		return &c.stage.Outputs[i].Output
	}
	return &c.stage.Settings
}

var characters = map[string]string{"tab": "\t", `\t`: "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|", `"`: "double", "'": "single"}

// addCharacter writes a delimiter, a quote or a separator.
func addCharacter(to *design.Settings, name, value string) {
	if value = cmp.Or(characters[value], value); name == "delim" && len(value) > 1 && value != "none" {
		name = "delim_string"
	}
	to.Add(name, value)
}

func (c *conversion) layout(to *design.Settings) {
	addCharacter(to, "delim", cmp.Or(c.value("delimiter"), ","))
	addCharacter(to, "quote", cmp.Or(c.value("quote"), `"`))
	c.textForms(to)
}

func (c *conversion) textForms(to *design.Settings) {
	to.Add("final_delim", "end")
	to.Add("null_field", c.value("null_value"))
	if separator := c.value("decimal_separator"); separator != "" {
		addCharacter(to, "decimal_separator", separator)
	}
	for _, name := range []string{"date_format", "timestamp_format"} {
		if codes := c.options.Text(name); codes != "" {
			to.Add(name, design.Tags(codes))
		}
	}
}

// addSchemaLayout adds the options that the stage takes from its schema file.
func (c *conversion) addSchemaLayout() {
	s, _ := c.node.Type.(stages.SequentialFile)
	l, _ := schemafile.Layout(s.SchemaFile) // the flow is valid
	for name, value := range map[string]string{
		"delimiter": strings.TrimPrefix(l.Delimiter, "none"), "quote": l.Quote, "null_value": *cmp.Or(l.Null, new("")),
		"encoding": l.Encoding, "decimal_separator": l.DecimalSeparator,
	} {
		if value != "" && !c.options.Has(name) {
			c.options.Add(name, value)
		}
	}
}

func isFixedWidth(n *plan.Node) bool {
	s, _ := n.Type.(stages.SequentialFile)
	return s.FixedWidth
}

// addPlace writes where a field is in a fixed-width record, and how it is held.
func (c *conversion) addPlace(column *design.Column, f *schema.Field) {
	flags := map[schema.Storage][]string{schema.StoreZoned: {"zoned"}, schema.StorePacked: {"packed"}, schema.StoreBinary: {"binary", "big_endian"}}[f.Storage]
	if f.Storage == schema.StoreZoned {
		flags = append(flags, map[schema.Sign][]string{
			schema.SignLeading: {"leading"}, schema.SignLeadingSeparate: {"leading", "separate"}, schema.SignTrailingSeparate: {"trailing", "separate"},
		}[f.Sign]...)
	}
	for _, name := range flags {
		column.Properties.Add(name, name)
	}
	if f.Start > 0 {
		column.Properties.Add("position", strconv.Itoa(f.Start-1))
	}
	if f.Width > 0 {
		column.Properties.Add("width", strconv.Itoa(f.Width))
	}
	if f.Align != "" || f.ZeroFill || f.Sign == schema.SignNone || f.Kind().IsDecimal() && f.Storage == schema.StoreBinary {
		c.note("", "DataStage aligns, fills and signs column %s in its own way", f.Name)
	}
}

func (c *conversion) sequentialFile() {
	port := c.port()
	c.copyPath(port, "file", "path")
	c.options.All("schema_file")
	header := !c.options.Has("header") || c.options.On("header")
	if c.options.On("fixed_width") {
		header = false
		port.Add("delim", "none")
		port.Add("quote", "none")
		c.copy(port, "record_length", "record_length", "")
		c.textForms(port)
	} else {
		c.addSchemaLayout()
		c.layout(port)
	}
	if !header && len(c.in) == 0 && c.options.Text("skip") == "1" {
		header = true
	} else if c.options.On("skip") {
		c.leaveOut("skip", "only a line of names can be passed over")
	}
	flag(port, "firstLineColumnNames", header)
	c.copy(&c.stage.Settings, "nls_map_name", "encoding", "")
	if len(c.in) > 0 {
		c.textTarget(port)
		return
	}
	port.Add("selection", design.Either(strings.ContainsAny(c.options.Text("path"), "*?["), "filepattern", "file"))
	port.Add("rejects", design.Either(len(c.node.Rejects) > 0, "save", "fail"))
	port.Add("missingFile", design.Either(c.options.On("allow_no_files"), "okay", "error"))
	c.copy(port, "sourceNameField", "file_column", "")
	c.copy(port, "recordNumberField", "line_column", "")
	c.note("", "DataStage reads columns by position, and finds no delimiter or format by itself")
}

func (c *conversion) textTarget(port *design.Settings) {
	port.Add("append-overwrite", design.Either(convert.IsOn(c.byDefault("append")), "append", "overwrite"))
	if c.options.Text("line_end") == "crlf" {
		port.Add("record_delim_string", "\r\n")
	}
	if c.keep("quote_all", "unquoted"); !c.options.On("quote_all") || slices.ContainsFunc(fieldsOf(c.in[0]).Fields, func(f *schema.Field) bool { return f.Kind().IsDecimal() }) {
		c.note("", "DataStage quotes every value, and pads decimals with zeros")
	}
	c.unquoted[c.links[c.in[0]]] = c.options.Values("unquoted")
}

func (c *conversion) parquetFile() {
	c.copyPath(c.port(), "file", "path")
	c.port().Add("file_format", "parquet")
}

func (c *conversion) dataSet() {
	if c.copyPath(c.port(), "dataset", "path"); len(c.in) > 0 {
		c.port().Add("datasetmode", ">| [ds")
	}
}

func (c *conversion) excel() {
	s, port, header := &c.stage.Settings, c.port(), !c.options.Has("header") || c.options.On("header")
	c.copyPath(s, "file_name", "path")
	if len(c.in) > 0 {
		s.Add("write_mode", "1")
		c.copy(port, "write_mode_create_sheet_name", "sheet", "Sheet1")
		port.Add("target_write_mode_create_column_header", design.Either(header, "1", "0"))
		return
	}
	fields, last := fieldsOf(c.out[0]).Fields, ""
	for n := max(len(fields), 1); n > 0; n = (n - 1) / 26 {
		last = string(rune('A'+(n-1)%26)) + last
	}
	skip, _ := strconv.Atoi(c.options.Text("skip")) // a parameter gets a note
	lastRow, areaType := skip+2, "0"
	if row, err := strconv.Atoi(c.options.Text("last_row")); err == nil && row > 0 {
		lastRow, areaType = row, "1"
	}
	port.Add("area_expression", strings.TrimPrefix(fmt.Sprintf("%s!A%d:%s%d", c.value("sheet"), skip+1, last, lastRow), "!"))
	port.Add("area_type", areaType)
	port.Add("source_column_header", design.Either(header, "0", "1"))
	for i, f := range fields {
		mapped := &port.Add("col_map", "").Below
		mapped.Add("datastage_column_name", f.Name)
		cell := &mapped.Add("excel_column", "").Below
		cell.Add("name", "EXL.COLUMN")
		cell.Add("first_row_cell_value", cmp.Or(f.Source, f.Name))
		cell.Add("excel_col_position", "@"+strconv.Itoa(i+1))
	}
	c.note("", "DataStage reads columns by position, from the first")
}

// objectFormats has the types that a connector to a bucket stands for.
var objectFormats = map[string]string{"Sequential File": "csv", "Parquet File": "parquet", "JSON File": "json", "Excel File": "excel"}

func (c *conversion) objectStore() {
	s, format := &c.stage.Settings, objectFormats[c.node.TypeName]
	bucket, file, _ := strings.Cut(strings.TrimPrefix(c.value("path"), "s3://"), "/")
	c.stage.Connection = "s3"
	c.note("path", "pick a connection for the bucket %s", bucket)
	s.Add("bucket", bucket)
	s.Add("file_name", file)
	s.Add("file_format", format)
	if format == "csv" || format == "excel" {
		s.Add("first_line_header", strconv.FormatBool(!c.options.Has("header") || c.options.On("header")))
		c.copy(s, "field_delimiter", "delimiter", "")
		c.copy(s, "sheet_name", "sheet", "")
	}
}

// statements returns an option's SQL. DataStage pastes a parameter's text in, so one that is no number gets quotes.
func (c *conversion) statements(option string) string {
	written := strings.Join(c.values(option), ";\n")
	for _, name := range slices.Compact(slices.Sorted(slices.Values(convert.References(written)))) {
		if v, err := c.node.Variables.Find(name); err != nil || !v.Field.Kind().IsNumber() {
			written = strings.ReplaceAll(written, "#"+name+"#", "'#"+name+"#'")
		}
	}
	return written
}

func (c *conversion) database() {
	s := &c.stage.Settings
	c.stage.Connection = c.options.Text("datastore")
	c.note("datastore", "pick a connection for %s", c.stage.Connection)
	if c.copy(s, "table_name", "table", ""); c.options.On("query") {
		s.Add("select_statement", c.statements("query"))
		s.Add("read_mode", "select")
	}
	for _, when := range []string{"before", "after"} {
		s.Add("before_after."+when, c.statements(when))
	}
	if len(c.in) == 0 {
		return
	}
	mode, action := cmp.Or(strings.ToLower(c.byDefault("mode")), "insert"), design.Either(convert.IsOn(c.byDefault("create")), "create", "append")
	if mode == "replace" {
		mode, action = "insert", map[string]string{"create": "replace", "append": "truncate"}[action]
	}
	s.Add("write_mode", strings.Replace(mode, "insert_new", "insert_new_rows_only", 1))
	s.Add("table_action", action)
	if mode == "insert" {
		c.keep("keys")
	} else {
		s.Add("key_column_names", strings.Join(c.options.Values("keys"), ","))
	}
}
