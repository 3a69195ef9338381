package client_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// disturb moves leaders, breaks connections and drops fetch sessions, until the timer is stopped.
func (f *fake) disturb(interval time.Duration) *sim.Timer {
	random := f.world.Rand("disturbances")
	return f.host.Process.Every(interval, func() {
		broker := sim.Pick(random, f.brokers)
		switch random.Int(3) {
		case 0:
			f.elect(random.Int(len(f.logs)), broker.id, math.MaxInt64)
		case 1:
			route := netsim.Route{From: []*sim.Machine{f.host.Process.Machine()}, To: []*sim.Machine{broker.process.Machine()}}
			f.network.Reset(route, random.Percent(50))
		default:
			clear(broker.sessions)
		}
	})
}

func TestIdempotenceWritesOnceAndInOrder(t *testing.T) {
	mishaps := []mishap{
		{hangUp: true}, {hangUp: true, written: true}, {silent: true}, {silent: true, written: true}, {delay: 300 * time.Millisecond},
		{refusal: kerr.NotEnoughReplicas}, {refusal: kerr.NotEnoughReplicasAfterAppend, written: true},
		{refusal: kerr.NotLeaderForPartition, written: true}, {refusal: kerr.RequestTimedOut, written: true},
	}
	rapid.Check(t, func(t *rapid.T) {
		f := newFake(t, rapid.Uint64().Draw(t, "seed"), 4)
		random, chance := f.world.Rand("mishaps"), rapid.IntRange(0, 60).Draw(t, "chance")
		f.onProduce = func(record.Batch) (trouble mishap) {
			if random.Percent(chance) {
				trouble = sim.Pick(random, mishaps)
			}
			return trouble
		}
		p := f.producer(impatient, func(s *config.Producer) {
			s.BatchSize = rapid.Int32Range(0, 400).Draw(t, "batch.size")
			s.InFlightMax = rapid.Int32Range(1, 5).Draw(t, "in flight")
			s.DeliveryTimeout = rapid.SampledFrom([]time.Duration{s.DeliveryTimeout, time.Hour}).Draw(t, "delivery timeout")
		})
		values := numbered(80)
		f.run(func() {
			disturbances := f.disturb(700 * time.Millisecond)
			for _, value := range values {
				p.send(int32(random.Int(len(f.logs))), value)
				f.sleep(random.Between(0, time.Duration(random.Int(3))*100*time.Millisecond))
			}
			require.NoError(t, p.Flush())
			disturbances.Stop()
			f.onProduce = nil
			f.sleep(5 * time.Second)
			p.deliver("may meet a gap")
			p.deliver("recovers")
			require.NoError(t, p.errors["recovers"])
		})
		require.Len(t, p.finished, len(values)+2)
		checkLogs(t, f, p, append(values, "may meet a gap", "recovers"))
	})
}

func checkLogs(t *rapid.T, f *fake, p *sender, sent []string) {
	for index := range f.logs {
		log := f.values(index)
		inOrderOnce := slices.DeleteFunc(slices.Clone(sent), func(value string) bool { return !slices.Contains(log, value) })
		require.True(t, slices.Equal(inOrderOnce, log), "partition %d holds %q", index, log)
	}
	for _, value := range sent {
		receipt, err := p.receipts[value], p.errors[value]
		offset := slices.Index(f.values(int(receipt.Partition.Index)), value)
		if err == nil || !client.MaybeWritten(err) {
			require.EqualValues(t, receipt.Offset, offset, "%s ended with %v", value, err)
		}
	}
}

func TestTheConsumerReturnsExactlyTheLog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFake(t, rapid.Uint64().Draw(t, "seed"), 4)
		random := f.world.Rand("writes")
		c := f.consumer(func(s *config.Consumer) {
			s.PollRecordsMax = rapid.Int32Range(1, 10).Draw(t, "max.poll.records")
			s.PartitionFetchBytesMax = rapid.Int32Range(0, 500).Draw(t, "max.partition.fetch.bytes")
		})
		unwritten, read := numbered(100), make([][]string, len(f.logs))
		poll := func(timeout time.Duration) bool {
			records, err := c.Poll(timeout)
			require.NoError(t, err)
			for _, r := range records {
				read[r.Partition.Index] = append(read[r.Partition.Index], string(r.Value))
			}
			return len(records) > 0
		}
		f.run(func() {
			disturbances := f.disturb(70 * time.Millisecond)
			for len(unwritten) > 0 {
				index, count := random.Int(len(f.logs)), min(1+random.Int(4), len(unwritten))
				switch random.Int(8) {
				case 0:
					require.NoError(t, c.Pause(orders(index)))
				case 1:
					require.NoError(t, c.Resume())
				case 2:
					read[index] = read[index][:random.Int(len(read[index])+1)]
					require.NoError(t, c.Seek(orders(index), int64(len(read[index]))))
				default:
					f.write(index, unwritten[:count]...)
					unwritten = unwritten[count:]
				}
				poll(random.Between(0, 100*time.Millisecond))
				f.sleep(random.Between(0, 20*time.Millisecond))
			}
			disturbances.Stop()
			require.NoError(t, c.Resume())
			for more := true; more; {
				more = poll(3 * time.Second)
			}
		})
		for index := range f.logs {
			require.True(t, slices.Equal(f.values(index), read[index]), "partition %d gave %q", index, read[index])
		}
	})
}

// BenchmarkSparseTraffic has each record travel alone, to two consumers.
func BenchmarkSparseTraffic(b *testing.B) {
	f := newFake(b, 1, 6)
	for range 2 {
		c := f.consumer()
		f.host.Process.Go(func() {
			for err := error(nil); err == nil; {
				_, err = c.Poll(time.Second)
			}
		})
	}
	p, value := f.producer(), make([]byte, 100)
	b.ReportAllocs()
	f.run(func() {
		for b.Loop() {
			if err := p.Send(client.Record{Topic: topic, Value: value}, nil); err != nil {
				b.Fatal(err)
			}
			f.attempts = f.attempts[:0]
			f.sleep(10 * time.Millisecond)
		}
	})
}
