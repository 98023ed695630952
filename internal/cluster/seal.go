package cluster

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
)

const sealedName = "spec"

// ticket is what the cluster carries in place of a spec, which may have secrets.
// The spec itself is in the shared folder, encrypted, so neither of the two shows any.
type ticket struct {
	Folder string
	Key    []byte
}

func (t ticket) cipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(t.Key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// seal stores the spec in its folder, and returns the ticket for it.
func (s *spec) seal() ([]byte, error) {
	t := ticket{s.Folder, make([]byte, 32)}
	rand.Read(t.Key)
	plain, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	aead, err := t.cipher()
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(t.Folder, sealedName), aead.Seal(nil, nil, plain, nil), 0o600); err != nil {
		return nil, err
	}
	return json.Marshal(t)
}

// unseal reads the spec that a ticket is for.
func (s *spec) unseal(written []byte) error {
	var t ticket
	if err := json.Unmarshal(written, &t); err != nil {
		return err
	}
	sealed, err := os.ReadFile(filepath.Join(t.Folder, sealedName))
	if err != nil {
		return err
	}
	aead, err := t.cipher()
	if err != nil {
		return err
	}
	plain, err := aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, s)
}
