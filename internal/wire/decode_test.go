package wire

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

// message is what requests and responses have in common.
type message interface {
	Key() int16
	GetVersion() int16
	AppendTo([]byte) []byte
	ReadFrom([]byte) error
}

func few[T any](t *rapid.T, item func() T) []T {
	var items []T
	for range rapid.IntRange(0, 3).Draw(t, "count") {
		items = append(items, item())
	}
	return items
}

func draw[T any](t *rapid.T) T { return rapid.Make[T]().Draw(t, "field") }

func rarely(t *rapid.T) bool { return rapid.IntRange(0, 15).Draw(t, "rarely") == 9 }

func drawProduceRequest(t *rapid.T) message {
	return &kmsg.ProduceRequest{
		Version: 13, TransactionID: draw[*string](t), Acks: draw[int16](t), TimeoutMillis: draw[int32](t),
		Topics: few(t, func() kmsg.ProduceRequestTopic {
			return kmsg.ProduceRequestTopic{TopicID: draw[[16]byte](t), Partitions: few(t, func() kmsg.ProduceRequestTopicPartition {
				return kmsg.ProduceRequestTopicPartition{Partition: draw[int32](t), Records: draw[[]byte](t)}
			})}
		}),
	}
}

func drawProduceResponse(t *rapid.T) message {
	return &kmsg.ProduceResponse{Version: 13, ThrottleMillis: draw[int32](t), Topics: few(t, func() kmsg.ProduceResponseTopic {
		return kmsg.ProduceResponseTopic{TopicID: draw[[16]byte](t), Partitions: few(t, func() kmsg.ProduceResponseTopicPartition {
			p := kmsg.NewProduceResponseTopicPartition()
			p.Partition, p.ErrorCode, p.BaseOffset = draw[int32](t), draw[int16](t), draw[int64](t)
			p.LogAppendTime, p.LogStartOffset = draw[int64](t), draw[int64](t)
			if rarely(t) {
				p.CurrentLeader.LeaderID, p.ErrorMessage = draw[int32](t), draw[*string](t)
			}
			return p
		})}
	})}
}

func drawFetchRequest(t *rapid.T) message {
	r := kmsg.NewPtrFetchRequest()
	r.Version, r.Rack, r.IsolationLevel = rapid.Int16Range(14, 18).Draw(t, "version"), draw[string](t), draw[int8](t)
	r.MaxWaitMillis, r.MinBytes, r.MaxBytes, r.SessionID, r.SessionEpoch = draw[int32](t), draw[int32](t), draw[int32](t), draw[int32](t), draw[int32](t)
	if draw[bool](t) {
		r.ReplicaState.ID, r.ReplicaState.Epoch = draw[int32](t), draw[int64](t)
	}
	if rarely(t) {
		r.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Partitions: []int32{1}}}
	}
	r.Topics = few(t, func() kmsg.FetchRequestTopic {
		return kmsg.FetchRequestTopic{TopicID: draw[[16]byte](t), Partitions: few(t, func() kmsg.FetchRequestTopicPartition {
			p := kmsg.NewFetchRequestTopicPartition()
			p.Partition, p.CurrentLeaderEpoch, p.FetchOffset = draw[int32](t), draw[int32](t), draw[int64](t)
			p.LastFetchedEpoch, p.LogStartOffset, p.PartitionMaxBytes = draw[int32](t), draw[int64](t), draw[int32](t)
			if rarely(t) {
				p.HighWatermark = draw[int64](t)
			}
			return p
		})}
	})
	return r
}

func drawFetchResponse(t *rapid.T) message {
	return &kmsg.FetchResponse{
		Version: rapid.Int16Range(14, 18).Draw(t, "version"), ThrottleMillis: draw[int32](t), ErrorCode: draw[int16](t), SessionID: draw[int32](t),
		Topics: few(t, func() kmsg.FetchResponseTopic {
			return kmsg.FetchResponseTopic{TopicID: draw[[16]byte](t), Partitions: few(t, func() kmsg.FetchResponseTopicPartition {
				p := kmsg.NewFetchResponseTopicPartition()
				p.Partition, p.ErrorCode, p.PreferredReadReplica, p.RecordBatches = draw[int32](t), draw[int16](t), draw[int32](t), draw[[]byte](t)
				p.HighWatermark, p.LastStableOffset, p.LogStartOffset = draw[int64](t), draw[int64](t), draw[int64](t)
				p.AbortedTransactions = few(t, func() kmsg.FetchResponseTopicPartitionAbortedTransaction {
					return kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: draw[int64](t), FirstOffset: draw[int64](t)}
				})
				if rarely(t) {
					p.DivergingEpoch.Epoch = draw[int32](t)
				}
				return p
			})}
		}),
	}
}

// One decoder reads a run of messages, some of them damaged, so that anything
// left over from an earlier one would show.
func TestDirectPathAgreesWithKmsg(t *testing.T) {
	generators := []func(*rapid.T) message{drawProduceRequest, drawProduceResponse, drawFetchRequest, drawFetchResponse}
	rapid.Check(t, func(t *rapid.T) {
		var d decoder
		generate := generators[rapid.IntRange(0, len(generators)-1).Draw(t, "kind")]
		for range 5 {
			sent := generate(t)
			data := sent.AppendTo([]byte{noTags})
			if at := rapid.IntRange(1, 4*len(data)).Draw(t, "damage"); at < len(data) {
				data[at] = draw[byte](t)
			} else if rarely(t) {
				data = data[:1+at%(len(data)-1)]
			}
			var want, got message
			if _, isRequest := sent.(kmsg.Request); isRequest {
				request := kmsg.RequestForKey(sent.Key())
				request.SetVersion(sent.GetVersion())
				want, got = request, d.request(sent.Key(), sent.GetVersion(), data)
			} else {
				response := kmsg.ResponseForKey(sent.Key())
				response.SetVersion(sent.GetVersion())
				want, got = response, d.response(sent.Key(), sent.GetVersion(), data)
			}
			if want.ReadFrom(data[1:]) != nil {
				require.Nil(t, got)
				continue
			}
			require.NotNil(t, got)
			require.Equal(t, canonical(want), canonical(got))
		}
	})
}

// canonical encodes a message with null for an empty list of aborted transactions, which means the same.
func canonical(m message) []byte {
	if response, ok := m.(*kmsg.FetchResponse); ok {
		for _, topic := range response.Topics {
			for i := range topic.Partitions {
				if len(topic.Partitions[i].AbortedTransactions) == 0 {
					topic.Partitions[i].AbortedTransactions = nil
				}
			}
		}
	}
	return m.AppendTo(nil)
}

func TestPlainFetchDecodesWithoutAllocating(t *testing.T) {
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.ReplicaState.ID = 18, 2
	request.Topics = []kmsg.FetchRequestTopic{{Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}}}
	data := request.AppendTo([]byte{noTags})
	var d decoder
	require.Zero(t, testing.AllocsPerRun(10, func() { d.request(request.Key(), request.Version, data) }))
}
