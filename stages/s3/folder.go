package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/stage"
)

// unfinishedName marks a folder while its objects are replaced one by one, since
// S3 cannot change several at once. Sources refuse a folder that has it.
const unfinishedName = ".penstock-unfinished"

// folder is a local directory that will replace the objects under a prefix. It is
// a [stage.Transaction].
type folder struct {
	location
	dir      string
	manifest commit.Manifest
	uploads  []*upload
	stale    []string // old objects that no new one replaces
}

func (store) CreateFolder(env stage.Env, url string) (string, error) {
	l, err := locate(env, url)
	if err != nil {
		return "", err
	}
	if l.key != "" {
		l.key = strings.TrimSuffix(l.key, "/") + "/"
	}
	f := &folder{location: l}
	if err = l.claim(env); err == nil {
		_, err = f.oldNames()
	}
	if err != nil {
		return "", l.failed("write", err)
	}

	temp, err := env.TempFile() // which tells where the run's temporary folder is
	if err != nil {
		return "", err
	}
	temp.Close()
	var remove func()
	if f.dir, remove, err = commit.TempDir(filepath.Dir(temp.Name())); err != nil {
		return "", err
	}
	env.Cleanup(remove)
	env.Enlist(f)
	return f.dir, nil
}

// oldNames lists the folder, and fails if it holds what no commit put there.
func (f *folder) oldNames() ([]string, error) {
	found, err := f.list()
	if err != nil {
		return nil, err
	}
	var old commit.Manifest
	var names []string
	for _, info := range found {
		switch name := strings.TrimPrefix(info.Key, f.key); name {
		case unfinishedName:
		case commit.ManifestName:
			if old, err = f.readManifest(info); err != nil {
				return nil, err
			}
		default:
			names = append(names, name)
		}
	}
	return names, old.Check(names)
}

func (f *folder) readManifest(info minio.ObjectInfo) (commit.Manifest, error) {
	body, err := f.at(info.Key).get(info.ETag, 0, 0)
	if err != nil {
		return commit.Manifest{}, err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	return commit.ParseManifest(text), err
}

func eachAtOnce[T any](items []T, do func(i int, item T) error) error {
	var group errgroup.Group
	group.SetLimit(4)
	for i, item := range items {
		group.Go(func() error { return do(i, item) })
	}
	return group.Wait()
}

func (f *folder) Prepare(context.Context) (err error) {
	if f.manifest, err = commit.NewManifest(f.dir, rand.Text()); err != nil {
		return err
	}
	f.uploads = make([]*upload, len(f.manifest.Files))
	err = eachAtOnce(f.manifest.Files, func(i int, name string) error {
		file, err := os.Open(filepath.Join(f.dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		if f.uploads[i], err = f.at(f.key + name).startUpload(); err != nil {
			return err
		}
		if _, err := io.Copy(f.uploads[i], file); err != nil {
			return err
		}
		return f.uploads[i].Close()
	})
	if err != nil {
		return err
	}
	old, err := f.oldNames()
	f.stale = slices.DeleteFunc(old, f.manifest.Lists)
	return f.failed("write", err)
}

func (f *folder) Commit(ctx context.Context) error {
	put := func(name string, m commit.Manifest) error {
		text, err := json.Marshal(m)
		if err == nil {
			_, err = f.client.Client.PutObject(ctx, f.bucket, f.key+name, bytes.NewReader(text), int64(len(text)), minio.PutObjectOptions{})
		}
		return err
	}
	remove := func(_ int, name string) error {
		return f.client.RemoveObject(ctx, f.bucket, f.key+name, minio.RemoveObjectOptions{})
	}
	// Meanwhile the manifest has old and new, so that the next run may replace either.
	both := f.manifest
	both.Files = slices.Sorted(slices.Values(slices.Concat(both.Files, f.stale)))
	if err := put(commit.ManifestName, both); err != nil {
		return f.failed("write", err)
	}
	mark := func() error { return put(unfinishedName, commit.Manifest{Version: both.Version, ID: both.ID}) }
	f.ctx = ctx
	for _, step := range []func() error{
		mark,
		func() error { return eachAtOnce(f.uploads, func(_ int, u *upload) error { return u.Commit(ctx) }) },
		func() error { return eachAtOnce(f.stale, remove) },
		func() error { return put(commit.ManifestName, f.manifest) },
		f.verify,
		func() error { return remove(0, unfinishedName) },
	} {
		if err := step(); err != nil {
			_ = mark() // another run may have removed it
			return fmt.Errorf("%s may be partly replaced, and cannot be read until this flow has run again: %w", f, err)
		}
	}
	return nil
}

// verify notices a run that replaced the folder at the same time.
func (f *folder) verify() error {
	found, err := f.list()
	if err != nil {
		return err
	}
	ours, theirs := map[string]string{}, map[string]string{}
	for _, u := range f.uploads {
		ours[u.key] = u.etag
	}
	for _, info := range found {
		if !commit.IsStaged(strings.TrimPrefix(info.Key, f.key)) {
			theirs[info.Key] = info.ETag
		}
	}
	if !maps.Equal(ours, theirs) {
		return errChanged
	}
	return nil
}

func (f *folder) Abort() {
	_ = eachAtOnce(f.uploads, func(_ int, u *upload) error {
		if u != nil {
			u.Abort()
		}
		return nil
	})
}
