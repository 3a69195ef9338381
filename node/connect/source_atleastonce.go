package connect

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
)

// atLeastOnce stores, now and then, the offset up to which each source's records have all been acknowledged.
type atLeastOnce struct {
	*source
	queues   []*queue
	open     int // sends without an outcome
	unstored unstored
	flushing bool
	finished bool
}

// queue holds one source's records in the order of their sends, from the oldest unacknowledged one.
type queue struct {
	key     string
	records []*submitted
}

type submitted struct {
	place
	acknowledged bool
}

func newAtLeastOnce(s *source) (a *atLeastOnce, err error) {
	if s.producer, err = s.newProducer(""); err != nil {
		return nil, err
	}
	a = &atLeastOnce{source: s}
	s.hangUps = append(s.hangUps, func() { a.finished = true })
	s.worker.process.Go(func() {
		for s.Sleep(s.worker.config.FlushInterval) && !a.finished {
			a.flush()
		}
	})
	return a, nil
}

func (a *atLeastOnce) queueOf(key string) *queue {
	i := slices.IndexFunc(a.queues, func(q *queue) bool { return q.key == key })
	if i < 0 {
		i, a.queues = len(a.queues), append(a.queues, &queue{key: key})
	}
	return a.queues[i]
}

func (a *atLeastOnce) submit(record *SourceRecord, at place) (func(client.Receipt, error), error) {
	q, entry := a.queueOf(at.key), &submitted{place: at}
	q.records, a.open = append(q.records, entry), a.open+1
	return func(receipt client.Receipt, err error) {
		switch {
		case err == nil:
			entry.acknowledged = true
			a.listener.Written(*record, receipt)
		case a.config.Tolerant && !a.abandoned && !a.finished:
			entry.acknowledged = true
		default:
			a.failure = cmp.Or(a.failure, err)
		}
		for len(q.records) > 0 && q.records[0].acknowledged {
			a.unstored.put(q.records[0].place)
			q.records = q.records[1:]
		}
		if a.open--; a.open == 0 && a.stopping {
			a.changed.Notify()
		}
	}, nil
}

func (a *atLeastOnce) withdraw(at place) {
	q := a.queueOf(at.key)
	q.records, a.open = q.records[:len(q.records)-1], a.open-1
}

func (a *atLeastOnce) sent(*SourceRecord, place) error { return nil }

func (a *atLeastOnce) polled() error { return nil }

func (a *atLeastOnce) rest() error { return nil }

// finish stores what it can even after a failure, since no offset passes a record that has failed.
func (a *atLeastOnce) finish(bool) error {
	a.await(a.worker.process.Deadline(a.worker.config.flushTimeout), func() bool { return a.open == 0 })
	a.flush()
	return nil
}

// flush keeps the offsets that it cannot store within offset.flush.timeout.ms for the next time.
func (a *atLeastOnce) flush() {
	a.await(sim.Never, func() bool { return !a.flushing })
	if a.flushing = true; a.abandoned {
		a.unstored = nil
	}
	batch, stored := a.unstored, 0
	a.unstored = nil
	for _, at := range batch {
		_ = a.store(a.worker.offsetProducer, at, func(_ client.Receipt, err error) { // a failure shows in the count
			if err == nil {
				stored++
				a.changed.Notify()
			}
		})
	}
	if a.await(a.worker.process.Deadline(a.worker.config.flushTimeout), func() bool { return stored == len(batch) }) {
		a.listener.Committed()
	} else {
		for _, newer := range a.unstored {
			batch.put(newer)
		}
		a.unstored = batch
	}
	a.flushing = false
	a.changed.Notify()
}
