package auth

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
)

const fetchVersionReplicaState = 15

func (s *Session) produce(request *kmsg.ProduceRequest) ruling {
	if s.unrestricted {
		return admit()
	}
	type topic = kmsg.ProduceRequestTopic
	var whole int16
	if slices.ContainsFunc(request.Topics, isTransactional) {
		if whole = kerr.TransactionalIDAuthorizationFailed.Code; request.TransactionID != nil {
			whole = s.check(write, transaction(*request.TransactionID))
		}
	}
	r := sift(&request.Topics, func(r *kmsg.ProduceResponse) *[]kmsg.ProduceResponseTopic { return &r.Topics },
		func(t *topic) int16 { return cmp.Or(whole, s.checkTopic(write, t.Topic, t.TopicID)) },
		func(t *topic, code int16) kmsg.ProduceResponseTopic {
			return kmsg.ProduceResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: each(t.Partitions,
				func(p kmsg.ProduceRequestTopicPartition) kmsg.ProduceResponseTopicPartition {
					answer := kmsg.NewProduceResponseTopicPartition()
					answer.Partition, answer.ErrorCode, answer.BaseOffset = p.Partition, code, -1
					return answer
				})}
		})
	if request.Acks == 0 && r.amend != nil { // losing its connection is all that such a producer can be told
		return ruling{outcome: handled, last: true}
	}
	return r
}

// isTransactional looks only at each partition's first batch, since a second is never taken.
func isTransactional(topic kmsg.ProduceRequestTopic) bool {
	return slices.ContainsFunc(topic.Partitions, func(p kmsg.ProduceRequestTopicPartition) bool {
		batch, _, damaged := record.Cut(p.Records)
		return damaged == nil && batch.IsTransactional()
	})
}

// fetch lets nobody pose as a follower. The broker checks a consumer's topics, which its fetch session holds.
func (s *Session) fetch(request *kmsg.FetchRequest) ruling {
	replicaID := request.ReplicaID
	if request.Version >= fetchVersionReplicaState {
		replicaID = request.ReplicaState.ID
	}
	if replicaID < 0 || s.May(clusterAction, cluster()) {
		return admit()
	}
	return ruling{outcome: answered, answer: &kmsg.FetchResponse{Topics: each(request.Topics, func(t kmsg.FetchRequestTopic) kmsg.FetchResponseTopic {
		return kmsg.FetchResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: each(t.Partitions,
			func(p kmsg.FetchRequestTopicPartition) kmsg.FetchResponseTopicPartition {
				answer := kmsg.NewFetchResponseTopicPartition()
				answer.Partition, answer.ErrorCode, answer.HighWatermark, answer.RecordBatches = p.Partition, kerr.TopicAuthorizationFailed.Code, -1, []byte{}
				answer.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
				return answer
			})}
	})}}
}

func (s *Session) listOffsets(request *kmsg.ListOffsetsRequest) ruling {
	type topic = kmsg.ListOffsetsRequestTopic
	return sift(&request.Topics, func(r *kmsg.ListOffsetsResponse) *[]kmsg.ListOffsetsResponseTopic { return &r.Topics },
		func(t *topic) int16 { return s.check(describe, Topic(t.Topic)) },
		func(t *topic, code int16) kmsg.ListOffsetsResponseTopic {
			return kmsg.ListOffsetsResponseTopic{Topic: t.Topic, Partitions: each(t.Partitions,
				func(p kmsg.ListOffsetsRequestTopicPartition) kmsg.ListOffsetsResponseTopicPartition {
					return kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, ErrorCode: code, Timestamp: -1, Offset: -1, LeaderEpoch: -1}
				})}
		})
}

func (s *Session) offsetForLeaderEpoch(request *kmsg.OffsetForLeaderEpochRequest) ruling {
	if s.May(clusterAction, cluster()) {
		return admit()
	}
	type topic = kmsg.OffsetForLeaderEpochRequestTopic
	return sift(&request.Topics, func(r *kmsg.OffsetForLeaderEpochResponse) *[]kmsg.OffsetForLeaderEpochResponseTopic { return &r.Topics },
		func(t *topic) int16 { return s.check(describe, Topic(t.Topic)) },
		func(t *topic, code int16) kmsg.OffsetForLeaderEpochResponseTopic {
			return kmsg.OffsetForLeaderEpochResponseTopic{Topic: t.Topic, Partitions: each(t.Partitions,
				func(p kmsg.OffsetForLeaderEpochRequestTopicPartition) kmsg.OffsetForLeaderEpochResponseTopicPartition {
					return kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: p.Partition, ErrorCode: code, LeaderEpoch: -1, EndOffset: -1}
				})}
		})
}

func (s *Session) deleteRecords(request *kmsg.DeleteRecordsRequest) ruling {
	type topic = kmsg.DeleteRecordsRequestTopic
	return sift(&request.Topics, func(r *kmsg.DeleteRecordsResponse) *[]kmsg.DeleteRecordsResponseTopic { return &r.Topics },
		func(t *topic) int16 { return s.check(remove, Topic(t.Topic)) },
		func(t *topic, code int16) kmsg.DeleteRecordsResponseTopic {
			return kmsg.DeleteRecordsResponseTopic{Topic: t.Topic, Partitions: each(t.Partitions,
				func(p kmsg.DeleteRecordsRequestTopicPartition) kmsg.DeleteRecordsResponseTopicPartition {
					return kmsg.DeleteRecordsResponseTopicPartition{Partition: p.Partition, ErrorCode: code, LowWatermark: -1}
				})}
		})
}

func (s *Session) describeProducers(request *kmsg.DescribeProducersRequest) ruling {
	type topic = kmsg.DescribeProducersRequestTopic
	return sift(&request.Topics, func(r *kmsg.DescribeProducersResponse) *[]kmsg.DescribeProducersResponseTopic { return &r.Topics },
		func(t *topic) int16 { return s.check(read, Topic(t.Topic)) },
		func(t *topic, code int16) kmsg.DescribeProducersResponseTopic {
			return kmsg.DescribeProducersResponseTopic{Topic: t.Topic, Partitions: each(t.Partitions, func(index int32) kmsg.DescribeProducersResponseTopicPartition {
				return kmsg.DescribeProducersResponseTopicPartition{Partition: index, ErrorCode: code}
			})}
		})
}
