package apptest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// feed is the test's own producer, which outlasts any fault.
type feed struct {
	started      bool
	queue        []client.Record
	queued       sim.Signal
	open, closed int // records without and with an answer
}

// Produce queues a record, which the caller must not change.
func (t *Trial) Produce(record client.Record) {
	t.command(func(s *stage) error {
		if s.over {
			return errors.New("cannot produce after Finish")
		}
		f := &s.feed
		if !f.started {
			f.started = true
			s.own.inside.Go(s.runFeed)
		}
		f.queue, f.open = append(f.queue, record), f.open+1
		f.queued.Notify()
		return config.CheckTopicName(record.Topic)
	})
}

func (s *stage) runFeed() {
	const forever = 24 * 24 * time.Hour // as much as Kafka's milliseconds hold
	settings := config.DefaultProducer()
	// With several in flight, a partition can refuse a new producer's first batch for good.
	settings.ClientID, settings.InFlightMax, settings.DeliveryTimeout, settings.BlockMax = testName, 1, forever, forever
	producer, err := client.NewProducer(s.own.host(), settings)
	sim.Assert(err == nil, "the test's producer has valid settings")
	for f := &s.feed; s.own.inside.Await(&f.queued, sim.Never, func() bool { return len(f.queue) > 0 }); {
		record := f.queue[0]
		f.queue = f.queue[1:]
		answered := func(_ client.Receipt, err error) {
			if f.open, f.closed = f.open-1, f.closed+1; err != nil {
				s.trial.Fail("Produce", fmt.Sprintf("the record %.80q for %s failed: %v", record.Key, record.Topic, err))
			}
		}
		if err := producer.Send(record, answered); err != nil {
			answered(client.Receipt{}, err)
		}
	}
}

// Consume returns the committed records that a topic holds, partition by partition.
func (t *Trial) Consume(topic string) (records []client.ConsumerRecord) {
	var err error
	t.await(func(s *stage, finish func()) {
		reader := s.own.inside.Machine().Start("reader")
		reader.Go(func() {
			if !s.pollUntil(reader, s.deadline(), func() bool { return s.feed.open == 0 }) {
				err = errors.New("what the test produced was never acknowledged")
			} else {
				records, err = s.read(reader, topic)
			}
			finish()
			reader.Kill()
		})
	})
	if err != nil {
		t.Fail("Consume", fmt.Sprintf("cannot read %s: %v", topic, err))
		t.Abort()
	}
	return records
}

// read is a task, whose traffic stays out of the history.
func (s *stage) read(process *sim.Process, topic string) (records []client.ConsumerRecord, err error) {
	var partitions []client.Partition
	for _, state := range s.Partitions() {
		if state.Partition.Topic == topic {
			partitions = append(partitions, state.Partition)
		}
	}
	if len(partitions) == 0 {
		return nil, errors.New("there is no such topic")
	}
	deadline, settings := s.deadline(), config.DefaultConsumer()
	settings.Isolation, settings.OffsetReset, settings.APITimeout = config.ReadCommitted, config.ResetEarliest, deadline-process.Now()
	consumer, err := client.NewConsumer(&client.Host{Process: process, Network: s.Network, Bootstrap: s.Cluster.Bootstrap()}, settings)
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	ends, err := consumer.EndOffsets(partitions...)
	if err = errors.Join(err, consumer.Assign(partitions...)); err != nil {
		return nil, err
	}
	for i := 0; i < len(partitions); {
		switch position, err := consumer.Position(partitions[i]); {
		case err != nil:
			return nil, err
		case position >= ends[i]:
			i++
			continue
		case process.Now() > deadline:
			return nil, fmt.Errorf("%v stays unreadable from offset %d on", partitions[i], position)
		}
		polled, err := consumer.Poll(pollInterval)
		if err != nil {
			return nil, err
		}
		records = append(records, polled...)
	}
	slices.SortStableFunc(records, func(a, b client.ConsumerRecord) int { return int(a.Partition.Index - b.Partition.Index) })
	return records, nil
}
