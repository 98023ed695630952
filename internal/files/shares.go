package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/penstock-etl/penstock/stage"
)

// On a cluster each task encodes and packs its rows as a section, and the driver
// puts the sections between the file's header and its end.

// Separator is a [Writer] that has something to write before the bytes of each section.
type Separator interface{ Separate() error }

// Joiner is a [Writer] whose sections are whole files, from which it takes the rows' bytes.
type Joiner interface{ Join(section Random) error }

const sectionName = "section"

// shares returns nil where tasks cannot write the file.
func (t Target) shares(env stage.Env, format Format) (*stage.Shares, error) {
	if env == nil || t.Section == nil || t.isStream() || t.Append && !IsLocal(t.Path) {
		return nil, nil
	}
	// A task follows the form of an old file by itself, so that file must be local and plain.
	var oldSize int64
	if t.Append {
		old, err := existing(env, t.Path)
		if err == nil {
			err = t.matchExisting(env)
		}
		if err != nil || old != nil && t.Compression != None {
			return nil, err
		}
		if old != nil {
			oldSize = old.Size
		}
	}
	brief, err := json.Marshal(oldSize)
	return &stage.Shares{
		Begin: func() (*stage.Collector, error) {
			whole, err := t.start(env, format)
			if err != nil {
				return nil, err
			}
			env.Cleanup(func() { _ = whole.Close() }) // it only frees what a failed run leaves
			return &stage.Collector{Brief: brief, Collect: func(ctx context.Context, folders []string) error {
				return whole.collect(ctx, env, folders)
			}}, nil
		},
		Start: func(folder string, given []byte) (stage.Operator, error) {
			if string(given) != string(brief) {
				return nil, fmt.Errorf("a task finds another %s than the driver did; it has changed, or its folder is not shared", t.Path)
			}
			return t.startSection(filepath.Join(folder, sectionName))
		},
	}, err
}

func (t Target) isStream() bool {
	info, err := os.Stat(t.Path)
	return t.Path == Standard || IsLocal(t.Path) && err == nil && !info.Mode().IsRegular()
}

// section is the operator that writes one task's rows.
type section struct {
	*output
	path string
}

func (t Target) startSection(path string) (stage.Operator, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	out, err := newOutput(file, t.Compression, 1, t.Section)
	if err != nil {
		file.Close()
		return nil, err
	}
	return section{out, path}, nil
}

// Finish leaves no bytes for no rows, since a packed stream would not show that it is empty.
func (s section) Finish(ctx context.Context, input int) error {
	if err := s.output.Finish(ctx, input); err != nil || s.content.written {
		return err
	}
	return os.Truncate(s.path, 0)
}

func (s section) Close() error {
	defer s.file.Close()
	return s.output.Close()
}

func (o *output) collect(ctx context.Context, env stage.Env, folders []string) error {
	for _, folder := range folders {
		path := filepath.Join(folder, sectionName)
		info, err := os.Stat(path)
		if err != nil {
			return err
		} else if info.Size() == 0 {
			continue
		}
		if joiner, ok := o.writer.(Joiner); ok {
			err = join(joiner, localFile(env, path, info))
		} else {
			err = o.copySection(path)
		}
		// Removing it at once keeps the output from taking its space twice.
		if err := errors.Join(err, context.Cause(ctx), os.Remove(path)); err != nil {
			return err
		}
	}
	return o.Finish(ctx, 0)
}

func join(joiner Joiner, section File) error {
	content, err := section.OpenAt()
	if err != nil {
		return err
	}
	defer content.Close()
	return joiner.Join(content)
}

// copySection adds stored bytes. Both gzip and zstd let one packed stream follow another.
func (o *output) copySection(path string) error {
	if separator, ok := o.writer.(Separator); ok {
		if err := separator.Separate(); err != nil {
			return err
		}
	}
	if o.packer != nil && o.content.written {
		if err := o.packer.Close(); err != nil {
			return err
		}
		o.packer.Reset(o)
		o.content.written = false
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return copyLarge(o, file)
}

// copyLarge is like [io.Copy], in steps that suit a network file system.
func copyLarge(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 1<<20))
	return err
}
