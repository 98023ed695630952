package ascii

import (
	"bytes"
	"testing"
)

func TestAgreesWithPackageBytes(t *testing.T) {
	var all []byte
	for b := range byte(0x80) {
		all = append(all, b)
	}
	for from := range all {
		s := all[from:min(from+43, len(all))]
		upper, lower := bytes.Clone(s), bytes.Clone(s)
		Upper(upper)
		if Lower(lower); !Only(s) || !bytes.Equal(upper, bytes.ToUpper(s)) || !bytes.Equal(lower, bytes.ToLower(s)) {
			t.Errorf("%q: got %q and %q, and %v for being ASCII", s, upper, lower, Only(s))
		}
		if upper[from%len(s)] = 0x80; Only(upper) {
			t.Errorf("%q passed for ASCII", upper)
		}
	}
}
