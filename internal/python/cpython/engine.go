// Package cpython runs scripts in long-lived Python processes, one for each worker.
//
// The worker's code, in the folder worker, is sent down the process's standard input, and needs only
// the standard library. The columns that the script can reach go to it as a pickle, or as Arrow if it
// takes a table. What the script emits comes back as JSON, or as Arrow if it is a table, and is typed here.
package cpython

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/internal/python/host"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/schema"
)

// The kinds of request, and of reply. A request is answered by any number of replies and then done.
const (
	configureRequest = 'c'
	eachRowRequest   = 'e' // a pickle
	addRowsRequest   = 'a' // a pickle of more rows for INPUT_DATA
	tableRequest     = 't' // an Arrow stream for INPUT_TABLE
	onceRequest      = 'o'

	printReply    = 'p' // text
	logReply      = 'l' // a level, a space and a message
	progressReply = 'h' // the row being run
	tableReply    = 't' // input row and output as two uint32, then an Arrow stream
	raisedReply   = 'x' // JSON: input row, message, frames
	// rowsReply has, as uint32, a count and then each row's input row, output and shape. Two JSON
	// lists follow, within a third: the names of each shape, and the values of all rows end to end.
	rowsReply = 'r'
	// valuesReply has, as uint32, the first of some input rows that follow each other. Two JSON lists come after it,
	// within a third: names, and each row's values for them. The tag stands for a value that is not set.
	// If all values are text, they may instead follow the JSON, each after a zero byte.
	valuesReply = 'v'
	// piecesReply says that the script has ended, and that the table it returned follows. Each
	// tableReply then has the number of its first row in place of an input row.
	piecesReply = 's'
	doneReply   = 'd'
	replyKinds  = "plhrvstxd"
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
	codec := host.Codec{Tag: py.Str(rand.Text()[:10])} // no data can pass for a tag that it cannot know
	w := &worker{process: p, receiver: newReceiver(ctx, e.script, sink, codec), sent: e.script.ReadSchema()}
	settings, err := json.Marshal(e.settings(w))
	if err == nil {
		err = w.limited(min(e.script.TimeLimit(false)+grace, time.Minute), func(func()) error { return p.greet() })
	}
	if err == nil {
		err = w.exchange(configureRequest, bytesPayload(settings))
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
	variables, attributes, links := []object{}, [][2]string{}, []object{}
	for _, v := range s.Variables {
		variables = append(variables, object{"name": v.Name, "token": v.Token, "text": v.Text, "value": encoded(v.Attribute)})
	}
	for _, a := range s.Attributes {
		attributes = append(attributes, [2]string{a.Name, encoded(a)})
	}
	for _, link := range s.Outputs {
		links = append(links, object{"name": link.Name, "stage": link.Stage})
	}
	return object{
		"tag": w.codec.Tag, "imports": e.imports,
		"setup":     object{"name": s.Setup.Name, "text": s.Setup.Text},
		"script":    object{"name": s.Body.Name, "text": s.Body.Text},
		"variables": variables, "attributes": attributes, "is_step": s.Attributes != nil,
		"input_names": names(s.Input), "columns": append([]string{}, w.sent.Names()...), "per_row": s.PerRow,
		"wants_rows": s.WantsRows, "wants_item": s.WantsItem, "wants_table": wantsTable(s),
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

func wantsTable(s *host.Script) bool {
	return strings.Contains(s.Setup.Text, "INPUT_TABLE") || strings.Contains(s.Body.Text, "INPUT_TABLE")
}
