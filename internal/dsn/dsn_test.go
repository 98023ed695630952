package dsn

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://me:plain@db:5432/sales":                           "plain",
		"postgresql://me:p@ss/w#rd?x@db:5432/sales":                   "p@ss/w#rd?x",
		"postgres://me:a/b?c=d@db:5432/sales":                         "a/b?c=d",
		"mysql://me:100%@db:5432/sales?tls=true":                      "100%",
		"mariadb://me:a%40b+c@db:5432/sales":                          "a@b+c",
		"postgres://db:5432/sales?user=me&password=a@b":               "a@b",
		"postgres://me:x:y@db:5432/sales?application_name=a@b.c&x=@y": "x:y",
	} {
		u, err := Parse(text, "")
		if err != nil {
			t.Fatal(err)
		}
		if u.Password != want || !strings.HasSuffix(u.String(), "://me@db:5432/sales") {
			t.Errorf("%s: got password %q of %s", text, u.Password, u)
		}
		if found := Passwords(text); len(found) != 1 || unescape(found[0]) != want {
			t.Errorf("%s: found %q", text, found)
		}
	}
}

func TestEveryPasswordIsFound(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://me:a@db/x?sslmode=require&sslpassword=b&password=c": "postgres://me:|a|@db/x?sslmode=require&sslpassword=|b|&password=|c|",
		"postgres://me@db/x?SSLPassword=b&passwords=no":                 "postgres://me@db/x?SSLPassword=|b|&passwords=no",
		"sqlite:password.db": "sqlite:password.db",
	} {
		if got := strings.Join(SplitPasswords(text), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSQLitePaths(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	file := filepath.Join(dir, "a@b #1.db")
	for _, text := range []string{"sqlite:a@b #1.db", "sqlite://a@b #1.db", "sqlite://" + file, "SQLite:" + file + "?mode=ro"} {
		if u, err := Parse(text, dir); err != nil || u.Path != file {
			t.Errorf("%s: got %v, %v", text, u, err)
		}
	}
}

func TestErrorsHideTheURL(t *testing.T) {
	for _, text := range []string{"postgress://me:hunter2@db/x", "me:hunter2@tcp(db)/x", "mysql:hunter2", "hunter2", "sqlite:"} {
		if _, err := Parse(text, ""); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
