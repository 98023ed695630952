package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/dialect"
	"github.com/penstock-etl/penstock/internal/delimited"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/schema"
)

// isSource reports whether a file or database stage reads. It refuses one that does neither or both.
func (c *conversion) isSource() bool {
	if len(c.in)+len(c.out) != 1 {
		c.refuse("", "it has %d input and %d output links; use a stage for each", len(c.in), len(c.out))
	}
	return len(c.in) == 0
}

// dataFile is a file as a stage of DataStage names it.
type dataFile struct {
	path, stage string
	written     bool
}

// dataPath converts the path of a stage's file. It refuses one that would become
// the same as another of the job's, so that a target never replaces a source.
func (c *conversion) dataPath(written string) string {
	moved := c.scope.path(c.withoutSecret("file", written))
	if c.project.files == "" || moved == "" {
		return moved
	}
	top, key := c.scope.top, strings.ToLower(moved)
	if top.moved == nil {
		top.moved = map[string][]dataFile{}
	}
	own := dataFile{strings.ToLower(strings.ReplaceAll(written, `\`, "/")), c.prefix + c.name, len(c.in) > 0}
	for _, other := range top.moved[key] {
		if other.path != own.path && (own.written || other.written) {
			c.refuse("file", "in one folder, its file and that of stage %s would be the same; rename one", other.stage)
		} else if other.path != own.path {
			c.differs("file", "in one folder, it reads the same file as stage %s", other.stage)
		}
	}
	top.moved[key] = append(top.moved[key], own)
	return moved
}

// columns returns those that a file or database stage reads or writes.
func (c *conversion) columns() []*design.Column {
	if len(c.in) > 0 {
		return c.in[0].design.Columns
	}
	return c.outputColumns()
}

// layout sets the options of delimited text. The delimiter is left unsaid if it is the usual one.
func (c *conversion) layout(columns []*design.Column, usualDelimiter string) design.Layout {
	l, errs := design.LayoutOf(c.settings, columns)
	for _, err := range errs {
		c.refuse("format", "%s", err)
	}
	c.settings.All("padchar", "max_width", "fill", "text", "ascii", "stripbom", "round", "decimal_rounding")
	l.Quote = cmp.Or(l.Quote, "none")
	if l.Delimiter == "none" { // the whole line is one cell, and text has no unit separator
		l.Delimiter = "\x1f"
	}
	if delimiter := c.scope.expand(cmp.Or(l.Delimiter, ",")); delimiter != usualDelimiter {
		c.set("delimiter", delimiter)
	}
	if l.Quote != `"` {
		c.set("quote", l.Quote)
	}
	if l.Null != nil && *l.Null != "" {
		c.set("null_value", c.scope.expand(*l.Null))
	}
	l.DecimalSeparator = cmp.Or(l.DecimalSeparator, c.root.Settings.Text("decimal_separator"))
	c.set("decimal_separator", l.DecimalSeparator)
	return l
}

// readAs makes a field read text as DataStage's import does.
func (c *conversion) readAs(column *design.Column, f *schema.Field) bool {
	c.textForm(column, f)
	if c.isFixedWidth() {
		c.place(column, f)
	}
	if f.Kind().IsDecimal() {
		f.Rounding = cmp.Or(roundingOf(column.Properties), roundingOf(c.settings), design.Either(c.isOurs(), "", schema.TowardZero))
	}
	if column.Properties.Has("default") {
		c.differs(f.Name, "a value that cannot be read is rejected, not replaced by the column's default")
	}
	return true
}

func (c *conversion) textForm(column *design.Column, f *schema.Field) {
	file := slices.Concat(c.settings, c.root.Settings)
	if c.isOurs() && len(c.in) == 0 {
		file = c.settings.All("time_format") // the others are options
	}
	if err := column.ApplyFormat(f, file); err != nil {
		c.refuse("format", "%s", err)
	} else if design.HasShortYear(f.Format) && len(c.in) == 0 {
		c.differs(f.Name, design.ShortYears)
	}
}

func (c *conversion) sequentialFile() {
	isSource := c.isSource()
	paths := c.settings.Values("file")
	if patterns := c.settings.Values("filepattern"); len(patterns) > 0 && (len(paths) == 0 || c.settings.Text("selection") != "file") {
		paths = patterns
	}
	c.settings.All("selection", "writemethod", "date_format", "time_format", "timestamp_format")
	c.refuseIfOn("rows cannot pass through a command", "filter")
	c.refuseIfOn("it has no counterpart", "read_file_as_one_column", "root_file_string", "max_file_size")
	if len(paths) == 0 || len(paths) > 1 && !isSource {
		c.refuse("file", "it names %d files", len(paths))
		paths = append(paths, "")
	}
	c.set("path", c.dataPath(paths[0]))
	switch format := strings.ToLower(c.settings.Text("file_format")); {
	case format == "parquet":
		c.typeName = "Parquet File"
		design.LayoutOf(c.settings, nil) // the editor leaves its defaults for text in place
		c.settings.All("firstLineColumnNames", "rejects", "parquet_compression", "compression", "missingFile")
		c.overwritesOnly("append-overwrite", "append")
		c.declareOutputs()
	case format != "" && format != "sequential":
		c.refuse("file_format", "files in the format %s have no stage", format)
	case isSource:
		c.readText()
	default:
		c.writeText()
	}
	if isSource && len(c.out) == 1 {
		c.readMore(paths[1:])
	}
}

func (c *conversion) overwritesOnly(setting, appends string) {
	if strings.HasPrefix(c.settings.Text(setting), appends) {
		c.refuse(setting, "rows cannot be appended to a %s; write a file of their own, and read the folder", c.typeName)
	}
}

func (c *conversion) textOptions() design.Layout {
	var l design.Layout
	if c.set("schema_file", c.scope.path(c.settings.Text("schemafile"))); c.settings.On("schemafile") {
		design.LayoutOf(c.settings, nil) // the schema file's own takes its place
	} else if c.isFixedWidth() {
		l = c.fixedWidth()
	} else {
		l = c.layout(c.columns(), design.Either(len(c.in) > 0, ",", ""))
	}
	name := strings.NewReplacer("ASCL_EBCDIC", "IBM037", "MS1", "windows-1", "ASCL_", "", "UTF8", "UTF-8").Replace(cmp.Or(l.Encoding, c.settings.Text("nls_map_name", "NLSMapName")))
	if _, err := delimited.Encoding(name); err != nil {
		c.refuse("nls_map_name", "%s", err)
	} else if !strings.EqualFold(name, "UTF-8") {
		c.set("encoding", name)
	}
	return l
}

func (c *conversion) readText() {
	l := c.textOptions()
	if c.isOurs() {
		c.timeFormats()
	}
	if !c.settings.On("schemafile") {
		c.declareEach(c.readAs)
	}
	// DataStage matches columns by position, and passes over the line of names.
	if names := c.settings.On("firstLineColumnNames"); !names || !c.isOurs() && (len(c.columns()) > 0 || c.settings.On("schemafile")) {
		c.put("header", false)
		c.set("skip", design.Either(names, "1", ""))
	}
	if l.Null == nil && slices.ContainsFunc(c.columns(), func(column *design.Column) bool { return column.Nullable && c.field(column).Kind() == schema.KindText }) {
		c.set("null_value", `\N`) // so that an empty cell stays empty text
	}
	c.set("file_column", c.settings.Text("sourceNameField"))
	if c.set("line_column", c.settings.Text("recordNumberField")); c.settings.On("recordNumberField") {
		c.differs("recordNumberField", "it holds the line's number, counted from 1, not the record's from 0")
	}
	c.set("allow_no_files", strings.EqualFold(c.settings.Text("missingFile"), "okay"))
	c.lossy = c.settings.Text("rejects") != "fail"
	for _, e := range c.rejects {
		record := &schema.Field{Name: "rejected", Type: schema.VarChar, Source: "record"}
		if len(e.design.Columns) > 0 {
			record.Name = cmp.Or(e.design.Columns[0].Name, record.Name)
		}
		e.declare(schema.New(record))
	}
}

// readMore adds a stage for each further file of a source, and one for its limit on rows.
func (c *conversion) readMore(paths []string) {
	e := c.out[0]
	if len(paths) > 0 {
		funnel := c.insert(e, "Funnel", c.name+"_files")
		for _, path := range paths {
			next := *c
			next.node = c.addNode(c.typeName, c.name)
			shared := slices.DeleteFunc(slices.Clone(c.options), func(o option) bool { return o.name == "path" })
			next.options, next.rejects = append(options{{"path", c.dataPath(path)}}, shared...), nil
			c.addEdge(e.name, next.node, funnel).declared = funnel.inputs[0].declared
			next.keepRejects()
		}
	}
	if limit := c.value("first"); limit != "" {
		c.insert(e, "Head", c.name+"_first").set("count", limit)
	}
}

func (c *conversion) writeText() {
	l := c.textOptions()
	if !c.settings.On("firstLineColumnNames") {
		c.put("header", false)
	} else if c.isFixedWidth() {
		c.refuse("firstLineColumnNames", "a fixed-width file is written with no line of names")
	}
	c.set("append", c.settings.Text("append-overwrite") == "append")
	c.set("line_end", design.Either(l.CRLF, "crlf", ""))
	if l.Quote != "" && l.Quote != "none" && !c.isOurs() {
		c.set("quote_all", true)
		c.set("unquoted", l.Unquoted)
	}
	c.settings.All("rejects")
	if len(c.in) > 0 && c.isOurs() {
		c.writeAsOurs(c.in[0])
	} else if len(c.in) > 0 {
		c.writeValues(c.in[0], l)
	}
}

// timeFormats sets the forms of dates and timestamps as options.
func (c *conversion) timeFormats() {
	for _, name := range []string{"date_format", "timestamp_format"} {
		if tags := c.settings.Text(name); tags != "" && !design.IsISO(tags) {
			codes, err := design.Codes(tags)
			if c.set(name, c.scope.expand(codes)); err != nil {
				c.refuse(name, "%s", err)
			}
		}
	}
}

// writeAsOurs gives a target's link the text forms that an edit may have changed.
func (c *conversion) writeAsOurs(e *edge) {
	if c.timeFormats(); e.restored || e.declared == nil {
		return
	}
	for _, f := range e.declared.Fields {
		column := e.design.Column(f.Name)
		if column == nil || column.Annotation != nil && column.Annotation.Digest == columnDigest(column) {
			continue
		}
		if err := column.ApplyFormat(f, nil); err != nil {
			c.refuse("format", "%s", err)
		}
		if c.isFixedWidth() {
			c.place(column, f)
		}
	}
}

// writeValues puts a stage before a target, if any value must become text in a form of DataStage's own.
func (c *conversion) writeValues(e *edge, l design.Layout) {
	written, formats := e.carried.Downstream(), false
	for _, f := range written.Fields {
		if column := e.design.Column(f.Name); column != nil {
			if c.textForm(column, f); c.isFixedWidth() {
				c.place(column, f)
				formats = true
			}
		}
		if f.Kind().IsFloat() {
			c.differs("", "floats are written in their shortest form, such as 4, not as 4.00000000000000000E+00")
		}
		if f.Nullable && l.Null == nil {
			c.differs("null_field", "a NULL is written as an empty cell, where DataStage drops the row")
		}
		if text := asText(f, l.DecimalSeparator); text != nil && f.Storage == "" {
			*f, formats = schema.Field{Name: f.Name, Type: schema.VarChar, Nullable: f.Nullable, Derivation: syntax.Format(text), Layout: f.Layout}, true
		}
	}
	if formats {
		c.insert(e, "Transformer", c.name+"_formats")
		e.declare(written)
	}
}

// asText returns the expression that writes a column as DataStage does, or nil if the file's own way will do.
func asText(f *schema.Field, decimalSeparator string) syntax.Node {
	column := &syntax.Column{Name: f.Name}
	switch padded := (&syntax.Call{Name: "zero_padded", Args: []syntax.Node{column}}); {
	case f.Format != "":
		return &syntax.Call{Name: "to_char", Args: []syntax.Node{column, &syntax.Text{Value: f.Format}}}
	case !f.Kind().IsDecimal():
		return nil
	case decimalSeparator == ",":
		return &syntax.Call{Name: "translate", Args: []syntax.Node{padded, &syntax.Text{Value: "."}, &syntax.Text{Value: ","}}}
	default:
		return padded
	}
}

func roundingOf(properties design.Settings) schema.Rounding {
	return dialect.RoundingOf(properties.Text("round"))
}

func (c *conversion) dataSet() {
	c.set("path", c.dataPath(c.settings.Text("dataset")))
	c.overwritesOnly("datasetmode", ">>")
	if c.isSource() {
		c.differs("", "the file must have been written by Penstock, as DataStage's data sets cannot be read")
		c.declareOutputs()
	} else {
		c.differs("", "the file is in Arrow's format, which DataStage cannot read")
	}
}

func isObjectStore(s *design.Stage) bool {
	op := strings.ToLower(s.Op)
	return strings.Contains(op, "s3") || strings.Contains(op, "cloudobjectstorage")
}

var objectFormats = map[string]string{
	"0": "Sequential File", "1": "Sequential File", "csv": "Sequential File", "delimited": "Sequential File", "parquet": "Parquet File", "json": "JSON File", "excel": "Excel File",
}

// objectStore converts a connector that reads or writes a file in a bucket.
func (c *conversion) objectStore() {
	c.isSource()
	c.declareOutputs()
	format, file := cmp.Or(c.settings.Text("file_format"), "csv"), c.settings.Text("file_name")
	if objectFormats[format] == "" || file == "" {
		c.refuse("file_format", "only a single file of CSV, Parquet, JSON or Excel can be read or written")
		return
	}
	if c.typeName = objectFormats[format]; c.project.files != "" {
		c.set("path", c.dataPath(file))
	} else {
		c.set("path", "s3://"+c.value("bucket")+"/"+c.scope.expand(file))
		c.differs("", "the endpoint and keys are not copied; give them in the usual AWS settings")
	}
	c.settings.All("bucket", "read_mode", "write_mode", "partition_name_prefix")
	setting := design.Either(len(c.in) > 0, "write_mode", "read_mode")
	if mode := c.settings.Text(setting); !slices.Contains([]string{"", "0", "read_single", "write"}, mode) {
		c.refuse(setting, "a file can be read or written, but not in the mode %s", mode)
	}
	c.refuseIfOn("a range of cells cannot be picked", "range")
	if c.typeName == "Sequential File" {
		c.set("delimiter", c.settings.Text("field_delimiter"))
	}
	c.set("sheet", c.value("sheet_name"))
	if !c.settings.On("first_line_header") && format != "parquet" && format != "json" {
		c.put("header", false)
	}
}
