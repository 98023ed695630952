package convert

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// aggregate is one of DataStage's, as an expression of the column x.
type aggregate struct {
	expression string
	// shownAs is the name in an output column's derivation, where that differs.
	shownAs string
}

var aggregates = map[string]aggregate{
	"sum": {"sum(x)", ""}, "min": {"min(x)", ""}, "max": {"max(x)", ""}, "mean": {"avg(x)", ""},
	"count": {"count(x)", "nonmissingvaluescount"}, "missing": {"count(*) - count(x)", "missingvaluescount"},
	"range": {"max(x) - min(x)", ""}, "sumw": {"count(x)", "sumofweights"},
	"std": {"stddev(x)", "standarddeviation"}, "var": {"variance(x)", "variance"}, "ste": {"stddev(x) / sqrt(count(x))", "standarderror"},
	"cv":  {"100 * stddev(x) / avg(x)", "percentcoefficientofvariation"},
	"css": {"var_pop(x) * count(x)", "correctedsumofsquares"}, "uss": {"sum(x * x)", "uncorrectedsumofsquares"},
}

func (c *conversion) aggregator() {
	c.settings.All("method", "preserveType", "decimal")
	c.refuseIfOn("weights and summaries have no counterpart", "weightField", "rereduce")
	c.collation()
	keys, counts := c.settings.All("key"), c.settings.Text("selection") == "count"
	c.set("keys", matchKeys(keys))

	var compute []stage.Pair
	made := map[string]*schema.Field{}
	for _, count := range c.settings.All("countField") {
		if count.Below.On("weightField") {
			c.refuse("weightField", "weights have no counterpart")
		}
		if counts && count.Value != "" {
			compute = append(compute, stage.Pair{Name: count.Value, Value: "count(*)"})
			made["reccount()"] = &schema.Field{Name: count.Value}
		}
	}
	for _, reduce := range c.settings.All("reduce") {
		reduce.Below.All("preserveType", "decimal")
		column := c.inputColumn(reduce.Value)
		for _, s := range reduce.Below {
			a, known := aggregates[s.Name]
			if reduce.Below.All(s.Name); counts || s.Name == "preserveType" || s.Name == "decimal" || strings.TrimSpace(s.Value) == "" {
				continue
			} else if !known {
				c.refuse("reduce", "the calculation %s has no counterpart", s.Name)
				continue
			}
			f := &schema.Field{Name: s.Value}
			compute = append(compute, stage.Pair{Name: s.Value, Value: c.calculation(s.Name, column, f)})
			made[strings.ToLower(s.Name+"("+reduce.Value+")")] = f
			made[strings.ToLower(a.shownAs+"("+reduce.Value+")")] = f
		}
	}
	c.settings.All("nul_res")
	c.set("compute", compute)
	c.mapOutputs(mapping{made: made, closed: true})
}

// CalculationOf is the reverse of a conversion: it returns DataStage's name for an
// aggregate, its column, and whether NULL becomes 0. Both names are "" if it has none, and the column for a count of rows.
func CalculationOf(expression string) (function, column string, orZero bool) {
	tree, err := syntax.Parse(expression)
	if err != nil {
		return "", "", false
	}
	written := syntax.Format(tree)
	if call, ok := tree.(*syntax.Call); ok && strings.EqualFold(call.Name, "nvl") && len(call.Args) == 2 && syntax.Format(call.Args[1]) == "0" {
		written, orZero = syntax.Format(call.Args[0]), true
	}
	if strings.EqualFold(written, "count(*)") {
		return "count", "", false
	}
	for _, argument := range arguments().FindAllStringSubmatch(written, -1) {
		parsed, _ := syntax.Parse(argument[1]) // what is no expression is no column
		of, ok := parsed.(*syntax.Column)
		for _, name := range slices.Sorted(maps.Keys(aggregates)) {
			if ok && strings.EqualFold(aggregates[name].of(of.Name), written) {
				return name, of.Name, orZero
			}
		}
	}
	return "", "", false
}

// arguments matches what starts the arguments of a call.
var arguments = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(("[^"]*"|[^\s()]+)`) })

func (a aggregate) of(column string) string {
	name := syntax.QuoteName(column)
	return strings.NewReplacer("(x", "("+name, " x)", " "+name+")").Replace(a.expression)
}

// calculation returns the expression of an aggregate, and gives result its rough type.
func (c *conversion) calculation(function string, column origin, result *schema.Field) string {
	expression := aggregates[function].of(column.name)
	if strings.HasPrefix(expression, "count") {
		return expression
	}
	result.Type, result.Computed = schema.Double, true
	if column.field != nil && (function == "min" || function == "max") {
		result.Type, result.Length, result.Scale, result.Unsigned = column.field.Type, column.field.Length, column.field.Scale, column.field.Unsigned
	} else {
		c.differs("reduce", "sums of integers and decimals are exact, where DataStage's are floats")
	}
	mayBeNull := column.field == nil || column.field.Nullable || strings.Contains(expression, "stddev") || function == "var"
	if mayBeNull && result.Kind().IsNumber() && !c.settings.On("nul_res") {
		return "nvl(" + expression + ", 0)"
	}
	return expression
}
