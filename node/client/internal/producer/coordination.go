package producer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
)

const (
	// A later version of each of these would tell the broker that the producer
	// speaks transaction version 2 (KIP-890).
	produceVersionOld      = 11
	endVersionOld          = 4
	offsetCommitVersionOld = 4

	addPartitionsVersionMax = 3 // later ones are for brokers

	// concurrentBackoff is Java's pause while the previous transaction is still ending.
	concurrentBackoff = 20 * time.Millisecond
)

// coordinate sends the next request that the transaction calls for, if it can.
func (p *Producer) coordinate() {
	t := p.transactor
	if t.phase == abortable || t.phase == aborting {
		p.dropUnsent()
	}
	ending := (t.phase == committing || t.phase == aborting) && !p.unfinishedUpTo(p.batchesMade)
	switch {
	case t.asking || p.fatal != nil || t.phase == abortable:
	case p.process.Now() < t.retryAt:
		p.timer.FireBy(t.retryAt)
	case t.phase == initializing:
		p.renewIdentity()
	case len(t.unadded) > 0:
		p.addPartitions()
	case len(t.offsets) > 0:
		p.commitOffsets(t.offsets[0])
	case ending && t.started:
		p.endTransaction()
	case ending && t.needsEpoch:
		p.renewIdentity()
	case ending:
		p.enter(ready)
	}
}

// reach reports whether the coordinator can take a request.
func (p *Producer) reach(c *coordinator.Coordinator) bool {
	if err := c.Refusal(); err != nil {
		p.die(err)
		return false
	}
	return c.Ready()
}

// ask sends a request, and hands on its response if there is one. Whatever
// answered does not settle is asked again by coordinate.
func ask[R kmsg.Response](p *Producer, c *coordinator.Coordinator, request kmsg.Request, answered func(R)) {
	p.transactor.asking = true
	coordinator.Send(c, request, p.settings.RequestTimeout, func(response R, err error) {
		p.transactor.asking = false
		p.wake()
		if errors.Is(err, wire.ErrUnsupported) {
			p.die(err)
		} else if err == nil && p.fatal == nil {
			answered(response)
		}
	})
}

// verdict is what a coordinator's error code means for a request.
type verdict uint8

const (
	accepted verdict = iota
	deferred         // ask again
	rejected         // the producer is dead, or the transaction must abort
)

// judge acts on an error code. Those among abortables doom only the transaction.
func (p *Producer) judge(c *coordinator.Coordinator, code int16, abortables ...*kerr.Error) verdict {
	t := p.transactor
	switch cause := kerr.TypedErrorForCode(code); {
	case cause == nil:
		return accepted
	case c.Moved(code):
		return deferred
	case slices.Contains(abortables, cause):
		t.needsEpoch = t.needsEpoch || cause == kerr.UnknownProducerID && !t.bumpsEpoch
		p.doom(cause)
	case cause.Retriable || cause == kerr.ConcurrentTransactions:
		t.retryAt = p.process.Deadline(p.settings.RetryBackoff)
		return deferred
	case cause == kerr.ProducerFenced || cause == kerr.InvalidProducerEpoch:
		p.die(fmt.Errorf("%w: %w", ErrFenced, cause))
	default:
		p.die(cause)
	}
	return rejected
}

// renewIdentity gets the first identity or, by naming the current one, its next epoch (KIP-360).
func (p *Producer) renewIdentity() {
	t := p.transactor
	if !p.reach(t.coordinator) {
		return
	}
	t.bumpsEpoch = slices.ContainsFunc(t.coordinator.Versions().FinalizedFeatures, func(feature kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return feature.Name == "transaction.version" && feature.MaxVersionLevel >= 2
	})
	p.request.Version = t.capped(produceVersionOld)
	request := &kmsg.InitProducerIDRequest{
		TransactionalID: &p.settings.TransactionalID, TransactionTimeoutMillis: int32(p.settings.TransactionTimeout.Milliseconds()),
		ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch,
	}
	ask(p, t.coordinator, request, func(response *kmsg.InitProducerIDResponse) {
		if p.judge(t.coordinator, response.ErrorCode) == accepted {
			p.restartAs(identity{response.ProducerID, response.ProducerEpoch})
			p.enter(ready)
		}
	})
}

// capped is the version to name in a request: none under transaction version 2.
func (t *transactor) capped(versionOld int16) int16 {
	if t.bumpsEpoch {
		return 0
	}
	return versionOld
}

// restartAs begins every sequence afresh. No batch is unfinished.
func (p *Producer) restartAs(fresh identity) {
	p.identity = fresh
	for _, q := range p.active {
		q.restart(fresh)
	}
}

func (p *Producer) addPartitions() {
	t := p.transactor
	if !p.reach(t.coordinator) {
		return
	}
	request := &kmsg.AddPartitionsToTxnRequest{
		Version: addPartitionsVersionMax, TransactionalID: p.settings.TransactionalID, ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch,
	}
	for _, q := range t.unadded {
		topic := entryFor(&request.Topics, func(topic kmsg.AddPartitionsToTxnRequestTopic) bool { return topic.Topic == q.partition.Topic })
		topic.Topic, topic.Partitions = q.partition.Topic, append(topic.Partitions, q.partition.Index)
	}
	count := len(t.unadded)
	ask(p, t.coordinator, request, func(response *kmsg.AddPartitionsToTxnResponse) { p.partitionsAdded(count, additionError(response)) })
}

// entryFor finds a request's entry, or appends an empty one.
func entryFor[T any](entries *[]T, matches func(T) bool) *T {
	i := slices.IndexFunc(*entries, matches)
	if i < 0 {
		i, *entries = len(*entries), append(*entries, *new(T))
	}
	return &(*entries)[i]
}

// additionError is the reason why no partition was added, or zero if all were.
func additionError(response *kmsg.AddPartitionsToTxnResponse) int16 {
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if partition.ErrorCode != 0 && partition.ErrorCode != kerr.OperationNotAttempted.Code {
				return partition.ErrorCode
			}
		}
	}
	return 0
}

func (p *Producer) partitionsAdded(count int, code int16) {
	t := p.transactor
	switch p.judge(t.coordinator, code, kerr.TransactionAbortable, kerr.TopicAuthorizationFailed, kerr.UnknownProducerID) {
	case accepted:
		t.started = true
	case deferred:
		if code == kerr.ConcurrentTransactions.Code && !t.started {
			t.retryAt = min(t.retryAt, p.process.Deadline(concurrentBackoff))
		}
		// A partition that does not exist must not hold up an abort.
		if t.phase != aborting || code != kerr.UnknownTopicOrPartition.Code {
			return
		}
	case rejected:
	}
	for _, q := range t.unadded[:count] {
		q.unadded = false
	}
	t.unadded = t.unadded[count:]
}

func (p *Producer) endTransaction() {
	t := p.transactor
	if !p.reach(t.coordinator) {
		return
	}
	request := &kmsg.EndTxnRequest{
		Version: t.capped(endVersionOld), TransactionalID: p.settings.TransactionalID,
		ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch, Commit: t.phase == committing,
	}
	var abortables []*kerr.Error
	if request.Commit {
		abortables = []*kerr.Error{kerr.TransactionAbortable, kerr.UnknownProducerID}
	}
	doubtedBefore := t.maybeCommitted
	t.maybeCommitted = t.maybeCommitted || request.Commit
	ask(p, t.coordinator, request, func(response *kmsg.EndTxnResponse) {
		if refusedBeforeDeciding(kerr.TypedErrorForCode(response.ErrorCode)) {
			t.maybeCommitted = doubtedBefore
		}
		if p.judge(t.coordinator, response.ErrorCode, abortables...) != accepted {
			return
		}
		t.started = false
		if response.Version > endVersionOld {
			p.restartAs(identity{response.ProducerID, response.ProducerEpoch})
		}
	})
}

// refusedBeforeDeciding lists the errors that a coordinator never gives once it
// has written the decision. Those about moving or being unavailable are not among them.
func refusedBeforeDeciding(cause *kerr.Error) bool {
	switch cause {
	case kerr.ConcurrentTransactions, kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping,
		kerr.InvalidTxnState, kerr.TransactionAbortable, kerr.TransactionalIDAuthorizationFailed:
		return true
	}
	return false
}
