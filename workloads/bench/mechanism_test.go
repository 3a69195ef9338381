package bench_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/bench/hardware"
)

// Consumers read only below the high watermark, so they wait for the followers whatever the producer does.
func TestAcksAllRaisesProduceLatencyButNotEndToEnd(t *testing.T) {
	result := run(t, lightPlan(t, 100, "acks=1,all", "linger.ms=0"))
	produce, endToEnd := column(t, result, bench.ProduceP50), column(t, result, bench.EndToEndP50)
	assert.Greater(t, produce[1], produce[0]+0.8, "a round trip to another zone")
	assert.InEpsilon(t, endToEnd[0], endToEnd[1], 0.05)
}

func TestASerialSenderPaysTheWholeLingerAndAStreamHalf(t *testing.T) {
	const linger = 40
	result := run(t, lightPlan(t, 0, "rate=serial,1000", "linger.ms=0,40"))
	produce := column(t, result, bench.ProduceP50)
	assert.InDelta(t, linger, produce[1]-produce[0], 0.5)
	assert.InDelta(t, linger/2, produce[3]-produce[0], 3)
	assert.Equal(t, 1.0, column(t, result, bench.RecordsPerBatch)[1])
}

func TestBatchesGrowUnderLoadWithoutLinger(t *testing.T) {
	batches := column(t, run(t, lightPlan(t, 0, "rate=100,5000,30000", "linger.ms=0")), bench.RecordsPerBatch)
	assert.Equal(t, 1.0, batches[0])
	assert.Greater(t, batches[1], 5.0)
	assert.Greater(t, batches[2], 4*batches[1])
}

// Sixteen records leave a batch just short of batch.size, and the partitioner must not strand the next in one of its own.
func TestRecordsWithoutKeysFillTheirBatches(t *testing.T) {
	plan := with(lightPlan(t, 5000, "linger.ms=20"), "topic.partitions=6", "workload.keys=0", "workload.record_size=1000")
	assert.Greater(t, column(t, run(t, plan), bench.RecordsPerBatch)[0], 14.0)
}

// The link carries a tenth of the load, and takes over 100 ms to free the memory of one batch.
func TestAFullBufferBlocksAndThenTimesOut(t *testing.T) {
	plan := with(lightPlan(t, 10_000, "max.block.ms=60000,20"), "producer.buffer.memory=65536", "producer.acks=1", "topic.replicas=1", "topic.min.insync.replicas=1")
	plan.Hardware.Network.Bandwidth, plan.Window = 120_000, 2*time.Second
	result := run(t, plan)
	patient, hasty := result.Cells[0], result.Cells[1]

	assert.True(t, patient.Overloaded)
	assert.Contains(t, strings.Join(patient.Notes, "\n"), "its latency keeps growing")
	assert.Zero(t, patient.Figures[bench.FailedPerSecond].Value)
	assert.InEpsilon(t, 1000, patient.Figures[bench.RecordsPerSecond].Value, 0.15)
	assert.Greater(t, patient.Figures[bench.ProduceP99].Value, 1500.0, "the buffer holds half a second, so the rest was spent blocked in send")

	assert.InDelta(t, 45, hasty.Figures[bench.FailedPerSecond].Value, 6, "about one send for each 20 ms that it blocks")
	assert.Contains(t, strings.Join(hasty.Notes, "\n"), "buffer.memory is exhausted")
}

func TestTheHighestRateIsWhatTheDiskTakesAndIsSustained(t *testing.T) {
	plan := with(lightPlan(t, bench.Max, "batch.size=131072"), "workload.record_size=1000", "producer.buffer.memory=1048576")
	plan.Hardware.Disk.Bandwidth, plan.Hardware.Disk.Dirty, plan.Window = 5e6, 256<<10, time.Second
	peak := column(t, run(t, plan), bench.RecordsPerSecond)[0]
	assert.InEpsilon(t, 4900, peak, 0.05)
	for share, overloaded := range map[float64]bool{0.9: false, 1.2: true} {
		plan.Rate = bench.Rate(share * peak)
		assert.Equal(t, overloaded, run(t, plan).Cells[0].Overloaded, share)
	}
}

func TestNetworkBytesCountEachCopy(t *testing.T) {
	result := run(t, with(lightPlan(t, 1000, "racks=1,3", "linger.ms=20"), "workload.record_size=1000"))
	assert.InEpsilon(t, 4e6, column(t, result, bench.NetworkBytes)[0], 0.08, "to the leader, two followers and a consumer")
	across := column(t, result, bench.CrossRackBytes)
	assert.Zero(t, across[0])
	assert.Greater(t, across[1], 3e6, "the clients are in two racks, so one at most is with the leader")
}

func TestCompressionDependsOnThePayloadsAndTheBatch(t *testing.T) {
	plan := lightPlan(t, 1000, "compression.type=none,lz4", "linger.ms=0,100")
	plan.Hardware.Network.AcrossRacks = plan.Hardware.Network.WithinRack
	ratios := column(t, run(t, plan), bench.CompressionRatio)
	assert.Equal(t, 1.0, ratios[1])
	assert.Less(t, ratios[2], 1.1)
	assert.InDelta(t, 2, ratios[3], 0.7)

	plan.PayloadFile = filepath.Join(t.TempDir(), "payloads")
	require.NoError(t, os.WriteFile(plan.PayloadFile, []byte(strings.Repeat("a", 400)+"\r\n\r\n"+strings.Repeat("b", 600)), 0o600))
	result := run(t, plan)
	assert.Equal(t, 500, result.Traffic.RecordSize)
	assert.InEpsilon(t, 0.5, column(t, result, bench.MegabytesPerSecond)[0], 0.02)
	assert.Greater(t, column(t, result, bench.CompressionRatio)[3], 10.0)
}

func TestDistanceAndFlushingCostLatency(t *testing.T) {
	plan := lightPlan(t, 20, "flush.messages=1000000,1", "linger.ms=0")
	plan.Hardware.Disk.Sync = hardware.Delay{Base: hardware.Time(5 * time.Millisecond)}
	near := column(t, run(t, plan), bench.ProduceP50)
	assert.InDelta(t, 5, near[1]-near[0], 1, "the leader and the followers sync side by side")

	var err error
	plan.Hardware, err = hardware.Load("cross-region")
	require.NoError(t, err)
	assert.Greater(t, column(t, run(t, plan), bench.ProduceP50)[0], 60.0)
}
