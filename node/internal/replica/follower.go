package replica

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/log"
)

func (p *Partition) nextFetch() kmsg.FetchRequestTopicPartition {
	fetch := kmsg.NewFetchRequestTopicPartition()
	fetch.Partition, fetch.CurrentLeaderEpoch = p.name.Index, p.leaderEpoch
	fetch.FetchOffset, fetch.LastFetchedEpoch = p.log.EndOffset(), p.log.LatestEpoch()
	fetch.LogStartOffset, fetch.PartitionMaxBytes = p.log.StartOffset(), p.manager.host.Config.ReplicaFetchBytesMax
	if p.following != nil && p.following.trusting {
		fetch.LastFetchedEpoch = log.NoEpoch
		if p.has(defect.UnfencedReplicaFetch) {
			fetch.CurrentLeaderEpoch = log.NoEpoch
		}
	}
	return fetch
}

// accept acts on the leader's answer for this partition.
func (f *following) accept(answer *kmsg.FetchResponseTopicPartition) {
	p := f.partition
	f.touch()
	defer p.notify()
	switch {
	case answer.ErrorCode == kerr.OffsetOutOfRange.Code:
		f.outOfRange = true
	case answer.ErrorCode != 0:
		f.backOff()
	case answer.DivergingEpoch.Epoch != log.NoEpoch && p.has(defect.EpochReplyOmitsEpoch):
		f.trusting = f.check(p.log.TruncateTo(min(answer.DivergingEpoch.EndOffset, p.log.EndOffset())))
	case answer.DivergingEpoch.Epoch != log.NoEpoch:
		f.check(p.log.TruncateTo(p.commonEnd(EpochEnd{answer.DivergingEpoch.Epoch, answer.DivergingEpoch.EndOffset})))
	case len(answer.RecordBatches) == 0 || f.check(p.log.AppendAsFollower(answer.RecordBatches)):
		f.trusting = f.trusting || p.has(defect.UnfencedReplicaFetch)
		p.setWatermark(answer.HighWatermark)
		p.log.FollowStart(answer.LogStartOffset)
	}
}

// commonEnd is the furthest that this log can agree with the leader's, given
// where the leader's ends an epoch (KIP-101, KIP-279). If we never had that
// epoch the logs may part earlier still, which the next fetch finds out.
func (p *Partition) commonEnd(leaders EpochEnd) int64 {
	switch epoch, end := p.log.EndOffsetForEpoch(leaders.Epoch); epoch {
	case log.NoEpoch:
		return leaders.Offset
	case leaders.Epoch:
		return min(end, leaders.Offset)
	default:
		rare.UnknownEpochCut.Reached(p.manager.host.Process)
		return end
	}
}

// findRange moves the log back into the range of offsets that the leader has.
func (f *following) findRange(done func()) {
	f.outOfRange = false
	own := f.partition.log
	f.askOffset(latestOffset, done, func(end int64) {
		if end < own.EndOffset() {
			f.check(own.TruncateTo(end))
			f.partition.notify()
			done()
			return
		}
		f.askOffset(earliestOffset, done, func(start int64) {
			if start > own.EndOffset() {
				f.check(own.RestartAt(start))
				f.partition.notify()
			} else {
				f.backOff()
			}
			done()
		})
	})
}

func (f *following) askOffset(timestamp int64, failed func(), answered func(offset int64)) {
	p, host := f.partition, &f.partition.manager.host
	request := &kmsg.ListOffsetsRequest{ReplicaID: host.ID, Topics: []kmsg.ListOffsetsRequestTopic{{
		Topic:      p.name.Topic,
		Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Partition: p.name.Index, CurrentLeaderEpoch: p.leaderEpoch, Timestamp: timestamp}},
	}}}
	wire.Send(f.fetcher.peer, request, host.Config.ReplicaSocketTimeout, func(response *kmsg.ListOffsetsResponse, err error) {
		if err != nil || p.following != f || response.Topics[0].Partitions[0].ErrorCode != 0 {
			f.backOff()
			failed()
			return
		}
		answered(response.Topics[0].Partitions[0].Offset)
	})
}

// check reports whether a write to the log succeeded, and backs off if not.
func (f *following) check(err error) bool {
	if f.partition.manager.refusal(err) != nil {
		f.backOff()
	}
	return err == nil
}

func (f *following) backOff() {
	host := &f.partition.manager.host
	f.retryAt = host.Process.Deadline(max(host.Config.ReplicaFetchBackoff, time.Millisecond))
	f.fetcher.steady = false
}

// touch has the next round look at the partition, even if the fetcher is steady.
func (f *following) touch() {
	if !f.touched {
		f.touched = true
		f.fetcher.touched = append(f.fetcher.touched, f)
	}
}
