package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// The codecs are called directly, since parquet-go's wrappers grow their output
// without bound on damaged input, where a page states its size.

var codecs = map[string]format.CompressionCodec{
	"snappy": format.Snappy, "zstd": format.Zstd, "gzip": format.Gzip, "lz4": format.Lz4Raw, "none": format.Uncompressed,
}

// mostGrowth is how many times its size a page can unpack to, so that a damaged size is not allocated. Brotli has no bound.
var mostGrowth = map[format.CompressionCodec]int{format.Snappy: 22, format.Lz4: 256, format.Lz4Raw: 256, format.Gzip: 1033, format.Zstd: 1 << 15}

var (
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
	})
	zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
	})
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

	errSize = errors.New("it does not unpack to its stated size")
)

// decompress fills dst exactly.
func decompress(codec format.CompressionCodec, dst, src []byte) error {
	if len(dst) == 0 {
		return nil
	}
	var err error
	n := len(dst)
	switch codec {
	case format.Snappy:
		if n, err = s2.DecodedLen(src); err == nil && n == len(dst) {
			_, err = s2.Decode(dst, src)
		}
	case format.Zstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			var out []byte
			out, err = decoder.DecodeAll(src, dst[:0])
			n = copy(dst, out) + max(len(out)-len(dst), 0)
		}
	case format.Gzip:
		var r *gzip.Reader
		if r, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			err = readExactly(r, dst)
		}
	case format.Brotli:
		err = readExactly(brotli.NewReader(bytes.NewReader(src)), dst)
	case format.Lz4, format.Lz4Raw:
		if codec == format.Lz4Raw || !decompressHadoopLZ4(dst, src) {
			n, err = lz4.UncompressBlock(src, dst)
		}
	default:
		return fmt.Errorf("it is compressed with %s, which is not supported", codec)
	}
	if err == nil && n != len(dst) {
		err = errSize
	}
	if err != nil {
		return damaged("a %s page: %w", codec, err)
	}
	return nil
}

// readExactly reads on to the end, where a stream checks its sum.
func readExactly(r io.Reader, dst []byte) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	if extra, err := io.Copy(io.Discard, io.LimitReader(r, 1)); err != nil || extra == 0 {
		return err
	}
	return errSize
}

// decompressHadoopLZ4 reports whether src is blocks that each follow their two
// sizes. Writers have used the one codec number with and without that framing.
func decompressHadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		size, packed := int64(binary.BigEndian.Uint32(src)), int64(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; size > int64(len(dst)) || packed > int64(len(src)) {
			return false
		}
		if n, err := lz4.UncompressBlock(src[:packed], dst[:size]); err != nil || int64(n) != size {
			return false
		}
		dst, src = dst[size:], src[packed:]
	}
	return len(src) == 0 && len(dst) == 0
}

// compress reuses the buffer dst.
func compress(codec format.CompressionCodec, snappyEncoder func(dst, src []byte) []byte, dst, src []byte) ([]byte, error) {
	switch codec {
	case format.Snappy:
		return snappyEncoder(resize(dst, s2.MaxEncodedLen(len(src))), src), nil
	case format.Zstd:
		encoder, err := zstdEncoder()
		if err != nil {
			return nil, err
		}
		return encoder.EncodeAll(src, dst[:0]), nil
	case format.Gzip:
		out, w := bytes.NewBuffer(dst[:0]), gzipWriters.Get().(*gzip.Writer)
		defer gzipWriters.Put(w)
		w.Reset(out)
		_, err := w.Write(src)
		err = errors.Join(err, w.Close())
		return out.Bytes(), err
	case format.Lz4Raw:
		dst = resize(dst, lz4.CompressBlockBound(len(src)))
		n, err := lz4.CompressBlock(src, dst, nil)
		return dst[:n], err
	}
	return append(dst[:0], src...), nil
}
