package group

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/assign"
	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

const (
	fetchVersionGroupError = 2
	fetchVersionBatched    = 8
	fetchVersionByID       = 10

	noOffset = -1
)

// OffsetFetch reads committed offsets.
func (c *Coordinator) OffsetFetch(caller Caller, request *kmsg.OffsetFetchRequest) {
	queries := request.Groups
	if request.Version < fetchVersionBatched {
		queries = []kmsg.OffsetFetchRequestGroup{batchedQuery(request)}
	}
	response := &kmsg.OffsetFetchResponse{Groups: make([]kmsg.OffsetFetchResponseGroup, len(queries))}
	groupDone := gather(len(queries), func() {
		if request.Version < fetchVersionBatched {
			unbatch(request, response)
		}
		caller.Reply(response)
	})
	for i, query := range queries {
		answer := &response.Groups[i]
		decide(c.runtime.Find, query.Group, func(s *shard) *kerr.Error {
			g := s.ensure(query.Group)
			defer g.dropIfBlank()
			answer.Topics = g.fetchOffsets(query.Topics, request)
			return g.consumer.admitFetch(query.MemberID, query.MemberEpoch)
		}, func(err *kerr.Error) {
			if answer.Group, answer.ErrorCode = query.Group, codeOf(err); err != nil {
				answer.Topics = nil
			}
			groupDone()
		})
	}
}

func batchedQuery(request *kmsg.OffsetFetchRequest) kmsg.OffsetFetchRequestGroup {
	query := kmsg.OffsetFetchRequestGroup{Group: request.Group, MemberEpoch: -1}
	if request.Topics != nil {
		query.Topics = make([]kmsg.OffsetFetchRequestGroupTopic, len(request.Topics))
	}
	for i, topic := range request.Topics {
		query.Topics[i] = kmsg.OffsetFetchRequestGroupTopic{Topic: topic.Topic, Partitions: topic.Partitions}
	}
	return query
}

func unbatch(request *kmsg.OffsetFetchRequest, response *kmsg.OffsetFetchResponse) {
	only := response.Groups[0]
	if response.ErrorCode = only.ErrorCode; only.ErrorCode != 0 && request.Version < fetchVersionGroupError {
		for _, topic := range request.Topics {
			only.Topics = append(only.Topics, blankAnswers(topic.Topic, topic.Partitions, only.ErrorCode))
		}
	}
	for _, topic := range only.Topics {
		answers := kmsg.OffsetFetchResponseTopic{Topic: topic.Topic}
		for _, partition := range topic.Partitions {
			answers.Partitions = append(answers.Partitions, kmsg.OffsetFetchResponseTopicPartition(partition))
		}
		response.Topics = append(response.Topics, answers)
	}
}

func blankAnswers(topic string, partitions []int32, code int16) kmsg.OffsetFetchResponseGroupTopic {
	answers := kmsg.OffsetFetchResponseGroupTopic{Topic: topic}
	for _, index := range partitions {
		answers.Partitions = append(answers.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition{
			Partition: index, Offset: noOffset, LeaderEpoch: record.NoLeaderEpoch, Metadata: new(""), ErrorCode: code,
		})
	}
	return answers
}

// fetchOffsets takes nil topics to mean all that have offsets.
func (g *group) fetchOffsets(topics []kmsg.OffsetFetchRequestGroupTopic, request *kmsg.OffsetFetchRequest) (all []kmsg.OffsetFetchResponseGroupTopic) {
	byID := request.Version >= fetchVersionByID
	if topics == nil {
		topics = g.committedTopics(byID)
	}
	for _, wanted := range topics {
		answers := blankAnswers(wanted.Topic, wanted.Partitions, 0)
		if topic := g.shard.host.Image.TopicByID(wanted.TopicID); topic != nil {
			answers.Topic = topic.Name
		} else if byID {
			answers = blankAnswers("", wanted.Partitions, kerr.UnknownTopicID.Code)
		}
		answers.TopicID = wanted.TopicID
		for i := range answers.Partitions {
			g.fetchOffset(&answers, &answers.Partitions[i], request.RequireStable)
		}
		all = append(all, answers)
	}
	return all
}

func (g *group) fetchOffset(topic *kmsg.OffsetFetchResponseGroupTopic, answer *kmsg.OffsetFetchResponseGroupTopicPartition, requireStable bool) {
	var noID metadata.TopicID
	partition := assign.Partition{Topic: topic.Topic, Index: answer.Partition}
	switch o, found := g.offsets[partition]; {
	case requireStable && g.undecided(partition) && !defect.FetchIgnoresPending.In(g.shard.host.Process):
		rare.UnstableOffset.Reached(g.shard.host.Process)
		// The last offset may be about to change; who starts from it repeats work (KIP-447).
		answer.ErrorCode = kerr.UnstableOffsetCommit.Code
	case found && (o.TopicID == topic.TopicID || o.TopicID == noID || topic.TopicID == noID):
		answer.Offset, answer.LeaderEpoch, answer.Metadata = o.Offset, o.LeaderEpoch, new(o.Metadata)
	}
}

func (g *group) committedTopics(byID bool) (topics []kmsg.OffsetFetchRequestGroupTopic) {
	for _, partition := range g.committedPartitions() {
		if len(topics) == 0 || topics[len(topics)-1].Topic != partition.Topic {
			topic := kmsg.OffsetFetchRequestGroupTopic{Topic: partition.Topic}
			if byID {
				known := g.shard.host.Image.Topic(partition.Topic)
				if known == nil {
					continue
				}
				topic.TopicID = known.ID
			}
			topics = append(topics, topic)
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, partition.Index)
	}
	return topics
}
