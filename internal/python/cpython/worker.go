package cpython

import (
	"io"
	"time"

	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/python/host"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/schema"
)

type worker struct {
	*process
	*receiver
	sent *schema.Schema // the columns that the script can reach
	// pickle is the buffer of a request, and reply that of an answer.
	pickle, reply []byte
	// piecesFollow is whether the process is sending the table that the script returned.
	piecesFollow bool
}

func (w *worker) EachRow(in *batch.Batch) error { return w.sendRows(eachRowRequest, in) }

func (w *worker) Once(in []*batch.Batch) error {
	if w.script.Input != nil && wantsTable(w.script) {
		if err := w.exchange(tableRequest, func(to io.Writer) error { return w.writeTable(to, in) }); err != nil {
			return err
		}
	}
	for i := 0; i < len(in) && w.script.WantsRows; i++ {
		if err := w.sendRows(addRowsRequest, in[i]); err != nil {
			return err
		}
	}
	return w.exchange(onceRequest, bytesPayload(nil))
}

func (w *worker) Close() error {
	if w.piecesFollow {
		_ = w.stdout.Close() // so that the process does not wait for a reader
	}
	w.close()
	return nil
}

func (w *worker) reached(in *batch.Batch) *batch.Batch {
	reached := &batch.Batch{Len: in.Len}
	for _, column := range w.script.Reads {
		reached.Columns = append(reached.Columns, in.Columns[column])
	}
	return reached
}

func bytesPayload(data []byte) func(io.Writer) error {
	return func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	}
}

func (w *worker) sendRows(request byte, in *batch.Batch) error {
	w.pickle = appendPickle(w.pickle[:0], w.sent.Fields, w.reached(in))
	return w.exchange(request, bytesPayload(w.pickle))
}

func (w *worker) writeTable(to io.Writer, in []*batch.Batch) error {
	fields := w.sent.Arrow()
	writer := ipc.NewWriter(to, ipc.WithSchema(fields))
	for _, b := range in {
		record := w.reached(b).Record(fields)
		err := writer.Write(record)
		if record.Release(); err != nil {
			return err
		}
	}
	return writer.Close()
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

func (p *piece) Unpack() error { return p.receiver.take(tableReply, p.reply) }
