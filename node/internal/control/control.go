// Package control is the interface between a broker and whatever controller
// its cluster has. No callback runs before the call that was given it returns.
package control

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// Controller is a broker's link to the controller.
type Controller interface {
	// Image is the broker's copy of the metadata, which may be stale. It is
	// always the same pointer.
	Image() *metadata.Image

	// BrokerEpoch is metadata.NoBrokerEpoch until the broker has registered,
	// and always under a controller that takes no notice of it in fetches and ISRs.
	BrokerEpoch() int64

	// AlterPartition proposes a new ISR, and tries until the controller
	// answers for that partition. An error does not prove that the change was
	// not made: an earlier try may have made it. A partition has one proposal
	// on its way at a time; another is refused with OPERATION_NOT_ATTEMPTED.
	AlterPartition(change ISRChange, done func(ISRState, *kerr.Error))

	// AllocateProducerIDs asks for a block of ids that nobody else is given.
	AllocateProducerIDs(done func(ProducerIDBlock, error))

	// Forward sends an admin request to the active controller, in the version
	// that it names. The request must be left alone until done, and the
	// response is lent to done. The error is REQUEST_TIMED_OUT if no
	// controller answered in time, or UNSUPPORTED_VERSION.
	Forward(request kmsg.Request, done func(kmsg.Response, error))

	// Shutdown asks the controller to move leadership away, and calls done when
	// the broker may stop. That may be never, so the caller bounds the wait.
	Shutdown(done func())
}

// Resident is a Controller that is one of the brokers, as in ZooKeeper mode.
type Resident interface {
	// Serve adds the requests between brokers and the controller to the broker's listener.
	Serve(server *wire.Server)
	// Active is the broker that was last heard from as the controller, or metadata.NoLeader.
	Active() int32
}

// Broker is what the link tells.
type Broker interface {
	// Recover runs once, when the image has all that is placed on this
	// broker. The broker loads its logs, applies the whole image and then
	// calls done, at once or later. The image stands still until then, and only
	// then does the link ask to be unfenced.
	Recover(done func())

	// MetadataChanged runs after each later change of the image.
	MetadataChanged(delta *metadata.Delta)

	// Unfenced runs once, when the broker may begin to serve.
	Unfenced()

	// Halt says that the broker cannot go on.
	Halt(reason string)
}

// ISRChange is a leader's proposal for one partition.
type ISRChange struct {
	TopicID        metadata.TopicID
	Partition      int32
	LeaderEpoch    int32
	PartitionEpoch int32 // of the state that the change is based on
	ISR            []ISRMember
	Recovery       metadata.RecoveryState
}

// ISRMember names the incarnation of a broker that the leader saw in sync (KIP-903).
type ISRMember struct {
	ID          int32
	BrokerEpoch int64 // metadata.NoBrokerEpoch skips the check
}

// ISRState is a partition after an accepted proposal.
type ISRState struct {
	Leader         int32
	LeaderEpoch    int32
	PartitionEpoch int32
	ISR            []int32
	Recovery       metadata.RecoveryState
}

// ProducerIDBlock is Count ids from First on.
type ProducerIDBlock struct {
	First int64
	Count int32
}
