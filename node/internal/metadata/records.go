package metadata

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kafsim/kafsim/node/event"
)

// Record is one change of the metadata: a pointer to a struct of this package.
type Record interface {
	appendTo(data []byte) []byte
	readFrom(reader *kbin.Reader)
	// apply makes the change, and notes it in delta if anything differs.
	apply(m *Image, delta *Delta) error
}

// RegisterBroker replaces a broker's registration.
type RegisterBroker struct {
	Broker
	Clean bool // its previous incarnation shut down cleanly
}

// ChangeBroker moves a registered broker to another state.
type ChangeBroker struct {
	ID     int32
	Change BrokerChange
}

// BrokerChange is what a ChangeBroker does.
type BrokerChange int8

// The changes of a broker's state.
const (
	Fence BrokerChange = iota
	Unfence
	BeginControlledShutdown
)

// SetTopic creates a topic without partitions, or replaces its settings.
type SetTopic struct {
	Name    string
	ID      TopicID
	Configs map[string]string
}

// RemoveTopic deletes a topic and its partitions.
type RemoveTopic DeletedTopic

// SetPartition replaces a partition, or adds the next one to its topic.
type SetPartition struct {
	TopicID TopicID
	Index   int32
	Partition

	// These say what the decision rested on. The image does not keep them.
	MinISR   int32
	Election event.Election
}

// SetProducerIDs marks the producer ids below Next as given out.
type SetProducerIDs struct{ Next int64 }

func (r *RegisterBroker) apply(m *Image, delta *Delta) error {
	i, found := m.findBroker(r.ID)
	if !found {
		m.brokers = slices.Insert(m.brokers, i, &Broker{})
	}
	if !found || *m.brokers[i] != r.Broker {
		*m.brokers[i], delta.Brokers = r.Broker, true
	}
	return nil
}

func (r *ChangeBroker) apply(m *Image, delta *Delta) error {
	broker := m.Broker(r.ID)
	if broker == nil {
		return fmt.Errorf("broker %d changes but is not registered", r.ID)
	}
	switch r.Change {
	case Fence, Unfence:
		broker.Fenced = r.Change == Fence
	case BeginControlledShutdown:
		broker.InControlledShutdown = true
	default:
		return fmt.Errorf("broker %d has the unknown change %d", r.ID, r.Change)
	}
	delta.Brokers = true
	return nil
}

func (r *SetTopic) apply(m *Image, delta *Delta) error {
	topic := m.byID[r.ID]
	switch {
	case topic != m.byName[r.Name]:
		return fmt.Errorf("topic %s clashes with another in name or id", r.Name)
	case topic == nil:
		topic = &Topic{Name: r.Name, ID: r.ID, Configs: r.Configs}
		m.byName[r.Name], m.byID[r.ID] = topic, topic
		m.topics = slices.Insert(m.topics, m.topicPosition(r.Name), topic)
		delta.created = append(delta.created, r.ID)
	case !maps.Equal(topic.Configs, r.Configs):
		topic.Configs, topic.resolved = r.Configs, nil
		delta.Configs = append(delta.Configs, topic)
	}
	return nil
}

func (r *RemoveTopic) apply(m *Image, delta *Delta) error {
	if topic := m.byID[r.ID]; topic == nil || topic.Name != r.Name {
		return fmt.Errorf("topic %s is removed but does not exist", r.Name)
	}
	i := m.topicPosition(r.Name)
	m.topics = slices.Delete(m.topics, i, i+1)
	delete(m.byName, r.Name)
	delete(m.byID, r.ID)
	delta.Deleted = append(delta.Deleted, DeletedTopic(*r))
	return nil
}

func (r *SetPartition) apply(m *Image, delta *Delta) error {
	topic := m.byID[r.TopicID]
	switch current := topic.Partition(r.Index); {
	case current != nil && current.PartitionEpoch == r.PartitionEpoch:
		return nil
	case current != nil:
		*current = r.Partition
	case topic != nil && int(r.Index) == len(topic.Partitions):
		topic.Partitions = append(topic.Partitions, r.Partition)
	default:
		return fmt.Errorf("partition %d of topic %x is set but has no place", r.Index, r.TopicID)
	}
	delta.Partitions = append(delta.Partitions, PartitionRef{topic, r.Index})
	return nil
}

func (r *SetProducerIDs) apply(m *Image, _ *Delta) error {
	m.NextProducerID = r.Next
	return nil
}

func (m *Image) topicPosition(name string) int {
	i, _ := slices.BinarySearchFunc(m.topics, name, func(t *Topic, name string) int { return strings.Compare(t.Name, name) })
	return i
}
