package bench_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

func TestRiskIsWhatARunOfTheSameSeedFinds(t *testing.T) {
	plan := lightPlan(t, 100, "acks=1,all")
	plan.FaultSeeds, plan.FaultRate = 2, 20
	plan.Overrides.Sets = []string{"workload.record_size=100"}
	result := run(t, plan)
	reckless, careful := result.Cells[0], result.Cells[1]
	require.NotNil(t, reckless.LossSeed)
	assert.Nil(t, careful.LossSeed)
	assert.Zero(t, column(t, result, bench.Lost)[1])
	assert.Less(t, column(t, result, bench.Unavailable)[0], column(t, result, bench.Unavailable)[1])

	plan.Overrides.Sets = append(plan.Overrides.Sets, "producer.acks=1", "workload.rate=20")
	s, err := scenario.Load(scenario.Reference, plan.Overrides)
	require.NoError(t, err)
	lost := 0
	for seed := range uint64(2) {
		for _, finding := range workloads.Run(s, seed+1, workloads.Schedule(s, seed+1)).Findings {
			if finding.Kind == "lost-write" {
				lost += finding.Count
			}
		}
	}
	assert.Equal(t, float64(lost), reckless.Figures[bench.Lost].Value)
}

func TestEachSeedUnderFaultsDrawsItsOwnScenario(t *testing.T) {
	plan := lightPlan(t, 20, "linger.ms=0")
	plan.Scenario, plan.FaultSeeds, plan.FaultRate = filepath.Join(t.TempDir(), "varying.yaml"), 3, 20
	require.NoError(t, os.WriteFile(plan.Scenario, []byte("version: 1\nvary:\n  workload.duration: [1s, 2s, 3s, 4s, 5s, 6s]\n"), 0o600))
	s, err := scenario.Load(plan.Scenario, with(plan, "producer.linger.ms=0", "workload.rate=20").Overrides)
	require.NoError(t, err)
	acked, durations := 0, map[time.Duration]bool{}
	for seed := uint64(1); seed <= 3; seed++ {
		drawn := s.ForSeed(seed)
		acked += workloads.Run(drawn, seed, workloads.Schedule(drawn, seed)).Records.Acked
		durations[drawn.Workload.Duration] = true
	}
	require.Greater(t, len(durations), 1)
	assert.Equal(t, float64(acked), column(t, run(t, plan), bench.Acknowledged)[0])
}

func TestAWindowThatIsTooShortIsNotTakenForGrowingLatency(t *testing.T) {
	plan := lightPlan(t, 1, "acks=all")
	plan.Window = 200 * time.Millisecond
	assert.Contains(t, strings.Join(run(t, plan).Cells[0].Notes, "\n"), "--window is too short")
}

func TestAnImpossibleCellHasItsReason(t *testing.T) {
	result := run(t, with(lightPlan(t, 100, "acks=1,all", "replicas=1,3,4"), "producer.enable.idempotence=true", "topic.max.message.bytes=1000"))
	assert.Contains(t, result.Cells[1].Reason, "idempotence")
	assert.Empty(t, result.Cells[4].Reason)
	assert.Contains(t, result.Cells[5].Reason, "has 4 replicas")
	assert.Equal(t, campaign.Pass, result.Verdict())

	result = run(t, with(lightPlan(t, 100, "record_size=2000"), "topic.max.message.bytes=1000"))
	assert.Contains(t, result.Cells[0].Reason, "no write succeeds")
	assert.Equal(t, campaign.NoVerdict, result.Verdict())
}

func TestGridsThatAreRefused(t *testing.T) {
	const many = "=1,2,3,4,5,6,7,8,9,10,11"
	for axes, complaint := range map[string]string{
		"lingr.ms=1":                 "did you mean linger.ms?",
		"consumer.acks=1":            "did you mean producer.acks?",
		"acks":                       "has no =",
		"acks=1,,all":                "an empty value",
		"acks=1,1":                   "twice",
		"acks=1 producer.acks=0":     "names producer.acks twice",
		"rate=0":                     "is not max, serial or a number",
		"num.io.threads=4,8":         "does not model broker.num.io.threads",
		"sasl.jaas.config=hunter2,x": "does not model",
		"rate" + many + " linger.ms" + many + " retries" + many + " partitions" + many: "more than 10000 cells",
	} {
		_, err := bench.ParseGrid(strings.Fields(axes))
		require.ErrorContains(t, err, complaint, axes)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAKeyFindsItsScope(t *testing.T) {
	for name, key := range map[string]string{
		"compression.type": "producer.compression.type", "topic.compression.type": "topic.compression.type", "fetch.min.bytes": "consumer.fetch.min.bytes",
		"min.insync.replicas": "topic.min.insync.replicas", "broker.session.timeout.ms": "broker.broker.session.timeout.ms", "brokers": "cluster.brokers",
	} {
		grid, err := bench.ParseGrid([]string{name + "=1"})
		require.NoError(t, err)
		assert.Equal(t, key, grid[0].Key)
	}
}

func TestGoalRecommendsTheCheapestCellThatMeetsIt(t *testing.T) {
	plan := lightPlan(t, 1000, "linger.ms=5,10,50", "partitions=1")
	var err error
	plan.Goal, err = bench.ParseGoal("p99 < 0.02s, throughput>=900")
	require.NoError(t, err)
	result := run(t, plan)
	require.NotNil(t, result.Recommendation)
	assert.Equal(t, 2, result.Recommendation.Among)
	assert.Equal(t, "# producer\nlinger.ms=10\n# topic\n# partitions=1\n", result.Recommendation.Properties)

	plan.Goal, err = bench.ParseGoal("p50<1ms")
	require.NoError(t, err)
	assert.Equal(t, campaign.Fail, run(t, plan).Verdict())

	plan.Goal, err = bench.ParseGoal("lost=0")
	require.NoError(t, err)
	_, err = bench.Prepare(plan)
	assert.ErrorContains(t, err, "no runs with faults")
	assert.False(t, plan.Goal.MetBy(&bench.Cell{}), "what was not measured is not zero")

	for _, wrong := range []string{"", "p99", "p98<1", "p99<1kg", "lost=0ms", "lost=0,"} {
		_, err := bench.ParseGoal(wrong)
		assert.Error(t, err, wrong)
	}
}

func TestShardsResumeAndMergeToWhatOneMachineGives(t *testing.T) {
	plan := lightPlan(t, 200, "linger.ms=0,5,-1,10,20")
	plan.Goal, _ = bench.ParseGoal("p99<15ms")
	whole := run(t, plan)

	plan.Out, plan.Shard = t.TempDir(), campaign.Shard{Index: 0, Count: 2}
	benchmark, err := bench.Prepare(plan)
	require.NoError(t, err)
	ctx, interrupt := context.WithCancel(t.Context())
	part, err := bench.Runner{Progress: func(int) { interrupt() }}.Run(ctx, benchmark)
	require.NoError(t, err)
	require.True(t, part.Interrupted)
	require.Len(t, part.Cells, 1)

	var counted []int
	_, err = bench.Runner{Progress: func(runs int) { counted = append(counted, runs) }}.Run(t.Context(), benchmark)
	require.NoError(t, err)
	assert.Equal(t, []int{2, 3}, counted)
	_, err = campaign.Runner{}.FindShards(plan.Out)
	assert.ErrorContains(t, err, "missing of 2 shards: 1")

	plan.Shard.Index = 1
	run(t, plan)
	shards, err := campaign.Runner{}.FindShards(plan.Out)
	require.NoError(t, err)
	merged, err := bench.Merge(shards)
	require.NoError(t, err)
	assert.JSONEq(t, marshal(t, whole), marshal(t, merged))

	plan.Hardware.CPU.Cores++
	benchmark, err = bench.Prepare(plan)
	require.NoError(t, err)
	_, err = bench.Runner{}.Run(t.Context(), benchmark)
	assert.ErrorContains(t, err, "its --hardware is")
}

func marshal(t *testing.T, result *bench.Result) string {
	content, err := json.Marshal(result)
	require.NoError(t, err)
	return string(content)
}

// The file is a benchmark of Apache Kafka on an overloaded machine. It never changes.
func TestAResultOfFormatOneIsReadForGood(t *testing.T) {
	cells, err := bench.ReadMeasured("testdata/measured-1.json")
	require.NoError(t, err)
	require.Len(t, cells, 2)
	assert.Equal(t, map[string]string{"acks": "all", "rate": "200"}, cells[0].Settings)
	assert.True(t, cells[0].Overloaded)
	assert.Equal(t, bench.Max, cells[1].Rate)
	assert.Equal(t, bench.Figure{Value: 982.022, Low: 970.699, High: 993.345}, cells[1].Figures[bench.RecordsPerSecond])
	assert.NotContains(t, cells[1].Figures, bench.Lost)
}

// The "real" cells are simulated on slower hardware, so the right answer is known.
func TestCalibrationFindsSlowerHardware(t *testing.T) {
	plan := with(lightPlan(t, 0, "rate=serial", "acks=1,all"), "producer.linger.ms=0")
	start := plan.Hardware
	plan.Hardware.CPU.Broker.Request *= 8
	plan.Hardware.Network.AcrossRacks.Base *= 3
	plan.Window = time.Second
	cells := run(t, plan).Cells
	for i := range cells {
		s, err := scenario.Load(scenario.Reference, with(plan, "producer.acks="+cells[i].Settings["acks"]).Overrides)
		require.NoError(t, err)
		cells[i].Scenario, err = s.MarshalJSON()
		require.NoError(t, err)
	}
	runner := bench.Runner{Jobs: 2}
	before, err := runner.Compare(t.Context(), start, cells, 1)
	require.NoError(t, err)
	assert.Greater(t, bench.AccuracyOf(before).Latency.Median, 50)

	calibration, err := bench.NewCalibration(start, cells)
	require.NoError(t, err)
	fitted, err := runner.Calibrate(t.Context(), calibration)
	require.NoError(t, err)
	after, err := runner.Compare(t.Context(), fitted, cells, 1)
	require.NoError(t, err)
	assert.Less(t, bench.AccuracyOf(after).Latency.Worst, 10)

	cells[0].Scenario = nil
	_, err = bench.NewCalibration(start, cells)
	assert.ErrorContains(t, err, "predictions")
}
