package realcluster_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/live/realcluster"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

func TestSafeSettingsSurviveCrashes(t *testing.T) {
	t.Parallel()
	ofGroups := []history.Function{history.OpAssigned, history.OpSeek, history.OpCommitOffsets, history.OpFetchOffsets, history.OpExpectCommitted, history.OpDeposed}
	ofTransactions := []history.Function{history.OpInit, history.OpTransaction, history.OpStableOffset, history.OpPosition}
	for _, sample := range []struct {
		scenario string
		sets     []string
		recorded []history.Function
	}{
		{"queue", []string{"producer.compression.type=zstd"}, []history.Function{history.OpExpectCatchUp}},
		{"group", []string{"consumer.partition.assignment.strategy=org.apache.kafka.clients.consumer.CooperativeStickyAssignor", "consumer.heartbeat.interval.ms=200"}, append(ofGroups, history.OpProcessed)},
		{"txn", []string{"workload.aborts=30"}, ofTransactions},
		{"exactly-once", []string{"consumer.group.protocol=consumer", "workload.aborts=30"}, slices.Concat(ofGroups, ofTransactions)},
	} {
		t.Run(sample.scenario, func(t *testing.T) {
			c := start(t)
			options := c.options(sample.scenario, sample.sets...)
			options.Faults = []realcluster.Fault{c.crashLeader()}
			result := c.run(t.Context(), options)
			require.Empty(t, result.Findings)
			require.Empty(t, result.Inconclusive)
			assert.Equal(t, "crash", result.Faults[0].Kind)
			assert.Less(t, result.Faults[0].Start, result.Faults[0].End)
			for _, function := range append(sample.recorded, history.OpSend, history.OpPoll, history.OpEndOffset, history.OpFinalRead, history.OpExpectWrite) {
				assert.Positive(t, functions(result.History)[function], function)
			}
		})
	}
}

// loseTail has a leader take writes that no follower gets, and replaces it.
func (c cluster) loseTail(ctx context.Context, aim realcluster.Aim) error {
	if err := c.inject(nemesis.Pause, aim.Followers...); err != nil {
		return err
	}
	time.Sleep(time.Second)
	return errors.Join(c.inject(nemesis.Crash, aim.Leader), c.heal(ctx, aim))
}

func TestAcksOneLosesWrites(t *testing.T) {
	c := start(t, "cluster.dedicated=true", "broker.broker.session.timeout.ms=3000")
	result := c.runOnce(c.options("acks-one", "workload.rate=300"), c.loseTail)
	require.True(t, result.Failed())
	loss := result.Findings[0]
	assert.Equal(t, "lost-write", loss.Kind)
	assert.Equal(t, workloads.CauseSettings, loss.Cause)
	assert.Equal(t, []string{"producer.acks=all"}, loss.Advice)
	assert.Contains(t, strings.Join(loss.Story, " "), "the fault test began")
}

// awaitPartition returns once the metadata shows the aim's partition as wanted.
func (c cluster) awaitPartition(ctx context.Context, aim realcluster.Aim, wanted func(kadm.PartitionDetail) bool) error {
	for admin := c.admin(); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		brief, cancel := context.WithTimeout(ctx, time.Second)
		topics, err := admin.ListTopics(brief, aim.Partition.Topic)
		if cancel(); err == nil && wanted(topics[aim.Partition.Topic].Partitions[aim.Partition.Index]) {
			break
		}
	}
	return ctx.Err()
}

func TestUncleanElectionIsNamedWhenItIsSeen(t *testing.T) {
	c := start(t, "cluster.dedicated=true", "broker.min.insync.replicas=1")
	options := c.options("queue", "topic.unclean.leader.election.enable=true", "topic.partitions=1")
	result := c.runOnce(options, func(ctx context.Context, aim realcluster.Aim) error {
		errs := []error{c.inject(nemesis.Crash, aim.Followers...), c.awaitPartition(ctx, aim, func(p kadm.PartitionDetail) bool { return len(p.ISR) == 1 })}
		time.Sleep(time.Second)
		errs = append(errs, c.inject(nemesis.Crash, aim.Leader))
		_, err := c.Restart(nemesis.Target(fmt.Sprint("node-", aim.Followers[0])))
		return errors.Join(append(errs, err, c.awaitPartition(ctx, aim, func(p kadm.PartitionDetail) bool { return p.Leader == aim.Followers[0] }), c.heal(ctx, aim))...)
	})
	loss := slices.IndexFunc(result.Findings, func(f workloads.Finding) bool { return f.Kind == "lost-write" && f.Cause == workloads.CauseSettings })
	require.GreaterOrEqual(t, loss, 0, result.Findings)
	assert.Equal(t, []string{"topic.unclean.leader.election.enable=false"}, result.Findings[loss].Advice)
}

func TestLossUnderSafeSettingsHasNoKnownCause(t *testing.T) {
	c := start(t, "cluster.dedicated=true")
	result := c.runOnce(c.options("queue"), func(ctx context.Context, aim realcluster.Aim) error {
		return errors.Join(c.inject(nemesis.DiskReplace, append(aim.Followers, aim.Leader)...), c.heal(ctx, aim))
	})
	require.True(t, result.Failed())
	assert.Equal(t, "lost-write", result.Findings[0].Kind)
	assert.Contains(t, result.Findings[0].Story, "None of the settings that kafsim could see allows a loss.")
	for _, finding := range result.Findings {
		assert.Equal(t, workloads.CauseUnknown, finding.Cause)
	}
}

func TestHazardsOfTransactionsHaveTheirCauses(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]workloads.Finding{
		"consumer.isolation.level=read_uncommitted": {Kind: "G1a", Cause: workloads.CauseSettings, Advice: []string{"consumer.isolation.level=read_committed"}},
		"workload.rewind=false":                     {Kind: "never-processed", Cause: workloads.CauseApplication, Advice: []string{"workload.rewind=true"}},
	} {
		t.Run(setting, func(t *testing.T) {
			c := start(t)
			result := c.run(t.Context(), c.options("exactly-once", setting, "workload.aborts=90", "consumer.heartbeat.interval.ms=200", "workload.vary_protocol=false"))
			require.Len(t, result.Findings, 1, result.Inconclusive)
			got := result.Findings[0]
			assert.Equal(t, want, workloads.Finding{Kind: got.Kind, Cause: got.Cause, Advice: got.Advice})
		})
	}
}

func TestInterruptionHealsAndRemoves(t *testing.T) {
	c := start(t)
	ctx, interrupt := context.WithCancel(t.Context())
	options, fault, healed := c.options("exactly-once", "workload.duration=1h", "consumer.group.protocol=consumer", "consumer.group.id=billing"), c.crashLeader(), false
	options.FaultFor = time.Hour
	options.Faults = []realcluster.Fault{{
		Name: "crash",
		Strike: func(ctx context.Context, aim realcluster.Aim) error {
			defer interrupt()
			return fault.Strike(ctx, aim)
		},
		Heal: func(ctx context.Context, aim realcluster.Aim) error {
			healed = ctx.Err() == nil
			return fault.Heal(ctx, aim)
		},
	}}
	result := c.run(ctx, options)
	assert.True(t, healed)
	assert.True(t, result.Interrupted)
	assert.Empty(t, result.Findings)
	assert.Equal(t, "it was interrupted", result.Inconclusive)
	assert.Equal(t, "kafsim-"+result.ID+"-group-1", result.History.Groups[0].Name)
	assert.Contains(t, result.Warnings, "These settings have no effect on a real cluster: consumer.group.id.")
}

func TestFailedCommandsGiveNoVerdict(t *testing.T) {
	c := start(t)
	options := c.options("queue", "workload.duration=1h")
	options.Faults = []realcluster.Fault{{Name: "kill", Strike: realcluster.Shell("echo no broker $KAFSIM_ROUND; exit 7"), Heal: realcluster.Shell("false")}}
	result := c.run(t.Context(), options)
	assert.Empty(t, result.Findings)
	assert.Equal(t, "the fault kill failed: exit status 7: no broker 1", result.Inconclusive)
	assert.EqualValues(t, history.Never, result.Faults[0].End)
	assert.Contains(t, result.Warnings[len(result.Warnings)-1], "may still hold: exit status 1")
}

func TestSettingsAreTheClustersOwn(t *testing.T) {
	c := start(t, "cluster.brokers=1", "topic.replication.factor=1", "broker.min.insync.replicas=1")
	result := c.run(t.Context(), c.options("queue", "workload.duration=1s", "topic.unclean.leader.election.enable=true", "producer.batch.size=1"))
	require.Empty(t, result.Inconclusive)
	var settings []string
	for _, s := range result.Scenario.Safety {
		settings = append(settings, s.Name+"="+s.Value+" from "+s.Source.String())
	}
	assert.Subset(t, settings, []string{
		"replication.factor=1 from the cluster", "min.insync.replicas=1 from the cluster", "unclean.leader.election.enable=true from --set",
	})
	for i, name := range []string{"broker.min.insync.replicas", "producer.batch.size", "topic.replication.factor is 1"} {
		assert.Contains(t, result.Warnings[i], name)
	}

	_, err := realcluster.Run(t.Context(), c.options("queue", "topic.replication.factor=2"))
	assert.ErrorContains(t, err, "is to have 2 replicas, but only 1")
}

func TestTopicsThatDropRecordsAreRefusedAndRemoved(t *testing.T) {
	c := start(t)
	for _, setting := range []string{"retention.ms=60000", "retention.bytes=1000", "cleanup.policy=compact"} {
		_, err := realcluster.Run(t.Context(), c.options("queue", "topic."+setting))
		assert.ErrorContains(t, err, "with "+setting+" the cluster may drop records")
	}
	c.requireUntouched()
}

func TestServerThatIsNotKafkaIsNamed(t *testing.T) {
	c := start(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_ = connection.Close()
		}
	}()
	options := c.options("queue")
	options.Bootstrap = listener.Addr().String()
	_, err = realcluster.Run(t.Context(), options)
	assert.ErrorContains(t, err, "cannot connect to "+options.Bootstrap)
}
