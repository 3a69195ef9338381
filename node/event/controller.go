package event

// Apart from ControllerElected, the events in this file are decisions of the
// metadata quorum. Each is reported once, when it commits, and so before any
// broker acts on it. In ZooKeeper mode a decision is several writes: a broker
// is fenced after those that follow from its loss, and unfenced before those of its return.

// NoLeader is the leader of a partition that is offline.
const NoLeader int32 = -1

// ControllerElected says that the node became the active controller.
type ControllerElected struct{ Term int64 }

// BrokerRegistered says that a new incarnation of a broker joined the cluster.
type BrokerRegistered struct {
	Broker int32
	Epoch  int64
	Clean  bool // it proved that its previous incarnation shut down cleanly
	// Ephemeral says that it registered in ZooKeeper, and that the controller has now taken note.
	// Such a registration proves nothing of a shutdown, and voids no proposal for an ISR.
	Ephemeral bool
}

// BrokerFenced says that a broker may no longer lead or join an ISR.
type BrokerFenced struct{ Broker int32 }

// BrokerUnfenced says that a broker may lead and join ISRs.
type BrokerUnfenced struct{ Broker int32 }

// TopicDeleted says that a topic is gone. Its name may be used again.
type TopicDeleted struct{ Topic string }

// PartitionChanged gives a partition's whole state after its creation or a change.
type PartitionChanged struct {
	Partition      Partition
	Leader         int32 // or NoLeader
	LeaderEpoch    int32
	PartitionEpoch int32 // 0 at creation
	Replicas       []int32
	ISR            []int32
	ELR            []int32 // eligible leader replicas
	MinISR         int32   // min.insync.replicas, capped at the number of replicas
	Election       Election
}

// Election tells how a partition's new leader was chosen.
type Election string

// The ways to choose a leader.
const (
	NoElection        Election = ""                  // the leader stayed, or there is none
	CleanElection     Election = "clean"             // from the ISR, or at creation
	PreferredElection Election = "preferred"         // from the ISR, to restore the first replica
	EligibleElection  Election = "eligible"          // from the eligible leader replicas
	LastKnownElection Election = "last-known-leader" // ISR and ELR were empty; it may lack data
	UncleanElection   Election = "unclean"           // any live replica; it may lack data
)

func (ControllerElected) event() {}
func (BrokerRegistered) event()  {}
func (BrokerFenced) event()      {}
func (BrokerUnfenced) event()    {}
func (TopicDeleted) event()      {}
func (PartitionChanged) event()  {}
