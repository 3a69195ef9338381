package consumer

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

// NoOffset stands in for an offset where there is none.
const NoOffset = -1

// What auto.offset.reset=none leaves to the application.
var (
	ErrNoPosition = errors.New("no position, and auto.offset.reset is none")
	ErrTruncated  = errors.New("the log was truncated below the position, and auto.offset.reset is none")
)

// PartitionError is why a partition cannot be read at its position.
type PartitionError struct {
	Partition  event.Partition
	Offset     int64 // the position; -1 if there is none
	Divergence int64 // with ErrTruncated, the first offset that changed, if known; otherwise -1
	Err        error
}

func (e *PartitionError) Error() string {
	return fmt.Sprintf("cannot read %s at offset %d: %v", e.Partition, e.Offset, e.Err)
}

func (e *PartitionError) Unwrap() error { return e.Err }

// Reset is a position that the consumer has set itself.
type Reset struct {
	Partition event.Partition
	From      int64 // -1 if it had none
	To        int64
	Reason    ResetReason
}

// ResetReason is why a consumer set a position.
type ResetReason string

// The reasons for a Reset.
const (
	ResetInitial      ResetReason = "initial"
	ResetCommitted    ResetReason = "committed"
	ResetUncommitted  ResetReason = "uncommitted"
	ResetRequested    ResetReason = "requested"
	ResetOutOfRange   ResetReason = "out-of-range"
	ResetTruncated    ResetReason = "truncated"
	ResetUnknownEpoch ResetReason = "unknown-epoch"
)

// partition is the consumer's state for one assigned partition.
type partition struct {
	id     event.Partition
	topic  *cluster.Topic
	paused bool
	held   bool // as paused, but by the group

	offset      int64 // of the next record to hand out
	epoch       int32 // the leader epoch of the record before it, if known
	leaderEpoch int32 // the leadership under which the position is, or is being, checked
	end         int64 // of what may be read, as of the latest fetch
	endWanted   bool  // the application has asked for the lag

	// query is set while the position is being looked up or checked. Meanwhile nothing is fetched.
	query  *query
	policy config.OffsetReset // of the lookup
	reason ResetReason        // for the lookup

	turn    int      // a fetch names its partitions in this order
	resting *link    // the steady link that fetches it, if any
	slot    int      // in the session of its source
	topicID [16]byte // that its source was asked for

	source   *link // where the latest fetch went, unless the position has jumped since
	follower follower
	retryAt  time.Duration
	fetched  *fetched // nil unless it is buffered
}

func (p *partition) fetchable() bool {
	return !p.paused && !p.held && p.query == nil && p.offset != NoOffset
}

func (p *partition) failure(cause error) *PartitionError {
	return &PartitionError{Partition: p.id, Offset: p.offset, Divergence: NoOffset, Err: cause}
}

// moveTo sets the position, and disowns what was asked or fetched for the old one.
func (c *Consumer) moveTo(p *partition, offset int64, epoch int32) {
	c.wake(p.resting)
	p.offset, p.epoch, p.query, p.source, p.retryAt = offset, epoch, nil, nil, 0
	p.follower.node = nil
	c.discard(p)
}

func (c *Consumer) startReset(p *partition, policy config.OffsetReset, reason ResetReason) {
	c.moveTo(p, p.offset, cluster.NoEpoch)
	timestamp := int64(Latest)
	switch policy {
	case config.ResetEarliest:
		timestamp = Earliest
	case config.ResetByDuration:
		timestamp = max(0, c.process.WallMillis()-c.settings.OffsetResetDuration.Milliseconds())
	}
	p.query, p.policy, p.reason = &query{id: p.id, topic: p.topic, timestamp: timestamp}, policy, reason
}

// resetOrFail applies auto.offset.reset to a position that is no good.
func (c *Consumer) resetOrFail(p *partition, reason ResetReason, cause error) error {
	if c.settings.OffsetReset == config.ResetNone {
		return p.failure(cause)
	}
	c.startReset(p, c.settings.OffsetReset, reason)
	return nil
}

func (c *Consumer) updatePositions() error {
	queries := c.queries[:0]
	var failure error
	c.wakeMisled()
	for _, p := range c.inTurn() {
		if err := c.updatePosition(p); failure == nil {
			failure = err
		}
		if p.query != nil {
			queries = append(queries, p.query)
		}
	}
	if err := c.cluster.Usable(); err != nil { // OnReset may have closed it
		return err
	}
	c.ask(queries)
	c.queries = queries
	return failure
}

// updatePosition takes in what was learnt since the last call. Unless it
// fails, it leaves the partition with a valid position or with a query.
func (c *Consumer) updatePosition(p *partition) error {
	if err := p.topic.Refusal(); err != nil {
		c.cluster.Refresh()
		return p.failure(err)
	}
	c.followLeader(p)
	q := p.query
	switch {
	case q == nil && p.offset == NoOffset && c.Group != nil:
		p.query = &query{id: p.id, kind: askCommitted}
	case q == nil && p.offset == NoOffset:
		return c.resetOrFail(p, ResetInitial, ErrNoPosition)
	case q == nil || !q.answered:
		return nil
	case q.err != nil:
		q.answered = false
		return p.failure(q.err)
	case q.kind == askCommitted:
		return c.resume(p, q.answer)
	case q.kind == askEpochEnd:
		return c.finishValidation(p, q.answer)
	case q.answer.Offset == NoOffset: // no record is that recent yet
		c.startReset(p, p.policy, p.reason)
		p.query.retryAt = c.cluster.RetryAt(1)
	default:
		c.finishReset(p, q.answer.Offset, cluster.NoEpoch, p.reason)
	}
	return nil
}

// followLeader has each new leader confirm that it holds what was read (KIP-320).
func (c *Consumer) followLeader(p *partition) {
	leader, epoch := p.topic.Leader(p.id.Index)
	if leader == nil || epoch == p.leaderEpoch {
		return
	}
	p.leaderEpoch = epoch
	if q := p.query; q != nil && (q.kind != askEpochEnd || epoch < q.leaderEpochMin) {
		return
	}
	c.moveTo(p, p.offset, p.epoch)
	if p.epoch != cluster.NoEpoch && !defect.MissesTruncation.In(c.process) {
		p.query = &query{id: p.id, topic: p.topic, kind: askEpochEnd, epoch: p.epoch}
	}
}

// finishValidation takes the leader's word on where the position's epoch ends.
func (c *Consumer) finishValidation(p *partition, end Offset) error {
	switch {
	case end.Offset == NoOffset || end.LeaderEpoch == cluster.NoEpoch:
		return c.resetOrFail(p, ResetUnknownEpoch, ErrTruncated)
	case end.Offset >= p.offset:
		p.query = nil
	case c.settings.OffsetReset == config.ResetNone:
		failure := p.failure(ErrTruncated)
		failure.Divergence = end.Offset
		return failure
	default:
		rare.TruncationDetected.Reached(c.process)
		c.finishReset(p, end.Offset, end.LeaderEpoch, ResetTruncated)
	}
	return nil
}

func (c *Consumer) finishReset(p *partition, offset int64, epoch int32, reason ResetReason) {
	reset := Reset{Partition: p.id, From: p.offset, To: offset, Reason: reason}
	c.moveTo(p, offset, epoch)
	if c.OnReset != nil {
		c.OnReset(reset)
	}
}

// transient reports whether an error of a partition is one to retry without telling the application.
func transient(err error) bool {
	refusal, ok := errors.AsType[*kerr.Error](err)
	return !ok || refusal == kerr.UnknownServerError || (refusal.Retriable && refusal != kerr.CorruptMessage)
}
