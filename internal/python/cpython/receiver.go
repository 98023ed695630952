package cpython

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/arrowin"
	"github.com/penstock-etl/penstock/internal/python/host"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// receiver gives a process's replies to a sink.
type receiver struct {
	script *host.Script
	sink   *host.Sink
	codec  host.Codec
	// in and decimals serve to hold what comes back as the embedded engine's values, which the sink takes.
	in       *py.Interp
	decimals *decimal.State
	perRow   bool // whether the request in hand is eachRowRequest

	// These are for tables like the last one.
	arrowSchema *arrow.Schema
	table       *schema.Schema
	importer    *arrowin.Importer
	recycler    arrowin.Recycler
}

func newReceiver(ctx context.Context, script *host.Script, sink *host.Sink, codec host.Codec) *receiver {
	return &receiver{script: script, sink: sink, codec: codec, in: py.NewInterp(ctx), decimals: &decimal.State{}}
}

const word = 4

func wordAt(reply []byte, i int) int { return int(binary.LittleEndian.Uint32(reply[word*i:])) }

func (r *receiver) take(kind byte, reply []byte) error {
	switch kind {
	case printReply:
		r.sink.Print(string(reply))
	case logReply:
		level, message, _ := strings.Cut(string(reply), " ")
		return r.in.Run(func() { r.sink.Log(level, message) })
	case rowsReply:
		return r.takeRows(reply)
	case valuesReply:
		return r.takeValues(wordAt(reply, 0), reply[word:])
	case tableReply:
		return r.eachRecord(reply[2*word:], func(record arrow.Record) error {
			return r.takeRecord(wordAt(reply, 0), r.sink.Outputs[wordAt(reply, 1)], record)
		})
	case raisedReply:
		var raised struct {
			Row     int
			Message string
			Frames  []host.Frame
		}
		if err := json.Unmarshal(reply, &raised); err != nil {
			return err
		}
		return r.raise(raised.Row, r.script.NewFailure(raised.Message, raised.Frames, nil))
	}
	return nil
}

func (r *receiver) raise(row int, failure *host.Failure) error {
	if !r.perRow {
		return failure
	}
	r.sink.Raise(row, failure)
	return nil
}

// emitting runs a function that adds to an output, and treats what it raises as the script's exception.
func (r *receiver) emitting(row int, emit func()) error {
	err := r.in.Run(emit)
	if raised, ok := errors.AsType[*py.Exception](err); ok {
		return r.raise(row, r.script.NewFailure(raised.Error(), nil, nil))
	}
	return err
}

// decode reads a JSON list of two lists.
func (r *receiver) decode(encoded []byte) (first, second []py.Value, err error) {
	if err := r.in.Run(func() {
		lists := py.Items(r.codec.Decode(string(encoded), r.decimals))
		first, second = py.Items(lists[0]), py.Items(lists[1])
	}); err != nil {
		return nil, nil, fmt.Errorf("reading what the script emitted: %w", err)
	}
	return first, second, nil
}

func (r *receiver) takeValues(inputRow int, encoded []byte) error {
	encoded, texts, areTexts := bytes.Cut(encoded, []byte{0})
	names, values, err := r.decode(encoded)
	if areTexts {
		values = py.Items(py.Split(string(texts), "\x00", -1))
	}
	out := r.sink.Outputs[0]
	emit := func() {
		out.Begin()
		emitted := r.script.PassThrough
		for i, name := range names {
			if text, isText := values[i].(py.Str); !isText || text != r.codec.Tag {
				out.Set(host.Name(name), values[i])
				emitted = true
			}
		}
		if emitted {
			out.End(inputRow)
		}
	}
	for ; len(values) > 0 && err == nil; inputRow, values = inputRow+1, values[len(names):] {
		err = r.emitting(inputRow, emit)
	}
	return err
}

func (r *receiver) takeRows(reply []byte) error {
	const headSize = 3 * word
	end := word + headSize*wordAt(reply, 0)
	shapes, values, err := r.decode(reply[end:])
	if err != nil {
		return err
	}
	for head := range slices.Chunk(reply[word:end], headSize) {
		inputRow, out, names := wordAt(head, 0), r.sink.Outputs[wordAt(head, 1)], py.Items(shapes[wordAt(head, 2)])
		err := r.emitting(inputRow, func() {
			out.Begin()
			for i, name := range names {
				out.Set(host.Name(name), values[i])
			}
			out.End(inputRow)
		})
		if values = values[len(names):]; err != nil {
			return err
		}
	}
	return nil
}

// eachRecord lends each record of an Arrow stream to take.
func (r *receiver) eachRecord(stream []byte, take func(arrow.Record) error) error {
	reader, err := ipc.NewReader(bytes.NewReader(stream), ipc.WithAllocator(&r.recycler))
	if err != nil {
		return err
	}
	defer reader.Release()
	for reader.Next() {
		if err := take(reader.Record()); err != nil {
			return err
		}
	}
	return reader.Err()
}

func (r *receiver) takeRecord(inputRow int, out *host.Output, record arrow.Record) error {
	refuse := func(cause string) error {
		return r.raise(inputRow, r.script.NewFailure("the table that the script emitted: "+cause, nil, nil))
	}
	if !record.Schema().Equal(r.arrowSchema) {
		fields, err := schema.FromArrow(record.Schema())
		if err != nil {
			return refuse(err.Error())
		}
		r.arrowSchema, r.table, r.importer = record.Schema(), fields, arrowin.New(fields)
	}
	rows, faults, err := r.importer.Import(record)
	if err != nil {
		return err
	}
	if len(faults) > 0 {
		return refuse(slices.MinFunc(faults, func(a, b batch.Fault) int { return a.Row - b.Row }).String())
	}
	return r.emitting(inputRow, func() { out.AddTable(inputRow, r.table, rows, r.decimals) })
}
