package connect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
)

// sinkPollMax is how soon a sink notices that it is to pause or stop.
const sinkPollMax = 500 * time.Millisecond

// sink drives a SinkTask. It commits only the offsets of what a Flush has covered.
type sink struct {
	*run
	task     SinkTask
	consumer *client.Consumer
	dead     *deadLetters

	batch    []SinkRecord // polled, and not yet taken by Put
	progress []*progress  // of the partitions that it has polled from
	failure  error        // met within a rebalance
}

// progress is three offsets in a partition, each of a next record: flushed <= put <= polled.
type progress struct {
	partition   client.Partition
	flushed     client.Offset
	put, polled client.Offset
	committed   int64
}

func (r *run) runSink() (err error) {
	s := &sink{run: r}
	if s.dead, err = r.openDeadLetters(); err != nil {
		return err
	}
	settings := r.config.Consumer
	settings.ClientID = r.name
	if s.consumer, err = client.NewConsumer(r.Host, settings); err != nil {
		return err
	}
	defer s.consumer.Close()
	if s.task, err = r.config.Plugin.NewSink(&r.Context); err != nil {
		return err
	}
	defer s.task.Stop()
	s.consumer.OnRebalance(client.RebalanceListener{Assigned: s.assigned, Revoked: s.revoked, Lost: s.forget})
	if r.config.TopicsPattern != "" {
		err = s.consumer.SubscribePattern(r.config.TopicsPattern)
	} else {
		err = s.consumer.Subscribe(r.config.Topics...)
	}
	if err == nil {
		err = s.drain()
	}
	s.commit(true)
	s.progress = nil
	return err
}

func (s *sink) drain() error {
	process, interval := s.worker.process, s.worker.config.FlushInterval
	for commitAt := process.Deadline(interval); !s.stopping && s.failure == nil; {
		if process.Now() >= commitAt {
			s.commit(false)
			commitAt = process.Deadline(interval)
		}
		paused := s.reportTarget()
		s.assigned(nil)
		records, err := s.consumer.Poll(min(commitAt-process.Now(), sinkPollMax))
		if errors.Is(err, client.ErrTimedOut) {
			continue
		}
		if err == nil {
			err = s.take(records)
		}
		if err == nil && !paused {
			err = s.put()
		}
		if err != nil {
			return err
		}
	}
	return s.failure
}

// assigned keeps the consumer from returning records while it is paused or has some to deliver again.
func (s *sink) assigned([]client.Partition) {
	if s.paused() || len(s.batch) > 0 {
		_ = s.consumer.Pause() // without partitions it cannot fail
	} else {
		_ = s.consumer.Resume()
	}
}

func (s *sink) take(records []client.ConsumerRecord) error {
	for _, record := range records {
		converted := SinkRecord{Partition: record.Partition, Offset: record.Offset, Timestamp: record.Timestamp, Headers: record.Headers}
		stage := ""
		switch err := s.convert(func() (err error) {
			stage = "KEY_CONVERTER"
			if converted.Key, err = s.config.Key.Decode(record.Partition.Topic, record.Key); err == nil {
				stage = "VALUE_CONVERTER"
				converted.Value, err = s.config.Value.Decode(record.Partition.Topic, record.Value)
			}
			return err
		}); {
		case err == nil:
			s.batch = append(s.batch, converted)
		case !s.config.Tolerant || errors.Is(err, errStopped):
			return fmt.Errorf("%w offset %d of %v: %w", ErrConversion, record.Offset, record.Partition, err)
		default:
			if err := s.dead.send(record, stage, err); err != nil {
				return err
			}
		}
		s.progressOf(record).polled = record.Next()
	}
	return nil
}

func (s *sink) progressOf(record client.ConsumerRecord) *progress {
	i := slices.IndexFunc(s.progress, func(p *progress) bool { return p.partition == record.Partition })
	if i < 0 {
		start := client.Offset{Partition: record.Partition, Offset: record.Offset, LeaderEpoch: -1}
		i, s.progress = len(s.progress), append(s.progress, &progress{record.Partition, start, start, start, record.Offset})
	}
	return s.progress[i]
}

func (s *sink) put() error {
	if len(s.batch) > 0 {
		if err := s.task.Put(s.batch); errors.Is(err, ErrRetriable) {
			return nil
		} else if err != nil {
			return err
		}
	}
	s.batch = nil
	for _, p := range s.progress {
		p.put = p.polled
	}
	return nil
}

// commit flushes the task and commits what that covers. If the flush fails, it goes back to the previous one.
func (s *sink) commit(last bool) {
	if len(s.progress) == 0 {
		return
	}
	flushErr := s.task.Flush()
	s.failure = cmp.Or(s.failure, s.dead.flush())
	var offsets []client.Offset
	for _, p := range s.progress {
		if flushErr == nil {
			p.flushed = p.put
		} else {
			p.put, p.polled, s.batch = p.flushed, p.flushed, nil
			_ = s.consumer.Seek(p.partition, p.flushed.Offset) // it is assigned
		}
		if p.flushed.Offset != p.committed {
			offsets = append(offsets, p.flushed)
		}
	}
	if len(offsets) == 0 || s.failure != nil {
		return
	}
	s.observer.Committing(offsets)
	done := func(err error) { // after a failure the next commit has them again
		for _, p := range s.progress {
			if err == nil && slices.Contains(offsets, p.flushed) {
				p.committed = p.flushed.Offset
			}
		}
	}
	if last {
		done(s.consumer.CommitSync(offsets...))
	} else {
		_ = s.consumer.CommitAsync(done, offsets...)
	}
}

func (s *sink) revoked(partitions []client.Partition) {
	s.commit(true)
	s.forget(partitions)
}

func (s *sink) forget(partitions []client.Partition) {
	s.progress = slices.DeleteFunc(s.progress, func(p *progress) bool { return slices.Contains(partitions, p.partition) })
	s.batch = slices.DeleteFunc(s.batch, func(r SinkRecord) bool { return slices.Contains(partitions, r.Partition) })
}
