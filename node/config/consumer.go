package config

import (
	"errors"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/config/internal/value"
)

// Consumer holds a consumer's settings. The comments give their Kafka names.
type Consumer struct {
	Client

	OffsetReset OffsetReset // auto.offset.reset
	// OffsetResetDuration is how far back ResetByDuration starts; otherwise it is zero.
	OffsetResetDuration    time.Duration
	FetchBytesMin          int32         // fetch.min.bytes
	FetchBytesMax          int32         // fetch.max.bytes
	FetchWaitMax           time.Duration // fetch.max.wait.ms; may be 0
	PartitionFetchBytesMax int32         // max.partition.fetch.bytes
	PollRecordsMax         int32         // max.poll.records
	CheckCRCs              bool          // check.crcs
	APITimeout             time.Duration // default.api.timeout.ms
	Isolation              Isolation     // isolation.level
	Rack                   string        // client.rack
	ExcludeInternalTopics  bool          // exclude.internal.topics
	AutoCreateTopics       bool          // allow.auto.create.topics

	GroupID            string        // group.id; empty without a group
	GroupProtocol      GroupProtocol // group.protocol
	GroupInstanceID    string        // group.instance.id; empty for a dynamic member
	RemoteAssignor     string        // group.remote.assignor; empty lets the broker choose
	Assignors          Assignors     // partition.assignment.strategy; never empty
	SessionTimeout     time.Duration // session.timeout.ms
	HeartbeatInterval  time.Duration // heartbeat.interval.ms
	PollIntervalMax    time.Duration // max.poll.interval.ms
	AutoCommit         bool          // enable.auto.commit; means nothing without a GroupID
	AutoCommitInterval time.Duration // auto.commit.interval.ms; may be 0
}

// Isolation is which transactional records a consumer reads, numbered as on the wire.
type Isolation int8

// The values of isolation.level.
const (
	ReadUncommitted Isolation = iota
	ReadCommitted
)

// GroupProtocol is how the members of a group agree on who reads what.
type GroupProtocol int8

// The values of group.protocol.
const (
	ProtocolClassic GroupProtocol = iota
	// ProtocolConsumer leaves assignment to the broker (KIP-848).
	ProtocolConsumer
)

// OffsetReset is where a consumer starts when it has no valid position.
type OffsetReset int8

// The values of auto.offset.reset.
const (
	ResetLatest OffsetReset = iota
	ResetEarliest
	ResetNone
	ResetByDuration
)

// DefaultConsumer returns Kafka 4.4's defaults.
func DefaultConsumer() Consumer {
	var c Consumer
	setDefaults(c.settings())
	return c
}

func (c *Consumer) settings() []setting {
	return append(c.Client.settings(), []setting{
		{name: "auto.offset.reset", safety: unsafeByDefault, initial: "latest", value: c.offsetResetValue(),
			about: "Where to start without a valid position; none is an error instead."},
		{name: "fetch.min.bytes", initial: "1", value: value.Number(&c.FetchBytesMin, value.Int(0)),
			about: "Bytes that end the wait of a fetch."},
		{name: "fetch.max.bytes", initial: "52428800", value: value.Number(&c.FetchBytesMax, value.Int(0)),
			about: "Bytes asked for in one fetch."},
		{name: "fetch.max.wait.ms", initial: "500", value: value.Millis(&c.FetchWaitMax, value.Int(0)),
			about: "How long a broker holds a fetch while it has too little to send."},
		{name: "max.partition.fetch.bytes", initial: "1048576", value: value.Number(&c.PartitionFetchBytesMax, value.Int(0)),
			about: "Bytes asked for from one partition."},
		{name: "max.poll.records", initial: "500", value: value.Number(&c.PollRecordsMax, value.Int(1)),
			about: "Most records that one poll returns."},
		{name: "check.crcs", initial: "true", value: value.Bool(&c.CheckCRCs),
			about: "Verifies the checksum of each fetched batch."},
		{name: "default.api.timeout.ms", initial: "60000", value: value.Millis(&c.APITimeout, timerInt),
			about: "How long a blocking call, such as asking for a position, may take."},
		{name: "isolation.level", safety: unsafeByDefault, concerns: FeatureTransactions, initial: "read_uncommitted",
			value: value.OneOf(&c.Isolation, value.Is("read_uncommitted", ReadUncommitted), value.Is("read_committed", ReadCommitted)),
			about: "Whether records of open and aborted transactions are returned."},
		{name: "client.rack", value: value.String(&c.Rack, idBytesMax),
			about: "Where the consumer runs, so that a broker can send it to a replica nearby."},
		{name: "exclude.internal.topics", initial: "true", value: value.Bool(&c.ExcludeInternalTopics),
			about: "Keeps a subscribed pattern from matching Kafka's own topics."},
		{name: "allow.auto.create.topics", initial: "true", value: value.Bool(&c.AutoCreateTopics),
			about: "Lets a broker create a missing topic that the consumer asks for."},

		{name: "group.id", value: value.String(&c.GroupID, idBytesMax),
			about: "The group with which the consumer shares partitions and committed offsets."},
		{name: "group.protocol", initial: "classic",
			value: value.AnyCase(value.OneOf(&c.GroupProtocol, value.Is("classic", ProtocolClassic), value.Is("consumer", ProtocolConsumer))),
			about: "Whether one of the members assigns partitions, or the broker does (KIP-848)."},
		{name: "group.instance.id", value: value.String(&c.GroupInstanceID, idBytesMax),
			about: "Makes the member static: it keeps its partitions over a restart within its session."},
		{name: "group.remote.assignor", value: value.String(&c.RemoteAssignor, idBytesMax),
			about: "Which of the broker's group.consumer.assignors to ask for, with group.protocol=consumer."},
		{name: "partition.assignment.strategy", value: c.Assignors.value(clientAssignors),
			initial: clientAssignors.class(AssignorRange) + "," + clientAssignors.class(AssignorCooperativeSticky),
			about:   "The assignors that a classic member offers, in order of preference."},
		{name: "session.timeout.ms", initial: "45000", value: value.Millis(&c.SessionTimeout, timerInt),
			about: "Silence after which a classic member is removed from its group."},
		{name: "heartbeat.interval.ms", initial: "3000", value: value.Millis(&c.HeartbeatInterval, timerInt),
			about: "How often a classic member reports to its coordinator."},
		{name: "max.poll.interval.ms", initial: "300000", value: value.Millis(&c.PollIntervalMax, value.Int(1)),
			about: "Time without a poll after which a member leaves its group; also how long a rebalance waits for it."},
		{name: "enable.auto.commit", safety: unsafeByDefault, concerns: FeatureGroups, initial: "true", value: value.Bool(&c.AutoCommit),
			about: "Commits what earlier polls returned, whether or not it has been processed."},
		{name: "auto.commit.interval.ms", initial: "5000", value: value.Millis(&c.AutoCommitInterval, value.Int(0)),
			about: "How often that happens."},
	}...)
}

func (c *Consumer) offsetResetValue() value.Value {
	const (
		prefix  = "by_duration:"
		allowed = "latest, earliest, none or " + prefix + "PnDTnHnMnS"
	)
	named := value.OneOf(&c.OffsetReset, value.Is("latest", ResetLatest), value.Is("earliest", ResetEarliest), value.Is("none", ResetNone))
	set := func(text string) error {
		if period, ok := strings.CutPrefix(text, prefix); ok {
			back, err := value.ParsePeriod(period)
			if err == nil {
				c.OffsetReset, c.OffsetResetDuration = ResetByDuration, back
			}
			return err
		}
		if named.Set(text) != nil {
			return errors.New("must be " + allowed)
		}
		c.OffsetResetDuration = 0
		return nil
	}
	get := func() string {
		if c.OffsetReset == ResetByDuration {
			return prefix + value.FormatPeriod(c.OffsetResetDuration)
		}
		return named.Get()
	}
	return value.Value{Type: "string", Range: allowed, Set: set, Get: get}
}
