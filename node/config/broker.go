package config

import (
	"math"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/config/internal/value"
)

// Broker holds the settings of a broker and of a controller. The comments
// give their Kafka names. Every interval and timeout is above zero, except
// that a fetch wait or a backoff may be zero.
type Broker struct {
	// Topic is what a topic gets unless it has settings of its own.
	Topic Topic

	Groups       Groups
	Transactions Transactions
	ZooKeeper    ZooKeeper

	NumPartitions            int32 // num.partitions
	DefaultReplicationFactor int16 // default.replication.factor
	AutoCreateTopics         bool  // auto.create.topics.enable
	DeleteTopics             bool  // delete.topic.enable

	ReplicaLagTimeMax            time.Duration // replica.lag.time.max.ms
	ReplicaFetchWaitMax          time.Duration // replica.fetch.wait.max.ms
	ReplicaFetchBytesMin         int32         // replica.fetch.min.bytes
	ReplicaFetchBytesMax         int32         // replica.fetch.max.bytes, for one partition
	ReplicaFetchResponseBytesMax int32         // replica.fetch.response.max.bytes
	ReplicaFetchBackoff          time.Duration // replica.fetch.backoff.ms
	ReplicaSocketTimeout         time.Duration // replica.socket.timeout.ms

	HighWatermarkCheckpointInterval   time.Duration // replica.high.watermark.checkpoint.interval.ms
	FlushOffsetCheckpointInterval     time.Duration // log.flush.offset.checkpoint.interval.ms
	FlushSchedulerInterval            time.Duration // log.flush.scheduler.interval.ms; Forever by default
	ProducerIDExpiration              time.Duration // producer.id.expiration.ms
	ProducerIDExpirationCheckInterval time.Duration // producer.id.expiration.check.interval.ms

	RetentionCheckInterval time.Duration // log.retention.check.interval.ms
	InitialTaskDelay       time.Duration // log.initial.task.delay.ms; may be 0
	Cleaner                bool          // log.cleaner.enable
	CleanerBackoff         time.Duration // log.cleaner.backoff.ms
	CleanerDedupeBytes     int64         // log.cleaner.dedupe.buffer.size

	RackAwareReplicaSelector  bool          // replica.selector.class is Kafka's RackAwareReplicaSelector
	FetchBytesMax             int32         // fetch.max.bytes
	FetchSessionSlots         int32         // max.incremental.fetch.session.cache.slots
	RequestBytesMax           int32         // socket.request.max.bytes
	ConnectionIdleMax         time.Duration // connections.max.idle.ms; Forever is no limit
	RequestTimeout            time.Duration // request.timeout.ms
	ConnectionSetupTimeout    time.Duration // socket.connection.setup.timeout.ms
	ConnectionSetupTimeoutMax time.Duration // socket.connection.setup.timeout.max.ms

	ControlledShutdown           bool          // controlled.shutdown.enable
	HeartbeatInterval            time.Duration // broker.heartbeat.interval.ms
	SessionTimeout               time.Duration // broker.session.timeout.ms
	InitialRegistrationTimeout   time.Duration // initial.broker.registration.timeout.ms
	AutoLeaderRebalance          bool          // auto.leader.rebalance.enable
	LeaderImbalanceCheckInterval time.Duration // leader.imbalance.check.interval.seconds
	EligibleLeaderReplicas       bool          // the feature level eligible.leader.replicas.version

	QuorumElectionTimeout time.Duration // controller.quorum.election.timeout.ms
	QuorumFetchTimeout    time.Duration // controller.quorum.fetch.timeout.ms
	QuorumRequestTimeout  time.Duration // controller.quorum.request.timeout.ms
	QuorumRetryBackoff    time.Duration // controller.quorum.retry.backoff.ms
	SnapshotBytesMax      int64         // metadata.log.max.record.bytes.between.snapshots
	SnapshotIntervalMax   time.Duration // metadata.log.max.snapshot.interval.ms; Forever if turned off
}

// DefaultBroker returns Kafka 4.4's defaults.
func DefaultBroker() Broker {
	var b Broker
	setDefaults(b.settings())
	setDefaults(b.Topic.settings())
	return b
}

// These are feature levels in Kafka, and settings only here.
const (
	nameELRVersion         = "eligible.leader.replicas.version"
	nameTransactionVersion = "transaction.version"
)

// Kafka takes a zero for many timers that would then fire without end at one instant.
const reasonSpin = "a timer of zero would keep the simulated clock from advancing"

var (
	timerInt  = value.Int(1).Because(reasonSpin)
	timerLong = value.Long(1).Because(reasonSpin)
)

func (b *Broker) settings() []setting {
	connections := connectionSettings(&b.RequestTimeout, &b.ConnectionSetupTimeout, &b.ConnectionSetupTimeoutMax)
	return slices.Concat(connections, b.Groups.settings(), b.Transactions.settings(), []setting{
		idleSetting(&b.ConnectionIdleMax, "600000"),
		{name: "num.partitions", initial: "1", value: value.Number(&b.NumPartitions, value.Int(1)),
			about: "Partitions of a topic that is created without a count."},
		{name: "default.replication.factor", initial: "1", value: value.Number(&b.DefaultReplicationFactor, value.Int(1).UpTo(math.MaxInt16)),
			about: "Replicas of a topic that is created without a replication factor."},
		{name: "auto.create.topics.enable", initial: "true", value: value.Bool(&b.AutoCreateTopics),
			about: "Creates a topic when a client asks for its metadata."},
		{name: "delete.topic.enable", initial: "true", value: value.Bool(&b.DeleteTopics),
			about: "Lets clients delete topics."},

		{name: "replica.lag.time.max.ms", initial: "30000", value: value.Millis(&b.ReplicaLagTimeMax, timerLong),
			about: "How long a follower may stay behind before it leaves the ISR."},
		{name: "replica.fetch.wait.max.ms", initial: "500", value: value.Millis(&b.ReplicaFetchWaitMax, value.Int(0)),
			about: "How long a leader holds a follower's fetch while it has too little to send."},
		{name: "replica.fetch.min.bytes", initial: "1", value: value.Number(&b.ReplicaFetchBytesMin, value.Int(0)),
			about: "Bytes that end the wait of a follower's fetch."},
		{name: "replica.fetch.max.bytes", initial: "1048576", value: value.Number(&b.ReplicaFetchBytesMax, value.Int(0)),
			about: "Bytes that a follower asks for from one partition."},
		{name: "replica.fetch.response.max.bytes", initial: "10485760", value: value.Number(&b.ReplicaFetchResponseBytesMax, value.Int(0)),
			about: "Bytes that a follower asks for in one fetch."},
		{name: "replica.fetch.backoff.ms", initial: "1000", value: value.Millis(&b.ReplicaFetchBackoff, value.Int(0)),
			about: "A follower's pause after a failed fetch."},
		{name: "replica.socket.timeout.ms", initial: "30000", value: value.Millis(&b.ReplicaSocketTimeout, timerInt),
			about: "How long a follower waits for its leader's answer."},

		{name: "replica.high.watermark.checkpoint.interval.ms", initial: "5000", value: value.Millis(&b.HighWatermarkCheckpointInterval, timerLong),
			about: "How often high watermarks are saved to disk."},
		{name: "log.flush.offset.checkpoint.interval.ms", initial: "60000", value: value.Millis(&b.FlushOffsetCheckpointInterval, timerInt),
			about: "How often recovery points are saved to disk."},
		{name: "log.flush.scheduler.interval.ms", initial: longMax, value: value.Millis(&b.FlushSchedulerInterval, timerLong),
			about: "How often logs are checked against flush.ms; also the default of log.flush.interval.ms."},
		{name: "producer.id.expiration.ms", initial: "86400000", value: value.Millis(&b.ProducerIDExpiration, value.Int(1)),
			about: "How long a partition remembers a silent idempotent producer."},
		{name: "producer.id.expiration.check.interval.ms", initial: "600000", value: value.Millis(&b.ProducerIDExpirationCheckInterval, value.Int(1)),
			about: "How often silent producers are looked for."},

		{name: "log.retention.check.interval.ms", initial: "300000", value: value.Millis(&b.RetentionCheckInterval, value.Long(1)),
			about: "How often segments are checked against their topic's retention."},
		{name: "log.initial.task.delay.ms", initial: "30000", value: value.Millis(&b.InitialTaskDelay, value.Long(0)),
			about: "Time from a broker's start to the first run of its periodic work on logs."},
		{name: "log.cleaner.enable", initial: "true", value: value.Bool(&b.Cleaner),
			about: "Compacts the topics whose cleanup.policy asks for it."},
		{name: "log.cleaner.backoff.ms", initial: "15000", value: value.Millis(&b.CleanerBackoff, timerLong),
			about: "The cleaner's pause when no log needs compacting."},
		{name: "log.cleaner.dedupe.buffer.size", initial: "134217728", value: value.Number(&b.CleanerDedupeBytes, value.Long(1)),
			about: "Bytes for the keys of one pass of the cleaner, at 24 a key."},

		{name: "replica.selector.class", value: value.Class(&b.RackAwareReplicaSelector, value.Is(rackAwareClass, true)).DeclaredAs("string"),
			about: "Kafka's RackAwareReplicaSelector sends a consumer to a replica in its client.rack; with any other class, leaders serve all reads."},
		{name: "fetch.max.bytes", initial: "57671680", value: value.Number(&b.FetchBytesMax, value.Int(1024)),
			about: "Most bytes in one fetch response, whatever the client asks for."},
		{name: "max.incremental.fetch.session.cache.slots", initial: "1000", value: value.Number(&b.FetchSessionSlots, value.Int(0)),
			about: "Fetch sessions that a broker keeps."},
		{name: "socket.request.max.bytes", initial: "104857600", value: value.Number(&b.RequestBytesMax, value.Int(1)),
			about: "Largest request; a larger one closes its connection."},

		{name: "controlled.shutdown.enable", initial: "true", value: value.Bool(&b.ControlledShutdown),
			about: "Hands leadership over before a graceful stop."},
		{name: "broker.heartbeat.interval.ms", initial: "2000", value: value.Millis(&b.HeartbeatInterval, timerInt),
			about: "How often a broker reports to the controller."},
		{name: "broker.session.timeout.ms", initial: "9000", value: value.Millis(&b.SessionTimeout, timerInt),
			about: "Silence after which the controller fences a broker."},
		{name: "initial.broker.registration.timeout.ms", initial: "60000", value: value.Millis(&b.InitialRegistrationTimeout, timerInt),
			about: "How long a starting broker tries to register before it exits."},
		{name: "auto.leader.rebalance.enable", initial: "true", value: value.Bool(&b.AutoLeaderRebalance),
			about: "Moves leadership back to preferred replicas."},
		{name: "leader.imbalance.check.interval.seconds", initial: "300", value: value.Seconds(&b.LeaderImbalanceCheckInterval, value.Long(1)),
			about: "How often leadership is moved back."},
		{name: nameELRVersion, safety: safeByDefault, initial: "1",
			value: value.OneOf(&b.EligibleLeaderReplicas, value.Is("0", false), value.Is("1", true)),
			about: "1 tracks replicas outside the ISR that are safe to elect (KIP-966). In Kafka this is a feature level, not a line in a file."},

		{name: "controller.quorum.election.timeout.ms", initial: "1000", value: value.Millis(&b.QuorumElectionTimeout, timerInt),
			about: "How long a candidate waits for votes before it tries again."},
		{name: "controller.quorum.fetch.timeout.ms", initial: "2000", value: value.Millis(&b.QuorumFetchTimeout, timerInt),
			about: "Silence from the active controller after which a voter stands for election."},
		{name: "controller.quorum.request.timeout.ms", initial: "2000", value: value.Millis(&b.QuorumRequestTimeout, timerInt),
			about: "How long a request to the quorum may take."},
		{name: "controller.quorum.retry.backoff.ms", initial: "20", value: value.Millis(&b.QuorumRetryBackoff, value.Int(0)),
			about: "Pause after a failed request to the quorum."},
		{name: "metadata.log.max.record.bytes.between.snapshots", initial: "20971520", value: value.Number(&b.SnapshotBytesMax, value.Long(1)),
			about: "Growth of the metadata log that calls for a snapshot."},
		{name: "metadata.log.max.snapshot.interval.ms", initial: "3600000",
			value: value.ZeroIsForever(&b.SnapshotIntervalMax, value.Millis(&b.SnapshotIntervalMax, value.Long(0))),
			about: "Longest time that a metadata change stays out of a snapshot; 0 is no limit."},
	})
}

const rackAwareClass = "org.apache.kafka.common.replica.RackAwareReplicaSelector"
