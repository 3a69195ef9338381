package consumer

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/fetchsession"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

// link is the consumer's state for one broker, which has at most one fetch out.
type link struct {
	node     *cluster.Node
	session  fetchsession.Session
	answered func(kmsg.Response, error)
	fetching bool
	backlog  bool // during sendFetches: the application has yet to take some of its records
	retryAt  time.Duration

	partitions []*partition // of the latest fetch that was built from the start
	steady     bool
	moved      []*partition // while steady: those that have given records since the latest fetch
}

func (c *Consumer) link(node *cluster.Node) *link {
	if node.Slot >= len(c.links) {
		c.links = append(c.links, make([]*link, node.Slot+1-len(c.links))...)
	}
	if c.links[node.Slot] == nil {
		l := &link{node: node}
		l.answered = func(response kmsg.Response, err error) { c.answered(l, response, err) }
		c.links[node.Slot] = l
	}
	return c.links[node.Slot]
}

func newFetchRequest(settings config.Consumer) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID = consumerReplicaID
	request.MaxWaitMillis = int32(settings.FetchWaitMax.Milliseconds())
	request.MinBytes, request.MaxBytes = settings.FetchBytesMin, settings.FetchBytesMax
	request.IsolationLevel, request.Rack = int8(settings.Isolation), settings.Rack
	return request
}

// sendFetches asks each idle broker for more. One whose records are still
// buffered is left alone, lest their partitions drop out of its session.
func (c *Consumer) sendFetches() {
	for _, p := range c.buffered {
		if p.fetchable() {
			p.source.backlog = true
		}
	}
	c.wakeOutgrown()
	for _, p := range c.inTurn() {
		if p.fetchable() && p.fetched == nil && !c.backingOff(p.retryAt) {
			c.want(p)
		}
	}
	for _, l := range c.links {
		if l == nil {
			continue
		}
		if c.build(l) {
			l.fetching = true
			l.node.Peer.Send(c.request, c.settings.RequestTimeout, l.answered)
		}
		l.backlog = false
	}
}

// build makes the link's next request, and reports false if it is to have none now.
func (c *Consumer) build(l *link) bool {
	switch {
	case l.session.Wanted() > 0:
		l.session.Build(c.request)
		c.rest(l)
	case l.steady && !l.fetching && !l.backlog:
		l.session.BuildNext(c.request)
		for _, p := range l.moved {
			l.session.Amend(c.request, p.slot, c.fetchOf(p))
		}
		l.moved = l.moved[:0]
	default:
		return false
	}
	return true
}

func (c *Consumer) want(p *partition) {
	node := c.source(p)
	if node == nil {
		return
	}
	l := c.link(node)
	if l.fetching || l.backlog || c.backingOff(l.retryAt) {
		return
	}
	if p.endWanted && p.end == NoOffset {
		l.session.Failed() // if the session had the partition under an earlier assignment, only a full fetch tells of its end
	}
	p.source, p.slot, p.topicID = l, l.session.Wanted(), p.topic.ID
	l.partitions = append(l.partitions[:p.slot], p)
	l.session.Want(p.id.Topic, p.topic.ID, c.fetchOf(p))
}

func (c *Consumer) fetchOf(p *partition) kmsg.FetchRequestTopicPartition {
	fetch := kmsg.NewFetchRequestTopicPartition()
	fetch.Partition, fetch.FetchOffset = p.id.Index, p.offset
	fetch.CurrentLeaderEpoch, fetch.PartitionMaxBytes = p.leaderEpoch, c.settings.PartitionFetchBytesMax
	return fetch
}

func (c *Consumer) answered(l *link, response kmsg.Response, err error) {
	l.fetching = false
	c.cluster.Changed.Notify()
	if err != nil {
		l.session.Failed()
		l.retryAt = c.process.Deadline(c.settings.RetryBackoff)
		return
	}
	result := response.(*kmsg.FetchResponse)
	if !l.session.Received(result) {
		if result.ErrorCode != kerr.FetchSessionIDNotFound.Code && result.ErrorCode != kerr.InvalidFetchSessionEpoch.Code {
			l.retryAt = c.process.Deadline(c.settings.RetryBackoff)
			c.cluster.Refresh()
		}
		return
	}
	for _, broker := range result.Brokers {
		c.cluster.LearnBroker(broker.NodeID, broker.Host, broker.Port)
	}
	for i := range result.Topics {
		topic := &result.Topics[i]
		for j := range topic.Partitions {
			answer := &topic.Partitions[j]
			if p := c.byID[event.Partition{Topic: topic.Topic, Index: answer.Partition}]; p != nil && p.source == l && p.fetched == nil {
				c.receive(p, answer)
			}
		}
	}
}

func (c *Consumer) receive(p *partition, answer *kmsg.FetchResponseTopicPartition) {
	if answer.ErrorCode != 0 || answer.PreferredReadReplica != cluster.NoLeader {
		c.wake(p.resting)
	}
	if answer.ErrorCode != 0 {
		c.receiveRefusal(p, answer)
		return
	}
	if answer.PreferredReadReplica != cluster.NoLeader {
		c.prefer(p, answer.PreferredReadReplica)
	}
	if p.end = answer.HighWatermark; c.settings.Isolation == config.ReadCommitted {
		p.end = answer.LastStableOffset
	}
	if len(answer.RecordBatches) == 0 {
		return
	}
	c.buffer(p).rest = answer.RecordBatches
	if c.settings.Isolation == config.ReadCommitted {
		p.fetched.aborts = newAborts(answer.AbortedTransactions)
	}
}

func (c *Consumer) receiveRefusal(p *partition, answer *kmsg.FetchResponseTopicPartition) {
	refusal := kerr.ErrorForCode(answer.ErrorCode)
	fromFollower := p.follower.node != nil
	p.follower.node = nil
	switch {
	case transient(refusal):
		c.cluster.LearnLeader(p.topic, p.id.Index, answer.CurrentLeader.LeaderID, answer.CurrentLeader.LeaderEpoch)
		c.retryLater(p)
	case fromFollower && answer.ErrorCode == kerr.OffsetOutOfRange.Code: // only the leader can say so
		c.retryLater(p)
	default:
		c.buffer(p).refusal = refusal
	}
}

// retryLater leaves the partition alone for a backoff, which a new leader ends.
func (c *Consumer) retryLater(p *partition) {
	p.retryAt = c.process.Deadline(c.settings.RetryBackoff)
	c.cluster.Refresh()
}
