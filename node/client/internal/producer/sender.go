package producer

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/config"
)

// link is the producer's state for one broker.
type link struct {
	node     *cluster.Node
	answered func(kmsg.Response, error)
	batches  []*batch // of the unanswered requests, oldest first
	counts   []int    // how many of batches each of those requests holds
	turn     int      // moves the start of each request, so that no partition starves
}

func (p *Producer) link(node *cluster.Node) *link {
	for len(p.links) <= node.Slot {
		p.links = append(p.links, nil)
	}
	if p.links[node.Slot] == nil {
		l := &link{node: node}
		l.answered = func(response kmsg.Response, err error) { p.answered(l, response, err) }
		p.links[node.Slot] = l
	}
	return p.links[node.Slot]
}

// round does all that can be done now, and sets the timer for what cannot.
func (p *Producer) round() {
	if p.cluster.Usable() != nil {
		return
	}
	if p.settings.Acks == config.AcksNone {
		p.settleOneWay()
	}
	p.expire()
	if p.fatal != nil {
		p.abort(p.fatal)
	}
	if p.closing && p.finishClosing() {
		return
	}
	if p.transactor != nil {
		p.coordinate()
	} else if p.settings.Idempotence && !p.prepareSequences() {
		return
	}
	for _, q := range p.active {
		for leader := p.readyLeader(q); leader != nil; leader = p.readyLeader(q) {
			p.send(p.link(leader))
		}
	}
	p.active = slices.DeleteFunc(p.active, func(q *queue) bool {
		q.active = len(q.waiting) > 0 || len(q.sent) > 0 || q.unresolved || q.needsBump
		return !q.active
	})
}

func (p *Producer) finishClosing() bool {
	if p.unfinishedUpTo(p.batchesMade) || p.endsOnClose() {
		if p.process.Now() < p.closeDeadline {
			p.timer.FireBy(p.closeDeadline)
			return false
		}
		p.abandoned = true
		p.abort(cluster.ErrClosed)
	}
	p.cluster.Close()
	return true
}

func (p *Producer) abort(cause error) {
	for _, q := range p.active {
		for b := q.oldest(); b != nil; b = q.oldest() {
			p.fail(b, cause)
		}
	}
}

// oldest is the unfinished batch to give up on first, or nil.
func (q *queue) oldest() (oldest *batch) {
	if len(q.waiting) > 0 {
		oldest = q.waiting[0]
	}
	for _, b := range slices.Backward(q.sent) {
		if oldest == nil || b.serial <= oldest.serial {
			oldest = b
		}
	}
	return oldest
}

func (p *Producer) expiry(b *batch) time.Duration { return b.createdAt + p.settings.DeliveryTimeout }

// expire applies delivery.timeout.ms, to batches in flight too.
func (p *Producer) expire() {
	for _, q := range p.active {
		for b := q.oldest(); b != nil; b = q.oldest() {
			if p.process.Now() < p.expiry(b) {
				p.timer.FireBy(p.expiry(b))
				break
			}
			if b.retries > 0 && b.hasSequence() {
				q.markUnresolved(b)
			}
			p.fail(b, fmt.Errorf("delivery.timeout.ms has passed: %w", cluster.ErrTimedOut))
		}
	}
}

// readyLeader returns the queue's leader, if the queue calls for a request and the leader can take one.
func (p *Producer) readyLeader(q *queue) *cluster.Node {
	if len(q.waiting) == 0 {
		return nil
	}
	leader, epoch := q.topic.Metadata.Leader(q.partition.Index)
	if leader == nil {
		p.cluster.Refresh()
		return nil
	}
	if !p.drainable(q, epoch) {
		return nil
	}
	b := q.waiting[0]
	if due := b.createdAt + p.settings.Linger; p.process.Now() < due && len(q.waiting) == 1 && !b.full() && !p.hurried() {
		p.timer.FireBy(due)
		return nil
	}
	if !leader.Ready() || leader.Peer.InFlight() >= int(p.settings.InFlightMax) {
		return nil
	}
	return leader
}

// drainable reports whether the queue's first batch may go out. A retry waits
// out its backoff, unless the partition has a new leader (KIP-951).
func (p *Producer) drainable(q *queue, leaderEpoch int32) bool {
	if len(q.waiting) == 0 || q.muted || q.unadded {
		return false
	}
	b := q.waiting[0]
	if p.process.Now() < b.retryAt && leaderEpoch <= b.leaderEpoch {
		p.timer.FireBy(b.retryAt)
		return false
	}
	return !p.settings.Idempotence || q.allows(b, p.identity)
}

// send makes one request of the first batch of each partition that the broker
// leads, even those that could linger on.
func (p *Producer) send(l *link) {
	p.request.Topics = p.request.Topics[:0]
	size, count := 0, 0
	l.turn++
	for i := range p.active {
		q := p.active[(l.turn+i)%len(p.active)]
		leader, epoch := q.topic.Metadata.Leader(q.partition.Index)
		if leader != l.node || !p.drainable(q, epoch) {
			continue
		}
		if count > 0 && size+q.waiting[0].size() > int(p.settings.RequestBytesMax) {
			break
		}
		b := p.drain(q, epoch)
		p.addToRequest(b)
		l.batches = append(l.batches, b)
		size, count = size+b.size(), count+1
	}
	l.counts = append(l.counts, count)
	if p.settings.Acks != config.AcksNone {
		l.node.Peer.Send(&p.request, p.settings.RequestTimeout, l.answered)
		return
	}
	l.node.Peer.SendOneWay(&p.request)
	p.settleOneWay()
}

func (p *Producer) drain(q *queue, leaderEpoch int32) *batch {
	b := q.waiting[0]
	if len(q.waiting) == 1 {
		q.waiting = q.waiting[:0] // keeps the slice's room
	} else {
		q.waiting = q.waiting[1:]
	}
	q.sent = append(q.sent, b)
	q.muted = p.settings.InFlightMax == 1
	p.seal(b)
	if p.settings.Idempotence && !b.hasSequence() {
		q.assign(b, p.identity)
	}
	b.inFlight, b.rewritten, b.leaderEpoch, b.topicID = true, false, leaderEpoch, q.topic.Metadata.ID
	p.timer.FireBy(p.expiry(b))
	return b
}

func (p *Producer) addToRequest(b *batch) {
	topics := p.request.Topics
	i := 0
	for i < len(topics) && topics[i].Topic != b.queue.partition.Topic {
		i++
	}
	if i == len(topics) {
		topics = slices.Grow(topics, 1)[:i+1]
		topics[i].Topic, topics[i].TopicID, topics[i].Partitions = b.queue.partition.Topic, b.topicID, topics[i].Partitions[:0]
	}
	topics[i].Partitions = append(topics[i].Partitions, kmsg.ProduceRequestTopicPartition{Partition: b.queue.partition.Index, Records: b.bytes})
	p.request.Topics = topics
}

// settleOneWay counts a request with acks=0 as a success once the socket has
// taken all of it. Until then its link gets no other.
func (p *Producer) settleOneWay() {
	for _, l := range p.links {
		switch {
		case l == nil || len(l.counts) == 0:
		case l.node.Peer.Ready():
			p.answered(l, nil, nil)
		case !l.node.Peer.Connected():
			p.answered(l, nil, wire.ErrDisconnected)
		}
	}
}
