package clients

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// pipeline has groups consume the first topic, transform each record and produce
// it to the second, in transactions. If a consumer can be spared, it reads the output.
type pipeline struct {
	*group
	output scenario.Topic
	tail   *tail
	end    atomic.Int64 // of the traffic, and so of aborts without need; zero until it begins
}

func newPipeline(rig *Rig) *pipeline {
	topics, workload := rig.Scenario.Topics, rig.Scenario.Workload
	p := &pipeline{output: topics[1]}
	p.group = &group{feed: newFeed(rig, topics[:1]), promise: history.ExactlyOnce, members: max(workload.Consumers-1, workload.Groups), run: p.transform}
	return p
}

func (p *pipeline) Prepare(deadline time.Duration) error {
	p.tail = startTail(p.rig, p.members, p.rig.partitionsOf(p.output))
	return p.group.Prepare(deadline)
}

func (p *pipeline) Offer(end time.Duration) {
	p.end.Store(int64(end))
	p.group.Offer(end)
}

// Settle lets the groups finish the input, since only then is the output complete.
func (p *pipeline) Settle(deadline time.Duration) {
	p.feed.Settle(deadline)
	ends := p.rig.findEnds(p.partitions, deadline)
	for _, c := range p.rig.cohorts {
		c.catchUp(ends, deadline+p.rig.timeToAbort())
	}
	p.rig.awaitStable(deadline)
}

func (p *pipeline) ReadAll(deadline time.Duration) { p.rig.readAll(deadline, p.tail) }

// transform is one application's life. A commit of unknown outcome takes a new
// consumer, since only the group's offsets can tell where to go on.
func (p *pipeline) transform(c *cohort, application string) {
	t, joined := newTransactor(p.rig, application), 1
	for m := c.join(application); p.rig.ctx.Err() == nil; m.AllowRebalance() {
		if t.ready() && p.step(t, m) == history.Info && p.rig.ctx.Err() == nil {
			m.abandon()
			joined++
			m = c.join(instanceName(application, joined))
		}
	}
}

// step never lets a rebalance find a transaction open. The group refuses the offsets of a member that missed one (KIP-447).
func (p *pipeline) step(t *transactor, m *member) history.Outcome {
	inputs := m.poll(pollTimeout)
	if len(inputs) == 0 {
		return history.OK
	}
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.MemberID, request.Generation = m.GroupMetadata()
	outcome := t.transact(func() error {
		offsets := map[string]map[int32]kgo.EpochOffset{}
		for _, input := range inputs {
			output := t.sendTo(p.output)
			t.record(func(r *history.Recorder) { r.SetInput(output, m.cohort.id, input.read.Record) })
			put(offsets, input.Topic, input.Partition, kgo.EpochOffset{Epoch: input.LeaderEpoch, Offset: input.Offset + 1})
		}
		m.takeTime(t.random, inputs)
		if _, err := t.flush(p.rig.ctx); err != nil {
			return err
		}
		begun := m.cohort.beginCommit(t.client, offsets)
		err := t.sendOffsets(m.cohort.name, request, offsets)
		t.endCommit(begun, err)
		if err == nil && p.rig.Elapsed() < time.Duration(p.end.Load()) {
			return t.waver()
		}
		return err
	})
	if outcome == history.Fail {
		m.rewind(inputs)
	}
	return outcome
}

// sendOffsets completes the request and makes it part of the open transaction. franz-go
// does this only in a session that may keep rebalances from its listeners.
func (t *transactor) sendOffsets(group string, request *kmsg.TxnOffsetCommitRequest, offsets map[string]map[int32]kgo.EpochOffset) (err error) {
	ctx, cancel := context.WithTimeout(t.rig.ctx, t.rig.consumer.APITimeout)
	defer cancel()
	request.TransactionalID, request.Group = t.transactionalID(), group
	if request.ProducerID, request.ProducerEpoch, err = t.ProducerID(ctx); err != nil {
		return err
	}
	for name, partitions := range offsets {
		topic := kmsg.TxnOffsetCommitRequestTopic{Topic: name}
		for index, offset := range partitions {
			topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{Partition: index, Offset: offset.Offset, LeaderEpoch: offset.Epoch})
		}
		request.Topics = append(request.Topics, topic)
	}
	for {
		if err = t.tryOffsets(ctx, request); !kerr.IsRetriable(err) && !errors.Is(err, kerr.ConcurrentTransactions) || !Sleep(ctx, retryPause) {
			return err
		}
	}
}

func (t *transactor) tryOffsets(ctx context.Context, request *kmsg.TxnOffsetCommitRequest) error {
	addition := kmsg.AddOffsetsToTxnRequest{TransactionalID: request.TransactionalID, ProducerID: request.ProducerID, ProducerEpoch: request.ProducerEpoch, Group: request.Group}
	added, err := addition.RequestWith(ctx, t.Client)
	if err != nil {
		return err
	}
	if added.ErrorCode != 0 {
		return kerr.ErrorForCode(added.ErrorCode)
	}
	response, err := request.RequestWith(ctx, t.Client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(answer.ErrorCode))
		}
	}
	return err
}
