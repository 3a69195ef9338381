package client_test

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

// sender is a producer that keeps the outcome of each send.
type sender struct {
	*client.Producer
	t        require.TestingT
	finished []string // values, in the order of their callbacks
	receipts map[string]client.Receipt
	errors   map[string]error
}

func (f *fake) producer(changes ...func(*config.Producer)) *sender {
	settings := config.DefaultProducer()
	for _, change := range changes {
		change(&settings)
	}
	producer, err := client.NewProducer(f.host, settings)
	require.NoError(f.t, err)
	return &sender{Producer: producer, t: f.t, receipts: map[string]client.Receipt{}, errors: map[string]error{}}
}

func to(index int32, value string) client.Record {
	return client.Record{Topic: topic, Partition: &index, Value: []byte(value)}
}

func (s *sender) send(index int32, values ...string) {
	for _, value := range values {
		require.NoError(s.t, s.Send(to(index, value), func(receipt client.Receipt, err error) {
			s.finished, s.receipts[value], s.errors[value] = append(s.finished, value), receipt, err
		}))
	}
}

// deliver sends to the first partition, and flushes.
func (s *sender) deliver(values ...string) {
	s.send(0, values...)
	require.NoError(s.t, s.Flush())
}

func (s *sender) place(r client.Record) int32 {
	r.Topic = topic
	receipt, err := s.SendAndWait(r)
	require.NoError(s.t, err)
	return receipt.Partition.Index
}

func plain(s *config.Producer)     { s.Idempotence = false }
func unbatched(s *config.Producer) { s.BatchSize, s.Linger = 0, 0 }
func impatient(s *config.Producer) {
	s.RequestTimeout, s.DeliveryTimeout = time.Second, 2500*time.Millisecond
}

// long values get a batch each from an unbatched producer.
func long(value string) string { return value + strings.Repeat(".", 30) }

func numbered(count int) (values []string) {
	for i := range count {
		values = append(values, long(strconv.Itoa(i)))
	}
	return values
}

func TestRecordsLingerIntoOneBatch(t *testing.T) {
	f := newFake(t, 1, 1)
	f.run(func() {
		p := f.producer(func(s *config.Producer) { s.Linger = time.Second })
		p.send(0, "a", "b")
		sentAt := f.host.Process.WallMillis()
		f.sleep(990 * time.Millisecond)
		assert.Empty(t, f.attempts)
		f.sleep(20 * time.Millisecond)
		assert.Len(t, f.attempts, 1)
		assert.Equal(t, []string{"a", "b"}, p.finished)
		assert.Equal(t, client.Receipt{Partition: client.Partition{Topic: topic}, Offset: 1, Timestamp: sentAt}, p.receipts["b"])
		assert.Less(t, f.timed(func() { p.deliver("c") }), 50*time.Millisecond, "a flush does not linger")
	})
}

func TestFullBatchesDoNotLinger(t *testing.T) {
	f := newFake(t, 1, 1)
	f.run(func() {
		f.producer(func(s *config.Producer) { s.Linger, s.BatchSize = time.Second, 150 }).send(0, numbered(5)...)
		f.sleep(100 * time.Millisecond)
		assert.Equal(t, numbered(4), f.values(0))
		assert.Len(t, f.attempts, 2)
	})
}

func TestCompression(t *testing.T) {
	for codec := config.CompressionGzip; codec <= config.CompressionZstd; codec++ {
		f := newFake(t, 1, 1)
		f.run(func() {
			f.producer(func(s *config.Producer) { s.Compression = codec }).deliver(numbered(50)...)
			assert.Equal(t, record.Codec(codec), f.attempts[0].Codec())
			assert.Equal(t, numbered(50), f.values(0))
		})
	}
}

func TestAcksZeroGivesNoOffset(t *testing.T) {
	f := newFake(t, 1, 1)
	f.run(func() {
		p := f.producer(plain, func(s *config.Producer) { s.Acks = config.AcksNone })
		p.send(0, "a", "b")
		require.NoError(t, p.Close(time.Second))
		assert.EqualValues(t, -1, p.receipts["b"].Offset)
		f.sleep(time.Second)
		assert.Equal(t, []string{"a", "b"}, f.values(0))
	})
}

type lastPartition struct{ beyond int32 }

func (l lastPartition) Partition(_ client.Record, partitions []client.PartitionInfo) int32 {
	return int32(len(partitions)) - 1 + l.beyond
}

func TestPartitioners(t *testing.T) {
	f := newFake(t, 1, 4)
	f.logs[1].leader = -1
	f.run(func() {
		p := f.producer(func(s *config.Producer) { s.BatchSize = 1000 })
		assert.EqualValues(t, (-790332482&math.MaxInt32)%4, p.place(client.Record{Key: []byte("foobar")}))

		used := map[int32]bool{}
		for range 20 {
			index := p.place(client.Record{Value: make([]byte, 500)})
			assert.Equal(t, index, p.place(client.Record{Value: make([]byte, 500)}), "it sticks for batch.size bytes")
			used[index] = true
		}
		assert.Equal(t, map[int32]bool{0: true, 2: true, 3: true}, used)

		p = f.producer(func(s *config.Producer) { s.Partitioner = config.PartitionerRoundRobin })
		for _, want := range []int32{0, 2, 3, 0} {
			assert.Equal(t, want, p.place(client.Record{Key: []byte("k")}))
		}

		p.Partitioner = lastPartition{}
		assert.EqualValues(t, 3, p.place(client.Record{}))
		p.Partitioner = lastPartition{beyond: 1}
		assert.ErrorContains(t, p.Send(client.Record{Topic: topic}, nil), "chose partition 4, but the topic has 4")
	})
}

func TestProducersOfOneProcessChooseIndependently(t *testing.T) {
	f := newFake(t, 1, 1000)
	f.run(func() { assert.NotEqual(t, f.producer().place(client.Record{}), f.producer().place(client.Record{})) })
}

func TestSendBlocksForMemoryInTurn(t *testing.T) {
	f := newFake(t, 1, 1)
	f.script(mishap{delay: time.Second}, mishap{}, mishap{}, mishap{delay: 10 * time.Second})
	f.run(func() {
		p := f.producer(unbatched, func(s *config.Producer) { s.BufferMemory, s.BlockMax = 300, 2*time.Second })
		large := strings.Repeat("x", 200)
		p.send(0, long("first"))
		f.host.Process.Go(func() { p.send(0, large) })
		f.sleep(time.Millisecond)
		assert.Greater(t, f.timed(func() { p.deliver("would fit") }), 900*time.Millisecond)
		assert.Equal(t, []string{long("first"), large, "would fit"}, f.values(0))

		p.send(0, large)
		var err error
		assert.Equal(t, 2*time.Second, f.timed(func() { err = p.Send(to(0, large), nil) }))
		assert.ErrorIs(t, err, client.ErrTimedOut)
		assert.False(t, client.MaybeWritten(err))
	})
}

func TestSendRefusals(t *testing.T) {
	f := newFake(t, 1, 1)
	p := f.producer()
	assert.ErrorIs(t, p.Send(to(0, "a"), nil), client.ErrNotInTask)
	assert.ErrorIs(t, p.Flush(), client.ErrNotInTask)
	assert.ErrorIs(t, p.Close(0), client.ErrNotInTask)
	f.run(func() {
		assert.ErrorIs(t, p.Send(to(0, strings.Repeat("x", 1<<20)), nil), kerr.MessageTooLarge)
		assert.ErrorContains(t, p.Send(to(-1, "a"), nil), "must not be negative")
		assert.Equal(t, time.Minute, f.timed(func() { assert.ErrorIs(t, p.Send(to(1, "a"), nil), client.ErrTimedOut) }))
		assert.Less(t, f.metadata, 80, "refreshes back off")
		require.NoError(t, p.Close(0))
		assert.ErrorIs(t, p.Send(to(0, "a"), nil), client.ErrClosed)
	})
}

func TestInvalidSettings(t *testing.T) {
	host := newFake(t, 1, 1).host
	settings := config.DefaultProducer()
	_, err := client.NewProducer(&client.Host{}, settings)
	assert.ErrorContains(t, err, "needs a Process")
	settings.Acks = config.AcksLeader
	_, err = client.NewProducer(host, settings)
	assert.EqualError(t, err, "invalid producer settings: idempotence needs acks=all")
	_, err = client.NewConsumer(host, config.Consumer{})
	assert.ErrorContains(t, err, "start from config.Default")
}

func TestFailuresSayWhetherTheRecordMayBeWritten(t *testing.T) {
	refused := mishap{refusal: kerr.NotEnoughReplicas}
	for name, test := range map[string]struct {
		first mishap
		maybe bool
	}{
		"refused twice":       {refused, false},
		"lost the connection": {mishap{hangUp: true}, true},
		"timed out":           {mishap{silent: true}, true},
		"after the append":    {mishap{refusal: kerr.NotEnoughReplicasAfterAppend}, true},
		"lost the leadership": {mishap{refusal: kerr.NotLeaderForPartition}, true},
		"storage error":       {mishap{refusal: kerr.KafkaStorageError}, true},
	} {
		f := newFake(t, 1, 3)
		f.script(test.first, refused)
		f.run(func() {
			receipt, err := f.producer(func(s *config.Producer) { s.Retries = 1 }).SendAndWait(to(2, "a"))
			assert.ErrorIs(t, err, kerr.NotEnoughReplicas, name)
			assert.Equal(t, test.maybe, client.MaybeWritten(err), name)
			assert.EqualValues(t, 2, receipt.Partition.Index, name)
		})
	}
}

func TestRetriesBackOffUntilTheDeliveryTimeout(t *testing.T) {
	f := newFake(t, 1, 1)
	f.onProduce = func(record.Batch) mishap { return mishap{refusal: kerr.NotEnoughReplicas} }
	f.run(func() {
		p := f.producer(impatient)
		p.send(0, "a")
		assert.Equal(t, 2500*time.Millisecond, f.timed(func() { p.deliver() }))
		assert.ErrorIs(t, p.errors["a"], client.ErrTimedOut)
		assert.False(t, client.MaybeWritten(p.errors["a"]))
		assert.InDelta(t, 5, len(f.attempts), 1)
	})
}

func TestCloseGivesUpAtItsTimeout(t *testing.T) {
	f := newFake(t, 1, 1)
	f.script(mishap{}, mishap{silent: true})
	f.run(func() {
		p := f.producer(unbatched, func(s *config.Producer) { s.InFlightMax = 1 })
		values := numbered(3)
		p.send(0, values...)
		assert.Equal(t, time.Second, f.timed(func() { assert.ErrorIs(t, p.Close(time.Second), client.ErrTimedOut) }))
		assert.Equal(t, values, p.finished)
		assert.NoError(t, p.errors[values[0]])
		assert.True(t, client.MaybeWritten(p.errors[values[1]]))
		assert.False(t, client.MaybeWritten(p.errors[values[2]]))
		assert.ErrorIs(t, p.errors[values[2]], client.ErrClosed)
	})
}

func TestWhatRetriesDoToTheLog(t *testing.T) {
	a, b := long("a"), long("b")
	lostReply, refused := mishap{written: true, hangUp: true}, mishap{refusal: kerr.NotEnoughReplicas}
	for name, test := range map[string]struct {
		idempotent bool
		inFlight   int32
		mishap     mishap
		want       []string
	}{
		"a lost reply duplicates":     {false, 1, lostReply, []string{a, a, b}},
		"a refusal reorders":          {false, 5, refused, []string{b, a}},
		"one in flight keeps order":   {false, 1, refused, []string{a, b}},
		"idempotence deduplicates":    {true, 5, lostReply, []string{a, b}},
		"idempotence keeps the order": {true, 5, refused, []string{a, b}},
		"a duplicate is a success":    {true, 5, mishap{written: true, refusal: kerr.DuplicateSequenceNumber}, []string{a, b}},
	} {
		f := newFake(t, 1, 1)
		f.script(test.mishap)
		f.run(func() {
			p := f.producer(unbatched, func(s *config.Producer) { s.Idempotence, s.InFlightMax = test.idempotent, test.inFlight })
			p.deliver(a, b)
			assert.Equal(t, test.want, f.values(0), name)
			assert.Equal(t, map[string]error{a: nil, b: nil}, p.errors, name)
		})
	}
}

// numbering spells the epoch and sequence of each batch in the first partition.
func (f *fake) numbering() (numbers []string) {
	for _, batch := range f.logs[0].batches {
		numbers = append(numbers, strconv.Itoa(int(batch.ProducerEpoch()))+"/"+strconv.Itoa(int(batch.BaseSequence())))
	}
	return numbers
}

func TestAGapBumpsTheEpoch(t *testing.T) {
	for refusal, want := range map[*kerr.Error][]string{
		kerr.InvalidRecord:            {"0/0", "1/0"},
		kerr.UnknownProducerID:        {"0/0", "1/0", "1/1"},
		kerr.OutOfOrderSequenceNumber: {"0/0", "1/0", "1/1"},
	} {
		f := newFake(t, 1, 1)
		f.script(mishap{}, mishap{refusal: refusal})
		f.run(func() {
			f.producer(unbatched).deliver(numbered(3)...)
			assert.Equal(t, want, f.numbering(), refusal.Message)
		})
	}
}

func TestAnExpiredBatchIsResolvedByTheNext(t *testing.T) {
	for written, want := range map[bool][]string{true: {"0/0", "0/1", "0/2"}, false: {"1/0", "1/1"}} {
		f := newFake(t, 1, 1)
		f.onProduce = func(batch record.Batch) mishap {
			doomed := batch.ProducerEpoch() == 0 && batch.BaseSequence() == 0
			return mishap{silent: doomed, written: written}
		}
		f.run(func() {
			p := f.producer(unbatched, impatient)
			p.send(0, "expires")
			f.sleep(2400 * time.Millisecond)
			p.deliver("next")
			p.deliver("last")
			assert.True(t, client.MaybeWritten(p.errors["expires"]))
			assert.ErrorIs(t, p.errors["expires"], client.ErrTimedOut)
			assert.Equal(t, want, f.numbering())
		})
	}
}

func TestFencingIsFatal(t *testing.T) {
	f := newFake(t, 1, 1)
	f.script(mishap{refusal: kerr.ProducerFenced})
	f.run(func() {
		p := f.producer()
		p.deliver("a")
		assert.ErrorIs(t, p.Send(to(0, "b"), nil), kerr.ProducerFenced)
	})
}

func TestABatchThatIsTooLargeIsSplit(t *testing.T) {
	f := newFake(t, 1, 1)
	f.onProduce = func(batch record.Batch) (trouble mishap) {
		if len(batch) > 300 {
			trouble.refusal = kerr.MessageTooLarge
		}
		return trouble
	}
	f.run(func() {
		p, huge := f.producer(), strings.Repeat("x", 300)
		p.deliver(append(numbered(40), huge, "last")...)
		assert.Equal(t, append(numbered(40), "last"), f.values(0))
		assert.EqualValues(t, 39, p.receipts[long("39")].Offset)
		assert.ErrorIs(t, p.errors[huge], kerr.MessageTooLarge)
	})
}

func TestALeaderHintBeatsStaleMetadataAndBackoff(t *testing.T) {
	f := newFake(t, 1, 1)
	f.run(func() {
		p := f.producer()
		p.deliver("a")
		f.elect(0, 1, math.MaxInt64)
		f.onMetadata = func(response *kmsg.MetadataResponse) {
			response.Topics[0].Partitions[0] = kmsg.MetadataResponseTopicPartition{}
		}
		assert.Less(t, f.timed(func() { p.deliver("b") }), 50*time.Millisecond)
		f.sleep(time.Second)
		partitions, err := p.PartitionsFor(topic)
		require.NoError(t, err)
		assert.Equal(t, []client.PartitionInfo{{Leader: 1, LeaderEpoch: 1}}, partitions)
	})
}

func TestARecreatedTopicStartsItsEpochsAgain(t *testing.T) {
	f := newFake(t, 1, 1)
	f.logs[0].epoch = 7
	f.run(func() {
		p := f.producer(plain)
		p.deliver("old")
		f.topicID, f.logs[0] = [16]byte{2}, &fakeLog{leader: 2}
		p.deliver("new")
		assert.Equal(t, []string{"new"}, f.values(0))
	})
}

func TestAnIdleProducerOnlyRefreshesAgedMetadata(t *testing.T) {
	f := newFake(t, 1, 1)
	f.run(func() {
		f.producer().deliver("a")
		requests, steps := f.metadata, f.world.Steps()
		f.sleep(11 * time.Minute)
		assert.Equal(t, requests+2, f.metadata)
		assert.Less(t, f.world.Steps()-steps, uint64(40))
	})
}

func TestRebootstrapFindsBrokersThatMoved(t *testing.T) {
	for recovery, delivered := range map[config.MetadataRecovery]bool{config.RecoveryRebootstrap: true, config.RecoveryNone: false} {
		f := newFake(t, 1, 1)
		f.host.Bootstrap = []netsim.Address{f.host.Bootstrap[2]}
		f.onMetadata = func(response *kmsg.MetadataResponse) { response.Brokers = response.Brokers[:1] }
		f.run(func() {
			p := f.producer(func(s *config.Producer) { s.MetadataRecovery = recovery })
			p.deliver("a")
			f.brokers[0].process.Kill()
			f.elect(0, 1, math.MaxInt64)
			f.onMetadata = nil
			p.deliver("b")
			assert.Equal(t, delivered, p.errors["b"] == nil)
		})
	}
}
