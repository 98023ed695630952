// Package cpython runs scripts in long-lived Python processes, one for each worker.
//
// The worker's code, in the folder worker, is sent down the process's standard input, and needs only
// the standard library. Rows go to it as an Arrow IPC stream of the columns that the script can reach.
// What the script emits comes back as JSON, or as Arrow if it is a table, and is typed here.
package cpython

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"time"

	"github.com/penstock-etl/penstock/internal/python/host"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// The kinds of request, and of reply. A request is answered by any number of replies and then done.
const (
	configureRequest = 'c'
	eachRowRequest   = 'e'
	onceRequest      = 'o'

	printReply    = 'p' // text
	logReply      = 'l' // a level, a space and a message
	progressReply = 'h' // the row being run
	tableReply    = 't' // input row and output as two uint32, then an Arrow stream
	raisedReply   = 'x' // JSON: input row, message, frames
	// rowsReply has, as uint32, a count and then each row's input row, output and shape. Two JSON
	// lists follow, within a third: the names of each shape, and the values of all rows end to end.
	rowsReply  = 'r'
	doneReply  = 'd'
	replyKinds = "plhrtxd"
)

type engine struct {
	script               *host.Script
	interpreter, imports string
}

// New returns an engine for a script. The interpreter may be empty, for python3 on the PATH. Modules in
// the folder imports, unless that is empty, can be imported.
func New(script *host.Script, interpreter, imports string) host.Engine {
	return &engine{script: script, interpreter: interpreter, imports: imports}
}

func (e *engine) Start(ctx context.Context, sink *host.Sink) (host.Worker, error) {
	p, err := startProcess(ctx, e.interpreter, e.script.Dir, sink.Console.Log)
	if err != nil {
		return nil, err
	}
	w := &worker{
		script: e.script, sink: sink, process: p, in: py.NewInterp(ctx), decimals: &decimal.State{},
		codec: host.Codec{Tag: py.Str(rand.Text()[:10])}, // no data can pass for a tag that it cannot know
	}
	if e.script.Input != nil {
		w.fields = e.script.ReadSchema().Arrow()
	}
	settings, err := json.Marshal(e.settings(w))
	if err == nil {
		err = w.limited(min(e.script.TimeLimit(false)+grace, time.Minute), func(func()) error { return p.greet() })
	}
	if err == nil {
		err = w.exchange(configureRequest, func(to io.Writer) error {
			_, err := to.Write(settings)
			return err
		})
	}
	if err != nil {
		p.kill(err)
		p.close()
		return nil, err
	}
	return w, nil
}

type object = map[string]any

// settings is what the worker's Settings class reads.
func (e *engine) settings(w *worker) object {
	s := e.script
	encoded := func(a host.Attribute) string { return w.codec.Encode(a.Value(w.decimals)) }
	variables, attributes, columns, links := []object{}, [][2]string{}, []object{}, []object{}
	for _, v := range s.Variables {
		variables = append(variables, object{"name": v.Name, "token": v.Token, "text": v.Text, "value": encoded(v.Attribute)})
	}
	for _, a := range s.Attributes {
		attributes = append(attributes, [2]string{a.Name, encoded(a)})
	}
	for _, column := range s.Reads {
		f := s.Input.Fields[column]
		columns = append(columns, object{"name": f.Name, "kind": kindNames[f.Kind()], "scale": f.Scale, "zoned": f.Timezone, "width": fixedWidth(f)})
	}
	for _, link := range s.Outputs {
		links = append(links, object{"name": link.Name, "stage": link.Stage})
	}
	return object{
		"tag": w.codec.Tag, "imports": e.imports,
		"setup":     object{"name": s.Setup.Name, "text": s.Setup.Text},
		"script":    object{"name": s.Body.Name, "text": s.Body.Text},
		"variables": variables, "attributes": attributes, "is_step": s.Attributes != nil,
		"input_names": names(s.Input), "columns": columns, "wants_rows": s.WantsRows, "wants_item": s.WantsItem,
		"output_names": names(s.OutputSchema()), "links": links,
		"pass_through": s.PassThrough, "rejecting": w.sink.Rejecting,
	}
}

func names(s *schema.Schema) []string {
	if s == nil {
		return nil
	}
	return s.Names()
}

// kindNames are the type codes of Python's struct module, or else words.
var kindNames = map[schema.Kind]string{
	schema.KindInt8: "b", schema.KindInt16: "h", schema.KindInt32: "i", schema.KindInt64: "q",
	schema.KindUint8: "B", schema.KindUint16: "H", schema.KindUint32: "I", schema.KindUint64: "Q",
	schema.KindFloat32: "f", schema.KindFloat64: "d", schema.KindBool: "bool",
	schema.KindDecimal128: "decimal", schema.KindDecimal256: "decimal",
	schema.KindDate: "date", schema.KindTime: "time", schema.KindTimestamp: "timestamp",
	schema.KindText: "text", schema.KindBytes: "bytes",
}

// fixedWidth returns the bytes of each value in Arrow, or 0 if they vary.
func fixedWidth(f *schema.Field) int {
	if f.Kind() == schema.KindBytes && f.Padded() {
		return f.Size()
	}
	return f.Kind().Width()
}
