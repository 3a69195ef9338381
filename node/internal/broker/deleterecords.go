package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
)

// deleteRecords answers when the live replicas of every partition have raised their
// start offsets, or when its time is up.
func (b *Broker) deleteRecords(call *wire.Call, request *kmsg.DeleteRecordsRequest) {
	response := &kmsg.DeleteRecordsResponse{Topics: make([]kmsg.DeleteRecordsResponseTopic, len(request.Topics))}
	timeout := b.process.After(max(millis(request.TimeoutMillis), 0), func() { call.Reply(response) })
	waiting := 1
	partitionDone := func() {
		if waiting--; waiting == 0 && timeout.Pending() {
			timeout.Stop()
			call.Reply(response)
		}
	}
	for i, topic := range request.Topics {
		answers := make([]kmsg.DeleteRecordsResponseTopicPartition, len(topic.Partitions))
		response.Topics[i] = kmsg.DeleteRecordsResponseTopic{Topic: topic.Topic, Partitions: answers}
		for j, wanted := range topic.Partitions {
			answers[j] = kmsg.DeleteRecordsResponseTopicPartition{Partition: wanted.Partition, LowWatermark: -1, ErrorCode: kerr.RequestTimedOut.Code}
			waiting++
			b.deleteBefore(topic.Topic, wanted.Partition, wanted.Offset, func(lowWatermark int64, err *kerr.Error) {
				answers[j].LowWatermark, answers[j].ErrorCode = lowWatermark, codeOf(err)
				partitionDone()
			})
		}
	}
	partitionDone()
}

func (b *Broker) deleteBefore(topic string, index int32, offset int64, done func(lowWatermark int64, err *kerr.Error)) {
	switch partition, err := b.replicas.Find(b.image.Topic(topic), index); {
	case err != kerr.UnknownTopicOrPartition && (topic == event.OffsetsTopic || topic == event.TransactionsTopic):
		done(-1, kerr.InvalidTopicException)
	case err != nil:
		done(-1, err)
	default:
		partition.DeleteBefore(offset, done)
	}
}
