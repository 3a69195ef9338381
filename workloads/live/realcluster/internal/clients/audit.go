package clients

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

const (
	// monitorGap is the average time between two of the operator's questions.
	monitorGap = 250 * time.Millisecond
	// answerTimeMax is how long the operator waits for an answer.
	answerTimeMax = 5 * time.Second
	// latestOffset is the timestamp that asks for the end of a log.
	latestOffset = -1
)

// endOffset asks for a partition's high watermark or last stable offset, and reports whether it got an answer.
func (r *Rig) endOffset(id history.PartitionID, isolation config.Isolation) (int64, bool) {
	question := kmsg.NewListOffsetsRequestTopicPartition()
	question.Partition, question.Timestamp = r.partitions[id].Index, latestOffset
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = int8(isolation)
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: r.partitions[id].Topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{question}}}

	ctx, cancel := context.WithTimeout(r.ctx, answerTimeMax)
	defer cancel()
	invoked := r.now()
	response, err := request.RequestWith(ctx, r.monitor)
	if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 || response.Topics[0].Partitions[0].ErrorCode != 0 {
		r.monitor.ForceMetadataRefresh()
		return 0, false
	}
	answer := response.Topics[0].Partitions[0]
	r.Record(func(recorder *history.Recorder) {
		if isolation == config.ReadCommitted {
			recorder.StableOffset(r.monitor.id, invoked, id, answer.Offset, answer.LeaderEpoch)
		} else {
			recorder.EndOffset(r.monitor.id, invoked, id, answer.Offset, answer.LeaderEpoch)
		}
	})
	return answer.Offset, true
}

// watchEnds asks for end offsets at random until the end. It does not block.
func (r *Rig) watchEnds(end time.Duration) {
	partitions := r.allPartitions()
	r.keepAsking("end offsets", end, func(random *sim.Rand) { r.endOffset(sim.Pick(random, partitions), config.ReadUncommitted) })
}

func (r *Rig) keepAsking(about string, end time.Duration, ask func(*sim.Rand)) {
	r.tasks.Go(func() {
		for random := sim.NewRand(r.Seed, about); Sleep(r.ctx, random.Between(0, 2*monitorGap)) && r.Elapsed() < end; {
			ask(random)
		}
	})
}

// findEnds returns the ends of the partitions that told theirs by the deadline.
func (r *Rig) findEnds(partitions []history.PartitionID, deadline time.Duration) (ends []history.Offset) {
	open := slices.Clone(partitions)
	r.await(deadline, func() bool {
		open = slices.DeleteFunc(open, func(id history.PartitionID) bool {
			offset, answered := r.endOffset(id, config.ReadUncommitted)
			if answered {
				ends = append(ends, history.Offset{Partition: id, Offset: offset})
			}
			return answered || r.Elapsed() >= deadline
		})
		return len(open) == 0
	})
	return ends
}

// awaitStable expects every transaction to end, so that the last stable offsets reach the high watermarks.
func (r *Rig) awaitStable(deadline time.Duration) {
	deadline = max(deadline, r.Elapsed()) + r.timeToAbort()
	for _, end := range r.findEnds(r.allPartitions(), deadline) {
		r.Record(func(recorder *history.Recorder) { recorder.ExpectStableOffset(end.Partition, end.Offset, deadline) })
		r.await(deadline, func() bool {
			stable, answered := r.endOffset(end.Partition, config.ReadCommitted)
			return answered && stable >= end.Offset
		})
	}
}

// follower is whoever must get to the ends of the logs too.
type follower interface {
	// catchUp reports whether it did by the deadline.
	catchUp(ends []history.Offset, deadline time.Duration) bool
}

// readAll is the final read, by a fresh consumer.
func (r *Rig) readAll(deadline time.Duration, followers ...follower) {
	settings := config.DefaultConsumer()
	settings.Isolation, settings.OffsetReset = config.ReadCommitted, config.ResetEarliest
	final, partitions := newReader(r, "the final read", settings, nil), r.allPartitions()
	final.assign(partitions)
	reads := map[history.PartitionID]history.FinalRead{}
	r.Record(func(recorder *history.Recorder) {
		for _, id := range partitions {
			reads[id] = recorder.FinalRead(final.id, id, deadline)
		}
	})
	// A partition without a leader must not take all the time.
	ends := r.findEnds(partitions, (r.Elapsed()+deadline)/2)
	for open := slices.Clone(ends); len(open) > 0 && r.ctx.Err() == nil && r.Elapsed() < deadline; {
		final.poll(pollTimeout)
		open = slices.DeleteFunc(open, func(end history.Offset) bool {
			reached := final.reached(end)
			if reached {
				r.Record(func(recorder *history.Recorder) { recorder.FinalReadOK(reads[end.Partition], end.Offset) })
			}
			return reached
		})
	}
	complete := len(ends) == len(partitions) && final.reached(ends...)
	for _, f := range followers {
		complete = f.catchUp(ends, deadline) && complete
	}
	if !complete {
		r.sitOut(deadline)
	}
}
