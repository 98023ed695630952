// Package stdlib is the part of Python's standard library that the embedded engine has.
//
// A module is built when it is first imported, and is then shared by all interpreters. None of them
// reaches the network, another process or the environment.
package stdlib

import (
	"maps"
	"sync"

	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/datetime"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
	"github.com/penstock-etl/penstock/internal/python/stdlib/files"
	"github.com/penstock-etl/penstock/internal/python/stdlib/json"
	"github.com/penstock-etl/penstock/internal/python/stdlib/re"
)

var definitions = map[string]func(*py.Module){
	"__future__":   func(m *py.Module) { m.Members["annotations"] = py.None },
	"base64":       defineBase64,
	"bisect":       defineBisect,
	"calendar":     datetime.DefineCalendar,
	"collections":  defineCollections,
	"copy":         defineCopy,
	"csv":          files.DefineCSV,
	"dataclasses":  defineDataclasses,
	"datetime":     datetime.Define,
	"decimal":      decimal.Define,
	"enum":         defineEnum,
	"functools":    defineFunctools,
	"hashlib":      defineHashlib,
	"heapq":        defineHeapq,
	"hmac":         defineHMAC,
	"html":         defineHTML,
	"io":           files.DefineIO,
	"itertools":    defineItertools,
	"json":         json.Define,
	"math":         defineMath,
	"operator":     defineOperator,
	"os":           defineOS,
	"os.path":      definePath,
	"random":       defineRandom,
	"re":           re.Define,
	"statistics":   defineStatistics,
	"string":       defineString,
	"sys":          defineSys,
	"time":         datetime.DefineTime,
	"traceback":    defineTraceback,
	"typing":       defineTyping,
	"unicodedata":  defineUnicodeData,
	"urllib":       func(m *py.Module) { m.Members["parse"] = build("urllib.parse", defineURLParse) },
	"urllib.parse": defineURLParse,
	"uuid":         defineUUID,
	"zlib":         defineZlib,
	"zoneinfo":     datetime.DefineZoneInfo,
}

func build(name string, define func(*py.Module)) *py.Module {
	m := &py.Module{Name: name, Members: map[string]py.Value{}}
	define(m)
	return m
}

var modules = func() map[string]func() *py.Module {
	lazy := map[string]func() *py.Module{}
	for name, define := range definitions {
		lazy[name] = sync.OnceValue(func() *py.Module { return build(name, define) })
	}
	return lazy
}()

// Import returns a module, or nil if there is none of that name.
func Import(name string) *py.Module {
	if load := modules[name]; load != nil {
		return load()
	}
	return nil
}

// Builtins returns the names that need no import.
func Builtins() map[string]py.Value {
	builtins := maps.Clone(py.Builtins().Members)
	builtins["open"] = files.Open
	return builtins
}
