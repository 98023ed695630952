package function

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

func encodingFunctions() []Function {
	encoding := choice("UTF-8", "UTF8")
	return []Function{
		{
			"base64_encode(x any, [encoding text])", "Bytes, or the UTF-8 of text, in Base64. The encoding can only be `'UTF-8'`.",
			"base64_encode('é!', 'UTF-8')", "w6kh",
			ofBytes(withDefaults(withSetting(typed.Spec{Type: textType, Safe: true}, encoding, base64Encode, 1), 1, "UTF-8")),
		},
		{
			"base64_decode(s text, [encoding text])", "The text that Base64 holds.", "base64_decode('w6kh', 'UTF-8')", "é!",
			withDefaults(withSetting(typed.Spec{Type: textType}, encoding, base64Decode, 1), 1, "UTF-8"),
		},
		{
			"md5(x any)", "The MD5 of bytes, or of the UTF-8 of any other value's text, in hexadecimal.",
			"md5('abc')", "900150983cd24fb0d6963f7d28e17f72", bindHash(md5.New),
		},
		{"sha1(x any)", "Likewise the SHA-1.", "left(sha1('abc'), 16)", "a9993e364706816a", bindHash(sha1.New)},
		{"sha256(x any)", "Likewise the SHA-256.", "left(sha256('abc'), 16)", "ba7816bf8f01cfea", bindHash(sha256.New)},
		{"sha512(x any)", "Likewise the SHA-512.", "left(sha512('abc'), 16)", "ddaf35a193617aba", bindHash(sha512.New)},
		{
			"crc32(x any)", "Likewise the CRC-32, as a number.", "crc32('abc')", "891568578",
			ofBytes(infallible(bigIntType, func(c *typed.Call) {
				typed.Each(c, func(row int) int64 { return int64(crc32.ChecksumIEEE(c.Text(0, row))) })
			})),
		},
		{
			"soundex(s text)", "The American Soundex code of the letters A to Z in `s`, or `0000` if it has none.",
			"soundex('Ashcraft')", "A261", rewriting(soundex),
		},
	}
}

// ofBytes leaves a first argument that is bytes as it is, and makes any other text.
func ofBytes(bind Binder) Binder {
	return func(args []*typed.Node) (n *typed.Node, err error) {
		if args[0].Kind() != schema.KindBytes {
			if args[0], err = operator.ToText(args[0]); err != nil {
				return nil, err
			}
		}
		return bind(args)
	}
}

func base64Encode(c *typed.Call, encoding *typed.Setting[int]) {
	c.EachText(func(out []byte, row int) []byte {
		encoding.At(c, row)
		return base64.StdEncoding.AppendEncode(out, c.Text(0, row))
	})
}

func base64Decode(c *typed.Call, encoding *typed.Setting[int]) {
	c.EachText(func(out []byte, row int) []byte {
		encoding.At(c, row)
		longer, err := base64.StdEncoding.AppendDecode(out, operator.TrimBlanks(c.Text(0, row)))
		if err != nil || !utf8.Valid(longer[len(out):]) {
			c.Failf(row, "got %s, want UTF-8 text in Base64", text.Quote(c.Text(0, row)))
			return out
		}
		return longer
	})
}

func bindHash(newHash func() hash.Hash) Binder {
	return ofBytes(Of(typed.Spec{Type: textType, Safe: true, NewKernel: func() typed.Kernel {
		h := newHash()
		var sum []byte
		return func(c *typed.Call) {
			c.EachText(func(out []byte, row int) []byte {
				h.Reset()
				h.Write(c.Text(0, row))
				sum = h.Sum(sum[:0])
				return hex.AppendEncode(out, sum)
			})
		}
	}}))
}

func soundex(out, s []byte) []byte {
	// A vowel (0) parts two letters of one code; H and W (-) do not.
	const codes, size = "0123012-02245501262301-202", 4
	start, previous := len(out), byte(0)
	for _, b := range s {
		letter := b&^0x20 - 'A'
		if letter >= 26 {
			continue
		}
		switch code := codes[letter]; {
		case len(out) == start:
			out, previous = append(out, 'A'+letter), code
		case code == '0':
			previous = code
		case code != '-' && code != previous:
			if out, previous = append(out, code), code; len(out) == start+size {
				return out
			}
		}
	}
	return append(out, "0000"[len(out)-start:]...)
}
