package txn

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/event"
)

// Version is a level of the feature transaction.version.
type Version int8

// The two protocols. A transaction log says 0 where a client spoke the first.
const (
	// Version1 lets successive transactions share an epoch.
	Version1 Version = 0
	// Version2 gives each transaction an epoch of its own (KIP-890).
	Version2 Version = 2
)

// Phase is where a transactional id stands.
type Phase = kmsg.TransactionState

// The phases that a transaction log holds.
const (
	Empty          = kmsg.TransactionStateEmpty
	Ongoing        = kmsg.TransactionStateOngoing
	PrepareCommit  = kmsg.TransactionStatePrepareCommit
	PrepareAbort   = kmsg.TransactionStatePrepareAbort
	CompleteCommit = kmsg.TransactionStateCompleteCommit
	CompleteAbort  = kmsg.TransactionStateCompleteAbort
)

const (
	noID      = record.NoProducerID
	noEpoch   = record.NoProducerEpoch
	noInstant = -1

	// epochLast is the highest that a producer is given. The one above is kept for fencing it.
	epochLast = math.MaxInt16 - 1

	valueVersion = 1
)

// Producer is a producer id and its epoch.
type Producer struct {
	ID    int64
	Epoch int16
}

// NoProducer is what a client has before its first InitProducerId, and gets with an error.
func NoProducer() Producer { return Producer{noID, noEpoch} }

// State is one record of the transaction log: all that outlives a coordinator.
type State struct {
	Producer
	PreviousID    int64 // the id before the latest rotation, or -1
	NextID        int64 // the id that takes over once a prepared transaction completes, or -1
	TimeoutMillis int32
	Phase         Phase
	Partitions    []event.Partition // sorted and never modified; empty unless ongoing or prepared
	StartedAt     int64             // Unix milliseconds, or -1
	UpdatedAt     int64
	Version       Version
}

func (s *State) prepared() bool { return s.Phase == PrepareCommit || s.Phase == PrepareAbort }

func (s *State) exhausted() bool { return s.Epoch >= epochLast }

func (s *State) includes(partition event.Partition) bool {
	_, found := slices.BinarySearchFunc(s.Partitions, partition, comparePartitions)
	return found
}

// successor is what the producer goes on with after a prepared transaction.
func (s *State) successor() Producer {
	if s.NextID != noID {
		return Producer{s.NextID, 0}
	}
	return s.Producer
}

func comparePartitions(a, b event.Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}

// ByTopic gathers neighbouring partitions of one topic into one of a message's entries.
func ByTopic[T any](partitions []event.Partition, entry func(topic string, indexes []int32) T) (entries []T) {
	for len(partitions) > 0 {
		topic := partitions[0].Topic
		var indexes []int32
		for ; len(partitions) > 0 && partitions[0].Topic == topic; partitions = partitions[1:] {
			indexes = append(indexes, partitions[0].Index)
		}
		entries = append(entries, entry(topic, indexes))
	}
	return entries
}

// AppendPartitions undoes ByTopic for one entry.
func AppendPartitions(partitions []event.Partition, topic string, indexes []int32) []event.Partition {
	for _, index := range indexes {
		partitions = append(partitions, event.Partition{Topic: topic, Index: index})
	}
	return partitions
}

func sorted(partitions []event.Partition) []event.Partition {
	slices.SortFunc(partitions, comparePartitions)
	return slices.Compact(partitions)
}

func encodeKey(id string) []byte {
	return (&kmsg.TxnMetadataKey{TransactionalID: id}).AppendTo(nil)
}

// encode gives a nil state the null value that deletes its key.
func (s *State) encode() []byte {
	if s == nil {
		return nil
	}
	value := kmsg.TxnMetadataValue{
		Version: valueVersion, ProducerID: s.ID, ProducerEpoch: s.Epoch, TimeoutMillis: s.TimeoutMillis, State: s.Phase,
		LastUpdateTimestamp: s.UpdatedAt, StartTimestamp: s.StartedAt,
		PreviousProducerID: s.PreviousID, NextProducerID: s.NextID, NextProducerEpoch: noEpoch, ClientTransactionVersion: int16(s.Version),
		Topics: ByTopic(s.Partitions, func(topic string, indexes []int32) kmsg.TxnMetadataValueTopic {
			return kmsg.TxnMetadataValueTopic{Topic: topic, Partitions: indexes}
		}),
	}
	return value.AppendTo(nil)
}

// decode returns a nil state for a tombstone.
func decode(keyBytes, valueBytes []byte) (id string, _ *State, _ error) {
	var key kmsg.TxnMetadataKey
	if err := key.ReadFrom(keyBytes); err != nil || key.Version != 0 {
		return "", nil, errors.New("the key of a transaction log record is malformed")
	}
	if valueBytes == nil {
		return key.TransactionalID, nil, nil
	}
	var value kmsg.TxnMetadataValue
	if err := value.ReadFrom(valueBytes); err != nil || value.State < Empty || value.State > CompleteAbort {
		return "", nil, fmt.Errorf("the transaction log record of %q is malformed", key.TransactionalID)
	}
	s := &State{
		Producer: Producer{value.ProducerID, value.ProducerEpoch}, PreviousID: value.PreviousProducerID, NextID: value.NextProducerID,
		TimeoutMillis: value.TimeoutMillis, Phase: value.State, StartedAt: value.StartTimestamp, UpdatedAt: value.LastUpdateTimestamp,
		Version: Version(value.ClientTransactionVersion),
	}
	for _, topic := range value.Topics {
		s.Partitions = AppendPartitions(s.Partitions, topic.Topic, topic.Partitions)
	}
	s.Partitions = sorted(s.Partitions)
	return key.TransactionalID, s, nil
}
