package kgoconfig

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Producer returns the options of a producer, to follow those of Connection.
func Producer(settings map[string]string) ([]kgo.Opt, error) {
	t := translator{settings: settings}
	acks := choice(&t, "acks", "all", map[string]kgo.Acks{"all": kgo.AllISRAcks(), "-1": kgo.AllISRAcks(), "1": kgo.LeaderAck(), "0": kgo.NoAck()})
	t.add(kgo.RequiredAcks(acks), kgo.AllowAutoTopicCreation(), kgo.RecordDeliveryTimeout(2*time.Minute), kgo.ProducerLinger(5*time.Millisecond))
	switch wanted, possible := t.flag("enable.idempotence"), acks == kgo.AllISRAcks(); {
	case wanted && possible:
		t.add(kgo.AllowIdempotentProduceCancellation()) // or the delivery timeout would not bound what was sent
	case wanted && settings["enable.idempotence"] != "":
		t.refuse("enable.idempotence needs acks=all")
	default:
		t.add(kgo.DisableIdempotentWrite())
		number(&t, "max.in.flight.requests.per.connection", widened(kgo.MaxProduceRequestsInflightPerBroker))
	}
	t.add(kgo.ProducerBatchCompression(choice(&t, "compression.type", "none", map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	})))
	millis(&t, "linger.ms", kgo.ProducerLinger)
	millis(&t, "delivery.timeout.ms", kgo.RecordDeliveryTimeout)
	number(&t, "retries", widened(kgo.RecordRetries))
	number(&t, "max.request.size", kgo.ProducerBatchMaxBytes)
	return t.options, t.err
}

// Consumer returns the options of a consumer, to follow those of Connection. With a
// group.id it commits only the records that it has been told to mark.
func Consumer(settings map[string]string) ([]kgo.Opt, error) {
	t := translator{settings: settings}
	t.add(kgo.ConsumeResetOffset(choice(&t, "auto.offset.reset", "latest", map[string]kgo.Offset{
		"earliest": kgo.NewOffset().AtStart(), "latest": kgo.NewOffset().AtEnd(), "none": kgo.NewOffset().AtCommitted(),
	})))
	t.add(kgo.FetchIsolationLevel(choice(&t, "isolation.level", "read_uncommitted", map[string]kgo.IsolationLevel{
		"read_uncommitted": kgo.ReadUncommitted(), "read_committed": kgo.ReadCommitted(),
	})))
	if t.flag("allow.auto.create.topics") {
		t.add(kgo.AllowAutoTopicCreation())
	}
	t.add(kgo.Rack(settings["client.rack"]), kgo.FetchMaxWait(500*time.Millisecond))
	millis(&t, "fetch.max.wait.ms", kgo.FetchMaxWait)
	number(&t, "fetch.min.bytes", kgo.FetchMinBytes)
	number(&t, "fetch.max.bytes", kgo.FetchMaxBytes)
	number(&t, "max.partition.fetch.bytes", kgo.FetchMaxPartitionBytes)
	if group := settings["group.id"]; group != "" {
		t.member(group)
	}
	return t.options, t.err
}

func (t *translator) member(group string) {
	t.add(kgo.ConsumerGroup(group))
	if t.flag("enable.auto.commit") {
		t.add(kgo.AutoCommitMarks())
	} else {
		t.add(kgo.DisableAutoCommit())
	}
	if choice(t, "group.protocol", "classic", map[string]bool{"classic": false, "consumer": true}) {
		t.add(kgo.ServerSideBalancer())
	} else {
		t.add(kgo.Balancers(kgo.RangeBalancer(), kgo.CooperativeStickyBalancer()))
	}
	if id := t.settings["group.instance.id"]; id != "" {
		t.add(kgo.InstanceID(id))
	}
	millis(t, "session.timeout.ms", kgo.SessionTimeout)
	millis(t, "heartbeat.interval.ms", kgo.HeartbeatInterval)
}

func choice[Value any](t *translator, name, initial string, values map[string]Value) Value {
	value, known := values[strings.ToLower(cmp.Or(t.settings[name], initial))]
	if !known {
		t.refuse("%s must be one of %s", name, strings.Join(slices.Sorted(maps.Keys(values)), ", "))
		return values[initial]
	}
	return value
}

// flag reads a setting that is true by default.
func (t *translator) flag(name string) bool {
	return choice(t, name, "true", map[string]bool{"true": true, "false": false})
}

func widened(option func(int) kgo.ProducerOpt) func(int32) kgo.ProducerOpt {
	return func(value int32) kgo.ProducerOpt { return option(int(value)) }
}
