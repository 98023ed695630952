//go:build unix

package python_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
)

// The worker and a child of its both hold a pipe open, whose end shows that both have gone.
func TestNoProcessIsLeftBehind(t *testing.T) {
	for ending, wantErr := range map[string]bool{"pass": false, "os._exit(1)": true, "sum(range(10 ** 15))": true} {
		s := step("cpython", needPython(t), "import os, subprocess\nsubprocess.Popen(['sleep', '100'], stdout=(pipe := open('pipe', 'w')))\n"+ending)
		s.Dir, s.Timeout = t.TempDir(), time.Second
		path := filepath.Join(s.Dir, "pipe")
		if err := syscall.Mkfifo(path, 0o600); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error, 1)
		go func() {
			pipe, err := os.Open(path)
			if err == nil {
				defer pipe.Close()
				_, err = io.ReadAll(pipe)
			}
			ended <- err
		}()
		if _, err := s.Run(t.Context()); (err != nil) != wantErr {
			t.Errorf("%s: got %v", ending, err)
		}
		select {
		case err := <-ended:
			if err != nil {
				t.Error(err)
			}
		case <-time.After(20 * time.Second):
			t.Errorf("%s: a process is still running", ending)
		}
	}
}

func TestAnInterpreterThatPrintsAsItStartsIsReported(t *testing.T) {
	wrapper := filepath.Join(t.TempDir(), "python")
	if err := os.WriteFile(wrapper, []byte("#!/bin/sh\necho Welcome\nexec '"+needPython(t)+"' \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	// The interpreter's path is relative to the flow file.
	file := `{version: 1, name: test, stages: {work: {type: Python Script, engine: cpython, python: ./python, script: pass}}}`
	f, err := flow.Read(strings.NewReader(file), filepath.Join(filepath.Dir(wrapper), "flow.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := runtime.Run(t.Context(), f); err == nil || !strings.Contains(err.Error(), `wrote "Welcome\n" as it started`) {
		t.Errorf("got %v", err)
	}
}
