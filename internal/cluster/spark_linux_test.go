package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/runtime/spark"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
	"github.com/penstock-etl/penstock/stages/database"
	"github.com/penstock-etl/penstock/stages/parquet"
)

func TestMain(m *testing.M) {
	stage.Register(killer{})
	spark.Serve()
	dbtest.Main(m)
}

// killer is a Copy that, the first time it is five batches into a task, kills that task's executor.
type killer struct {
	stages.Copy
	Mark string `option:"mark"`
}

func (k killer) Info() stage.Info {
	info := k.Copy.Info()
	info.Name = "Killer"
	return info
}

func (k killer) Plan(p *stage.Planning) (*stage.Plan, error) {
	batches, executor := 0, ownExecutor()
	process := func(t stage.Task, in *batch.Batch) error {
		if executor > 0 {
			if batches++; batches == 5 && os.Mkdir(k.Mark, 0o700) == nil {
				return errors.Join(syscall.Kill(executor, syscall.SIGKILL), syscall.Kill(os.Getpid(), syscall.SIGKILL))
			}
		}
		for output := range p.Outputs {
			t.Emit(output, in, nil)
		}
		return nil
	}
	return &stage.Plan{Outputs: p.EmitOnAll(p.Inputs[0].Schema.Downstream()), Start: func() (stage.Operator, error) {
		return stage.ConsumerFunc(func(int) (stage.Processor, error) { return stage.ProcessorFunc(process), nil }), nil
	}}, nil
}

// ownExecutor returns the executor that this process descends from, or 0.
func ownExecutor() int {
	for pid := os.Getppid(); pid > 1; {
		if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(command), "\x00org.apache.spark.executor.") {
			return pid
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, rest, _ := strings.Cut(string(status), "PPid:\t")
		parent, _, _ := strings.Cut(rest, "\n")
		pid, _ = strconv.Atoi(parent)
	}
	return 0
}

// startSpark starts a standalone master with two workers on loopback, and returns its URL.
func startSpark(t *testing.T) string {
	t.Helper()
	home := os.Getenv("SPARK_HOME")
	if home == "" && os.Getenv("PENSTOCK_REQUIRE_SERVERS") == "" || testing.Short() {
		t.Skip("SPARK_HOME is not set, or the tests are to be short")
	}
	port, dir := quietPort(t), t.TempDir()
	master := "spark://127.0.0.1:" + port
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if log.Close(); t.Failed() {
			written, _ := os.ReadFile(log.Name())
			t.Logf("the master's and workers' log ends:\n%s", written[max(0, len(written)-8<<10):])
		}
	})
	t.Setenv("SPARK_LOCAL_IP", "127.0.0.1")
	t.Setenv("SPARK_SCALA_VERSION", "2.13")
	t.Setenv("SPARK_LOCAL_DIRS", dir)
	t.Setenv("SPARK_MASTER_OPTS", "-Dspark.master.rest.enabled=false")
	start := func(class string, args ...string) {
		args = append([]string{"org.apache.spark.deploy." + class, "--host", "127.0.0.1", "--webui-port", "0"}, args...)
		server := exec.Command(filepath.Join(home, "bin", "spark-class"), args...)
		server.Stdout, server.Stderr, server.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
			_ = server.Wait()
		})
	}
	start("master.Master", "--port", port)
	// A worker that comes before its master waits a long time to try again.
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if conn, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
			conn.Close()
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the master did not start")
		}
	}
	for _, name := range []string{"one", "two"} {
		start("worker.Worker", "--cores", "1", "--memory", "2g", "--work-dir", filepath.Join(dir, name), master)
	}
	return master
}

// quietPort returns a free port below those that the system hands out, so that no other
// test's socket takes it while the master starts. Spark would then quietly use the next.
func quietPort(t *testing.T) string {
	t.Helper()
	for range 100 {
		port := strconv.Itoa(20_000 + rand.IntN(10_000))
		if free, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			free.Close()
			return port
		}
	}
	t.Fatal("no port is free")
	return ""
}

func TestOnSpark(t *testing.T) {
	master := startSpark(t)
	starting, cancel := context.WithTimeout(t.Context(), 10*time.Minute) // Spark would wait for an executor for ever
	defer cancel()
	session, err := spark.Connect(starting, spark.Config{
		Master: master, WorkDir: t.TempDir(), Tasks: 3, Conf: map[string]string{"spark.ui.enabled": "false"},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()

	t.Run("cancellation", func(t *testing.T) {
		f := flow.New("endless")
		links := f.Chain(f.Add("rows", stages.RowGenerator{Records: 1e15}),
			f.Add("count", stages.Aggregator{Compute: []stage.Pair{{Name: "n", Value: "count(*)"}}}), f.Add("end", stages.Copy{}))
		links[0].SetSchema(schema.Of("n BIGINT"))
		ctx, cancel := context.WithTimeout(t.Context(), 8*time.Second)
		defer cancel()
		if report, err := runtime.Run(ctx, f, quiet, runtime.OnCluster(session)); report.State != runtime.Canceled {
			t.Errorf("got state %s and error %v", report.State, err)
		}
	})
	compareFlows(t, session)
	t.Run("a lost executor", func(t *testing.T) {
		mark := filepath.Join(t.TempDir(), "killed")
		f, in := flow.New("loss"), inputs(t)
		f.AddParameter(flow.Path, "in")
		f.AddParameter(flow.Path, "out")
		links := f.Chain(f.Add("read", stages.SequentialFile{Path: "${in}/orders.csv"}), f.Add("sort", stages.Sort{Keys: []string{"customer"}}),
			f.Add("kill", killer{Mark: mark}), f.Add("write", stages.SequentialFile{Path: "${out}/sorted.csv"}))
		links[0].UseDefinition("testdata/order.yaml")
		kill := f.Stages().Get("kill")
		kill.ConnectOutputTo(f.Add("columns", parquet.File{Path: "${out}/parts", Split: stages.Split{Rows: 900}}))
		servers := []*dbtest.Database{dbtest.New(t, "postgres"), dbtest.New(t, "mysql")}
		for _, db := range servers {
			f.AddDatastore(db.Dialect, db.URL)
			kill.ConnectOutputTo(f.Add(db.Dialect, database.Database{Datastore: db.Dialect, Table: "t", Mode: database.Replace, Create: true}))
		}
		want, got := outcome(t, f, in), outcome(t, f, in, runtime.OnCluster(session), runtime.BatchRows(1000))
		for _, db := range servers {
			db.Want("SELECT count(*), count(DISTINCT id) FROM t", "30000,30000")
			want["stage "+db.Dialect] = strings.Replace(want["stage "+db.Dialect], "map[]", "map[staged rows:30000]", 1)
		}
		compare(t, got, want)
		if _, err := os.Stat(mark); err != nil {
			t.Error("no executor was killed")
		}
	})
}
