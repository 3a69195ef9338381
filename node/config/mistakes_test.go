package config_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/config"
)

// transcript is a file, with "; " for its line breaks, and how the message about it starts.
type transcript struct {
	scope   config.Scope
	content string
	message string
}

func (tr transcript) resolve(t *testing.T) (*config.Resolved, error) {
	return config.Resolve(file(t, tr.scope, strings.Split(tr.content, "; ")...)...)
}

func TestMistakesNameFileLineAndReason(t *testing.T) {
	for _, tr := range []transcript{
		{"producer", "# first; acks=2", `producer:2: acks must be all, -1, 0 or 1, but is "2"`},
		{"producer", "acks=", `producer:1: acks must be all, -1, 0 or 1, but is empty`},
		{"producer", `acks="all"`, `producer:1: acks must be all, -1, 0 or 1; quotes are part of the value`},
		{"producer", "acks=all # safe", "producer:1: acks is followed by a comment"},
		{"producer", "acks=${ACKS}", "producer:1: acks holds a ${...} placeholder, which kafsim never expands: give the value with --set producer.acks=VALUE"},
		{"producer", "linger.ms=5ms", "producer:1: linger.ms must be a whole number"},
		{"producer", "batch.size=2147483648", "producer:1: batch.size must be at most 2147483647"},
		{"producer", "linger.ms=99999999999999999999", "producer:1: linger.ms must be at most 9223372036854775807"},
		{"producer", "enable.idempotence=yes", "producer:1: enable.idempotence must be true or false"},
		{"consumer", "auto.offset.reset=smallest", "consumer:1: auto.offset.reset must be latest, earliest, none or by_duration"},
		{"consumer", "auto.offset.reset=by_duration:1h", "consumer:1: auto.offset.reset must end in an ISO 8601 duration"},
		{"broker", "log.roll.hours=0", `broker:1: log.roll.hours must be at least 1, but is "0"`},
		{"broker", "log.cleanup.policy=keep", "broker:1: log.cleanup.policy must be compact, delete"},
		{"broker", "broker.heartbeat.interval.ms=0", "broker:1: broker.heartbeat.interval.ms must be at least 1: a timer of zero"},
		{"broker", "connections.max.idle.ms=0", "broker:1: connections.max.idle.ms must not be 0"},

		{"producer", "enable.idempotence=true; acks=1", "producer:2: idempotence needs acks=all: acks=1 (producer:2), enable.idempotence=true (producer:1)"},
		{"producer", "retries=0; enable.idempotence=true", "producer:2: idempotence needs retries above 0"},
		{"producer", "max.in.flight.requests.per.connection=6; acks=1", "producer:1: idempotence needs at most 5 requests in flight"},
		{"producer", "acks=0; transactional.id=a", "producer:2: transactional.id needs idempotence"},
		{"producer", "delivery.timeout.ms=30004", "producer:1: delivery.timeout.ms must be at least linger.ms + request.timeout.ms"},
		{"broker", "replica.lag.time.max.ms=499", "broker:1: replica.fetch.wait.max.ms must not exceed replica.lag.time.max.ms"},
		{"broker", "replica.socket.timeout.ms=499", "broker:1: replica.fetch.wait.max.ms must not exceed replica.socket.timeout.ms"},

		{"broker", "acks=all", "broker:1: acks is not a broker setting, so Kafka would ignore it: it belongs to the producer"},
		{"broker", "flush.messages=1", "broker:1: flush.messages is not a broker setting, so Kafka would ignore it: the name for it is log.flush.interval.messages"},
		{"topic", "log.flush.interval.messages=1", "topic:1: log.flush.interval.messages is not a topic setting, so Kafka would ignore it: the name for it is flush.messages"},
		{"producer", "min.insync.replicas=2", "producer:1: min.insync.replicas is not a producer setting, so Kafka would ignore it: it belongs to the broker"},
		{"producer", "request.required.acks=1", "producer:1: request.required.acks is not a producer setting, so Kafka would ignore it: the name for it is acks"},
	} {
		_, err := tr.resolve(t)
		require.ErrorContains(t, err, tr.message)
	}
}

func TestNearMissesSuggestTheName(t *testing.T) {
	for _, tr := range []transcript{
		{"broker", "min.insync.replica=2", "min.insync.replicas"},
		{"broker", "MIN.INSYNC.REPLICAS=2", "min.insync.replicas"},
		{"broker", "min.in.sync.replicas=2", "min.insync.replicas"},
		{"broker", "KAFKA_MIN_INSYNC_REPLICAS=2", "min.insync.replicas"},
		{"broker", "unclean.leader.election=true", "unclean.leader.election.enable"},
		{"broker", "num.io.thread=8", "num.io.threads"},
		{"broker", "ack=1", "the producer setting acks"},
		{"producer", "ack=1", "acks"},
		{"producer", "akcs=1", "acks"},
		{"producer", "linger_ms=1", "linger.ms"},
		{"producer", "enable.idempotent=true", "enable.idempotence"},
		{"producer", "spring.kafka.producer.acks=1", "acks"},
		{"consumer", "autoOffsetReset=none", "auto.offset.reset"},
	} {
		_, err := tr.resolve(t)
		require.ErrorContains(t, err, "did you mean "+tr.message+"?")
	}
}

func TestWarnings(t *testing.T) {
	for _, tr := range []transcript{
		{"producer", "acks=ALL", "producer:1: acks=ALL is taken as all, but Kafka refuses it"},
		{"producer", "retries=0", "producer:1: retries=0 turns idempotence off"},
		{"producer", "partitioner.class=com.example.ByRegion", "producer:1: partitioner.class names a class that kafsim cannot run"},
		{"producer", "linger.ms=100000", "producer:1: delivery.timeout.ms rises to 130000"},
		{"producer", "acks=all; queue.buffering.max.ms=1", "producer:2: queue.buffering.max.ms is not a producer setting, so Kafka and kafsim ignore it: the name for it is linger.ms"},
		{"broker", "node.id=1; segment.ms=1", "broker:2: segment.ms is not a broker setting, so Kafka and kafsim ignore it: the name for it is log.roll.ms"},
		{"broker", "log.segment.bytes=4096", "broker:1: log.segment.bytes=4096 works in kafsim, but Kafka refuses"},
		{"broker", "log.flush.interval.ms=1000", "broker:1: flushing by time does nothing"},
		{"broker", "broker.session.timeout.ms=3999", "broker:1: a session shorter than two heartbeats"},
		{"broker", "Dear reader,", "broker: holds no broker setting"},
	} {
		r, err := tr.resolve(t)
		require.NoError(t, err)
		require.Len(t, r.Warnings, 1, tr.content)
		require.Contains(t, r.Warnings[0], tr.message)
	}
}

func TestOnlyAFileMayHoldKeysForOthers(t *testing.T) {
	_, err := config.Resolve(set("broker.my.plugin=1", "producer.auto.offset.reset=none", "admin.retries=1")...)
	require.EqualError(t, err, strings.Join([]string{
		"--set: unknown broker setting \"my.plugin\": `kafsim list settings` shows them all",
		"--set: auto.offset.reset is not a producer setting, so Kafka would ignore it: it belongs to the consumer",
		`--set: unknown scope "admin": Kafka's settings belong to broker, topic, producer or consumer`,
	}, "\n"))
}

func TestManyMistakesAreCutShort(t *testing.T) {
	_, err := config.Resolve(file(t, config.ScopeProducer, strings.Repeat("ack=1\n", 25))...)
	require.ErrorContains(t, err, "producer:10: unknown producer setting \"ack\": did you mean acks?\nand 15 more")
}

func TestUnreadableFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, tr := range []transcript{
		{content: "a=1\r\nlog.dirs=C:\\users", message: `f:2: \u must be followed by four hexadecimal digits`},
		{content: "PK\x03\x04", message: "f: not a text file"},
		{content: strings.Repeat("#", 1<<20+1), message: "f: file is too large"},
		{content: strings.Repeat("a\n", 5001), message: "f: too many settings"},
	} {
		require.NoError(t, os.WriteFile("f", []byte(tr.content), 0o600))
		_, err := config.ReadFile(config.ScopeBroker, "f")
		require.ErrorContains(t, err, tr.message)
	}
}
