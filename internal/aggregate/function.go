package aggregate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/schema"
)

// Function is an aggregate function.
type Function uint8

// The functions. First and Last take a row's value even if it is NULL; the
// others pass NULL over.
const (
	Count Function = iota + 1
	Sum
	Avg
	Min
	Max
	First
	Last
	Variance
	VariancePop
	Stddev
	StddevPop
	Concat
	// union is the bitwise OR of sets; see [Grouping.newInner].
	union
)

var functions = map[string]Function{
	"count": Count, "sum": Sum, "avg": Avg, "mean": Avg, "min": Min, "max": Max, "first": First, "last": Last,
	"variance": Variance, "var_samp": Variance, "var_pop": VariancePop,
	"stddev": Stddev, "stddev_samp": Stddev, "stddev_pop": StddevPop,
	"string_agg": Concat, "listagg": Concat, "group_concat": Concat,
}

// functionNamed returns the function of a name in any letter case, or 0.
func functionNamed(name string) Function { return functions[strings.ToLower(name)] }

// functionNames returns the names of all functions.
func functionNames() []string { return slices.Sorted(maps.Keys(functions)) }

// Call is a function of one input column.
type Call struct {
	// Name is what messages call the result.
	Name     string
	Function Function
	// Column and Field are the argument. Field is nil for a count of rows.
	Column int
	Field  *schema.Field
	// Distinct takes each value of a group once.
	Distinct bool
	// Separator stands between the values of Concat.
	Separator string
}

// wants returns the type to which an argument must be converted, or "" if it may stay as it is.
func (f Function) wants(argument schema.Kind) schema.Type {
	switch {
	case f == Concat:
		return schema.VarChar
	case f >= Variance && argument.IsNumber(), (f == Sum || f == Avg) && argument.IsFloat():
		return schema.Double
	}
	return ""
}

// needsOrder reports whether the rows must be added in input order.
func (c Call) needsOrder() bool { return c.Function == Last || c.Function == Concat }

// A sum has room for ten billion of the greatest values, and an average has the
// decimals of a quotient in an expression.
const extraSumDigits, extraAvgDecimals, leastAvgScale = 10, 4, 10

// resultField returns the type of the result. Grouped says that no group is empty.
func (c Call) resultField(grouped bool) (*schema.Field, error) {
	if c.Function == Count || c.Function == union {
		return &schema.Field{Name: c.Name, Type: schema.BigInt}, nil
	}
	kind, result := c.Field.Kind(), c.Field.Downstream()
	switch c.Function {
	case Min, Max, First, Last:
	case Concat:
		result = &schema.Field{Type: schema.VarChar}
	default:
		if !kind.IsNumber() && (kind != schema.KindBool || c.Function > Avg) {
			return nil, fmt.Errorf("got %s, want a number", c.Field.TypeName())
		}
		result = c.numberResult(kind)
	}
	result.Name, result.Key = c.Name, false
	result.Nullable = c.Field.Nullable || !grouped || c.Function == Variance || c.Function == Stddev
	return result, nil
}

func (c Call) numberResult(kind schema.Kind) *schema.Field {
	exact := func(digits, scale int) *schema.Field {
		digits = min(max(digits, schema.DefaultPrecision), schema.MaxPrecision)
		return &schema.Field{Type: schema.Decimal, Length: digits, Scale: scale, Computed: true}
	}
	switch size := c.Field.Size(); {
	case c.Function == Sum && kind.IsDecimal():
		return exact(size+extraSumDigits, c.Field.Scale)
	case c.Function == Avg && kind.IsDecimal():
		extra := min(max(extraAvgDecimals, leastAvgScale-c.Field.Scale), schema.MaxPrecision-size)
		return exact(size+extra, c.Field.Scale+extra)
	case c.Function != Sum || kind.IsFloat():
		return &schema.Field{Type: schema.Double, Computed: true}
	case kind.Width() == 8:
		return exact(0, 0)
	}
	return &schema.Field{Type: schema.BigInt}
}

// newState returns the state of a call: a fixed one, a blob, or for First neither.
func (c Call) newState(result *schema.Field) (fixed, blobs) {
	switch c.Function {
	case First:
		return nil, nil
	case Count:
		return newCount(), nil
	case union:
		return newUnion(), nil
	case Sum, Avg:
		return c.newSum(result), nil
	case Min, Max:
		if kind := c.Field.Kind(); kind.IsVariable() {
			return nil, newTextExtreme(kind, c.Function == Max)
		}
		return c.newExtreme(), nil
	case Last:
		return nil, newLast(c.Field.Kind())
	case Concat:
		return nil, newConcat(c.Separator)
	}
	return newSpread(c.Function), nil
}
