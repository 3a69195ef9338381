package consumer

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// The timestamps that stand for the two ends of a log.
const (
	Latest   = -1
	Earliest = -2
)

// consumerReplicaID is how a request says that it comes from no broker.
const consumerReplicaID = -1

// Offset is a place in a log.
type Offset struct {
	Offset      int64 // -1 if there is no such place
	Timestamp   int64 // of the record there, if it was found by time
	LeaderEpoch int32
}

type queryKind int8

const (
	askTimestamp queryKind = iota // of the leader: the offset for a timestamp
	askEpochEnd                   // of the leader: where an epoch ends
	askCommitted                  // of the group
)

// query is a question about a partition, asked until it is answered.
type query struct {
	id        event.Partition
	topic     *cluster.Topic // nil in a question for the group
	kind      queryKind
	timestamp int64
	epoch     int32
	// leaderEpochMin keeps the question from leaders that another member has seen replaced.
	leaderEpochMin int32

	asking   bool
	retryAt  time.Duration
	answered bool
	answer   Offset
	metadata string // of a committed offset
	err      error
}

// ListOffsets blocks until it has, for each partition, the first offset at or after the timestamp.
func (c *Consumer) ListOffsets(ids []event.Partition, timestamp int64) ([]Offset, error) {
	queries, err := c.resolve(ids, query{timestamp: timestamp})
	var offsets []Offset
	for _, q := range queries {
		offsets = append(offsets, q.answer)
	}
	return offsets, err
}

// resolve blocks until the question has an answer for each partition.
func (c *Consumer) resolve(ids []event.Partition, question query) ([]*query, error) {
	if err := c.Check(ids); err != nil {
		return nil, err
	}
	queries := make([]*query, len(ids))
	for i, id := range ids {
		if question.id = id; question.kind != askCommitted {
			question.topic = c.cluster.Topic(id.Topic)
		}
		queries[i] = new(question)
	}
	deadline := c.process.Deadline(c.settings.APITimeout)
	for _, q := range queries {
		if err := c.await(q, queries, deadline); err != nil {
			return nil, fmt.Errorf("no offset for %s: %w", q.id, err)
		}
	}
	return queries, nil
}

// await pursues all the queries until q has its answer.
func (c *Consumer) await(q *query, all []*query, deadline time.Duration) error {
	for !q.answered {
		if q.topic != nil && q.topic.Refusal() != nil {
			return q.topic.Refusal()
		}
		c.wakeAt = sim.Never
		c.ask(all)
		if err := c.Wait(deadline); err != nil {
			return err
		}
	}
	return q.err
}

// ask sends the queries that can go out now, in one request for each broker and kind.
func (c *Consumer) ask(queries []*query) {
	c.askGroup(queries)
	for i, first := range queries {
		leader := c.readyLeader(first)
		if leader == nil {
			continue
		}
		var group []*query
		for _, q := range queries[i:] {
			// A broker refuses a request that names a partition twice.
			repeats := func(other *query) bool { return other.id == q.id }
			if q.kind == first.kind && c.readyLeader(q) == leader && !slices.ContainsFunc(group, repeats) {
				q.asking = true
				group = append(group, q)
			}
		}
		if first.kind == askEpochEnd {
			c.askEpochEnds(leader, group)
		} else {
			c.askOffsets(leader, group)
		}
	}
}

func (c *Consumer) askable(q *query) bool {
	return !q.asking && !q.answered && !c.backingOff(q.retryAt)
}

func (c *Consumer) readyLeader(q *query) *cluster.Node {
	if q.kind == askCommitted || !c.askable(q) {
		return nil
	}
	if _, epoch := q.topic.Leader(q.id.Index); epoch < q.leaderEpochMin {
		c.cluster.Refresh()
		return nil
	}
	return c.reach(q.topic, q.id.Index)
}

// reach returns a partition's leader if it can take a request, and otherwise works towards that.
func (c *Consumer) reach(topic *cluster.Topic, index int32) *cluster.Node {
	leader, _ := topic.Leader(index)
	if leader == nil {
		c.cluster.Refresh()
	} else if leader.Ready() {
		return leader
	}
	return nil
}

// byTopic splits queries into those of each topic.
func byTopic(queries []*query) (topics [][]*query) {
	for _, q := range queries {
		i := slices.IndexFunc(topics, func(topic []*query) bool { return topic[0].topic == q.topic })
		if i < 0 {
			i, topics = len(topics), append(topics, nil)
		}
		topics[i] = append(topics[i], q)
	}
	return topics
}

func (c *Consumer) askOffsets(leader *cluster.Node, group []*query) {
	request := &kmsg.ListOffsetsRequest{
		ReplicaID: consumerReplicaID, IsolationLevel: int8(c.settings.Isolation), TimeoutMillis: int32(c.settings.RequestTimeout.Milliseconds()),
	}
	for _, queries := range byTopic(group) {
		topic := kmsg.ListOffsetsRequestTopic{Topic: queries[0].id.Topic}
		for _, q := range queries {
			_, epoch := q.topic.Leader(q.id.Index)
			topic.Partitions = append(topic.Partitions,
				kmsg.ListOffsetsRequestTopicPartition{Partition: q.id.Index, CurrentLeaderEpoch: epoch, Timestamp: q.timestamp})
		}
		request.Topics = append(request.Topics, topic)
	}
	wire.Send(leader.Peer, request, c.settings.RequestTimeout, func(response *kmsg.ListOffsetsResponse, err error) {
		if err == nil {
			for _, topic := range response.Topics {
				for _, p := range topic.Partitions {
					answer(group, topic.Topic, p.Partition, p.ErrorCode, Offset{p.Offset, p.Timestamp, p.LeaderEpoch})
				}
			}
		}
		c.endQueries(group, err)
	})
}

func (c *Consumer) askEpochEnds(leader *cluster.Node, group []*query) {
	request := &kmsg.OffsetForLeaderEpochRequest{ReplicaID: consumerReplicaID}
	for _, queries := range byTopic(group) {
		topic := kmsg.OffsetForLeaderEpochRequestTopic{Topic: queries[0].id.Topic}
		for _, q := range queries {
			_, epoch := q.topic.Leader(q.id.Index)
			topic.Partitions = append(topic.Partitions,
				kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: q.id.Index, CurrentLeaderEpoch: epoch, LeaderEpoch: q.epoch})
		}
		request.Topics = append(request.Topics, topic)
	}
	wire.Send(leader.Peer, request, c.settings.RequestTimeout, func(response *kmsg.OffsetForLeaderEpochResponse, err error) {
		if err == nil {
			for _, topic := range response.Topics {
				for _, p := range topic.Partitions {
					answer(group, topic.Topic, p.Partition, p.ErrorCode, Offset{Offset: p.EndOffset, LeaderEpoch: p.LeaderEpoch})
				}
			}
		}
		c.endQueries(group, err)
	})
}

func answer(group []*query, topic string, index int32, code int16, offset Offset) {
	err := kerr.ErrorForCode(code)
	for _, q := range group {
		if q.id.Index == index && q.id.Topic == topic && (err == nil || !transient(err)) {
			q.answered, q.answer, q.err = true, offset, err
		}
	}
}

// endQueries has the queries that a request left unanswered asked again.
func (c *Consumer) endQueries(group []*query, err error) {
	for _, q := range group {
		if err != nil && !transient(err) {
			q.answered, q.err = true, err
		}
		q.asking, q.retryAt = false, c.process.Deadline(c.settings.RetryBackoff)
		if !q.answered && q.kind != askCommitted {
			c.cluster.Refresh()
		}
	}
	c.cluster.Changed.Notify()
}
