package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// changeCodes sets the codes, and returns the name of their column.
func (c *conversion) changeCodes(usual string) string {
	for code, kind := range design.ChangeKinds {
		c.setUnless(string(rune('0'+code)), strings.ToLower(kind)+"_code", kind+"Code")
	}
	c.setUnless(usual, "code_column", "codeField")
	c.collation()
	return cmp.Or(c.settings.Text("codeField"), usual)
}

// changeCapture also converts Difference.
func (c *conversion) changeCapture() {
	isCapture := c.typeName == "Change Capture"
	mode, values := strings.ToLower(c.settings.Text("selection")), matchKeys(c.settings.All("value"))
	if keys := matchKeys(c.settings.All("key")); mode != "allkeys" {
		c.set("keys", keys)
	}
	if all := mode == "allvalues" || c.settings.On("allValues", "all_values"); !all {
		if c.set("values", values); len(values) == 0 {
			c.differs("value", "with no values named, a change in any column is an edit")
		}
	}
	var kept []string
	for _, kind := range design.ChangeKinds {
		drop := "drop" + kind
		said := c.settings.Text("keep"+kind+"-"+drop, drop, "keep"+kind)
		if said == "" && (kind != "Copy" || !isCapture) || said != "" && said != drop && (!c.settings.On(drop)) {
			kept = append(kept, strings.ToLower(kind))
		}
	}
	c.set("keep", kept)
	c.settings.All("tolerateUnsorted", "tolerate_unsorted")
	c.differs("", "a key that is on one input twice fails the run")
	code := flagField(c.changeCodes(design.Either(isCapture, "change_code", "diff")))
	c.in = []*edge{c.in[1], c.in[0]} // the output's columns are those of the after image
	c.mapOutputs(mapping{made: map[string]*schema.Field{"changecode()": code, "diffcode()": code}})
}

func (c *conversion) changeApply() {
	c.set("keys", matchKeys(c.settings.All("key")))
	c.set("on_conflict", design.Either(c.isOurs(), "", "apply"))
	matchKeys(c.settings.All("value"))
	c.settings.All("selection", "ignoreDeleteValues", "ignore_delete_values")
	c.differs("", "a row is deleted by its key alone, and a key that is on one input twice fails the run")
	c.changeCodes("change_code")
	c.in = c.in[:1]
	c.mapOutputs(mapping{})
}

func (c *conversion) checksum() {
	c.settings.All("comp_mode")
	name := cmp.Or(c.settings.Text("checksum_name"), "checksum")
	made := map[string]*schema.Field{"checksum()": {Name: name}}
	c.set("columns", c.settings.Values("keepcol"))
	c.set("exclude", c.settings.Values("dropcol"))
	c.setUnless("checksum", "name", "checksum_name")
	if text := c.settings.Text("export_name"); text != "" {
		c.set("text_column", text)
		made["crcbuffer()"] = &schema.Field{Name: text}
	}
	c.set("plain", !c.isOurs())
	if slices.ContainsFunc(c.in[0].carried.Fields, func(f *schema.Field) bool { return f.Kind().IsDecimal() || f.Kind().IsFloat() || f.Padded() }) {
		c.differs("", "decimals, floats and padding are digested as Penstock writes them, so their checksums are not DataStage's")
	}
	c.mapOutputs(mapping{made: made})
}

func (c *conversion) surrogateKey() {
	name, start := c.settings.Text("output_key"), c.value("start_value")
	for _, key := range c.settings.All("key") {
		key.Below.All("type")
		name, start = key.Value, c.scope.expand(key.Below.Text("initial"))
	}
	if len(c.in) == 0 {
		c.generateKeys(cmp.Or(name, "surrogate_key"))
	}
	c.set("column", name)
	c.settings.All("asSequencer", "dbtype", "block_size", "file_block_size", "keyblocksize", "input_key")
	if source := c.settings.Text("keysourcetype"); source != "" && source != "file" {
		c.refuse("keysourcetype", "keys cannot come from a database's sequence")
	}
	c.keepKeys(c.node, c.settings.Text("sk_id"), start)
	c.mapOutputs(mapping{made: map[string]*schema.Field{strings.ToLower("generatekey(" + name + ")"): {Name: name}}})
}

// generateKeys gives rows to a Surrogate Key stage that has no input. One with no link at all only sets up its state.
func (c *conversion) generateKeys(column string) {
	rows := c.addNode("Row Generator", c.name+"_rows")
	c.addEdge(rows.name, rows, c.node).declare(schema.New(&schema.Field{Name: column + "_row", Type: schema.BigInt}))
	if rows.set("records", c.value("records")); len(c.out) > 0 {
		return
	}
	if action := c.settings.Text("admin"); action != "create" {
		c.refuse("admin", "a state can be created, but not given the action %q", action)
	}
	rows.set("records", 0)
	c.discard()
	c.differs("admin", "the state is created only if it is missing; delete its file to start again")
}

// keepKeys sets where a Surrogate Key stage starts, and where it keeps its state, if anywhere.
func (c *conversion) keepKeys(keys *node, state, start string) {
	if start != "1" {
		keys.set("start", start)
	}
	if state != "" && c.isOurs() {
		keys.set("state", c.scope.path(state))
	} else if state != "" {
		keys.set("state", strings.TrimSuffix(c.scope.path(state), ".json")+".json")
		c.differs("", "DataStage's state file is not read; set start on stage %s above the last key that it gave", keys.name)
	}
}

// The purposes of a dimension's columns.
const (
	purposeSurrogateKey = "1"
	purposeBusinessKey  = "2"
	purposeType1        = "3"
	purposeType2        = "4"
	purposeCurrentFlag  = "5"
	purposeEffective    = "6"
	purposeExpiry       = "7"
)

// dimensionUpdates returns how each column of a dimension is filled, and the link that takes its rows, or nil.
func (c *conversion) dimensionUpdates() (updates design.Settings, updateLink *edge) {
	for _, e := range c.out {
		if e.design.Output.Text("outputlink") == "D" || e.design.Output.Has("dimUpdate") || len(c.out) == 1 {
			updateLink = e
		}
	}
	updates = c.settings.All("dimUpdate")
	for _, e := range c.out {
		for _, column := range e.design.Columns {
			if purpose := column.Properties.Text("SCDPurpose"); purpose != "" && (updateLink == nil || updateLink == e) {
				update := &updates.Add("dimUpdate", "").Below
				update.Add("columnName", column.Name)
				update.Add("parsedExpression", column.Derivation)
				update.Add("SCDPurpose", purpose)
				updateLink = e
			}
		}
	}
	return updates, updateLink
}

func (c *conversion) dimension() {
	c.primaryFirst()
	updates, updateLink := c.dimensionUpdates()
	if updateLink == nil {
		c.refuse("dimUpdate", "no output is marked as the dimension's updates")
		c.declareOutputs()
		return
	}
	x, lists := &expressions{conversion: c}, map[string][]string{}
	var derive []stage.Pair
	for _, update := range updates {
		name, source, purpose := update.Below.Text("columnName"), update.Below.Text("parsedExpression"), update.Below.Text("SCDPurpose")
		expired := update.Below.Text("expire", "expireExpression")
		update.Below, lists[purpose] = nil, append(lists[purpose], name)
		constant := strings.Trim(source, `'" `)
		switch {
		case purpose == purposeCurrentFlag:
			c.set("current_value", constant)
			c.set("expired_value", strings.Trim(expired, `'" `))
		case purpose == purposeExpiry && constant != source:
			c.set("open_expiry", constant)
		case purpose == purposeSurrogateKey || purpose == purposeExpiry || source == "":
		case purpose > purposeExpiry:
			c.refuse(name, "a chain of surrogate keys has no counterpart")
		default:
			value, err := x.dialect(name).Expression(source, &schema.Field{})
			if expression := x.accept(name, source, value, err); purpose == purposeEffective {
				c.set("as_of", expression)
			} else if expression != name {
				derive = append(derive, stage.Pair{Name: name, Value: expression})
			}
		}
	}
	var keys []string
	for _, key := range lookupKeys(c.in[1]) {
		keys = append(keys, c.equality(key, &derive))
	}
	if len(keys) == 0 {
		keys = lists[purposeBusinessKey]
	}
	c.set("keys", keys)
	c.set("type1", lists[purposeType1])
	c.set("type2", lists[purposeType2])
	for _, single := range [][2]string{
		{"surrogate_key", purposeSurrogateKey}, {"current_flag", purposeCurrentFlag}, {"effective_date", purposeEffective}, {"expiry_date", purposeExpiry},
	} {
		c.set(single[0], strings.Join(lists[single[1]], ", "))
	}
	if len(derive) > 0 {
		c.insert(c.in[0], "Transformer", c.name+"_values").set("derive", derive)
	}
	c.settings.All("outputlink", "sk_id", "keysourcetype", "start_value", "keyfile", "dbtype", "retrievekeys", "seedvalue", "client_instance")
	lookupKeys(c.in[0]) // which only list its columns
	c.differs("", "new keys continue from the dimension's greatest, and a row expires when the next takes effect")

	slices.SortStableFunc(c.outputs, func(a, b *edge) int { return map[*edge]int{updateLink: -1}[a] - map[*edge]int{updateLink: -1}[b] })
	updateLink.declare(c.fields(updateLink, nil))
	c.out = slices.DeleteFunc(c.out, func(e *edge) bool { return e == updateLink })
	c.mapOutputs(mapping{closed: true})
}
