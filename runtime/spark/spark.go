// Package spark runs flows on an Apache Spark cluster.
//
// Spark schedules the tasks, shuffles their rows and retries them. The work on
// rows is done by copies of the calling program, which Spark ships to the
// executors, so the stages, your own included, and the answers are those of a
// local run. Call [Serve] first thing in main, after registering your stages:
//
//	spark.Serve()
//	session, err := spark.Connect(ctx, spark.Config{Master: "spark://host:7077"})
//	if err != nil { ... }
//	defer session.Close()
//	report, err := runtime.Run(ctx, f, runtime.OnCluster(session))
//
// One session serves any number of flows and jobs.
package spark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/penstock-etl/penstock/internal/cluster"
	"github.com/penstock-etl/penstock/runtime"
)

// roleVariable is set in the environment of the copies that run on executors.
const roleVariable = "PENSTOCK_SPARK_ROLE"

var serving atomic.Bool

// Serve runs one task and exits, if Spark has started this process. Otherwise it
// returns at once.
func Serve() {
	serving.Store(true)
	role, out := os.Getenv(roleVariable), os.Stdout
	switch role {
	case "":
		return
	case "task":
		os.Stdout = os.Stderr // a stage's stray output must not mix with the rows
		go endWithParent()
		if err := runtime.ServeTask(context.Background(), os.Stdin, out); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	default:
		fmt.Fprint(out, role)
	}
	os.Exit(0)
}

// endWithParent keeps a task from outliving the Python worker that started it,
// which Spark kills to cancel a job.
func endWithParent() {
	for parent := os.Getppid(); parent > 1 && os.Getppid() == parent; {
		time.Sleep(200 * time.Millisecond)
	}
	os.Exit(1)
}

// Config says how to reach a cluster.
type Config struct {
	// Master is Spark's own, such as spark://host:7077, yarn or local[4].
	Master string
	// Conf has Spark's settings, as for spark-submit --conf.
	Conf map[string]string
	// WorkDir is a folder that this process and every executor can write to, under
	// the same path. The default is the working directory.
	WorkDir string
	// Binary is this program built for the executors. The default is the running one.
	Binary string
	// Tasks is the number of tasks that each part of a flow has. The default is the
	// number of cores, or more for large sources.
	Tasks int
}

// Session is a running Spark application. It is safe for concurrent use, and runs one job at a time.
type Session struct {
	config Config
	driver *driver
	cores  int
}

// The oldest Spark that can send a frame to a chosen task.
const oldestMajor, oldestMinor = 4, 1

// Connect starts a Spark application through spark-submit, which it finds in
// SPARK_HOME or on the PATH, and checks that an executor can run this program
// and see the work folder.
func Connect(ctx context.Context, config Config) (_ *Session, err error) {
	if !serving.Load() {
		return nil, errors.New("call spark.Serve at the start of main, so that executors can run this program")
	}
	if config.Binary == "" {
		if config.Binary, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	if config.WorkDir, err = filepath.Abs(cmp.Or(config.WorkDir, ".")); err != nil {
		return nil, err
	}
	s := &Session{config: config}
	if s.driver, err = startDriver(ctx, config); err != nil {
		return nil, err
	}
	if err := s.check(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Session) check(ctx context.Context) error {
	about, err := s.driver.ask(ctx, command{Do: "version"})
	if err != nil {
		return err
	}
	if err := checkVersion(about.Version); err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	mark, err := os.CreateTemp(s.config.WorkDir, ".penstock-probe-")
	if err != nil {
		return fmt.Errorf("cannot use the work folder: %w", err)
	}
	defer os.Remove(mark.Name())
	defer mark.Close()
	probed, err := s.driver.ask(ctx, command{Do: "probe", Job: cluster.Job{Dir: dir}, Mark: mark.Name()})
	switch {
	case err != nil:
		return err
	case !probed.Shared:
		return fmt.Errorf("the executors cannot write to %s or enter %s; both must be on a file system that they share, "+
			"under the same user", s.config.WorkDir, dir)
	case probed.Refusal != "":
		return fmt.Errorf("the executors run %s and cannot start %s (%s); this process is %s/%s; "+
			"build the program for them with GOOS, GOARCH and CGO_ENABLED=0, and give it as the binary",
			probed.Platform, s.config.Binary, probed.Refusal, goruntime.GOOS, goruntime.GOARCH)
	}
	s.cores = max(probed.Cores, 1)
	return nil
}

func checkVersion(version string) error {
	var numbers [2]int
	for i, part := range strings.SplitN(version+"..", ".", 3)[:2] {
		numbers[i], _ = strconv.Atoi(part) // what is no number counts as too old
	}
	if numbers[0] < oldestMajor || numbers[0] == oldestMajor && numbers[1] < oldestMinor {
		return fmt.Errorf("got Spark %s, want %d.%d or later", version, oldestMajor, oldestMinor)
	}
	return nil
}

// Tasks implements [runtime.Cluster]. Tasks come in whole rounds of the cores.
func (s *Session) Tasks(bytes int64) int {
	const bytesEach, most = 256 << 20, 900 // the driver opens one file for each
	rounds := int(bytes/bytesEach)/s.cores + 1
	return cmp.Or(max(s.config.Tasks, 0), min(rounds*s.cores, most))
}

// WorkDir implements [runtime.Cluster].
func (s *Session) WorkDir() string { return s.config.WorkDir }

// Run implements [runtime.Cluster].
func (s *Session) Run(ctx context.Context, job cluster.Job) error {
	_, err := s.driver.ask(ctx, command{Do: "run", Job: job})
	return err
}

// Release implements [runtime.Cluster].
func (s *Session) Release(jobs []string) {
	// If this fails the application is gone, and its rows with it.
	_, _ = s.driver.ask(context.Background(), command{Do: "release", Jobs: jobs})
}

// Close ends the Spark application.
func (s *Session) Close() error { return s.driver.close() }
