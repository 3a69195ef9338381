package tap_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads"
)

func batchOf(millis int64, values ...string) record.Batch {
	var builder record.Builder
	for _, value := range values {
		builder.Append(record.Record{Timestamp: millis, Key: []byte("key"), Value: []byte(value)})
	}
	return builder.Build()
}

func produce(acks int16, batch record.Batch) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: 9, Acks: acks, TimeoutMillis: 1000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}},
	}}
}

func fetch(offset int64) *kmsg.FetchRequest {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.FetchOffset, asked.PartitionMaxBytes = offset, 1<<20
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.ReplicaID = 11, -1
	request.Topics = []kmsg.FetchRequestTopic{{Topic: "orders", Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	return request
}

// sendAndGiveUp has a request written although its client never hears of it.
func (r *rig) sendAndGiveUp(request kmsg.Request) {
	c := r.leader("orders")
	c.send(encode(request))
	c.close()
	r.World.RunFor(time.Second)
}

func kindsOf(result workloads.Result) (kinds []string) {
	for _, finding := range result.Findings {
		kinds = append(kinds, finding.Kind)
	}
	return kinds
}

func TestARetryIsADuplicateOnlyWithoutAProducerID(t *testing.T) {
	for producerID, want := range map[int64][]string{record.NoProducerID: {"duplicate"}, 5: nil} {
		r, batch := newRig(t, 100), batchOf(1, "a", "b")
		if producerID != record.NoProducerID {
			batch.SetProducer(producerID, 0, 0)
		}
		r.sendAndGiveUp(produce(-1, batch))
		require.NotNil(t, r.leader("orders").ask(produce(-1, batch)))
		result := r.judge()
		assert.Equal(t, 2, result.Records.Acked)
		require.Equal(t, want, kindsOf(result))
		if want != nil {
			assert.Equal(t, []string{"producer.enable.idempotence=true"}, result.Findings[0].Advice)
		}
	}
}

func TestEqualRecordsAreNoDuplicates(t *testing.T) {
	r := newRig(t, 100)
	c := r.leader("orders")
	c.send(encode(produce(0, batchOf(1, "same", "same"))))
	c.ask(produce(-1, batchOf(1, "same", "same")))
	c.ask(produce(-1, batchOf(1, "same", "same")))
	r.sendAndGiveUp(produce(-1, batchOf(2, "same")))
	c.ask(fetch(5))
	c.ask(fetch(1))
	result := r.judge()
	assert.Empty(t, result.Findings)
	assert.Equal(t, workloads.Records{Acked: 6, Unknown: 1, Read: 2 + 6 + 7}, result.Records)
}

func TestAFullHistoryInventsNothing(t *testing.T) {
	r := newRig(t, 3)
	c := r.leader("orders")
	r.sendAndGiveUp(produce(-1, batchOf(0, "same")))
	for millis := range int64(5) {
		c.ask(produce(-1, batchOf(millis, "same", "other")))
		c.ask(fetch(0))
	}
	result := r.judge()
	assert.True(t, r.tap.Partial())
	assert.Empty(t, result.Findings)
	assert.Equal(t, workloads.Records{Acked: 2, Unknown: 1, Read: 6}, result.Records)
}

func TestCompactionAndRetentionLoseNothing(t *testing.T) {
	for _, policy := range []string{"compact", "delete"} {
		r := newRig(t, 100, "topic.cleanup.policy="+policy, "topic.segment.ms=1000", "topic.retention.ms=1000", "topic.min.cleanable.dirty.ratio=0")
		for range 4 {
			r.leader("orders").ask(produce(-1, batchOf(r.Outside.WallMillis(), "old", "new")))
			r.World.RunFor(2 * time.Minute)
		}
		result := r.judge()
		assert.Empty(t, result.Findings, policy)
		assert.Equal(t, 8, result.Records.Acked)
		assert.Less(t, result.Records.Read, 8, policy)
	}
}

// rewrite returns a tamper function that changes a decoded answer.
func rewrite[Response kmsg.Response](t *testing.T, response Response, change func(Response)) func([]byte) []byte {
	return func(frame []byte) []byte {
		require.NoError(t, response.ReadFrom(frame[4:]))
		change(response)
		return response.AppendTo(frame[:4:4])
	}
}

func TestWrongAnswersAreCaught(t *testing.T) {
	r := newRig(t, 100)
	r.createInternalTopics()
	c := r.leader("orders")
	first := batchOf(1, "first")
	c.ask(produce(-1, first))
	c.ask(produce(-1, batchOf(1, "second")))
	c.tamper = rewrite(t, &kmsg.FetchResponse{Version: 11}, func(response *kmsg.FetchResponse) {
		answer := &response.Topics[0].Partitions[0]
		answer.RecordBatches = answer.RecordBatches[len(first):]
	})
	c.ask(fetch(0))

	c = r.leader(event.OffsetsTopic)
	c.ask(&kmsg.OffsetCommitRequest{Version: 5, Group: "group", Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{
		{Topic: "orders", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 2}}},
	}})
	c.tamper = rewrite(t, &kmsg.OffsetFetchResponse{Version: 5}, func(response *kmsg.OffsetFetchResponse) {
		response.Topics[0].Partitions[0].Offset = -1
	})
	c.ask(&kmsg.OffsetFetchRequest{Version: 5, Group: "group"})
	assert.Equal(t, []string{"poll-skip", "committed-offset-lost"}, kindsOf(r.judge()))
}
