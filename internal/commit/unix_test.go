//go:build unix

package commit

import (
	"errors"
	"os"
	"syscall"
	"testing"
)

func TestLinksAndPermissionsSurvive(t *testing.T) {
	root, s := t.TempDir(), New()
	must(t, errors.Join(
		os.Mkdir(root+"/real", 0o777), os.WriteFile(root+"/real/secret", []byte("old"), 0o600),
		os.Symlink("real/secret", root+"/link"), os.Symlink("real/later", root+"/dangling"),
	))
	must(t, errors.Join(put(s, root+"/link", "+1", true), put(s, root+"/dangling", "2", false)))
	wantError(t, put(s, root+"/real/secret", "", false), "another target")
	must(t, s.Commit(t.Context()))
	wantFiles(t, root, map[string]string{"link": "old+1", "real/secret": "old+1", "dangling": "2", "real/later": "2"})
	if info, err := os.Stat(root + "/real/secret"); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("got %v, %v, want mode 0600", info, err)
	}
}

func TestPipesAndDevicesAreStreamed(t *testing.T) {
	pipe, s := t.TempDir()+"/pipe", New()
	defer s.Abort()
	must(t, syscall.Mkfifo(pipe, 0o666))
	received := make(chan []byte)
	go func() {
		text, _ := os.ReadFile(pipe)
		received <- text
	}()
	must(t, errors.Join(put(s, pipe, "early", false), put(s, os.DevNull, "a", false), put(s, os.DevNull, "b", false)))
	if got := <-received; string(got) != "early" {
		t.Fatalf("got %q before the commit", got)
	}
	must(t, s.Commit(t.Context()))
}
