package log

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

const (
	tableKeys          = 6
	tombstoneRetention = time.Second
)

// table is a log from which nothing is ever removed, driven beside a real one that is cleaned.
type table struct {
	*fixture
	random    *sim.Rand
	codecs    record.Codecs
	epoch     int32
	written   []record.Batch
	committed int64 // the highest that the high watermark has been
}

// row is a record of the model, with what has become of its transaction.
type row struct {
	record.Record
	open, aborted bool
	decidedAt     int64 // the offset of its marker, or its own
}

func newTable(t *rapid.T) *table {
	seed := rapid.Uint64().Draw(t, "seed")
	return &table{random: sim.NewRand(seed, "table"), fixture: newFixture(t, seed, compacted, func(b *config.Broker) {
		b.Topic.SegmentBytes = rapid.SampledFrom([]int32{250, 600, 5000}).Draw(t, "segment.bytes")
		b.Topic.SegmentAge, b.Topic.IndexIntervalBytes = 300*time.Millisecond, 100
		b.CleanerDedupeBytes = rapid.SampledFrom([]int64{1, 100, 1 << 20}).Draw(t, "log.cleaner.dedupe.buffer.size")
		b.Topic.CleanupPolicy.Delete, b.Topic.Retention = rapid.Bool().Draw(t, "delete"), 4*time.Second
	})}
}

func (m *table) keep(appended Append, err error) {
	require.NoError(m.t, err)
	batch, err := m.Read(appended.BaseOffset, m.EndOffset(), 1, true)
	require.NoError(m.t, err)
	m.written = append(m.written, batch)
}

// write has producer 0 write outside transactions, and the others inside.
func (m *table) write() {
	for range 1 + m.random.Int(4) {
		var keys []string
		for range 1 + m.random.Int(3) {
			keys = append(keys, fmt.Sprint(sim.Pick(m.random, []string{"", "", "-"}), m.random.Int(tableKeys)))
		}
		batch, err := m.codecs.Recode(m.keyed(keys...), sim.Pick(m.random, []record.Codec{record.None, record.None, record.Snappy}))
		require.NoError(m.t, err)
		id, sequence := int64(m.random.Int(3)), int32(0)
		if last := m.lastOf(id); last != nil {
			sequence = last.LastSequence() + 1
		}
		if batch.SetProducer(id, 0, sequence); id > 0 {
			batch.SetTransactional(id, 0, sequence)
		}
		m.keep(m.AppendAsLeader(batch, m.epoch, Unguarded))
	}
}

func (m *table) lastOf(producerID int64) record.Batch {
	for _, batch := range slices.Backward(m.written) {
		if batch.ProducerID() == producerID && !batch.IsControl() {
			return batch
		}
	}
	return nil
}

func (m *table) endTransactions() {
	for _, id := range []int64{1, 2} {
		if m.random.Percent(70) {
			m.keep(m.AppendMarker(record.Marker{ProducerID: id, Commit: m.random.Percent(60)}, 1, m.epoch))
		}
	}
}

func (m *table) commit() {
	if len(m.written) > 0 {
		last := m.written[max(len(m.written)-1-m.random.Int(3), 0)]
		m.committed = max(m.committed, last.LastOffset()+1)
		m.SetHighWatermark(m.committed)
	}
}

func (m *table) wait() { m.world.RunFor(m.random.Between(0, tombstoneRetention)) }

func (m *table) deleteRecords() {
	if m.config.CleanupPolicy.Delete {
		require.NoError(m.t, m.DeleteBefore(int64(m.random.Int(int(m.HighWatermark())/2+1))))
	}
}

func (m *table) forgetFrom(offset int64) {
	m.written = slices.DeleteFunc(m.written, func(b record.Batch) bool { return b.LastOffset() >= offset })
}

func (m *table) truncate() {
	m.stepUntilCleaning()
	require.NoError(m.t, m.TruncateTo(m.committed))
	m.forgetFrom(m.committed)
	m.await(m.WhenSettled)
	m.epoch++
}

func (m *table) stepUntilCleaning() {
	for deadline := m.world.Deadline(m.broker.CleanerBackoff); m.store.cleaner.Pending() && m.world.Now() <= deadline; {
		m.world.Step()
	}
}

// restart stops the broker in or soon after a round of the cleaner, if one is due,
// and perhaps again as it recovers. It then copies what was committed and is lost.
func (m *table) restart() {
	m.stepUntilCleaning()
	for range m.random.Int(8) {
		m.world.Step()
	}
	durable := m.recoveryPoint
	for again := true; again; {
		if m.random.Percent(25) {
			m.process.Kill()
		} else {
			m.machine.PowerOff()
		}
		if again = m.random.Percent(30); again {
			m.boot().Load(m.assigned(), func() {})
			for range m.random.Int(4) {
				m.world.Step()
			}
		}
	}
	m.start()
	require.GreaterOrEqual(m.t, m.EndOffset(), durable)
	m.forgetFrom(max(m.EndOffset(), m.committed))
	for _, batch := range m.written {
		if batch.BaseOffset() >= m.EndOffset() {
			require.NoError(m.t, m.AppendAsFollower(batch))
		}
	}
	m.SetHighWatermark(m.committed)
	m.epoch++
	require.Empty(m.t, slices.Concat(listOffsets(m.files, m.directory, cleanedSuffix), listOffsets(m.files, m.directory, swapSuffix)))
}

// rows lists every record that was written and not truncated.
func (m *table) rows() (rows []row) {
	open := map[int64][]int{}
	for _, batch := range m.written {
		id := batch.ProducerID()
		if marker, ok := batch.Marker(); ok {
			for _, i := range open[id] {
				rows[i].open, rows[i].aborted, rows[i].decidedAt = false, !marker.Commit, batch.BaseOffset()
			}
			delete(open, id)
			continue
		}
		for _, r := range m.recordsOf(batch) {
			if batch.IsTransactional() {
				open[id] = append(open[id], len(rows))
			}
			rows = append(rows, row{Record: r, open: batch.IsTransactional(), decidedAt: r.Offset})
		}
	}
	return rows
}

// check holds a log, which has all that is committed, against the model.
func (m *table) check(f *fixture) {
	rows, stable := m.rows(), m.committed
	for _, r := range rows {
		if r.open || r.decidedAt >= m.committed {
			stable = min(stable, max(r.Offset, f.StartOffset()))
		}
	}
	require.Equal(m.t, stable, f.LastStableOffset())

	left, now := f.records(), m.machine.WallMillis()
	var visible []record.Record
	latest := map[string]record.Record{}
	for i, r := range rows {
		if r.Offset < f.StartOffset() {
			continue
		}
		counts := r.Offset < stable && !r.aborted
		if counts {
			latest[string(r.Key)] = r.Record
		}
		if len(left) > 0 && left[0].Offset == r.Offset {
			require.Equal(m.t, r.Record, left[0])
			if left = left[1:]; counts {
				visible = append(visible, r.Record)
			}
			continue
		}
		replaced := slices.ContainsFunc(rows[i+1:], func(later row) bool {
			return later.Offset < stable && !later.aborted && string(later.Key) == string(r.Key)
		})
		expired := r.Value == nil && now-r.Timestamp >= tombstoneRetention.Milliseconds()
		require.True(m.t, r.Offset < stable && (r.aborted || replaced || expired), "offset %d had to stay", r.Offset)
	}
	require.Empty(m.t, left, "records that nobody wrote")
	require.Equal(m.t, visible, f.readCommitted())
	for _, r := range slices.Backward(visible) {
		if want, first := latest[string(r.Key)]; first {
			require.Equal(m.t, want, r, "an older value has outlived its tombstone")
			delete(latest, string(r.Key))
		}
	}
}

// checkProducers retries each producer's last batch.
func (m *table) checkProducers() {
	for id := range int64(3) {
		if last := m.lastOf(id); last != nil {
			retry := slices.Clone(last)
			retry.SetBaseOffset(0)
			appended, err := m.AppendAsLeader(retry, m.epoch, Unguarded)
			require.NoError(m.t, err)
			require.True(m.t, appended.Duplicate, "producer %d is forgotten", id)
			require.Equal(m.t, last.BaseOffset(), appended.BaseOffset)
		}
	}
}

// checkCopy has a new follower copy the log.
func (m *table) checkCopy() {
	follower := newFixture(m.t, 1)
	require.NoError(m.t, follower.RestartAt(m.StartOffset()))
	follower.await(follower.WhenSettled)
	for _, batch := range m.batches() {
		require.NoError(m.t, follower.AppendAsFollower(batch))
	}
	follower.SetHighWatermark(m.committed)
	require.Equal(m.t, m.EndOffset(), follower.EndOffset())
	require.Equal(m.t, m.records(), follower.records())
	if m.StartOffset() == 0 { // or else a transaction may have begun before all that it copied
		m.check(follower)
		require.True(m.t, slices.Equal(m.epochs, follower.epochs), "%v and %v", m.epochs, follower.epochs)
	}
}

// checkThorough gives the cleaner every chance, after which only the last value of each key may be left.
func (m *table) checkThorough() {
	for _, id := range []int64{1, 2} {
		m.keep(m.AppendMarker(record.Marker{ProducerID: id}, 1, m.epoch))
	}
	end := m.EndOffset()
	for range 4 {
		m.world.RunFor(tombstoneRetention)
		m.keep(m.AppendAsLeader(m.keyed("filler"), m.epoch, NoGuard))
		m.committed = m.EndOffset()
		m.SetHighWatermark(m.committed)
	}
	m.world.RunFor(tombstoneRetention)
	m.check(m.fixture)
	seen, left := map[string]bool{}, m.records()
	require.Equal(m.t, left, m.readCommitted(), "aborted records are left")
	for _, r := range left {
		require.False(m.t, r.Offset < end && (seen[string(r.Key)] || r.Value == nil), "offset %d is left", r.Offset)
		seen[string(r.Key)] = true
	}
}

func TestCleanupAgreesWithAModelWhateverCrashes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newTable(t)
		steps := []func(){m.write, m.write, m.write, m.endTransactions, m.endTransactions, m.commit, m.commit, m.wait, m.restart, m.restart, m.truncate, m.deleteRecords}
		for range rapid.IntRange(20, 60).Draw(t, "steps") {
			sim.Pick(m.random, steps)()
			if m.random.Percent(30) {
				m.check(m.fixture)
			}
		}
		m.check(m.fixture)
		m.checkProducers()
		m.checkCopy()
		m.checkThorough()
	})
}
