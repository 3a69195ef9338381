package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
)

// produceVersionStorageError is the first whose clients know KAFKA_STORAGE_ERROR.
const produceVersionStorageError = 4

// refuseWhenFull turns a Produce request away while there is no room for more data.
func (b *Broker) refuseWhenFull(call *wire.Call, request kmsg.Request) (refused bool) {
	produce, ok := request.(*kmsg.ProduceRequest)
	if !ok || !b.options.Full() {
		return false
	}
	if produce.Acks == 0 {
		call.Hangup()
		return true
	}
	cause := kerr.KafkaStorageError
	if produce.Version < produceVersionStorageError {
		cause = kerr.NotLeaderForPartition
	}
	response := kmsg.NewPtrProduceResponse()
	for _, batches := range produce.Topics {
		answers := kmsg.ProduceResponseTopic{Topic: batches.Topic, TopicID: batches.TopicID}
		for _, batch := range batches.Partitions {
			answer := kmsg.NewProduceResponseTopicPartition()
			answer.Partition, answer.ErrorCode, answer.BaseOffset = batch.Partition, cause.Code, -1
			answer.ErrorMessage = new("kafsim holds as much data as its --memory allows.")
			answers.Partitions = append(answers.Partitions, answer)
		}
		response.Topics = append(response.Topics, answers)
	}
	call.Reply(response)
	return true
}
