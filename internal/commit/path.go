package commit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/disk"
)

// resolve returns the absolute path that writing to path would reach. It follows
// symbolic links, also to something that does not exist yet.
func resolve(path string) (string, error) {
	if !filepath.IsAbs(path) && runtime.GOOS != "windows" {
		// Cleaning the path first would misread link/.. as the link's own folder.
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + "/" + path
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return filepath.Abs(resolved)
	}
	dir, name := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
	if !errors.Is(err, fs.ErrNotExist) || name == "" {
		return "", err
	}
	if dir, err = resolve(dir); err != nil {
		return "", err
	}
	path = filepath.Join(dir, name)
	link, err := os.Readlink(path)
	if err != nil {
		return path, nil // it is no link, but a name to create
	}
	if !filepath.IsAbs(link) {
		link = dir + string(filepath.Separator) + link
	}
	return resolve(link)
}

// NamesDescriptor reports whether a path stands for an open file of the process,
// which the shell may have pointed at an ordinary file.
func NamesDescriptor(path string) bool {
	path = filepath.Clean(path)
	return path == "/dev/stdout" || path == "/dev/stderr" ||
		strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// samePath ignores letter case where the usual file systems do.
func samePath(a, b string) bool {
	return a == b || (runtime.GOOS == "darwin" || runtime.GOOS == "windows") && strings.EqualFold(a, b)
}

func inside(path, dir string) bool {
	return len(path) > len(dir) && os.IsPathSeparator(path[len(dir)]) && samePath(path[:len(dir)], dir)
}

// entryNames lists a directory. One that is missing, or not the user's to list, has none.
func entryNames(dir string) ([]string, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, nil
	}
	var names []string
	file, err := disk.Open(dir)
	if err == nil {
		defer file.Close()
		names, err = file.OS.Readdirnames(-1)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return names, err
}

// escape makes a name safe for JSON, which would alter bytes that are not UTF-8.
func escape(name string) string {
	quoted := strconv.QuoteToASCII(name)
	return quoted[1 : len(quoted)-1]
}

func unescape(name string) string {
	if plain, err := strconv.Unquote(`"` + name + `"`); err == nil {
		return plain
	}
	return name
}
