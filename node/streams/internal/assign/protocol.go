package assign

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/event"
)

// As in Kafka Streams, members speak the consumers' protocol, so that tools can
// describe the group, and keep their own affairs in its user data.
const (
	ProtocolType = "consumer"
	Protocol     = "stream"

	version = 1
)

// Subscription is what a member tells the group's leader.
type Subscription struct {
	// Attempt differs with each join, or the coordinator might answer without a rebalance.
	Attempt  int       `json:"attempt"`
	Holdings []Holding `json:"holdings"`
}

// Assignment is the leader's answer.
type Assignment struct {
	Share
	Partitions map[string]int32 `json:"partitions"` // of each topic that tasks read
	Failure    string           `json:"failure,omitempty"`
	Fatal      bool             `json:"fatal,omitempty"` // another rebalance would end in the same Failure
}

type envelope[T Subscription | Assignment] struct {
	Version int `json:"version"`
	Body    T   `json:"body"`
}

func seal[T Subscription | Assignment](body T) []byte {
	data, _ := json.Marshal(envelope[T]{version, body}) // these types cannot fail
	return data
}

func unseal[T Subscription | Assignment](data []byte) (T, error) {
	var e envelope[T]
	err := json.Unmarshal(data, &e)
	if err == nil && e.Version != version {
		err = fmt.Errorf("it is of version %d, not %d", e.Version, version)
	}
	return e.Body, err
}

// Encode returns a member's metadata.
func (s Subscription) Encode(topics []string) []byte {
	return (&kmsg.ConsumerMemberMetadata{Topics: topics, UserData: seal(s)}).AppendTo(nil)
}

// DecodeSubscription undoes Encode.
func DecodeSubscription(data []byte) (Subscription, error) {
	var metadata kmsg.ConsumerMemberMetadata
	unread := metadata.ReadFrom(data)
	s, err := unseal[Subscription](metadata.UserData)
	return s, errors.Join(unread, err)
}

// Encode returns a member's assignment, which lists the partitions that its active tasks read.
func (a Assignment) Encode(inputs []event.Partition) []byte {
	assignment, places := kmsg.ConsumerMemberAssignment{UserData: seal(a)}, map[string]int{}
	for _, input := range inputs {
		if _, listed := places[input.Topic]; !listed {
			places[input.Topic] = len(assignment.Topics)
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: input.Topic})
		}
		topic := &assignment.Topics[places[input.Topic]]
		topic.Partitions = append(topic.Partitions, input.Index)
	}
	return assignment.AppendTo(nil)
}

// DecodeAssignment undoes Encode.
func DecodeAssignment(data []byte) (Assignment, error) {
	var assignment kmsg.ConsumerMemberAssignment
	unread := assignment.ReadFrom(data)
	a, err := unseal[Assignment](assignment.UserData)
	return a, errors.Join(unread, err)
}
