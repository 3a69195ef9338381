package broker

import (
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/coordinator"
)

const (
	coordinatorTypeGroup       = 0
	coordinatorTypeTransaction = 1

	findCoordinatorVersionBatched = 4
)

func (b *Broker) findCoordinator(call *wire.Call, request *kmsg.FindCoordinatorRequest) {
	response := &kmsg.FindCoordinatorResponse{}
	if request.Version < findCoordinatorVersionBatched {
		only := b.locate(request.CoordinatorType, request.CoordinatorKey)
		response.ErrorCode, response.NodeID, response.Host, response.Port = only.ErrorCode, only.NodeID, only.Host, only.Port
	}
	for _, key := range request.CoordinatorKeys {
		response.Coordinators = append(response.Coordinators, b.locate(request.CoordinatorType, key))
	}
	call.Reply(response)
}

// locate names the leader of a key's partition. The first search creates the topic.
func (b *Broker) locate(kind int8, key string) kmsg.FindCoordinatorResponseCoordinator {
	found := kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: -1, Port: -1, ErrorCode: kerr.CoordinatorNotAvailable.Code}
	var name string
	switch kind {
	case coordinatorTypeGroup:
		name = event.OffsetsTopic
	case coordinatorTypeTransaction:
		name = event.TransactionsTopic
	default:
		found.ErrorCode = kerr.InvalidRequest.Code
		return found
	}
	topic := b.image.Topic(name)
	if topic == nil {
		b.autoCreate(name)
	} else if leader := b.aliveBroker(topic.Partitions[coordinator.PartitionFor(key, len(topic.Partitions))].Leader); leader != nil {
		found.NodeID, found.Host, found.Port, found.ErrorCode = leader.ID, leader.Address.Host, int32(leader.Address.Port), 0
	}
	return found
}

// topicToCreate describes a topic that is created on demand. The internal ones have settings of their own.
func (b *Broker) topicToCreate(name string) kmsg.CreateTopicsRequestTopic {
	settings := &b.options.Config
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: settings.NumPartitions, ReplicationFactor: settings.DefaultReplicationFactor}
	set := func(setting, value string) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: setting, Value: &value})
	}
	switch name {
	case event.OffsetsTopic:
		topic.NumPartitions, topic.ReplicationFactor = settings.Groups.TopicPartitions, settings.Groups.TopicReplicationFactor
		set("cleanup.policy", "compact")
		set("compression.type", "producer")
		set("segment.bytes", strconv.Itoa(int(settings.Groups.TopicSegmentBytes)))
	case event.TransactionsTopic:
		topic.NumPartitions, topic.ReplicationFactor = settings.Transactions.TopicPartitions, settings.Transactions.TopicReplicationFactor
		set("cleanup.policy", "compact")
		set("compression.type", "uncompressed")
		set("segment.bytes", strconv.Itoa(int(settings.Transactions.TopicSegmentBytes)))
		set("min.insync.replicas", strconv.Itoa(int(settings.Transactions.TopicMinInsyncReplicas)))
		set("unclean.leader.election.enable", "false")
	}
	return topic
}
