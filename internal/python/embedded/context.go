package embedded

import (
	"strings"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// scriptContext is _ctx. Items that setup made last; the others are new for each run.
type scriptContext struct {
	py.Base
	w              *worker
	lasting, items map[string]*item
}

// logger is log.
type logger struct {
	py.Base
	w *worker
}

var (
	contextType = py.NewType("SyncScriptContext", py.ObjectType)
	loggerType  = py.NewType("Logger", py.ObjectType)
)

func (*scriptContext) Class() *py.Type { return contextType }
func (*logger) Class() *py.Type        { return loggerType }

// find returns an item that exists, or nil.
func (c *scriptContext) find(name string) py.Value {
	switch name = strings.ToLower(name); {
	case name == "output":
		return c.w.output.Value
	case name == "_input":
		return c.w.input.Value
	case c.lasting[name] != nil:
		return c.lasting[name]
	case c.items[name] != nil:
		return c.items[name]
	}
	return nil
}

func (c *scriptContext) GetAttr(name string) py.Value {
	found := c.find(name)
	if found == nil && !strings.HasPrefix(name, "__") {
		it := newItem(&layout{})
		c.items[strings.ToLower(name)] = it
		return it
	}
	return found
}

// SetAttr gives an item the attributes of a dict or of another item, and no others.
func (c *scriptContext) SetAttr(name string, v py.Value) {
	attributes := &py.Dict{}
	if v != nil {
		if !py.IsMapping(v) {
			panic(py.TypeError.Errorf("an item is made from a dict, not from %s", py.TypeOf(v).Name))
		}
		attributes.Update(v)
	}
	target := c.GetAttr(name)
	py.Special(target, "clear")
	py.Special(target, "update", attributes)
}

func (c *scriptContext) GetItem(key py.Value) py.Value { return c.GetAttr(py.AsStr(key)) }
func (c *scriptContext) SetItem(key, v py.Value)       { c.SetAttr(py.AsStr(key), v) }

func init() {
	method := py.Methods[*scriptContext](contextType)
	method("__contains__(name)", func(c *scriptContext, a py.Args) py.Value { return py.Bool(c.find(a.Str(0)) != nil) })
	method("get(name)", func(c *scriptContext, a py.Args) py.Value { return c.GetItem(a.V[0]) })
	method("log(level, message)", func(c *scriptContext, a py.Args) py.Value { c.w.sink.Log(a.Str(0), py.ToStr(a.V[1])); return nil })
	method("drop()", func(c *scriptContext, _ py.Args) py.Value { c.w.run.dropped = true; return nil })
	method("push(item=, link=)", func(c *scriptContext, a py.Args) py.Value {
		row, link := c.w.output.Value, 0
		if a.Has(0) {
			row = a.V[0]
		}
		if a.Has(1) {
			link = c.w.sink.Output(a.Str(1))
		}
		c.w.push(row, link)
		return nil
	})
	for _, level := range []string{"trace", "debug", "info", "warn", "warning", "error"} {
		py.Methods[*logger](loggerType)(level+"(message, *args)", func(l *logger, a py.Args) py.Value {
			message := py.ToStr(a.V[0])
			if len(a.Rest(1)) > 0 {
				message = py.AsStr(py.PercentFormat(message, a.Rest(1)))
			}
			l.w.sink.Log(level, message)
			return nil
		})
	}
}
