package metadata

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kafsim/kafsim/internal/record"
)

// LogTopic is the name under which brokers fetch the metadata log.
const LogTopic = "__cluster_metadata"

// LogTopicID is the fixed id of LogTopic.
func LogTopicID() TopicID { return TopicID{15: 1} }

// Apply makes the change of the log's next record.
func (m *Image) Apply(r Record) error {
	m.NextOffset++
	return r.apply(m, &Delta{})
}

// Change applies records that come from no log.
func (m *Image) Change(records ...Record) (*Delta, error) {
	delta := &Delta{}
	for _, r := range records {
		if err := r.apply(m, delta); err != nil {
			return nil, err
		}
	}
	return delta.settle(m), nil
}

// Replay applies the log's next batch, and calls applied after each record.
// After an error from Replay, Follow or Load the image is of no more use.
func (m *Image) Replay(batch []byte, applied func(offset int64, r Record)) error {
	return m.replay(batch, &Delta{}, applied)
}

// Follow applies the log's next batches, as a fetch returns them.
func (m *Image) Follow(batches []byte) (*Delta, error) {
	delta := &Delta{}
	for batch, err := range record.Batches(batches) {
		if err == nil {
			err = m.replay(batch, delta, func(int64, Record) {})
		}
		if err != nil {
			return nil, err
		}
	}
	return delta.settle(m), nil
}

func (m *Image) replay(batch []byte, delta *Delta, applied func(int64, Record)) error {
	offset, records, err := decode(batch)
	if err != nil {
		return err
	}
	if offset != m.NextOffset {
		return fmt.Errorf("the metadata log continues at offset %d instead of %d", offset, m.NextOffset)
	}
	for _, r := range records {
		if err := r.apply(m, delta); err != nil {
			return fmt.Errorf("metadata offset %d: %w", m.NextOffset, err)
		}
		m.NextOffset++
		applied(m.NextOffset-1, r)
	}
	return nil
}

// Snapshot is a batch of the records that build the image. Its base offset is
// where the log continues. Equal images give equal bytes.
func (m *Image) Snapshot() []byte {
	records := []Record{&SetProducerIDs{m.NextProducerID}}
	for _, broker := range m.brokers {
		records = append(records, &RegisterBroker{Broker: *broker})
	}
	for _, topic := range m.topics {
		records = append(records, &SetTopic{topic.Name, topic.ID, topic.Configs})
		for index, partition := range topic.Partitions {
			records = append(records, &SetPartition{TopicID: topic.ID, Index: int32(index), Partition: partition})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(m.brokerConfigs)) {
		records = append(records, &SetBrokerConfigs{id, m.brokerConfigs[id]})
	}
	return Encode(m.NextOffset, 0, append(records, m.accessRecords()...))
}

// Load moves the image forward to a snapshot of the same log.
func (m *Image) Load(snapshot []byte) (*Delta, error) {
	offset, records, err := decode(snapshot)
	if err != nil {
		return nil, err
	}
	if offset < m.NextOffset {
		return nil, fmt.Errorf("a metadata snapshot ends at offset %d, before the image at %d", offset, m.NextOffset)
	}
	delta := &Delta{}
	m.acls, m.credentials = nil, nil
	for _, r := range slices.Concat(m.removalsBefore(records), records) {
		if err := r.apply(m, delta); err != nil {
			return nil, fmt.Errorf("metadata snapshot at offset %d: %w", offset, err)
		}
	}
	m.NextOffset = offset
	return delta.settle(m), nil
}

// removalsBefore removes the topics that a snapshot's records lack.
func (m *Image) removalsBefore(snapshot []Record) (removals []Record) {
	kept := map[TopicID]bool{}
	for _, r := range snapshot {
		if topic, ok := r.(*SetTopic); ok {
			kept[topic.ID] = true
		}
	}
	for _, topic := range m.topics {
		if !kept[topic.ID] {
			removals = append(removals, &RemoveTopic{topic.Name, topic.ID})
		}
	}
	return removals
}
