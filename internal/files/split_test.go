package files

import (
	"strings"
	"testing"
)

func TestASplitPastTheLimitOnFilesIsRefused(t *testing.T) {
	full := parts{dir: t.TempDir(), count: maxParts}
	collected := collection{root: full, counts: map[string]int{".": maxParts}}
	for _, err := range []error{full.next(t.Context()), collected.take("a task's file", ".")} {
		if err == nil || !strings.Contains(err.Error(), "over 999999 files") {
			t.Errorf("got the error %v", err)
		}
	}
}
