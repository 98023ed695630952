package export

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

// converter names DataStage's type for one of ours, and sets its settings.
type converter struct {
	op  string
	set func(*conversion)
}

const (
	sequentialOp  = "PxSequentialFile"
	transformerOp = "CTransformerStage"
)

// converterOf returns one that sets nothing for a stage that DataStage lacks.
func converterOf(typeName string, options *tree.Node) converter {
	if path := options.Get("path"); path != nil && strings.HasPrefix(path.Text, "s3://") && objectFormats[typeName] != "" {
		return converter{"amazons3", (*conversion).objectStore}
	}
	return map[string]converter{
		"Sequential File": {sequentialOp, (*conversion).sequentialFile}, "Parquet File": {sequentialOp, (*conversion).parquetFile},
		"Data Set": {"PxDataSet", (*conversion).dataSet}, "Database": {"odbc", (*conversion).database},
		"Row Generator": {"PxRowGenerator", (*conversion).rowGenerator}, "Column Generator": {"PxColumnGenerator", (*conversion).columnGenerator},
		"Copy": {"PxCopy", func(*conversion) {}}, "Entry": {design.Entry, (*conversion).border}, "Exit": {design.Exit, (*conversion).border},
		"Peek": {"PxPeek", (*conversion).pickRows}, "Head": {"PxHead", (*conversion).pickRows}, "Tail": {"PxTail", (*conversion).pickRows},
		"Sample": {"PxSample", (*conversion).sample}, "Switch": {"PxSwitch", (*conversion).switchStage}, "Modify": {"PxModify", (*conversion).modify},
		"Transformer": {transformerOp, (*conversion).transformer}, "Filter": {"PxFilter", (*conversion).filter},
		"Sort": {"PxSort", (*conversion).sort}, "Remove Duplicates": {"PxRemDup", (*conversion).removeDuplicates},
		"Funnel": {"PxFunnel", (*conversion).funnel}, "Aggregator": {"PxAggregator", (*conversion).aggregator},
		"Join": {"PxJoin", (*conversion).join}, "Merge": {"PxMerge", (*conversion).merge}, "Lookup": {"PxLookup", (*conversion).lookup},
		"Change Capture": {"PxChangeCapture", (*conversion).changeCapture}, "Difference": {"PxDifference", (*conversion).changeCapture},
		"Change Apply": {"PxChangeApply", (*conversion).changeApply}, "Checksum": {"PxChecksum", (*conversion).checksum},
		"Surrogate Key":             {"PxSurrogateKeyGeneratorN", (*conversion).surrogateKey},
		"Slowly Changing Dimension": {"PxSCD", (*conversion).dimension}, "Pivot": {"PxPivot", (*conversion).pivot},
		"Column Import": {"PxColumnImport", (*conversion).columnImport}, "Column Export": {"PxColumnExport", (*conversion).columnExport},
		"Excel File":      {"UnstructuredDataConnectorPX", (*conversion).excel},
		"Match Frequency": {"MatchFrequency", (*conversion).matchFrequency},
	}[typeName]
}

// border declares the columns at an entry or exit, which DataStage does not map.
func (c *conversion) border() {
	for _, e := range c.out {
		c.mapColumns(e, func(string) string { return "" })
	}
}

func (c *conversion) rowGenerator() {
	c.options.All("schema_file")
	c.copy(c.port(), "records", "records", "10")
}

// addMade maps the outputs of a stage that adds fields, whose own options tell how it fills them.
func (c *conversion) addMade(fields []*schema.Field, isMade func(name string) bool) {
	for _, e := range c.out {
		c.mapColumns(e, c.copied)
		for i, f := range fieldsOf(e).Fields {
			if name := cmp.Or(f.Source, f.Name); isMade(name) {
				column := c.links[e].Columns[i]
				column.Derivation, column.Properties = "", design.ColumnOf(cmp.Or(schema.New(fields...).Field(name), f)).Properties
			}
		}
	}
}

func (c *conversion) columnGenerator() {
	g, _ := c.node.Type.(stages.ColumnGenerator)
	c.options.All("columns")
	c.stage.Settings.Add("selection", "explicit")
	c.addMade(g.Columns, func(name string) bool { _, f := c.input(name); return f == nil })
	for _, column := range c.links[c.out[0]].Columns {
		if column.Derivation == "" {
			c.stage.Settings.Add("schema", column.Name)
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
	for i, percent := range c.values("percent") {
		s.Add("percent", percent).Below.Add("output", strconv.Itoa(i))
	}
	s.Add("selection", design.Either(c.options.On("period"), "period", "percent"))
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
	key, _ := syntax.Parse(c.options.Text("key")) // the flow is valid
	column, isColumn := key.(*syntax.Column)
	if !isColumn {
		c.switchAsTransformer()
		return
	}
	s.Add("selection", "user")
	s.Add("key", column.Name)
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
	for _, value := range c.values("discard") {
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
	if c.keep("plain"); !c.options.On("plain") {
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
	c.copyPath(s, "sk_id", "state")
}

func (c *conversion) pivot() {
	s, vertical := &c.stage.Settings, c.options.Text("to") == "columns"
	s.Add("pivot_type", design.Either(vertical, "verticalpivot", "pivot"))
	c.options.All("columns")
	derivation := design.Either(vertical, "VerticalPivot(%s)", "Pivot(%s)")
	add := func(ours, name, property, value string) {
		below := &s.Add("pivotProperties", "").Below
		below.Add("name", name)
		below.Add(property, value)
		c.made[ours] = fmt.Sprintf(derivation, name)
	}
	if s.Add("pivotIndex", strconv.FormatBool(c.options.On("index"))); c.options.On("index") {
		add(c.options.Text("index"), "Pivot_index", "isPivotIndex", "true")
	}
	for _, spec := range c.options.Values("keys") {
		if add(key.Bare(spec), key.Bare(spec), "isGroupingKey", "true"); key.Bare(spec) != spec {
			c.note("keys", "DataStage groups by %s in its own order, and minds letter case", key.Bare(spec))
		}
	}
	p, _ := c.node.Type.(stages.Pivot)
	for i, long := range p.Columns {
		if !vertical {
			add(long.Long, long.Long, "derivation", strings.Join(long.Wide, "|"))
			continue
		}
		if add(long.Wide[0], long.Long, "isPivot", "true"); i == 0 {
			s.Add("array_size", strconv.Itoa(len(long.Wide)))
		}
		for k, wide := range long.Wide[1:] {
			c.made[wide] = fmt.Sprintf(derivation, long.Long+"_"+strconv.Itoa(k+1))
		}
	}
}

func (c *conversion) columnImport() {
	s := &c.stage.Settings
	options, _ := c.node.Type.(stages.ColumnImport)
	fields := schema.New(options.Fields...)
	c.options.All("fields")
	s.Add("field", c.options.Text("column"))
	for _, name := range fields.Names() {
		if s.Add("schema", name); fieldsOf(c.out[0]).Index(name) < 0 {
			c.note("fields", "DataStage wants the column %s on the output", name)
		}
	}
	flag(s, "keepField", c.options.On("keep"))
	c.layout(&c.links[c.out[0]].Output)
	c.addMade(options.Fields, func(name string) bool { return fields.Index(name) >= 0 })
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
