package log

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/node/event"
)

func TestCleanShutdownKeepsEverything(t *testing.T) {
	f := newFixture(t, 1)
	assert.EqualValues(t, -1, f.store.PreviousBrokerEpoch())
	retried := f.idempotent(1, 0, 0, 2)
	f.produce(0, retried)
	f.produce(0, f.idempotent(1, 0, 2, 1))
	f.SetHighWatermark(2)
	f.shutDown()
	assert.ErrorIs(t, f.refusalOf(f.plain(1)), kerr.KafkaStorageError)
	f.machine.PowerOff()

	assert.EqualValues(t, 7, f.boot().PreviousBrokerEpoch())
	assert.JSONEq(t, `{"version":0,"brokerEpoch":7}`, f.file(".kafka_cleanshutdown"))
	assert.Equal(t, "0\n1\norders 0 2\n", f.file("replication-offset-checkpoint"))
	assert.Equal(t, "0\n1\norders 0 3\n", f.file("recovery-point-offset-checkpoint"))
	assert.Equal(t, "version: 0\ntopic_id: AQAAAAAAAAAAAAAAAAAAAA", f.file("orders-0/partition.metadata"))
	assert.Equal(t, []string{
		"00000000000000000000.index", "00000000000000000000.log", "00000000000000000000.timeindex",
		"00000000000000000003.snapshot", "leader-epoch-checkpoint", "partition.metadata",
	}, f.files.Files("orders-0"))
	f.process.Kill()

	f.start()
	assert.Equal(t, []event.Event{event.LogOpened{Partition: orders, EndOffset: 3}}, f.events)
	assert.EqualValues(t, 2, f.HighWatermark())
	assert.True(t, f.produce(1, retried).Duplicate)
	f.machine.PowerOff()
	assert.EqualValues(t, -1, f.boot().PreviousBrokerEpoch(), "the marker counts once")
}

func TestShutdownDuringRecoveryIsNotClean(t *testing.T) {
	f := newFixture(t, 1)
	f.machine.PowerOff()
	store := f.boot()
	store.Load(f.assigned(), func() { t.Error("a closed store finished loading") })
	f.await(func(done func()) { store.Close(8, done) })
	f.world.RunFor(time.Second)
	assert.False(t, f.files.Exists(cleanShutdownName))
}

func TestCheckpointsFollowChangesOnly(t *testing.T) {
	f := newFixture(t, 1, segmentsOf(2))
	f.fill(0, 3)
	f.SetHighWatermark(99)
	f.world.RunFor(6 * time.Second)
	assert.Equal(t, "0\n1\norders 0 3\n", f.file(highWatermarksName))
	assert.Equal(t, "0\n1\norders 0 0\n", f.file(recoveryPointsName))
	f.world.RunFor(25 * time.Second)
	assert.Equal(t, "0\n1\norders 0 2\n", f.file(recoveryPointsName))

	f.disk.Fail()
	f.world.RunFor(time.Hour)
	assert.NoError(t, f.failure, "an idle store leaves the disk alone")
}

func TestStrayAndStaleDirectoriesGo(t *testing.T) {
	f := newFixture(t, 1)
	f.fill(0, 2)
	_, err := f.store.Open(event.Partition{Topic: "moved", Index: 4}, [16]byte{9}, f.broker.Topic)
	require.NoError(t, err)
	recreated, err := f.store.Open(orders, [16]byte{2}, f.broker.Topic)
	require.NoError(t, err)
	assert.Zero(t, recreated.EndOffset())
	assert.ErrorIs(t, f.refusalOf(f.plain(1)), kerr.KafkaStorageError, "the earlier topic's log is closed")
	f.Log = recreated
	f.fill(0, 1)
	f.shutDown()
	assert.Equal(t, []string{"moved-4", "orders-0"}, f.files.Directories())

	f.start()
	assert.Equal(t, []string{"orders-0"}, f.files.Directories())
	assert.Zero(t, f.EndOffset(), "the metadata names another topic id")
	require.NoError(t, f.store.Delete(orders))
	assert.Empty(t, f.files.Directories())
	assert.Equal(t, "0\n0\n", f.file(highWatermarksName))
}

func TestTruncation(t *testing.T) {
	f := newFixture(t, 1, segmentsOf(3))
	f.produce(1, f.idempotent(1, 0, 0, 1))
	dropped := f.idempotent(1, 0, 1, 3)
	f.produce(2, dropped)
	f.fill(2, 5)
	f.SetHighWatermark(9)
	f.world.RunFor(time.Minute)

	require.NoError(t, f.TruncateTo(2))
	assert.Contains(t, f.events, event.Truncated{Partition: orders, From: 9, To: 1})
	assert.Equal(t, []int64{1, 1, 1}, []int64{f.EndOffset(), f.HighWatermark(), int64(f.LatestEpoch())})
	assert.Equal(t, []int64{0}, listOffsets(f.files, "orders-0", logSuffix))
	assert.Equal(t, "0\n1\norders 0 1\n", f.file(recoveryPointsName))
	assert.True(t, f.Busy())
	assert.Equal(t, Append{1, 3, -1, false}, f.produce(3, dropped))

	require.NoError(t, f.RestartAt(50))
	assert.Contains(t, f.events, event.LogRestarted{Partition: orders, Offset: 50})
	assert.Equal(t, []int64{50, 50, 50, NoEpoch}, []int64{f.StartOffset(), f.EndOffset(), f.HighWatermark(), int64(f.LatestEpoch())})
	assert.Equal(t, Append{50, 52, -1, false}, f.produce(3, dropped))
	require.NoError(t, f.TruncateTo(20))
	assert.Equal(t, []int64{20}, listOffsets(f.files, "orders-0", logSuffix))
}

func TestRecovery(t *testing.T) {
	flip := func(segment int64, position int) func(*fixture) {
		return func(f *fixture) { f.flipBit(segmentPath(segment), position) }
	}
	remove := func(path string) func(*fixture) {
		return func(f *fixture) { f.tamper(func(files *disk.FS) error { return files.Remove(path) }) }
	}
	for name, test := range map[string]struct {
		damage           func(*fixture)
		end, tornBatches int64
	}{
		"a value":                          {flip(9, oneRecord+70), 10, 1},
		"a base offset":                    {flip(9, oneRecord+7), 10, 1},
		"a length":                         {flip(9, 8), 9, 2},
		"a leader epoch":                   {flip(9, oneRecord+15), 10, 1},
		"an unflushed segment":             {flip(6, 70), 6, 5},
		"a value below the recovery point": {flip(3, 70), 11, 0},
		"a vanished segment":               {remove(segmentPath(6)), 6, 2},
		"a vanished index":                 {remove(offsetPath("orders-0", 3, timeIndexSuffix)), 11, 0},
		"a snapshot":                       {func(f *fixture) { f.flipBit(offsetPath("orders-0", 6, snapshotSuffix), 20) }, 11, 0},
		"the leader epochs":                {func(f *fixture) { f.flipBit("orders-0/"+epochsName, 4) }, 11, 0},
		"the recovery points":              {func(f *fixture) { f.flipBit(recoveryPointsName, 5) }, 11, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1, segmentsOf(3))
			for sequence := range int32(11) {
				f.produce(1, f.idempotent(1, 0, sequence, 1))
				if sequence == 6 {
					f.world.RunFor(time.Minute) // the recovery point, 6, is checkpointed
				}
			}
			f.process.Kill()
			test.damage(f)
			f.start()
			assert.Equal(t, []event.Event{event.LogOpened{Partition: orders, EndOffset: test.end, TornBytes: test.tornBatches * oneRecord}}, f.events)
			f.requireDerivedState()
		})
	}
}

func TestNoSegmentBeginsUntilATruncationIsDurable(t *testing.T) {
	f := newFixture(t, 1, segmentsOf(3))
	f.fill(1, 3)
	require.NoError(t, f.TruncateTo(1))
	f.fill(2, 3)
	assert.Equal(t, []int64{0}, listOffsets(f.files, "orders-0", logSuffix))
	f.await(f.WhenSettled)
	f.fill(2, 1)
	assert.Equal(t, []int64{0, 4}, listOffsets(f.files, "orders-0", logSuffix))
}
