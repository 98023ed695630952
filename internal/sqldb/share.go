package sqldb

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// brief is what the driver tells the tasks.
type brief struct {
	// Table is the quoted staging table, or "" if there is none.
	Table   string
	Columns []stagedColumn
	Rejects bool
}

type stagedColumn struct {
	Name, Declared string
	Nullable       bool
	From           int
}

// receipt is what an attempt tells the driver.
type receipt struct {
	// Rows counts all of the task's, and Staged those in the staging table.
	Rows, Staged int64
	Spans        []span
	// Settings are those under which the server read the values.
	Settings string
}

const receiptName = "receipt.json"

// share is the operator of one attempt at a task; see [Staging]. It runs on one worker.
type share struct {
	brief
	receipt
	env     stage.Env
	store   *Store
	session *Session
	folder  string
	attempt int64

	worker  *worker
	gaveUp  bool
	tags    [2]batch.Column
	tagged  batch.Batch
	refused []batch.Fault
}

// NewShare returns the operator that stages a task's rows, in a transaction of its own, and emits them all.
func (s *Session) NewShare(env stage.Env, store *Store, input *schema.Schema, folder string, given []byte) (stage.Operator, error) {
	own := &share{env: env, store: store, session: s.pool.NewSession(), folder: folder, attempt: rand.Int64()}
	if err := json.Unmarshal(given, &own.brief); err != nil {
		return nil, err
	}
	w := &Writer{table: &Table{}, mode: Insert, input: input}
	for _, staged := range own.Columns {
		c := store.Dialect.Describe(staged.Name, staged.Declared)
		c.Field.Nullable = staged.Nullable
		w.columns, w.from = append(w.columns, w.written(c, input.Fields[staged.From])), append(w.from, staged.From)
	}
	var err error
	own.worker, err = w.newWorker(own.Rejects)
	own.gaveUp = own.Table == ""
	return own, err
}

func (s *share) NewProcessor(int) (stage.Processor, error) { return s, nil }

func (s *share) Process(t stage.Task, in *batch.Batch) error {
	k := s.worker
	if k.convert(in); !s.Rejects && len(k.faults) > 0 {
		t.Reject(k.faults...) // here the row still knows its file and line
	} else if !s.gaveUp {
		if err := s.stage(t.Context(), in.Len); err != nil {
			s.giveUp(err)
		}
	}
	s.Rows += int64(in.Len)
	t.Emit(0, in, nil)
	return nil
}

// stage loads the converted rows. It passes over a batch of which the server would
// refuse any, since only the driver's writer can say why in the table's own words.
func (s *share) stage(ctx context.Context, n int) (err error) {
	k := s.worker
	if k.tx == nil {
		if k.tx, err = s.session.Begin(ctx, s.store); err != nil {
			return err
		}
		if s.Settings, err = k.tx.valueSettings(ctx); err != nil {
			return err
		}
		tag := func(name string) Column { return Column{Field: &schema.Field{Name: name, Type: schema.BigInt}} }
		k.load = k.tx.loader(s.Table, append(slices.Clip(k.columns), tag(attemptColumn), tag(rowColumn)))()
	}
	rows := k.goodRows()
	if s.refused = k.load.Encode(s.tag(&k.converted), s.refused[:0]); len(s.refused) > 0 {
		return nil
	}
	if err := k.attempt(ctx, rows); err != nil && s.store.refusal(err) == "" {
		return err
	} else if err != nil {
		return nil
	}
	if last := len(s.Spans) - 1; last < 0 || s.Spans[last].To != s.Rows {
		s.Spans = append(s.Spans, span{Attempt: s.attempt, From: s.Rows})
	}
	s.Spans[len(s.Spans)-1].To, s.Staged = s.Rows+int64(n), s.Staged+int64(len(rows))
	return nil
}

// tag adds the attempt and the number of each row.
func (s *share) tag(rows *batch.Batch) *batch.Batch {
	s.tags[0].Reset(schema.KindInt64, rows.Len)
	s.tags[1].Reset(schema.KindInt64, rows.Len)
	attempts, numbers := batch.Values[int64](&s.tags[0]), batch.Values[int64](&s.tags[1])
	for row := range rows.Len {
		attempts[row], numbers[row] = s.attempt, s.Rows+int64(row)
	}
	s.tagged.Len, s.tagged.Columns = rows.Len, append(append(s.tagged.Columns[:0], rows.Columns...), &s.tags[0], &s.tags[1])
	return &s.tagged
}

func (s *share) giveUp(cause error) {
	s.env.Log().Warn("the driver sends the rows of a task that cannot load the staging table: " + cause.Error())
	s.session.Close()
	s.gaveUp, s.Staged, s.Spans = true, 0, nil
}

func (s *share) Finish(ctx context.Context, _ int) error {
	if tx := s.worker.tx; tx != nil && !s.gaveUp {
		if err := tx.Commit(ctx); err != nil {
			s.giveUp(err)
		}
	}
	written, err := json.Marshal(s.receipt)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.folder, receiptName), written, 0o600)
}

func (s *share) Close() error {
	s.session.Close()
	return nil
}
