package object

import (
	"fmt"
	"slices"
)

// Exception is an instance of BaseException. Raising is panicking with one.
type Exception struct {
	Instance
	Args Tuple
	// Trace is where the exception was first raised.
	Trace          []Frame
	cause, context *Exception
}

// exceptionTypes collects the classes below, which are all built-in names.
var exceptionTypes []*Type

func builtinException(name string, parent *Type) *Type {
	t := NewType(name, parent)
	exceptionTypes = append(exceptionTypes, t)
	return t
}

// The built-in exception classes that Go code raises or tests for.
var (
	BaseException       = builtinException("BaseException", ObjectType)
	SystemExit          = builtinException("SystemExit", BaseException)
	ExceptionType       = builtinException("Exception", BaseException)
	ArithmeticError     = builtinException("ArithmeticError", ExceptionType)
	OverflowError       = builtinException("OverflowError", ArithmeticError)
	ZeroDivisionError   = builtinException("ZeroDivisionError", ArithmeticError)
	AssertionError      = builtinException("AssertionError", ExceptionType)
	AttributeError      = builtinException("AttributeError", ExceptionType)
	lookupError         = builtinException("LookupError", ExceptionType)
	IndexError          = builtinException("IndexError", lookupError)
	KeyError            = builtinException("KeyError", lookupError)
	NameError           = builtinException("NameError", ExceptionType)
	unboundLocalError   = builtinException("UnboundLocalError", NameError)
	OSError             = builtinException("OSError", ExceptionType)
	FileNotFoundError   = builtinException("FileNotFoundError", OSError)
	FileExistsError     = builtinException("FileExistsError", OSError)
	RuntimeError        = builtinException("RuntimeError", ExceptionType)
	RecursionError      = builtinException("RecursionError", RuntimeError)
	StopIteration       = builtinException("StopIteration", ExceptionType)
	TypeError           = builtinException("TypeError", ExceptionType)
	ValueError          = builtinException("ValueError", ExceptionType)
	unicodeError        = builtinException("UnicodeError", ValueError)
	unicodeDecodeError  = builtinException("UnicodeDecodeError", unicodeError)
	unicodeEncodeError  = builtinException("UnicodeEncodeError", unicodeError)
	importError         = builtinException("ImportError", ExceptionType)
	warning             = builtinException("Warning", ExceptionType)
	otherExceptionTypes = map[*Type][]string{
		BaseException:   {"KeyboardInterrupt", "GeneratorExit"},
		ExceptionType:   {"EOFError", "MemoryError", "SyntaxError", "SystemError"},
		ArithmeticError: {"FloatingPointError"},
		OSError:         {"PermissionError", "TimeoutError", "ConnectionError", "IsADirectoryError"},
		RuntimeError:    {"NotImplementedError"},
		importError:     {"ModuleNotFoundError"},
		warning:         {"UserWarning", "DeprecationWarning", "RuntimeWarning"},
	}
)

// With returns an exception of class t with the given arguments.
func (t *Type) With(args ...Value) *Exception {
	return &Exception{Instance: Instance{class: t}, Args: slices.Clone(args)}
}

// Errorf returns an exception of class t with a message.
func (t *Type) Errorf(format string, args ...any) *Exception {
	return t.With(Str(fmt.Sprintf(format, args...)))
}

// Error gives the last line of a traceback. It runs no code of the script's; see [Exception.Summary].
func (e *Exception) Error() string {
	if len(e.Args) == 1 {
		if message, ok := e.Args[0].(Str); ok {
			return TypeName(e) + ": " + string(message)
		}
	}
	return TypeName(e)
}

// Summary gives the last line of a traceback, using the class's own __str__, which may raise.
func (e *Exception) Summary() string {
	if message := ToStr(e); message != "" {
		return TypeName(e) + ": " + message
	}
	return TypeName(e)
}

// Matches reports whether "except classes" catches e.
func (e *Exception) Matches(classes Value) (matches bool) {
	choices, several := classes.(Tuple)
	if !several {
		choices = Tuple{classes}
	}
	for _, choice := range choices {
		t, ok := choice.(*Type)
		if !ok || !t.Extends(BaseException) {
			panic(TypeError.Errorf("catching classes that do not inherit from BaseException is not allowed"))
		}
		matches = matches || e.class.Extends(t)
	}
	return matches
}

// Raised returns what "raise v from cause" raises. The cause may be nil.
func (in *Interp) Raised(v, cause Value) *Exception {
	if t, ok := v.(*Type); ok && t.Extends(BaseException) {
		v = in.Call(t)
	}
	e, ok := v.(*Exception)
	if !ok {
		return TypeError.Errorf("exceptions must derive from BaseException")
	}
	if !IsNone(cause) {
		e.cause = in.Raised(cause, nil)
	}
	return e
}

func (e *Exception) message() string {
	switch {
	case len(e.Args) == 0:
		return ""
	case len(e.Args) == 1 && e.class.Extends(KeyError):
		return Repr(e.Args[0])
	case len(e.Args) == 1:
		return ToStr(e.Args[0])
	case e.class.Extends(OSError) && len(e.Args) == 2:
		return "[Errno " + ToStr(e.Args[0]) + "] " + ToStr(e.Args[1])
	case e.class.Extends(OSError) && len(e.Args) == 3:
		return "[Errno " + ToStr(e.Args[0]) + "] " + ToStr(e.Args[1]) + ": " + Repr(e.Args[2])
	}
	return Repr(e.Args)
}

func exceptionOrNone(e *Exception) Value {
	if e == nil {
		return None
	}
	return e
}

func init() {
	BaseException.Lacks = "with_traceback add_note"
	OSError.Lacks = "errno strerror filename"
	unicodeError.Lacks = "encoding object start end reason"
	StopIteration.Lacks, SystemExit.Lacks, NameError.Lacks, AttributeError.Lacks = "value", "code", "name", "name obj"
	get := Getters[*Exception](BaseException)
	get("args", func(e *Exception) Value { return e.Args })
	get("__cause__", func(e *Exception) Value { return exceptionOrNone(e.cause) })
	get("__context__", func(e *Exception) Value { return exceptionOrNone(e.context) })
	method := Methods[*Exception](BaseException)
	method("__init__(*args)", func(e *Exception, a Args) Value { e.Args = a.Rest(0); return nil })
	method("__str__()", func(e *Exception, _ Args) Value { return Str(e.message()) })
	method("__repr__()", func(e *Exception, _ Args) Value {
		if len(e.Args) == 1 {
			return Str(e.class.Name + "(" + Repr(e.Args[0]) + ")")
		}
		return Str(e.class.Name + Repr(e.Args))
	})
}
