// Package franz gives franz-go the settings of a scenario's Java clients, as far as it has their like.
package franz

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/node/config"
)

// The bounds within which franz-go accepts what only tunes it.
const (
	pauseShortest  = 10 * time.Millisecond
	metadataAgeMax = time.Hour
	requestGrace   = 10 * time.Second
	socketBytesMin = 100 << 20
)

// Honours reports whether a producer's or a consumer's setting has an effect on franz-go.
func Honours(name string) bool {
	return slices.Contains([]string{
		"request.timeout.ms", "retry.backoff.ms", "retry.backoff.max.ms", "metadata.max.age.ms", "socket.connection.setup.timeout.ms",

		"acks", "enable.idempotence", "retries", "delivery.timeout.ms", "max.in.flight.requests.per.connection", "linger.ms",
		"buffer.memory", "max.request.size", "compression.type", "transaction.timeout.ms",

		"auto.offset.reset", "fetch.min.bytes", "fetch.max.bytes", "fetch.max.wait.ms", "max.partition.fetch.bytes", "max.poll.records",
		"check.crcs", "default.api.timeout.ms", "isolation.level", "client.rack", "group.protocol", "group.remote.assignor",
		"partition.assignment.strategy", "session.timeout.ms", "heartbeat.interval.ms", "max.poll.interval.ms",
	}, name)
}

// Client has the options that producers and consumers share.
func Client(c config.Client) []kgo.Opt {
	refreshGap := min(max(c.RetryBackoff, pauseShortest), metadataAgeMax)
	return []kgo.Opt{
		kgo.RequestTimeoutOverhead(c.RequestTimeout),
		kgo.DialTimeout(c.ConnectionSetupTimeout),
		kgo.MetadataMinAge(refreshGap),
		kgo.MetadataMaxAge(min(max(c.MetadataAgeMax, refreshGap), metadataAgeMax)),
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			pause := c.RetryBackoff
			for ; failures > 1 && 0 < pause && pause < c.RetryBackoffMax; failures-- {
				pause *= 2
			}
			return min(pause, c.RetryBackoffMax)
		}),
		kgo.DisableClientMetrics(),
	}
}

// Producer has the options of a producer whose records name their partition.
func Producer(p config.Producer) []kgo.Opt {
	options := append(Client(p.Client),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.RequiredAcks(map[config.Acks]kgo.Acks{
			config.AcksAll: kgo.AllISRAcks(), config.AcksLeader: kgo.LeaderAck(), config.AcksNone: kgo.NoAck(),
		}[p.Acks]),
		kgo.RecordRetries(int(p.Retries)),
		kgo.UnknownTopicRetries(-1),
		kgo.RecordDeliveryTimeout(p.DeliveryTimeout),
		// franz-go waits for the sum of these two.
		kgo.ProduceRequestTimeout(p.RequestTimeout),
		kgo.RequestTimeoutOverhead(min(p.RequestTimeout, requestGrace)),
		kgo.ProducerLinger(p.Linger),
		kgo.MaxBufferedBytes(int(p.BufferMemory)),
		kgo.ProducerBatchMaxBytes(p.RequestBytesMax),
		kgo.BrokerMaxWriteBytes(max(p.RequestBytesMax, socketBytesMin)),
		kgo.ProducerBatchCompression(map[config.Compression]kgo.CompressionCodec{
			config.CompressionNone: kgo.NoCompression(), config.CompressionGzip: kgo.GzipCompression(),
			config.CompressionSnappy: kgo.SnappyCompression(), config.CompressionLZ4: kgo.Lz4Compression(),
			config.CompressionZstd: kgo.ZstdCompression(),
		}[p.Compression]),
	)
	switch {
	case p.TransactionalID != "":
		return append(options, kgo.TransactionalID(p.TransactionalID), kgo.TransactionTimeout(p.TransactionTimeout))
	case p.Idempotence:
		// As in Java, the delivery timeout ends a send that is in flight too.
		return append(options, kgo.AllowIdempotentProduceCancellation())
	default:
		return append(options, kgo.DisableIdempotentWrite(), kgo.MaxProduceRequestsInflightPerBroker(int(p.InFlightMax)))
	}
}

// Consumer has the options of a consumer of new topics, and so starts it at their beginning.
// With a GroupID it is a member that commits only when told to.
func Consumer(c config.Consumer) []kgo.Opt {
	beginning := kgo.NewOffset().AtStart()
	options := append(Client(c.Client),
		kgo.ConsumeStartOffset(beginning),
		kgo.ConsumeResetOffset(map[config.OffsetReset]kgo.Offset{
			config.ResetEarliest: beginning, config.ResetLatest: kgo.NewOffset().AtEnd(),
			config.ResetNone:       beginning, // where the simulated application goes after the error
			config.ResetByDuration: kgo.LookbackOffset(c.OffsetResetDuration),
		}[c.OffsetReset]),
		kgo.FetchMinBytes(c.FetchBytesMin),
		kgo.FetchMaxBytes(c.FetchBytesMax),
		kgo.BrokerMaxReadBytes(max(c.FetchBytesMax, socketBytesMin)),
		kgo.FetchMaxPartitionBytes(c.PartitionFetchBytesMax),
		kgo.FetchMaxWait(max(c.FetchWaitMax, pauseShortest)),
		kgo.Rack(c.Rack),
	)
	if c.Isolation == config.ReadCommitted {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	if !c.CheckCRCs {
		options = append(options, kgo.DisableFetchCRCValidation())
	}
	if c.GroupID != "" {
		options = append(options, member(c)...)
	}
	return options
}

func member(c config.Consumer) []kgo.Opt {
	options := []kgo.Opt{
		kgo.ConsumerGroup(c.GroupID), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(c.SessionTimeout), kgo.HeartbeatInterval(c.HeartbeatInterval), kgo.RebalanceTimeout(c.PollIntervalMax),
	}
	// franz-go asks a broker for its uniform assignor by way of its own sticky ones.
	byName := map[string]kgo.GroupBalancer{
		"range": kgo.RangeBalancer(), "roundrobin": kgo.RoundRobinBalancer(),
		"sticky": kgo.StickyBalancer(), "cooperative-sticky": kgo.CooperativeStickyBalancer(),
	}
	if c.GroupProtocol == config.ProtocolConsumer {
		return append(options, kgo.ServerSideBalancer(), kgo.Balancers(cmp.Or(byName[c.RemoteAssignor], kgo.CooperativeStickyBalancer())))
	}
	var balancers []kgo.GroupBalancer
	for _, assignor := range c.Assignors.List() {
		balancers = append(balancers, byName[assignor.String()])
	}
	return append(options, kgo.Balancers(balancers...))
}
