package live_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// patience is how long a test waits for what must happen. No test measures time.
const patience = 60 * time.Second

// hasty makes failures show in fractions of a second.
var hasty = []string{
	"broker.broker.session.timeout.ms=400", "broker.broker.heartbeat.interval.ms=100", "broker.group.initial.rebalance.delay.ms=0",
	"broker.offsets.topic.num.partitions=3", "broker.transaction.state.log.num.partitions=3",
}

type cluster struct {
	*live.Server
	t testing.TB
}

func start(t testing.TB, options live.Options, sets ...string) cluster {
	t.Helper()
	var err error
	options.Scenario, err = scenario.Load(scenario.Reference, scenario.Overrides{Sets: slices.Concat(hasty, sets)})
	require.NoError(t, err)
	server, err := live.Start(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return cluster{server, t}
}

func (c cluster) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	c.t.Cleanup(cancel)
	return ctx
}

// client writes to orders-0 unless a record says otherwise.
func (c cluster) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(c.Bootstrap()...), kgo.DefaultProduceTopic("orders"), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(20 * time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
		kgo.FetchMaxWait(100 * time.Millisecond),
	}, options)...)
	require.NoError(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

func numbered(from, to int) (values []string) {
	for i := from; i < to; i++ {
		values = append(values, strconv.Itoa(i))
	}
	return values
}

func (c cluster) produce(client *kgo.Client, values ...string) {
	c.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, kgo.StringRecord(value))
	}
	require.NoError(c.t, client.ProduceSync(c.context(), records...).FirstErr())
}

func (c cluster) consume(client *kgo.Client, count int) (values []string) {
	c.t.Helper()
	for ctx := c.context(); len(values) < count; {
		fetches := client.PollRecords(ctx, count-len(values))
		require.NoError(c.t, ctx.Err(), "only %d of %d records came", len(values), count)
		fetches.EachRecord(func(r *kgo.Record) { values = append(values, string(r.Value)) })
	}
	return values
}

func (c cluster) strike(fault nemesis.Fault) nemesis.Target {
	c.t.Helper()
	effect, err := c.Inject(fault)
	require.NoError(c.t, err)
	return nemesis.Target(effect.Machines[0])
}

func (c cluster) await(condition func(live.Status) bool) {
	c.t.Helper()
	require.Eventually(c.t, func() bool {
		status, err := c.Status()
		return err == nil && condition(status)
	}, patience, 10*time.Millisecond)
}

// passes stops the server, which must find nothing wrong.
func (c cluster) passes() live.Verdict {
	c.t.Helper()
	verdict := c.Check()
	require.Empty(c.t, verdict.Findings)
	require.Empty(c.t, verdict.Inconclusive, verdict.Stack)
	return verdict
}
