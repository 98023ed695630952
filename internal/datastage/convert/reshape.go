package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/schema"
)

// outputColumns returns those of the stage's one output.
func (c *conversion) outputColumns() []*design.Column {
	if len(c.out) == 0 {
		return nil
	}
	return c.out[0].design.Columns
}

// pivotColumn is a column of the long form with those of the wide one, as an entry of an ordered mapping.
type pivotColumn struct {
	Name  string
	Value []string
}

// pivoted returns what the stage calls an output's column.
func pivoted(column *design.Column) string {
	if _, name, own := strings.Cut(column.Derivation, "Pivot("); own {
		return strings.TrimSuffix(name, ")")
	}
	return column.Name
}

func (c *conversion) pivot() {
	var columns []pivotColumn
	var keys []string
	made, derivations := map[string]*schema.Field{}, map[string]string{}
	add := func(names ...string) {
		for _, name := range names {
			f := &schema.Field{Name: name}
			made[strings.ToLower("pivot("+name+")")], made[strings.ToLower("verticalpivot("+name+")")] = f, f
		}
	}
	index := "Pivot_index"
	for _, s := range c.settings.All("derive", "pivotProperties") {
		name := cmp.Or(s.Value, s.Below.Text("name", "columnName"))
		if s.Below.On("isPivotIndex") {
			index = name
		} else if s.Below.On("isGroupingKey") {
			keys = append(keys, name)
		}
		derivations[name], s.Below = strings.Join(s.Below.Values("from", "derivation"), ","), nil
	}
	vertical, keysListed := c.settings.Text("pivot_type", "pivottype") == "verticalpivot", len(keys) > 0
	c.settings.All("array_size", "arraysize", "pivot_index", "pivotIndex", "index", "PivotCustomOSH", "PivotCustomInputOSH", "VerticalPivotCustomOSH")
	for _, column := range c.outputColumns() {
		name := pivoted(column)
		wide := c.namedColumns(cmp.Or(derivations[name], column.Derivation))
		if vertical {
			wide = c.numberedColumns(name)
		}
		switch {
		case strings.EqualFold(name, index):
			c.set("index", name)
			add(name)
		case made[strings.ToLower("pivot("+name+")")] != nil || slices.Contains(keys, name):
		case len(wide) > 1 || len(wide) == 1 && !vertical && derivations[name] != "":
			columns = append(columns, pivotColumn{name, wide})
			add(design.Either(vertical, wide, []string{name})...)
		case !keysListed:
			keys = append(keys, c.inputColumn(cmp.Or(column.Derivation, name)).name)
		}
	}
	if len(columns) == 0 {
		c.refuse("", "no output column says which columns it is pivoted from")
	}
	if c.set("columns", columns); vertical {
		c.set("to", "columns")
		c.set("keys", keys)
	}
	c.mapOutputs(mapping{made: made, closed: true})
}

// namedColumns returns the input's columns that a derivation lists.
func (c *conversion) namedColumns(derivation string) (names []string) {
	for name := range strings.FieldsFuncSeq(derivation, func(r rune) bool { return strings.ContainsRune("(),| ", r) }) {
		if from := c.inputColumn(name); from.field != nil {
			names = append(names, from.name)
		}
	}
	return names
}

// numberedColumns returns the columns that a vertical pivot fills from one of the input: NAME, NAME_1, NAME_2 and so on.
func (c *conversion) numberedColumns(name string) (names []string) {
	numbered := regexp.MustCompile(`^` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `(?:_(\d{1,4}))?$`)
	size, _ := strconv.Atoi(c.settings.Text("array_size", "arraysize")) // without one, the output tells
	most := 0
	for _, column := range c.outputColumns() {
		if found := numbered.FindStringSubmatch(pivoted(column)); found != nil {
			number, _ := strconv.Atoi(found[1]) // the first has none
			most = max(most, number)
		}
	}
	for i := 0; most > 0 && i < max(most+1, min(size, 10_000)); i++ {
		names = append(names, strings.TrimSuffix(name+"_"+strconv.Itoa(i), "_0"))
	}
	return names
}

func (c *conversion) columnImport() {
	c.refuseIfOn("the columns are in a file that the export lacks", "schemafile")
	c.settings.All("selection", "saveRejects", "failRejects", "rejects")
	listed := c.settings.Values("schema")
	columns := slices.DeleteFunc(slices.Clone(c.outputColumns()), func(column *design.Column) bool { return !slices.Contains(listed, column.Name) })
	slices.SortStableFunc(columns, func(a, b *design.Column) int { return slices.Index(listed, a.Name) - slices.Index(listed, b.Name) })
	var fields []*schema.Field
	made := map[string]*schema.Field{}
	for _, column := range columns {
		f := c.field(column)
		c.readAs(column, f)
		fields, made[f.Name] = append(fields, f), f
	}
	c.set("column", c.settings.Text("field"))
	c.set("fields", fields)
	c.set("keep", c.settings.On("keepField"))
	c.layout(columns, ",")
	c.lossy = true
	c.mapOutputs(mapping{made: made, closed: true})
}

func (c *conversion) columnExport() {
	c.refuseIfOn("the columns are in a file that the export lacks", "schemafile")
	c.settings.All("selection", "type", "saveRejects", "failRejects", "rejects")
	name := c.settings.Text("field")
	c.set("column", name)
	c.set("columns", c.settings.Values("schema"))
	c.set("keep", c.settings.On("keepExportedFields"))
	if layout := c.layout(c.in[0].design.Columns, ","); layout.Quote != "none" {
		c.differs("quote", "only the values that need it are quoted")
	}
	c.mapOutputs(mapping{made: map[string]*schema.Field{name: {Name: name}}, closed: true})
}

func (c *conversion) matchFrequency() {
	c.setUnless("100", "max_values", "maxfreq")
	if !c.settings.On("notUseSpecfile") {
		c.differs("", "every column is counted, as the match specification is not read")
	}
	c.differs("", "the rows have Penstock's layout, which QualityStage cannot read")
}
