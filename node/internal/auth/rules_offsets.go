package auth

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	offsetFetchVersionGroupError = 2
	offsetFetchVersionBatched    = 8
)

func (s *Session) offsetCommit(request *kmsg.OffsetCommitRequest) ruling {
	type topic = kmsg.OffsetCommitRequestTopic
	whole := s.check(read, group(request.Group))
	return orAnswered(whole, sift(&request.Topics, func(r *kmsg.OffsetCommitResponse) *[]kmsg.OffsetCommitResponseTopic { return &r.Topics },
		func(t *topic) int16 { return cmp.Or(whole, s.checkTopic(read, t.Topic, t.TopicID)) },
		func(t *topic, code int16) kmsg.OffsetCommitResponseTopic {
			return kmsg.OffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: each(t.Partitions,
				func(p kmsg.OffsetCommitRequestTopicPartition) kmsg.OffsetCommitResponseTopicPartition {
					return kmsg.OffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code}
				})}
		}))
}

func (s *Session) txnOffsetCommit(request *kmsg.TxnOffsetCommitRequest) ruling {
	type topic = kmsg.TxnOffsetCommitRequestTopic
	whole := cmp.Or(s.check(write, transaction(request.TransactionalID)), s.check(read, group(request.Group)))
	return orAnswered(whole, sift(&request.Topics, func(r *kmsg.TxnOffsetCommitResponse) *[]kmsg.TxnOffsetCommitResponseTopic { return &r.Topics },
		func(t *topic) int16 { return cmp.Or(whole, s.checkTopic(read, t.Topic, t.TopicID)) },
		func(t *topic, code int16) kmsg.TxnOffsetCommitResponseTopic {
			return kmsg.TxnOffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: each(t.Partitions,
				func(p kmsg.TxnOffsetCommitRequestTopicPartition) kmsg.TxnOffsetCommitResponseTopicPartition {
					return kmsg.TxnOffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code}
				})}
		}))
}

// orAnswered keeps a request that is refused as a whole from its handler, even if it had no items.
func orAnswered(whole int16, r ruling) ruling {
	if whole != 0 {
		r.outcome = answered
	}
	return r
}

func (s *Session) offsetDelete(request *kmsg.OffsetDeleteRequest) ruling {
	type topic = kmsg.OffsetDeleteRequestTopic
	if code := s.check(remove, group(request.Group)); code != 0 {
		return ruling{outcome: answered, answer: &kmsg.OffsetDeleteResponse{ErrorCode: code}}
	}
	r := sift(&request.Topics, func(r *kmsg.OffsetDeleteResponse) *[]kmsg.OffsetDeleteResponseTopic { return &r.Topics },
		func(t *topic) int16 { return s.check(read, Topic(t.Topic)) },
		func(t *topic, code int16) kmsg.OffsetDeleteResponseTopic {
			return kmsg.OffsetDeleteResponseTopic{Topic: t.Topic, Partitions: each(t.Partitions,
				func(p kmsg.OffsetDeleteRequestTopicPartition) kmsg.OffsetDeleteResponseTopicPartition {
					return kmsg.OffsetDeleteResponseTopicPartition{Partition: p.Partition, ErrorCode: code}
				})}
		})
	r.outcome = handled // the group's own error comes first
	return then(r, func(response *kmsg.OffsetDeleteResponse) {
		if response.ErrorCode != 0 {
			response.Topics = nil
		}
	})
}

// offsetFetch only reads, so the coordinator answers in full and the topics are judged in its answer.
func (s *Session) offsetFetch(request *kmsg.OffsetFetchRequest) ruling {
	type result = kmsg.OffsetFetchResponseGroup
	switch {
	case s.unrestricted:
		return admit()
	case request.Version < offsetFetchVersionBatched:
		return s.offsetFetchOfOneGroup(request)
	}
	named := map[string]bool{} // the groups of which certain topics are wanted, and not all
	for _, g := range request.Groups {
		named[g.Group] = g.Topics != nil
	}
	r := sift(&request.Groups, func(r *kmsg.OffsetFetchResponse) *[]result { return &r.Groups },
		func(g *kmsg.OffsetFetchRequestGroup) int16 { return s.check(describe, group(g.Group)) },
		func(g *kmsg.OffsetFetchRequestGroup, code int16) result {
			return result{Group: g.Group, ErrorCode: code}
		})
	return then(r, func(response *kmsg.OffsetFetchResponse) {
		for i, g := range response.Groups {
			response.Groups[i].Topics = nil
			for _, t := range g.Topics {
				code := s.checkTopic(describe, t.Topic, t.TopicID)
				for j := 0; code != 0 && j < len(t.Partitions); j++ {
					t.Partitions[j] = kmsg.OffsetFetchResponseGroupTopicPartition(noOffset(t.Partitions[j].Partition, code))
				}
				if code == 0 || named[g.Group] {
					response.Groups[i].Topics = append(response.Groups[i].Topics, t)
				}
			}
		}
	})
}

func (s *Session) offsetFetchOfOneGroup(request *kmsg.OffsetFetchRequest) ruling {
	type result = kmsg.OffsetFetchResponseTopic
	whole := s.check(describe, group(request.Group))
	if whole != 0 && request.Version >= offsetFetchVersionGroupError {
		return ruling{outcome: answered, answer: &kmsg.OffsetFetchResponse{ErrorCode: whole}}
	}
	if request.Topics == nil && whole == 0 {
		return then(admit(), func(response *kmsg.OffsetFetchResponse) {
			response.Topics = without(response.Topics, func(t result) bool { return !s.May(describe, Topic(t.Topic)) })
		})
	}
	return orAnswered(whole, sift(&request.Topics, func(r *kmsg.OffsetFetchResponse) *[]result { return &r.Topics },
		func(t *kmsg.OffsetFetchRequestTopic) int16 { return cmp.Or(whole, s.check(describe, Topic(t.Topic))) },
		func(t *kmsg.OffsetFetchRequestTopic, code int16) result {
			return result{Topic: t.Topic, Partitions: each(t.Partitions, func(index int32) kmsg.OffsetFetchResponseTopicPartition { return noOffset(index, code) })}
		}))
}

func noOffset(index int32, code int16) kmsg.OffsetFetchResponseTopicPartition {
	return kmsg.OffsetFetchResponseTopicPartition{Partition: index, ErrorCode: code, Offset: -1, LeaderEpoch: -1, Metadata: new("")}
}
