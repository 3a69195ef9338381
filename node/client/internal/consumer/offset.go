package consumer

import (
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/event"
)

// Progress is how far a group has come in one partition.
type Progress struct {
	Partition   event.Partition
	Offset      int64 // of the next record to read
	LeaderEpoch int32 // of the record before it; -1 if unknown
	Metadata    string
}

// Group is where a consumer's committed offsets are kept.
type Group interface {
	// FetchCommitted makes one attempt to look up the partitions, if it can now. If not
	// it reports false, and the cluster will report a change. done gets them in order.
	FetchCommitted(ids []event.Partition, done func([]Progress, error)) bool
}

// Consumed lists the valid positions, in the order of their partitions.
func (c *Consumer) Consumed() []Progress {
	consumed := make([]Progress, 0, len(c.assigned))
	for _, p := range c.assigned {
		if p.query == nil && p.offset != NoOffset {
			consumed = append(consumed, Progress{Partition: p.id, Offset: p.offset, LeaderEpoch: p.epoch})
		}
	}
	return consumed
}

// Committed blocks until it has the group's progress in each partition.
func (c *Consumer) Committed(ids []event.Partition) ([]Progress, error) {
	queries, err := c.resolve(ids, query{kind: askCommitted})
	var found []Progress
	for _, q := range queries {
		found = append(found, Progress{Partition: q.id, Offset: q.answer.Offset, LeaderEpoch: q.answer.LeaderEpoch, Metadata: q.metadata})
	}
	return found, err
}

// askGroup sends the queries for committed offsets that can go out now, in one request.
func (c *Consumer) askGroup(queries []*query) {
	var group []*query
	var ids []event.Partition
	for _, q := range queries {
		if q.kind == askCommitted && c.askable(q) {
			group, ids = append(group, q), append(ids, q.id)
		}
	}
	if group == nil {
		return
	}
	sent := c.Group.FetchCommitted(ids, func(found []Progress, err error) {
		for i, progress := range found {
			q := group[i]
			q.answered, q.err = true, nil
			q.answer, q.metadata = Offset{Offset: progress.Offset, LeaderEpoch: progress.LeaderEpoch}, progress.Metadata
		}
		c.endQueries(group, err)
	})
	for _, q := range group {
		q.asking = sent
	}
}

// resume starts a partition from its committed offset, which may be from before a truncation.
func (c *Consumer) resume(p *partition, committed Offset) error {
	if committed.Offset < 0 {
		p.query = nil
		return c.resetOrFail(p, ResetUncommitted, ErrNoPosition)
	}
	c.finishReset(p, committed.Offset, committed.LeaderEpoch, ResetCommitted)
	if p.query == nil && p.epoch > cluster.NoEpoch {
		p.query = &query{id: p.id, topic: p.topic, kind: askEpochEnd, epoch: p.epoch, leaderEpochMin: p.epoch}
	}
	return nil
}
