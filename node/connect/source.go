package connect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect/internal/topiclog"
	"github.com/kafsim/kafsim/sim"
)

// sendBackoff follows a send that failed in a way that may pass.
const sendBackoff = 100 * time.Millisecond

// source drives a SourceTask.
type source struct {
	*run
	task     SourceTask
	listener Acknowledger
	producer *client.Producer
	delivery delivery
	topics   []string // that are known to exist
	failure  error    // of a send
}

// delivery is how a source's offsets follow its records: at least once, or exactly once.
type delivery interface {
	// submit comes before a record is sent. What it returns is told the outcome,
	// unless the send fails at once; then the record is withdrawn.
	submit(record *SourceRecord, at place) (done func(client.Receipt, error), err error)
	withdraw(at place)
	// sent follows each record that the producer has taken, and polled each whole batch.
	sent(record *SourceRecord, at place) error
	polled() error
	// rest comes before a pause, and finish at the end.
	rest() error
	finish(failed bool) error
}

func (r *run) runSource() (err error) {
	s := &source{run: r, listener: deaf{}}
	if r.worker.config.ExactlyOnce {
		s.delivery, err = newExactlyOnce(s)
	} else {
		s.delivery, err = newAtLeastOnce(s)
	}
	if err != nil {
		return err
	}
	if s.task, err = r.config.Plugin.NewSource(&SourceContext{Context: &r.Context, Offsets: r.readOffsets}); err != nil {
		return err
	}
	defer s.task.Stop()
	if listener, ok := s.task.(Acknowledger); ok {
		s.listener = listener
	}
	err = s.pump()
	return cmp.Or(err, s.delivery.finish(err != nil))
}

func (s *source) pump() (err error) {
	var unsent []SourceRecord
	for err == nil && !s.stopping {
		switch {
		case s.failure != nil:
			return s.failure
		case s.reportTarget():
			if err = s.delivery.rest(); err == nil {
				s.await(sim.Never, func() bool { return s.stopping || !s.paused() })
			}
		case len(unsent) == 0:
			if unsent, err = s.poll(); err == nil && len(unsent) == 0 {
				err = s.delivery.polled()
			}
		default:
			if unsent, err = s.sendAll(unsent); errors.Is(err, ErrRetriable) {
				s.Sleep(sendBackoff)
				err = nil
			}
		}
	}
	return err
}

func (s *source) poll() ([]SourceRecord, error) {
	began := s.worker.process.Now()
	records, err := s.task.Poll()
	if errors.Is(err, ErrRetriable) {
		records, err = nil, nil
	}
	if s.worker.process.Now() == began { // or a task that never waits would hold the clock
		s.Sleep(time.Millisecond)
	}
	return records, err
}

// sendAll returns the records from the one that has failed.
func (s *source) sendAll(records []SourceRecord) ([]SourceRecord, error) {
	for i := range records {
		if err := s.send(&records[i]); err != nil {
			return records[i:], err
		}
	}
	return nil, s.delivery.polled()
}

func (s *source) send(from *SourceRecord) error {
	if s.failure != nil {
		return s.failure
	}
	if err := cmp.Or(from.Source.checkPrimitive("source"), from.Offset.checkPrimitive("offset")); err != nil {
		return err
	}
	record := client.Record{Topic: from.Topic, Partition: from.Partition, Timestamp: from.Timestamp, Headers: from.Headers}
	switch err := s.convert(func() (err error) {
		if record.Key, err = s.config.Key.Encode(from.Topic, from.Key); err == nil {
			record.Value, err = s.config.Value.Encode(from.Topic, from.Value)
		}
		return err
	}); {
	case err == nil:
	case s.config.Tolerant && !errors.Is(err, errStopped):
		return nil
	default:
		return fmt.Errorf("%w a record for %s: %v", ErrConversion, from.Topic, err) //nolint:errorlint // its retries are over
	}
	if err := s.ensureTopic(from.Topic); err != nil {
		return err
	}
	at := place{string(offsetKey(s.ID.Connector, from.Source)), from.Source, from.Offset}
	done, err := s.delivery.submit(from, at)
	if err != nil {
		return err
	}
	observed := s.observer.Sending(from, &record)
	if observed == nil {
		observed = func(client.Receipt, error) {}
	}
	if err = s.producer.Send(record, func(receipt client.Receipt, err error) {
		observed(receipt, err)
		done(receipt, err)
	}); err == nil {
		return s.delivery.sent(from, at)
	}
	observed(client.Receipt{Partition: client.Partition{Index: -1}}, err)
	s.delivery.withdraw(at)
	if errors.Is(err, client.ErrTimedOut) && !errors.Is(err, client.ErrMustAbort) {
		return fmt.Errorf("%w: %w", ErrRetriable, err)
	}
	return err
}

// ensureTopic follows topic.creation.default. Without that, the send waits for the topic's metadata.
func (s *source) ensureTopic(name string) error {
	if s.config.newTopic == nil || slices.Contains(s.topics, name) {
		return nil
	}
	topic := *s.config.newTopic
	topic.Name = name
	err := topiclog.Ensure(s.worker.admin, topic)
	if errors.Is(err, client.ErrTimedOut) {
		return fmt.Errorf("%w: %w", ErrRetriable, err)
	}
	s.topics = append(s.topics, name)
	return err
}

// deaf stands in for a task that is no Acknowledger.
type deaf struct{}

func (deaf) Written(SourceRecord, client.Receipt) {}

func (deaf) Committed() {}
