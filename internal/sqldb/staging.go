package sqldb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sort"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

// Staging is a writer whose rows a cluster's tasks send to the server.
//
// Each attempt at a task loads a staging table, with its own tag and the number
// of each row; see [NewShare]. The driver then goes through the batches as any
// writer does, but has the server move each from the winning attempt's rows. So
// modes, order and rejects are those of a local run. A batch that was not staged,
// for whatever reason, the driver sends by itself.
type Staging struct {
	*Writer
	env     stage.Env
	rejects bool
	// quoted names the staging table, if there is one.
	quoted string
	spans  []span
	taken  int64
}

// span is rows that an attempt has staged, but for those that do not convert.
type span struct {
	Attempt int64
	// From and To number them in their task, and before counts the rows of earlier tasks.
	From, To int64
	before   int64
}

// CanStage reports whether other processes can load the store.
func (s *Store) CanStage() bool { return !s.borrowed && (s.Dialect == Postgres || s.Dialect == MySQL) }

// Stage creates a staging table, which is dropped when the run ends. It returns the brief for [NewShare].
func (w *Writer) Stage(env stage.Env, rejects bool) (*Staging, []byte, error) {
	s := &Staging{Writer: w, env: env, rejects: rejects}
	var err error
	if s.quoted, err = w.createStagingTable(env); err != nil {
		env.Log().Warn("the driver sends all rows, as it cannot use a staging table: " + err.Error())
	}
	b := brief{Table: s.quoted, Rejects: rejects}
	for i, c := range w.columns {
		b.Columns = append(b.Columns, stagedColumn{c.Field.Name, c.declared, c.Field.Nullable, w.from[i]})
	}
	written, err := json.Marshal(b)
	return s, written, err
}

// Collect learns what the winning attempts have staged.
func (s *Staging) Collect(ctx context.Context, folders []string) error {
	if s.quoted == "" {
		return nil
	}
	s.tx.mu.Lock()
	defer s.tx.mu.Unlock()
	var found map[int64]int64
	var settings string
	err := s.tx.attempt(ctx, func() (err error) {
		if found, err = s.countStaged(ctx); err == nil {
			settings, err = s.tx.valueSettings(ctx)
		}
		return err
	})
	if errors.As(err, new(brokenError)) {
		return In(s.tx.Store.Name, fmt.Errorf("cannot read the staging table: %w", err))
	} else if err != nil { // as after SET ROLE
		s.env.Log().Warn("the driver sends all rows again, as it cannot read the staging table: " + err.Error())
		return nil
	}
	var before, unseen, misread int64
	for _, folder := range folders {
		var r receipt
		written, err := os.ReadFile(filepath.Join(folder, receiptName))
		if err == nil {
			err = json.Unmarshal(written, &r)
		}
		if err != nil {
			return err
		}
		for _, each := range r.Spans {
			switch each.before = before; {
			case found[each.Attempt] != r.Staged:
				unseen += each.To - each.From
			case r.Settings != settings:
				misread += each.To - each.From
			default:
				s.spans = append(s.spans, each)
			}
		}
		before += r.Rows
	}
	if unseen > 0 { // as under REPEATABLE READ
		s.env.Log().Warn(fmt.Sprintf("the driver sends %d rows again, as its transaction does not see them in the staging table", unseen))
	}
	if misread > 0 {
		s.env.Log().Warn(fmt.Sprintf("the driver sends %d rows again, as the tasks lack the settings of its transaction: %s", misread, settings))
	}
	return nil
}

// valueSettings returns the settings that decide what value the server takes a text for.
func (tx *Tx) valueSettings(ctx context.Context) (settings string, err error) {
	all := tx.Store.Dialect.pick("", "",
		"current_setting('DateStyle'), current_setting('IntervalStyle'), current_setting('TimeZone'), current_setting('lc_monetary')",
		"@@time_zone, @@sql_mode")
	err = tx.tx.QueryRowContext(ctx, "SELECT concat_ws('; ', "+all+")").Scan(&settings)
	return settings, err
}

func (s *Staging) countStaged(ctx context.Context) (map[int64]int64, error) {
	rows, err := s.tx.tx.QueryContext(ctx, "SELECT "+attemptColumn+", count(*) FROM "+s.quoted+" GROUP BY "+attemptColumn)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	counts := map[int64]int64{}
	for rows.Next() {
		var attempt, count int64
		if err := rows.Scan(&attempt, &count); err != nil {
			return nil, err
		}
		counts[attempt] = count
	}
	return counts, rows.Err()
}

// NewProcessor returns one worker's processor.
func (s *Staging) NewProcessor() (stage.Processor, error) {
	k, err := s.newWorker(s.rejects)
	direct := s.loader()
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		if k.load = s.take(int64(in.Len)); k.load == nil {
			k.load = direct
		} else {
			s.env.Count("staged rows", int64(in.Len))
		}
		return k.Process(t, in)
	}), err
}

// take returns the load that moves the next rows, or nil if they are not staged.
func (s *Staging) take(rows int64) Load {
	first := s.taken
	s.taken += rows
	i := sort.Search(len(s.spans), func(i int) bool { return s.spans[i].before+s.spans[i].To >= s.taken })
	if i == len(s.spans) || first < s.spans[i].before+s.spans[i].From {
		return nil
	}
	return move{s, s.spans[i].Attempt, first - s.spans[i].before}
}

// move is the load of a batch that is on the server already.
type move struct {
	*Staging
	attempt, first int64
}

func (move) Encode(_ *batch.Batch, faults []batch.Fault) []batch.Fault { return faults }

func (m move) Send(ctx context.Context, rows []int32) error {
	d, low, high := m.tx.Store.Dialect, m.first+int64(rows[0]), m.first+int64(rows[len(rows)-1])
	where := fmt.Sprintf("%s = %d AND %s BETWEEN %d AND %d", attemptColumn, m.attempt, rowColumn, low, high)
	if high-low >= int64(len(rows)) {
		numbers := make([]string, len(rows))
		for i, row := range rows {
			numbers[i] = strconv.FormatInt(m.first+int64(row), 10)
		}
		where += " AND " + rowColumn + " IN (" + strings.Join(numbers, ",") + ")"
	}
	all := d.quoteAll(schemaOf(m.columns).Names(), ", ")
	return m.tx.exec(ctx, d.insertInto(m.loaded, all)+"SELECT "+all+" FROM "+m.quoted+" WHERE "+where+" ORDER BY "+rowColumn)
}
