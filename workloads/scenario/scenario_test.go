package scenario_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const everything = `version: 1
name: "pay: ments"
description: |
  Two lines,
  one with "quotes" and <é😀>.
cluster: {brokers: 5, controllers: 3, dedicated: yes, racks: 2}
topics:
  - &first
    name: payments
    partitions: 2
    settings: {min.insync.replicas: 3, cleanup.policy: [compact, delete]}
  - <<: *first
    name: audit
    replicas: 4
    settings:
topic: {partitions: 9, min.insync.replicas: 2}
broker: {log.retention.hours: 1}
producer: {acks: 1}
workload: {rate: 1_000, keys: 7, duration: 90s, resend: yes}
schedule:
  - {at: 10s, on: isr-shrink, delay: 1ms, kind: crash, target: leader, for: 5s, choice: 7}
  - {at: 0, kind: clock-skew, target: "node-8, consumer-2", skew: -2s, drift_ppm: -30}
allow: [duplicate]
`

func write(t *testing.T, name, content string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

func load(t *testing.T, content string, overrides scenario.Overrides) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Load(write(t, "s.yaml", content), overrides)
	require.NoError(t, err)
	return s
}

// safety returns the lines of the listing for one setting.
func safety(s *scenario.Scenario, name string) (lines []string) {
	for _, setting := range s.Safety {
		if setting.Name == name {
			lines = append(lines, strings.Join(slices.Concat([]string{setting.Value, setting.Source.String()}, setting.Topics), " "))
		}
	}
	return lines
}

func TestReference(t *testing.T) {
	s, err := scenario.Load(scenario.Reference, scenario.Overrides{})
	require.NoError(t, err)
	assert.Equal(t, scenario.Cluster{Brokers: 3, Controllers: 3, Racks: 3}, s.Cluster)
	assert.Equal(t, []scenario.Topic{{Name: "orders", Partitions: 6, Replicas: 3}}, s.Topics)
	assert.Equal(t, scenario.Queue, s.Workload.Program)
	s.Workload.Application = scenario.Application{}
	assert.Equal(t, scenario.Workload{Producers: 3, Consumers: 2, Rate: 100, RecordSize: 100, Keys: 1000, Duration: time.Minute}, s.Workload)
	assert.EqualValues(t, 2, s.Broker.Topic.MinInsyncReplicas)
	assert.Equal(t, nemesis.Default, s.Faults.Severity)
	assert.Empty(t, s.Warnings)
}

func TestOmittedIsAsInTheReferenceButForKafkaSettings(t *testing.T) {
	t.Chdir(t.TempDir())
	reference, err := scenario.Load(scenario.Reference, scenario.Overrides{})
	require.NoError(t, err)
	s := load(t, "version: 1\nbroker:\n", scenario.Overrides{})
	assert.Equal(t, "s", s.Name)
	assert.Equal(t, reference.Stage(), s.Stage())
	assert.Equal(t, reference.Workload, s.Workload)
	assert.Equal(t, []string{"1 Kafka default"}, safety(s, "min.insync.replicas"))

	small := load(t, "cluster: {brokers: 1}\ntopic: {replication.factor: 1}", scenario.Overrides{})
	assert.Equal(t, scenario.Cluster{Brokers: 1, Controllers: 1, Racks: 1}, small.Cluster)
}

func TestEveryKey(t *testing.T) {
	t.Chdir(t.TempDir())
	s := load(t, everything, scenario.Overrides{})
	assert.Equal(t, []scenario.Topic{
		{Name: "payments", Partitions: 2, Replicas: 3, Settings: map[string]string{"min.insync.replicas": "3", "cleanup.policy": "compact,delete"}},
		{Name: "audit", Partitions: 2, Replicas: 4, Settings: map[string]string{"min.insync.replicas": "2"}},
	}, s.Topics)
	assert.Equal(t, []string{"3 s.yaml:11 payments", "2 s.yaml:16 audit"}, safety(s, "min.insync.replicas"))
	assert.Equal(t, []string{"node-6", "node-7", "node-8"}, s.Stage().Controllers)
	assert.Equal(t, nemesis.None, s.Faults.Severity, "a schedule on its own draws nothing")
	assert.Equal(t, "crash leader on the first isr-shrink after 10s for 5s", s.Schedule[0].String())
	assert.Equal(t, 1000, s.Workload.Rate)
	assert.True(t, s.Workload.Resend)
	assert.False(t, s.Producer.Idempotence)
}

func TestLaterLayersWin(t *testing.T) {
	t.Chdir(t.TempDir())
	s := load(t, everything, scenario.Overrides{
		ProducerFile: write(t, "p.properties", "acks=0\nretries=5\n"),
		Sets:         []string{"producer.retries=7", "topic.partitions=1", "topic.min.insync.replicas=4", "workload.duration=20s", "broker.broker.session.timeout.ms=5000"},
		Duration:     "30s", Faults: "harsh:crash",
	})
	assert.Equal(t, []string{"0 p.properties:1"}, safety(s, "acks"))
	assert.Equal(t, []string{"7 --set"}, safety(s, "retries"))
	assert.Equal(t, []string{"4 --set"}, safety(s, "min.insync.replicas"))
	assert.Len(t, s.Stage().Partitions, 2)
	assert.Equal(t, 30*time.Second, s.Workload.Duration)
	assert.Equal(t, 5*time.Second, s.Broker.SessionTimeout)
	assert.Equal(t, "harsh:crash", s.Faults.String())
	assert.Contains(t, strings.Join(s.Warnings, "\n"), "min.insync.replicas is 4, more than the replication factor of 3")
}

func TestWarnsWhenTheScenarioIsSaferThanTheUsersFile(t *testing.T) {
	t.Chdir(t.TempDir())
	warnings := func(content string, sets ...string) string {
		s, err := scenario.Load(scenario.Reference, scenario.Overrides{BrokerFile: write(t, "b", content), Sets: sets})
		require.NoError(t, err)
		return strings.Join(s.Warnings, "\n")
	}
	assert.Contains(t, warnings("num.partitions=1"), "b: does not set min.insync.replicas")
	assert.Contains(t, warnings("num.partitions=1"), "b: does not set default.replication.factor, so it is 1")
	assert.Equal(t, "b:2: default.replication.factor is 2, but this run uses the scenario's 3 replicas; to try yours, add --set topic.replication.factor=2",
		warnings("min.insync.replicas=1\ndefault.replication.factor=2"))
	assert.Empty(t, warnings("min.insync.replicas=1\ndefault.replication.factor=3"))
	assert.Empty(t, warnings("min.insync.replicas=1", "topic.replication.factor=2"))
}

func TestSameHoweverAnEditorSavedIt(t *testing.T) {
	t.Chdir(t.TempDir())
	windows := strings.ReplaceAll(everything, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for _, content := range []string{windows, wide, "\ufeff" + everything, strings.ReplaceAll(everything, " ", "\u00a0"), everything + "...\n", everything + "---\n"} {
		assert.Equal(t, load(t, everything, scenario.Overrides{}), load(t, content, scenario.Overrides{}))
	}
}

func TestStoredFormsReadBackAndHoldNoSecret(t *testing.T) {
	t.Chdir(t.TempDir())
	broker := write(t, "b", "ssl.key.password=hunter2\nlog.dirs=/srv/kafka\nlog.flush.interval.messages=1\nlog.cleanup.policy=compact,delete")
	same := func(want *scenario.Scenario, stored string) {
		assert.NotRegexp(t, "hunter2|password|/srv|log.dirs", stored)
		got, err := scenario.Parse("stored", stored)
		require.NoError(t, err)
		assert.Empty(t, slices.DeleteFunc(got.Warnings, func(w string) bool { return strings.Contains(w, "idempotence") }))
		want.Safety, want.Ignored, want.Warnings = got.Safety, got.Ignored, got.Warnings
		assert.EqualExportedValues(t, want, got)
	}
	s := load(t, everything, scenario.Overrides{BrokerFile: broker})
	stored, err := json.MarshalIndent(s, "", " ")
	require.NoError(t, err)
	same(s, string(stored))

	starter, s, err := scenario.Starter("my: orders", scenario.Origins{Overrides: scenario.Overrides{BrokerFile: broker}})
	require.NoError(t, err)
	assert.Contains(t, starter, "min.insync.replicas: 2  # safer than your own settings")
	same(s, starter)
}

func TestLimitsAdmitALargeCluster(t *testing.T) {
	s, err := scenario.Parse("s", "cluster: {brokers: 30}\ntopic: {partitions: 3000}\nworkload: {producers: 300, consumers: 300, rate: 5000, duration: 10m}")
	require.NoError(t, err)
	assert.Len(t, s.Stage().Partitions, 3000)
}
