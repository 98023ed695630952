package object

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// Callable is a value that can be called.
type Callable interface {
	// Call takes the positional arguments followed by one value for each of names.
	// It must neither change args nor keep it.
	Call(in *Interp, args []Value, names []string) Value
}

// Call calls fn with positional arguments.
func (in *Interp) Call(fn Value, args ...Value) Value {
	base := len(in.Stack)
	in.Stack = append(in.Stack, args...)
	result := in.CallNamed(fn, in.Stack[base:], nil)
	in.Stack = in.Stack[:base]
	return result
}

// CallNamed calls fn as [Callable] describes.
func (in *Interp) CallNamed(fn Value, args []Value, names []string) Value {
	if c, ok := fn.(Callable); ok {
		return c.Call(in, args, names)
	}
	if method := TypeOf(fn).Lookup("__call__"); method != nil {
		return in.CallNamed(method, append([]Value{fn}, args...), names)
	}
	panic(TypeError.Errorf("'%s' object is not callable", TypeName(fn)))
}

// CallWith calls fn with *args and **kwargs. The latter may be nil.
func (in *Interp) CallWith(fn Value, args []Value, kwargs *Dict) Value {
	var names []string
	if kwargs != nil {
		args = slices.Clip(args)
		for key, value := range kwargs.All() {
			name, ok := key.(Str)
			if !ok {
				panic(TypeError.Errorf("keywords must be strings"))
			}
			args, names = append(args, value), append(names, string(name))
		}
	}
	return in.CallNamed(fn, args, names)
}

// Signature says how arguments become parameters.
type Signature struct {
	Name string
	// Params holds the positional parameters, then *args, the keyword-only ones and **kwargs.
	Params []string
	// Optional has an entry for each of Params.
	Optional                   []bool
	Positional, PositionalOnly int
	VarArgs, VarKeywords       bool
}

// exact reports whether a call's arguments are the parameters as they stand.
func (s *Signature) exact(args []Value, names []string) bool {
	return len(names) == 0 && len(args) == s.Positional && len(args) == len(s.Params)
}

// bind fills params, which must be all nil, and leaves omitted optional ones so. It returns the
// first keyword that has no parameter.
func (s *Signature) bind(params, args []Value, names []string) (unknown string) {
	given := len(args) - len(names)
	taken := copy(params[:s.Positional], args[:given])
	if s.VarArgs {
		params[s.Positional] = Tuple(slices.Clone(args[taken:given]))
	} else if given > taken {
		panic(s.tooMany(given))
	}
	var extra *Dict
	if s.VarKeywords {
		extra = &Dict{}
		params[len(params)-1] = extra
	}
	for i, name := range names {
		switch at := slices.Index(s.Params, name); {
		case at >= s.PositionalOnly && params[at] == nil:
			params[at] = args[given+i]
		case at >= s.PositionalOnly && at < s.Positional:
			panic(TypeError.Errorf("%s() got multiple values for argument '%s'", s.Name, name))
		case extra != nil:
			extra.Set(Str(name), args[given+i])
		default:
			return name
		}
	}
	for i := taken; i < len(params); i++ {
		if params[i] == nil && !s.Optional[i] {
			panic(s.missing(params, i))
		}
	}
	return ""
}

func plural(n int, noun string) string {
	if n != 1 {
		return noun + "s"
	}
	return noun
}

func (s *Signature) tooMany(given int) *Exception {
	takes := fmt.Sprint(s.Positional, " positional ", plural(s.Positional, "argument"))
	if least := slices.Index(s.Optional[:s.Positional], true); least >= 0 {
		takes = fmt.Sprintf("from %d to %d positional arguments", least, s.Positional)
	}
	verb := "were"
	if given == 1 {
		verb = "was"
	}
	return TypeError.Errorf("%s() takes %s but %d %s given", s.Name, takes, given, verb)
}

func (s *Signature) missing(params []Value, first int) *Exception {
	kind, end := "positional", s.Positional
	if first >= end {
		kind, end = "keyword-only", len(params)
	}
	var names []string
	for i := first; i < end; i++ {
		if params[i] == nil && !s.Optional[i] {
			names = append(names, "'"+s.Params[i]+"'")
		}
	}
	list := strings.Join(names, " and ")
	if n := len(names) - 1; n > 1 {
		list = strings.Join(names[:n], ", ") + ", and " + names[n]
	}
	return TypeError.Errorf("%s() missing %d required %s %s: %s", s.Name, len(names), kind, plural(len(names), "argument"), list)
}

// reserve returns n nil slots on the interpreter's stack.
func (in *Interp) reserve(n int) []Value {
	base := len(in.Stack)
	in.Stack = slices.Grow(in.Stack, n)[:base+n]
	clear(in.Stack[base:])
	return in.Stack[base:]
}

// Builtin is a function written in Go.
type Builtin struct {
	Base
	Signature
	fn    func(Args) Value
	owner *Type // set for a method
}

var (
	builtinType  = NewType("builtin_function_or_method", ObjectType)
	functionType = NewType("function", ObjectType)
	methodType   = NewType("method", ObjectType)
)

// NewFunc returns a built-in function. Its signature is written as in Python, with a bare "=" for
// an optional parameter: "split(sep=, maxsplit=)", "print(*values, sep=)". If fn returns nil, the
// result is None.
func NewFunc(signature string, fn func(Args) Value) *Builtin {
	name, list, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	b := &Builtin{Signature: Signature{Name: name}, fn: fn}
	positional := true
	for param := range strings.SplitSeq(list, ", ") {
		switch {
		case param == "/":
			b.PositionalOnly = b.Positional
		case strings.HasPrefix(param, "**"):
			b.VarKeywords = true
		case strings.HasPrefix(param, "*"):
			b.VarArgs, positional = param != "*", false
		case positional && param != "":
			b.Positional++
		}
		if name := strings.Trim(param, "*=/"); name != "" {
			b.Params, b.Optional = append(b.Params, name), append(b.Optional, strings.HasSuffix(param, "="))
		}
	}
	return b
}

// Binding makes b act as a method when it is a member of a class, as a script's function does, and returns it.
func (b *Builtin) Binding() *Builtin {
	b.owner = ObjectType
	return b
}

// Class returns the type of built-in functions.
func (*Builtin) Class() *Type { return builtinType }

// Call binds the arguments and runs the function.
func (b *Builtin) Call(in *Interp, args []Value, names []string) (result Value) {
	if b.owner != nil && len(args) > len(names) && !TypeOf(args[0]).Extends(b.owner) {
		panic(TypeError.Errorf("descriptor '%s' for '%s' objects doesn't apply to a '%s' object", b.Name, b.owner.Name, TypeName(args[0])))
	}
	if b.exact(args, names) {
		result = b.fn(Args{In: in, V: args})
	} else {
		if in == nil { // the caller is an operator, which has none; binding only needs a stack
			in = &Interp{}
		}
		base := len(in.Stack)
		params := in.reserve(len(b.Params))
		if unknown := b.bind(params, args, names); unknown != "" {
			panic(Unsupported("%s() with the keyword %s", b.Name, unknown))
		}
		result = b.fn(Args{In: in, V: params})
		in.Stack = in.Stack[:base]
	}
	if result == nil {
		return None
	}
	return result
}

// Args is what a built-in function receives: one value for each parameter, nil if it was omitted.
// V must not be kept.
type Args struct {
	In *Interp
	V  []Value
}

// Has reports whether parameter i was given as something other than None.
func (a Args) Has(i int) bool { return !IsNone(a.V[i]) }

// Or returns parameter i, or fallback if it was omitted.
func (a Args) Or(i int, fallback Value) Value {
	if a.V[i] == nil {
		return fallback
	}
	return a.V[i]
}

// Str returns parameter i, which must be a str.
func (a Args) Str(i int) string { return AsStr(a.V[i]) }

// StrOr is Str with a fallback for an omitted parameter or None.
func (a Args) StrOr(i int, fallback string) string {
	if !a.Has(i) {
		return fallback
	}
	return a.Str(i)
}

// Int returns parameter i, which must be an int.
func (a Args) Int(i int) int { return AsIndex(a.V[i]) }

// IntOr is Int with a fallback for an omitted parameter.
func (a Args) IntOr(i, fallback int) int {
	if a.V[i] == nil {
		return fallback
	}
	return a.Int(i)
}

// Flag returns the truth of parameter i, false if it was omitted.
func (a Args) Flag(i int) bool { return a.V[i] != nil && bool(a.V[i].Truth()) }

// Rest returns parameter i, which is the *args.
func (a Args) Rest(i int) Tuple { return a.V[i].(Tuple) }

// Keywords returns the last parameter, which is the **kwargs.
func (a Args) Keywords() *Dict { return a.V[len(a.V)-1].(*Dict) }

// Function is a function defined by a script.
type Function struct {
	Base
	*Signature
	in        *Interp
	code      Value // a Starlark function that takes one argument for each parameter
	defaults  []Value
	generator bool
	attrs     Dict
}

// NewFunction returns a function whose optional parameters take defaults, in order.
func (in *Interp) NewFunction(s *Signature, code Value, defaults []Value, generator bool) *Function {
	return &Function{Signature: s, in: in, code: code, defaults: slices.Clone(defaults), generator: generator}
}

// Class returns the type of functions.
func (*Function) Class() *Type { return functionType }

// shortName is the function's name without those of what encloses it.
func (f *Function) shortName() string { return f.Name[strings.LastIndexByte(f.Name, '.')+1:] }

// GetAttr returns an attribute that the script set, or the function's name.
func (f *Function) GetAttr(name string) Value {
	v := f.attrs.Get(Str(name))
	if v == nil && name == "__name__" {
		return Str(f.shortName())
	}
	return v
}

// SetAttr sets an attribute.
func (f *Function) SetAttr(name string, v Value) { setOwnAttr(f, &f.attrs, name, v) }

// Call binds the arguments and runs the function.
func (f *Function) Call(_ *Interp, args []Value, names []string) Value {
	in, base, params := f.in, len(f.in.Stack), args
	if !f.exact(args, names) {
		params = in.reserve(len(f.Params))
		if unknown := f.bind(params, args, names); unknown != "" {
			panic(TypeError.Errorf("%s() got an unexpected keyword argument '%s'", f.Name, unknown))
		}
		defaults := f.defaults
		for i, optional := range f.Optional {
			if !optional {
				continue
			}
			if params[i] == nil {
				params[i] = defaults[0]
			}
			defaults = defaults[1:]
		}
	}
	var result Value
	if f.generator {
		result = in.newGenerator(f, slices.Clone(params))
	} else {
		result = in.Enter(f.Name, f.code, params)
	}
	in.Stack = in.Stack[:base]
	return result
}

// Enter runs a Starlark function as a new frame of the traceback.
func (in *Interp) Enter(name string, code Value, args []Value) Value {
	caller := in.pushFrame(name)
	result := in.Exec(code, args)
	in.popFrame(caller)
	return result
}

func (in *Interp) pushFrame(name string) (caller Position) {
	if len(in.frames) >= maxDepth {
		panic(RecursionError.Errorf("maximum recursion depth exceeded"))
	}
	in.frames = append(in.frames, Frame{Function: name, At: in.At})
	return in.At
}

func (in *Interp) popFrame(caller Position) { in.frames, in.At = in.frames[:len(in.frames)-1], caller }

// Exec runs a Starlark function within the current frame.
func (in *Interp) Exec(code Value, args []Value) Value {
	result, err := starlark.Call(in.thread, code, args, nil)
	if err != nil {
		panic(in.translate(err))
	}
	return result
}

type boundMethod struct {
	Base
	fn, self Value
}

func (*boundMethod) Class() *Type { return methodType }

func (m *boundMethod) Call(in *Interp, args []Value, names []string) Value {
	base := len(in.Stack)
	in.Stack = append(append(in.Stack, m.self), args...)
	result := in.CallNamed(m.fn, in.Stack[base:], names)
	in.Stack = in.Stack[:base]
	return result
}

func init() {
	builtinType.Lacks = "cache_clear cache_info args func keywords"
	Getters[*Builtin](builtinType)("__name__", func(b *Builtin) Value { return Str(b.Name) })
	Getters[*boundMethod](methodType)("__name__", func(m *boundMethod) Value { return GetAttr(m.fn, "__name__") })
}
