package metadata

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
)

// Credential verifies a user's password under one SCRAM mechanism, without holding it.
type Credential struct {
	User       string
	Mechanism  int8 // numbered as on the wire
	Iterations int32

	Salt, StoredKey, ServerKey string
}

func compareCredentials(a, b Credential) int {
	return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Mechanism, b.Mechanism))
}

// Credentials lists all credentials by user. The slice is valid until the next change.
func (m *Image) Credentials() []Credential { return m.credentials }

// Credential finds a user's credential.
func (m *Image) Credential(user string, mechanism int8) (Credential, bool) {
	if i, found := slices.BinarySearchFunc(m.credentials, Credential{User: user, Mechanism: mechanism}, compareCredentials); found {
		return m.credentials[i], true
	}
	return Credential{}, false
}

// SetCredential adds or replaces a credential, or removes it.
type SetCredential struct {
	Credential
	Removed bool
}

func (r *SetCredential) apply(m *Image, _ *Delta) error {
	i, found := slices.BinarySearchFunc(m.credentials, r.Credential, compareCredentials)
	if found {
		m.credentials = slices.Delete(m.credentials, i, i+1)
	}
	if !r.Removed {
		m.credentials = slices.Insert(m.credentials, i, r.Credential)
	}
	return nil
}

func (r *SetCredential) texts() [4]*string {
	return [...]*string{&r.User, &r.Salt, &r.StoredKey, &r.ServerKey}
}

func (r *SetCredential) appendTo(data []byte) []byte {
	data = kbin.AppendVarint(append(data, kindSetCredential, byte(r.Mechanism)), r.Iterations)
	for _, text := range r.texts() {
		data = kbin.AppendCompactString(data, *text)
	}
	return kbin.AppendBool(data, r.Removed)
}

func (r *SetCredential) readFrom(reader *kbin.Reader) {
	r.Mechanism, r.Iterations = reader.Int8(), reader.Varint()
	for _, text := range r.texts() {
		*text = reader.CompactString()
	}
	r.Removed = reader.Bool()
}
