package stdlib

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"strings"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

var binasciiError = py.NewType("binascii.Error", py.ValueError)

// textOrBytes returns the content of a str or bytes.
func textOrBytes(v py.Value) string {
	if s, ok := v.(py.Str); ok {
		return string(s)
	}
	return py.AsBytes(v)
}

// decodeBase64 is as lenient as CPython: it skips foreign characters and stops at complete padding.
func decodeBase64(text string) py.Value {
	var digits []byte
	for i, padding := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case c >= 0x80:
			panic(py.ValueError.Errorf("string argument should contain only ASCII characters"))
		case c == '+' || c == '/' || py.IsAlnum(rune(c)):
			digits, padding = append(digits, c), 0
		case c == '=' && len(digits)%4 >= 2:
			if padding++; len(digits)%4+padding == 4 {
				return decodeDigits(digits)
			}
		}
	}
	switch len(digits) % 4 {
	case 0:
		return decodeDigits(digits)
	case 1:
		panic(binasciiError.Errorf("Invalid base64-encoded string: number of data characters (%d) cannot be 1 more than a multiple of 4", len(digits)))
	}
	panic(binasciiError.Errorf("Incorrect padding"))
}

func decodeDigits(digits []byte) py.Value {
	return decoded(base64.RawStdEncoding.DecodeString(string(digits)))
}

func decoded(data []byte, err error) py.Value {
	if err != nil {
		panic(binasciiError.Errorf("%v", err))
	}
	return py.Bytes(data)
}

func defineBase64(m *py.Module) {
	m.Members["binascii"] = &py.Module{Name: "binascii", Members: map[string]py.Value{"Error": binasciiError}}
	for name, encode := range map[string]func([]byte) string{
		"b64encode": base64.StdEncoding.EncodeToString, "standard_b64encode": base64.StdEncoding.EncodeToString,
		"urlsafe_b64encode": base64.URLEncoding.EncodeToString, "b32encode": base32.StdEncoding.EncodeToString,
		"b16encode": func(data []byte) string { return strings.ToUpper(hex.EncodeToString(data)) },
	} {
		m.Func(name+"(s)", func(a py.Args) py.Value { return py.Bytes(encode([]byte(py.AsBytes(a.V[0])))) })
	}
	m.Func("b64decode(s, *, validate=)", func(a py.Args) py.Value {
		text := textOrBytes(a.V[0])
		if _, err := base64.StdEncoding.DecodeString(text); a.Flag(1) && (err != nil || strings.ContainsAny(text, "\r\n")) {
			panic(binasciiError.Errorf("Only base64 data is allowed"))
		}
		return decodeBase64(text)
	})
	m.Members["standard_b64decode"] = m.Members["b64decode"]
	m.Func("urlsafe_b64decode(s)", func(a py.Args) py.Value {
		return decodeBase64(strings.NewReplacer("-", "+", "_", "/").Replace(textOrBytes(a.V[0])))
	})
	m.Func("b32decode(s)", func(a py.Args) py.Value { return decoded(base32.StdEncoding.DecodeString(textOrBytes(a.V[0]))) })
	m.Func("b16decode(s)", func(a py.Args) py.Value { return decoded(hex.DecodeString(textOrBytes(a.V[0]))) })
}
