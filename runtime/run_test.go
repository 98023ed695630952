package runtime_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

// chain returns a flow of the stages in a row, named s0, s1 and so on.
func chain(types ...stage.Type) *flow.Flow {
	f := flow.New("test")
	for i, t := range types {
		f.Add(fmt.Sprint("s", i), t)
	}
	f.Chain(f.Stages()...)
	return f
}

func eachSetting(t *testing.T, test func(t *testing.T, options []runtime.Option)) {
	t.Helper()
	for i, options := range settings {
		t.Run(fmt.Sprint("setting ", i), func(t *testing.T) { test(t, options) })
	}
}

func mustRun(t *testing.T, f *flow.Flow, options ...runtime.Option) *runtime.Report {
	t.Helper()
	report, err := runtime.Run(t.Context(), f, options...)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func wantFailure(t *testing.T, f *flow.Flow, want string, options ...runtime.Option) *runtime.Report {
	t.Helper()
	report, err := runtime.Run(t.Context(), f, options...)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want %q", err, want)
	}
	return report
}

func wantRows(t *testing.T, got, want []int64) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %d rows %.40v, want %d rows %.40v", len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

func TestRandomGraphsGiveTheRowsOfTheirModel(t *testing.T) {
	for seed := range uint64(40) {
		for i, options := range settings {
			f, want := randomGraph(rand.New(rand.NewPCG(seed, 1)))
			mustRun(t, f, options...)
			for out, rows := range want {
				if !slices.Equal(out.rows, rows) {
					t.Fatalf("seed %d, setting %d: got %d rows, want %d, of %s", seed, i, len(out.rows), len(rows), f.Links())
				}
			}
		}
	}
}

// randomGraph splits, rejects, cuts and rejoins rows, and works out what each target must get.
func randomGraph(random *rand.Rand) (*flow.Flow, map[*sink][]int64) {
	type end struct {
		stage  *stage.Stage
		reject bool
		rows   []int64
	}
	f := flow.New("random")
	var open []end
	connect := func(to *stage.Stage) []int64 {
		i := random.IntN(len(open))
		from := open[i]
		open = slices.Delete(open, i, i+1)
		if l := from.stage.ConnectOutputTo(to); from.reject {
			l.Reject().SetSchema(schema.Of("n BIGINT"))
		}
		return from.rows
	}
	for range 1 + random.IntN(2) {
		n := random.Int64N(300)
		open = append(open, end{stage: f.Add("", counter(n)), rows: upTo(n)})
	}
	for range random.IntN(10) {
		switch n := 2 + random.Int64N(60); random.IntN(5) {
		case 0:
			s := f.Add("", stages.Copy{})
			rows := connect(s)
			open = append(open, end{stage: s, rows: rows}, end{stage: s, rows: rows})
		case 1:
			s := f.Add("", funnel())
			rows := connect(s)
			for len(open) > 0 && random.IntN(3) > 0 {
				rows = slices.Concat(rows, connect(s))
			}
			open = append(open, end{stage: s, rows: rows})
		case 2:
			bad := func(v int64) bool { return v%n == 1 }
			s := f.Add("", rejecting(bad))
			rows := connect(s)
			open = append(open, end{stage: s, rows: slices.DeleteFunc(slices.Clone(rows), bad)},
				end{s, true, slices.DeleteFunc(slices.Clone(rows), func(v int64) bool { return !bad(v) })})
		case 3:
			s := f.Add("", head(int(n)))
			rows := connect(s)
			open = append(open, end{stage: s, rows: rows[:min(int(n), len(rows))]})
		case 4:
			s := f.Add("", twice())
			var rows []int64
			for _, v := range connect(s) {
				rows = append(rows, v, v)
			}
			open = append(open, end{stage: s, rows: rows})
		}
	}
	want := map[*sink][]int64{}
	for len(open) > 0 {
		out := &sink{}
		want[out] = connect(f.Add("", out))
	}
	return f, want
}

func is(n int64) func(int64) bool { return func(v int64) bool { return v == n } }

func TestTheEarliestBadRowIsReported(t *testing.T) {
	eachSetting(t, func(t *testing.T, options []runtime.Option) {
		downstream := chain(counter(5000), rejecting(is(610)), twice(), rejecting(is(605)), &sink{})
		wantFailure(t, downstream, "s0:606: stage s3: column n: got 605, want another", options...)

		branches := chain(counter(5000), stages.Copy{}, rejecting(is(30)), &sink{})
		branches.Chain(branches.Stages().Get("s1"), branches.Add("other", rejecting(is(20))), branches.Add("", &sink{}))
		wantFailure(t, branches, "s0:21: stage other: column n: got 20", options...)

		misfit := chain(counter(5000), rejecting(is(200)), &sink{})
		misfit.Links().Get("Link_2").SetSchema(schema.Of("n TINYINT"))
		wantFailure(t, misfit, "s0:129: stage s1: column n: got 128, want TINYINT", options...)
	})
}

func TestHeadStopsItsSourceAndLaterRowsCannotFail(t *testing.T) {
	eachSetting(t, func(t *testing.T, options []runtime.Option) {
		out := &sink{}
		mustRun(t, chain(counter(math.MaxInt64/2), rejecting(is(10)), head(10), out), options...)
		wantRows(t, out.rows, upTo(10))
		wantFailure(t, chain(counter(100), rejecting(is(9)), head(10), &sink{}), "got 9", options...)
		none := chain(counter(100), rejecting(is(0)), stages.Head{}, &sink{})
		none.Stages().Get("s2").Set("count", 0)
		mustRun(t, none, options...)

		all := &sink{}
		f := chain(counter(2000), stages.Copy{}, rejecting(is(10)), head(10), &sink{})
		f.Stages().Get("s1").ConnectOutputTo(f.Add("all", all))
		mustRun(t, f, options...)
		wantRows(t, all.rows, upTo(2000))
	})
}

func TestARowThatOneLinkRefusesGoesOnlyToTheRejectLink(t *testing.T) {
	eachSetting(t, func(t *testing.T, options []runtime.Option) {
		wide, narrow, bad := &sink{}, &sink{}, &sink{}
		f := chain(counter(130), stages.Copy{}, wide)
		split := f.Stages().Get("s1")
		split.ConnectOutputTo(f.Add("narrow", narrow)).SetSchema(schema.Of("n TINYINT"))
		split.ConnectOutputTo(f.Add("bad", bad)).Reject()
		report := mustRun(t, f, options...)
		wantRows(t, wide.rows, upTo(128))
		wantRows(t, narrow.rows, upTo(128))
		wantRows(t, bad.rows, []int64{128, 129})
		if want := "column n: got 128, want TINYINT"; !strings.HasPrefix(bad.texts[0], want) {
			t.Errorf("got reason %q, want %q", bad.texts[0], want)
		}
		s := report.Stage("s1")
		if s.RowsIn != 130 || s.RowsOut != 256 || s.RowsRejected != 2 || report.RowsRead != 130 || report.Link("Link_4").Rows != 2 {
			t.Errorf("got the report %s", report)
		}
	})
}

func TestASourceRejectsWithPlaceAndRecord(t *testing.T) {
	eachSetting(t, func(t *testing.T, options []runtime.Option) {
		bad := &sink{}
		f := chain(counter(129), &sink{})
		f.Links()[0].SetSchema(schema.Of("n TINYINT"))
		f.Stages()[0].ConnectOutputTo(f.Add("bad", bad)).Reject()
		mustRun(t, f, options...)
		wantRows(t, bad.rows, []int64{129})
		if got := bad.texts; got[0] != "s0" || got[1] != "n" || got[3] != "n:128" {
			t.Errorf("got %q", got)
		}
	})
}

func TestLimitsOnRejects(t *testing.T) {
	build := func(field string) *flow.Flow {
		f := chain(counter(200), &sink{})
		f.Links()[0].SetSchema(schema.Of(field))
		f.Stages()[0].ConnectOutputTo(f.Add("bad", &sink{})).Reject()
		return f
	}
	mustRun(t, build("n TINYINT"), runtime.MaxRejects(72))
	for _, rows := range []int{1, 7, 1000} {
		wantFailure(t, build("n TINYINT"), "limit of 71 allows; the stage's first: s0:129: column n: got 128",
			runtime.MaxRejects(71), runtime.BatchRows(rows), runtime.Workers(3))
	}

	f := chain(&custom{info: counter(0).info, start: func(*stage.Planning) stage.Operator {
		return stage.ProducerFunc(func() (stage.Reader, error) { return &countReader{next: new(int64(500)), end: 503, size: 2}, nil })
	}}, &sink{})
	f.Links()[0].SetSchema(schema.Of("n TINYINT"))
	f.Stages()[0].ConnectOutputTo(f.Add("bad", &sink{})).Reject()
	wantFailure(t, f, "every one of its 3 rows was rejected; the first: s0:1: column n: got 500", runtime.Workers(1))
	mustRun(t, f, runtime.Workers(1), runtime.AllowAllRejected())
}

func TestOnlyASuccessfulRunCommits(t *testing.T) {
	good, failed := &sink{}, &sink{}
	mustRun(t, chain(counter(10), good))
	report := wantFailure(t, chain(counter(10), rejecting(is(9)), failed), "got 9")
	if !slices.Equal(good.calls, []string{"prepare", "commit"}) || !slices.Equal(failed.calls, []string{"abort"}) {
		t.Errorf("got calls %v and %v", good.calls, failed.calls)
	}
	if report.State != runtime.Failed {
		t.Errorf("got state %s", report.State)
	}
}

func TestAPanicBecomesAnError(t *testing.T) {
	eachSetting(t, func(t *testing.T, options []runtime.Option) {
		direct := middle(func(stage.Task, *batch.Batch) error { panic("broken") })
		wantFailure(t, chain(counter(5000), direct), "stage s1: panic at run_test.go:", options...)
		deferred := middle(func(t stage.Task, _ *batch.Batch) error { return t.InOrder(func() error { panic("late") }) })
		wantFailure(t, chain(counter(5000), deferred), "late", options...)
		breach := middle(func(t stage.Task, _ *batch.Batch) error { t.Emit(0, &batch.Batch{Len: 1}, nil); return nil })
		wantFailure(t, chain(counter(5000), breach, &sink{}), "Emit of 0 columns", options...)
	})
}

func TestARowErrorWrapsItsCause(t *testing.T) {
	refuse := middle(func(t stage.Task, _ *batch.Batch) error {
		t.Reject(batch.Fault{Reason: "no", Cause: io.ErrNoProgress})
		return nil
	})
	_, err := runtime.Run(t.Context(), chain(counter(1), refuse))
	if row, ok := errors.AsType[*runtime.RowError](err); !ok || row.Line != 1 || row.Row != "n:0" || !errors.Is(err, io.ErrNoProgress) {
		t.Errorf("got %#v", err)
	}
}

func TestCancellationEndsTheRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	out := &sink{}
	interrupt := middle(func(t stage.Task, in *batch.Batch) error {
		cancel()
		t.Emit(0, in, nil)
		return nil
	})
	report, err := runtime.Run(ctx, chain(counter(math.MaxInt64/2), interrupt, out))
	if !errors.Is(err, context.Canceled) || report.State != runtime.Canceled || slices.Contains(out.calls, "commit") {
		t.Errorf("got error %v, state %s, calls %v", err, report.State, out.calls)
	}
}

func TestCancellationEndsAWaitOnStandardInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	silent, feed := io.Pipe()
	defer feed.Close()
	waits := &custom{info: counter(0).info, start: func(p *stage.Planning) stage.Operator {
		return stage.ProducerFunc(func() (stage.Reader, error) {
			go cancel()
			_, err := io.ReadAll(p.Env.Stdin())
			return nil, err
		})
	}}
	if _, err := runtime.Run(ctx, chain(waits, &sink{}), runtime.Stdin(silent)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOneFlowRunsConcurrently(t *testing.T) {
	f := chain(counter(20_000), twice(), stages.Copy{})
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			if report, err := runtime.Run(t.Context(), f); err != nil || report.RowsWritten != 40_000 {
				t.Errorf("got %v and %s", err, report)
			}
		})
	}
	runs.Wait()
}

func TestSecretsAreHidden(t *testing.T) {
	const password = `hunter"2`
	leaks := &custom{info: funnel().info, start: func(p *stage.Planning) stage.Operator {
		p.Env.Log().Warn("using "+password, "again", password)
		return stage.ConsumerFunc(func(int) (stage.Processor, error) { return nil, fmt.Errorf("refused %q", password) })
	}}
	f := chain(counter(1), leaks)
	f.AddParameter(flow.Secret, "password")
	var log bytes.Buffer
	report := wantFailure(t, f, `refused "***"`, runtime.Param("password", password), runtime.Logger(slog.New(slog.NewTextHandler(&log, nil))))
	if shown := log.String() + report.Error + report.Warnings[0]; strings.Contains(shown, "hunter") || !strings.Contains(shown, "using ***") {
		t.Errorf("got %s", shown)
	}
}

func TestAnInvalidFlowMovesNoRow(t *testing.T) {
	out := &sink{}
	report, err := runtime.Run(t.Context(), chain(counter(1), out), runtime.Param("nope", 1), runtime.Workers(0))
	mistakes, _ := errors.AsType[flow.Mistakes](err)
	if len(mistakes) != 2 || report.State != runtime.Invalid || out.calls != nil {
		t.Errorf("got %v, state %s", err, report.State)
	}
}

func TestAFlowThatWasNeverMadeIsAMistake(t *testing.T) {
	for _, f := range []*flow.Flow{nil, {}} {
		wantFailure(t, f, "want a flow that flow.New or flow.Load has made")
	}
}

func TestAJobThatWasNeverMadeIsAMistake(t *testing.T) {
	for _, j := range []*flow.Job{nil, {}} {
		if report, err := runtime.RunJob(t.Context(), j, nil); report.State != runtime.Invalid || !strings.Contains(err.Error(), "flow.NewJob") {
			t.Errorf("got the state %s and %v", report.State, err)
		}
	}
}

func TestATimeGivesAParameterWithNoZoneItsOwnClock(t *testing.T) {
	j := flow.NewJob("clock").Add(flow.Script("print('[$day] [$instant]');"))
	j.AddVariable(schema.Date, "day")
	j.AddVariable(schema.Timestamp, "instant", schema.Timezone())
	midnight := time.Date(2026, 3, 3, 0, 0, 0, 0, time.FixedZone("CET", 3600))
	var out strings.Builder
	_, err := runtime.RunJob(t.Context(), j, runtime.Param("day", midnight), runtime.Param("instant", midnight),
		runtime.Stdout(&out), runtime.StateDir(t.TempDir()))
	if want := "2026.03.03 2026.03.02 23:00:00"; err != nil || !strings.HasPrefix(out.String(), want) {
		t.Errorf("got %q and %v, want %q", &out, err, want)
	}
}

func TestNilKeepsTheUsualLoggerAndStreams(t *testing.T) {
	f := flow.New("nils")
	f.AddStage("Row Generator", "make").ConnectOutputTo(f.AddStage("Peek", "show").Set("count", 1)).SetSchema(schema.Of("n INTEGER"))
	if _, err := runtime.Run(t.Context(), f, runtime.Logger(nil), runtime.Stdin(nil), runtime.Stdout(nil)); err != nil {
		t.Error(err)
	}
}

func TestANilPointerMakesAParameterNull(t *testing.T) {
	j := flow.NewJob("null").Add(flow.Script("print(nvl($note, 'none'));"))
	j.AddVariable(schema.VarChar, "note", schema.Default("usual"))
	var out strings.Builder
	_, err := runtime.RunJob(t.Context(), j, runtime.Param("note", (*string)(nil)), runtime.Stdout(&out), runtime.StateDir(t.TempDir()))
	if err != nil || out.String() != "none\n" {
		t.Errorf("got %q and %v, want none", &out, err)
	}
}
