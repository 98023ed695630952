// Package cpython runs scripts in long-lived Python processes, one for each worker.
//
// The worker's code, in the folder worker, is sent down the process's standard input, and needs only
// the standard library. The columns that the script can reach go to it as a pickle, or in a shared Arrow
// file if it takes a table. What the script emits comes back as JSON, or as Arrow if it is a table, and is typed here.
package cpython

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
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
	onceRequest      = 'o' // the file of INPUT_TABLE, if there is one, is whole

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
	// tableReply then has the number of its first row in place of an input row. If the table has columns of
	// INPUT_TABLE, this reply has a JSON list of where each column is there, or -1, and only the latter follow.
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
	p, err := newProcess(ctx, e.interpreter, e.script.Dir, sink.Console.Log)
	if err != nil {
		return nil, err
	}
	codec := host.Codec{Tag: py.Str(rand.Text()[:10])} // no data can pass for a tag that it cannot know
	w := &worker{process: p, receiver: newReceiver(ctx, e.script, sink, codec), sent: e.script.ReadSchema()}
	settings := e.settings(w)
	if takesTable(e.script) {
		if w.input, err = newInputTable(w.sent.Arrow()); err != nil {
			p.kill(err)
			return nil, err
		}
		settings["table_file"] = w.input.shareWith(p.cmd)
	}
	if err := p.start(); err != nil {
		return nil, errors.Join(err, w.closeInput())
	}
	if err := w.configure(settings); err != nil {
		p.kill(err)
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *worker) configure(settings object) error {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	if err := w.limited(min(w.script.TimeLimit(false)+grace, time.Minute), func(func()) error { return w.greet() }); err != nil {
		return err
	}
	return w.exchange(configureRequest, encoded)
}

type object = map[string]any

// settings is what the worker's configure reads.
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
		"wants_rows": s.WantsRows, "wants_item": s.WantsItem, "table_file": nil,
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

func takesTable(s *host.Script) bool {
	return s.Input != nil && !s.PerRow && strings.Contains(s.Setup.Text+s.Body.Text, "INPUT_TABLE")
}
