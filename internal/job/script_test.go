//go:build unix

package job_test

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/mail"
	"net/textproto"
	"os"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
)

func scriptJob(source string) *flow.Job {
	j := flow.NewJob("nightly").Add(flow.Script(source))
	for _, f := range schema.Of("n INTEGER", "s VARCHAR", "short VARCHAR(2)", "m DECIMAL(5,2)", "d DATE", "at TIMESTAMP", "b BIT").Fields {
		j.Variables = append(j.Variables, &flow.Variable{Parameter: flow.Parameter{Field: *f}})
	}
	return j
}

func TestScripts(t *testing.T) {
	const factorial = `CREATE FUNCTION fact($k INT IN) RETURNS INT DECLARE $r INT;
		BEGIN IF ($k <= 1) RETURN 1; $r = fact($k - 1); RETURN $k * $r; END `
	for source, want := range map[string]string{
		`print($n); $N = 2 + 3; Print('n is [$n]') # no semicolon`:                                                                                 "NULL, n is 5",
		`$s = ''; print(length($s)); $s = NULL; IF ($s IS NULL) print('null');`:                                                                    "0, null",
		`$m = 2 / 3; $n = '12'; $d = '2007.01.23'; print('[$m] [$n + 1] [$d + 5]');`:                                                               "0.67 13 2007.01.28",
		`$n = 1; if ($n = 0) print('a'); else if ($n = 1) print('b'); else print('c');`:                                                            "b",
		`if ($n = 1) OR ($n <> 1) print('known'); else begin print('x'); print('y'); end;`:                                                         "x, y",
		`$n = 0; while ($n < 3) begin $n = $n + 1; print($n); end`:                                                                                 "1, 2, 3",
		`$s = 'a'; $s = $s; $s = $s || $s; print($s); RETURN; print('no');`:                                                                        "aa",
		`$at = sysdate(); $d = sysdate(); $b = 1 < 2; print($at >= $d AND $b);`:                                                                    "1",
		`print(’World\’s Books’); print('{'||'}');`:                                                                                                "World's Books, {}",
		`$s = '3.3000000000000003'; $m = $s; print($m); $s = '3.301'; try $m = $s; catch (all) print('too fine');`:                                 "3.30, too fine",
		factorial + `print(fact(5) + fact(3));`:                                                                                                    "126",
		`swap($n); print($n); CREATE FUNCTION swap($x INT OUT) BEGIN $x = 7; $s = 'g'; END print($s);`:                                             "7, g",
		`try raise_exception('boom'); catch (all) print('[error_message()] [error_number()] [error_context()]'); print(error_message());`:          "boom 1001 step 1, NULL",
		`try $n = 1 / 0; catch (1002) print('db'); catch (execution, 1004) print(error_message());`:                                                "division by zero",
		`try begin try raise_exception_ext('in', 7); catch (all) raise_exception('out [error_number()]'); end catch (all) print(error_message());`: "out 7",
		`try file_copy('missing', 'x'); catch (file_access) print(error_timestamp() <= sysdate() + 1);`:                                            "1",
		`set_env('PENSTOCK_TEST_X', 'v'); print(get_env('PENSTOCK_TEST_X') || is_set_env('PENSTOCK_TEST_Y'));`:                                     "v0",
		`print('[job_name()] [workflow_name()] [rows_read()]|[job_run_id() > 0]');`:                                                                "nightly nightly |1",
		`$s = 'a b; c'; print(exec('printf', '"<%s>" x {$s}')); print(exec('false', '', 8));`:                                                      "<x><a b; c>,       1: ",
	} {
		if r := run(t, scriptJob(source), runtime.StateDir(t.TempDir())); r.err != nil || r.printed != want {
			t.Errorf("%s\n got %q, %v\nwant %q", source, r.printed, r.err, want)
		}
	}
}

func TestScriptMistakes(t *testing.T) {
	for source, want := range map[string]string{
		`$n = '';`:                          "$n is INTEGER, so it cannot take an empty string",
		`$d = ' ';`:                         "$d is DATE",
		"print(1);\n$nn = 1;":               `line 2: unknown variable "$nn"; did you mean "$n"?`,
		`n = 1;`:                            "starts with a dollar sign",
		`print(1) print(2);`:                `want ";"`,
		`begin print(1);`:                   "this BEGIN has no END",
		`try print(1); print(2);`:           "want CATCH",
		`prnt(1);`:                          `did you mean "print"?`,
		`sql('nowhere', 'SELECT 1');`:       `unknown datastore "nowhere"`,
		`mail_to('a@example.com','','');`:   "needs the job's key mail",
		`RETURN 1;`:                         "only a function",
		`$n = sysdate();`:                   "$n",
		`CREATE FUNCTION upper() BEGIN END`: "already a function named upper",
		`CREATE FUNCTION f($a INT) BEGIN $z = 1; END`:   `function f: unknown variable "$z"`,
		`CREATE FUNCTION f($a INT OUT) BEGIN END f(1);`: "needs a variable",
		strings.Repeat("begin ", 300):                   "nested more than",
	} {
		err := scriptJob(source).Validate()
		if _, ok := errors.AsType[flow.Mistakes](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s\n got %v\nwant %q", source, err, want)
		}
	}
}

func TestScriptFailures(t *testing.T) {
	for source, want := range map[string]string{
		`$s = ''; $n = $s;`:                       "$n is INTEGER, so it cannot take an empty string",
		"print(1);\n$short = 'abc';":              "step 1: line 2: $short",
		`$n = 3000000000;`:                        "$n",
		`CREATE FUNCTION f() BEGIN f(); END f();`: "nested over 1000 deep",
	} {
		run(t, scriptJob(source), runtime.StateDir(t.TempDir())).fails(want)
	}
	r := run(t, scriptJob(`raise_exception_ext('stop', 42);`), runtime.StateDir(t.TempDir())).fails("stop")
	if failure, ok := errors.AsType[*runtime.StepError](r.err); !ok || failure.ExitCode() != 42 {
		t.Errorf("got %v, want exit code 42", r.err)
	}
}

func TestFileFunctions(t *testing.T) {
	f := newFolder(t).write("a.csv", "1").write("b.csv", "2").job(`steps:
	- script: |
	    print('[file_exists('a.csv')] [file_exists('*.txt')] [first_file('*.csv')]');
	    print(wait_for_file('no.csv', 0) || wait_for_file('no.csv', 5, 1));
	    file_copy('a.csv', 'c.txt');
	    try file_move('b.csv', 'c.txt'); catch (all) print('kept');
	    file_move('*.csv', 'done/');
	    print(file_delete('done/a.csv') || file_delete('a.csv'));
	- parallel:
	    - script: print(wait_for_file('late', -1, 1));
	    - script: sleep(10); file_copy('c.txt', 'late');`)
	f.run().prints("1 0 a.csv, 0-1, kept, 10, 1")
	if content, _ := os.ReadFile(f.path("done/b.csv")); string(content) != "2" {
		t.Errorf("got %q in the moved file", content)
	}
}

func TestSQL(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (s VARCHAR(40), n INTEGER, m DECIMAL(5,2), d DATE, at " + db.Pick("TIMESTAMP", "TIMESTAMPTZ", "DATETIME(6)") + ")")
		j := scriptJob(`
			$s = 'x\\\' OR 1=1 -- '; $m = 1.5; $d = '2024.02.29'; $at = '2024.03.01 10:20:30'; $short = 't';
			sql('db', 'INSERT INTO [$short] VALUES ({$s}, {$n}, {$m * \'2\'}, {$d}, {$at})');
			sql('db', 'INSERT INTO t (s, n) ' || 'VALUES ({$short}, {1 + 1});');
			print(sql('db', 'SELECT count(*) FROM t WHERE s = {$s}'));
			print(sql('db', 'SELECT s FROM t WHERE s LIKE \'%{$short}\''));
			print(sql('db', 'SELECT s FROM t WHERE n = 99'));
			$m = sql('db', 'SELECT max(m) FROM t'); $d = sql('db', 'SELECT max(d) FROM t'); $at = sql('db', 'SELECT max(at) FROM t');
			print('[$m] [$d] [$at]');
			print(lookup(db.t, N, 'none', 'NO_CACHE', s, $short) || lookup('db.t', n, 'none', n, 5) || total_rows(db.t));
			$s = 'SELECT count(*) FROM t WHERE s = {$s}';
			print(sql('db', $s));
			try sql('db', 'SELECT nothing FROM t'); catch (database_access) print(error_number());`)
		run(t, j.AddDatastore("db", db.URL), runtime.StateDir(t.TempDir())).
			prints("1, t, NULL, 3.00 2024.02.29 2024.03.01 10:20:30, 2none2, 1, 1002")
	})
}

// receiveMail starts an SMTP server that takes one message.
func receiveMail(t *testing.T) (address string, received chan []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	received = make(chan []string, 1)
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		var said []string
		talk := textproto.NewConn(conn)
		for reply := "220 ready"; talk.PrintfLine("%s", reply) == nil; {
			line, err := talk.ReadLine()
			switch reply = "250 ok"; {
			case err != nil:
				return
			case strings.HasPrefix(line, "EHLO"):
				reply = "250-hello\r\n250 AUTH PLAIN"
			case strings.HasPrefix(line, "AUTH"):
				said, reply = append(said, line), "235 welcome"
			case strings.HasPrefix(line, "RCPT"):
				said = append(said, line)
			case line == "DATA":
				_ = talk.PrintfLine("354 go on")
				message, _ := talk.ReadDotBytes()
				received <- append(said, string(message))
			case line == "QUIT":
				reply = "221 bye"
			}
		}
	}()
	return listener.Addr().String(), received
}

func TestMail(t *testing.T) {
	t.Setenv("TEST_MAIL_PASSWORD", "hunter2")
	address, received := receiveMail(t)
	newFolder(t).job(`
	mail: {server: "` + address + `", from: etl@example.com, user: etl, password: "${env.TEST_MAIL_PASSWORD}", tls: none}
	steps:
	  - try:
	      - script: print('first'); print('second'); raise_exception('é' || chr(10) || 'Bcc:x@example.com');
	    catch:
	      - script: mail_to('a@example.com; B <b@example.com>', 'Failed:[error_message()]', get_env('TEST_MAIL_PASSWORD'), 1, 5);`).
		run().prints("first, second")
	said := <-received
	if got := fmt.Sprint(said[:3]); got != "[AUTH PLAIN AGV0bABodW50ZXIy RCPT TO:<a@example.com> RCPT TO:<b@example.com>]" {
		t.Errorf("got %s", got)
	}
	message, err := mail.ReadMessage(strings.NewReader(said[3]))
	if err != nil {
		t.Fatal(err)
	}
	subject, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	body, _ := io.ReadAll(message.Body)
	if subject != "Failed:é Bcc:x@example.com" || !strings.HasPrefix(string(body), "***\n\nLast output:\nsecond\n\nLast errors:\n") {
		t.Errorf("got subject %q and body %q", subject, body)
	}
}
