package client

import (
	"math"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/config"
)

// rule is a demand on settings, which may have been built by hand.
type rule struct {
	holds  bool
	demand string
}

// wireMax is the longest time that fits in a request.
const wireMax = math.MaxInt32 * time.Millisecond

func within(name string, value, low, high time.Duration) rule {
	return rule{low <= value && value <= high, name + " must be from " + low.String() + " to " + high.String()}
}

func clientRules(s config.Client) []rule {
	return []rule{
		{s != config.Client{}, "they are empty; start from config.DefaultProducer or config.DefaultConsumer"},
		{len(s.ClientID) <= math.MaxInt16, "client.id is too long"},
		within("request.timeout.ms", s.RequestTimeout, time.Millisecond, wireMax),
		within("retry.backoff.ms", s.RetryBackoff, 0, config.Forever),
		within("retry.backoff.max.ms", s.RetryBackoffMax, 0, config.Forever),
		within("reconnect.backoff.ms", s.ReconnectBackoff, 0, config.Forever),
		within("reconnect.backoff.max.ms", s.ReconnectBackoffMax, 0, config.Forever),
		within("socket.connection.setup.timeout.ms", s.ConnectionSetupTimeout, time.Millisecond, config.Forever),
		within("socket.connection.setup.timeout.max.ms", s.ConnectionSetupTimeoutMax, time.Millisecond, config.Forever),
		within("metadata.max.age.ms", s.MetadataAgeMax, 0, config.Forever),
	}
}

func producerRules(s config.Producer) []rule {
	const idempotentInFlightMax = 5
	return []rule{
		{config.AcksAll <= s.Acks && s.Acks <= config.AcksLeader, "acks must be all, 0 or 1"},
		{s.Retries >= 0, "retries must not be negative"},
		{s.InFlightMax >= 1, "max.in.flight.requests.per.connection must be at least 1"},
		{!s.Idempotence || s.Acks == config.AcksAll, "idempotence needs acks=all"},
		{s.Idempotence || s.TransactionalID == "", "transactional.id needs idempotence"},
		{len(s.TransactionalID) <= math.MaxInt16, "transactional.id is too long"},
		within("transaction.timeout.ms", s.TransactionTimeout, 0, wireMax),
		{!s.Idempotence || s.Retries > 0, "idempotence needs retries above 0"},
		{!s.Idempotence || s.InFlightMax <= idempotentInFlightMax, "idempotence needs max.in.flight.requests.per.connection of at most 5"},
		{s.BatchSize >= 0 && s.BufferMemory >= 0 && s.RequestBytesMax >= 0, "batch.size, buffer.memory and max.request.size must not be negative"},
		{config.CompressionNone <= s.Compression && s.Compression <= config.CompressionZstd, "compression.type must be none, gzip, snappy, lz4 or zstd"},
		within("linger.ms", s.Linger, 0, config.Forever),
		within("max.block.ms", s.BlockMax, 0, config.Forever),
		within("delivery.timeout.ms, which covers linger.ms and request.timeout.ms,", s.DeliveryTimeout, min(s.Linger+s.RequestTimeout, wireMax), config.Forever),
	}
}

func consumerRules(s config.Consumer) []rule {
	classic, assignors := s.GroupProtocol == config.ProtocolClassic, s.Assignors.List()
	return []rule{
		{config.ResetLatest <= s.OffsetReset && s.OffsetReset <= config.ResetByDuration && s.OffsetResetDuration >= 0,
			"auto.offset.reset must be latest, earliest, none or a duration that is not negative"},
		{s.FetchBytesMin >= 0 && s.FetchBytesMax >= 0 && s.PartitionFetchBytesMax >= 0,
			"fetch.min.bytes, fetch.max.bytes and max.partition.fetch.bytes must not be negative"},
		{s.PollRecordsMax >= 1, "max.poll.records must be at least 1"},
		within("fetch.max.wait.ms", s.FetchWaitMax, 0, wireMax),
		within("default.api.timeout.ms", s.APITimeout, time.Millisecond, config.Forever),
		{s.Isolation == config.ReadUncommitted || s.Isolation == config.ReadCommitted, "isolation.level must be read_uncommitted or read_committed"},
		{max(len(s.GroupID), len(s.GroupInstanceID), len(s.Rack), len(s.RemoteAssignor)) <= math.MaxInt16,
			"group.id, group.instance.id, client.rack or group.remote.assignor is too long"},
		{classic || s.GroupProtocol == config.ProtocolConsumer, "group.protocol must be classic or consumer"},
		{!classic || s.RemoteAssignor == "", "group.remote.assignor needs group.protocol=consumer"},
		{!classic || (len(assignors) > 0 && config.AssignorRange <= slices.Min(assignors) && slices.Max(assignors) <= config.AssignorCooperativeSticky),
			"partition.assignment.strategy must list some of range, roundrobin, sticky and cooperative-sticky"},
		{!classic || s.HeartbeatInterval < s.SessionTimeout, "heartbeat.interval.ms must be below session.timeout.ms"},
		within("session.timeout.ms", s.SessionTimeout, time.Millisecond, wireMax),
		within("heartbeat.interval.ms", s.HeartbeatInterval, time.Millisecond, wireMax),
		within("max.poll.interval.ms", s.PollIntervalMax, time.Millisecond, wireMax),
		within("auto.commit.interval.ms", s.AutoCommitInterval, 0, config.Forever),
	}
}
