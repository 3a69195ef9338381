package broker

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

const (
	metadataVersionAutoCreateFlag = 4
	metadataVersionByID           = 12
)

// describeMetadata answers from this broker's image, however stale that is.
func (b *Broker) describeMetadata(call *wire.Call, request *kmsg.MetadataRequest) {
	response := kmsg.NewPtrMetadataResponse()
	if request.Version < metadataVersionByID && slices.ContainsFunc(request.Topics, isByID) {
		for _, wanted := range request.Topics {
			refused := kmsg.NewMetadataResponseTopic()
			refused.Topic, refused.TopicID, refused.ErrorCode = cmp.Or(wanted.Topic, new("")), wanted.TopicID, kerr.InvalidRequest.Code
			response.Topics = append(response.Topics, refused)
		}
		call.Reply(response)
		return
	}
	response.ClusterID = &b.image.ClusterID
	for _, broker := range b.image.Brokers() {
		if !broker.Fenced {
			response.Brokers = append(response.Brokers, kmsg.MetadataResponseBroker{
				NodeID: broker.ID, Host: broker.Address.Host, Port: int32(broker.Address.Port), Rack: rackOf(broker),
			})
		}
	}
	response.ControllerID = b.standInForController()
	if request.Topics == nil || request.Version == 0 && len(request.Topics) == 0 {
		for _, topic := range b.image.Topics() {
			response.Topics = append(response.Topics, b.describeTopic(topic))
		}
	}
	create := b.options.Config.AutoCreateTopics && (request.AllowAutoTopicCreation || request.Version < metadataVersionAutoCreateFlag)
	named := map[string]bool{}
	for _, wanted := range request.Topics {
		if isByID(wanted) || !named[*wanted.Topic] {
			response.Topics = append(response.Topics, b.describeWanted(wanted, create))
		}
		if !isByID(wanted) && len(request.Topics) > 1 {
			named[*wanted.Topic] = true
		}
	}
	if request.Version == 0 {
		b.hideOfflineReplicas(response)
	}
	call.Reply(response)
}

// hideOfflineReplicas is for the first clients, which expect to find every replica among the brokers.
func (b *Broker) hideOfflineReplicas(response *kmsg.MetadataResponse) {
	offline := func(id int32) bool { return b.aliveBroker(id) == nil }
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			if p := &topic.Partitions[i]; p.OfflineReplicas != nil {
				p.Replicas, p.ISR = slices.DeleteFunc(slices.Clone(p.Replicas), offline), slices.DeleteFunc(slices.Clone(p.ISR), offline)
				p.ErrorCode = cmp.Or(p.ErrorCode, kerr.ReplicaNotAvailable.Code)
			}
		}
	}
}

func isByID(wanted kmsg.MetadataRequestTopic) bool {
	return wanted.Topic == nil || wanted.TopicID != metadata.TopicID{}
}

// The endpoint types of DescribeCluster (KIP-919).
const (
	brokerEndpoints     = 1
	controllerEndpoints = 2
)

func (b *Broker) describeCluster(call *wire.Call, request *kmsg.DescribeClusterRequest) {
	response := kmsg.NewPtrDescribeClusterResponse()
	switch request.EndpointType {
	case brokerEndpoints:
		response.ClusterID, response.ControllerID = b.image.ClusterID, b.standInForController()
		for _, broker := range b.image.Brokers() {
			if !broker.Fenced || request.IncludeFencedBrokers {
				response.Brokers = append(response.Brokers, kmsg.DescribeClusterResponseBroker{
					NodeID: broker.ID, Host: broker.Address.Host, Port: int32(broker.Address.Port), Rack: rackOf(broker), IsFenced: broker.Fenced,
				})
			}
		}
	case controllerEndpoints:
		response.ErrorCode = kerr.MismatchedEndpointType.Code
	default:
		response.ErrorCode = kerr.UnsupportedEndpointType.Code
	}
	call.Reply(response)
}

// standInForController picks any live broker, or gives -1. Clients cannot
// reach a KRaft controller, and every broker forwards to it.
func (b *Broker) standInForController() int32 {
	if resident, ok := b.controller.(control.Resident); ok {
		return resident.Active()
	}
	alive := slices.DeleteFunc(slices.Clone(b.image.Brokers()), func(broker *metadata.Broker) bool { return broker.Fenced })
	if len(alive) == 0 {
		return -1
	}
	return alive[b.random.Int(len(alive))].ID
}

func (b *Broker) describeWanted(wanted kmsg.MetadataRequestTopic, create bool) kmsg.MetadataResponseTopic {
	byID, name := isByID(wanted), ""
	if !byID {
		name = *wanted.Topic
	}
	if topic := b.findTopic(name, wanted.TopicID, byID); topic != nil {
		return b.describeTopic(topic)
	}
	missing := kmsg.NewMetadataResponseTopic()
	missing.Topic, missing.TopicID, missing.ErrorCode = wanted.Topic, wanted.TopicID, kerr.UnknownTopicOrPartition.Code
	switch {
	case byID:
		missing.ErrorCode = kerr.UnknownTopicID.Code
	case config.CheckTopicName(name) != nil:
		missing.ErrorCode = kerr.InvalidTopicException.Code
	case create:
		b.autoCreate(name)
	}
	return missing
}

func (b *Broker) describeTopic(topic *metadata.Topic) kmsg.MetadataResponseTopic {
	described := kmsg.NewMetadataResponseTopic()
	described.Topic, described.TopicID = &topic.Name, topic.ID
	described.IsInternal = topic.Name == event.OffsetsTopic || topic.Name == event.TransactionsTopic
	described.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(topic.Partitions))
	for i := range topic.Partitions {
		state, answer := &topic.Partitions[i], &described.Partitions[i]
		answer.Partition, answer.Leader, answer.LeaderEpoch = int32(i), state.Leader, state.LeaderEpoch
		answer.Replicas, answer.ISR = state.Replicas, state.ISR
		for _, id := range state.Replicas {
			if b.aliveBroker(id) == nil {
				answer.OfflineReplicas = append(answer.OfflineReplicas, id)
			}
		}
		if state.Leader == metadata.NoLeader || slices.Contains(answer.OfflineReplicas, state.Leader) {
			answer.Leader, answer.ErrorCode = metadata.NoLeader, kerr.LeaderNotAvailable.Code
		}
	}
	return described
}

// autoCreate asks for the topic in the background. The client finds it by asking again.
func (b *Broker) autoCreate(name string) {
	if b.creating[name] {
		return
	}
	b.creating[name] = true
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Version = request.MaxVersion()
	request.Topics = []kmsg.CreateTopicsRequestTopic{b.topicToCreate(name)}
	b.controller.Forward(request, func(kmsg.Response, error) { delete(b.creating, name) })
}
