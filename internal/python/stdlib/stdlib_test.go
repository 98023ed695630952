package stdlib

import (
	"os"
	"strings"
	"testing"
)

func TestEveryModuleLoadsAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/python.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range definitions {
		if len(Import(name).Members) == 0 {
			t.Errorf("%s is empty", name)
		}
		if name != "__future__" && !strings.Contains(string(manual), "`"+name) {
			t.Errorf("%s is not in the manual", name)
		}
	}
}
