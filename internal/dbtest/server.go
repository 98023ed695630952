//go:build unix

package dbtest

import (
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
)

// User is the account that owns the servers' databases.
const User = "tester"

type server struct {
	// programs are the one that makes a data directory, and the server.
	programs      [2]string
	arguments     func(s *server) (prepare, serve []string, err error)
	connect       func(s *server, database string) (*sql.DB, error)
	adminDatabase string
	createOptions string
	quit          syscall.Signal

	once    sync.Once
	err     error
	dir     string
	port    string
	process *exec.Cmd
	exited  chan struct{}
	admin   *sql.DB
}

var servers = map[string]*server{
	"postgres": {
		programs: [2]string{"initdb", "postgres"}, adminDatabase: "postgres", quit: syscall.SIGQUIT,
		arguments: func(s *server) (prepare, serve []string, err error) {
			data, secret := filepath.Join(s.dir, "data"), filepath.Join(s.dir, "password")
			return []string{"-D", data, "-U", User, "--pwfile", secret, "-A", "md5", "-E", "UTF8", "--no-locale", "--no-sync"},
				[]string{"-D", data, "-h", "127.0.0.1", "-p", s.port, "-k", "", "-F", "-c", "timezone=Asia/Tokyo"},
				os.WriteFile(secret, []byte(Password), 0o644)
		},
		connect: func(s *server, database string) (*sql.DB, error) {
			u := url.URL{Scheme: "postgres", User: url.UserPassword(User, Password), Host: s.address(), Path: database, RawQuery: "timezone=UTC"}
			return sql.Open("pgx", u.String())
		},
	},
	"mysql": {
		programs: [2]string{"mariadb-install-db", "mariadbd"}, createOptions: " CHARACTER SET utf8mb4", quit: syscall.SIGKILL,
		arguments: func(s *server) (prepare, serve []string, err error) {
			setup := filepath.Join(s.dir, "setup.sql")
			common := []string{"--no-defaults", "--datadir=" + filepath.Join(s.dir, "data"), "--innodb-flush-method=nosync", "--debug-no-sync"}
			// The loosest mode shows that Penstock does not lean on the server's.
			return append(common[:len(common):len(common)], "--skip-test-db"),
				append(common, "--bind-address=127.0.0.1", "--port="+s.port, "--socket="+filepath.Join(s.dir, "socket"),
					"--skip-name-resolve", "--sql-mode=", "--default-time-zone=+09:00", "--init-file="+setup),
				os.WriteFile(setup, fmt.Appendf(nil, "GRANT ALL ON *.* TO %s@'127.0.0.1' IDENTIFIED BY '%s';\n", User, Password), 0o644)
		},
		connect: func(s *server, database string) (*sql.DB, error) {
			config := mysql.NewConfig()
			config.User, config.Passwd, config.Net, config.Addr, config.DBName = User, Password, "tcp", s.address(), database
			config.Params = map[string]string{"sql_mode": "'ANSI_QUOTES'", "time_zone": "'+00:00'"}
			config.Logger = &mysql.NopLogger{}
			return sql.Open("mysql", config.FormatDSN())
		},
	},
}

func (s *server) address() string { return "127.0.0.1:" + s.port }

func (s *server) open(database string) (*sql.DB, error) { return s.connect(s, database) }

// require starts the server unless it is running.
func (s *server) require(t testing.TB) {
	t.Helper()
	s.once.Do(func() { s.err = s.start() })
	if errors.Is(s.err, exec.ErrNotFound) && os.Getenv("PENSTOCK_REQUIRE_SERVERS") == "" {
		t.Skipf("%v; install Debian's postgresql and mariadb-server to run this test", s.err)
	}
	if s.err != nil {
		t.Fatal(s.err)
	}
}

// find also looks where Debian keeps the servers, which is not on a user's PATH.
func find(program string) (string, error) {
	for _, pattern := range []string{"/usr/lib/postgresql/*/bin/", "/usr/sbin/"} {
		if found, _ := filepath.Glob(pattern + program); len(found) > 0 {
			return found[len(found)-1], nil
		}
	}
	return exec.LookPath(program)
}

func (s *server) start() (err error) {
	for i, program := range s.programs {
		if s.programs[i], err = find(program); err != nil {
			return err
		}
	}
	if s.dir, err = os.MkdirTemp("", "penstock-test-server-"); err != nil {
		return err
	}
	account, err := ownerOf(s.dir)
	if err != nil {
		return err
	}
	if s.port, err = freePort(); err != nil {
		return err
	}
	prepare, serve, err := s.arguments(s)
	if err != nil {
		return err
	}
	command := func(program string, arguments []string) *exec.Cmd {
		cmd := exec.Command(program, arguments...)
		cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: account}
		return cmd
	}
	if output, err := command(s.programs[0], prepare).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", s.programs[0], err, output)
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := command(s.programs[1], serve)
	process.Stderr = log
	endWithParent(process.SysProcAttr, s.quit)
	started := make(chan error)
	s.exited = make(chan struct{})
	go func() {
		runtime.LockOSThread() // the parent is the thread
		defer close(s.exited)
		err := process.Start()
		if started <- err; err == nil {
			_ = process.Wait()
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	s.process = process
	return s.awaitReady(log.Name())
}

func (s *server) awaitReady(log string) (err error) {
	if s.admin, err = s.open(s.adminDatabase); err != nil {
		return err
	}
	for deadline := time.After(time.Minute); ; {
		if err = s.admin.Ping(); err == nil {
			return nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-s.exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log)
		return fmt.Errorf("%s did not start: %w\n%s", s.programs[1], err, output)
	}
}

// ownerOf gives a directory to nobody if the tests run as root, which the servers refuse to do.
func ownerOf(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), nil
}

func (s *server) stop() {
	if s.process != nil {
		_ = s.process.Process.Signal(s.quit)
		<-s.exited
	}
	if s.dir != "" {
		os.RemoveAll(s.dir)
	}
}
