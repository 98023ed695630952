// Package s3 lets every file stage read and write s3://bucket/key paths:
//
//	import _ "github.com/penstock-etl/penstock/stages/s3"
//
// It takes credentials, region and endpoint from the AWS environment variables
// and files. An object is sent as a multipart upload while the flow runs, and
// appears only when the run's commit completes that upload.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/stage"
)

func init() { files.Register("s3", store{}) }

type store struct{}

// location is a key, or the start of some, in a bucket.
type location struct {
	ctx         context.Context
	client      minio.Core
	bucket, key string
}

type clientKey struct{}

func locate(env stage.Env, url string) (location, error) {
	_, rest, _ := strings.Cut(url, "://")
	bucket, key, _ := strings.Cut(rest, "/")
	if strings.Contains(bucket, "@") {
		return location{}, errors.New("an s3:// path cannot hold credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if bucket == "" || strings.ContainsAny(bucket, "*?[") {
		return location{}, fmt.Errorf("got %s, want s3://bucket/key with the bucket's whole name", url)
	}
	client, err := env.Shared(clientKey{}, func() (any, error) { return connect(env) })
	if err != nil {
		return location{}, fmt.Errorf("%s: %w", url, err)
	}
	return location{env.Context(), client.(minio.Core), bucket, key}, nil
}

func (l location) String() string { return "s3://" + l.bucket + "/" + l.key }

func (l location) at(key string) location {
	l.key = key
	return l
}

var errChanged = errors.New("it was changed while this run was using it")

func plainError(err error) error {
	switch minio.ToErrorResponse(err).Code {
	case minio.NoSuchKey:
		return fs.ErrNotExist
	case minio.PreconditionFailed:
		return errChanged
	}
	return err
}

func (l location) failed(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", verb, l, plainError(err))
}

func (l location) stat() (minio.ObjectInfo, error) {
	if l.key == "" || strings.HasSuffix(l.key, "/") {
		return minio.ObjectInfo{}, fs.ErrNotExist
	}
	info, err := l.client.StatObject(l.ctx, l.bucket, l.key, minio.StatObjectOptions{})
	return info, plainError(err)
}

func (l location) list() ([]minio.ObjectInfo, error) {
	var found []minio.ObjectInfo
	for info := range l.client.ListObjectsIter(l.ctx, l.bucket, minio.ListObjectsOptions{Prefix: l.key, Recursive: true}) {
		if info.Err != nil {
			return nil, l.failed("list", info.Err)
		}
		if !strings.HasSuffix(info.Key, "/") {
			found = append(found, info)
		}
	}
	return found, l.ctx.Err()
}

// get reads the version with that tag, from an offset up to an end, or 0 for all.
func (l location) get(etag string, offset, end int64) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	err := options.SetMatchETag(etag)
	if err == nil && end > 0 {
		err = options.SetRange(offset, end-1)
	}
	if err != nil {
		return nil, err
	}
	body, _, _, err := l.client.GetObject(l.ctx, l.bucket, l.key, options)
	return body, plainError(err)
}

func (l location) object(info minio.ObjectInfo) files.Object {
	return files.Object{
		URL: l.String(), Size: info.Size,
		Open:   func() (io.ReadCloser, error) { return l.get(info.ETag, 0, 0) },
		OpenAt: func() (files.Random, error) { return &rangeReader{location: l, etag: info.ETag, size: info.Size}, nil },
	}
}

func (store) Stat(env stage.Env, url string) (files.Object, error) {
	l, err := locate(env, url)
	if err != nil {
		return files.Object{}, err
	}
	info, err := l.stat()
	return l.object(info), l.failed("read", err)
}

func (store) List(env stage.Env, prefix string) ([]files.Object, error) {
	l, err := locate(env, prefix)
	if err != nil {
		return nil, err
	}
	found, err := l.list()
	objects := make([]files.Object, len(found))
	for i, info := range found {
		if path.Base(info.Key) == unfinishedName {
			return nil, fmt.Errorf("%s is being replaced, or that was cut short; run the flow that writes it again", l.at(path.Dir(info.Key)))
		}
		objects[i] = l.at(info.Key).object(info)
	}
	return objects, err
}
