package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/internal/sqldb"
)

// Ledger keeps a job's state in a file and, since a file cannot commit with a
// database, also in the transaction of each load.
//
// A job with persistent variables fails if its state cannot be kept. Any other
// only loses the chance to be resumed, and says so.
type Ledger struct {
	plan *Plan
	pool *sqldb.Pool
	log  *slog.Logger
	path string

	vital    bool
	lock     io.Closer
	sequence int64
	warned   bool
}

// NewLedger returns the ledger of a job whose file is in dir.
func NewLedger(p *Plan, dir string, pool *sqldb.Pool, log *slog.Logger) *Ledger {
	name := url.QueryEscape(p.Root.Name) + ".json"
	return &Ledger{plan: p, pool: pool, log: log, path: filepath.Join(dir, name), vital: AnyPersistent(p.Variables)}
}

// Open returns the latest state, which is empty before the first run. If the
// run depends on that state, Open also keeps other runs of the job out until Close.
func (l *Ledger) Open(ctx context.Context, resume bool) (*State, error) {
	if !l.vital && !resume {
		state := l.empty()
		if saved, _ := l.readFile(ctx); saved != nil { // only to know what it replaces
			state = saved
			l.sequence = saved.Sequence
		}
		return state, nil
	}
	err := os.MkdirAll(filepath.Dir(l.path), 0o700)
	if err == nil {
		l.lock, err = commit.TryLock(l.path + ".lock")
	}
	if err != nil {
		return nil, fmt.Errorf("job %s cannot have its state in %s: %w", l.plan.Root.Name, filepath.Dir(l.path), err)
	}
	return l.Read(ctx)
}

// Close lets other runs in.
func (l *Ledger) Close() {
	if l.lock != nil {
		l.lock.Close()
	}
	_ = os.Remove(filepath.Dir(l.path)) // which works only if it is empty
}

func (l *Ledger) empty() *State {
	return &State{Version: stateVersion, Job: l.plan.Root.Name, Kept: Values{}}
}

// Read returns the latest of the state's copies.
func (l *Ledger) Read(ctx context.Context) (*State, error) {
	inFile, err := l.readFile(ctx)
	if err != nil {
		return nil, err
	}
	latest := l.empty()
	var homes []string
	for _, d := range l.plan.Written {
		found, err := l.readRow(ctx, d)
		if err != nil && (inFile == nil || slices.Contains(inFile.Homes, d.Name) || !errors.As(err, new(sqldb.ConnectionError))) {
			return nil, fmt.Errorf("cannot read the job's state: %w", sqldb.In(d.Name, err))
		}
		if found != nil {
			if homes = append(homes, d.Name); found.Sequence > latest.Sequence {
				latest = found
			}
		}
	}
	if inFile != nil {
		l.sequence = max(l.sequence, inFile.Sequence)
		// The state describes what was loaded, so it does not outlive the databases that were.
		if homes == nil && slices.ContainsFunc(l.plan.Written, func(d Datastore) bool { return slices.Contains(inFile.Homes, d.Name) }) {
			l.log.Warn("the datastores have no trace of this job's earlier runs, so it starts afresh", "datastores", inFile.Homes)
		} else if inFile.Sequence > latest.Sequence {
			latest = inFile
		}
	}
	l.sequence, latest.Homes = max(l.sequence, latest.Sequence), homes
	return latest.Clone(), nil
}

func (l *Ledger) readFile(ctx context.Context) (*State, error) {
	if err := commit.Recover(ctx, filepath.Dir(l.path)); err != nil {
		return nil, err
	}
	content, err := disk.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return decode(content, l.path)
}

func (l *Ledger) readRow(ctx context.Context, d Datastore) (state *State, err error) {
	err = l.inSession(ctx, d, func(session *sqldb.Session, store *sqldb.Store) error {
		content, err := session.ReadNote(ctx, store, l.plan.Root.Name)
		if content != nil {
			state, err = decode([]byte(*content), "table "+sqldb.NotesTable)
		}
		return err
	})
	return state, err
}

func (l *Ledger) inSession(ctx context.Context, d Datastore, do func(*sqldb.Session, *sqldb.Store) error) error {
	session := l.pool.NewSession()
	defer session.Close()
	store, err := session.Open(ctx, d.Name, d.Datastore)
	if err != nil {
		return err
	}
	return do(session, store)
}

func decode(content []byte, place string) (*State, error) {
	state := &State{}
	err := json.Unmarshal(content, state)
	switch run := state.Run; {
	case state.Version > stateVersion:
		return nil, fmt.Errorf("%s: the job's state has version %d, and this release reads up to %d", place, state.Version, stateVersion)
	case err != nil, state.Version < 1, run != nil && (run.Variables == nil || run.Began == nil || run.Done == nil || run.Entered == nil || run.Footholds == nil):
		return nil, fmt.Errorf("%s: the job's state is damaged; restore it, or remove it to start afresh", place)
	}
	return state.Clone(), nil
}

// Sequence returns a number that no state so far is above, and that every later one will be.
func (l *Ledger) Sequence() int64 {
	l.sequence = max(l.sequence, time.Now().UnixMicro())
	return l.sequence
}

// encode gives the state the next sequence number, and returns it without its secrets.
func (l *Ledger) encode(state *State) []byte {
	l.sequence = l.Sequence() + 1
	state.Sequence = l.sequence
	saved := state.Clone()
	if saved.Run != nil {
		saved.Run.swapSecrets(l.plan, true)
	}
	content, _ := json.MarshalIndent(saved, "", "  ") // it holds only text and numbers
	return append(content, '\n')
}

// tolerate turns a failure to keep the state into a warning, unless the state is vital.
func (l *Ledger) tolerate(err error) error {
	if err == nil {
		return nil
	}
	if l.vital {
		return fmt.Errorf("cannot keep the job's state: %w", err)
	}
	if !l.warned {
		l.log.Warn("cannot keep the job's state, so a resumed run may repeat a step", "cause", err)
	}
	l.warned = true
	return nil
}

// Staging is the commit that a state is to be part of.
type Staging interface {
	CreateFile(path string, extend bool) (io.WriteCloser, error)
}

// Stage makes a state take effect with a commit, which holds the session's transactions.
func (l *Ledger) Stage(ctx context.Context, state *State, staging Staging, session *sqldb.Session) error {
	// The last to commit gets it: should the first commit alone, the step must not count as done.
	if txs := session.Transactions(); len(txs) > 0 {
		store, before := txs[len(txs)-1].Store, state.Homes
		if !slices.Contains(before, store.Name) {
			state.Homes = append(slices.Clone(before), store.Name)
		}
		if err := session.WriteNote(ctx, store, state.Job, new(string(l.encode(state)))); err != nil {
			state.Homes = before
			if err := l.tolerate(sqldb.In(store.Name, err)); err != nil {
				return err
			}
		}
	}
	return l.tolerate(l.stageFile(state, staging))
}

func (l *Ledger) stageFile(state *State, staging Staging) error {
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	file, err := staging.CreateFile(l.path, false)
	if err != nil {
		return err
	}
	_, err = file.Write(l.encode(state))
	return errors.Join(err, file.Close())
}

// Save commits a state together with the session's transactions, if it has any.
func (l *Ledger) Save(ctx context.Context, state *State, session *sqldb.Session) error {
	set := commit.New()
	defer set.Abort()
	for _, tx := range session.Transactions() {
		set.Enlist(tx)
	}
	if err := l.Stage(ctx, state, set, session); err != nil {
		return err
	}
	if err := set.Commit(ctx); len(session.Transactions()) > 0 {
		return err
	} else if err != nil {
		return l.tolerate(err)
	}
	return nil
}

// Conclude saves the state of a run that has ended, in the file and in every
// home. A finished job with nothing to carry over leaves no state at all.
func (l *Ledger) Conclude(ctx context.Context, state *State) error {
	erase := state.Run == nil && !l.vital
	var content *string
	if !erase {
		if err := l.Save(ctx, state, l.pool.NewSession()); err != nil {
			return err
		}
		content = new(string(l.encode(state)))
	}
	for _, d := range l.plan.Written {
		if !slices.Contains(state.Homes, d.Name) {
			continue
		}
		err := l.inSession(ctx, d, func(session *sqldb.Session, store *sqldb.Store) error {
			if err := session.WriteNote(ctx, store, state.Job, content); err != nil {
				return err
			}
			return session.Transaction(store).Commit(ctx)
		})
		if err != nil && state.Run == nil {
			// The file's copy is the later one, so it outranks the one that stays there.
			l.log.Warn("cannot update the job's state in a datastore", "datastore", d.Name, "cause", err)
			return l.Save(ctx, state, l.pool.NewSession())
		}
	}
	if erase {
		if err := disk.Remove(l.path); !errors.Is(err, fs.ErrNotExist) && !l.warned {
			return l.tolerate(err)
		}
	}
	return nil
}
