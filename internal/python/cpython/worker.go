package cpython

import (
	"encoding/json"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/python/host"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/schema"
)

type worker struct {
	*process
	*receiver
	sent  *schema.Schema // the columns that the script can reach
	input *inputTable    // nil unless the script takes a table
	// pickle is the buffer of a request, and reply that of an answer.
	pickle, reply []byte
	// piecesFollow is whether the process is sending the table that the script returned.
	piecesFollow bool
	// sources is the list of a piecesReply.
	sources []int
}

func (w *worker) EachRow(in *batch.Batch) error { return w.sendRows(eachRowRequest, in) }

func (w *worker) Gather(in *batch.Batch) error {
	if w.input != nil {
		if err := w.input.add(w.reached(in)); err != nil {
			return err
		}
	}
	if w.script.WantsRows {
		return w.sendRows(addRowsRequest, in)
	}
	return nil
}

func (w *worker) Once() error {
	if w.input != nil {
		if err := w.input.finish(); err != nil {
			return err
		}
	}
	if err := w.exchange(onceRequest, nil); err != nil || !w.piecesFollow {
		return err
	}
	_ = w.stdin.Close() // so that the process ends while its last pieces are still being written out
	return json.Unmarshal(w.reply, &w.sources)
}

func (w *worker) Close() error {
	if w.piecesFollow {
		_ = w.stdout.Close() // so that the process does not wait for a reader
	}
	w.close()
	return w.closeInput()
}

func (w *worker) closeInput() error {
	if w.input == nil {
		return nil
	}
	return w.input.Close()
}

func (w *worker) reached(in *batch.Batch) *batch.Batch {
	reached := &batch.Batch{Len: in.Len}
	for _, column := range w.script.Reads {
		reached.Columns = append(reached.Columns, in.Columns[column])
	}
	return reached
}

func (w *worker) sendRows(request byte, in *batch.Batch) error {
	w.pickle = appendPickle(w.pickle[:0], w.sent.Fields, w.reached(in))
	return w.exchange(request, w.pickle)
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

func (w *worker) exchange(request byte, payload []byte) error {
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
			kind, err := w.receive(&w.reply)
			switch reply := w.reply; {
			case err != nil || kind == doneReply || kind == piecesReply:
				w.piecesFollow = kind == piecesReply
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

// NewPiece implements [host.Streamer].
func (w *worker) NewPiece(sink *host.Sink) host.Piece {
	return &piece{worker: w, receiver: newReceiver(w.ctx, w.script, sink, w.codec)}
}

// HasPieces implements [host.Streamer].
func (w *worker) HasPieces() bool { return w.piecesFollow }

type piece struct {
	worker   *worker
	receiver *receiver
	reply    []byte
}

func (p *piece) Fetch() (first int, ok bool, err error) {
	w := p.worker
	err = w.limited(w.script.TimeLimit(false), func(func()) error {
		for w.piecesFollow && !ok {
			kind, err := w.receive(&p.reply)
			if ok, w.piecesFollow = kind == tableReply, kind != doneReply; ok {
				first = wordAt(p.reply, 0)
			} else if err == nil {
				err = w.take(kind, p.reply)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return first, ok, err
}

func (p *piece) Unpack() error {
	w, r, first := p.worker, p.receiver, wordAt(p.reply, 0)
	return r.eachRecord(p.reply[2*word:], func(record arrow.Record) (err error) {
		if w.sources != nil {
			if record, err = w.input.complete(record, first, w.sources); err != nil {
				return err
			}
			defer record.Release()
		}
		return r.takeRecord(first, r.sink.Outputs[0], record)
	})
}
