package stdlib

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"strings"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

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
