package metadata

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

func TestACLsCoveringFindsWhatAScanFinds(t *testing.T) {
	names := rapid.StringMatching(`[!*ab\x00]{0,4}`)
	kinds := rapid.SampledFrom([]kmsg.ACLResourceType{kmsg.ACLResourceTypeTopic, kmsg.ACLResourceTypeGroup})
	patterns := rapid.SampledFrom([]kmsg.ACLResourcePatternType{kmsg.ACLResourcePatternTypeLiteral, kmsg.ACLResourcePatternTypePrefixed})
	rapid.Check(t, func(t *rapid.T) {
		image := NewImage("")
		for range rapid.IntRange(0, 40).Draw(t, "count") {
			acl := ACL{Type: kinds.Draw(t, "type"), Name: names.Draw(t, "name"), Pattern: patterns.Draw(t, "pattern")}
			require.NoError(t, image.Apply(&SetACL{ACL: acl}))
		}
		kind, name := kinds.Draw(t, "wanted type"), names.Draw(t, "wanted name")
		scanned, found := map[ACL]bool{}, map[ACL]bool{}
		for _, acl := range image.ACLs() {
			if acl.Type == kind && acl.Covers(name) {
				scanned[acl] = true
			}
		}
		for acl := range image.ACLsCovering(kind, name) {
			found[*acl] = true
		}
		require.Equal(t, scanned, found)
	})
}

func TestASnapshotReplacesACLsAndCredentials(t *testing.T) {
	acl, revoked := ACL{2, "orders", 3, "User:alice", "*", 4, 3}, ACL{Name: "revoked"}
	credential, dismissed := Credential{"alice", 2, 4096, "salt", "stored", "server"}, Credential{User: "dismissed"}
	leader, behind := NewImage(""), NewImage("")
	for _, r := range []Record{&SetACL{ACL: revoked}, &SetCredential{Credential: dismissed}} {
		require.NoError(t, leader.Apply(r))
		require.NoError(t, behind.Apply(r))
	}
	_, err := leader.Follow(Encode(leader.NextOffset, 0, []Record{
		&SetACL{ACL: acl}, &SetACL{revoked, true}, &SetCredential{Credential: credential}, &SetCredential{dismissed, true},
	}))
	require.NoError(t, err)
	_, err = behind.Load(leader.Snapshot())
	require.NoError(t, err)
	assert.Equal(t, []ACL{acl}, behind.ACLs())
	assert.Equal(t, []Credential{credential}, behind.Credentials())
}
