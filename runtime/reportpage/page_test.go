package reportpage_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/runtime/reportpage"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

const markup = `<img src=x>`

// failedRun has markup in every place where a report shows a user's text.
func failedRun(t *testing.T) *runtime.Report {
	t.Helper()
	f := flow.New(markup)
	gen, check := f.Add("gen", stages.RowGenerator{Records: 3}), f.Add(markup, stages.Copy{})
	links := f.Chain(gen, f.Add("look", stages.Peek{}), f.Add("sift", stages.Copy{}), check, f.Add("end", stages.Copy{}))
	links[0].SetName(markup).CreateSchema().AddField(schema.VarChar, markup, schema.CycleValues("1", markup, "300"))
	links[2].CreateSchema().AddField(schema.Integer, markup)
	links[3].CreateSchema().AddField(schema.TinyInt, markup)
	f.Stages().Get("sift").ConnectOutputTo(f.Add("bad", stages.Copy{})).Reject()
	report, _ := runtime.Run(t.Context(), f, runtime.Stdout(io.Discard), runtime.Logger(slog.New(slog.DiscardHandler)), runtime.BatchRows(1), runtime.Workers(1))
	report.Log = append(report.Log, runtime.LogEntry{Stage: markup, Message: markup})
	return report
}

func save(t *testing.T, name string) (path, content string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	if err := reportpage.Save(path, failedRun(t)); err != nil {
		t.Fatal(err)
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(saved)
}

func checkPage(t *testing.T, page string) {
	t.Helper()
	for _, want := range []string{`class="box failed"`, "Rejected by sift", "&lt;img src=x&gt;", "want TINYINT", "2 rows"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
	if strings.Contains(page, "<img") {
		t.Error("data became an element")
	}
}

func TestPage(t *testing.T) {
	var page strings.Builder
	if err := reportpage.Write(&page, failedRun(t)); err != nil {
		t.Fatal(err)
	}
	checkPage(t, page.String())
}

func TestJobPage(t *testing.T) {
	j := flow.NewJob(markup)
	j.Add(flow.Try(flow.Script("raise_exception('" + markup + "');")).Catch(flow.Script("print(1);")))
	report, err := runtime.RunJob(t.Context(), j, runtime.StateDir(t.TempDir()), runtime.Stdout(io.Discard), runtime.Logger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	report.Steps[0].Flow = failedRun(t)
	var page strings.Builder
	if err := reportpage.WriteJob(&page, report); err != nil {
		t.Fatal(err)
	}
	checkPage(t, page.String())
	for _, want := range []string{`<details class="step" open>`, ">page_test.go:", "<code>caught: ", " staged,"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func TestPageInABrowser(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("PENSTOCK_REQUIRE_SERVERS") == "" {
		t.Skip("chromium is not installed")
	}
	path, _ := save(t, "run.html")
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	dom, err := exec.CommandContext(t.Context(), browser, append(args, "file://"+path)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	checkPage(t, string(dom))
}

func TestJSON(t *testing.T) {
	_, content := save(t, "run.json")
	var report runtime.Report
	if err := json.Unmarshal([]byte(content), &report); err != nil {
		t.Fatal(err)
	}
	if report.Version != 1 || report.FailedStage != markup || report.Stage("sift").Rejects[0].Column != markup {
		t.Errorf("got %s", content)
	}
}
