package metadata

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/event"
)

// The first byte of a record's value.
const (
	kindRegisterBroker byte = iota + 1
	kindChangeBroker
	kindSetTopic
	kindRemoveTopic
	kindSetPartition
	kindSetProducerIDs
	kindSetACL
	kindSetCredential
	kindSetBrokerConfigs
)

// Encode puts records, of which there is at least one, in a batch that begins at the offset.
func Encode(offset, wallMillis int64, records []Record) record.Batch {
	var builder record.Builder
	var value []byte
	for _, r := range records {
		value = r.appendTo(value[:0])
		builder.Append(record.Record{Timestamp: wallMillis, Value: value})
	}
	batch := builder.Build()
	batch.SetBaseOffset(offset)
	return batch
}

// decode reads the records of data, which is one whole batch.
func decode(data []byte) (offset int64, records []Record, err error) {
	batch, rest, err := record.Cut(data)
	if err != nil {
		return 0, nil, err
	}
	if len(rest) > 0 {
		return 0, nil, fmt.Errorf("%d stray bytes follow a metadata batch", len(rest))
	}
	if err := batch.Verify(); err != nil {
		return 0, nil, err
	}
	var codecs record.Codecs
	values := codecs.Records(batch)
	for values.Next() {
		reader := kbin.Reader{Src: values.Record.Value}
		r := newRecord(byte(reader.Int8()))
		if r != nil {
			r.readFrom(&reader)
		}
		if r == nil || !reader.Ok() || len(reader.Src) > 0 {
			return 0, nil, fmt.Errorf("the metadata record at offset %d is malformed", values.Record.Offset)
		}
		records = append(records, r)
	}
	return batch.BaseOffset(), records, values.Err()
}

func newRecord(kind byte) Record {
	switch kind {
	case kindRegisterBroker:
		return &RegisterBroker{}
	case kindChangeBroker:
		return &ChangeBroker{}
	case kindSetTopic:
		return &SetTopic{}
	case kindRemoveTopic:
		return &RemoveTopic{}
	case kindSetPartition:
		return &SetPartition{}
	case kindSetProducerIDs:
		return &SetProducerIDs{}
	case kindSetACL:
		return &SetACL{}
	case kindSetBrokerConfigs:
		return &SetBrokerConfigs{}
	case kindSetCredential:
		return &SetCredential{}
	default:
		return nil
	}
}

func (r *RegisterBroker) appendTo(data []byte) []byte {
	data = kbin.AppendVarint(append(data, kindRegisterBroker), r.ID)
	data = kbin.AppendVarlong(data, r.Epoch)
	data = kbin.AppendUuid(data, r.Incarnation)
	data = kbin.AppendCompactString(data, r.Address.Host)
	data = kbin.AppendUint16(data, uint16(r.Address.Port))
	data = kbin.AppendCompactString(data, r.Rack)
	data = kbin.AppendBool(data, r.Fenced)
	data = kbin.AppendBool(data, r.InControlledShutdown)
	return kbin.AppendBool(data, r.Clean)
}

func (r *RegisterBroker) readFrom(reader *kbin.Reader) {
	r.ID, r.Epoch, r.Incarnation = reader.Varint(), reader.Varlong(), reader.Uuid()
	r.Address.Host, r.Address.Port, r.Rack = reader.CompactString(), int(reader.Uint16()), reader.CompactString()
	r.Fenced, r.InControlledShutdown, r.Clean = reader.Bool(), reader.Bool(), reader.Bool()
}

func (r *ChangeBroker) appendTo(data []byte) []byte {
	return kbin.AppendVarint(append(data, kindChangeBroker, byte(r.Change)), r.ID)
}

func (r *ChangeBroker) readFrom(reader *kbin.Reader) {
	r.Change, r.ID = BrokerChange(reader.Int8()), reader.Varint()
}

func (r *SetTopic) appendTo(data []byte) []byte {
	data = kbin.AppendCompactString(append(data, kindSetTopic), r.Name)
	return appendConfigs(kbin.AppendUuid(data, r.ID), r.Configs)
}

func (r *SetTopic) readFrom(reader *kbin.Reader) {
	r.Name, r.ID, r.Configs = reader.CompactString(), reader.Uuid(), readConfigs(reader)
}

func appendConfigs(data []byte, configs map[string]string) []byte {
	data = kbin.AppendCompactArrayLen(data, len(configs))
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		data = kbin.AppendCompactString(kbin.AppendCompactString(data, name), configs[name])
	}
	return data
}

func readConfigs(reader *kbin.Reader) map[string]string {
	configs := map[string]string{}
	for range reader.CompactArrayLen() {
		name := reader.CompactString()
		configs[name] = reader.CompactString()
	}
	return configs
}

func (r *RemoveTopic) appendTo(data []byte) []byte {
	return kbin.AppendUuid(kbin.AppendCompactString(append(data, kindRemoveTopic), r.Name), r.ID)
}

func (r *RemoveTopic) readFrom(reader *kbin.Reader) {
	r.Name, r.ID = reader.CompactString(), reader.Uuid()
}

func (r *SetPartition) numbers() [5]*int32 {
	return [...]*int32{&r.Index, &r.Leader, &r.LeaderEpoch, &r.PartitionEpoch, &r.MinISR}
}

func (r *SetPartition) lists() [6]*[]int32 {
	return [...]*[]int32{&r.Replicas, &r.Adding, &r.Removing, &r.ISR, &r.ELR, &r.LastKnownELR}
}

func (r *SetPartition) appendTo(data []byte) []byte {
	data = kbin.AppendUuid(append(data, kindSetPartition, byte(r.Recovery)), r.TopicID)
	for _, number := range r.numbers() {
		data = kbin.AppendVarint(data, *number)
	}
	for _, list := range r.lists() {
		data = kbin.AppendCompactArrayLen(data, len(*list))
		for _, id := range *list {
			data = kbin.AppendVarint(data, id)
		}
	}
	return kbin.AppendCompactString(data, string(r.Election))
}

func (r *SetPartition) readFrom(reader *kbin.Reader) {
	r.Recovery, r.TopicID = RecoveryState(reader.Int8()), reader.Uuid()
	for _, number := range r.numbers() {
		*number = reader.Varint()
	}
	for _, list := range r.lists() {
		if count := reader.CompactArrayLen(); count > 0 {
			*list = make([]int32, count)
		}
		for i := range *list {
			(*list)[i] = reader.Varint()
		}
	}
	r.Election = event.Election(reader.CompactString())
}

func (r *SetProducerIDs) appendTo(data []byte) []byte {
	return kbin.AppendVarlong(append(data, kindSetProducerIDs), r.Next)
}

func (r *SetProducerIDs) readFrom(reader *kbin.Reader) { r.Next = reader.Varlong() }
