package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/stage"
)

const (
	maxParts      = 10_000
	partsInFlight = 3
	abortTimeout  = 20 * time.Second
)

// partSize grows every thousand parts, so that S3's 10,000 hold 429 GiB.
func partSize(earlier int) int { return 8 << 20 * (1 + earlier/1000) }

// upload is an object on its way. It is a [stage.Transaction].
type upload struct {
	location
	id   string
	etag string // once committed
	// extends is set for an append, with the tag of the old object, or "" if there was none.
	extends *string

	buffer  []byte
	parts   []*minio.CompletePart
	sending *errgroup.Group
	sendCtx context.Context // ends when a part fails
	cancel  context.CancelFunc
	close   func() error
}

// claims are the URLs that the targets of one run write, each ending in a slash.
type claims struct {
	sync.Mutex
	urls []string
}

type claimsKey struct{}

func (l location) claim(env stage.Env) error {
	shared, err := env.Shared(claimsKey{}, func() (any, error) { return &claims{}, nil })
	if err != nil {
		return err
	}
	c, url := shared.(*claims), strings.TrimSuffix(l.String(), "/")+"/"
	c.Lock()
	defer c.Unlock()
	for _, other := range c.urls {
		if strings.HasPrefix(url, other) || strings.HasPrefix(other, url) {
			return fmt.Errorf("another target of this flow writes to %s", strings.TrimSuffix(other, "/"))
		}
	}
	c.urls = append(c.urls, url)
	return nil
}

func (store) CreateFile(env stage.Env, url string, extend bool) (io.WriteCloser, error) {
	l, err := locate(env, url)
	if err != nil {
		return nil, err
	}
	if l.key == "" || strings.HasSuffix(l.key, "/") {
		return nil, l.failed("write", errors.New("it is a folder, want a file"))
	}
	if err := l.claim(env); err != nil {
		return nil, l.failed("write", err)
	}
	u, err := l.startUpload()
	if err != nil {
		return nil, err
	}
	env.Enlist(u)
	if extend {
		if err := u.copyOld(); err != nil {
			return nil, l.failed("append to", err)
		}
	}
	return u, nil
}

func (l location) startUpload() (*upload, error) {
	id, err := l.client.NewMultipartUpload(l.ctx, l.bucket, l.key, minio.PutObjectOptions{})
	if err != nil {
		return nil, l.failed("write", err)
	}
	u := &upload{location: l, id: id}
	u.sendCtx, u.cancel = context.WithCancel(l.ctx)
	u.sending, u.sendCtx = errgroup.WithContext(u.sendCtx)
	u.sending.SetLimit(partsInFlight)
	u.close = sync.OnceValue(func() error {
		if len(u.buffer) > 0 || len(u.parts) == 0 {
			u.send()
		}
		return u.failed("write", u.sending.Wait())
	})
	return u, nil
}

// copyOld sends the old content again, since an object cannot be extended.
func (u *upload) copyOld() error {
	old, err := u.stat()
	if u.extends = &old.ETag; errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	body, err := u.get(old.ETag, 0, 0)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(u, body)
	return err
}

func (u *upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		size := partSize(len(u.parts))
		n := min(len(rest), size-len(u.buffer))
		if u.buffer, rest = append(u.buffer, rest[:n]...), rest[n:]; len(u.buffer) == size {
			u.send()
			u.buffer = make([]byte, 0, size)
		}
	}
	if err := context.Cause(u.sendCtx); err != nil {
		return 0, u.failed("write", err)
	}
	return len(p), nil
}

func (u *upload) send() {
	data, part := u.buffer, &minio.CompletePart{PartNumber: len(u.parts) + 1}
	u.buffer, u.parts = nil, append(u.parts, part)
	u.sending.Go(func() error {
		if part.PartNumber > maxParts {
			return errors.New("it would pass 429 GiB; split the target")
		}
		sum := md5.Sum(data)
		sent, err := u.client.PutObjectPart(u.sendCtx, u.bucket, u.key, u.id, part.PartNumber, bytes.NewReader(data), int64(len(data)),
			minio.PutObjectPartOptions{Md5Base64: base64.StdEncoding.EncodeToString(sum[:]), DisableContentSha256: true})
		part.ETag = sent.ETag
		return err
	})
}

// Close sends the last part and waits for all.
func (u *upload) Close() error { return u.close() }

func (u *upload) Prepare(context.Context) error {
	if err := u.Close(); err != nil || u.extends == nil {
		return err
	}
	now, err := u.stat()
	if (err == nil || errors.Is(err, fs.ErrNotExist)) && now.ETag != *u.extends {
		err = errChanged
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return u.failed("append to", err)
}

func (u *upload) Commit(ctx context.Context) error {
	defer u.cancel()
	var options minio.PutObjectOptions
	if u.extends != nil && *u.extends == "" {
		options.SetMatchETagExcept("*")
	} else if u.extends != nil {
		options.SetMatchETag(*u.extends)
	}
	parts := make([]minio.CompletePart, len(u.parts))
	for i, part := range u.parts {
		parts[i] = *part
	}
	done, err := u.client.CompleteMultipartUpload(ctx, u.bucket, u.key, u.id, parts, options)
	u.etag = done.ETag
	return u.failed("write", err)
}

// Abort is a courtesy: parts that stay are invisible, though they are billed.
func (u *upload) Abort() {
	u.cancel()
	_ = u.sending.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortTimeout)
	defer cancel()
	_ = u.client.AbortMultipartUpload(ctx, u.bucket, u.key, u.id)
}
