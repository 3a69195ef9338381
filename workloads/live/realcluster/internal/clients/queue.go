package clients

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
)

// queue uses Kafka as a queue: producers offer records, and each consumer reads them all.
type queue struct {
	*feed
	tail *tail
}

func newQueue(rig *Rig) *queue { return &queue{feed: newFeed(rig, rig.Scenario.Topics)} }

func (q *queue) Prepare(deadline time.Duration) error {
	q.tail = startTail(q.rig, 0, q.rig.allPartitions())
	return q.feed.Prepare(deadline)
}

func (q *queue) ReadAll(deadline time.Duration) {
	q.seal(deadline)
	q.rig.readAll(deadline, q.tail)
}

// tail has each of some consumers read some partitions, without a group.
type tail struct {
	rig        *Rig
	partitions []history.PartitionID
	readers    []*reader
}

// startTail takes the workload's consumers from the given one on.
func startTail(rig *Rig, first int, partitions []history.PartitionID) *tail {
	t := &tail{rig: rig, partitions: partitions}
	for number := first; number < rig.Scenario.Workload.Consumers; number++ {
		r := newReader(rig, consumerName(number), rig.consumer, nil)
		r.assign(partitions)
		t.readers = append(t.readers, r)
		rig.tasks.Go(func() {
			for rig.ctx.Err() == nil {
				r.poll(pollTimeout)
			}
		})
	}
	return t
}

func (t *tail) catchUp(ends []history.Offset, deadline time.Duration) bool {
	ends = within(ends, t.partitions)
	t.rig.Record(func(recorder *history.Recorder) {
		for _, r := range t.readers {
			for _, end := range ends {
				recorder.ExpectCatchUp(r.id, end.Partition, end.Offset, deadline)
			}
		}
	})
	return t.rig.await(deadline, func() bool {
		return !slices.ContainsFunc(t.readers, func(r *reader) bool { return !r.reached(ends...) })
	})
}

func within(offsets []history.Offset, partitions []history.PartitionID) []history.Offset {
	return slices.DeleteFunc(slices.Clone(offsets), func(o history.Offset) bool { return !slices.Contains(partitions, o.Partition) })
}
