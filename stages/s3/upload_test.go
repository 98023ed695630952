package s3

import (
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

func TestAnObjectPastTheLimitIsRefusedUnsent(t *testing.T) {
	var size int64
	for part := range maxParts {
		size += int64(partSize(part))
	}
	full := &upload{parts: make([]*minio.CompletePart, maxParts), buffer: []byte("more"), sending: new(errgroup.Group)}
	full.send()
	if err := full.sending.Wait(); size>>30 != 429 || err == nil || !strings.Contains(err.Error(), "429 GiB") {
		t.Errorf("got the error %v after %d GiB", err, size>>30)
	}
}
