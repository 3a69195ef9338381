package config

import (
	"time"

	"github.com/kafsim/kafsim/node/config/internal/value"
)

// Groups holds the settings of a broker's group coordinator. The comments give their Kafka names.
type Groups struct {
	TopicPartitions        int32         // offsets.topic.num.partitions
	TopicReplicationFactor int16         // offsets.topic.replication.factor
	TopicSegmentBytes      int32         // offsets.topic.segment.bytes
	LoadBufferBytes        int32         // offsets.load.buffer.size
	CommitTimeout          time.Duration // offsets.commit.timeout.ms
	Retention              time.Duration // offsets.retention.minutes
	RetentionCheckInterval time.Duration // offsets.retention.check.interval.ms
	MetadataBytesMax       int32         // offset.metadata.max.bytes

	SessionTimeoutMin     time.Duration // group.min.session.timeout.ms
	SessionTimeoutMax     time.Duration // group.max.session.timeout.ms
	InitialRebalanceDelay time.Duration // group.initial.rebalance.delay.ms; may be 0
	SizeMax               int32         // group.max.size

	ConsumerSessionTimeout    time.Duration // group.consumer.session.timeout.ms
	ConsumerHeartbeatInterval time.Duration // group.consumer.heartbeat.interval.ms
	ConsumerSizeMax           int32         // group.consumer.max.size
	ConsumerAssignors         Assignors     // group.consumer.assignors: uniform, range or both
}

func (g *Groups) settings() []setting {
	return []setting{
		{name: "offsets.topic.num.partitions", initial: "50", value: value.Number(&g.TopicPartitions, value.Int(1)),
			about: "Partitions of __consumer_offsets."},
		{name: "offsets.topic.replication.factor", safety: safeByDefault, concerns: FeatureGroups, initial: "3",
			value: value.Number(&g.TopicReplicationFactor, value.Short(1)),
			about: "Replicas of __consumer_offsets; with fewer brokers, no group works."},
		{name: "offsets.topic.segment.bytes", initial: "104857600", value: value.Number(&g.TopicSegmentBytes, segmentBytes),
			about: "Size at which a segment of __consumer_offsets rolls, and so can be compacted."},
		{name: "offsets.load.buffer.size", initial: "5242880", value: value.Number(&g.LoadBufferBytes, value.Int(1)),
			about: "Bytes that a new group coordinator reads from its log at a time."},
		{name: "offsets.commit.timeout.ms", initial: "5000", value: value.Millis(&g.CommitTimeout, value.Int(1)),
			about: "How long a group coordinator waits for its write to be replicated."},
		{name: "offsets.retention.minutes", initial: "10080", value: value.Minutes(&g.Retention, value.Int(1)),
			about: "How long committed offsets outlive their group's last member."},
		{name: "offsets.retention.check.interval.ms", initial: "600000", value: value.Millis(&g.RetentionCheckInterval, value.Long(1)),
			about: "How often expired offsets are looked for."},
		{name: "offset.metadata.max.bytes", initial: "4096", value: value.Number(&g.MetadataBytesMax, value.Int(0)),
			about: "Longest text that may be committed with an offset."},

		{name: "group.min.session.timeout.ms", initial: "6000", value: value.Millis(&g.SessionTimeoutMin, value.Int(0)),
			about: "Shortest session that a member of a classic group may ask for."},
		{name: "group.max.session.timeout.ms", initial: "1800000", value: value.Millis(&g.SessionTimeoutMax, value.Int(0)),
			about: "Longest session that a member of a classic group may ask for."},
		{name: "group.initial.rebalance.delay.ms", initial: "3000", value: value.Millis(&g.InitialRebalanceDelay, value.Int(0)),
			about: "How long an empty classic group waits for more members before its first rebalance."},
		{name: "group.max.size", initial: "2147483647", value: value.Number(&g.SizeMax, value.Int(1)),
			about: "Most members of a classic group."},

		{name: "group.consumer.session.timeout.ms", initial: "45000", value: value.Millis(&g.ConsumerSessionTimeout, value.Int(1)),
			about: "Silence after which a member with group.protocol=consumer is removed."},
		{name: "group.consumer.heartbeat.interval.ms", initial: "5000", value: value.Millis(&g.ConsumerHeartbeatInterval, value.Int(1)),
			about: "How often a member with group.protocol=consumer is told to report."},
		{name: "group.consumer.max.size", initial: "2147483647", value: value.Number(&g.ConsumerSizeMax, value.Int(1)),
			about: "Most members of a group with group.protocol=consumer."},
		{name: "group.consumer.assignors", initial: "uniform,range", value: g.ConsumerAssignors.value(brokerAssignors),
			about: "Assignors that a member may ask for; the first serves groups that ask for none."},
	}
}

// Transactions holds the settings of a broker's transaction coordinator, and
// of its checks on transactional writes. The comments give their Kafka names.
type Transactions struct {
	// Version is the feature level transaction.version: 1, or 2 for KIP-890.
	Version int8

	TopicPartitions        int32 // transaction.state.log.num.partitions
	TopicReplicationFactor int16 // transaction.state.log.replication.factor
	TopicMinInsyncReplicas int32 // transaction.state.log.min.isr
	TopicSegmentBytes      int32 // transaction.state.log.segment.bytes
	LoadBufferBytes        int32 // transaction.state.log.load.buffer.size

	TimeoutMax              time.Duration // transaction.max.timeout.ms
	TimeoutCheckInterval    time.Duration // transaction.abort.timed.out.transaction.cleanup.interval.ms
	IDExpiration            time.Duration // transactional.id.expiration.ms
	ExpirationCheckInterval time.Duration // transaction.remove.expired.transaction.cleanup.interval.ms

	PartitionVerification   bool          // transaction.partition.verification.enable
	AddPartitionsBackoff    time.Duration // add.partitions.to.txn.retry.backoff.ms
	AddPartitionsBackoffMax time.Duration // add.partitions.to.txn.retry.backoff.max.ms: for all retries together; may be 0
}

func (t *Transactions) settings() []setting {
	return []setting{
		{name: nameTransactionVersion, safety: safeByDefault, concerns: FeatureTransactions, initial: "2",
			value: value.OneOf(&t.Version, value.Is("2", int8(2)), value.Is("1", int8(1)), value.Is("0", int8(1))),
			about: "2 gives each transaction an epoch of its own (KIP-890); 0 behaves as 1. In Kafka this is a feature level, not a line in a file."},
		{name: "transaction.state.log.num.partitions", initial: "50", value: value.Number(&t.TopicPartitions, value.Int(1)),
			about: "Partitions of __transaction_state."},
		{name: "transaction.state.log.replication.factor", safety: safeByDefault, concerns: FeatureTransactions, initial: "3",
			value: value.Number(&t.TopicReplicationFactor, value.Short(1)),
			about: "Replicas of __transaction_state; with fewer brokers, no transaction works."},
		{name: "transaction.state.log.min.isr", safety: safeByDefault, concerns: FeatureTransactions, initial: "2",
			value: value.Number(&t.TopicMinInsyncReplicas, value.Int(1)),
			about: "min.insync.replicas of __transaction_state."},
		{name: "transaction.state.log.segment.bytes", initial: "104857600", value: value.Number(&t.TopicSegmentBytes, segmentBytes),
			about: "Size at which a segment of __transaction_state rolls, and so can be compacted."},
		{name: "transaction.state.log.load.buffer.size", initial: "5242880", value: value.Number(&t.LoadBufferBytes, value.Int(1)),
			about: "Bytes that a new transaction coordinator reads from its log at a time."},

		{name: "transaction.max.timeout.ms", initial: "900000", value: value.Millis(&t.TimeoutMax, value.Int(1)),
			about: "Longest transaction.timeout.ms that a producer may ask for."},
		{name: "transaction.abort.timed.out.transaction.cleanup.interval.ms", initial: "10000", value: value.Millis(&t.TimeoutCheckInterval, value.Int(1)),
			about: "How often transactions that timed out are aborted."},
		{name: "transactional.id.expiration.ms", initial: "604800000", value: value.Millis(&t.IDExpiration, value.Int(1)),
			about: "How long an unused transactional id is remembered."},
		{name: "transaction.remove.expired.transaction.cleanup.interval.ms", initial: "3600000", value: value.Millis(&t.ExpirationCheckInterval, value.Int(1)),
			about: "How often unused transactional ids are looked for."},

		{name: "transaction.partition.verification.enable", initial: "true", value: value.Bool(&t.PartitionVerification),
			about: "Makes a leader ask the coordinator whether its partition belongs to a transaction before the first write."},
		{name: "add.partitions.to.txn.retry.backoff.ms", initial: "20", value: value.Millis(&t.AddPartitionsBackoff, value.Int(1)),
			about: "A leader's pause before it tries again to join a transaction whose predecessor is still ending."},
		{name: "add.partitions.to.txn.retry.backoff.max.ms", initial: "100", value: value.Millis(&t.AddPartitionsBackoffMax, value.Int(0)),
			about: "How long a leader keeps trying that."},
	}
}
