package live_test

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

func TestAWriteToACutOffLeaderIsLostAndBlamedOnAcks(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{}, "cluster.dedicated=true")
	client := c.client(kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	c.produce(c.client(), "safe")
	leader := c.strike(nemesis.Fault{Kind: nemesis.Partition, Target: "leader of orders-0", Peers: "brokers"})
	c.produce(client, "doomed")
	c.strike(nemesis.Fault{Kind: nemesis.PowerLoss, Target: leader})
	c.await(func(s live.Status) bool { return len(s.Partitions[0].ISR) == 2 })

	verdict := c.Check()
	require.Len(t, verdict.Findings, 1, verdict.Inconclusive)
	finding := verdict.Findings[0]
	assert.Equal(t, "lost-write", finding.Kind)
	assert.Equal(t, workloads.CauseSettings, finding.Cause)
	assert.Equal(t, []string{"producer.acks=all"}, finding.Advice)
	assert.True(t, verdict.Failed())
}

func TestRestartBringsBackOnlyItsTarget(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{}, "cluster.dedicated=true")
	shows := func(want ...live.NodeState) func(live.Status) bool {
		return func(s live.Status) bool {
			return slices.EqualFunc(s.Nodes[:3], want, func(n live.NodeStatus, state live.NodeState) bool { return n.State == state })
		}
	}
	c.strike(nemesis.Fault{Kind: nemesis.PowerLoss, Target: "node-1,node-2"})
	c.strike(nemesis.Fault{Kind: nemesis.Pause, Target: "node-3"})
	c.await(shows(live.NodeOff, live.NodeOff, live.NodePaused))
	_, err := c.Restart("node-1")
	require.NoError(t, err)
	c.await(shows(live.NodeUp, live.NodeOff, live.NodePaused))
	healed, err := c.Heal("node-3")
	require.NoError(t, err)
	assert.Equal(t, []live.Effect{{Kind: nemesis.Pause, Machines: []string{"node-3"}}}, healed)
	c.await(shows(live.NodeUp, live.NodeOff, live.NodeUp))
}

func TestFaultsThatCannotStrikeAreRefused(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	for fault, complaint := range map[nemesis.Fault]string{
		{Kind: nemesis.Crash, Target: "node-9"}:             "no machine, rack or role",
		{Kind: nemesis.Crash, Target: "leader of absent-0"}: "no partition",
		{Kind: nemesis.Crash, Target: "group-coordinator"}:  "did not strike",
		{Kind: nemesis.Crash, Target: "all"}:                "real client",
		{Kind: nemesis.Crash, Target: "node-1", At: 1}:      "at once",
		{Kind: nemesis.Swizzle, Target: "nodes"}:            "length",

		{Kind: nemesis.DelayRequest, Target: "clients", Request: "Produce"}: "length",
	} {
		_, err := c.Inject(fault)
		assert.ErrorContains(t, err, complaint)
	}
	assert.Equal(t, "no write was acknowledged", c.Check().Inconclusive)
	_, err := c.Status()
	assert.ErrorContains(t, err, "stopped")
}

func TestADelayStrikesTheNextRequestUnlessItIsHealedFirst(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	delay := nemesis.Fault{Kind: nemesis.DelayRequest, Target: "clients", Request: "Produce", For: nemesis.Duration(time.Millisecond)}
	_, err := c.Inject(delay)
	require.NoError(t, err)
	c.produce(c.client(), "delayed")
	_, err = c.Inject(delay)
	require.NoError(t, err)
	_, err = c.Heal("")
	require.NoError(t, err)
	c.produce(c.client(), "spared")

	faults := c.passes().Faults
	require.Len(t, faults, 2)
	assert.Empty(t, faults[0].Skipped)
	assert.NotEmpty(t, faults[1].Skipped)
}

func TestDrawnFaultsStrikeOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	// A seed's first round may hold nothing that can strike here, and the next is far off. So several race.
	struck, stormy := make(chan int, 1), make([]cluster, 6)
	calm := start(t, live.Options{}, "workload.duration=1s")
	for i := range stormy {
		stormy[i] = start(t, live.Options{Faults: true, Seed: uint64(i), Log: func(line string) {
			if strings.HasPrefix(line, "fault: ") {
				select {
				case struck <- i:
				default:
				}
			}
		}}, "workload.duration=1s")
	}
	select {
	case i := <-struck:
		verdict := stormy[i].Check()
		assert.NotEmpty(t, verdict.Faults)
		assert.Empty(t, verdict.Findings)
	case <-calm.context().Done():
		t.Fatal("no fault struck")
	}
	assert.Empty(t, calm.Check().Faults)
}

func TestExportedSegmentsHoldTheRecords(t *testing.T) {
	t.Parallel()
	c, directory := start(t, live.Options{}), filepath.Join(t.TempDir(), "logs")
	c.produce(c.client(), "exported")
	c.strike(nemesis.Fault{Kind: nemesis.Crash, Target: "node-2"})
	require.NoError(t, c.ExportLogs(directory))
	for _, node := range []string{"node-1", "node-2", "node-3"} {
		segment, err := os.ReadFile(filepath.Join(directory, node, "orders-0", "00000000000000000000.log"))
		require.NoError(t, err)
		require.NoError(t, record.Batch(segment).Verify())
		records := new(record.Codecs).Records(segment)
		require.True(t, records.Next())
		assert.Equal(t, "exported", string(records.Record.Value))
	}
	assert.ErrorContains(t, c.ExportLogs(directory), "not empty")
}

func TestEveryKindOfFaultStrikesOrIsRefusedWithAndWithoutTopics(t *testing.T) {
	t.Parallel()
	for _, deleted := range [][]string{nil, {"orders"}} {
		c := start(t, live.Options{})
		if deleted != nil {
			_, err := kadm.NewClient(c.client()).DeleteTopics(c.context(), deleted...)
			require.NoError(t, err)
		}
		struck := 0
		for _, info := range nemesis.Kinds() {
			for _, fault := range []nemesis.Fault{{}, {Target: "node-1"}, {Target: "node-1", For: nemesis.Duration(time.Second)}} {
				fault.Kind = info.Kind
				if _, err := c.Inject(fault); err == nil {
					struck++
				}
				_, err := c.Heal("")
				require.NoError(t, err, "%s broke the server", info.Kind)
			}
		}
		const ofLinksAndConnectors = 5 // which a served cluster does not have
		assert.Greater(t, struck, len(nemesis.Kinds())-ofLinksAndConnectors)
		assert.Empty(t, c.Check().Stack)
	}
}

func TestADeadBrokersPortRefusesConnectionsUntilItServesAgain(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	for _, kind := range []nemesis.Kind{nemesis.Crash, nemesis.PowerLoss, nemesis.Stop} {
		c.strike(nemesis.Fault{Kind: kind, Target: "node-2"})
		c.await(func(s live.Status) bool {
			return s.Nodes[1].State != live.NodeUp && s.Nodes[1].State != live.NodeStarting
		})
		_, err := net.Dial("tcp", c.Bootstrap()[1])
		require.ErrorIs(t, err, syscall.ECONNREFUSED, kind)

		_, err = c.Restart("")
		require.NoError(t, err)
		c.await(func(s live.Status) bool { return s.Nodes[1].State == live.NodeUp })
		require.NoError(t, c.client(kgo.SeedBrokers(c.Bootstrap()[1])).Ping(c.context()), kind)
	}
}
