package cpython

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/arrowin"
	"github.com/penstock-etl/penstock/internal/python/host"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
	"github.com/penstock-etl/penstock/schema"
)

type worker struct {
	script *host.Script
	sink   *host.Sink
	*process
	codec  host.Codec
	fields *arrow.Schema // of the columns that are sent
	// in and decimals serve to hold what comes back as the embedded engine's values, which the sink takes.
	in       *py.Interp
	decimals *decimal.State
	perRow   bool // whether the request in hand is eachRowRequest
}

func (w *worker) EachRow(in *batch.Batch) error { return w.run(eachRowRequest, []*batch.Batch{in}) }
func (w *worker) Once(in []*batch.Batch) error  { return w.run(onceRequest, in) }

func (w *worker) Close() error {
	w.close()
	return nil
}

func (w *worker) run(kind byte, in []*batch.Batch) error {
	return w.exchange(kind, func(to io.Writer) error {
		if w.fields == nil {
			return nil
		}
		writer := ipc.NewWriter(to, ipc.WithSchema(w.fields))
		for _, b := range in {
			read := &batch.Batch{Len: b.Len}
			for _, column := range w.script.Reads {
				read.Columns = append(read.Columns, b.Columns[column])
			}
			record := read.Record(w.fields)
			err := writer.Write(record)
			if record.Release(); err != nil {
				return err
			}
		}
		return writer.Close()
	})
}

// limited kills the process if do takes longer than limit since it last called progressed.
func (w *worker) limited(limit time.Duration, do func(progressed func()) error) error {
	timer := time.AfterFunc(limit, func() { w.kill(py.TimedOut(limit)) })
	defer timer.Stop()
	err := do(func() { timer.Reset(limit) })
	if err != nil {
		w.kill(err) // it may be in the middle of a reply
	}
	return err
}

func (w *worker) exchange(request byte, payload func(io.Writer) error) error {
	w.perRow = request == eachRowRequest
	limit := w.script.TimeLimit(w.perRow)
	if request == configureRequest {
		limit += grace // compiling is not the script's doing
	}
	return w.limited(limit, func(progressed func()) error {
		if err := w.send(request, payload); err != nil {
			return err
		}
		for at := ""; ; {
			kind, reply, err := w.receive()
			switch {
			case err != nil || kind == doneReply:
				return err
			case kind != progressReply:
				if err := w.take(kind, reply); err != nil {
					return err
				}
			case w.perRow && string(reply) != at:
				at = string(reply)
				progressed()
			}
		}
	})
}

func (w *worker) take(kind byte, reply []byte) error {
	switch kind {
	case printReply:
		w.sink.Print(string(reply))
	case logReply:
		level, message, _ := strings.Cut(string(reply), " ")
		return w.in.Run(func() { w.sink.Log(level, message) })
	case rowsReply:
		return w.takeRows(reply)
	case tableReply:
		return w.takeTable(int(binary.LittleEndian.Uint32(reply)), w.sink.Outputs[binary.LittleEndian.Uint32(reply[4:])], reply[8:])
	case raisedReply:
		var raised struct {
			Row     int
			Message string
			Frames  []host.Frame
		}
		if err := json.Unmarshal(reply, &raised); err != nil {
			return err
		}
		return w.raise(raised.Row, w.script.NewFailure(raised.Message, raised.Frames, nil))
	}
	return nil
}

func (w *worker) raise(row int, failure *host.Failure) error {
	if !w.perRow {
		return failure
	}
	w.sink.Raise(row, failure)
	return nil
}

// emitting runs a function that adds to an output, and treats what it raises as the script's exception.
func (w *worker) emitting(row int, emit func()) error {
	err := w.in.Run(emit)
	if raised, ok := errors.AsType[*py.Exception](err); ok {
		return w.raise(row, w.script.NewFailure(raised.Error(), nil, nil))
	}
	return err
}

func (w *worker) takeRows(reply []byte) error {
	const word, headSize = 4, 3 * 4
	end := word + headSize*int(binary.LittleEndian.Uint32(reply))
	var shapes, values []py.Value
	if err := w.in.Run(func() {
		lists := py.Items(w.codec.Decode(string(reply[end:]), w.decimals))
		shapes, values = py.Items(lists[0]), py.Items(lists[1])
	}); err != nil {
		return fmt.Errorf("reading what the script emitted: %w", err)
	}
	for head := range slices.Chunk(reply[word:end], headSize) {
		number := func(i int) int { return int(binary.LittleEndian.Uint32(head[word*i:])) }
		inputRow, out, names := number(0), w.sink.Outputs[number(1)], py.Items(shapes[number(2)])
		err := w.emitting(inputRow, func() {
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

func (w *worker) takeTable(inputRow int, out *host.Output, stream []byte) error {
	reader, err := ipc.NewReader(bytes.NewReader(stream))
	if err != nil {
		return err
	}
	defer reader.Release()
	fields, err := schema.FromArrow(reader.Schema())
	if err != nil {
		return w.raise(inputRow, w.script.NewFailure("the table that the script emitted: "+err.Error(), nil, nil))
	}
	for importer := arrowin.New(fields); reader.Next(); {
		rows, faults, err := importer.Import(reader.Record())
		if err != nil {
			return err
		}
		if len(faults) > 0 {
			return w.raise(inputRow, w.script.NewFailure("the table that the script emitted: "+faults[0].String(), nil, nil))
		}
		if err := w.emitting(inputRow, func() { out.AddTable(inputRow, fields, rows, w.decimals) }); err != nil {
			return err
		}
	}
	return reader.Err()
}
