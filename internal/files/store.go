package files

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/stage"
)

// Store holds the files of one URL scheme. Its paths are whole URLs, not escaped.
type Store interface {
	// Stat finds one object, or fails with [io/fs.ErrNotExist].
	Stat(env stage.Env, url string) (Object, error)
	// List returns every object whose URL starts with the prefix.
	List(env stage.Env, prefix string) ([]Object, error)
	// CreateFile and CreateFolder do what those of [stage.Env] do.
	CreateFile(env stage.Env, url string, extend bool) (io.WriteCloser, error)
	CreateFolder(env stage.Env, url string) (string, error)
}

// Object is a file in a [Store].
type Object struct {
	URL  string
	Size int64
	// Open and OpenAt give its bytes as they are stored.
	Open   func() (io.ReadCloser, error)
	OpenAt func() (Random, error)
}

func (o Object) file(env stage.Env) File {
	return File{Name: o.URL, Size: o.Size, env: env, stream: o.Open, random: o.OpenAt}
}

var stores sync.Map

// Register makes a store serve the paths that start with scheme://.
func Register(scheme string, s Store) { stores.Store(scheme, s) }

// scheme returns the scheme of a URL, or "" for a local path.
func scheme(path string) string {
	name, _, found := strings.Cut(path, "://")
	name = strings.ToLower(name)
	if !found || len(name) < 2 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789+") != "" {
		return ""
	}
	return name
}

// IsLocal reports whether a path is in the file system: neither a URL nor [Standard].
func IsLocal(path string) bool { return path != Standard && scheme(path) == "" }

// storeOf returns nil for a path that is no URL.
func storeOf(path string) (Store, error) {
	name := scheme(path)
	if s, ok := stores.Load(name); ok {
		return s.(Store), nil
	}
	switch name {
	case "":
		return nil, nil
	case "s3":
		return nil, fmt.Errorf(`a path in %s:// needs import _ "github.com/penstock-etl/penstock/stages/s3"`, name)
	}
	return nil, fmt.Errorf("got a path in %s://, want a local path or one in s3://", name)
}
