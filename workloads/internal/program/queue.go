package program

import "time"

// queue uses Kafka as a queue: producers offer records, and each consumer reads them all.
type queue struct {
	rig   *Rig
	feed  *feed
	tail  *tail
	audit *audit
}

func newQueue(rig *Rig) *queue {
	return &queue{rig: rig, feed: newFeed(rig, rig.Scenario.Topics), tail: newTail(rig, rig.Consumers), audit: newAudit(rig)}
}

func (q *queue) Prepare(deadline time.Duration) error {
	q.tail.start()
	return q.feed.prepare(deadline)
}

func (q *queue) Offer(end time.Duration) {
	q.feed.begin(end)
	q.audit.watch(end)
}

func (q *queue) Settle(deadline time.Duration) { q.feed.settle(deadline) }

func (q *queue) ReadAll(deadline time.Duration) {
	q.feed.seal(deadline)
	if ends, complete := q.audit.readAll(deadline); !q.tail.catchUp(ends, deadline) || !complete {
		q.audit.sitOut(deadline)
	}
}
