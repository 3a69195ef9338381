// Package member is a consumer's part in its group.
package member

// NoGeneration is the generation of a consumer that has never been a member.
const NoGeneration = -1

// Metadata identifies a member to its group's coordinator.
type Metadata struct {
	GroupID    string
	MemberID   string
	InstanceID string // empty unless the member is static
	Generation int32  // or the member epoch, under group.protocol=consumer
}
