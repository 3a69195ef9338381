package member

import "errors"

// NoGeneration is the generation of a consumer that has never been a member.
const NoGeneration = -1

// The errors of calls that are out of place.
var (
	ErrNoGroup      = errors.New("this call needs a group.id")
	ErrIllegalState = errors.New("the call is not allowed now")
)

// Metadata identifies a member to its group's coordinator.
type Metadata struct {
	GroupID    string
	MemberID   string
	InstanceID string // empty unless the member is static
	Generation int32  // or the member epoch, under group.protocol=consumer
}

// nullable is a string for the wire, where an empty one is null.
func nullable(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
