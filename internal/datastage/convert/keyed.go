package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func isCaseless(s design.Settings) bool { return s.Text("ci-cs", "ci_cs") == "ci" }

// matchKeys returns keys as the stages that only compare them take them.
func matchKeys(keys design.Settings) (specs []string) {
	for _, key := range keys {
		key.Below.All("asc-desc", "nulls")
		specs = append(specs, key.Value+design.Either(isCaseless(key.Below), " caseless", ""))
	}
	return specs
}

// sortKeys returns keys as Sort takes them.
func (c *conversion) sortKeys(keys design.Settings) []string {
	specs := matchKeys(keys)
	for i, key := range keys {
		descending, nulls := key.Below.Text("asc-desc") == "desc", key.Below.Text("nulls", "nulls_position")
		if descending {
			specs[i] += " desc"
		}
		if f := c.inputColumn(key.Value).field; nulls == "last" && (f == nil || f.Nullable) {
			specs[i] += " nulls last"
		}
		if key.Below.On("ebcdic") {
			c.refuse("key", "text cannot be sorted in EBCDIC order")
		}
		if key.Below.On("sorted-clustered") {
			c.differs("key", "%s is sorted, where DataStage trusts that it is in order already", key.Value)
		}
	}
	return specs
}

func (c *conversion) collation() {
	if name := c.settings.Text("collation_sequence"); name != "" && !strings.EqualFold(name, "off") {
		c.refuse("collation_sequence", "text compares by character code, not by the rules of %s", name)
	}
}

// sortOnLink makes a stage of the sort that an input link may have.
func (c *conversion) sortOnLink(e *edge) {
	var keys design.Settings
	own, words := e.design.Input, strings.Fields(e.design.Input.Text("Sort")+" "+e.design.Input.Text("SortAdv"))
	if len(c.in) == 1 {
		own = c.settings
	}
	for i, word := range words {
		switch last := len(keys) - 1; {
		case i > 0 && words[i-1] == "-key":
			keys.Add("key", strings.Trim(word, "'"))
		case last < 0:
		case word == "-desc":
			keys[last].Below.Add("asc-desc", "desc")
		case word == "-ci":
			keys[last].Below.Add("ci-cs", "ci")
		case i > 0 && words[i-1] == "-nulls":
			keys[last].Below.Add("nulls", word)
		}
	}
	for _, key := range own.All("keyColsPart", "keyColsColl", "keyColsNone") {
		if own.On("perform_sort", "perform_sort_coll") && (key.Below.On("sorting") || !key.Below.Has("sorting")) {
			keys.Add("key", key.Below.Text("key", "keyCol")).Below = key.Below
		}
	}
	if len(keys) > 0 {
		sort := c.insert(e, "Sort", e.name+"_sort")
		sort.set("keys", c.sortKeys(keys))
		sort.set("unique", slices.Contains(words, "-unique") || own.On("part_unique"))
		AddNote(&c.result.Converted, c.prefix+c.name, "", "the sort on link %s became the stage %s", e.name, sort.name)
	}
}

func flagField(name string) *schema.Field { return &schema.Field{Name: name, Type: schema.TinyInt} }

func (c *conversion) sort() {
	c.settings.All("operator", "stable", "memory")
	c.set("keys", c.sortKeys(c.settings.All("key")))
	c.set("unique", c.settings.On("unique"))
	c.refuseIfOn("there is no column for a change in only some keys", "flagCluster")
	c.collation()
	m := mapping{}
	if c.settings.On("flagKey") {
		c.set("key_change", "keyChange")
		m.made = map[string]*schema.Field{"keychange()": flagField("keyChange")}
	}
	c.mapOutputs(m)
}

func (c *conversion) removeDuplicates() {
	c.set("keys", matchKeys(c.settings.All("key")))
	c.setUnless("first", "keep", "keep")
	c.differs("", "rows stay in their order, and duplicates need not be next to each other")
	c.collation()
	c.mapOutputs(mapping{})
}

func (c *conversion) funnel() {
	if keys := c.settings.All("key"); c.settings.Text("operator") == "sortfunnel" {
		c.set("keys", c.sortKeys(keys))
	} else {
		matchKeys(keys)
	}
	c.collation()
	if len(c.out) > 0 && len(c.out[0].design.Columns) > 0 { // what the output drops need not be on every input
		c.set("fill_missing", slices.ContainsFunc(c.in, func(e *edge) bool {
			return !strings.EqualFold(sortedNames(e.carried), sortedNames(c.in[0].carried))
		}))
	}
	c.mapOutputs(mapping{})
}

func sortedNames(s *schema.Schema) string { return fmt.Sprint(slices.Sorted(slices.Values(s.Names()))) }

// combine maps the columns of a stage that sets its inputs side by side.
// The keys have one value for all inputs. A column of a link that may have no
// match gets its type's default if it cannot be NULL, as in DataStage.
func (c *conversion) combine(keys []string, mayMiss func(*edge) bool) {
	c.mapOutputs(mapping{adjust: func(f *schema.Field, from *origin) {
		if from.link == nil || slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, from.name) }) {
			return
		}
		if c.typeName == "Join" { // which keeps only the first column of a name, whichever is mapped
			if first := c.inputColumn(from.name); len(keys) > 0 {
				*from = first
			}
		}
		if mayMiss(from.link) && !from.field.Nullable {
			f.Default = TypeDefault(f)
		}
		if slices.ContainsFunc(c.in, func(e *edge) bool { return e != from.link && e.carried.Index(from.name) >= 0 }) {
			from.name = from.link.name + "." + from.name
		}
	}})
}

func (c *conversion) nullKeys(keys []string) {
	for _, key := range keys {
		if !slices.ContainsFunc(c.in, func(e *edge) bool { f := e.carried.Field(key); return f != nil && !f.Nullable }) {
			c.differs("key", "a NULL in %s matches nothing, where in DataStage it matches NULL", key)
		}
	}
}

var joinKinds = map[string]string{"": "inner", "innerjoin": "inner", "leftouterjoin": "left", "rightouterjoin": "right", "fullouterjoin": "full"}

func (c *conversion) join() {
	kind, keys := joinKinds[c.settings.Text("operator")], c.settings.Values("key")
	if kind == "" {
		c.refuse("operator", "there is no join like %s", c.settings.Text("operator"))
	} else if kind != "inner" {
		c.set("join", kind)
	}
	c.set("keys", matchKeys(c.settings.All("key")))
	c.differs("", "rows come in the order of the left input, not of the keys")
	c.nullKeys(keys)
	c.collation()
	if kind == "full" { // which keeps each side's keys, as leftRec_K and rightRec_K
		keys = nil
		for _, column := range c.stage.Outputs[0:min(1, len(c.out))] {
			sideKeys(column.Columns, c.in[0].design.Name, c.in[1].design.Name)
		}
	}
	last := c.in[len(c.in)-1]
	c.combine(keys, func(e *edge) bool {
		return kind == "full" || kind == "left" && e != c.in[0] || kind == "right" && e != last
	})
}

func sideKeys(columns []*design.Column, left, right string) {
	for _, column := range columns {
		name := cmp.Or(column.Derivation[strings.LastIndex(column.Derivation, ".")+1:], column.Name)
		if key, ok := strings.CutPrefix(name, "leftRec_"); ok {
			column.Derivation = left + "." + key
		} else if key, ok := strings.CutPrefix(name, "rightRec_"); ok {
			column.Derivation = right + "." + key
		}
	}
}

func (c *conversion) merge() {
	c.set("keys", matchKeys(c.settings.All("key")))
	drops := c.settings.Text("keepBadMasters-dropBadMasters", "dropBadMasters-keepBadMasters", "dropBadMasters") == "dropBadMasters"
	c.settings.All("keepBadMasters", "warnBadMasters", "warnBadUpdates", "warnBadMasters-nowarnBadMasters", "warnBadUpdates-nowarnBadUpdates")
	c.settings.All("nowarnBadMasters-warnBadMasters", "nowarnBadUpdates-warnBadUpdates")
	if drops {
		c.set("unmatched_masters", "drop")
	}
	c.differs("", "rows come in the master's order, and an update row matches every master with its key")
	c.collation()
	for i, e := range c.rejects[:min(len(c.rejects), len(c.in)-1)] {
		c.mapReject(e, c.in[i+1])
	}
	c.combine(c.settings.Values("key"), func(e *edge) bool { return e != c.in[0] && (!drops || len(c.in) > 2) })
}

// rangePattern matches Range(high, "<=", low, ">=", 0).
var rangePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\s*Range\(\s*([\w.]+)\s*,\s*"?([<>=]+)"?\s*,\s*([\w.]+)\s*,\s*"?([<>=]+)"?\s*(?:,\s*0\s*)?\)\s*$`)
})

// lookupKey is a column with what it is compared to.
type lookupKey struct {
	column, expression string
	caseless           bool
}

func lookupKeys(e *edge) (keys []lookupKey) {
	for _, s := range e.design.Input.All("lookupDerivation") {
		if key := (lookupKey{s.Below.Text("columnName"), s.Below.Text("parsedExpression"), s.Below.Text("keyType") == "1"}); key.expression != "" {
			keys = append(keys, key)
		}
		s.Below.All("sourceColumn", "isKey", "SCDPurpose")
	}
	for _, column := range e.design.Columns {
		if column.KeyExpression != "" {
			keys = append(keys, lookupKey{column: column.Name, expression: column.KeyExpression})
		}
	}
	return keys
}

// primaryFirst moves the one input that is no reference to the front.
func (c *conversion) primaryFirst() {
	slices.SortStableFunc(c.in, func(a, b *edge) int { return cmp.Compare(a.kind, b.kind) })
	for _, e := range c.in[1:] {
		e.kind = link.Reference
	}
}

func (c *conversion) lookup() {
	c.primaryFirst()
	primary, missed := c.in[0], map[*edge]string{}
	var computed []stage.Pair
	for _, e := range c.in[1:] {
		var keys, ranges []string
		ownKeys := lookupKeys(e)
		for i, key := range slices.Concat(ownKeys, lookupKeys(primary)) {
			bounds, ofReference := rangePattern().FindStringSubmatch(key.expression), i < len(ownKeys)
			switch {
			case bounds != nil:
				ranges = append(ranges, c.rangeOf(e, key.column, ofReference, bounds)...)
			case ofReference:
				keys = append(keys, c.equality(key, &computed))
			}
		}
		own := e.design.Input
		missed[e] = strings.ToLower(cmp.Or(own.Text("lookupFail"), "fail"))
		e.received.set("keys", keys)
		e.received.set("range", strings.Join(ranges, " and "))
		e.received.set("on_miss", strings.TrimPrefix(missed[e], "fail"))
		e.received.set("duplicates", design.Either(own.On("allow_dups"), "all", "first"))
		if own.On("condition", "LookupCondition") {
			c.refuse("link "+e.name, "a lookup cannot have a condition; route the rows around it")
		}
		if e.design.Output.Text("lookup-type", "lookup_type") == "sparse" {
			c.refuse("link "+e.name, "a sparse lookup runs a query for each row; read the table as a whole")
		}
	}
	if len(computed) > 0 {
		c.insert(primary, "Transformer", c.name+"_keys").set("derive", computed)
	}
	c.combine(nil, func(e *edge) bool { return missed[e] == "continue" })
	c.lossy = false // a key that cannot be computed fails the run
}

// equality returns a key of a Lookup. One that is an expression is added to computed.
func (c *conversion) equality(key lookupKey, computed *[]stage.Pair) string {
	x := &expressions{conversion: c}
	value, err := x.dialect(key.column).Expression(key.expression, &schema.Field{})
	source := x.accept(key.column, key.expression, value, err)
	if column, plain := value.Tree.(*syntax.Column); plain {
		source = column.Name
	} else if err == nil {
		*computed = append(*computed, stage.Pair{Name: fmt.Sprint("lookup_key_", len(*computed)+1), Value: source})
		source = (*computed)[len(*computed)-1].Name
	}
	if source != key.column {
		source += " = " + key.column
	}
	return source + design.Either(key.caseless, " caseless", "")
}

// rangeOf returns the two comparisons of a range, each with the primary's column first, if they concern the reference.
func (c *conversion) rangeOf(reference *edge, column string, ofReference bool, bounds []string) (comparisons []string) {
	for _, bound := range [][]string{bounds[1:3], bounds[3:5]} {
		other, op := c.inputColumn(bound[0]), bound[1]
		switch {
		case ofReference:
			comparisons = append(comparisons, other.name+" "+strings.NewReplacer("<", ">", ">", "<").Replace(op)+" "+column)
		case other.link == reference:
			comparisons = append(comparisons, column+" "+op+" "+other.name)
		}
	}
	return comparisons
}
