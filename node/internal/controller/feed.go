package controller

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// feed serves the committed metadata log to brokers.
type feed struct {
	controller  *Controller
	snapshot    []byte
	startOffset int64          // where the snapshot ends
	batches     []record.Batch // from startOffset on

	parked   []fetch // all at the end of the log
	timer    *sim.Timer
	response kmsg.FetchResponse // reused
}

type fetch struct {
	call     *wire.Call
	offset   int64
	bytesMax int
	deadline time.Duration
}

func newFeed(c *Controller) *feed {
	f := &feed{controller: c}
	f.timer = c.process.NewTimer(func() { f.release(c.process.Now()) })
	f.response.Topics = []kmsg.FetchResponseTopic{{
		Topic: metadata.LogTopic, TopicID: metadata.LogTopicID(), Partitions: make([]kmsg.FetchResponseTopicPartition, 1),
	}}
	wire.Handle(c.server, 13, 17, f.serveFetch)
	wire.Handle(c.server, 0, 1, f.serveSnapshot)
	return f
}

func (f *feed) publish(batch record.Batch) {
	f.batches = append(f.batches, batch)
	f.release(sim.Never)
}

func (f *feed) restartFrom(snapshot []byte) {
	f.snapshot, f.startOffset, f.batches = snapshot, f.controller.image.NextOffset, nil
}

func (f *feed) serveFetch(call *wire.Call, request *kmsg.FetchRequest) {
	topics := request.Topics
	if len(topics) != 1 || topics[0].TopicID != metadata.LogTopicID() || len(topics[0].Partitions) != 1 || topics[0].Partitions[0].Partition != 0 {
		call.Reply(&kmsg.FetchResponse{ErrorCode: kerr.InvalidRequest.Code})
		return
	}
	c := f.controller
	wanted := fetch{
		call: call, offset: topics[0].Partitions[0].FetchOffset, bytesMax: int(request.MaxBytes),
		deadline: c.process.Deadline(time.Duration(request.MaxWaitMillis) * time.Millisecond),
	}
	if !c.Active() || wanted.offset != c.image.NextOffset {
		f.answer(wanted)
		return
	}
	f.parked = append(f.parked, wanted)
	f.timer.FireBy(wanted.deadline)
}

// release answers the parked fetches that are due by the instant.
func (f *feed) release(instant time.Duration) {
	f.timer.Stop()
	f.parked = slices.DeleteFunc(f.parked, func(parked fetch) bool {
		if parked.deadline > instant {
			f.timer.FireBy(parked.deadline)
			return false
		}
		f.answer(parked)
		return true
	})
}

func (f *feed) answer(wanted fetch) {
	c, result := f.controller, &f.response.Topics[0].Partitions[0]
	*result = kmsg.NewFetchResponseTopicPartition()
	result.HighWatermark, result.LogStartOffset = c.image.NextOffset, f.startOffset
	switch {
	case !c.Active():
		leader, term := c.quorum.Leader()
		result.ErrorCode = kerr.NotLeaderForPartition.Code
		result.CurrentLeader.LeaderID, result.CurrentLeader.LeaderEpoch = leader, int32(term)
	case wanted.offset < 0 || wanted.offset > c.image.NextOffset:
		result.ErrorCode = kerr.OffsetOutOfRange.Code
	case wanted.offset < f.startOffset:
		result.SnapshotID.EndOffset, result.SnapshotID.Epoch = f.startOffset, 0
	default:
		result.RecordBatches = f.read(wanted.offset, wanted.bytesMax)
	}
	wanted.call.Reply(&f.response)
}

// read returns whole batches from the offset on, and at least one if there is any.
func (f *feed) read(offset int64, bytesMax int) (data []byte) {
	first, _ := slices.BinarySearchFunc(f.batches, offset, func(b record.Batch, offset int64) int { return cmp.Compare(b.LastOffset(), offset) })
	for _, batch := range f.batches[first:] {
		if len(data) > 0 && len(data)+len(batch) > bytesMax {
			break
		}
		data = append(data, batch...)
	}
	return data
}

func (f *feed) serveSnapshot(call *wire.Call, request *kmsg.FetchSnapshotRequest) {
	topics := request.Topics
	if len(topics) != 1 || topics[0].Topic != metadata.LogTopic || len(topics[0].Partitions) != 1 {
		call.Reply(&kmsg.FetchSnapshotResponse{ErrorCode: kerr.InvalidRequest.Code})
		return
	}
	wanted, size := &topics[0].Partitions[0], int64(len(f.snapshot))
	result := kmsg.NewFetchSnapshotResponseTopicPartition()
	switch {
	case !f.controller.Active():
		result.ErrorCode = kerr.NotLeaderForPartition.Code
	case wanted.SnapshotID.EndOffset != f.startOffset:
		result.ErrorCode = kerr.SnapshotNotFound.Code
	case wanted.Position < 0 || wanted.Position >= size:
		result.ErrorCode = kerr.PositionOutOfRange.Code
	default:
		result.SnapshotID.EndOffset, result.Size, result.Position = f.startOffset, size, wanted.Position
		result.Bytes = f.snapshot[wanted.Position:min(size, wanted.Position+int64(max(request.MaxBytes, 1)))]
	}
	call.Reply(&kmsg.FetchSnapshotResponse{Topics: []kmsg.FetchSnapshotResponseTopic{{
		Topic: metadata.LogTopic, Partitions: []kmsg.FetchSnapshotResponseTopicPartition{result},
	}}})
}
