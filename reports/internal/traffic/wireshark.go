package traffic

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// wiresharkVersions has the newest version of each API that Wireshark 4.0 decodes.
// It takes a later one for that version, and so calls it malformed.
var wiresharkVersions = map[kmsg.Key]int16{
	kmsg.Produce: 8, kmsg.Fetch: 11, kmsg.ListOffsets: 5, kmsg.Metadata: 9, kmsg.OffsetCommit: 8, kmsg.OffsetFetch: 7,
	kmsg.FindCoordinator: 3, kmsg.JoinGroup: 7, kmsg.Heartbeat: 4, kmsg.LeaveGroup: 4, kmsg.SyncGroup: 5,
	kmsg.DescribeGroups: 5, kmsg.ListGroups: 3, kmsg.ApiVersions: 3, kmsg.CreateTopics: 5, kmsg.DeleteTopics: 4,
	kmsg.DeleteRecords: 1, kmsg.InitProducerID: 3, kmsg.OffsetForLeaderEpoch: 3, kmsg.AddPartitionsToTxn: 1,
	kmsg.AddOffsetsToTxn: 1, kmsg.EndTxn: 1, kmsg.WriteTxnMarkers: 0, kmsg.TxnOffsetCommit: 3, kmsg.DescribeConfigs: 2,
	kmsg.CreatePartitions: 1, kmsg.DeleteGroups: 2, kmsg.ElectLeaders: 2, kmsg.IncrementalAlterConfigs: 1,
	kmsg.AlterPartitionAssignments: 0, kmsg.ListPartitionReassignments: 0,
}

// forWireshark returns a message's frame in a version that Wireshark 4.0 decodes, or nil if there is none.
func (r *Reader) forWireshark(m *Message) []byte {
	version, known := wiresharkVersions[m.Key]
	// In the answer to WriteTxnMarkers it expects a throttle time, which Kafka has never sent.
	if !known || m.Key == kmsg.WriteTxnMarkers && !m.ToListener {
		return nil
	}
	if m.Version <= version {
		return m.frame
	}
	body := m.Decode()
	if body == nil {
		return m.frame
	}
	r.nameTopics(body)
	unbatch(body)
	body.SetVersion(version)
	frame := kbin.AppendInt32(nil, m.CorrelationID)
	if m.ToListener {
		frame = kbin.AppendString(kbin.AppendInt32(kbin.AppendInt16(kbin.AppendInt16(nil, m.Key.Int16()), version), m.CorrelationID), m.Client)
	}
	if m.hasHeaderTags(body) {
		frame = append(frame, 0)
	}
	return body.AppendTo(frame)
}

// nameTopics fills in the names that later versions replace with ids.
func (r *Reader) nameTopics(body Body) {
	switch body := body.(type) {
	case *kmsg.ProduceRequest:
		each(body.Topics, func(t *kmsg.ProduceRequestTopic) { t.Topic = r.Topic(t.Topic, t.TopicID) })
	case *kmsg.ProduceResponse:
		each(body.Topics, func(t *kmsg.ProduceResponseTopic) { t.Topic = r.Topic(t.Topic, t.TopicID) })
	case *kmsg.FetchRequest:
		each(body.Topics, func(t *kmsg.FetchRequestTopic) { t.Topic = r.Topic(t.Topic, t.TopicID) })
		each(body.ForgottenTopics, func(t *kmsg.FetchRequestForgottenTopic) { t.Topic = r.Topic(t.Topic, t.TopicID) })
		body.ReplicaID = max(body.ReplicaID, body.ReplicaState.ID)
	case *kmsg.FetchResponse:
		each(body.Topics, func(t *kmsg.FetchResponseTopic) { t.Topic = r.Topic(t.Topic, t.TopicID) })
	case *kmsg.OffsetCommitRequest:
		each(body.Topics, func(t *kmsg.OffsetCommitRequestTopic) { t.Topic = r.Topic(t.Topic, t.TopicID) })
	case *kmsg.OffsetCommitResponse:
		each(body.Topics, func(t *kmsg.OffsetCommitResponseTopic) { t.Topic = r.Topic(t.Topic, t.TopicID) })
	case *kmsg.OffsetFetchRequest:
		each(body.Groups, func(g *kmsg.OffsetFetchRequestGroup) {
			body.Group = g.Group
			for _, t := range g.Topics {
				body.Topics = append(body.Topics, kmsg.OffsetFetchRequestTopic{Topic: r.Topic(t.Topic, t.TopicID), Partitions: t.Partitions})
			}
		})
	case *kmsg.OffsetFetchResponse:
		each(body.Groups, func(g *kmsg.OffsetFetchResponseGroup) {
			body.ErrorCode = g.ErrorCode
			for _, t := range g.Topics {
				topic := kmsg.OffsetFetchResponseTopic{Topic: r.Topic(t.Topic, t.TopicID)}
				for _, p := range t.Partitions {
					topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
				}
				body.Topics = append(body.Topics, topic)
			}
		})
	}
}

// unbatch moves what later versions hold in a list to where the earlier ones have it.
func unbatch(body Body) {
	switch body := body.(type) {
	case *kmsg.FindCoordinatorRequest:
		each(body.CoordinatorKeys, func(key *string) { body.CoordinatorKey = *key })
	case *kmsg.FindCoordinatorResponse:
		each(body.Coordinators, func(c *kmsg.FindCoordinatorResponseCoordinator) {
			body.ErrorCode, body.NodeID, body.Host, body.Port = c.ErrorCode, c.NodeID, c.Host, c.Port
		})
	case *kmsg.AddPartitionsToTxnRequest:
		each(body.Transactions, func(t *kmsg.AddPartitionsToTxnRequestTransaction) {
			body.TransactionalID, body.ProducerID, body.ProducerEpoch, body.Topics = t.TransactionalID, t.ProducerID, t.ProducerEpoch, nil
			for _, topic := range t.Topics {
				body.Topics = append(body.Topics, kmsg.AddPartitionsToTxnRequestTopic(topic))
			}
		})
	case *kmsg.AddPartitionsToTxnResponse:
		each(body.Transactions, func(t *kmsg.AddPartitionsToTxnResponseTransaction) {
			body.Topics = nil
			for _, topic := range t.Topics {
				results := kmsg.AddPartitionsToTxnResponseTopic{Topic: topic.Topic}
				for _, p := range topic.Partitions {
					results.Partitions = append(results.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition(p))
				}
				body.Topics = append(body.Topics, results)
			}
		})
	}
}

func each[T any](items []T, change func(*T)) {
	for i := range items {
		change(&items[i])
	}
}
