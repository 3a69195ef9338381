package log

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// requireDerivedState checks all that the log derives from its batches, in memory and on disk.
func (f *fixture) requireDerivedState() {
	var wantEpochs epochs
	wantProducers := producers{}
	for _, batch := range f.batches() {
		wantEpochs.assign(batch.LeaderEpoch(), batch.BaseOffset())
		wantProducers.note(batch)
	}
	require.True(f.t, slices.Equal(wantEpochs, f.epochs), "epochs %v, not %v", f.epochs, wantEpochs)
	require.Equal(f.t, wantProducers, f.producers)
	require.Len(f.t, listOffsets(f.files, f.directory, logSuffix), len(f.segments))

	for _, s := range f.segments {
		want := *s
		require.NoError(f.t, want.scan(f.config.IndexIntervalBytes, func(record.Batch) bool { return true }))
		if s != f.active() {
			want.indexTimestampMax()
		}
		require.Equal(f.t, want.contents, s.contents)
		require.Equal(f.t, want.size, s.file.Size())
		require.Equal(f.t, string(want.offsetIndex.entries), f.file(offsetPath(f.directory, s.baseOffset, offsetIndexSuffix)))
		require.Equal(f.t, string(want.timeIndex.entries), f.file(offsetPath(f.directory, s.baseOffset, timeIndexSuffix)))
	}
}

// model is a log as a list of batches, driven beside the real one.
type model struct {
	*fixture
	random  *sim.Rand
	epoch   int32
	current []record.Batch
	earlier [][]record.Batch // what it held before each truncation that may not be durable
	safe    int64            // what a power loss must not take
}

func newModel(t *rapid.T) *model {
	seed := rapid.Uint64().Draw(t, "seed")
	return &model{random: sim.NewRand(seed, "model"), fixture: newFixture(t, seed,
		segmentsOf(rapid.SampledFrom([]int32{2, 5, 40, 1000}).Draw(t, "segment")),
		flushEvery(rapid.SampledFrom([]int64{1, 4, 1 << 62}).Draw(t, "flush.messages")),
		func(b *config.Broker) { b.Topic.IndexIntervalBytes = 100 },
	)}
}

func (m *model) nextBatch() record.Batch {
	id, sequence := int64(m.random.Int(3)), int32(0)
	for _, batch := range m.current {
		if batch.ProducerID() == id {
			sequence = batch.LastSequence() + 1
		}
	}
	return m.idempotent(id, 0, sequence, 1+m.random.Int(2))
}

func (m *model) stamp(batch record.Batch, offset int64) record.Batch {
	batch = slices.Clone(batch)
	batch.SetBaseOffset(offset)
	batch.SetLeaderEpoch(m.epoch)
	m.current = append(m.current, batch)
	return batch
}

func (m *model) lead() {
	if m.truncating() {
		m.epoch++ // only a new leader appends without waiting
	}
	for range 1 + m.random.Int(8) {
		batch := m.nextBatch()
		m.stamp(batch, m.produce(m.epoch, batch).BaseOffset)
	}
}

func (m *model) follow() {
	m.await(m.WhenSettled)
	m.epoch += int32(m.random.Int(2))
	var records []byte
	for offset, count := m.EndOffset(), m.random.Int(8); count > 0; count-- {
		batch := m.stamp(m.nextBatch(), offset)
		records, offset = append(records, batch...), batch.LastOffset()+1
	}
	require.NoError(m.t, m.AppendAsFollower(records))
}

// retry sends one of the last five batches again.
func (m *model) retry() {
	if len(m.current) > 0 {
		original := sim.Pick(m.random, m.current[max(len(m.current)-batchesRemembered, 0):])
		batch := slices.Clone(original)
		batch.SetBaseOffset(0)
		require.Equal(m.t, Append{original.BaseOffset(), original.LastOffset(), original.MaxTimestamp(), true}, m.produce(m.epoch, batch))
	}
}

func (m *model) truncate() {
	offset := max(m.EndOffset()-int64(m.random.Int(20)), 0)
	require.NoError(m.t, m.TruncateTo(offset))
	m.earlier = append(m.earlier, m.current)
	m.current = slices.DeleteFunc(slices.Clone(m.current), func(b record.Batch) bool { return b.LastOffset() >= offset })
}

func (m *model) wait() {
	m.world.RunFor(m.random.Between(0, sim.Pick(m.random, []time.Duration{time.Millisecond, time.Millisecond, time.Minute})))
}

// interrupt lets a few events pass and then stops the broker. It reports whether the power was cut.
func (m *model) interrupt() bool {
	for range m.random.Int(4) {
		m.world.RunUntil(min(m.world.NextEventTime(), m.world.Deadline(time.Second)))
	}
	if m.process.Alive() && m.store.process == m.process {
		m.note()
	}
	if m.random.Percent(40) {
		m.process.Kill()
		return false
	}
	m.machine.PowerOff()
	return true
}

func (m *model) note() {
	m.safe = m.recoveryPoint
	if m.config.FlushMessages == 1 {
		m.safe = m.SettledOffset()
	}
	if !m.truncating() {
		m.earlier = nil
	}
}

// restart stops the broker at any point: running, shutting down or recovering.
func (m *model) restart() {
	clean := false
	if m.random.Percent(30) {
		m.store.Close(7, func() { clean = true })
		if m.random.Percent(50) {
			m.world.RunFor(time.Second)
		}
	}
	lossy := m.interrupt()
	claimedClean := false
	for range m.random.Int(3) {
		store := m.boot()
		claimedClean = claimedClean || store.PreviousBrokerEpoch() == 7
		store.Load(m.assigned(), func() {})
		lossy = m.interrupt() || lossy
	}
	m.start()

	found := m.batches()
	startsWithFound := func(state []record.Batch) bool {
		return len(found) <= len(state) && slices.EqualFunc(found, state[:len(found)], slices.Equal)
	}
	require.True(m.t, startsWithFound(m.current) || slices.ContainsFunc(m.earlier, startsWithFound), "the log is a prefix of a state it had")
	for i, batch := range m.current {
		if batch.LastOffset() < m.safe || !lossy || clean || claimedClean || m.store.PreviousBrokerEpoch() == 7 {
			require.Less(m.t, i, len(found), "offset %d is lost", batch.BaseOffset())
			require.Equal(m.t, batch, found[i])
		}
	}
	m.current, m.earlier = found, nil
	require.Equal(m.t, m.EndOffset(), m.recoveryPoint, "recovery syncs what it found")
	m.requireDerivedState()
}

func TestAnyCrashLeavesAPrefixWithAllThatWasSynced(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t)
		steps := []func(){m.lead, m.lead, m.follow, m.retry, m.truncate, m.wait, m.restart}
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, len(steps)-1), 20, 60).Draw(t, "steps") {
			steps[step]()
		}
		require.True(t, slices.EqualFunc(m.current, m.batches(), slices.Equal))
		m.requireDerivedState()
	})
}

func TestBitRotGivesAtWorstCorruptMessage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t)
		for range 12 {
			m.lead()
		}
		m.world.RunFor(time.Minute)
		requireBenign := func(err error) {
			if err != nil {
				require.ErrorIs(t, err, kerr.CorruptMessage)
			}
		}
		for range 4 {
			for range 1 + m.random.Int(30) {
				m.disk.Rot(m.random)
			}
			for offset := range min(m.EndOffset(), 150) {
				_, err := m.Read(offset, offset+int64(m.random.Int(9)), m.random.Int(200), true)
				requireBenign(err)
			}
			_, err := m.OffsetOfMaxTimestamp()
			requireBenign(err)
			m.BytesBetween(0, m.EndOffset())
			if m.random.Percent(30) {
				require.NoError(t, m.TruncateTo(m.EndOffset()-3))
			}
			if m.random.Percent(50) {
				m.shutDown()
			}
			m.machine.PowerOff()
			m.start()
			m.fill(m.epoch, 3)
		}
	})
}
