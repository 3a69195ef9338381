package client

import (
	"github.com/kafsim/kafsim/node/client/internal/consumer"
	"github.com/kafsim/kafsim/node/client/internal/member"
)

// GroupMetadata is a member's GroupID, MemberID, InstanceID (empty unless it is
// static) and Generation, which under group.protocol=consumer is its epoch.
type GroupMetadata = member.Metadata

// Offset is a group's progress in a Partition: the Offset of the next record to
// read, the LeaderEpoch of the record before it (-1 if unknown), and any Metadata.
type Offset = consumer.Progress

// GroupMetadata is what a transaction needs to commit this consumer's offsets.
func (c *Consumer) GroupMetadata() GroupMetadata {
	return GroupMetadata{Generation: member.NoGeneration}
}
