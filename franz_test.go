//go:build synctests

package kafsim_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim"
)

// startFranz starts a member of a group on franz-go, which commits by itself.
func startFranz(t *kafsim.T, handle handler) {
	t.Start("billing", func(ctx context.Context, p *kafsim.Process) error {
		consumer, err := kgo.NewClient(kgo.SeedBrokers(p.Brokers()...), kgo.Dialer(p.DialContext), kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"))
		if err != nil {
			return err
		}
		defer consumer.Close()
		for ctx.Err() == nil {
			for record := range consumer.PollFetches(ctx).RecordsAll() {
				if err := handle(p, string(record.Key)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func TestFranzIsExplainedAfterACrash(t *testing.T) { checkCrashBeforeCommit(t, startFranz) }

func TestFranzIsCheckedOnTheWire(t *testing.T) {
	checkLostWrite(t, func(t *kafsim.T) {
		producer, err := kgo.NewClient(kgo.SeedBrokers(t.Brokers()...), kgo.Dialer(t.DialContext),
			kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite(), kgo.RecordPartitioner(kgo.ManualPartitioner()))
		require.NoError(t, err)
		t.Cleanup(producer.Close)
		require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte("tea")}).FirstErr())
	})
}

func TestFranzSendsFramesLargerThanTheBuffers(t *testing.T) {
	calmly(t, func(t *kafsim.T) {
		franz, err := kgo.NewClient(kgo.SeedBrokers(t.Brokers()...), kgo.Dialer(t.DialContext),
			kgo.ConsumeTopics("orders"), kgo.ProducerBatchCompression(kgo.NoCompression()))
		require.NoError(t, err)
		defer franz.Close()
		const size = 900 << 10
		for range 2 {
			require.NoError(t, franz.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: make([]byte, size)}).FirstErr())
		}
		for left := 2 * size; left > 0; {
			franz.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) { left -= len(r.Value) })
		}
	})
}
