package compile

import (
	"math"
	"slices"

	"github.com/penstock-etl/penstock/internal/decimal"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/schema"
)

// resultKinds has the functions that are left to the interpreter's code, when there is no quicker way.
var resultKinds = map[string]kind{
	"int": kindInt, "float": kindFloat, "ord": kindInt, "chr": kindStr, "repr": kindStr, "hex": kindStr,
	"math.floor": kindInt, "math.ceil": kindInt, "math.trunc": kindInt, "math.isnan": kindBool,
	"math.sqrt": kindFloat, "math.log": kindFloat, "math.log10": kindFloat, "math.log2": kindFloat, "math.exp": kindFloat,
	"math.pow": kindFloat, "math.fabs": kindFloat, "math.sin": kindFloat, "math.cos": kindFloat, "math.radians": kindFloat,
	"datetime.date": kindDate, "datetime.date.fromisoformat": kindDate, "datetime.timedelta": kindDelta,
	"datetime.datetime": kindDateTime, "datetime.datetime.fromisoformat": kindDateTime, "datetime.datetime.strptime": kindDateTime,
	"datetime.datetime.combine": kindDateTime, "datetime.time": kindTime,
}

// callNamed calls a built-in, or a function of a module.
func (c *compiler) callNamed(f variant, args []value, keywords []string) value {
	switch {
	case keywords != nil:
	case f.name == "bool" && len(args) == 1:
		return c.boolean(c.truth(args[0]))
	case (f.name == "min" || f.name == "max") && len(args) > 1:
		best, beats := args[0], map[string]string{"min": "<", "max": ">"}[f.name]
		for _, next := range args[1:] {
			better := c.truth(c.compare(beats, next, best))
			best = c.compact(slices.Concat(c.restrict(next, better), c.restrict(best, c.except(c.on, better))))
		}
		return best
	}
	return c.each(func(args []variant) value {
		if keywords == nil && len(args) > 0 {
			if v, ok := c.builtin(f, args[0], args[1:]); ok {
				return v
			}
		}
		if f.name == "datetime.timedelta" && len(args) == 1 && args[0].kind == kindInt && !args[0].isConstant() {
			if unit, ok := deltaUnits[append(keywords, "days")[0]]; ok {
				return c.delta(c.arithmetic("*", args[0].node, integer(unit)))
			}
		}
		result, known := resultKinds[f.name]
		switch {
		case slices.Contains(keywords, "fold"):
		case known:
			return c.boxed(result, calling(f.object, keywords), args...)
		case f.name == "decimal.Decimal" && allConstant(args):
			return c.fold(calling(f.object, keywords), args...)
		}
		return c.refuse("%s(%s)", f.name, kindsOf(args...))
	}, args...)
}

// builtin compiles the calls that have kernels of their own.
func (c *compiler) builtin(f, x variant, rest []variant) (value, bool) {
	switch {
	case f.name == "round" && len(rest) == 1:
		return c.round(f, x, rest[0])
	case f.name == "format" && len(rest) == 1:
		return c.format(x, c.text(rest[0], "a format")), true
	case f.name == "isinstance" && len(rest) == 1:
		return c.constant(py.Bool(c.isInstance(x, rest[0]))), true
	case f.name == "pow" && len(rest) == 1:
		return c.binary("**", c.one(x), c.one(rest[0])), true
	case f.name == "divmod" && len(rest) == 1:
		a, b := c.one(x), c.one(rest[0])
		return c.collection(kindTuple, nil, []value{c.binary("//", a, b), c.binary("%", a, b)}), true
	case len(rest) > 0:
		return nil, false
	}
	switch f.name {
	case "len":
		return c.length(x), true
	case "sum", "any", "all", "min", "max":
		return c.reduce(f, x)
	case "str":
		return c.str(x), true
	case "abs":
		return c.unary("abs", x), true
	case "decimal.Decimal":
		if x.isExact() {
			return c.decimal(x.node, x.scale, x.loose), true
		}
	case "float":
		if x.isReal() {
			return c.of(kindFloat, c.float(x)), true
		}
		if x.kind == kindDecimal {
			return c.of(kindFloat, map1(c, x.node, func(n int64) (float64, bool) { return decimal.Float64(decimal.FromInt64(n), x.scale), true })), true
		}
	case "int", "math.trunc":
		return c.whole(x, math.Trunc, schema.TowardZero)
	case "round":
		return c.whole(x, math.RoundToEven, schema.HalfEven)
	case "math.floor":
		return c.whole(x, math.Floor, schema.Floor)
	case "math.ceil":
		return c.whole(x, math.Ceil, schema.Ceiling)
	}
	return nil, false
}

// whole rounds a number to an int.
func (c *compiler) whole(x variant, round func(float64) float64, how schema.Rounding) (value, bool) {
	switch x = numeric(x); x.kind {
	case kindFloat:
		return c.of(kindInt, map1(c, x.node, func(f float64) (int64, bool) { return int64(round(f)), math.Abs(f) < 1<<62 })), true
	case kindInt, kindDecimal, kindQuotient:
		return c.of(kindInt, c.rounded(x, 0, how)), true
	}
	return nil, false
}

func (c *compiler) round(f, x, places variant) (value, bool) {
	switch {
	case places.kind != kindInt:
	case x.isReal():
		return c.boxed(x.kind, calling(f.object, nil), x, places), true
	case x.kind == kindDecimal || x.kind == kindQuotient:
		if scale := c.number(places, "a number of decimals"); 0 <= scale && scale <= mostScale {
			return c.decimal(c.rounded(x, scale, schema.HalfEven), scale, false), true
		}
	}
	return nil, false
}

// instances has the kinds that are instances of each class.
var instances = map[string][]kind{
	"int": {kindInt, kindBool}, "bool": {kindBool}, "float": {kindFloat}, "str": {kindStr}, "decimal.Decimal": {kindDecimal},
	"datetime.date": {kindDate, kindDateTime}, "datetime.datetime": {kindDateTime},
}

func (c *compiler) isInstance(x, class variant) bool {
	if class.kind == kindTuple && !slices.ContainsFunc(class.items, func(v value) bool { return len(v) != 1 }) {
		return slices.ContainsFunc(class.items, func(v value) bool { return c.isInstance(x, v[0]) })
	}
	kinds, known := instances[class.name]
	if !known || !x.boxable() {
		c.refuse("isinstance(%s, %s)", x.kind, class.title())
	}
	return slices.Contains(kinds, x.kind)
}
