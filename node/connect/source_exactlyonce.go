package connect

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
)

// exactlyOnce writes a source's records and their offsets in the same transactions (KIP-618).
type exactlyOnce struct {
	*source
	open        bool // a transaction
	unstored    unstored
	written     []written
	committedAt time.Duration
}

type written struct {
	record  *SourceRecord
	receipt client.Receipt
}

// newExactlyOnce fences all earlier producers of the connector. Only then are the stored offsets final.
func newExactlyOnce(s *source) (e *exactlyOnce, err error) {
	w := s.worker
	for {
		if err = w.handle(request{Verb: verbFence, Name: s.ID.Connector}).err(); err == nil {
			break
		}
		if !s.Sleep(10 * retryPause) {
			return nil, err
		}
	}
	e = &exactlyOnce{source: s, committedAt: w.process.Now()}
	if err := e.verifyCurrent(); err != nil {
		return nil, err
	}
	if s.producer, err = s.newProducer(w.config.TransactionalID(s.ID)); err != nil {
		return nil, err
	}
	s.observer.Transaction(InitBegins, nil)
	err = s.producer.InitTransactions()
	if s.observer.Transaction(InitEnds, err); err != nil {
		return nil, err
	}
	return e, e.verifyCurrent()
}

// verifyCurrent fails if the connector has newer tasks, whose round of fencing this producer may have missed.
func (e *exactlyOnce) verifyCurrent() error {
	w := e.worker
	if err := w.configLog.ReadToEnd(w.config.consumer.RequestTimeout); err != nil {
		return err
	}
	if connector := w.configs.of(e.ID.Connector); e.stopping || connector.tasksAt != e.settingsAt || connector.fencedAt < e.settingsAt {
		return errors.New("the task cannot start, since its connector's tasks have changed")
	}
	if !slices.Contains(w.assignment.Jobs, e.ID) {
		return errors.New("the task cannot start, since it is no longer this worker's")
	}
	return nil
}

func (e *exactlyOnce) submit(record *SourceRecord, _ place) (func(client.Receipt, error), error) {
	if record.Topic == e.worker.config.OffsetTopic.Name {
		return nil, errors.New("with exactly-once a source task may not write to the offsets topic")
	}
	if !e.open {
		if err := e.producer.BeginTransaction(); err != nil {
			return nil, err
		}
		e.open = true
		e.observer.Transaction(TransactionBegins, nil)
	}
	return func(receipt client.Receipt, err error) {
		if err == nil { // a failure dooms the transaction
			e.written = append(e.written, written{record, receipt})
		}
	}, nil
}

func (e *exactlyOnce) withdraw(place) {}

func (e *exactlyOnce) sent(record *SourceRecord, at place) error {
	e.unstored.put(at)
	if e.config.boundary == boundaryConnector && record.EndsTransaction {
		return e.commit()
	}
	return nil
}

func (e *exactlyOnce) polled() error {
	due := e.worker.process.Now()-e.committedAt >= e.config.boundaryInterval
	if e.config.boundary == boundaryPoll || e.config.boundary == boundaryInterval && due {
		return e.commit()
	}
	return nil
}

func (e *exactlyOnce) rest() error { return e.finish(false) }

// finish leaves a transaction that only the connector may end to be aborted.
func (e *exactlyOnce) finish(failed bool) error {
	if failed || e.config.boundary == boundaryConnector {
		return nil
	}
	return e.commit()
}

func (e *exactlyOnce) commit() (err error) {
	if e.open {
		for _, at := range e.unstored {
			if err == nil {
				err = e.store(e.producer, at, nil)
			}
		}
		if err == nil {
			e.observer.Transaction(CommitBegins, nil)
			err = e.producer.CommitTransaction()
			e.observer.Transaction(CommitEnds, err)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot commit the task's records and offsets: %w", err)
	}
	for _, w := range e.written {
		e.listener.Written(*w.record, w.receipt)
	}
	e.open, e.unstored, e.written, e.committedAt = false, e.unstored[:0], e.written[:0], e.worker.process.Now()
	e.listener.Committed()
	return nil
}
