package orderflow

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Service answers each event of one kind in its input with one event in its output. A value serves once.
type Service struct {
	Name, Input, Output string
	Wants               Kind
	// Decide says how to answer. It changes no view, since the answer may never be committed.
	Decide func(Event) (Kind, error)
	// Apply, if set, folds a committed answer into the view.
	Apply func(Event)

	answered map[string]bool // by order
}

// Serve rebuilds the view, and then answers until the context ends. The options say how to reach Kafka.
func (s Service) Serve(ctx context.Context, options ...kgo.Opt) error {
	// The transactional id fences any older instance, which would decide from a stale view.
	writer, err := kgo.NewClient(append(options, kgo.TransactionalID(s.Name), kgo.DefaultProduceTopic(s.Output))...)
	if err != nil {
		return err
	}
	defer writer.Close()
	if err := s.rebuild(ctx, writer, options); err != nil {
		return fmt.Errorf("rebuilding the view: %w", err)
	}
	for event, err := range follow(ctx, s.Input, options) {
		if err == nil && event.Kind == s.Wants && !s.answered[event.Order] {
			err = s.answer(ctx, writer, event.Event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rebuild writes before it reads: nothing of an older instance can come after that event.
func (s *Service) rebuild(ctx context.Context, writer *kgo.Client, options []kgo.Opt) error {
	end, err := publish(ctx, writer, Event{Kind: started})
	if err != nil {
		return err
	}
	s.answered = map[string]bool{}
	for event, err := range follow(ctx, s.Output, options) {
		if err != nil || event.offset >= end {
			return err
		}
		if event.Kind != started {
			s.apply(event.Event)
		}
	}
	return nil
}

func (s *Service) answer(ctx context.Context, writer *kgo.Client, event Event) (err error) {
	if event.Kind, err = s.Decide(event); err != nil {
		return err
	}
	// After an error only the log knows whether the answer counts, so the service starts afresh.
	if _, err := publish(ctx, writer, event); err != nil {
		return err
	}
	s.apply(event)
	return nil
}

func (s *Service) apply(answer Event) {
	s.answered[answer.Order] = true
	if s.Apply != nil {
		s.Apply(answer)
	}
}

// publish commits an event in a transaction of its own.
func publish(ctx context.Context, writer *kgo.Client, event Event) (offset int64, err error) {
	value, err := json.Marshal(event)
	if err != nil {
		return 0, err
	}
	if err := writer.BeginTransaction(); err != nil {
		return 0, err
	}
	record, err := writer.ProduceSync(ctx, &kgo.Record{Key: []byte(event.Order), Value: value}).First()
	if err != nil {
		return 0, err
	}
	return record.Offset, writer.EndTransaction(ctx, kgo.TryCommit)
}

type storedEvent struct {
	Event
	offset int64
}

// follow yields a topic's committed events from the first on. It ends only with an error.
func follow(ctx context.Context, topic string, options []kgo.Opt) iter.Seq2[storedEvent, error] {
	return func(yield func(storedEvent, error) bool) {
		reader, err := kgo.NewClient(append(options, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
		if err != nil {
			yield(storedEvent{}, err)
			return
		}
		defer reader.Close()
		for ctx.Err() == nil {
			for record := range reader.PollFetches(ctx).RecordsAll() {
				event := storedEvent{offset: record.Offset}
				if err := json.Unmarshal(record.Value, &event.Event); !yield(event, err) || err != nil {
					return
				}
			}
		}
		yield(storedEvent{}, ctx.Err())
	}
}
