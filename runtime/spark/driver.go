package spark

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/penstock-etl/penstock/internal/cluster"
)

//go:embed driver.py
var driverScript []byte

// shippedName is what executors call the program.
const shippedName = "penstock-task"

// defaults keep Spark's batches small, since each of its rows is a megabyte of ours.
var defaults = map[string]string{
	"spark.sql.execution.arrow.maxRecordsPerBatch": "4",
	"spark.sql.inMemoryColumnarStorage.batchSize":  "4",
	"spark.sql.inMemoryColumnarStorage.compressed": "false",
	"spark.sql.adaptive.enabled":                   "false",
	"spark.ui.showConsoleProgress":                 "false",
}

// command and reply are the lines of JSON that pass to and from driver.py.
type command struct {
	Do   string      `json:"do"`
	Job  cluster.Job `json:"job"`
	Jobs []string    `json:"jobs,omitempty"`
	Mark string      `json:"mark,omitempty"`
}

type reply struct {
	Error, Version, Platform, Refusal string
	Cores                             int
	Shared                            bool
}

// driver is spark-submit running driver.py. That program's standard input is not
// ours to write, so it calls back on loopback and proves itself with a token.
type driver struct {
	folder  string
	process *exec.Cmd
	ended   chan struct{}

	asking  sync.Mutex
	conn    net.Conn
	replies *json.Decoder
}

func findSubmit() (string, error) {
	if home := os.Getenv("SPARK_HOME"); home != "" {
		return exec.LookPath(filepath.Join(home, "bin", "spark-submit"))
	}
	return exec.LookPath("spark-submit")
}

func startDriver(ctx context.Context, config Config) (_ *driver, err error) {
	submit, err := findSubmit()
	if err != nil {
		return nil, fmt.Errorf("cannot find Spark; put spark-submit on the PATH or set SPARK_HOME: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	d, token := &driver{ended: make(chan struct{})}, rand.Text()
	if d.folder, err = os.MkdirTemp("", "penstock-spark-"); err != nil {
		return nil, err
	}
	if err := d.launch(submit, config, listener.Addr().String(), token); err != nil {
		return nil, errors.Join(err, os.RemoveAll(d.folder))
	}
	go func() {
		_ = d.process.Wait() // its log says more than its status
		close(d.ended)
		listener.Close()
	}()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	if d.conn, err = accept(listener, token); err != nil {
		if err = context.Cause(ctx); err == nil {
			err = fmt.Errorf("spark-submit did not start a session:\n%s", d.logEnd())
		}
		return nil, errors.Join(err, d.close())
	}
	d.replies = json.NewDecoder(d.conn)
	return d, nil
}

func (d *driver) launch(submit string, config Config, address, token string) error {
	program, err := os.ReadFile(config.Binary)
	if err != nil {
		return err
	}
	script, shipped := filepath.Join(d.folder, "driver.py"), filepath.Join(d.folder, shippedName)
	log, err := os.Create(filepath.Join(d.folder, "log"))
	if err = errors.Join(err, os.WriteFile(script, driverScript, 0o600), os.WriteFile(shipped, program, 0o700)); err != nil {
		return err
	}
	defer log.Close()
	conf := maps.Clone(defaults)
	maps.Copy(conf, config.Conf)
	args := []string{"--master", config.Master, "--deploy-mode", "client", "--name", "penstock", "--files", shipped}
	for _, name := range slices.Sorted(maps.Keys(conf)) {
		args = append(args, "--conf", name+"="+conf[name])
	}
	d.process = exec.Command(submit, append(args, script, address)...)
	d.process.Dir, d.process.Stdout, d.process.Stderr = d.folder, log, log
	d.process.Env = append(os.Environ(), "PENSTOCK_SPARK_TOKEN="+token)
	return d.process.Start()
}

func accept(listener net.Listener, token string) (net.Conn, error) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return nil, err
		}
		given := make([]byte, len(token))
		_ = conn.SetReadDeadline(time.Now().Add(10 * time.Second))
		if _, err := io.ReadFull(conn, given); err == nil && subtle.ConstantTimeCompare(given, []byte(token)) == 1 {
			return conn, conn.SetReadDeadline(time.Time{})
		}
		conn.Close()
	}
}

// logEnd returns the last lines that Spark wrote, without its stack frames and chatter.
func (d *driver) logEnd() string {
	log, _ := os.ReadFile(filepath.Join(d.folder, "log"))
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(log)), "\n"), func(line string) bool {
		return strings.HasPrefix(line, "\t") || strings.Contains(line, " INFO ")
	})
	return strings.Join(lines[max(0, len(lines)-12):], "\n")
}

// ask sends a command and waits for its reply. If ctx ends, Spark's job is cancelled.
func (d *driver) ask(ctx context.Context, c command) (r reply, err error) {
	d.asking.Lock()
	defer d.asking.Unlock()
	if err := context.Cause(ctx); err != nil {
		return r, err
	}
	if err = json.NewEncoder(d.conn).Encode(c); err == nil {
		cancelled := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			_ = json.NewEncoder(d.conn).Encode(command{Do: "cancel"}) // a broken line ends the wait as well
			close(cancelled)
		})
		if err = d.replies.Decode(&r); !stop() {
			<-cancelled
			return r, context.Cause(ctx)
		}
	}
	switch {
	case err != nil:
		return r, fmt.Errorf("the Spark application has ended (%w):\n%s", err, d.logEnd())
	case r.Error != "":
		return r, errors.New("on Spark: " + r.Error)
	}
	return r, nil
}

// close hangs up, which tells the script to stop Spark.
func (d *driver) close() error {
	patience := 30 * time.Second
	if d.conn != nil {
		d.conn.Close()
	} else {
		patience = 0
	}
	select {
	case <-d.ended:
	case <-time.After(patience):
		_ = d.process.Process.Kill() // it may have ended just now
		<-d.ended
	}
	return os.RemoveAll(d.folder)
}
