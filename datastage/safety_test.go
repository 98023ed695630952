package datastage_test

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/datastage"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
)

// withoutPassword returns the report and all that was saved, and fails if hunter2 is in it.
func withoutPassword(t *testing.T, dir string, project *datastage.Project) string {
	t.Helper()
	all := project.String()
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // a folder has none
		all += string(content)
		return nil
	})
	if strings.Contains(all, "hunter2") {
		t.Errorf("the password is in\n%s", all)
	}
	return all
}

// copyJob copies a table, given the XML of the source's connection and usage, and of the target's connection.
func copyJob(from, usage, to string) *classic {
	c := &classic{}
	connector := func(name, connection, usage string) *classicStage {
		return c.stage(name, "OracleConnectorPX", settings("Properties",
			"XMLProperties=<Properties><Connection>"+connection+"</Connection><Usage><TableName>t</TableName>"+usage+"</Usage></Properties>"))
	}
	c.link("rows", connector("Read", from, usage), connector("Write", to, ""), members("Columns", "Name=n|SqlType=4"), "")
	return c
}

func beforeSQL(statement string) string {
	return "<BeforeAfter>1<BeforeSQL>" + statement + "<FailOnError>0</FailOnError></BeforeSQL></BeforeAfter>"
}

func TestPasswordsInTextAreLeftOut(t *testing.T) {
	jobs := []*classic{copyJob("<Username>etl/hunter2</Username>", "", "")}
	for _, statement := range []string{
		"SET ROLE r IDENTIFIED BY hunter2", "ALTER USER u PASSWORD 'hunter2'", "CONNECT etl/hunter2", "CONNECT TO dw USER etl USING hunter2",
		"COPY t FROM 's3://b' CREDENTIALS 'aws_secret_access_key=hunter2'",
	} {
		jobs = append(jobs, copyJob("", beforeSQL(statement), ""))
	}
	for _, root := range []string{property("BeforeSubr", `DSU.ExecSH\load.sh --password #Word#`), property("Description", "Log in with pwd=hunter2")} {
		c := copyJob("", "", "")
		if c.root = root; strings.Contains(root, "#Word#") {
			c.root += members("Parameters", "Name=Word|Default=hunter2")
		}
		jobs = append(jobs, c)
	}
	inSQL := copyJob("", beforeSQL("SET ROLE r IDENTIFIED BY '#Word#'"), "")
	inSQL.root = members("Parameters", "Name=Word|Default=hunter2")
	c := &classic{}
	made, derive, write := c.stage("Made", "PxRowGenerator"), c.stage("Derive", "CTransformerStage"), c.stage("Write", "PxSequentialFile")
	c.link("a", made, derive, members("Columns", "Name=n|SqlType=4"), "")
	c.link("b", derive, write, members("Columns", "Name=s|SqlType=12|Derivation='UID=etl;PWD=hunter2'"), file("file", "ftp://etl:hunter2@host/x"))
	for _, c := range append(jobs, inSQL, c) {
		dir := t.TempDir()
		withoutPassword(t, dir, imported(t, dir, datastage.Options{}, c.export("Job")))
	}
}

func TestPlainTextIsNoPassword(t *testing.T) {
	c := copyJob("", beforeSQL("INSERT INTO log SELECT id FROM a JOIN user u USING (id) CONNECT BY PRIOR id = n/2"), "")
	c.root = property("AfterSubr", `DSU.ExecSH\mkdir -p #UserDir#/#Day#`) + members("Parameters", "Name=UserDir|Default=/home", "Name=Day|Default=Monday")
	dir := t.TempDir()
	wantIn(t, withoutPassword(t, dir, imported(t, dir, datastage.Options{}, c.export("Job"))), "Monday", "0 need an edit")
}

func TestTwoDatabasesNeverShareADatastore(t *testing.T) {
	for _, each := range []struct {
		from, to string
		want     int
	}{
		{"<Server>#Source.Server#</Server>", "<Server>#Target.Server#</Server>", 2},
		{"<URL>jdbc:a</URL><Username>etl</Username>", "<URL>jdbc:b</URL><Username>etl</Username>", 2},
		{"<Server>(HOST=a)</Server>", "<Server>(HOST=b)</Server>", 2},
		{"<Server>dw</Server><Username>etl</Username>", "<Username>etl</Username><Server>dw</Server>", 1},
	} {
		report := imported(t, t.TempDir(), datastage.Options{}, copyJob(each.from, "", each.to).export("Job")).String()
		if wantIn(t, report, "0 need an edit"); strings.Count(report, "_URL to its URL") != each.want {
			t.Errorf("%s and %s: want %d datastores in\n%s", each.from, each.to, each.want, report)
		}
	}
}

func TestWhatRunsAroundTheRowsIsReported(t *testing.T) {
	c := copyJob("", beforeSQL("DELETE FROM log"), "")
	c.root = property("AfterSubr", `DSU.ExecSH\touch /done`)
	wantIn(t, imported(t, t.TempDir(), datastage.Options{}, c.export("Job")).String(),
		"Read: before: each statement commits as the run starts", "where DataStage goes on", "exec('touch', '/done');", "only if the flow succeeds")

	// Without a shell, each of these would do something else.
	for _, command := range []string{"rm /tmp/a\n/bin/ls /keep", "rm /in/[ab].csv", "rm /in/{a,b}.csv", "cd /in", ". /etc/profile"} {
		c.root = property("BeforeSubr", `DSU.ExecSH\`+command)
		wantIn(t, imported(t, t.TempDir(), datastage.Options{}, c.export("Job")).String(), "needs a shell", "1 need an edit")
	}
}

func TestSQLTakesTheValuesThatARunGives(t *testing.T) {
	dir := t.TempDir()
	db := must[*sql.DB](t)(sql.Open("sqlite", filepath.Join(dir, "dw.db")))
	defer db.Close()
	must[sql.Result](t)(db.Exec("CREATE TABLE t (n INTEGER); CREATE TABLE log (a, b, c)"))
	c := copyJob("", beforeSQL("INSERT INTO #Stage.Table# VALUES ('#Stage.Year#-01 #Stage.Who#''s', '#Stage.Who#', #Stage.Year#)"), "")
	set := block("DSPARAMETERSETS", nil, block("DSRECORD", []string{"Identifier", "Stage"},
		members("Parameters", "Name=Table|Default=log", "Name=Year|ParamType=2|Default=2020", "Name=Who|Default=Ann")))
	imported(t, dir, datastage.Options{}, c.export("Job", set))
	runWith := func(name, value string) error {
		_, err := runtime.Run(t.Context(), must[*flow.Flow](t)(flow.Load(filepath.Join(dir, "Job.yaml"))), runtime.DatastoreDB("database", db),
			runtime.Param("Year", 2024), runtime.Param(name, value), runtime.Logger(slog.New(slog.DiscardHandler)))
		return err
	}
	var got string
	if err := errors.Join(runWith("Who", "O'Hara"), db.QueryRow("SELECT a || '/' || b || '/' || c FROM log").Scan(&got)); err != nil || got != "2024-01 O'Hara's/O'Hara/2024" {
		t.Errorf("got %q, %v", got, err)
	}
	// A name cannot be bound, so another one must not pass for the one that is written in.
	wantIn(t, fmt.Sprint(runWith("Table", "other")), `parameter Table_in_sql: default: got "other"`)
}

func TestSQLKeepsItsMeaning(t *testing.T) {
	for written, want := range map[string]string{
		"'#DSJobName#', '#Who#'":        "'Job', ${Who}",
		"/* don't #Gone# */ '#Who#'":    "/* don't #Gone# */ ${Who}",
		"N'#Who#'":                      "N'Ann'",
		"a IN ('#List#')":               "a IN ('a','b')",
		"a = '#Count#', a = #Count#":    "a = ${Count_text}, a = ${Count}",
		"a, b ORDER BY a DESC, #Count#": "a, b ORDER BY a DESC, 2",
	} {
		c := copyJob("", beforeSQL("SELECT "+written), "")
		c.root = members("Parameters", "Name=Who|Default=Ann", "Name=List|Default=a','b", "Name=Count|ParamType=2|Default=2")
		job := imported(t, t.TempDir(), datastage.Options{}, c.export("Job")).Jobs[0]
		if got := fmt.Sprint(job.Flow.Stages().Get("Read").Get("before")); !strings.Contains(got, "SELECT "+want) || len(job.Mistakes) > 0 {
			t.Errorf("%s: got %s and the mistakes %v", written, got, job.Mistakes)
		}
	}
}

func TestAParameterThatIsWrittenIntoSQLCannotBeIgnored(t *testing.T) {
	for statement, value := range map[string]string{
		"DELETE FROM log WHERE day = DATE '#Part#'": "2020-01-31", "DELETE FROM log WHERE id IN (#Part#)": "1", "#Part#": "VACUUM", "DELETE FROM log WHERE a = #Part#": "b",
	} {
		c := copyJob("", beforeSQL(statement), "")
		c.root = members("Parameters", "Name=Part|Default="+value)
		job := imported(t, t.TempDir(), datastage.Options{}, c.export("Job")).Jobs[0]
		if got := job.Flow.Parameters[0].Choices; len(job.Mistakes) > 0 || !slices.Equal(got, []string{value}) {
			t.Errorf("%s: got the choices %q and the mistakes %v", statement, got, job.Mistakes)
		}
	}

	c := copyJob("", beforeSQL("DELETE FROM #Stage.Owner#.log"), "")
	set := block("DSPARAMETERSETS", nil, block("DSRECORD", []string{"Identifier", "Stage"},
		members("Parameters", "Name=Owner|Default=test"), members("ParamValues", "ParamValueName=live|ParamValues=prod")))
	wantIn(t, imported(t, t.TempDir(), datastage.Options{}, c.export("Job", set)).String(), "a value set changes it", "1 need an edit")
}

func TestMovedFilesNeverReplaceEachOther(t *testing.T) {
	c := &classic{}
	c.link("rows", c.stage("Read", "PxSequentialFile"), c.stage("Write", "PxSequentialFile"),
		file("file ", "/in/staff.txt")+members("Columns", "Name=n|SqlType=4"), file("file", "/out/staff.txt"))
	wantIn(t, imported(t, t.TempDir(), datastage.Options{Files: t.TempDir()}, c.export("Job")).String(), "that of stage Read would be the same", "1 need an edit")
	wantIn(t, imported(t, t.TempDir(), datastage.Options{}, c.export("Job")).String(), "0 need an edit")
}
