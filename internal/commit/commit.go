package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/disk"
)

// PartialError is the failure of a commit past the point of cancelling, which may have changed outputs.
type PartialError struct{ error }

func (e PartialError) Unwrap() error { return e.error }

// Commit makes all staged work take effect, and ends the set. The context can
// stop it only until the first output has changed. An error says so if any has.
func (s *Set) Commit(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return errEnded
	}
	var locks []*lock
	defer func() {
		// The journals go while the directories are locked, the new folders after.
		made := s.madeDirs
		s.madeDirs = nil
		s.discard()
		for _, l := range locks {
			l.remove()
		}
		s.madeDirs = made
		s.discard()
	}()

	if err := s.prepare(ctx); err != nil {
		return err
	}
	// One order of locking for all runs rules out a deadlock.
	slices.SortFunc(s.areas, func(a, b *area) int { return strings.Compare(a.dir(), b.dir()) })
	for _, a := range s.areas {
		l, err := waitLock(ctx, filepath.Join(a.dir(), directoryLock))
		if err != nil {
			return writeError(a.dir(), err)
		}
		locks = append(locks, l)
		if err := settle(ctx, a.dir(), false); err != nil {
			return err
		}
	}
	for _, t := range s.targets {
		if err := s.inherit(t); err != nil {
			return writeError(t.To, err)
		}
	}
	return s.publish(ctx)
}

func (s *Set) prepare(ctx context.Context) error {
	for _, t := range s.transactions {
		if err := t.Prepare(ctx); err != nil {
			return err
		}
	}
	for _, t := range s.targets {
		if t.file != nil {
			if err := t.file.Close(); err != nil {
				return err
			}
		} else if err := sealFolder(t.From, t.Folder); err != nil {
			return writeError(t.To, err)
		}
	}
	for _, dir := range s.madeDirs {
		if err := syncDir(filepath.Dir(dir)); err != nil {
			return writeError(dir, err)
		}
	}
	return nil
}

// inherit gives a staged target what it keeps of the old one. No other commit
// can change the old one meanwhile.
func (s *Set) inherit(t *target) error {
	old, err := os.Stat(t.To)
	switch {
	case errors.Is(err, fs.ErrNotExist) && t.extend && !t.fresh:
		return errors.New("it was removed while this run was appending to it")
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
	case t.file == nil:
		err = checkReplaceable(t.To)
	case !old.Mode().IsRegular():
		err = errors.New("it is no longer a file")
	case t.extend && t.fresh && old.Size() > 0:
		// What was staged starts with a header, which would land among the rows.
		err = errors.New("another run created it while this one was appending; run again")
	case t.extend && old.Size() > 0:
		tail := t.From
		t.From += ".whole"
		err = concatenate(t.From, t.To, tail)
	}
	if err != nil {
		return err
	}
	return copyPermissions(t.From, old)
}

func (s *Set) publish(ctx context.Context) error {
	var j, ahead journal
	for _, a := range s.areas {
		j.Areas = append(j.Areas, a.path)
	}
	for _, t := range s.targets {
		if t.file != nil && t.file.ahead && len(s.transactions) > 0 {
			ahead.Areas, ahead.Moves = append(ahead.Areas, t.area.path), append(ahead.Moves, t.move)
		} else {
			j.Moves = append(j.Moves, t.move)
		}
	}
	journalled := len(j.Moves) > 1 || len(j.Moves) == 1 && (j.Moves[0].Folder != "" || len(s.transactions) > 0)
	if journalled {
		if err := writeJournal(j); err != nil {
			return writeError(j.Moves[0].To, err)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if _, err := apply(ahead); err != nil {
		return err
	}

	if err := s.takeEffect(context.WithoutCancel(ctx), j, journalled); err != nil {
		return PartialError{err}
	}
	return nil
}

func (s *Set) takeEffect(ctx context.Context, j journal, journalled bool) error {
	total := len(s.transactions)
	for done := range total {
		if err := s.transactions[0].Commit(ctx); err != nil {
			if done > 0 {
				err = fmt.Errorf("%w; %d of %d transactions had already committed, and no local file has changed", err, done, total)
			}
			return err
		}
		s.transactions = s.transactions[1:]
	}

	if journalled {
		return s.carryOut(j, total > 0)
	}
	_, err := apply(j)
	return err
}

// carryOut binds the journal and does its renames. If that fails before anything
// has changed, the commit is withdrawn; after that it is left for the next run.
func (s *Set) carryOut(j journal, transacted bool) error {
	mark, changed := filepath.Join(j.Areas[0], bindingName), false
	err := bind(j)
	if err != nil {
		err = writeError(j.Moves[0].To, err)
	} else if changed, err = apply(j); err == nil {
		return nil
	}
	if !changed && !transacted {
		_ = disk.Remove(mark)
	}
	if _, unbound := os.Lstat(mark); unbound != nil {
		if transacted {
			return fmt.Errorf("%w; every transaction has committed, but no local file has changed", err)
		}
		return err
	}
	for _, a := range s.areas {
		a.lock.release()
	}
	s.areas = nil
	return fmt.Errorf("%w; the commit is under way, and the next run that uses one of its files will finish it", err)
}
