package client

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/client/internal/consumer"
	"github.com/kafsim/kafsim/node/client/internal/member"
)

// The errors of a consumer in a group.
var (
	// ErrNoGroup means that the call needs a group.id.
	ErrNoGroup = member.ErrNoGroup
	// ErrCommitFailed means that the member was expelled or its epoch is stale,
	// so others may have its partitions. The next Poll sorts that out.
	ErrCommitFailed = member.ErrCommitFailed
	// ErrRebalanceInProgress means that a commit has to wait until Poll has finished a rebalance.
	ErrRebalanceInProgress error = kerr.RebalanceInProgress
	// ErrFencedInstance means that another consumer took over the group.instance.id. This one can only be closed.
	ErrFencedInstance error = kerr.FencedInstanceID
)

// GroupMetadata is a member's GroupID, MemberID, InstanceID (empty unless it is
// static) and Generation, which under group.protocol=consumer is its epoch.
type GroupMetadata = member.Metadata

// Offset is a group's progress in a Partition: the Offset of the next record to
// read, the LeaderEpoch of the record before it (-1 if unknown), and any Metadata.
// ConsumerRecord.Next gives the one that follows a record.
type Offset = consumer.Progress

// RebalanceListener has three optional functions that take partitions: Assigned
// (the new ones, perhaps none), Revoked (the last chance to commit them) and Lost
// (others may have them already; without it, Revoked is told). They run within
// Poll, Unsubscribe and Close, and may block, seek and commit.
type RebalanceListener = member.Listener

// Commit is one attempt to commit Offsets, which may be Automatic.
type Commit = member.Commit

// CommitError is the error of every failed commit. Its MaybeApplied is false
// only if none of the offsets is committed by it, or ever will be.
type CommitError = member.CommitError

// MaybeApplied reports whether a failed commit may have taken effect all the same, or may yet.
func MaybeApplied(err error) bool {
	failure, ok := errors.AsType[*CommitError](err)
	return !ok || failure.MaybeApplied
}

// Next is the offset to commit once the record has been processed.
func (r ConsumerRecord) Next() Offset {
	return Offset{Partition: r.Partition, Offset: r.Offset + 1, LeaderEpoch: r.LeaderEpoch}
}

// Subscribe asks the group for a share of the topics, in place of any earlier
// ones. The next Poll joins. Without topics it is Unsubscribe.
func (c *Consumer) Subscribe(topics ...string) error { return c.member.Subscribe(topics) }

// SubscribePattern is Subscribe for all topics, present and future, whose whole
// names match the regular expression. Under group.protocol=consumer the broker matches them.
func (c *Consumer) SubscribePattern(pattern string) error { return c.member.SubscribePattern(pattern) }

// Unsubscribe gives up all partitions, subscribed or assigned, and leaves the
// group. As in Java it commits nothing, even with enable.auto.commit.
func (c *Consumer) Unsubscribe() error { return c.member.Unsubscribe() }

// OnRebalance sets the listener.
func (c *Consumer) OnRebalance(listener RebalanceListener) { c.member.Listener = listener }

// GroupMetadata is what a transaction needs to commit this consumer's offsets.
// It is from the latest rebalance or, under group.protocol=consumer, heartbeat,
// and stays so when the member is expelled. Before the first, its Generation is -1.
func (c *Consumer) GroupMetadata() GroupMetadata { return c.member.Metadata }

// Positions lists the valid positions, which is what a commit without offsets commits.
func (c *Consumer) Positions() []Offset { return c.core.Consumed() }

// CommitSync commits the offsets or, if none is given, the Positions. It blocks,
// and retries what may yet succeed.
func (c *Consumer) CommitSync(offsets ...Offset) error { return c.member.CommitSync(offsets) }

// CommitAsync is like CommitSync, but makes one attempt and does not wait for
// it. Commits go out in the order of their calls. Unless CommitAsync fails, done,
// if not nil, is told the outcome within a later Poll, commit or Close.
func (c *Consumer) CommitAsync(done func(error), offsets ...Offset) error {
	return c.member.CommitAsync(offsets, done)
}

// OnCommit has the hook told as each attempt to commit begins, be it automatic
// or a retry. What the hook returns, unless nil, is told the outcome when the
// attempt ends: nil or a CommitError. Neither may block or call the consumer.
func (c *Consumer) OnCommit(hook func(Commit) (ended func(error))) { c.member.OnCommit = hook }

// Committed returns the group's offset in each partition, in the order given;
// -1 where it has none. It waits for transactions that are committing them.
func (c *Consumer) Committed(partitions ...Partition) ([]Offset, error) {
	return c.member.Committed(partitions)
}
