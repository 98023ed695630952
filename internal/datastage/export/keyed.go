package export

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/convert"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

// keyFields returns a link's fields or, if they are not known, one for each column that the keys name.
func keyFields(e *plan.Edge, specs []string) *schema.Schema {
	if len(fieldsOf(e).Fields) > 0 {
		return fieldsOf(e)
	}
	named := schema.New()
	for _, spec := range specs {
		for name := range strings.SplitSeq(key.Bare(spec), "=") {
			if name = strings.TrimSpace(name); named.Index(name) < 0 {
				named.Fields = append(named.Fields, &schema.Field{Name: name, Type: schema.VarChar})
			}
		}
	}
	return named
}

// addKeys writes keys of the first input, each as a setting of that name.
func (c *conversion) addKeys(setting string, specs []string, ordered bool) {
	caseless, nullsLast := c.options.On("caseless"), c.options.Text("nulls") == "last"
	parts, err := key.ParseOrder(keyFields(c.in[0], specs), specs, key.Part{Caseless: caseless, NullsLast: nullsLast})
	if err != nil {
		c.note("keys", "left out: %s", err)
	}
	for _, part := range parts {
		below := &c.stage.Settings.Add(setting, part.Field.Name).Below
		if part.Caseless {
			below.Add("ci-cs", "ci")
		}
		if ordered {
			below.Add("asc-desc", design.Either(part.Descending, "desc", "asc"))
			below.Add("nulls", design.Either(part.NullsLast, "last", "first"))
		}
	}
}

// match returns the keys on which another input meets the first.
func (c *conversion) match(e *plan.Edge, specs []string) (lefts, rights []key.Part) {
	port := func(e *plan.Edge) stage.Port { return stage.Port{Link: e.Name, Schema: keyFields(e, specs)} }
	lefts, rights, err := key.ParseMatch(port(c.in[0]), port(e), specs)
	if err != nil {
		c.note("keys", "left out: %s", err)
		return nil, nil
	}
	return lefts, rights
}

// keysOf returns a link's own keys, or else the stage's.
func (c *conversion) keysOf(e *plan.Edge) []string {
	if shared, own := c.options.Values("keys"), received(e); !own.On("keys", "range") {
		return shared
	}
	return received(e).Values("keys")
}

// sharedKeys writes keys that must have one name on all inputs.
func (c *conversion) sharedKeys() {
	for i, e := range c.in[1:] {
		lefts, rights := c.match(e, c.keysOf(e))
		for k, left := range lefts {
			if left.Field.Name != rights[k].Field.Name {
				c.note("keys", "DataStage wants one name for %s and %s; rename the column on link %s", left.Field.Name, rights[k].Field.Name, e.Name)
			}
			if i > 0 && !slices.Contains(c.stage.Settings.Values("key"), left.Field.Name) || i > 0 && len(lefts) != len(c.stage.Settings.All("key")) {
				c.note("keys", "DataStage matches all inputs on the same keys; give link %s a stage of its own", e.Name)
			} else if i == 0 {
				c.stage.Settings.Add("key", left.Field.Name).Below.Add("ci-cs", design.Either(left.Caseless, "ci", "cs"))
			}
		}
	}
}

func (c *conversion) sort() {
	s := &c.stage.Settings
	s.Add("operator", "tsort")
	s.Add("execmode", "seq") // so that the order is that of all rows
	c.addKeys("key", c.options.Values("keys"), true)
	flag(s, "stable", true)
	flag(s, "unique", c.options.On("unique"))
	flag(s, "flagKey", c.options.On("key_change"))
	c.made[c.options.Text("key_change")] = "KeyChange()"
}

func (c *conversion) removeDuplicates() {
	keys := c.options.Values("keys")
	if len(keys) == 0 {
		keys = fieldsOf(c.in[0]).Names()
	}
	c.addKeys("key", keys, false)
	c.copy(&c.stage.Settings, "keep", "keep", "first")
}

func (c *conversion) funnel() {
	c.stage.Settings.Add("operator", design.Either(c.options.On("keys"), "sortfunnel", "sequence"))
	c.addKeys("key", c.options.Values("keys"), true)
}

func (c *conversion) join() {
	kind := cmp.Or(c.options.Text("join"), "inner")
	operator := map[string]string{"inner": "innerjoin", "left": "leftouterjoin", "right": "rightouterjoin", "full": "fullouterjoin"}[kind]
	if operator == "" {
		c.note("join", "DataStage has no %s join", kind)
	}
	c.stage.Settings.Add("operator", cmp.Or(operator, kind))
	c.sharedKeys()
	if kind == "full" {
		c.note("join", "DataStage keeps the keys of each side apart, so those of a right row with no match are NULL")
	}
	c.allowNulls(kind == "right" || kind == "full", kind == "left" || kind == "full")
}

// allowNulls declares the columns of inputs that may have no match nullable, or DataStage would give them defaults.
func (c *conversion) allowNulls(first, others bool) {
	for i, e := range c.in {
		if i == 0 && first || i > 0 && others {
			c.allowNullsOn(e)
		}
	}
}

// allowNullsOn passes over the columns that an output gives a default, which DataStage then gives theirs.
func (c *conversion) allowNullsOn(input *plan.Edge) {
	defaulted := map[string]bool{}
	for _, e := range c.out {
		for _, f := range fieldsOf(e).Fields {
			if qualified, _ := c.input(cmp.Or(f.Source, f.Name)); f.Default != nil || !f.Nullable {
				defaulted[qualified] = true
			}
		}
	}
	l := c.links[input]
	for _, name := range fieldsOf(input).Names() {
		if !defaulted[l.Name+"."+name] {
			c.nullable[l] = append(c.nullable[l], name)
		}
	}
}

func (c *conversion) merge() {
	drops := c.options.Text("unmatched_masters") == "drop"
	c.stage.Settings.Add("dropBadMasters-keepBadMasters", design.Either(drops, "dropBadMasters", "keepBadMasters"))
	c.sharedKeys()
	c.allowNulls(false, true)
}

func (c *conversion) lookupKeys(e *plan.Edge) {
	lefts, rights := c.match(e, c.keysOf(e))
	for k, left := range lefts {
		below := &c.links[e].Input.Add("lookupDerivation", "").Below
		below.Add("columnName", rights[k].Field.Name)
		below.Add("parsedExpression", c.copied(left.Field.Name))
		below.Add("keyType", design.Either(left.Caseless, "1", "0"))
	}
}

// addRange writes a range in which a column of the primary input lies between two of the reference's, and reports whether it is one.
func (c *conversion) addRange(reference *plan.Edge, written string) bool {
	written = regexp.MustCompile(`(?i)^\s*(\w+)\s+between\s+(\w+)\s+and\s+(\w+)\s*$`).ReplaceAllString(written, "$1 >= $2 and $1 <= $3")
	parts := regexp.MustCompile(`(?i)^\s*(\w+)\s*([<>]=?)\s*(\w+)\s+and\s+(\w+)\s*([<>]=?)\s*(\w+)\s*$`).FindStringSubmatch(written)
	if parts == nil || parts[1] != parts[4] || fieldsOf(c.in[0]).Index(parts[1]) < 0 ||
		fieldsOf(reference).Index(parts[3]) < 0 || fieldsOf(reference).Index(parts[6]) < 0 {
		return false
	}
	below := &c.links[c.in[0]].Input.Add("lookupDerivation", "").Below
	below.Add("columnName", parts[1])
	below.Add("parsedExpression", fmt.Sprintf(`Range(%[1]s.%[2]s, %[3]q, %[1]s.%[4]s, %[5]q, 0)`, c.links[reference].Name, parts[3], parts[2], parts[6], parts[5]))
	below.Add("keyType", "2")
	return true
}

func (c *conversion) lookup() {
	for _, e := range c.in[1:] {
		c.lookupKeys(e)
		own, input := received(e), &c.links[e].Input
		bounds := c.options.Text("range")
		if own.On("keys", "range") {
			bounds = own.Text("range")
		}
		if bounds != "" && !c.addRange(e, bounds) {
			input.Add("condition", bounds) // so that the document shows what is to be rewritten
			c.note("range", "DataStage has no range like that of link %s", e.Name)
		}
		missed := cmp.Or(own.Text("on_miss"), c.options.Text("on_miss"), "fail")
		if input.Add("lookupFail", missed); missed == "continue" {
			c.allowNullsOn(e)
		}
		duplicates := cmp.Or(own.Text("duplicates"), c.options.Text("duplicates"), "fail")
		if flag(input, "allow_dups", duplicates == "all"); duplicates == "fail" || duplicates == "last" {
			c.note("duplicates", "of reference rows with one key, DataStage takes the first")
		}
	}
}

func (c *conversion) aggregator() {
	s := &c.stage.Settings
	s.Add("method", "hash")
	c.addKeys("key", c.options.Values("keys"), false)
	c.options.All("compute")
	options, _ := c.node.Type.(stages.Aggregator)
	notNull, zeroes := slices.IndexFunc(fieldsOf(c.in[0]).Fields, isRequired), false
	for _, column := range options.Compute {
		function, of, orZero := convert.CalculationOf(column.Value)
		switch zeroes = zeroes || orZero; {
		case function == "count" && of == "" && len(options.Compute) == 1:
			s.Add("selection", "count")
			s.Add("countField", column.Name)
			c.made[column.Name] = "RecCount()"
			return
		case function == "count" && of == "" && notNull >= 0: // a stage either counts rows or calculates
			of = fieldsOf(c.in[0]).Fields[notNull].Name
		case of == "":
			c.note("compute", "DataStage cannot calculate %s", column.Value)
			c.made[column.Name] = column.Value // so that the document shows what is to be rewritten
			continue
		}
		s.Add("reduce", of).Below.Add(function, column.Name)
		c.made[column.Name] = strings.ToUpper(function[:1]) + function[1:] + "(" + c.copied(of) + ")"
	}
	flag(s, "nul_res", !zeroes)
	s.Add("selection", "reduce")
}

func (c *conversion) changeCodes(usual string) string {
	for code, kind := range design.ChangeKinds {
		c.copy(&c.stage.Settings, kind+"Code", strings.ToLower(kind)+"_code", strconv.Itoa(code))
	}
	c.copy(&c.stage.Settings, "codeField", "code_column", usual)
	c.sharedKeys()
	return cmp.Or(c.options.Text("code_column"), usual)
}

func (c *conversion) changeCapture() {
	s, isCapture := &c.stage.Settings, c.node.TypeName == "Change Capture"
	usual, derivation, kept := "diff", "DiffCode()", []string{"copy", "insert", "delete", "edit"}
	if isCapture {
		usual, derivation, kept = "change_code", "ChangeCode()", kept[1:]
	}
	if c.made[c.changeCodes(usual)] = derivation; c.options.On("keep") {
		kept = c.options.Values("keep")
	}
	for _, kind := range design.ChangeKinds {
		s.Add("keep"+kind+"-drop"+kind, design.Either(slices.Contains(kept, strings.ToLower(kind)), "keep", "drop")+kind)
	}
	c.addKeys("value", c.options.Values("values"), false)
	switch {
	case !c.options.On("values"):
		s.Add("selection", "allvalues")
	case !c.options.On("keys"):
		s.Add("selection", "allkeys")
	}
	c.in = []*plan.Edge{c.in[1], c.in[0]} // the output's columns are those of the after image
}

func (c *conversion) changeApply() {
	c.changeCodes("change_code")
	c.stage.Settings.Add("selection", "allvalues")
	if c.keep("on_conflict"); c.options.Text("on_conflict") != "apply" {
		c.note("on_conflict", "DataStage goes on when a change does not fit the rows before")
	}
}

// purposes lists the options that give a dimension's columns their purposes, which DataStage numbers from 1.
var purposes = []string{"surrogate_key", "", "type1", "type2", "current_flag", "effective_date", "expiry_date"}

func (c *conversion) dimension() {
	c.lookupKeys(c.in[1])
	updates := &c.links[c.out[0]].Output
	updates.Add("outputlink", "D")
	asOf := c.expression("as_of", cmp.Or(c.options.Text("as_of"), "sysdate()"), c.writer(nil))
	current, expired := "Y", "N"
	if f := fieldsOf(c.in[1]).Field(c.options.Text("current_flag")); f != nil && f.Kind() != schema.KindText {
		current, expired = "1", "0"
	}
	open := "'" + cmp.Or(c.value("open_expiry"), "9999-12-31") + "'"
	if f := fieldsOf(c.in[1]).Field(c.options.Text("expiry_date")); f != nil && f.Nullable && !c.options.On("open_expiry") {
		open = "SetNull()"
	}
	derivations := map[string]string{
		"surrogate_key": "NextSurrogateKey()", "effective_date": asOf,
		"current_flag": "'" + cmp.Or(c.value("current_value"), current) + "'", "expiry_date": open,
	}
	for number, option := range purposes {
		for _, name := range c.options.Values(option) {
			below := &updates.Add("dimUpdate", "").Below
			below.Add("columnName", name)
			below.Add("parsedExpression", cmp.Or(derivations[option], c.copied(name)))
			below.Add("SCDPurpose", strconv.Itoa(number+1))
			if option == "current_flag" {
				below.Add("expire", "'"+cmp.Or(c.value("expired_value"), expired)+"'")
			}
		}
	}
	c.note("", "give the stage a source of surrogate keys")
}
