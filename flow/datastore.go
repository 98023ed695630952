package flow

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/dsn"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/stage"
)

// datastore is a name with its URL as it is written.
type datastore struct {
	Name, URL string
	at        string
}

// AddDatastore names a database by its URL, in place of any of that name. The
// URL may refer to parameters, and to secrets as ${env.NAME}.
func (f *Flow) AddDatastore(name, url string) *Flow {
	f.datastores = withDatastore(f.datastores, name, url)
	return f
}

func withDatastore(datastores []datastore, name, url string) []datastore {
	datastores = slices.DeleteFunc(datastores, func(d datastore) bool { return d.Name == name })
	return append(datastores, datastore{name, url, mistake.Caller()})
}

// placedDatastores gives those that were decoded from a file's body their lines.
func placedDatastores(decoded []datastore, body *tree.Node) []datastore {
	for i := range decoded {
		decoded[i].at = body.Get("datastores").Items[i].At
	}
	return decoded
}

// locateDatastores adds the declared datastores to into, but for those that
// the run gives in their place, and marks every password as a secret.
func (s *scope) locateDatastores(into map[string]stage.Datastore, declared []datastore, given map[string]stage.Datastore) {
	for _, d := range declared {
		if _, replaced := given[d.Name]; replaced {
			continue
		}
		expanded, err := s.expandURL(d.URL)
		if err == nil && !strings.HasPrefix(expanded, "${") {
			_, err = dsn.Parse(expanded, s.dir)
		}
		if !s.incomplete || !errors.Is(err, errNoValue) {
			s.graph.Mistakes.Absorb(d.at, "datastore "+d.Name+": ", err)
		}
		into[d.Name] = stage.Datastore{URL: expanded, Dir: s.dir}
	}
	maps.Copy(into, given)
	for _, d := range into {
		if u, err := dsn.Parse(d.URL, d.Dir); err == nil {
			s.graph.Secrets.Add(u.Password)
		}
	}
}

// expandURL replaces the references in a URL. A value that stands in its
// password is taken as it is, whatever characters it has.
func (s *scope) expandURL(written string) (string, error) {
	var out strings.Builder
	for i, part := range dsn.SplitPasswords(written) {
		expanded, err := expandWith(part, func(name string) (string, error) {
			value, err := s.value(name)
			if strings.HasPrefix(name, "env.") {
				s.graph.Secrets.Add(value)
			}
			if i%2 == 1 {
				value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
			}
			return value, err
		})
		if err != nil {
			return "", err
		}
		out.WriteString(expanded)
	}
	return out.String(), nil
}

// writtenDatastores refuses to put a password in a file.
func writtenDatastores(datastores []datastore, mistakes *mistake.List) []datastore {
	for _, d := range datastores {
		if slices.ContainsFunc(dsn.Passwords(d.URL), func(password string) bool { return !isReference(password) }) {
			mistakes.Addf(d.at, "cannot save the password of datastore %s; refer to it as ${env.NAME}", d.Name)
		}
	}
	return datastores
}
