package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPagesAreCurrent(t *testing.T) {
	for name, write := range pages {
		if have, err := os.ReadFile(filepath.Join("../../docs", name)); err != nil || string(have) != write() {
			t.Errorf("docs/%s is stale; run go generate ./...", name)
		}
	}
}
