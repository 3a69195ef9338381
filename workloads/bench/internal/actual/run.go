package actual

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/workloads/internal/franz"
	"github.com/kafsim/kafsim/workloads/internal/traffic"
)

const (
	usualWindow = 5 * time.Second
	// batchOverhead is more than a batch of one record adds to its value. franz-go refuses a record that fits in no batch.
	batchOverhead = 512
	// touchMark is the due time of the records that come before the traffic.
	touchMark = 0
)

// run is one run in progress.
type run struct {
	traffic.Load
	cluster *Cluster
	start   time.Time // of the traffic

	lock sync.Mutex
	// sample begins anew when the window opens, but the totals do not.
	sample          traffic.Sample
	acked, consumed int64
}

func (r *run) note(change func(*traffic.Sample)) {
	r.lock.Lock()
	defer r.lock.Unlock()
	change(&r.sample)
}

func (r *run) measure(parent context.Context) (traffic.Sample, error) {
	ctx, stop := context.WithCancelCause(parent)
	var (
		clients []*kgo.Client
		tasks   sync.WaitGroup
	)
	defer func() {
		stop(nil)
		for _, client := range clients {
			client.Close()
		}
		tasks.Wait()
	}()
	producers := r.Scenario.Workload.Producers
	for number := range producers + r.Scenario.Workload.Consumers {
		open := r.openProducer
		if number >= producers {
			open, number = r.openConsumer, number-producers
		}
		client, err := open(ctx, number)
		if client != nil {
			clients = append(clients, client)
		}
		if err != nil {
			return traffic.Sample{}, err
		}
	}
	r.start = time.Now()
	for number, client := range clients {
		if number < producers {
			tasks.Go(func() { r.produce(ctx, client, number) })
		} else {
			tasks.Go(func() { stop(r.consume(ctx, client)) })
		}
	}

	window := cmp.Or(r.Window, max(usualWindow, 10*r.Pulse()))
	sleep(ctx, window*2/5+r.Pulse())
	opened := time.Now()
	r.note(func(s *traffic.Sample) { *s = traffic.Sample{} })
	sleep(ctx, window)
	var sample traffic.Sample
	r.note(func(s *traffic.Sample) { sample, *s = *s, traffic.Sample{} })
	sample.Elapsed = time.Since(opened)
	return sample, context.Cause(ctx)
}

func sleep(ctx context.Context, span time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
}

// openProducer writes a few records, which shows whether the cluster takes such records.
func (r *run) openProducer(ctx context.Context, number int) (*kgo.Client, error) {
	settings := r.Scenario.Producer
	settings.TransactionalID = ""
	batchSize := min(max(int(settings.BatchSize), r.RecordSizeMax()+batchOverhead), int(settings.RequestBytesMax))
	client, err := r.cluster.dial(append(franz.Producer(settings),
		kgo.RecordPartitioner(kgo.UniformBytesPartitioner(batchSize, true, !settings.PartitionerIgnoreKeys, nil)),
		kgo.ProducerBatchMaxBytes(int32(batchSize)), kgo.MaxBufferedRecords(math.MaxInt32), kgo.WithHooks(r)))
	if err != nil {
		return nil, err
	}
	var touches []*kgo.Record
	source := r.Source(number)
	for range r.Scenario.Stage().Partitions {
		touches = append(touches, nextRecord(source, touchMark))
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeMax)
	defer cancel()
	if err := client.ProduceSync(ctx, touches...).FirstErr(); err != nil {
		return client, fmt.Errorf("no write succeeds: %w", err)
	}
	return client, nil
}

func (r *run) produce(ctx context.Context, client *kgo.Client, number int) {
	source := r.Source(number)
	for sent := int64(0); ctx.Err() == nil; {
		if r.backlogged() {
			sleep(ctx, time.Millisecond)
			continue
		}
		due := time.Since(r.start)
		if r.Rate > 0 {
			if due = r.Due(number, sent); due > time.Since(r.start) {
				sleep(ctx, due-time.Since(r.start))
			}
		}
		next := nextRecord(source, due)
		if sent++; r.Rate == traffic.Serial {
			r.sendAndWait(ctx, client, next)
		} else {
			client.Produce(ctx, next, r.sent)
		}
	}
}

func nextRecord(source *traffic.Source, due time.Duration) *kgo.Record {
	topic, key, value := source.Next(due)
	return &kgo.Record{Topic: topic, Key: bytes.Clone(key), Value: bytes.Clone(value)}
}

// sendAndWait does not use ProduceSync, which would cut the linger short.
func (r *run) sendAndWait(ctx context.Context, client *kgo.Client, next *kgo.Record) {
	done := make(chan struct{})
	client.Produce(ctx, next, func(sent *kgo.Record, err error) {
		r.sent(sent, err)
		close(done)
	})
	<-done
}

func (r *run) sent(sent *kgo.Record, err error) {
	due, _ := traffic.DueOf(sent.Value)
	r.note(func(s *traffic.Sample) {
		if s.Sent(len(sent.Value), time.Since(r.start)-due, err); err == nil {
			r.acked++
		}
	})
}

func (r *run) backlogged() bool {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.Backlogged(r.acked, r.consumed)
}

// OnBrokerWrite implements kgo.HookBrokerWrite.
func (r *run) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if key == int16(kmsg.Produce) && err == nil {
		r.note(func(s *traffic.Sample) { s.Requests++ })
	}
}

// OnProduceBatchWritten implements kgo.HookProduceBatchWritten.
func (r *run) OnProduceBatchWritten(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.ProduceBatchMetrics) {
	r.note(func(s *traffic.Sample) {
		s.Batched(int64(batch.NumRecords), int64(record.HeaderSize+batch.CompressedBytes), int64(record.HeaderSize+batch.UncompressedBytes))
	})
}

// openConsumer returns no client for a consumer without partitions.
func (r *run) openConsumer(_ context.Context, number int) (*kgo.Client, error) {
	offsets := map[string]map[int32]kgo.Offset{}
	for _, partition := range r.Share(number) {
		if offsets[partition.Topic] == nil {
			offsets[partition.Topic] = map[int32]kgo.Offset{}
		}
		offsets[partition.Topic][partition.Index] = kgo.NewOffset().At(0)
	}
	if len(offsets) == 0 {
		return nil, nil
	}
	settings := r.Scenario.Consumer
	settings.GroupID = ""
	return r.cluster.dial(append(franz.Consumer(settings), kgo.ConsumePartitions(offsets)))
}

func (r *run) consume(ctx context.Context, client *kgo.Client) error {
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("a consumer cannot read: %w", err)
		}
		now := time.Since(r.start)
		r.note(func(s *traffic.Sample) {
			for read := range fetches.RecordsAll() {
				if due, _ := traffic.DueOf(read.Value); due != touchMark {
					s.Read(now - due)
					r.consumed++
				}
			}
		})
	}
}
