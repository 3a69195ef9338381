package auth

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/xdg-go/scram"

	"github.com/kafsim/kafsim/internal/security"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// The SCRAM mechanisms, numbered as on the wire.
const (
	SHA256 int8 = 1
	SHA512 int8 = 2
)

// The range of a credential's iterations.
const (
	IterationsMin = 4096
	IterationsMax = 16384
)

func scramNumber(name string) int8 {
	if name == security.SCRAM512 {
		return SHA512
	}
	return SHA256
}

func hashOf(mechanism int8) scram.HashGeneratorFcn {
	if mechanism == SHA512 {
		return scram.SHA512
	}
	return scram.SHA256
}

// CredentialOf derives what is stored of a salted password (RFC 5802). It has no keys if that is empty.
func CredentialOf(given *kmsg.AlterUserSCRAMCredentialsRequestUpsertion) metadata.Credential {
	credential := metadata.Credential{User: given.Name, Mechanism: given.Mechanism, Iterations: given.Iterations, Salt: string(given.Salt)}
	if len(given.SaltedPassword) == 0 {
		return credential
	}
	newHash := hashOf(given.Mechanism)
	sign := func(text string) []byte {
		mac := hmac.New(newHash, given.SaltedPassword)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	stored := newHash()
	stored.Write(sign("Client Key"))
	credential.StoredKey, credential.ServerKey = string(stored.Sum(nil)), string(sign("Server Key"))
	return credential
}

// FirstUsers returns the SCRAM credentials that a cluster begins with.
func FirstUsers(settings *security.Settings, salts *sim.Rand) (credentials []metadata.Credential) {
	for _, mechanism := range settings.Mechanisms {
		if mechanism.Name == security.Plain {
			continue
		}
		number := scramNumber(mechanism.Name)
		newHash := hashOf(number)
		for _, user := range slices.Sorted(maps.Keys(mechanism.Passwords)) {
			salt := salts.UUID()
			salted, err := pbkdf2.Key(newHash, mechanism.Passwords[user], salt[:], IterationsMin, newHash().Size())
			sim.Assert(err == nil, "a key as long as the hash can be derived")
			credentials = append(credentials, CredentialOf(&kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
				Name: user, Mechanism: number, Iterations: IterationsMin, Salt: salt[:], SaltedPassword: salted,
			}))
		}
	}
	return credentials
}

// scramStep takes its nonces from the system: from the seed, a recorded login could be played again.
func scramStep(image *metadata.Image, mechanism int8) step {
	server, err := hashOf(mechanism).NewServer(func(user string) (scram.StoredCredentials, error) {
		credential, found := image.Credential(user, mechanism)
		if !found {
			return scram.StoredCredentials{}, errCredentials
		}
		return scram.StoredCredentials{
			KeyFactors: scram.KeyFactors{Salt: credential.Salt, Iters: int(credential.Iterations)},
			StoredKey:  []byte(credential.StoredKey), ServerKey: []byte(credential.ServerKey),
		}, nil
	})
	sim.Assert(err == nil, "a SCRAM server needs only a lookup")
	conversation := server.NewConversation()
	return func(token []byte) ([]byte, string, error) {
		switch answer, err := conversation.Step(string(token)); {
		case err != nil:
			return nil, "", errCredentials
		case conversation.Valid():
			return []byte(answer), conversation.Username(), checkActingAs(conversation.AuthzID(), conversation.Username())
		default:
			return []byte(answer), "", nil
		}
	}
}
