package stdlib

import (
	"encoding/hex"
	"math/big"
	"strings"

	"github.com/google/uuid"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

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
