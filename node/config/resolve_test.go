package config_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/node/config"
)

func TestNothingGivenIsKafkasDefaults(t *testing.T) {
	r := resolve(t)
	require.Equal(t, config.DefaultBroker(), r.Broker)
	require.Equal(t, config.DefaultBroker().Topic, r.Topic)
	require.Equal(t, config.DefaultProducer(), r.Producer)
	require.Equal(t, config.DefaultConsumer(), r.Consumer)
	require.Empty(t, r.Warnings)
	require.Equal(t, 5*time.Millisecond, r.Producer.Linger)
	require.Equal(t, config.Forever, r.Topic.FlushInterval)
}

func TestLaterLayersWin(t *testing.T) {
	r := resolve(t,
		scenario("producer.linger.ms=1", "producer.batch.size=1", "producer.retries=1"),
		file(t, config.ScopeProducer, "linger.ms=2  ", "batch.size=${BATCH}", "acks=2", "acks=-1"),
		set("producer.batch.size=+003"))
	require.Equal(t, config.Values{"producer": {"retries": "1", "linger.ms": "2", "batch.size": "3", "acks": "all"}}, r.Values)
	require.Equal(t, []string{"producer:4: acks is set again, which replaces line 3"}, r.Warnings)
}

func TestSynonymsRankAsInKafkaWithinALayerOnly(t *testing.T) {
	broker := file(t, config.ScopeBroker, "log.roll.ms=5", "log.roll.hours=1", "log.retention.hours=9", "log.retention.minutes=2")
	r := resolve(t, scenario("broker.log.retention.ms=7"), broker)
	require.Equal(t, 5*time.Millisecond, r.Topic.SegmentAge)
	require.Equal(t, 2*time.Minute, r.Topic.Retention)

	r = resolve(t, broker, set("broker.log.roll.hours=3", "broker.log.retention.hours=-1"))
	require.Equal(t, config.Values{"broker": {"log.roll.ms": "10800000", "log.retention.ms": "-1"}}, r.Values)
	require.Equal(t, config.Forever, r.Topic.Retention)
}

func TestTopicScopeBeatsBrokerScope(t *testing.T) {
	r := resolve(t, scenario("topic.min.insync.replicas=3"), file(t, config.ScopeBroker, "min.insync.replicas=2"))
	require.EqualValues(t, 2, r.Broker.Topic.MinInsyncReplicas)
	require.EqualValues(t, 3, r.Topic.MinInsyncReplicas)
	require.Equal(t, []string{"broker:1: min.insync.replicas is only the default for topics, and min.insync.replicas is set on " +
		"the topic itself (scenario); change that with --set topic.min.insync.replicas=VALUE"}, r.Warnings)
}

func TestDerivedValues(t *testing.T) {
	r := resolve(t, set("broker.log.flush.scheduler.interval.ms=50", "broker.metadata.log.max.snapshot.interval.ms=0",
		"broker.connections.max.idle.ms=-1", "producer.request.timeout.ms=200000", "consumer.reconnect.backoff.ms=7",
		"consumer.auto.offset.reset=by_duration:P1DT2H3M4.5S"))
	require.Equal(t, 50*time.Millisecond, r.Topic.FlushInterval)
	require.Equal(t, config.Forever, r.Broker.SnapshotIntervalMax)
	require.Equal(t, config.Forever, r.Broker.ConnectionIdleMax)
	require.Equal(t, 200_005*time.Millisecond, r.Producer.DeliveryTimeout)
	require.Equal(t, 7*time.Millisecond, r.Consumer.ReconnectBackoffMax)
	require.Equal(t, config.ResetByDuration, r.Consumer.OffsetReset)
	require.Equal(t, 26*time.Hour+3*time.Minute+4500*time.Millisecond, r.Consumer.OffsetResetDuration)
}

func TestSafetyListsValuesWithTheirSources(t *testing.T) {
	r := resolve(t,
		scenario("broker.min.insync.replicas=2", "broker.unclean.leader.election.enable=true", "consumer.auto.offset.reset=earliest"),
		file(t, config.ScopeBroker, "num.partitions=3", "log.flush.interval.messages=1"),
		file(t, config.ScopeProducer, "acks=1"),
		set("broker.eligible.leader.replicas.version=0"))
	var lines []string
	for _, e := range r.Safety {
		lines = append(lines, fmt.Sprintf("%s=%s %s %t", e.Name, e.Value, e.Source, e.Flattering))
	}
	require.Equal(t, []string{
		"acks=1 producer:1 false",
		"enable.idempotence=false producer:1 false",
		"retries=2147483647 Kafka default false",
		"max.in.flight.requests.per.connection=5 Kafka default false",
		"min.insync.replicas=2 scenario true",
		"unclean.leader.election.enable=true scenario false",
		"flush.messages=1 broker:2 false",
		"eligible.leader.replicas.version=0 --set false",
		"auto.offset.reset=earliest scenario false",
	}, lines)
	require.Equal(t, []string{
		"producer:1: acks=1 turns idempotence off, as it does in Kafka",
		"broker: does not set min.insync.replicas, so real Kafka would use 1; this run uses the scenario's safer 2",
	}, r.Warnings)
}

func TestAnEmptyFileStillReliesOnKafkasDefaults(t *testing.T) {
	r := resolve(t, scenario("consumer.auto.offset.reset=earliest"), file(t, config.ScopeConsumer, "# nothing"))
	require.Empty(t, r.Ignored)
	require.Equal(t, []string{
		"consumer: does not set auto.offset.reset, so real Kafka would use latest; this run uses the scenario's safer earliest",
		"consumer: holds no consumer setting; is it the right file?",
	}, r.Warnings)
}

func TestIgnoredKeysAreListedOnce(t *testing.T) {
	client := []string{"bootstrap.servers=${BROKERS}", "acks=all", "auto.offset.reset=none", "sasl.mechanisms=PLAIN",
		"schema.registry.url=x", "myapp.http.retries=3"}
	r := resolve(t,
		file(t, config.ScopeBroker, "broker.id=0", "zookeeper.set.acl=true", "log.message.format.version=2.8", "log.dirs=${DIRS}",
			"listener.name.internal.ssl.keystore.location=x", "confluent.metrics.reporter.acks=1", "num.io.threads=8 # many"),
		file(t, config.ScopeProducer, client...), file(t, config.ScopeConsumer, client...))
	require.Equal(t, []string{"bootstrap.servers", "broker.id", "confluent.metrics.reporter.acks",
		"listener.name.internal.ssl.keystore.location", "log.dirs", "log.message.format.version", "myapp.http.retries",
		"num.io.threads", "sasl.mechanisms", "schema.registry.url", "zookeeper.set.acl"}, r.Ignored)
	require.Equal(t, config.Values{"producer": {"acks": "all"}, "consumer": {"auto.offset.reset": "none"}}, r.Values)
	require.Empty(t, r.Warnings)
}

func TestSecretsAreNeverPrintedOrStored(t *testing.T) {
	for _, content := range []string{
		"ssl.key.password=hunter2",
		"sasl.jaas.config=PlainLoginModule required \\\n username=\"a\" \\\n password=\"hunter2\";",
		"sasl.jaas.config=PlainLoginModule required\n user_hunter2=\"x\"\n password=\"hunter2\";",
		"ssl.key.password=\nhunter2",
		"ssl.key.passwordhunter2",
		"ssl.keystore.key=-----BEGIN\nMIIhunter2==",
		"acks=all\\\nssl.key.password=hunter2",
		"acks=all\\\nmy.token=hunter2",
		"client.id=app\\\nssl.key.password=hunter2",
		"client.id=app\\\nmy.token=hunter2",
		"partitioner.class=a.B\\\nmy.token=hunter2",
		"retries=${vault:hunter2}",
	} {
		r, err := config.Resolve(file(t, config.ScopeProducer, content)...)
		stored, jsonErr := json.Marshal(r)
		require.NoError(t, jsonErr)
		require.NotContains(t, fmt.Sprint(string(stored), err), "hunter2", content)
	}
}

func TestTopicWith(t *testing.T) {
	defaults := config.DefaultBroker().Topic
	topic, err := defaults.With(map[string]string{"flush.messages": "1", "cleanup.policy": "delete, compact", "preallocate": "true"})
	require.NoError(t, err)
	want := defaults
	want.FlushMessages, want.CleanupPolicy.Compact = 1, true
	require.Equal(t, want, topic)

	_, err = defaults.With(map[string]string{"min.insync.replicas": "0"})
	require.EqualError(t, err, "min.insync.replicas must be at least 1")
	_, err = defaults.With(map[string]string{"log.roll.ms": "1"})
	require.EqualError(t, err, `"log.roll.ms" is not a topic setting`)
}

func TestStoredValuesResolveToTheSameStructs(t *testing.T) {
	settings := slices.DeleteFunc(config.List(), func(info config.Info) bool {
		return info.Support != config.Modelled
	})
	texts := strings.Fields(`-1 0 1 5 6 1024 60000 2147483647 3153599999999 9223372036854775807 TRUE false ALL none earliest
		by_duration:PT0.25S by_duration:P99999999999999999999D zstd uncompressed LogAppendTime compact,delete
		0.25 consumer read_committed sticky,range uniform
		org.apache.kafka.clients.producer.RoundRobinPartitioner`)
	origins := []config.Origin{config.FromScenario, config.FromFile, config.FromSet}
	rapid.Check(t, func(t *rapid.T) {
		var entries []config.Entry
		for i := range 90 {
			info := rapid.SampledFrom(settings).Draw(t, "setting")
			entry := config.Entry{Scope: info.Scope, Name: info.Name, Value: rapid.SampledFrom(texts).Draw(t, "value"), Source: config.Source{Origin: origins[i/30]}}
			if _, err := config.Resolve(append(entries, entry)...); err == nil {
				entries = append(entries, entry)
			}
		}
		first, err := config.Resolve(entries...)
		require.NoError(t, err)
		again, err := config.Resolve(first.Values.Entries(config.Source{Origin: config.FromScenario})...)
		require.NoError(t, err)
		require.Equal(t, first.Broker, again.Broker)
		require.Equal(t, first.Topic, again.Topic)
		require.Equal(t, first.Producer, again.Producer)
		require.Equal(t, first.Consumer, again.Consumer)
		require.Equal(t, first.Values, again.Values)

		created, err := first.Broker.Topic.With(first.Values[config.ScopeTopic])
		require.NoError(t, err)
		require.Equal(t, first.Topic, created)
	})
}
