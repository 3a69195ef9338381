// Package assignor is the consumers' protocol within the classic group
// protocol: what each member says when it joins, and how their leader divides
// the partitions. The bytes are those of Java's consumer, so the two can share a group.
package assignor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/client/internal/consumer"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

const (
	version      = 3
	noGeneration = -1
)

// Claim is the partitions that a member had in a generation.
type Claim struct {
	Partitions []event.Partition // in order
	Generation int32
}

// Subscription is what a member tells its leader.
type Subscription struct {
	Topics []string // in order
	Rack   string
	Owned  Claim  // what it has now, and its current generation
	Last   *Claim // its latest assignment, which it may have given up; nil before the first
}

// Cooperative reports whether members that offer these assignors keep their
// partitions during a rebalance (KIP-429). That takes all of them to allow it.
func Cooperative(offered config.Assignors) bool {
	return slices.Equal(offered.List(), []config.Assignor{config.AssignorCooperativeSticky})
}

// Encode gives the subscription's bytes for one assignor.
func (s Subscription) Encode(assignor config.Assignor) []byte {
	message := kmsg.ConsumerMemberMetadata{Version: version, Topics: s.Topics, UserData: s.userData(assignor), Generation: s.Owned.Generation}
	message.OwnedPartitions = byTopic[kmsg.ConsumerMemberMetadataOwnedPartition](s.Owned.Partitions)
	if s.Rack != "" {
		message.Rack = &s.Rack
	}
	return message.AppendTo(nil)
}

func (s Subscription) userData(assignor config.Assignor) []byte {
	switch {
	case assignor == config.AssignorSticky && s.Last != nil:
		data := kmsg.StickyMemberMetadata{Generation: s.Last.Generation}
		data.CurrentAssignment = byTopic[kmsg.StickyMemberMetadataCurrentAssignment](s.Last.Partitions)
		return data.AppendTo(nil)
	case assignor == config.AssignorCooperativeSticky:
		generation := int32(noGeneration)
		if s.Last != nil {
			generation = s.Last.Generation
		}
		return binary.BigEndian.AppendUint32(nil, uint32(generation))
	default:
		return nil
	}
}

// decodeSubscription returns a member's topics, and the claim that the assignor honours.
func decodeSubscription(assignor config.Assignor, data []byte) ([]string, Claim, error) {
	message := kmsg.NewConsumerMemberMetadata()
	if err := message.ReadFrom(data); err != nil || message.Version < 0 {
		return nil, Claim{}, errors.New("its subscription is malformed")
	}
	claim := Claim{Generation: noGeneration}
	switch assignor {
	case config.AssignorSticky: // as in Java, user data that makes no sense claims nothing
		if last := kmsg.NewStickyMemberMetadata(); last.ReadFrom(message.UserData) == nil {
			claim = Claim{Partitions: flatten(last.CurrentAssignment), Generation: last.Generation}
		}
	case config.AssignorCooperativeSticky:
		claim = Claim{Partitions: flatten(message.OwnedPartitions), Generation: message.Generation}
		if claim.Generation < 0 && len(message.UserData) >= 4 {
			claim.Generation = int32(binary.BigEndian.Uint32(message.UserData))
		}
	}
	return message.Topics, claim, nil
}

func encodeAssignment(partitions []event.Partition) []byte {
	message := kmsg.ConsumerMemberAssignment{Version: version, Topics: byTopic[kmsg.ConsumerMemberAssignmentTopic](partitions)}
	return message.AppendTo(nil)
}

// DecodeAssignment returns, in order, the partitions that a leader gave a member.
func DecodeAssignment(data []byte) ([]event.Partition, error) {
	var message kmsg.ConsumerMemberAssignment
	err := message.ReadFrom(data)
	partitions := flatten(message.Topics)
	if err != nil || message.Version < 0 || slices.ContainsFunc(partitions, func(p event.Partition) bool { return p.Index < 0 }) {
		return nil, fmt.Errorf("the %d bytes of the leader's assignment are malformed", len(data))
	}
	return partitions, nil
}

// topicPartitions is the shape that the messages share, under different names.
type topicPartitions = struct {
	Topic      string
	Partitions []int32
}

func byTopic[T ~topicPartitions](sorted []event.Partition) (topics []T) {
	for len(sorted) > 0 {
		topic := topicPartitions{Topic: sorted[0].Topic}
		for ; len(sorted) > 0 && sorted[0].Topic == topic.Topic; sorted = sorted[1:] {
			topic.Partitions = append(topic.Partitions, sorted[0].Index)
		}
		topics = append(topics, T(topic))
	}
	return topics
}

func flatten[T ~topicPartitions](topics []T) (partitions []event.Partition) {
	for _, named := range topics {
		topic := topicPartitions(named)
		for _, index := range topic.Partitions {
			partitions = append(partitions, event.Partition{Topic: topic.Topic, Index: index})
		}
	}
	slices.SortFunc(partitions, consumer.Compare)
	return slices.Compact(partitions)
}
