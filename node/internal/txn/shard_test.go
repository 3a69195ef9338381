package txn

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/node/event"
)

const (
	testID      = "payments"
	testTimeout = 5 * time.Second
)

// machine drives a shard with the requests of present and past holders of one id.
type machine struct {
	t        require.TestingT
	host     *stepHost
	settings Settings
	shard    *Shard
	holders  []Producer // every identity that was handed out, oldest first
	fenced   int        // how many of them a new producer has replaced
}

func newMachine(t require.TestingT, version Version, log ...logRecord) *machine {
	m := &machine{t: t, host: &stepHost{log: log, committed: len(log)}, settings: Settings{
		Version: version, TimeoutMax: time.Minute, AbortInterval: time.Second, IDExpiration: time.Hour, ExpiryInterval: time.Minute,
	}}
	m.host.onMarkers = m.checkMarkers
	m.shard = m.load()
	m.shard.Start()
	return m
}

func (m *machine) load() *Shard {
	shard := NewShard(m.host, m.settings)
	for _, r := range m.host.log[:m.host.committed] {
		require.NoError(m.t, shard.Replay(r.key, r.value))
	}
	return shard
}

func (m *machine) logged() *State { return m.load().State(testID) }

func (m *machine) request(p Producer) Request {
	return Request{TransactionalID: testID, Producer: p, Version: m.settings.Version}
}

func (m *machine) settle() {
	for range 4 {
		m.host.answer(nil)
		m.host.deliver()
	}
}

func (m *machine) checkMarkers(marker Marker, partitions []event.Partition) {
	decided := m.logged()
	require.Equal(m.t, map[bool]Phase{true: PrepareCommit, false: PrepareAbort}[marker.Commit], decided.Phase, "markers follow a committed decision")
	require.Equal(m.t, decided.Producer, marker.Producer)
	require.Equal(m.t, decided.Partitions, partitions)
}

func (m *machine) init(p Producer) {
	m.shard.InitProducerID(m.request(p), int32(testTimeout.Milliseconds()), func(given Producer, err *kerr.Error) {
		if err != nil {
			return
		}
		require.Equal(m.t, Empty, m.logged().Phase, "a producer starts with no transaction")
		if p == NoProducer() {
			require.NotContains(m.t, m.holders, given)
			m.fenced = len(m.holders)
		}
		m.holders = append(m.holders, given)
	})
}

func (m *machine) add(p Producer, index int32) {
	partition := event.Partition{Topic: "orders", Index: index}
	m.shard.AddPartitions(m.request(p), []event.Partition{partition}, func(err *kerr.Error) {
		if err == nil {
			require.NotContains(m.t, m.holders[:m.fenced], p, "a fenced producer adds nothing")
			require.Contains(m.t, m.logged().Partitions, partition)
			require.Nil(m.t, m.shard.Verify(m.request(p), partition))
		}
	})
}

func (m *machine) end(p Producer, commit bool) {
	m.shard.End(m.request(p), commit, func(next Producer, err *kerr.Error) {
		if err != nil {
			return
		}
		require.NotContains(m.t, m.holders[:m.fenced], p, "a fenced producer ends nothing")
		outcomes := map[bool][]Phase{true: {PrepareCommit, CompleteCommit}, false: {PrepareAbort, CompleteAbort}}
		require.Contains(m.t, outcomes[commit], m.logged().Phase, "an answer follows its decision")
		require.Equal(m.t, m.settings.Version == Version2, next != p, "only version 2 moves the epoch on")
		m.holders = append(m.holders, next)
	})
}

func (m *machine) latest() Producer { return m.holders[len(m.holders)-1] }

func (m *machine) anyHolder(t *rapid.T) Producer {
	if len(m.holders) == 0 {
		t.Skip("nobody holds the id")
	}
	age := rapid.SampledFrom([]int{0, 0, 0, 0, 1, 2, 3}).Draw(t, "age")
	return m.holders[max(len(m.holders)-1-age, 0)]
}

func (m *machine) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"start":   func(*rapid.T) { m.init(NoProducer()) },
		"bump":    func(t *rapid.T) { m.init(m.anyHolder(t)) },
		"add":     func(t *rapid.T) { m.add(m.anyHolder(t), rapid.Int32Range(0, 2).Draw(t, "partition")) },
		"end":     func(t *rapid.T) { m.end(m.anyHolder(t), rapid.Bool().Draw(t, "commit")) },
		"commit":  func(*rapid.T) { m.host.answer(nil) },
		"settle":  func(*rapid.T) { m.settle() },
		"timeout": func(*rapid.T) { m.host.answer(kerr.RequestTimedOut) },
		"deliver": func(*rapid.T) { m.host.deliver() },
		"refuse":  func(t *rapid.T) { m.host.refusing = rapid.IntRange(0, 3).Draw(t, "refusing") == 3 },
		"wait": func(t *rapid.T) {
			m.host.pass(rapid.SampledFrom([]time.Duration{time.Second, 2 * testTimeout}).Draw(t, "span"))
		},
		"fail over": func(t *rapid.T) {
			m.shard.Stop()
			m.host.depose(rapid.IntRange(m.host.committed, len(m.host.log)).Draw(t, "kept"))
			m.shard = m.load()
			m.shard.Start()
		},
		"": func(t *rapid.T) {
			require.Equal(t, m.logged(), m.shard.State(testID), "a reload gives the same state")
		},
	}
}

// checkLog follows the log from record to record.
func (m *machine) checkLog() {
	var before *State
	var decided []Producer
	for _, r := range m.host.log {
		_, after, err := decode(r.key, r.value)
		require.NoError(m.t, err)
		if before != nil && before.ID == after.ID {
			require.GreaterOrEqual(m.t, after.Epoch, before.Epoch)
		}
		if before != nil && before.Phase == Ongoing {
			require.Subset(m.t, after.Partitions, before.Partitions, "a partition stays until it has its marker")
		}
		if after.prepared() && m.settings.Version == Version2 {
			require.NotContains(m.t, decided, after.Producer, "each decision has an epoch of its own")
			decided = append(decided, after.Producer)
		}
		before = after
	}
}

func TestTheCoordinatorKeepsItsWordThroughFailovers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := &State{
			Producer:   Producer{0, rapid.SampledFrom([]int16{0, epochLast - 2, epochLast}).Draw(t, "epoch")},
			PreviousID: noID, NextID: noID, TimeoutMillis: int32(testTimeout.Milliseconds()), Phase: Empty,
		}
		m := newMachine(t, rapid.SampledFrom([]Version{Version1, Version2}).Draw(t, "version"), logRecord{encodeKey(testID), first.encode()})
		m.holders = []Producer{first.Producer}
		t.Repeat(m.actions())

		m.host.refusing = false
		for range 3 {
			m.host.pass(2 * testTimeout)
			m.settle()
		}
		require.Contains(t, []Phase{Empty, CompleteCommit, CompleteAbort}, m.logged().Phase, "every transaction ends")
		m.checkLog()
	})
}

func TestALateEndStrikesTheNextTransactionOnlyUnderVersion1(t *testing.T) {
	for version, want := range map[Version]Phase{Version1: CompleteCommit, Version2: Ongoing} {
		m := newMachine(t, version)
		for _, step := range []func(){
			func() { m.init(NoProducer()) },
			func() { m.add(m.latest(), 0) },
			func() { m.end(m.latest(), true) },
			func() { m.add(m.latest(), 1) },
			func() { m.end(m.holders[0], true) },
		} {
			step()
			m.settle()
		}
		assert.Equal(t, want, m.logged().Phase)
	}
}

func TestAnUnusedIDExpires(t *testing.T) {
	m := newMachine(t, Version2)
	m.init(NoProducer())
	m.settle()
	m.host.pass(59 * time.Minute)
	m.settle()
	require.Equal(t, []string{testID}, m.shard.IDs())
	m.host.pass(time.Minute)
	m.settle()
	assert.Empty(t, m.shard.IDs())
	assert.Nil(t, m.logged())
	assert.Equal(t, kerr.InvalidProducerIDMapping, m.shard.Verify(m.request(m.latest()), event.Partition{}))
}

func TestAMalformedRecordIsAnError(t *testing.T) {
	shard, value := NewShard(&stepHost{}, Settings{}), (&State{}).encode()
	assert.ErrorContains(t, shard.Replay([]byte{0}, value), "key")
	assert.ErrorContains(t, shard.Replay(encodeKey(testID), value[:5]), testID)
}
