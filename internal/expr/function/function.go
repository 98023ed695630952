// Package function is the library of the expression language.
//
// A [Function] is declared once. Its signature drives the checking and
// conversion of arguments, its reference entry is generated, and its example is
// run as a test. Unless it says otherwise, a NULL argument gives NULL, and
// positions count characters from 1.
package function

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
)

// Function is one function of the language.
type Function struct {
	// Signature is the name and parameters, as in "substr(s text, start integer, [length integer])".
	// A parameter in brackets is optional, and one that ends in ... repeats.
	// Its class is one of text, integer (a BIGINT), number, double, date,
	// timestamp, moment (a date or timestamp), time, condition, bytes and any.
	Signature string
	// Doc is a sentence or two of Markdown.
	Doc string
	// Example is a call, and Result what it prints.
	Example, Result string
	// Bind builds the node of a call, from arguments that have their classes.
	Bind Binder
}

// Binder builds the node of a call. A [*typed.ArgumentError] points a mistake at an argument.
type Binder func(args []*typed.Node) (*typed.Node, error)

// Group is the functions under one heading of the reference.
type Group struct {
	Title     string
	Functions []Function
}

// Groups returns the built-in functions.
func Groups() []Group {
	return []Group{
		{"Conditions and NULL", conditionFunctions()},
		{"Text", slices.Concat(textFunctions(), caseFunctions(), trimFunctions(), searchFunctions())},
		{"Patterns", patternFunctions()},
		{"Numbers", slices.Concat(roundingFunctions(), numberFunctions())},
		{"Dates and times", slices.Concat(datePartFunctions(), dateFunctions())},
		{"Conversion", conversionFunctions()},
		{"Validation", validationFunctions()},
		{"Encodings and hashes", encodingFunctions()},
		{"Rows", rowFunctions()},
		{"As in DataStage", dataStageFunctions()},
	}
}

var builtIn = sync.OnceValue(func() (all []Function) {
	for _, group := range Groups() {
		all = append(all, group.Functions...)
	}
	return all
})

var registry struct {
	sync.RWMutex
	functions []Function
}

// Register adds a function for all expressions, in place of an earlier one of
// its name. The name of a built-in function is refused.
func Register(f Function) error {
	named := func(other Function) bool { return strings.EqualFold(other.Name(), f.Name()) }
	if slices.ContainsFunc(builtIn(), named) {
		return fmt.Errorf("%s is a built-in function", f.Name())
	}
	registry.Lock()
	defer registry.Unlock()
	registry.functions = append(slices.DeleteFunc(registry.functions, named), f)
	return nil
}

// Find returns the named function from among local, the built-in and the
// registered ones. Names ignore letter case.
func Find(name string, local []Function) (Function, error) {
	registry.RLock()
	defer registry.RUnlock()
	var names []string
	for _, list := range [][]Function{local, builtIn(), registry.functions} {
		for _, f := range list {
			if strings.EqualFold(f.Name(), name) {
				return f, nil
			}
			names = append(names, f.Name())
		}
	}
	if usual, ok := usualNames[strings.ToLower(name)]; ok {
		return Function{}, fmt.Errorf("unknown function %q; did you mean %q?", name, usual)
	}
	return Function{}, errors.New(mistake.Unknown("function", name, names))
}

// Call returns the node of a call of the named built-in or registered function.
func Call(name string, args ...*typed.Node) (*typed.Node, error) {
	f, err := Find(name, nil)
	if err != nil {
		return nil, err
	}
	return f.Call(args)
}

// usualNames maps the names of other languages to ours.
var usualNames = map[string]string{
	"substring": "substr", "len": "length", "replace": "replace_substr", "if": "ifthenelse", "iif": "ifthenelse",
	"ifnull": "nvl", "isnull": "nvl", "now": "sysdate", "today": "sysdate", "getdate": "sysdate",
	"instr": "index", "upcase": "upper", "downcase": "lower", "to_number": "to_decimal", "row_number": "gen_row_num",
}

// Name returns the function's name.
func (f Function) Name() string {
	name, _, _ := strings.Cut(f.Signature, "(")
	return name
}

// Parameter is one parameter of a signature.
type Parameter struct {
	Name, Class       string
	Optional, Repeats bool
}

// Parameters returns those of the signature.
func (f Function) Parameters() []Parameter {
	_, list, _ := strings.Cut(strings.TrimSuffix(f.Signature, ")"), "(")
	var parameters []Parameter
	for text := range strings.SplitSeq(list, ",") {
		if name, class, ok := strings.Cut(strings.Trim(text, " []."), " "); ok {
			parameters = append(parameters, Parameter{name, class, strings.Contains(text, "["), strings.Contains(text, "...")})
		}
	}
	return parameters
}

func toClass(n *typed.Node, class string) (*typed.Node, error) {
	switch class {
	case "text":
		return operator.ToText(n)
	case "integer":
		return operator.ToInteger(n)
	case "number":
		return operator.ToNumber(n)
	case "double":
		return operator.ToDouble(n)
	case "date":
		return operator.ToDate(n)
	case "timestamp":
		return operator.ToTimestamp(n)
	case "moment":
		return operator.ToMoment(n)
	case "time":
		return operator.ToTime(n)
	case "condition":
		return operator.ToCondition(n)
	case "bytes":
		return operator.Convert(n, operator.Type(schema.VarBinary))
	case "any":
		return n, nil
	}
	return nil, fmt.Errorf("the signature has the unknown class %q", class)
}

// Call checks and converts the arguments, and returns the node of the call.
func (f Function) Call(args []*typed.Node) (*typed.Node, error) {
	parameters, required := f.Parameters(), 0
	for _, p := range parameters {
		if !p.Optional {
			required++
		}
	}
	if repeats := len(parameters) > 0 && parameters[len(parameters)-1].Repeats; len(args) < required || len(args) > len(parameters) && !repeats {
		return nil, fmt.Errorf("wrong number of arguments: got %d, want %s", len(args), f.Signature)
	}
	args = slices.Clone(args)
	for i := range args {
		p := parameters[min(i, len(parameters)-1)]
		var err error
		if args[i], err = toClass(args[i], p.Class); err != nil {
			return nil, &typed.ArgumentError{Index: i, Err: fmt.Errorf("%s: %s: %w", f.Name(), p.Name, err)}
		}
	}
	n, err := f.Bind(args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name(), err)
	}
	return n, nil
}

// Of binds every call to one spec.
func Of(spec typed.Spec) Binder {
	return func(args []*typed.Node) (*typed.Node, error) { return typed.Apply(spec, args...), nil }
}

// infallible binds a kernel that cannot fail, and that gives NULL only if its type says so.
func infallible(t schema.Field, kernel typed.Kernel) Binder {
	return Of(typed.Spec{Type: t, Safe: true, Kernel: kernel})
}

// withDefaults supplies the last arguments of a call that leaves them out.
// The defaults belong to the parameters from the index first on.
func withDefaults(bind Binder, first int, defaults ...any) Binder {
	return func(args []*typed.Node) (*typed.Node, error) {
		for len(args) < first+len(defaults) {
			switch value := defaults[len(args)-first].(type) {
			case string:
				args = append(args, typed.Text(value))
			case int:
				args = append(args, typed.Fixed(bigIntType, int64(value)))
			}
		}
		return bind(args)
	}
}

// withSetting binds a kernel that needs some text arguments parsed. The spec's
// Safe holds only if they are constant.
func withSetting[T any](spec typed.Spec, parse func([]string) (T, error), kernel func(*typed.Call, *typed.Setting[T]), indexes ...int) Binder {
	return func(args []*typed.Node) (*typed.Node, error) {
		setting, err := typed.NewSetting(args, parse, indexes...)
		if err != nil {
			return nil, err
		}
		spec := spec
		_, constant := setting.Constant()
		spec.Safe = spec.Safe && constant
		spec.NewKernel = func() typed.Kernel {
			own := setting
			return func(c *typed.Call) { kernel(c, &own) }
		}
		return typed.Apply(spec, args...), nil
	}
}

// choice parses a setting that is one of some names, in any letter case, to its index.
func choice(names ...string) func([]string) (int, error) {
	return func(texts []string) (int, error) {
		index := slices.Index(names, strings.ToUpper(strings.TrimSpace(texts[0])))
		if index < 0 {
			return 0, fmt.Errorf("got %q, want one of %s", texts[0], strings.Join(names, ", "))
		}
		return index, nil
	}
}

// constantText returns an argument that must be constant text.
func constantText(args []*typed.Node, index int) (string, error) {
	if value := args[index].Constant(); value != nil && !value.IsNull(0) {
		return value.Text(0), nil
	}
	return "", &typed.ArgumentError{Index: index, Err: errors.New("want a constant here, as it decides the result's type")}
}

var (
	textType            = schema.Field{Type: schema.VarChar}
	integerType         = schema.Field{Type: schema.Integer}
	bigIntType          = schema.Field{Type: schema.BigInt}
	doubleType          = schema.Field{Type: schema.Double}
	dateType            = schema.Field{Type: schema.Date}
	timestampType       = schema.Field{Type: schema.Timestamp}
	nullableTextType    = schema.Field{Type: schema.VarChar, Nullable: true}
	nullableIntegerType = schema.Field{Type: schema.Integer, Nullable: true}
)
