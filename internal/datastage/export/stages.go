package export

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/stages"
)

// converter names DataStage's type for one of ours, and sets its settings.
type converter struct {
	op  string
	set func(*conversion)
}

func converters() map[string]converter {
	plain := func(*conversion) {}
	return map[string]converter{
		"Sequential File": {"PxSequentialFile", (*conversion).sequentialFile}, "Parquet File": {"PxSequentialFile", (*conversion).parquetFile},
		"Data Set": {"PxDataSet", (*conversion).dataSet}, "Database": {"odbc", (*conversion).database},
		"Row Generator": {"PxRowGenerator", (*conversion).rowGenerator}, "Column Generator": {"PxColumnGenerator", (*conversion).columnGenerator},
		"Copy": {"PxCopy", plain}, "Entry": {"PxCopy", (*conversion).border}, "Exit": {"PxCopy", (*conversion).border},
		"Peek": {"PxPeek", (*conversion).pickRows}, "Head": {"PxHead", (*conversion).pickRows}, "Tail": {"PxTail", (*conversion).pickRows},
		"Sample": {"PxSample", (*conversion).sample}, "Switch": {"PxSwitch", (*conversion).switchStage}, "Modify": {"PxModify", (*conversion).modify},
		"Transformer": {"CTransformerStage", (*conversion).transformer}, "Filter": {"PxFilter", (*conversion).filter},
		"Sort": {"PxSort", (*conversion).sort}, "Remove Duplicates": {"PxRemDup", (*conversion).removeDuplicates},
		"Funnel": {"PxFunnel", (*conversion).funnel}, "Aggregator": {"PxAggregator", (*conversion).aggregator},
		"Join": {"PxJoin", (*conversion).join}, "Merge": {"PxMerge", (*conversion).merge}, "Lookup": {"PxLookup", (*conversion).lookup},
		"Change Capture": {"PxChangeCapture", (*conversion).changeCapture}, "Difference": {"PxDifference", (*conversion).changeCapture},
		"Change Apply": {"PxChangeApply", (*conversion).changeApply}, "Checksum": {"PxChecksum", (*conversion).checksum},
		"Surrogate Key":             {"PxSurrogateKeyGeneratorN", (*conversion).surrogateKey},
		"Slowly Changing Dimension": {"PxSCD", (*conversion).dimension}, "Pivot": {"PxPivot", (*conversion).pivot},
		"Column Import": {"PxColumnImport", (*conversion).columnImport}, "Column Export": {"PxColumnExport", (*conversion).columnExport},
		"Match Frequency": {"MatchFrequency", (*conversion).matchFrequency},
	}
}

// border keeps an entry or exit of a flow that is itself a subflow.
func (c *conversion) border() {
	if len(c.in) == 0 || len(c.out) == 0 {
		c.stage.Op = c.node.TypeName
	}
}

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

func (c *conversion) layout(to *design.Settings) {
	for _, each := range [][3]string{{"delim", "delimiter", ","}, {"quote", "quote", `"`}} {
		value := each[2]
		if given := c.options.All(each[1]); len(given) > 0 {
			value = withHashes(given[0].Value)
		}
		if value = cmp.Or(characters[value], value); each[0] == "delim" && len(value) > 1 {
			each[0] = "delim_string"
		}
		to.Add(each[0], value)
	}
	to.Add("final_delim", "end")
	to.Add("null_field", withHashes(c.options.Text("null_value")))
	c.copy(to, "decimal_separator", "decimal_separator", "")
	for _, name := range []string{"date_format", "timestamp_format"} {
		if codes := c.options.Text(name); codes != "" {
			to.Add(name, design.Tags(codes))
		}
	}
}

// addSchemaLayout adds the options that the stage takes from its schema file.
func (c *conversion) addSchemaLayout() {
	s, _ := c.node.Type.(stages.SequentialFile)
	s, _ = s.WithSchemaLayout() // the flow is valid
	for _, each := range settingsOf(option.EncodeOptions(s, "")) {
		if slices.Contains([]string{"delimiter", "quote", "null_value", "encoding", "decimal_separator"}, each.Name) && !c.options.Has(each.Name) {
			c.options = append(c.options, each)
		}
	}
}

func (c *conversion) sequentialFile() {
	port := c.port()
	c.copy(port, "file", "path", "")
	c.addSchemaLayout()
	c.layout(port)
	c.options.All("schema_file", "quote_all", "unquoted")
	header := !c.options.Has("header") || c.options.On("header")
	if !header && len(c.in) == 0 && c.options.Text("skip") == "1" {
		header = true
	} else if c.options.On("skip") {
		c.leaveOut("skip", "only a line of names can be passed over")
	}
	flag(port, "firstLineColumnNames", header)
	c.copy(&c.stage.Settings, "nls_map_name", "encoding", "")
	if len(c.in) > 0 {
		port.Add("append-overwrite", map[bool]string{true: "append", false: "overwrite"}[c.options.On("append")])
		if c.options.Text("line_end") == "crlf" {
			port.Add("record_delim_string", "\r\n")
		}
		c.note("", "DataStage quotes every value, and pads decimals with zeros")
		return
	}
	port.Add("selection", map[bool]string{true: "filepattern", false: "file"}[strings.ContainsAny(c.options.Text("path"), "*?[")])
	port.Add("rejects", map[bool]string{true: "save", false: "fail"}[len(c.node.Rejects) > 0])
	c.copy(port, "sourceNameField", "file_column", "")
	c.copy(port, "recordNumberField", "line_column", "")
	c.note("", "DataStage reads columns by position, and finds no delimiter or format by itself")
}

func (c *conversion) parquetFile() {
	c.copy(c.port(), "file", "path", "")
	c.port().Add("file_format", "parquet")
}

func (c *conversion) dataSet() {
	if c.copy(c.port(), "dataset", "path", ""); len(c.in) > 0 {
		c.port().Add("datasetmode", ">| [ds")
	}
}

func (c *conversion) database() {
	s := &c.stage.Settings
	c.stage.Connection = c.options.Text("datastore")
	c.note("datastore", "pick a connection for %s", c.stage.Connection)
	c.copy(s, "table_name", "table", "")
	if c.copy(s, "select_statement", "query", ""); c.options.On("query") {
		s.Add("read_mode", "select")
	}
	for _, when := range []string{"before", "after"} {
		s.Add("before_after."+when, withHashes(strings.Join(c.options.Values(when), ";\n")))
	}
	if len(c.in) == 0 {
		return
	}
	mode, action := cmp.Or(c.options.Text("mode"), "insert"), map[bool]string{true: "create", false: "append"}[c.options.On("create")]
	if mode == "replace" {
		mode, action = "insert", map[string]string{"create": "replace", "append": "truncate"}[action]
	}
	s.Add("write_mode", strings.Replace(mode, "insert_new", "insert_new_rows_only", 1))
	s.Add("table_action", action)
	s.Add("key_column_names", strings.Join(c.options.Values("keys"), ","))
}

func (c *conversion) rowGenerator() {
	c.options.All("schema_file")
	c.copy(c.port(), "records", "records", "10")
}

// added returns the names of the fields that an option declares, in the short form or the long.
func (c *conversion) added(option string) (names []string) {
	for _, f := range c.options.All(option) {
		name, _, _ := strings.Cut(f.Value, " ")
		names, f.Below = append(names, cmp.Or(f.Below.Text("name"), name)), nil
	}
	return names
}

func (c *conversion) columnGenerator() {
	c.added("columns")
	c.stage.Settings.Add("selection", "explicit")
	for _, e := range c.out {
		c.mapColumns(e, c.copied)
		for _, column := range c.links[e].Columns {
			if _, f := c.input(column.Derivation[strings.Index(column.Derivation, ".")+1:]); f == nil {
				column.Derivation = ""
				c.stage.Settings.Add("schema", column.Name)
				column.Properties = c.generatorOf(column)
			}
		}
	}
}

func (c *conversion) pickRows() {
	s := &c.stage.Settings
	c.copy(s, "nrecs", "count", "10")
	c.copy(s, "skip", "skip", "")
	c.copy(s, "period", "period", "")
	flag(s, "all", c.options.On("all"))
	s.Add("execmode", "seq") // so that rows are counted in the whole input
	for _, name := range c.options.Values("columns") {
		s.Add("field", name)
	}
}

func (c *conversion) sample() {
	s := &c.stage.Settings
	for i, percent := range c.options.Values("percent") {
		s.Add("percent", withHashes(percent)).Below.Add("output", strconv.Itoa(i))
	}
	s.Add("selection", map[bool]string{true: "period", false: "percent"}[c.options.On("period")])
	c.copy(s, "sample", "period", "")
	c.copy(s, "seed", "seed", "")
	c.copy(s, "maxoutputrows", "max_rows", "")
}

// sent and received return a link's options at its two ends.
func sent(e *plan.Edge) design.Settings { return settingsOf(option.EncodeOptions(e.OutputOptions, "")) }
func received(e *plan.Edge) design.Settings {
	return settingsOf(option.EncodeOptions(e.InputOptions, ""))
}

func (c *conversion) switchStage() {
	s := &c.stage.Settings
	s.Add("selection", "user")
	c.copy(s, "key", "key", "")
	if c.options.On("caseless") {
		s.Add("ci-cs", "ci")
	}
	missing := map[string]string{"drop": "ignore", "reject": "allow"}[c.options.Text("on_miss")]
	number := 0
	for _, e := range c.out {
		if sent(e).On("otherwise") {
			c.links[e].Kind, missing = design.Reject, "allow"
			continue
		}
		for _, value := range sent(e).Values("case") {
			s.Add("case", value+"="+strconv.Itoa(number))
		}
		number++
	}
	s.Add("ifNotFound", cmp.Or(missing, "fail"))
	for _, value := range c.options.Values("discard") {
		s.Add("discard", value)
	}
}

func (c *conversion) checksum() {
	s := &c.stage.Settings
	name := cmp.Or(c.options.Text("name"), "checksum")
	s.Add("checksum_name", name)
	c.copy(s, "export_name", "text_column", "")
	c.made[name], c.made[c.options.Text("text_column")] = "Checksum()", "CRCBuffer()"
	for _, each := range [][2]string{{"keepcol", "columns"}, {"dropcol", "exclude"}} {
		for _, column := range c.options.Values(each[1]) {
			s.Add(each[0], column)
			s.Add("comp_mode", each[0])
		}
	}
	if !c.options.On("plain") {
		c.note("", "DataStage digests NULL as empty text, and escapes nothing")
	}
}

func (c *conversion) surrogateKey() {
	s := &c.stage.Settings
	name := cmp.Or(c.options.Text("column"), "surrogate_key")
	c.made[name] = "GenerateKey(" + name + ")"
	s.Add("output_key", name)
	s.Add("keysourcetype", "file")
	c.copy(s, "start_value", "start", "1")
	c.copy(s, "sk_id", "state", "")
}

func (c *conversion) pivot() {
	s, vertical := &c.stage.Settings, c.options.Text("to") == "columns"
	s.Add("pivot_type", map[bool]string{true: "verticalpivot", false: "pivot"}[vertical])
	c.options.All("keys")
	if c.made[c.options.Text("index")] = ""; vertical {
		c.note("columns", "DataStage names the wide columns NAME, NAME_1 and so on; pick them again in the stage")
	}
	for _, columns := range c.options.All("columns") {
		for _, long := range columns.Below {
			wide := columns.Below.Values(long.Name)
			if _, listed := c.made[long.Name]; !listed && !vertical {
				c.made[long.Name] = strings.Join(wide, ",")
			}
		}
	}
}

func (c *conversion) columnImport() {
	s := &c.stage.Settings
	s.Add("field", c.options.Text("column"))
	for _, name := range c.added("fields") {
		s.Add("schema", name)
		c.made[name] = ""
	}
	flag(s, "keepField", c.options.On("keep"))
	c.layout(&c.stage.Outputs[0].Output)
}

func (c *conversion) columnExport() {
	s, names := &c.stage.Settings, c.options.Values("columns")
	s.Add("field", c.options.Text("column"))
	if c.made[c.options.Text("column")] = ""; len(names) == 0 {
		names = fieldsOf(c.in[0]).Names()
	}
	for _, name := range names {
		s.Add("schema", name)
	}
	flag(s, "keepExportedFields", c.options.On("keep"))
	c.layout(c.port())
}

func (c *conversion) matchFrequency() {
	c.copy(&c.stage.Settings, "maxfreq", "max_values", "100")
	c.stage.Settings.Add("notUseSpecfile", "true")
	for _, name := range fieldsOf(c.out[0]).Names() {
		c.made[name] = "MatchFrequency(" + name + ")"
	}
}
