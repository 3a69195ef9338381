package broker

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// partitionsPerPageMax is Kafka's max.request.partition.size.limit.
const partitionsPerPageMax = 2000

// describeTopicPartitions answers a page at a time, in the order of the topics' names.
func (b *Broker) describeTopicPartitions(call *wire.Call, request *kmsg.DescribeTopicPartitionsRequest) {
	response := kmsg.NewPtrDescribeTopicPartitionsResponse()
	defer call.Reply(response)
	var cursor kmsg.DescribeTopicPartitionsRequestCursor
	if request.Cursor != nil {
		cursor = *request.Cursor
	}
	names := b.namesToDescribe(request)
	if cursor.Partition < 0 || request.Cursor != nil && len(request.Topics) > 0 && !slices.Contains(names, cursor.Topic) {
		for _, wanted := range request.Topics {
			response.Topics = append(response.Topics, refusedTopic(wanted.Topic, kerr.InvalidRequest))
		}
		return
	}
	room := max(1, min(request.ResponsePartitionLimit, partitionsPerPageMax))
	for _, name := range names {
		var first int32
		if name == cursor.Topic {
			first = cursor.Partition
		}
		switch topic := b.image.Topic(name); {
		case name < cursor.Topic:
		case room == 0:
			response.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name}
			return
		case config.CheckTopicName(name) != nil:
			response.Topics = append(response.Topics, refusedTopic(name, kerr.InvalidTopicException))
		case topic == nil:
			response.Topics = append(response.Topics, refusedTopic(name, kerr.UnknownTopicOrPartition))
		default:
			page := b.describePartitions(topic, first, room)
			response.Topics, room = append(response.Topics, page), room-int32(len(page.Partitions))
			if next := first + int32(len(page.Partitions)); topic.Partition(next) != nil {
				response.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name, Partition: next}
				return
			}
		}
	}
}

func (b *Broker) namesToDescribe(request *kmsg.DescribeTopicPartitionsRequest) (names []string) {
	for _, wanted := range request.Topics {
		names = append(names, wanted.Topic)
	}
	if len(names) == 0 {
		for _, topic := range b.image.Topics() {
			names = append(names, topic.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func refusedTopic(name string, cause *kerr.Error) kmsg.DescribeTopicPartitionsResponseTopic {
	refused := kmsg.NewDescribeTopicPartitionsResponseTopic()
	refused.Topic, refused.ErrorCode = &name, cause.Code
	return refused
}

func (b *Broker) describePartitions(topic *metadata.Topic, first, countMax int32) kmsg.DescribeTopicPartitionsResponseTopic {
	described := kmsg.NewDescribeTopicPartitionsResponseTopic()
	described.Topic, described.TopicID, described.IsInternal = &topic.Name, topic.ID, event.Partition{Topic: topic.Name}.IsInternal()
	for index := first; index-first < countMax && topic.Partition(index) != nil; index++ {
		state := topic.Partition(index)
		answer := kmsg.DescribeTopicPartitionsResponseTopicPartition{
			Partition: index, LeaderID: state.Leader, LeaderEpoch: state.LeaderEpoch, Replicas: state.Replicas, ISR: state.ISR,
			EligibleLeaderReplicas: append([]int32{}, state.ELR...), LastKnownELR: append([]int32{}, state.LastKnownELR...),
			OfflineReplicas: slices.DeleteFunc(slices.Clone(state.Replicas), func(id int32) bool { return b.aliveBroker(id) != nil }),
		}
		if b.aliveBroker(state.Leader) == nil {
			answer.LeaderID = metadata.NoLeader
		}
		described.Partitions = append(described.Partitions, answer)
	}
	return described
}
