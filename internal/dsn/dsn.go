// Package dsn takes a datastore's URL apart, as people write it.
//
// Package net/url is not enough: a password pasted in with its @, / or # would
// be read as part of the host, and would then show in every error. Here the
// credentials run to the last @ before the host.
package dsn

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/penstock-etl/penstock/internal/mistake"
)

// The schemes, once their other spellings are resolved.
const (
	SQLite   = "sqlite"
	Postgres = "postgres"
	MySQL    = "mysql"
)

// Memory is the path of a SQLite database that has no file.
const Memory = ":memory:"

var schemes = map[string]string{
	"sqlite": SQLite, "sqlite3": SQLite, "postgres": Postgres, "postgresql": Postgres, "mysql": MySQL, "mariadb": MySQL,
}

// URL locates a database.
type URL struct {
	Scheme         string
	User, Password string
	// Host includes the port, if one was given.
	Host string
	// Path is the database's name on a server, or SQLite's file.
	Path    string
	Options url.Values
}

// Parse reads a URL. A relative SQLite path starts from dir. Errors never quote the URL.
func Parse(text, dir string) (*URL, error) {
	text = strings.TrimSpace(text)
	name, rest, _ := strings.Cut(text, ":")
	u := &URL{Scheme: schemes[strings.ToLower(name)]}
	if u.Scheme == "" {
		hint := ""
		if near := mistake.Nearest(name, []string{SQLite, Postgres, MySQL}); near != "" {
			hint = "; did you mean " + near + "?"
		}
		return nil, errors.New("the URL must start with sqlite:, postgres:// or mysql://" + hint)
	}
	rest, slashes := strings.CutPrefix(rest, "//")
	if from, to, ok := credentials(text); ok && u.Scheme != SQLite {
		user, password, _ := strings.Cut(text[from:to], ":")
		u.User, u.Password, rest = unescape(user), unescape(password), text[to+1:]
	}
	rest, query, _ := strings.Cut(rest, "?")
	u.Options = url.Values{}
	for option := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		key, value, _ := strings.Cut(option, "=")
		u.Options.Add(unescape(key), unescape(value))
	}
	if u.Scheme == SQLite {
		return u, u.setFile(rest, dir)
	}
	if !slashes {
		return nil, errors.New("want a URL such as " + u.Scheme + "://user:password@host/database")
	}
	host, path, _ := strings.Cut(rest, "/")
	u.Host, u.Path = host, unescape(path)
	for key, into := range map[string]*string{"user": &u.User, "password": &u.Password} {
		if u.Options.Has(key) {
			*into = u.Options.Get(key)
			u.Options.Del(key)
		}
	}
	return u, nil
}

func (u *URL) setFile(path, dir string) (err error) {
	switch {
	case path == "":
		return errors.New("the URL names no file; want one such as sqlite:store.db")
	case path == Memory:
		u.Path = path
		return nil
	case !filepath.IsAbs(path):
		path = filepath.Join(dir, path)
	}
	u.Path, err = filepath.Abs(path)
	if target, missing := filepath.EvalSymlinks(u.Path); missing == nil {
		u.Path = target
	}
	return err
}

// credentials returns where user:password stands in a URL.
func credentials(text string) (from, to int, ok bool) {
	scheme, rest, ok := strings.Cut(text, "://")
	if !ok {
		return 0, 0, false
	}
	// An @ among the options, as in host/db?user=me@example.com, ends no credentials.
	for at := strings.LastIndex(rest, "@"); at >= 0; at = strings.LastIndex(rest[:at], "@") {
		if !endsInOptions(rest[:at]) {
			return len(scheme) + 3, len(scheme) + 3 + at, true
		}
	}
	return 0, 0, false
}

// endsInOptions reports whether text has the form [credentials@]host[:port]/database?key=...
func endsInOptions(text string) bool {
	before, query, _ := strings.Cut(text, "?")
	host, _, hasPath := strings.Cut(before[strings.LastIndex(before, "@")+1:], "/")
	_, port, _ := strings.Cut(host[strings.LastIndex(host, "]")+1:], ":")
	return hasPath && strings.Contains(query, "=") && strings.Trim(port, "0123456789") == ""
}

// unescape decodes %XX, and takes text in which a % means nothing as it is.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// SplitPasswords cuts a URL as it was written into parts, of which every second
// one is a password: the user's, or an option such as sslpassword.
func SplitPasswords(text string) (parts []string) {
	start, end, _ := credentials(text)
	cut := 0
	if colon := strings.Index(text[start:end], ":"); colon >= 0 {
		parts, cut = []string{text[:start+colon+1], text[start+colon+1 : end]}, end
	}
	for at := end; ; {
		mark := strings.IndexAny(text[at:], "?&")
		if mark < 0 {
			return append(parts, text[cut:])
		}
		at += mark + 1
		option, _, _ := strings.Cut(text[at:], "&")
		if name, value, _ := strings.Cut(option, "="); value != "" && strings.HasSuffix(strings.ToLower(name), "password") {
			at += len(option)
			parts, cut = append(parts, text[cut:at-len(value)], value), at
		}
	}
}

// Passwords returns those parts of [SplitPasswords] that are passwords, and not empty.
func Passwords(text string) (passwords []string) {
	for i, part := range SplitPasswords(text) {
		if i%2 == 1 && part != "" {
			passwords = append(passwords, part)
		}
	}
	return passwords
}

// String returns the URL without its password and options, fit to be shown.
func (u *URL) String() string {
	if u.Scheme == SQLite {
		return "sqlite:" + u.Path
	}
	user := u.User
	if user != "" {
		user += "@"
	}
	return u.Scheme + "://" + user + u.Host + "/" + u.Path
}
