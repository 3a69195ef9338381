// Package group is the group coordinator: membership under the classic protocol
// and under KIP-848, and committed offsets.
//
// A shard's state changes when it appends, so it always matches the end of its
// log. An answer is worked out at once, and held back until the log is committed
// up to that point. The exception is Kafka's own: a classic generation is stored
// with its assignment, after the JoinGroup responses that announce it.
package group

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/coordinator"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// Host is the broker that a Coordinator works for.
type Host struct {
	Process *sim.Process
	Image   *metadata.Image
	Config  *config.Groups
	Emit    func(event.Event)
}

// Caller is the sender of one request.
type Caller struct {
	ClientID      string
	CorrelationID int32
	Host          string
	// MaySee limits the topics that a pattern matches. It is nil for a caller who may see all.
	MaySee func(topic string) bool
	// Reply is called exactly once, at once or later.
	Reply func(kmsg.Response)
}

// Coordinator serves the groups whose partitions of __consumer_offsets the broker leads.
type Coordinator struct {
	host         Host
	random       *sim.Rand
	runtime      *coordinator.Runtime[*shard]
	imageVersion int // rises whenever topics may have changed
}

// New returns a coordinator that has no groups until RoleChanged gives it some.
func New(host Host) *Coordinator {
	c := &Coordinator{host: host, random: host.Process.Rand("groups"), imageVersion: 1}
	c.runtime = coordinator.New(coordinator.Options[*shard]{
		Topic: event.OffsetsTopic, Process: host.Process, Image: host.Image,
		LoadBufferBytes: host.Config.LoadBufferBytes, Emit: host.Emit, NewShard: c.newShard,
	})
	return c
}

// RoleChanged must be told when a replica begins a leader epoch or stops leading.
func (c *Coordinator) RoleChanged(replica coordinator.Replica) { c.runtime.RoleChanged(replica) }

// MetadataChanged must be told of each change of the image.
func (c *Coordinator) MetadataChanged(delta *metadata.Delta) {
	c.imageVersion++
	for _, topic := range delta.Deleted {
		shards, _ := c.runtime.Shards()
		for _, s := range shards {
			s.forgetTopic(topic)
		}
	}
}

// findNamed routes the requests of members, whose groups must have a name.
func (c *Coordinator) findNamed(id string) (*shard, *kerr.Error) {
	if id == "" {
		return nil, kerr.InvalidGroupID
	}
	return c.runtime.Find(id)
}

// decide runs an operation on a group's shard, and calls done with its error once
// all that it wrote or saw is committed, or with the reason why that is in doubt.
func decide(find func(string) (*shard, *kerr.Error), id string, operation func(*shard) *kerr.Error, done func(*kerr.Error)) {
	s, err := find(id)
	if err != nil {
		done(err)
		return
	}
	s.settle(operation(s), done)
}

// gather returns a function that calls done when it has been called count times.
func gather(count int, done func()) func() {
	if count == 0 {
		done()
	}
	return func() {
		if count--; count == 0 {
			done()
		}
	}
}

// forClient turns the error of a write into one that a group's client knows how to handle.
func forClient(err *kerr.Error) *kerr.Error {
	switch err {
	case kerr.UnknownTopicOrPartition, kerr.NotEnoughReplicas, kerr.RequestTimedOut:
		return kerr.CoordinatorNotAvailable
	case kerr.NotLeaderForPartition, kerr.KafkaStorageError:
		return kerr.NotCoordinator
	case kerr.MessageTooLarge, kerr.RecordListTooLarge:
		return kerr.UnknownServerError
	case kerr.NetworkException:
		return kerr.CoordinatorLoadInProgress
	default:
		return err
	}
}

func codeOf(err *kerr.Error) int16 {
	if err == nil {
		return 0
	}
	return err.Code
}

func millis(count int32) time.Duration { return time.Duration(count) * time.Millisecond }

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
