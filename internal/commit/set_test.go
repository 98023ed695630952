package commit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func wantFiles(t *testing.T, root string, want map[string]string) {
	t.Helper()
	if got, leftovers := contents(t, root); !maps.Equal(got, want) || len(leftovers) > 0 {
		t.Fatalf("got %v and leftovers %v, want %v", got, leftovers, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func TestMissingFoldersStayOnlyAfterACommit(t *testing.T) {
	root, aborted, committed := t.TempDir(), New(), New()
	must(t, put(aborted, root+"/a/b/file", "lost", false))
	aborted.Abort()
	if names, _ := entryNames(root); len(names) > 0 {
		t.Fatalf("an aborted run left %v", names)
	}
	wantError(t, aborted.Commit(t.Context()), "has ended")
	must(t, put(committed, root+"/a/b/file", "kept", false))
	must(t, committed.Commit(t.Context()))
	committed.Abort()
	wantFiles(t, root, map[string]string{"a/b/file": "kept"})
}

func TestTargetsThatCannotBeWritten(t *testing.T) {
	root, s := t.TempDir(), New()
	defer s.Abort()
	must(t, os.WriteFile(root+"/plain", nil, 0o666))
	must(t, errors.Join(put(s, root+"/file", "", false), putFolder(s, root+"/parts", "x")))
	wantError(t, put(s, root+"/./file", "", true), "another target")
	wantError(t, put(s, root+"/parts/inner", "", false), "one would hold the other")
	wantError(t, put(s, root, "", false), "it is a folder")
	wantError(t, putFolder(s, root+"/plain", "x"), "it is a file")
}

func TestAFolderWithOtherFilesIsKept(t *testing.T) {
	root, first, second := t.TempDir(), New(), New()
	must(t, putFolder(first, root+"/parts", "old"))
	must(t, first.Commit(t.Context()))
	must(t, putFolder(second, root+"/parts", "new"))
	must(t, os.WriteFile(root+"/parts/notes", []byte("mine"), 0o666))
	wantError(t, second.Commit(t.Context()), "holds notes")
	wantError(t, putFolder(New(), root+"/parts", "new"), "holds notes")
	if got, _ := contents(t, root); !maps.Equal(got, map[string]string{"parts/old": "old", "parts/notes": "mine"}) {
		t.Fatalf("got %v", got)
	}
}

func TestRunsAtOnceDoNotMix(t *testing.T) {
	root := t.TempDir()
	must(t, os.WriteFile(root+"/log", []byte("-"), 0o666))
	var runs sync.WaitGroup
	for i := range 8 {
		runs.Go(func() {
			s, text := New(), fmt.Sprint(i)
			err := errors.Join(put(s, root+"/log", text, true), put(s, root+"/a/x", text, false), put(s, root+"/b/x", text, false), s.Commit(t.Context()))
			if err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	got, _ := contents(t, root)
	log := got["log"]
	if sorted := slices.Sorted(slices.Values([]byte(log))); string(sorted) != "-01234567" {
		t.Fatalf("the log is %q", log)
	}
	wantFiles(t, root, map[string]string{"log": log, "a/x": log[8:], "b/x": log[8:]})
}

func TestTwoRunsCannotBothStartAnAppendedFile(t *testing.T) {
	root, first, second := t.TempDir(), New(), New()
	must(t, errors.Join(put(first, root+"/log", "header 1", true), put(second, root+"/log", "header 2", true), first.Commit(t.Context())))
	wantError(t, second.Commit(t.Context()), "another run created it")
	wantFiles(t, root, map[string]string{"log": "header 1"})
}

type transaction struct {
	name, failing string
	calls         *[]string
}

func (tr transaction) call(method string) error {
	if *tr.calls = append(*tr.calls, method+" "+tr.name); tr.failing == method+" "+tr.name {
		return errors.New("refused")
	}
	return nil
}

func (tr transaction) Prepare(context.Context) error { return tr.call("prepare") }
func (tr transaction) Commit(context.Context) error  { return tr.call("commit") }
func (tr transaction) Abort()                        { _ = tr.call("abort") }

func TestFilesChangeOnlyAfterEveryTransaction(t *testing.T) {
	for failing, want := range map[string]struct{ calls, err string }{
		"":          {"prepare a, prepare b, commit a, commit b", ""},
		"prepare b": {"prepare a, prepare b, abort a, abort b", "refused"},
		"commit b":  {"prepare a, prepare b, commit a, commit b, abort b", "1 of 2 transactions had already committed"},
	} {
		var calls []string
		root, s := t.TempDir(), New()
		must(t, put(s, root+"/file", "new", false))
		s.Enlist(transaction{"a", failing, &calls})
		s.Enlist(transaction{"b", failing, &calls})
		err := s.Commit(t.Context())
		if s.Abort(); strings.Join(calls, ", ") != want.calls {
			t.Errorf("%s: got calls %q", failing, calls)
		}
		if failing == "" {
			must(t, err)
			wantFiles(t, root, map[string]string{"file": "new"})
		} else {
			wantError(t, err, want.err)
			wantFiles(t, root, nil)
		}
	}
}

func TestACancelledCommitChangesNothing(t *testing.T) {
	root, s := t.TempDir(), New()
	must(t, errors.Join(put(s, root+"/a", "new", false), put(s, root+"/b", "new", false)))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, s.Commit(ctx), "canceled")
	wantFiles(t, root, nil)
}

func TestAJournalOfAnotherVersionIsLeftAlone(t *testing.T) {
	root := t.TempDir()
	area := filepath.Join(root, areaPrefix+"X")
	must(t, errors.Join(os.Mkdir(area, 0o700), os.WriteFile(filepath.Join(area, journalName), []byte(`{"version": 2}`), 0o600)))
	wantError(t, Recover(t.Context(), root), "version 2, want 1")
	wantError(t, put(New(), root+"/file", "", false), area)
}
