package config_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/config"
)

func TestAssignorsGoByClassOrByName(t *testing.T) {
	r := resolve(t, set("broker.group.consumer.assignors=org.apache.kafka.coordinator.group.assignor.RangeAssignor",
		"consumer.partition.assignment.strategy=cooperative-sticky, RoundRobinAssignor,org.apache.kafka.clients.consumer.StickyAssignor,Range,sticky"))
	require.Equal(t, []config.Assignor{config.AssignorRange}, r.Broker.Groups.ConsumerAssignors.List())
	require.Equal(t, config.Assignors{config.AssignorCooperativeSticky, config.AssignorRoundRobin, config.AssignorSticky, config.AssignorRange}, r.Consumer.Assignors)
}

func TestRatiosAreExact(t *testing.T) {
	for text, want := range map[string]int32{"0": 0, "1": 1_000_000, "1.0": 1_000_000, ".01": 10_000, "0.1234567": 123_456} {
		require.Equal(t, want, resolve(t, set("broker.log.cleaner.min.cleanable.ratio="+text)).Topic.DirtyRatioMin, text)
	}
}

func TestMistakesInGroupsAndCompaction(t *testing.T) {
	for want, assignments := range map[string][]string{
		"must be a decimal fraction":            {"topic.min.cleanable.dirty.ratio=1.1"},
		"must be one or more of range":          {"consumer.partition.assignment.strategy=uniform"},
		"needs group.protocol=classic":          {"consumer.group.protocol=CONSUMER", "consumer.session.timeout.ms=9000"},
		"needs group.protocol=consumer":         {"consumer.group.remote.assignor=range"},
		"ends: heartbeat.interval.ms=45000":     {"consumer.heartbeat.interval.ms=45000"},
		"ends: group.consumer.heartbeat":        {"broker.group.consumer.session.timeout.ms=5000"},
		"no session lies between":               {"broker.group.max.session.timeout.ms=1"},
		"group.instance.id must be":             {"consumer.group.instance.id=a/b"},
		"--set: min.compaction.lag.ms must not": {"broker.log.cleaner.min.compaction.lag.ms=2", "topic.max.compaction.lag.ms=1"},
	} {
		_, err := config.Resolve(set(assignments...)...)
		require.ErrorContains(t, err, want)
	}
}

func TestWarnsOfWhatTheBrokersWillRefuse(t *testing.T) {
	for _, assignments := range [][]string{
		{"consumer.session.timeout.ms=5000"},
		{"broker.transaction.max.timeout.ms=1000"},
		{"consumer.group.protocol=consumer", "consumer.group.remote.assignor=sticky"},
	} {
		warnings := resolve(t, set(assignments...)).Warnings
		require.Len(t, warnings, 1)
		require.Contains(t, warnings[0], "will be refused")
	}
}

func TestOnlySomeSettingsLeaveTheGroupProtocolOpen(t *testing.T) {
	for assignment, want := range map[string]bool{"max.poll.interval.ms=9": false, "group.protocol=classic": true, "session.timeout.ms=9000": true} {
		_, implied := resolve(t, set("consumer."+assignment)).GroupProtocolImplied()
		require.Equal(t, want, implied, assignment)
	}
}

func TestSafetyOfAFeatureCountsOnlyWhereItIsUsed(t *testing.T) {
	r := resolve(t, scenario("consumer.isolation.level=read_committed"), file(t, config.ScopeConsumer, "check.crcs=true"))
	added := func(feature config.Feature) (names, warnings []string) {
		safety, warnings := r.SafetyFor(feature)
		for _, e := range safety[len(r.Safety):] {
			names = append(names, e.Name)
		}
		return names, warnings
	}
	names, warnings := added(config.FeatureGroups)
	require.Equal(t, []string{"offsets.topic.replication.factor", "enable.auto.commit"}, names)
	require.Empty(t, warnings)
	names, warnings = added(config.FeatureTransactions)
	require.Equal(t, []string{"transaction.version", "transaction.state.log.replication.factor", "transaction.state.log.min.isr", "isolation.level"}, names)
	require.Equal(t, []string{"consumer: does not set isolation.level, so real Kafka would use read_uncommitted; " +
		"this run uses the scenario's safer read_committed"}, warnings)
}

func TestDescribeGivesEachLevel(t *testing.T) {
	layers := func(described []config.Description, name string) []config.Layer {
		return described[slices.IndexFunc(described, func(d config.Description) bool { return d.Name == name })].Layers
	}
	broker := resolve(t, set("broker.log.roll.hours=1")).Broker
	require.Equal(t, []config.Layer{
		{Name: "segment.ms", Value: "5", Level: config.LevelTopic},
		{Name: "log.roll.ms", Value: "3600000", Level: config.LevelBroker},
		{Value: "604800000", Level: config.LevelDefault},
	}, layers(broker.DescribeTopic(map[string]string{"segment.ms": "5"}), "segment.ms"))
	require.Equal(t, config.Layer{Name: "log.roll.ms", Value: "3600000", Level: config.LevelBroker}, layers(broker.Describe(), "log.roll.ms")[0])

	for _, d := range config.DefaultBroker().Describe() {
		require.Len(t, d.Layers, 1, d.Name)
	}
	broker = config.DefaultBroker()
	broker.EligibleLeaderReplicas = false // or else min.insync.replicas is set for the cluster
	for _, d := range broker.DescribeTopic(nil) {
		require.Len(t, d.Layers, 1, d.Name)
	}
}
