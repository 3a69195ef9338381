package workloads_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// loadSmall makes a scenario short, with one partition and one client of each kind.
func loadSmall(t *testing.T, name, sets string) *scenario.Scenario {
	const small = "workload.duration=20s workload.rate=20 workload.producers=1 workload.consumers=1 topic.partitions=1 " +
		"broker.offsets.topic.num.partitions=1 broker.transaction.state.log.num.partitions=1 "
	return load(t, name, strings.Fields(small+sets)...)
}

func runSmall(t *testing.T, name, sets string, schedule ...nemesis.Fault) workloads.Result {
	return workloads.Run(loadSmall(t, name, sets), 1, schedule)
}

// requireExplained finds a seed in which the schedule shows the kind. The
// settings must be to blame for all that it shows, and their advice must cure it.
func requireExplained(t *testing.T, name, sets string, schedule nemesis.Schedule, kind checker.Kind, advice string) {
	s := loadSmall(t, name, sets)
	for seed := uint64(1); seed <= hazardSeedsMax; seed++ {
		findings := workloads.Run(s, seed, schedule).Findings
		if !slices.Contains(kindsOf(findings), kind) {
			continue
		}
		for _, finding := range findings {
			require.Equal(t, workloads.CauseSettings, finding.Cause, finding.Witness)
			assert.Contains(t, finding.Advice, advice)
			assert.NotEmpty(t, finding.Story)
		}
		requireClean(t, workloads.Run(loadSmall(t, name, sets+" "+strings.Join(findings[0].Advice, " ")), seed, schedule))
		return
	}
	require.Fail(t, "no seed shows "+string(kind))
}

func TestTimersThatDoHarmAreNamedAndTheirAdviceHelps(t *testing.T) {
	t.Parallel()
	for advice, test := range map[string]struct {
		scenario, sets string
		schedule       nemesis.Schedule
		kind           checker.Kind
	}{
		"broker.broker.heartbeat.interval.ms=2000": {"queue", "broker.broker.heartbeat.interval.ms=600000", nil, checker.Stuck},
		"broker.broker.session.timeout.ms=9000": {"queue", "cluster.controllers=1 broker.broker.session.timeout.ms=90000",
			nemesis.Schedule{{At: seconds(1), Kind: nemesis.Crash, Target: "controller", For: seconds(1)}}, checker.Stuck},
		"producer.reconnect.backoff.ms=50": {"queue", "producer.reconnect.backoff.ms=6000000",
			nemesis.Schedule{{At: seconds(1), Kind: nemesis.Reset, Target: "producer-1"}}, checker.Stuck},
		"consumer.fetch.max.wait.ms=15000": {"queue", "consumer.fetch.min.bytes=1000000 consumer.fetch.max.wait.ms=60000", nil, checker.Stuck},
		"consumer.max.poll.interval.ms=300000": {"group", "consumer.max.poll.interval.ms=1000",
			nemesis.Schedule{{At: seconds(1), Kind: nemesis.Stop, Target: "consumer-1"}}, checker.Stuck},
		"broker.producer.id.expiration.ms=86400000": {"queue",
			"broker.producer.id.expiration.ms=1000 broker.producer.id.expiration.check.interval.ms=1000 producer.request.timeout.ms=5000",
			nemesis.Schedule{{At: seconds(1), Kind: nemesis.Clog, Target: "nodes", Peers: "producer-1", For: seconds(8)}}, checker.Duplicate},
		"producer.max.in.flight.requests.per.connection=1": {"queue", "topic.partitions=6 producer.request.timeout.ms=1000 producer.delivery.timeout.ms=3000",
			nemesis.Schedule{{At: seconds(1), Kind: nemesis.Clog, Target: "follower of orders-0", Listener: "data", For: seconds(13)}}, checker.Duplicate},
	} {
		t.Run(advice, func(t *testing.T) {
			t.Parallel()
			requireExplained(t, test.scenario, test.sets, test.schedule, test.kind, advice)
		})
	}
}

func TestAGroupHasTimeToOutwaitALongSession(t *testing.T) {
	t.Parallel()
	for _, sets := range []string{
		"consumer.group.protocol=classic consumer.session.timeout.ms=900000 consumer.max.poll.interval.ms=900000",
		"consumer.group.protocol=consumer broker.group.consumer.session.timeout.ms=900000",
	} {
		result := runSmall(t, "group", sets, nemesis.Fault{At: seconds(1), Kind: nemesis.Crash, Target: "consumer-1", For: seconds(1)})
		requireClean(t, result)
		assert.Greater(t, result.Simulated, 15*time.Minute)
	}
}

func TestProducersThatNeverBlockGetAVerdict(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"queue", "txn"} {
		requireClean(t, runSmall(t, name, "producer.max.block.ms=0"))
	}
}

func TestARefusedInitIsTheReasonForNoVerdict(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"txn", "exactly-once"} {
		assert.Contains(t, runSmall(t, name, "producer.transaction.timeout.ms=2000000").Inconclusive, "INVALID_TRANSACTION_TIMEOUT")
	}
}

func TestAStaticLeaderThatWasAwayMissesANewPartition(t *testing.T) {
	t.Parallel()
	requireExplained(t, "group", "consumer.group.protocol=classic consumer.group.instance.id=fixed", nemesis.Schedule{
		{At: seconds(1), Kind: nemesis.Crash, Target: "consumer-1", For: seconds(3)},
		{At: seconds(2), Kind: nemesis.AddPartition},
	}, checker.Stuck, "consumer.group.protocol=consumer")
}

func TestAnInputThatIsInTheLogTwiceIsProcessedTwiceForTheSameReason(t *testing.T) {
	t.Parallel()
	const forgetful = "broker.producer.id.expiration.ms=1000 broker.producer.id.expiration.check.interval.ms=1000 producer.request.timeout.ms=5000"
	unanswered := nemesis.Schedule{{At: seconds(1), Kind: nemesis.Clog, Target: "nodes", Peers: "producer-1", For: seconds(8)}}
	for _, name := range []string{"at-most-once", "exactly-once"} {
		requireExplained(t, name, forgetful, unanswered, checker.ProcessedTwice, "broker.producer.id.expiration.ms=86400000")
	}
}

// Nothing proves the first records lost, since retention may have deleted them before the log was cut.
func TestOffsetsThatAreUsedAgainAfterRetentionAreNoBug(t *testing.T) {
	t.Parallel()
	const sets = "topic.retention.ms=1000 topic.segment.ms=200 broker.log.retention.check.interval.ms=200 broker.log.initial.task.delay.ms=0 topic.replication.factor=1"
	requireExplained(t, "queue", sets, nemesis.Schedule{{At: seconds(10), Kind: nemesis.DiskReplace, Target: "leader of orders-0", For: seconds(1)}},
		checker.InconsistentOffsets, "topic.replication.factor=3")
}

// The producer gets one offset from both leaders, and the old one's answer comes last.
func TestALateAnswerIsNotTakenForTheNewLeaders(t *testing.T) {
	t.Parallel()
	requireExplained(t, "queue", "producer.acks=1 producer.metadata.max.age.ms=1000 cluster.dedicated=true topic.partitions=3",
		nemesis.Schedule{{At: seconds(1), Kind: nemesis.Clog, Target: "leader of orders-0", For: seconds(15)}}, checker.LostWrite, "producer.acks=all")
}
