// Package metadata is what a cluster knows about itself: the records of the
// metadata log, the image that they build, and the deltas between images.
package metadata

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

const (
	// NoLeader is the leader of a partition that is offline.
	NoLeader int32 = -1
	// NoBrokerEpoch stands for a broker epoch that is not known.
	NoBrokerEpoch int64 = -1
)

// TopicID tells a topic from earlier and later ones of the same name.
type TopicID = [16]byte

// Image is one process's copy of the metadata. Records change it in place, and
// nothing else may. The slices and maps in a Partition and in Topic.Configs are
// replaced, never modified, so they can be kept.
type Image struct {
	ClusterID      string
	NextOffset     int64 // of the first record that it lacks
	NextProducerID int64 // the first that no broker has been given

	brokers []*Broker // by id
	topics  []*Topic  // by name
	byName  map[string]*Topic
	byID    map[TopicID]*Topic

	brokerConfigs map[int32]map[string]string // by id, or AllBrokers; an entry is never removed

	acls        []ACL        // sorted
	credentials []Credential // sorted
}

// Broker is a broker's latest registration.
type Broker struct {
	ID                   int32
	Epoch                int64 // the offset at which this incarnation first registered
	Incarnation          [16]byte
	Address              netsim.Address
	Rack                 string
	Fenced               bool
	InControlledShutdown bool
}

// Active reports whether the broker may lead and join ISRs.
func (b *Broker) Active() bool { return !b.Fenced && !b.InControlledShutdown }

// Topic keeps its address for as long as it is in the image, across snapshots too.
type Topic struct {
	Name       string
	ID         TopicID
	Configs    map[string]string // its own settings
	Partitions []Partition       // by index

	resolved *resolvedSettings // nil until Settings is asked about these Configs
}

type resolvedSettings struct{ defaults, inForce config.Topic }

// Settings is the topic's own settings over a broker's defaults. They are
// parsed once, however many partitions ask.
func (t *Topic) Settings(defaults *config.Topic) config.Topic {
	if t.resolved == nil || t.resolved.defaults != *defaults {
		inForce, err := defaults.With(t.Configs)
		sim.Assert(err == nil, "the controller accepts only valid topic settings")
		t.resolved = &resolvedSettings{*defaults, inForce}
	}
	return t.resolved.inForce
}

// Partition is the controller's word on one partition.
type Partition struct {
	Replicas       []int32 // the first is the preferred leader
	Adding         []int32 // among Replicas, while a reassignment brings them in
	Removing       []int32 // among Replicas, until that reassignment completes
	ISR            []int32
	ELR            []int32 // outside the ISR, but with every committed record (KIP-966)
	LastKnownELR   []int32 // the last leader, while there is none
	Leader         int32   // or NoLeader
	LeaderEpoch    int32
	PartitionEpoch int32 // rises with every change
	Recovery       RecoveryState
}

// Reassigning reports whether the partition is on its way to other replicas.
func (p *Partition) Reassigning() bool { return len(p.Adding) > 0 || len(p.Removing) > 0 }

// RecoveryState says whether a leader has settled after an unclean election (KIP-704).
type RecoveryState int8

// The states, numbered as on the wire.
const (
	Recovered RecoveryState = iota
	Recovering
)

// NewImage returns the image of an empty log.
func NewImage(clusterID string) *Image {
	return &Image{ClusterID: clusterID, byName: map[string]*Topic{}, byID: map[TopicID]*Topic{}, brokerConfigs: map[int32]map[string]string{}}
}

// Brokers lists the registered brokers by id. The slice is valid until the next change.
func (m *Image) Brokers() []*Broker { return m.brokers }

// Broker returns a registration, or nil.
func (m *Image) Broker(id int32) *Broker {
	if i, found := m.findBroker(id); found {
		return m.brokers[i]
	}
	return nil
}

// Topics lists the topics by name. The slice is valid until the next change.
func (m *Image) Topics() []*Topic { return m.topics }

// Topic returns the topic of that name, or nil.
func (m *Image) Topic(name string) *Topic { return m.byName[name] }

// TopicByID returns the topic with that id, or nil.
func (m *Image) TopicByID(id TopicID) *Topic { return m.byID[id] }

// Partition returns a partition, or nil if it or the topic does not exist.
func (t *Topic) Partition(index int32) *Partition {
	if t == nil || index < 0 || int(index) >= len(t.Partitions) {
		return nil
	}
	return &t.Partitions[index]
}

func (m *Image) findBroker(id int32) (int, bool) {
	if i := int(id) - 1; 0 <= i && i < len(m.brokers) && m.brokers[i].ID == id { // ids mostly count from 1
		return i, true
	}
	return slices.BinarySearchFunc(m.brokers, id, func(b *Broker, id int32) int { return cmp.Compare(b.ID, id) })
}
