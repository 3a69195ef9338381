package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/replica"
)

const listOffsetsVersionNotAvailable = 5

// knowsTimestamp reports whether a version of ListOffsets has that time. The special ones count down from -1.
func knowsTimestamp(version int16, timestamp int64) bool {
	since := [...]int16{1, 1, 7, 8, 9, 11}
	return timestamp >= 0 || timestamp >= -int64(len(since)) && version >= since[-1-timestamp]
}

func (b *Broker) listOffsets(call *wire.Call, request *kmsg.ListOffsetsRequest) {
	response := kmsg.NewPtrListOffsetsResponse()
	reader := replica.Reader{ReplicaID: request.ReplicaID, ReadCommitted: request.IsolationLevel == isolationReadCommitted}
	for _, queries := range request.Topics {
		answers := kmsg.ListOffsetsResponseTopic{Topic: queries.Topic}
		asked := map[int32]int{}
		for _, query := range queries.Partitions {
			asked[query.Partition]++
		}
		for _, query := range queries.Partitions {
			if asked[query.Partition] == 0 { // one refusal stands for all mentions
				continue
			}
			found := log.TimedOffset{Offset: -1, Timestamp: -1, Epoch: log.NoEpoch}
			partition, err := b.replicas.Find(b.image.Topic(queries.Topic), query.Partition)
			switch {
			case asked[query.Partition] > 1:
				err, asked[query.Partition] = kerr.InvalidRequest, 0
			case err == kerr.UnknownTopicOrPartition:
			case !knowsTimestamp(request.Version, query.Timestamp):
				err = kerr.UnsupportedVersion
			case err == nil:
				found, err = partition.ListOffset(reader, query.Timestamp, query.CurrentLeaderEpoch)
			}
			if err == kerr.OffsetNotAvailable && request.Version < listOffsetsVersionNotAvailable {
				err = kerr.LeaderNotAvailable
			}
			answers.Partitions = append(answers.Partitions, kmsg.ListOffsetsResponseTopicPartition{
				Partition: query.Partition, ErrorCode: codeOf(err), Offset: found.Offset, Timestamp: found.Timestamp, LeaderEpoch: found.Epoch,
			})
		}
		response.Topics = append(response.Topics, answers)
	}
	call.Reply(response)
}

func (b *Broker) offsetForLeaderEpoch(call *wire.Call, request *kmsg.OffsetForLeaderEpochRequest) {
	response := kmsg.NewPtrOffsetForLeaderEpochResponse()
	for _, queries := range request.Topics {
		answers := kmsg.OffsetForLeaderEpochResponseTopic{Topic: queries.Topic}
		for _, query := range queries.Partitions {
			end := replica.EpochEnd{Epoch: log.NoEpoch, Offset: -1}
			partition, err := b.replicas.Find(b.image.Topic(queries.Topic), query.Partition)
			if err == nil {
				end, err = partition.EndOfEpoch(query.LeaderEpoch, query.CurrentLeaderEpoch)
			}
			answers.Partitions = append(answers.Partitions, kmsg.OffsetForLeaderEpochResponseTopicPartition{
				Partition: query.Partition, ErrorCode: codeOf(err), LeaderEpoch: end.Epoch, EndOffset: end.Offset,
			})
		}
		response.Topics = append(response.Topics, answers)
	}
	call.Reply(response)
}
