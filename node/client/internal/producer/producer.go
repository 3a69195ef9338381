// Package producer gathers records into batches and sends them, as Java's
// KafkaProducer does. Appending runs in the application's task; all else runs
// on the event loop.
package producer

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// Listener learns the fate of one record, once, on the event loop.
type Listener interface {
	Acknowledged(partition event.Partition, offset, timestamp int64)
	Failed(partition event.Partition, cause error, maybeWritten bool)
}

// Producer is the accumulator and its sender.
type Producer struct {
	cluster  *cluster.Cluster
	process  *sim.Process
	settings config.Producer
	timer    *sim.Timer // runs a round of the sender
	codecs   record.Codecs

	topics      map[string]*Topic
	active      []*queue // includes every queue with an unfinished batch or unresolved sequence
	spare       []*batch
	batchesMade uint64
	memory      memory
	flushes     int // in progress

	links   []*link // by node slot; nil where unused
	request kmsg.ProduceRequest

	identity   identity // none until a broker has given one
	identifier identifier
	transactor *transactor // nil without a transactional id

	closing       bool
	closeDeadline time.Duration
	abandoned     bool  // the close deadline cut work short
	fatal         error // once set, every send fails with it
}

// New starts a producer with valid settings.
func New(view *cluster.Cluster, settings config.Producer) *Producer {
	p := &Producer{
		cluster: view, process: view.Process, settings: settings,
		topics: map[string]*Topic{}, identity: noIdentity(), closeDeadline: sim.Never,
		memory:  memory{free: settings.BufferMemory},
		request: kmsg.ProduceRequest{Acks: int16(settings.Acks), TimeoutMillis: int32(settings.RequestTimeout.Milliseconds())},
	}
	if id := settings.TransactionalID; id != "" {
		p.request.TransactionID = &id
		p.transactor = &transactor{
			coordinator: coordinator.New(view, coordinator.Transaction, id, settings.RequestTimeout),
			groups:      map[string]*coordinator.Coordinator{}, unreported: ready,
		}
	}
	p.timer = p.process.After(0, p.round)
	view.OnChange = p.wake
	return p
}

func (p *Producer) wake() { p.timer.FireBy(p.process.Now()) }

// Accepting says why the producer takes no records, if that is so.
func (p *Producer) Accepting() error {
	if p.transactor != nil {
		return p.allow("send", inTransaction)
	}
	return p.usable()
}

func (p *Producer) usable() error {
	if err := p.cluster.Usable(); err != nil {
		return err
	}
	if p.closing {
		return cluster.ErrClosed
	}
	return p.fatal
}

// Append adds a record to a batch of the partition, and may block for memory
// until the deadline. With Sticky for an index it chooses the partition; it
// returns the one it used. The listener is told nothing if there is an error.
func (p *Producer) Append(topic *Topic, index int32, r record.Record, listener Listener, deadline time.Duration) (int32, error) {
	if err := p.Accepting(); err != nil {
		return index, err
	}
	size := record.SizeUpperBound(r)
	if size > int(p.settings.RequestBytesMax) {
		return index, fmt.Errorf("a record of %d bytes exceeds max.request.size: %w", size, kerr.MessageTooLarge)
	}
	sticky := index == Sticky
	if sticky {
		if index = topic.stick(p.cluster.Random, p.settings.BatchSize, r); topic.stickyBytes == 0 {
			p.wake() // the last batch of the partition before may have been closed
		}
	}
	q := topic.queue(index)
	b, err := p.batchWithRoom(q, r, max(size, int(p.settings.BatchSize)), deadline)
	if err != nil {
		return index, err
	}
	sizeBefore := b.size()
	b.add(r, listener)
	if sticky && index == topic.stickyIndex {
		topic.stickyBytes += b.size() - sizeBefore
	}
	if b.full() || len(q.waiting) > 1 || p.hurried() {
		p.wake()
	} else {
		p.timer.FireBy(b.createdAt + p.settings.Linger)
	}
	return index, nil
}

func (p *Producer) batchWithRoom(q *queue, r record.Record, capacity int, deadline time.Duration) (*batch, error) {
	if b := q.lastWithRoom(r); b != nil {
		return b, nil
	}
	if err := p.allocate(capacity, deadline); err != nil {
		return nil, err
	}
	if b := q.lastWithRoom(r); b != nil { // another task made it while this one waited
		p.release(capacity)
		return b, nil
	}
	p.batchesMade++
	b := p.newBatch(q, capacity)
	b.serial, b.createdAt, b.memory = p.batchesMade, p.process.Now(), capacity
	q.waiting = append(q.waiting, b)
	if p.transactor != nil && !q.enlisted {
		p.transactor.enlist(q)
		p.wake()
	}
	if !q.active {
		q.active = true
		p.active = append(p.active, q)
	}
	return b, nil
}

// hurried reports whether batches go out without lingering.
func (p *Producer) hurried() bool {
	return p.flushes > 0 || p.closing || len(p.memory.waiters) > 0 || p.transactor != nil && p.transactor.phase == committing
}

// Flush sends what has been appended, and blocks until all of it has finished.
func (p *Producer) Flush() error {
	if err := p.cluster.MayBlock(); err != nil {
		return err
	}
	p.flushes++
	defer func() { p.flushes-- }()
	p.wake()
	for serial := p.batchesMade; p.unfinishedUpTo(serial); {
		p.process.Wait(&p.cluster.Changed, sim.Never)
	}
	return nil
}

func (p *Producer) unfinishedUpTo(serial uint64) bool {
	early := func(b *batch) bool { return b.serial <= serial }
	return slices.ContainsFunc(p.active, func(q *queue) bool {
		return slices.ContainsFunc(q.waiting, early) || slices.ContainsFunc(q.sent, early)
	})
}

// Close flushes and aborts any open transaction for up to the timeout, fails what is left, and hangs up.
func (p *Producer) Close(timeout time.Duration) error {
	if p.cluster.Usable() == nil && !p.process.InTask() {
		return cluster.ErrNotInTask
	}
	p.closing, p.closeDeadline = true, min(p.closeDeadline, p.process.Deadline(timeout))
	p.cluster.Changed.Notify()
	p.wake()
	for p.cluster.Usable() == nil {
		p.process.Wait(&p.cluster.Changed, sim.Never)
	}
	if p.abandoned {
		return fmt.Errorf("closed with sends or a transaction unfinished: %w", cluster.ErrTimedOut)
	}
	return nil
}
