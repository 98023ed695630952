//go:build !linux

package commit

import (
	"errors"
	"os"

	"github.com/penstock-etl/penstock/internal/disk"
)

func exchange(_, _ string) error { return errors.ErrUnsupported }

func uncache(*os.File, int64, int64) {}

func syncData(file *os.File) error { return file.Sync() }

func openDirect(string) (*disk.File, error) { return nil, errors.ErrUnsupported }

func mapAligned(int) (memory []byte, unmap func(), err error) { return nil, nil, errors.ErrUnsupported }
