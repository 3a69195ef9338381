package client

import (
	"fmt"
	"time"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/internal/slab"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/client/internal/consumer"
	"github.com/kafsim/kafsim/node/client/internal/member"
	"github.com/kafsim/kafsim/node/config"
)

// closeTimeout is how long Java's consumer takes to close at most, unless told otherwise.
const closeTimeout = 30 * time.Second

// ConsumerRecord is a message that was read. Its slices stay valid for good,
// but are shared with the network, so they must not be modified.
type ConsumerRecord struct {
	Partition   Partition
	Offset      int64
	LeaderEpoch int32
	Timestamp   int64 // Unix milliseconds
	Key         []byte
	Value       []byte
	Headers     []Header
}

// PartitionError says that a Partition cannot be read at its position, Offset.
// Its Err wraps ErrCorrupt, ErrNoPosition, ErrTruncated, a DeserializationError,
// kerr.OffsetOutOfRange or another refusal by the broker. It repeats until the
// application seeks.
type PartitionError = consumer.PartitionError

// The consumer's own errors.
var (
	// ErrNotAssigned means that a call named a partition that the consumer does not have.
	ErrNotAssigned = consumer.ErrNotAssigned
	// ErrCorrupt means that the batch at the position is damaged.
	ErrCorrupt = consumer.ErrCorrupt
	// ErrNoPosition means that with auto.offset.reset=none the application has to seek first.
	ErrNoPosition = consumer.ErrNoPosition
	// ErrTruncated means that a new leader lacks records that were read, from
	// PartitionError.Divergence on, and that auto.offset.reset is none.
	ErrTruncated = consumer.ErrTruncated
	// ErrWakeup means that Wakeup interrupted the call.
	ErrWakeup = cluster.ErrWakeup
	// ErrConsumerState means that a call was out of place: Assign mixed with
	// Subscribe, a Poll with neither, or a Poll from within a listener.
	ErrConsumerState = member.ErrIllegalState
)

// Reset says that the consumer moved its position in a Partition From one
// offset (-1 if it had none) To another, for a Reason.
type Reset = consumer.Reset

// ResetReason is why a consumer moved its own position.
type ResetReason = consumer.ResetReason

// The reasons for a Reset.
const (
	ResetInitial      = consumer.ResetInitial      // it had none, nor a group, so auto.offset.reset chose
	ResetCommitted    = consumer.ResetCommitted    // it had none, and took its group's committed offset
	ResetUncommitted  = consumer.ResetUncommitted  // neither it nor its group had one, so auto.offset.reset chose
	ResetRequested    = consumer.ResetRequested    // by SeekToBeginning or SeekToEnd
	ResetOutOfRange   = consumer.ResetOutOfRange   // it was outside the log, so auto.offset.reset chose
	ResetTruncated    = consumer.ResetTruncated    // a new leader's log differs from To on
	ResetUnknownEpoch = consumer.ResetUnknownEpoch // a new leader could not say where its log differs, so auto.offset.reset chose
)

// TimedOffset is the Offset, Timestamp and LeaderEpoch of a record found by time.
type TimedOffset = consumer.Offset

// Consumer reads the partitions that it is assigned, or its group's share of the
// topics that it subscribes to. One task at a time may block in it.
// Blocking calls other than Poll give up after default.api.timeout.ms.
type Consumer struct {
	cluster    *cluster.Cluster
	core       *consumer.Consumer
	member     *member.Member
	apiTimeout time.Duration
	polled     []ConsumerRecord
	sink       consumer.Sink
	results    slab.Of[ConsumerRecord]
}

// NewConsumer starts a consumer without partitions. It does not block.
func NewConsumer(host *Host, settings config.Consumer) (*Consumer, error) {
	view, err := host.connect("consumer", settings.Client, consumerRules(settings))
	if err != nil {
		return nil, err
	}
	c := &Consumer{cluster: view, core: consumer.New(view, settings), apiTimeout: settings.APITimeout}
	c.member, view.CreateTopics = member.New(view, c.core, settings), settings.AutoCreateTopics
	c.sink = func(partition Partition, leaderEpoch int32, r *record.Record) error {
		c.polled = append(c.polled, consumerRecord(partition, leaderEpoch, r))
		return nil
	}
	return c, nil
}

func consumerRecord(partition Partition, leaderEpoch int32, r *record.Record) ConsumerRecord {
	return ConsumerRecord{
		Partition: partition, Offset: r.Offset, LeaderEpoch: leaderEpoch, Timestamp: r.Timestamp,
		Key: r.Key, Value: r.Value, Headers: r.Headers,
	}
}

// OnReset has the hook told whenever the consumer sets a position itself. It
// runs within Poll or Position: after the records from before the reset have
// been returned, and before any from after it. It must not block.
func (c *Consumer) OnReset(hook func(Reset)) { c.core.OnReset = hook }

// Assign sets the partitions to read, without joining a group. Those that it had
// already keep their positions. With a group.id, the others start at its committed offsets.
func (c *Consumer) Assign(partitions ...Partition) error { return c.member.Assign(partitions) }

// Assignment lists the consumer's partitions in order.
func (c *Consumer) Assignment() []Partition { return c.core.Assignment() }

// Poll returns up to max.poll.records, as soon as there are any, or none after
// the timeout. It never returns both records and an error. A poll without
// records takes at least a millisecond, so that a loop of them lets time pass.
func (c *Consumer) Poll(timeout time.Duration) ([]ConsumerRecord, error) {
	c.polled = c.polled[:0]
	if err := c.member.Poll(timeout, c.sink); err != nil || len(c.polled) == 0 {
		return nil, err
	}
	return append(c.results.Take(len(c.polled))[:0], c.polled...), nil
}

// Seek makes offset the next that Poll reads from the partition.
func (c *Consumer) Seek(partition Partition, offset int64) error {
	return c.core.Seek(partition, offset)
}

// SeekToBeginning moves the partitions, or all if none is named, to the start
// of their logs. The next Poll or Position looks the offsets up.
func (c *Consumer) SeekToBeginning(partitions ...Partition) error {
	return c.core.SeekToEdge(partitions, config.ResetEarliest)
}

// SeekToEnd is like SeekToBeginning, for the EndOffsets.
func (c *Consumer) SeekToEnd(partitions ...Partition) error {
	return c.core.SeekToEdge(partitions, config.ResetLatest)
}

// Position is the next offset that Poll reads. It blocks while that is being looked up or checked.
func (c *Consumer) Position(partition Partition) (int64, error) { return c.core.Position(partition) }

// CurrentLag is how many offsets lie between the position and the end of the
// partition, as of the latest fetch. It does not block, and is unknown until then.
func (c *Consumer) CurrentLag(partition Partition) (lag int64, known bool) {
	return c.core.Lag(partition)
}

// Pause keeps the records of the partitions, or of all if none is named, out of Poll.
func (c *Consumer) Pause(partitions ...Partition) error { return c.core.SetPaused(partitions, true) }

// Resume undoes Pause.
func (c *Consumer) Resume(partitions ...Partition) error { return c.core.SetPaused(partitions, false) }

// BeginningOffsets returns the first offset of each partition, in the order
// given. The partitions need not be assigned.
func (c *Consumer) BeginningOffsets(partitions ...Partition) ([]int64, error) {
	return c.edges(partitions, consumer.Earliest)
}

// EndOffsets is like BeginningOffsets, for the high watermarks or, under
// isolation.level=read_committed, the last stable offsets.
func (c *Consumer) EndOffsets(partitions ...Partition) ([]int64, error) {
	return c.edges(partitions, consumer.Latest)
}

// HighWatermarks is EndOffsets with the epoch of each leader that answered,
// which tells a deposed leader's answer from a current one.
func (c *Consumer) HighWatermarks(partitions ...Partition) ([]TimedOffset, error) {
	return c.core.ListOffsets(partitions, consumer.Latest)
}

func (c *Consumer) edges(partitions []Partition, edge int64) ([]int64, error) {
	found, err := c.core.ListOffsets(partitions, edge)
	var offsets []int64
	for _, place := range found {
		offsets = append(offsets, place.Offset)
	}
	return offsets, err
}

// OffsetsForTimes finds, for each partition in the order given, the first record
// no older than the timestamp, in Unix milliseconds. Without one, its Offset is -1.
func (c *Consumer) OffsetsForTimes(timestamp int64, partitions ...Partition) ([]TimedOffset, error) {
	if timestamp < 0 {
		return nil, fmt.Errorf("cannot search for timestamp %d: it must not be negative", timestamp)
	}
	return c.core.ListOffsets(partitions, timestamp)
}

// PartitionsFor describes a topic from the consumer's metadata, and waits for the topic to exist.
func (c *Consumer) PartitionsFor(topic string) ([]PartitionInfo, error) {
	return partitionsFor(c.cluster, topic, c.apiTimeout)
}

// Wakeup makes the call that is blocked, or else the next one that blocks, fail
// with ErrWakeup. Any task or callback of the process may call it.
func (c *Consumer) Wakeup() { c.member.Wakeup() }

// Close is CloseWithin 30 seconds, for a caller that can do nothing about a failure.
func (c *Consumer) Close() { _ = c.CloseWithin(closeTimeout) }

// CloseWithin makes the last automatic commit, revokes the partitions, leaves
// the group and hangs up. It waits no longer than the timeout or
// request.timeout.ms, and says what it could not finish.
//
// It only hangs up, and does not block, if the consumer has no group.id, if the
// caller is no task, or if a Poll is under way, which then fails with ErrClosed.
func (c *Consumer) CloseWithin(timeout time.Duration) error { return c.member.Close(timeout) }
