package realcluster_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/live/realcluster"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// patience is how long a test waits for what must happen. No test measures time.
const patience = 60 * time.Second

// cluster stands in for a real one: simulated brokers behind real sockets. It has a topic "orders" of its own.
type cluster struct {
	*live.Server
	t *testing.T
}

func start(t *testing.T, sets ...string) cluster {
	t.Parallel()
	s, err := scenario.Load(scenario.Reference, scenario.Overrides{Sets: slices.Concat([]string{
		"broker.broker.session.timeout.ms=400", "broker.broker.heartbeat.interval.ms=100", "broker.group.initial.rebalance.delay.ms=0",
		"broker.offsets.topic.num.partitions=3", "broker.transaction.state.log.num.partitions=3",
		"broker.group.consumer.heartbeat.interval.ms=200", "broker.group.consumer.session.timeout.ms=3000", "topic.partitions=1",
	}, sets)})
	require.NoError(t, err)
	server, err := live.Start(live.Options{Scenario: s})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return cluster{server, t}
}

// options describe a short run of a built-in scenario.
func (c cluster) options(name string, sets ...string) realcluster.Options {
	s, err := scenario.Load(name, scenario.Overrides{Sets: slices.Concat([]string{"workload.duration=3s", "topic.partitions=3", "producer.retry.backoff.max.ms=200"}, sets)})
	require.NoError(c.t, err)
	return realcluster.Options{
		Scenario: s, Bootstrap: strings.Join(c.Bootstrap(), ","), FaultGap: 100 * time.Millisecond, FaultFor: time.Second, Patience: patience,
	}
}

func (c cluster) run(ctx context.Context, options realcluster.Options) *realcluster.Result {
	c.t.Helper()
	result, err := realcluster.Run(ctx, options)
	require.NoError(c.t, err)
	require.Empty(c.t, result.LeftBehind)
	c.requireUntouched()
	return result
}

// runOnce lets a fault strike exactly once, and run its course however slow the machine is.
func (c cluster) runOnce(options realcluster.Options, fault realcluster.Action) *realcluster.Result {
	c.t.Helper()
	options.Faults = []realcluster.Fault{{Name: "test", Strike: func(ctx context.Context, aim realcluster.Aim) error {
		if aim.Round > 1 {
			return nil
		}
		return fault(ctx, aim)
	}}}
	options.Scenario.Workload.Duration = 4 * time.Second
	return c.run(c.t.Context(), options)
}

func (c cluster) admin() *kadm.Client {
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(c.Bootstrap()...), kgo.MetadataMinAge(10*time.Millisecond))
	require.NoError(c.t, err)
	c.t.Cleanup(admin.Close)
	return admin
}

// requireUntouched checks that the cluster has no group, and only its own topic, which is empty.
func (c cluster) requireUntouched() {
	c.t.Helper()
	admin := c.admin()
	require.Eventually(c.t, func() bool {
		topics, errTopics := admin.ListTopics(c.t.Context())
		groups, errGroups := admin.ListGroups(c.t.Context())
		ends, errEnds := admin.ListEndOffsets(c.t.Context(), "orders")
		return errTopics == nil && errGroups == nil && errEnds == nil &&
			slices.Equal(topics.Names(), []string{"orders"}) && len(groups) == 0 && ends["orders"][0].Offset == 0
	}, patience, 20*time.Millisecond)
}

func (c cluster) inject(kind nemesis.Kind, brokers ...int32) error {
	var names []string
	for _, id := range brokers {
		names = append(names, fmt.Sprint("node-", id))
	}
	_, err := c.Inject(nemesis.Fault{Kind: kind, Target: nemesis.Target(strings.Join(names, ","))})
	return err
}

func (c cluster) heal(context.Context, realcluster.Aim) error {
	_, err := c.Heal("")
	return err
}

func (c cluster) crashLeader() realcluster.Fault {
	return realcluster.Fault{Name: "crash", Heal: c.heal, Strike: func(_ context.Context, aim realcluster.Aim) error {
		return c.inject(nemesis.Crash, aim.Leader)
	}}
}

// functions counts the operations that succeeded.
func functions(h *history.History) map[history.Function]int {
	counts := map[history.Function]int{}
	for _, op := range h.Ops {
		if op.Outcome == history.OK {
			counts[op.Function]++
		}
	}
	return counts
}
