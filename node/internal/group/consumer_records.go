package group

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kafsim/kafsim/internal/record"
)

// The values of KIP-848's records are flexible messages of version 0. The only
// tagged field that matters here has tag 0, in whichever struct has one.

// recordsSince lists the records that turn old, which may be nil, into c.
func (c *consumerGroup) recordsSince(old *consumerGroup, id string) (records []record.Record) {
	kinds := [...]keyType{keyMemberMetadata, keyTargetAssignment, keyCurrentAssignment}
	if old == nil {
		old = &consumerGroup{}
	}
	for _, gone := range old.members {
		if c.member(gone.id) == nil {
			for _, kind := range slices.Backward(kinds[:]) {
				records = append(records, record.Record{Key: kbin.AppendString(groupKey(kind, id), gone.id)})
			}
		}
	}
	if c.epoch != old.epoch {
		value := appendTag(kbin.AppendInt32(newValue(), c.epoch), kbin.AppendInt64(nil, c.topicsHash))
		records = append(records, record.Record{Key: groupKey(keyConsumerGroup, id), Value: value})
	}
	for _, m := range c.members {
		before := old.member(m.id)
		if before == m {
			continue
		}
		for _, kind := range kinds {
			if value := m.encode(kind); before == nil || !bytes.Equal(value, before.encode(kind)) {
				records = append(records, record.Record{Key: kbin.AppendString(groupKey(kind, id), m.id), Value: value})
			}
		}
	}
	if c.assignmentEpoch != old.assignmentEpoch {
		records = append(records, record.Record{Key: groupKey(keyTargetMetadata, id), Value: appendTag(kbin.AppendInt32(newValue(), c.assignmentEpoch), nil)})
	}
	return records
}

func newValue() []byte { return make([]byte, 2, 128) }

// appendTag ends a struct with its field of tag 0, or with none if that is nil.
func appendTag(data, field []byte) []byte {
	if field == nil {
		return append(data, 0)
	}
	return append(kbin.AppendUvarint(append(data, 1, 0), uint32(len(field))), field...)
}

// readTag reads the end of a struct, and returns its field of tag 0.
func readTag(r *kbin.Reader) *kbin.Reader {
	field := &kbin.Reader{}
	for count := r.Uvarint(); count > 0 && r.Ok(); count-- {
		if tag, data := r.Uvarint(), r.Span(int(r.Uvarint())); tag == 0 {
			field.Src = data
		}
	}
	return field
}

func (m *consumerMember) encode(kind keyType) []byte {
	data := newValue()
	switch kind {
	case keyMemberMetadata:
		data = kbin.AppendCompactNullableString(kbin.AppendCompactNullableString(data, m.instanceID), m.rackID)
		data = kbin.AppendCompactString(kbin.AppendCompactString(data, m.clientID), m.clientHost)
		data = kbin.AppendCompactArrayLen(data, len(m.topics))
		for _, topic := range m.topics {
			data = kbin.AppendCompactString(data, topic)
		}
		data = kbin.AppendInt32(kbin.AppendCompactString(data, m.regex), m.rebalanceMillis)
		data = kbin.AppendCompactNullableString(data, m.assignor)
	case keyTargetAssignment:
		data = appendHoldings(data, m.target, false)
	default:
		data = kbin.AppendInt8(kbin.AppendInt32(kbin.AppendInt32(data, m.epoch), m.previousEpoch), int8(m.state))
		data = appendHoldings(appendHoldings(data, m.assigned, true), m.revoking, true)
	}
	return appendTag(data, nil)
}

func (m *consumerMember) decode(kind keyType, r *kbin.Reader) (err error) {
	switch kind {
	case keyMemberMetadata:
		m.instanceID, m.rackID = r.CompactNullableString(), r.CompactNullableString()
		m.clientID, m.clientHost, m.topics = r.CompactString(), r.CompactString(), nil
		for range r.CompactArrayLen() {
			m.topics = append(m.topics, r.CompactString())
		}
		err = m.setRegex(orEmpty(r.CompactNullableString()))
		m.rebalanceMillis, m.assignor = r.Int32(), r.CompactNullableString()
	case keyTargetAssignment:
		m.target = readHoldings(r)
	default:
		m.epoch, m.previousEpoch, m.state = r.Int32(), r.Int32(), memberState(r.Int8())
		m.assigned, m.revoking = readHoldings(r), readHoldings(r)
	}
	return errors.Join(err, r.Complete())
}

func appendHoldings(data []byte, set []holding, withEpochs bool) []byte {
	runs := byTopic(set)
	data = kbin.AppendCompactArrayLen(data, len(runs))
	for _, run := range runs {
		data = kbin.AppendCompactArrayLen(kbin.AppendUuid(data, run[0].topicID), len(run))
		epochs := kbin.AppendCompactArrayLen(nil, len(run))
		for _, h := range run {
			data, epochs = kbin.AppendInt32(data, h.index), kbin.AppendInt32(epochs, h.since)
		}
		if !withEpochs {
			epochs = nil
		}
		data = appendTag(data, epochs)
	}
	return data
}

func readHoldings(r *kbin.Reader) (set []holding) {
	for range r.CompactArrayLen() {
		topicID, start := r.Uuid(), len(set)
		for range r.CompactArrayLen() {
			set = append(set, holding{topicID: topicID, index: r.Int32()})
		}
		epochs := readTag(r)
		for i := range min(int(epochs.CompactArrayLen()), len(set)-start) {
			set[start+i].since = epochs.Int32()
		}
	}
	slices.SortFunc(set, compareHoldings)
	return set
}

// replayedValue skips a value's version, and makes the group a consumer group.
func (g *group) replayedValue(value []byte) *kbin.Reader {
	if g.consumer == nil {
		g.consumer, g.classic.stored = &consumerGroup{}, false
	}
	r := &kbin.Reader{Src: value}
	r.Int16()
	return r
}

func (g *group) replayEpoch(kind keyType, value []byte) error {
	if value == nil {
		g.consumer = nil // the two tombstones come together, after those of the last member
		return nil
	}
	r := g.replayedValue(value)
	if kind == keyConsumerGroup {
		g.consumer.epoch, g.consumer.topicsHash = r.Int32(), readTag(r).Int64()
	} else {
		g.consumer.assignmentEpoch = r.Int32()
	}
	return r.Complete()
}

func (g *group) replayMember(kind keyType, id string, value []byte) error {
	if value == nil {
		if g.consumer != nil {
			g.consumer.drop(id) // its three tombstones come together
		}
		return nil
	}
	r := g.replayedValue(value)
	return g.consumer.put(*cmp.Or(g.consumer.member(id), &consumerMember{id: id})).decode(kind, r)
}
