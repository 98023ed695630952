package stdlib

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"math/big"
	"strings"

	"github.com/google/uuid"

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

var algorithms = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	"sha3_256": func() hash.Hash { return sha3.New256() }, "sha3_512": func() hash.Hash { return sha3.New512() },
}

func algorithm(name string) func() hash.Hash {
	create := algorithms[strings.ToLower(name)]
	if create == nil {
		panic(py.Unsupported("the hash %q", name))
	}
	return create
}

type digest struct {
	py.Base
	state hash.Hash
}

var digestType = py.NewType("_hashlib.HASH", py.ObjectType)

func (*digest) Class() *py.Type { return digestType }

func (d *digest) update(data py.Value) *digest {
	if _, isText := data.(py.Str); isText {
		panic(py.TypeError.Errorf("Strings must be encoded before hashing"))
	}
	if data != nil {
		d.state.Write([]byte(py.AsBytes(data)))
	}
	return d
}

func init() {
	digestType.Lacks = "copy name block_size"
	py.Getters[*digest](digestType)("digest_size", func(d *digest) py.Value { return py.Int(d.state.Size()) })
	method := py.Methods[*digest](digestType)
	method("update(data)", func(d *digest, a py.Args) py.Value { d.update(a.V[0]); return nil })
	method("digest()", func(d *digest, _ py.Args) py.Value { return py.Bytes(d.state.Sum(nil)) })
	method("hexdigest()", func(d *digest, _ py.Args) py.Value { return py.Str(hex.EncodeToString(d.state.Sum(nil))) })
}

func defineHashlib(m *py.Module) {
	for name, create := range algorithms {
		m.Func(name+"(string=, *, usedforsecurity=)", func(a py.Args) py.Value { return (&digest{state: create()}).update(a.V[0]) })
	}
	m.Func("new(name, data=, *, usedforsecurity=)", func(a py.Args) py.Value { return (&digest{state: algorithm(a.Str(0))()}).update(a.V[1]) })
}

func defineHMAC(m *py.Module) {
	m.Func("new(key, msg=, digestmod=)", func(a py.Args) py.Value {
		name := a.Or(2, py.None)
		if constructor, ok := name.(*py.Builtin); ok {
			name = py.Str(constructor.Name)
		}
		d := &digest{state: hmac.New(algorithm(py.AsStr(name)), []byte(py.AsBytes(a.V[0])))}
		if a.Has(1) {
			d.update(a.V[1])
		}
		return d
	})
	m.Func("compare_digest(a, b)", func(a py.Args) py.Value {
		return py.Bool(hmac.Equal([]byte(textOrBytes(a.V[0])), []byte(textOrBytes(a.V[1]))))
	})
}

func defineZlib(m *py.Module) {
	m.Func("crc32(data, value=)", func(a py.Args) py.Value {
		return py.Int(crc32.Update(uint32(a.IntOr(1, 0)), crc32.IEEETable, []byte(py.AsBytes(a.V[0]))))
	})
}

type identifier struct {
	py.Base
	id uuid.UUID
}

var uuidType = py.NewType("uuid.UUID", py.ObjectType)

func (identifier) Class() *py.Type { return uuidType }

func (u identifier) Cmp(other py.Value) (int, bool) {
	o, ok := other.(identifier)
	return strings.Compare(string(u.id[:]), string(o.id[:])), ok
}

func newUUID(a py.Args) py.Value {
	var data []byte
	switch {
	case a.Has(0):
		digits := strings.NewReplacer("urn:", "", "uuid:", "", "-", "").Replace(strings.Trim(a.Str(0), "{}"))
		if data, _ = hex.DecodeString(digits); len(digits) != 32 {
			data = nil
		}
	case a.Has(1):
		data = []byte(py.AsBytes(a.V[1]))
	case a.Has(2):
		data = []byte(py.AsBytes(a.In.Call(py.GetAttr(a.V[2], "to_bytes"), py.Int(16))))
	default:
		panic(py.TypeError.Errorf("one of the hex, bytes, bytes_le, fields, or int arguments must be given"))
	}
	id, err := uuid.FromBytes(data)
	if err != nil {
		panic(py.ValueError.Errorf("badly formed hexadecimal UUID string"))
	}
	return identifier{id: id}
}

func defineUUID(m *py.Module) {
	m.Types(uuidType)
	uuidType.Constructor("(hex=, bytes=, *, int=)", newUUID)
	uuidType.Lacks = "bytes_le clock_seq fields is_safe node time time_low time_mid urn variant"
	for name, id := range map[string]uuid.UUID{"DNS": uuid.NameSpaceDNS, "URL": uuid.NameSpaceURL, "OID": uuid.NameSpaceOID, "X500": uuid.NameSpaceX500} {
		m.Members["NAMESPACE_"+name] = identifier{id: id}
	}
	m.Func("uuid4()", func(py.Args) py.Value { return identifier{id: uuid.New()} })
	for name, derive := range map[string]func(uuid.UUID, []byte) uuid.UUID{"uuid3": uuid.NewMD5, "uuid5": uuid.NewSHA1} {
		m.Func(name+"(namespace, name)", func(a py.Args) py.Value {
			space := uuid.UUID([]byte(py.AsBytes(py.GetAttr(a.V[0], "bytes"))))
			return identifier{id: derive(space, []byte(a.Str(1)))}
		})
	}
	get, method := py.Getters[identifier](uuidType), py.Methods[identifier](uuidType)
	get("hex", func(u identifier) py.Value { return py.Str(hex.EncodeToString(u.id[:])) })
	get("bytes", func(u identifier) py.Value { return py.Bytes(u.id[:]) })
	get("int", func(u identifier) py.Value { return py.FromBig(new(big.Int).SetBytes(u.id[:])) })
	get("version", func(u identifier) py.Value {
		if u.id.Variant() != uuid.RFC4122 {
			return py.None
		}
		return py.Int(u.id.Version())
	})
	method("__str__()", func(u identifier, _ py.Args) py.Value { return py.Str(u.id.String()) })
	method("__repr__()", func(u identifier, _ py.Args) py.Value { return py.Str("UUID('" + u.id.String() + "')") })
	method("__hash__()", func(u identifier, _ py.Args) py.Value { return py.Int(py.Hash(py.GetAttr(u, "int"))) })
}
