package wire

import (
	"encoding/binary"
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The direct path writes Produce and Fetch in their plainest form, byte for byte as kmsg
// does. Each function returns nil for a message that has more, which then goes to kmsg.
// Only decoding sets unknown tags, so they are not looked for.

// Enough for the fields of a message, of a topic, and of a partition or an aborted transaction.
const (
	messageSizeMax   = 64
	topicSizeMax     = 24
	partitionSizeMax = 48
)

func appendInt16(frame []byte, v int16) []byte {
	return binary.BigEndian.AppendUint16(frame, uint16(v))
}
func appendInt32(frame []byte, v int32) []byte {
	return binary.BigEndian.AppendUint32(frame, uint32(v))
}
func appendInt64(frame []byte, v int64) []byte {
	return binary.BigEndian.AppendUint64(frame, uint64(v))
}

func appendLength(frame []byte, length int) []byte {
	if length < math.MaxInt8 {
		return append(frame, byte(length+1))
	}
	return kbin.AppendUvarint(frame, uint32(length+1))
}

func appendRecords(frame, records []byte) []byte {
	if records == nil {
		return append(frame, null)
	}
	return append(appendLength(frame, len(records)), records...)
}

func appendTopic(frame []byte, id *[16]byte, partitions int) []byte {
	return appendLength(append(frame, id[:]...), partitions)
}

func produceRequestSize(r *kmsg.ProduceRequest) int {
	size := messageSizeMax
	if r.TransactionID != nil {
		size += len(*r.TransactionID)
	}
	for i := range r.Topics {
		size += topicSizeMax
		for j := range r.Topics[i].Partitions {
			size += partitionSizeMax + len(r.Topics[i].Partitions[j].Records)
		}
	}
	return size
}

func appendProduceRequest(frame []byte, r *kmsg.ProduceRequest) []byte {
	if r.TransactionID != nil && len(*r.TransactionID) > math.MaxInt16 {
		return nil
	}
	frame = kbin.AppendCompactNullableString(frame, r.TransactionID)
	frame = appendLength(appendInt32(appendInt16(frame, r.Acks), r.TimeoutMillis), len(r.Topics))
	for i := range r.Topics {
		topic := &r.Topics[i]
		frame = appendTopic(frame, &topic.TopicID, len(topic.Partitions))
		for j := range topic.Partitions {
			p := &topic.Partitions[j]
			frame = append(appendRecords(appendInt32(frame, p.Partition), p.Records), noTags)
		}
		frame = append(frame, noTags)
	}
	return append(frame, noTags)
}

func produceResponseSize(r *kmsg.ProduceResponse) int {
	size := messageSizeMax
	for i := range r.Topics {
		size += topicSizeMax + partitionSizeMax*len(r.Topics[i].Partitions)
	}
	return size
}

func appendProduceResponse(frame []byte, r *kmsg.ProduceResponse) []byte {
	if len(r.Brokers) > 0 {
		return nil
	}
	frame = appendLength(frame, len(r.Topics))
	for i := range r.Topics {
		topic := &r.Topics[i]
		frame = appendTopic(frame, &topic.TopicID, len(topic.Partitions))
		for j := range topic.Partitions {
			p := &topic.Partitions[j]
			if len(p.ErrorRecords) > 0 || p.ErrorMessage != nil || p.CurrentLeader.LeaderID != unset || p.CurrentLeader.LeaderEpoch != unset {
				return nil
			}
			frame = appendInt16(appendInt32(frame, p.Partition), p.ErrorCode)
			frame = appendInt64(appendInt64(appendInt64(frame, p.BaseOffset), p.LogAppendTime), p.LogStartOffset)
			frame = append(frame, empty, null, noTags) // errors of single records, and the error's message
		}
		frame = append(frame, noTags)
	}
	return append(appendInt32(frame, r.ThrottleMillis), noTags)
}

func fetchRequestSize(r *kmsg.FetchRequest) int {
	size := messageSizeMax + len(r.Rack)
	for i := range r.Topics {
		size += topicSizeMax + partitionSizeMax*len(r.Topics[i].Partitions)
	}
	return size
}

func appendFetchRequest(frame []byte, r *kmsg.FetchRequest) []byte {
	if len(r.ForgottenTopics) > 0 || r.ClusterID != nil || len(r.Rack) > math.MaxInt16 {
		return nil
	}
	frame = appendInt32(appendInt32(appendInt32(frame, r.MaxWaitMillis), r.MinBytes), r.MaxBytes)
	frame = appendInt32(appendInt32(kbin.AppendInt8(frame, r.IsolationLevel), r.SessionID), r.SessionEpoch)
	frame = appendLength(frame, len(r.Topics))
	for i := range r.Topics {
		topic := &r.Topics[i]
		frame = appendTopic(frame, &topic.TopicID, len(topic.Partitions))
		for j := range topic.Partitions {
			p := &topic.Partitions[j]
			if p.ReplicaDirectoryID != [16]byte{} || p.HighWatermark != math.MaxInt64 {
				return nil
			}
			frame = appendInt64(appendInt32(appendInt32(frame, p.Partition), p.CurrentLeaderEpoch), p.FetchOffset)
			frame = appendInt32(appendInt64(appendInt32(frame, p.LastFetchedEpoch), p.LogStartOffset), p.PartitionMaxBytes)
			frame = append(frame, noTags)
		}
		frame = append(frame, noTags)
	}
	frame = append(appendLength(append(frame, empty), len(r.Rack)), r.Rack...) // no forgotten topics
	if r.ReplicaState.ID == unset && r.ReplicaState.Epoch == unset {
		return append(frame, noTags)
	}
	frame = append(frame, 1, tagReplicaState, replicaStateLen)
	return append(appendInt64(appendInt32(frame, r.ReplicaState.ID), r.ReplicaState.Epoch), noTags)
}

func fetchResponseSize(r *kmsg.FetchResponse) int {
	size := messageSizeMax
	for i := range r.Topics {
		size += topicSizeMax
		for j := range r.Topics[i].Partitions {
			p := &r.Topics[i].Partitions[j]
			size += partitionSizeMax*(1+len(p.AbortedTransactions)) + len(p.RecordBatches)
		}
	}
	return size
}

func appendFetchResponse(frame []byte, r *kmsg.FetchResponse) []byte {
	if len(r.Brokers) > 0 {
		return nil
	}
	frame = appendInt32(appendInt16(appendInt32(frame, r.ThrottleMillis), r.ErrorCode), r.SessionID)
	frame = appendLength(frame, len(r.Topics))
	for i := range r.Topics {
		topic := &r.Topics[i]
		frame = appendTopic(frame, &topic.TopicID, len(topic.Partitions))
		for j := range topic.Partitions {
			p := &topic.Partitions[j]
			if hasTags(p) {
				return nil
			}
			frame = appendInt16(appendInt32(frame, p.Partition), p.ErrorCode)
			frame = appendInt64(appendInt64(appendInt64(frame, p.HighWatermark), p.LastStableOffset), p.LogStartOffset)
			frame = appendInt32(appendAborted(frame, p.AbortedTransactions), p.PreferredReadReplica)
			frame = append(appendRecords(frame, p.RecordBatches), noTags)
		}
		frame = append(frame, noTags)
	}
	return append(frame, noTags)
}

func hasTags(p *kmsg.FetchResponseTopicPartition) bool {
	return p.DivergingEpoch.Epoch != unset || p.DivergingEpoch.EndOffset != unset ||
		p.CurrentLeader.LeaderID != unset || p.CurrentLeader.LeaderEpoch != unset ||
		p.SnapshotID.EndOffset != unset || p.SnapshotID.Epoch != unset
}

func appendAborted(frame []byte, aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction) []byte {
	if aborted == nil {
		return append(frame, null)
	}
	frame = appendLength(frame, len(aborted))
	for i := range aborted {
		frame = append(appendInt64(appendInt64(frame, aborted[i].ProducerID), aborted[i].FirstOffset), noTags)
	}
	return frame
}
