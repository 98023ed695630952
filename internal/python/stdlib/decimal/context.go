package decimal

import (
	"github.com/cockroachdb/apd/v3"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// State is an interpreter's decimal context. Each Decimal points to it, since operators have no interpreter at hand.
type State struct{ current *context }

// StateOf returns an interpreter's state.
func StateOf(in *py.Interp) *State { return py.Local[State](in) }

// Snapshot returns a function that undoes any later change to the context.
func (s *State) Snapshot() (restore func()) {
	current, saved := s.context(), *s.context()
	return func() { s.current, *current = current, saved }
}

func (s *State) context() *context {
	if s.current == nil {
		s.current = &context{precision: 28, rounding: apd.RoundHalfEven}
	}
	return s.current
}

type context struct {
	py.Base
	precision int
	rounding  apd.Rounder
	outer     *context // of a localcontext that has been entered
}

var contextType = py.NewType("decimal.Context", py.ObjectType)

func (*context) Class() *py.Type { return contextType }

var roundings = map[py.Value]apd.Rounder{
	py.Str("ROUND_DOWN"): apd.RoundDown, py.Str("ROUND_UP"): apd.RoundUp, py.Str("ROUND_CEILING"): apd.RoundCeiling,
	py.Str("ROUND_FLOOR"): apd.RoundFloor, py.Str("ROUND_HALF_UP"): apd.RoundHalfUp, py.Str("ROUND_HALF_DOWN"): apd.RoundHalfDown,
	py.Str("ROUND_HALF_EVEN"): apd.RoundHalfEven, py.Str("ROUND_05UP"): apd.Round05Up,
}

func rounderOf(v py.Value) apd.Rounder {
	rounding, ok := roundings[py.Str(py.ToStr(v))]
	if !ok {
		panic(py.TypeError.Errorf("valid values for rounding are the ROUND_ constants of the decimal module"))
	}
	return rounding
}

func (c *context) GetAttr(name string) py.Value {
	if name == "prec" {
		return py.Int(c.precision)
	}
	for constant, rounding := range roundings {
		if name == "rounding" && rounding == c.rounding {
			return constant
		}
	}
	panic(py.Unsupported("Context.%s", name))
}

func (c *context) SetAttr(name string, v py.Value) {
	switch {
	case name == "rounding":
		c.rounding = rounderOf(v)
	case name == "prec" && py.AsIndex(v) >= 1 && py.AsIndex(v) <= maxExponent:
		c.precision = py.AsIndex(v)
	default:
		panic(py.Unsupported("this value of Context.%s", name))
	}
}

// Define fills the module.
func Define(m *py.Module) {
	m.Types(decimalType, decimalException, invalidOperation, conversionSyntax, divisionUndefined, divisionByZero)
	for name := range roundings {
		m.Members[py.AsStr(name)] = name
	}
	m.Func("getcontext()", func(a py.Args) py.Value { return StateOf(a.In).context() })
	m.Func("localcontext(**settings)", func(a py.Args) py.Value {
		local := *StateOf(a.In).context()
		for name, v := range a.Keywords().All() {
			local.SetAttr(py.AsStr(name), v)
		}
		return &local
	})
	method := py.Methods[*context](contextType)
	method("__enter__()", func(c *context, a py.Args) py.Value {
		state := StateOf(a.In)
		c.outer, state.current = state.context(), c
		return c
	})
	method("__exit__(*raised)", func(c *context, a py.Args) py.Value { StateOf(a.In).current = c.outer; return nil })
}
