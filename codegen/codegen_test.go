package codegen_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/codegen"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
	_ "github.com/penstock-etl/penstock/stages/all"
)

func ExampleFlow() {
	f := flow.New("demo")
	f.Add("Row Generator", stages.RowGenerator{Records: 3}).ConnectOutputTo(f.AddStage("Peek", "show")).SetSchema(schema.Of("id INTEGER"))
	source, _ := codegen.Flow(f)
	_, builder, _ := strings.Cut(string(source), "func newFlow")
	fmt.Print("func newFlow", builder)
	// Output:
	// func newFlow() *flow.Flow {
	// 	f := flow.New("demo")
	//
	// 	rowGenerator := f.Add("Row Generator", stages.RowGenerator{Records: 3})
	// 	show := f.Add("show", stages.Peek{})
	//
	// 	rowGenerator.ConnectOutputTo(show).SetSchema(schema.Of("id INTEGER"))
	// 	return f
	// }
}

// flowFiles returns every flow and job of the project, and those under $CODEGEN_FLOWS.
func flowFiles(t *testing.T) (paths []string) {
	for _, root := range append([]string{"testdata", "../examples", "../bench/flows", "../datastage/testdata"}, filepath.SplitList(os.Getenv("CODEGEN_FLOWS"))...) {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".yaml" {
				return err
			}
			doc, err := document.Read(path)
			if err == nil && (doc.Kind == document.Flow || doc.Kind == document.Job) {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

// The programs become packages of one binary, so that the test links only once.
func TestProgramsCompileAndSaveAnEqualFile(t *testing.T) {
	dir, overlay := t.TempDir(), map[string]string{}
	add := func(name, source string) {
		virtual, _ := filepath.Abs(filepath.Join("generated", name))
		overlay[virtual] = filepath.Join(dir, fmt.Sprint(len(overlay), ".go"))
		if err := os.WriteFile(overlay[virtual], []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var imports, calls string
	want := map[string]string{}
	for i, path := range flowFiles(t) {
		f, j, err := flow.LoadAny(path)
		if err != nil {
			t.Fatal(err)
		}
		marshal, build := f.Marshal, "newFlow"
		if j != nil {
			marshal, build = j.Marshal, "newJob"
		}
		saved, _ := marshal()
		source, err := codegen.File(path)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		want[path] = string(saved)
		name := fmt.Sprint("p", i)
		add(name+"/main.go", strings.Replace(string(source), "package main", "package "+name, 1)+"var Main, Build = main, "+build)
		imports += fmt.Sprintf("import %q\n", "github.com/penstock-etl/penstock/codegen/generated/"+name)
		calls += fmt.Sprintf("saved[%q] = text(%s.Build().Marshal())\n", path, name)
	}
	add("main.go", `package main
		import ("encoding/json"; "os")
		`+imports+`
		func text(saved []byte, err error) string { if err != nil { return err.Error() }; return string(saved) }
		func main() { saved := map[string]string{}; `+calls+` json.NewEncoder(os.Stdout).Encode(saved) }`)
	listing, _ := json.Marshal(map[string]any{"Replace": overlay})
	if err := os.WriteFile(filepath.Join(dir, "overlay.json"), listing, 0o600); err != nil {
		t.Fatal(err)
	}

	run := exec.Command("go", "run", "-overlay", filepath.Join(dir, "overlay.json"), "./generated")
	run.Stderr = os.Stderr
	output, err := run.Output()
	got := map[string]string{}
	if err != nil || json.Unmarshal(output, &got) != nil {
		t.Fatalf("the programs did not run: %v", err)
	}
	for path := range want {
		if got[path] != want[path] {
			t.Errorf("%s: the program saves\n%s\nwant\n%s", path, got[path], want[path])
		}
	}
	t.Logf("%d programs", len(want))
}

func TestOptionsAreWrittenAsTheirTypes(t *testing.T) {
	for path, want := range map[string][]string{
		"rows.yaml":  {"[]stages.StageVariable{", "&stages.Loop{"},
		"files.yaml": {`.MapFromLink("near")`, `_ "github.com/penstock-etl/penstock/stages/all"`},
	} {
		source, err := codegen.File("../datastage/testdata/flows/" + path)
		for _, part := range want {
			if !strings.Contains(string(source), part) {
				t.Errorf("%s: want %s in\n%s%v", path, part, source, err)
			}
		}
	}
}

func TestRefusesWhatCannotBeSaved(t *testing.T) {
	f := flow.New("secret")
	f.AddParameter(flow.Secret, "key", schema.Default("hunter2"))
	if source, err := codegen.Flow(f); err == nil || source != nil {
		t.Errorf("got %s, want a refusal", source)
	}
}
