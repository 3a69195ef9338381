package broker

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// logDirectory is the name that a broker's one data disk has for clients.
const logDirectory = "/data"

// serveInspection adds the requests with which tools look into a cluster.
func (b *Broker) serveInspection() {
	wire.Handle(b.server, 0, 0, b.describeTopicPartitions)
	wire.Handle(b.server, 1, 5, b.describeLogDirs)
	wire.Handle(b.server, 0, 0, b.describeProducers)
	wire.Handle(b.server, 0, 1, b.listConfigResources)
	wire.Handle(b.server, 0, 1, describeClientQuotas)
	forward[*kmsg.DescribeQuorumRequest](b, 0, 2)
}

func (b *Broker) describeLogDirs(call *wire.Call, request *kmsg.DescribeLogDirsRequest) {
	directory := kmsg.NewDescribeLogDirsResponseDir()
	directory.Dir = logDirectory
	wanted := map[string][]int32{}
	for _, topic := range request.Topics {
		wanted[topic.Topic] = append(wanted[topic.Topic], topic.Partitions...)
	}
	for _, topic := range b.image.Topics() {
		hosted := kmsg.DescribeLogDirsResponseDirTopic{Topic: topic.Name}
		for index := range int32(len(topic.Partitions)) {
			if partition, err := b.replicas.Find(topic, index); err == nil && (request.Topics == nil || slices.Contains(wanted[topic.Name], index)) {
				hosted.Partitions = append(hosted.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: index, Size: partition.Size()})
			}
		}
		if len(hosted.Partitions) > 0 {
			directory.Topics = append(directory.Topics, hosted)
		}
	}
	call.Reply(&kmsg.DescribeLogDirsResponse{Dirs: []kmsg.DescribeLogDirsResponseDir{directory}})
}

// describeProducers is answered by any replica, so that tools can find a transaction that hangs on one alone.
func (b *Broker) describeProducers(call *wire.Call, request *kmsg.DescribeProducersRequest) {
	response := kmsg.NewPtrDescribeProducersResponse()
	for _, wanted := range request.Topics {
		answers := kmsg.DescribeProducersResponseTopic{Topic: wanted.Topic}
		for _, index := range slices.Compact(slices.Sorted(slices.Values(wanted.Partitions))) {
			answers.Partitions = append(answers.Partitions, b.producersOf(b.image.Topic(wanted.Topic), index))
		}
		response.Topics = append(response.Topics, answers)
	}
	call.Reply(response)
}

func (b *Broker) producersOf(topic *metadata.Topic, index int32) kmsg.DescribeProducersResponseTopicPartition {
	partition, err := b.replicas.Find(topic, index)
	answer := kmsg.DescribeProducersResponseTopicPartition{Partition: index, ErrorCode: codeOf(err)}
	if err != nil {
		return answer
	}
	for _, p := range partition.Producers() {
		answer.ActiveProducers = append(answer.ActiveProducers, kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
			ProducerID: p.ID, ProducerEpoch: int32(p.Epoch), LastSequence: p.LastSequence, LastTimestamp: p.LastTimestamp,
			CoordinatorEpoch: p.CoordinatorEpoch, CurrentTxnStartOffset: p.TransactionStart,
		})
	}
	return answer
}

// listConfigResources lists no groups and no metrics subscriptions, since none can be given settings.
// Version 0 asks for the subscriptions alone.
func (b *Broker) listConfigResources(call *wire.Call, request *kmsg.ListConfigResourcesRequest) {
	response := kmsg.NewPtrListConfigResourcesResponse()
	defer call.Reply(response)
	if slices.ContainsFunc(request.ResourceTypes, func(kind int8) bool { return kmsg.ConfigResourceType(kind).String() == "UNKNOWN" }) {
		response.ErrorCode = kerr.UnsupportedVersion.Code
		return
	}
	list := func(kind kmsg.ConfigResourceType, name string) {
		if request.Version > 0 && (len(request.ResourceTypes) == 0 || slices.Contains(request.ResourceTypes, int8(kind))) {
			response.ConfigResources = append(response.ConfigResources, kmsg.ListConfigResourcesResponseConfigResource{Name: name, Type: int8(kind)})
		}
	}
	for _, broker := range b.image.Brokers() {
		list(kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(broker.ID)))
	}
	for _, topic := range b.image.Topics() {
		list(kmsg.ConfigResourceTypeTopic, topic.Name)
	}
}

// describeClientQuotas finds none, since none can be set. Kafka's config tool asks before it describes a user.
func describeClientQuotas(call *wire.Call, _ *kmsg.DescribeClientQuotasRequest) {
	call.Reply(&kmsg.DescribeClientQuotasResponse{Entries: []kmsg.DescribeClientQuotasResponseEntry{}})
}
