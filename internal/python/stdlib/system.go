package stdlib

import (
	"math"
	"path"
	"strings"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// printer is sys.stdout and sys.stderr, which both write where print does.
type printer struct{ py.Base }

var printerType = py.NewType("_io.TextIOWrapper", py.ObjectType)

func (*printer) Class() *py.Type { return printerType }

func defineSys(m *py.Module) {
	m.Members["maxsize"], m.Members["stdout"], m.Members["stderr"] = py.Int(math.MaxInt64), &printer{}, &printer{}
	printerType.Lacks = "buffer close encoding fileno isatty reconfigure writelines"
	method := py.Methods[*printer](printerType)
	method("write(text)", func(_ *printer, a py.Args) py.Value { a.In.Print(a.Str(0)); return py.Int(py.Len(a.V[0])) })
	method("flush()", func(*printer, py.Args) py.Value { return nil })
	m.Func("exit(*status)", func(a py.Args) py.Value { panic(py.SystemExit.With(a.Rest(0)...)) })
	m.Func("exc_info()", func(a py.Args) py.Value {
		if e := a.In.Handling; e != nil {
			return py.Tuple{e.Class(), e, py.OpaqueTraceback}
		}
		return py.Tuple{py.None, py.None, py.None}
	})
}

func defineTraceback(m *py.Module) {
	format := func(in *py.Interp) string {
		if in.Handling == nil {
			return "NoneType: None\n"
		}
		return in.FormatException(in.Handling) + "\n"
	}
	m.Func("format_exc()", func(a py.Args) py.Value { return py.Str(format(a.In)) })
	m.Func("print_exc()", func(a py.Args) py.Value { a.In.Print(format(a.In)); return nil })
}

// defineOS provides only the functions of os.path that work on text alone.
func defineOS(m *py.Module) {
	m.Members["path"], m.Members["sep"] = build("os.path", definePath), py.Str("/")
}

func splitPath(p string) (head, tail string) {
	head, tail = path.Split(p)
	if trimmed := strings.TrimRight(head, "/"); trimmed != "" {
		head = trimmed
	}
	return head, tail
}

func definePath(m *py.Module) {
	m.Func("basename(path)", func(a py.Args) py.Value { _, tail := splitPath(a.Str(0)); return py.Str(tail) })
	m.Func("dirname(path)", func(a py.Args) py.Value { head, _ := splitPath(a.Str(0)); return py.Str(head) })
	m.Func("split(path)", func(a py.Args) py.Value {
		head, tail := splitPath(a.Str(0))
		return py.Tuple{py.Str(head), py.Str(tail)}
	})
	m.Func("splitext(path)", func(a py.Args) py.Value {
		_, tail := splitPath(a.Str(0))
		extension := path.Ext(strings.TrimLeft(tail, "."))
		return py.Tuple{py.Str(strings.TrimSuffix(a.Str(0), extension)), py.Str(extension)}
	})
	m.Func("join(first, *others)", func(a py.Args) py.Value {
		joined := a.Str(0)
		for _, other := range a.Rest(1) {
			switch part := py.AsStr(other); {
			case strings.HasPrefix(part, "/"):
				joined = part
			case joined == "" || strings.HasSuffix(joined, "/"):
				joined += part
			default:
				joined += "/" + part
			}
		}
		return py.Str(joined)
	})
}
