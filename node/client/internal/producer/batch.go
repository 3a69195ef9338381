package producer

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// queue is the producer's state for one partition. An unfinished batch is in
// exactly one of waiting and sent.
type queue struct {
	topic     *Topic
	partition event.Partition
	waiting   []*batch // in the order that they will be sent
	sent      []*batch
	muted     bool // a request is out, and only one may be
	active    bool // it is in Producer.active
	enlisted  bool // it is in the latest transaction
	unadded   bool // its coordinator has yet to confirm that
	sequencer
}

// lastWithRoom returns the batch that r can join, if there is one.
func (q *queue) lastWithRoom(r record.Record) *batch {
	if len(q.waiting) == 0 {
		return nil
	}
	b := q.waiting[len(q.waiting)-1]
	if b.closed = b.closed || !b.hasRoom(r); b.closed {
		return nil
	}
	return b
}

type batch struct {
	queue     *queue
	serial    uint64 // the order of creation; the parts of a split batch share it
	createdAt time.Duration
	capacity  int
	memory    int // its share of buffer.memory
	ratio     int // the compression that it expects, in thousandths; zero for none
	builder   record.Builder
	bytes     record.Batch // set when it is sealed, which empties builder
	entries   []entry      // one for each record
	closed    bool         // it takes no more records
	split     bool         // it is part of a batch that was too large

	ordinal     int // how many batches its sequencer had numbered before it
	retries     int
	retryAt     time.Duration
	leaderEpoch int32    // at the latest attempt
	topicID     [16]byte // at the latest attempt
	inFlight    bool
	// maybeWritten is set for good by an attempt that was not clearly refused.
	maybeWritten bool
	finished     bool // the listeners have been told; a request may still be out
	rewritten    bool // its sequence has changed since the latest attempt
}

type entry struct {
	listener  Listener
	timestamp int64
}

func (p *Producer) newBatch(q *queue, capacity int) *batch {
	var b *batch
	if last := len(p.spare) - 1; last >= 0 {
		b, p.spare = p.spare[last], p.spare[:last]
	} else {
		b = new(batch)
	}
	*b = batch{queue: q, capacity: capacity, entries: b.entries[:0], leaderEpoch: cluster.NoEpoch}
	if p.settings.Compression != config.CompressionNone {
		b.ratio = q.topic.ratio + q.topic.ratio/20 // Java's margin of safety
	}
	return b
}

func (b *batch) add(r record.Record, listener Listener) {
	b.builder.Append(r)
	b.entries = append(b.entries, entry{listener, r.Timestamp})
}

// size is exact once the batch is sealed, and until then allows for compression by guess.
func (b *batch) size() int {
	switch {
	case b.bytes != nil:
		return len(b.bytes)
	case len(b.entries) == 0:
		return 0
	case b.ratio == 0:
		return b.builder.Size()
	default:
		return record.HeaderSize + (b.builder.Size()-record.HeaderSize)*b.ratio/ratioNone
	}
}

func (b *batch) hasRoom(r record.Record) bool {
	return b.size()+b.builder.SizeWith(r)-b.builder.Size() <= b.capacity
}

func (b *batch) full() bool { return b.closed || b.size() >= b.capacity }

func (b *batch) hasSequence() bool {
	return b.bytes != nil && b.bytes.BaseSequence() != record.NoSequence
}

func (b *batch) identity() identity { return identity{b.bytes.ProducerID(), b.bytes.ProducerEpoch()} }

func (b *batch) stamp(producer identity, sequence int32) {
	if b.queue.enlisted {
		b.bytes.SetTransactional(producer.id, producer.epoch, sequence)
	} else {
		b.bytes.SetProducer(producer.id, producer.epoch, sequence)
	}
}

// seal turns the records into their final bytes.
func (p *Producer) seal(b *batch) {
	if b.bytes != nil {
		return
	}
	b.bytes, b.closed = b.builder.Build(), true
	if p.settings.Compression == config.CompressionNone {
		return
	}
	compressed, err := p.codecs.Recode(b.bytes, record.Codec(p.settings.Compression))
	sim.Assert(err == nil, "a producer can compress its own batch")
	b.queue.topic.observeRatio(len(compressed) * ratioNone / len(b.bytes))
	b.bytes = compressed
}

// splitBatch shares out the records of a batch that the broker found too large:
// first by batch.size, in case compression fell short, and then by halves.
func (p *Producer) splitBatch(whole *batch) (parts []*batch) {
	capacity := int(p.settings.BatchSize)
	if whole.split {
		capacity = whole.size() / 2
	}
	records := p.codecs.Records(whole.bytes)
	for _, e := range whole.entries {
		sim.Assert(records.Next(), "a producer can read its own batch")
		if len(parts) == 0 || !parts[len(parts)-1].hasRoom(records.Record) {
			whole.queue.topic.ratio = max(whole.queue.topic.ratio, ratioNone)
			part := p.newBatch(whole.queue, capacity)
			part.serial, part.createdAt, part.maybeWritten, part.split = whole.serial, whole.createdAt, whole.maybeWritten, true
			parts = append(parts, part)
		}
		parts[len(parts)-1].add(records.Record, e.listener)
	}
	for _, part := range parts {
		p.seal(part)
	}
	return parts
}

// retire takes a batch out of its queue and gives its memory back.
func (p *Producer) retire(b *batch) {
	b.finished = true
	if q := b.queue; len(q.waiting) > 0 && q.waiting[0] == b {
		q.waiting = q.waiting[1:]
	} else if !b.inFlight && slices.Contains(q.waiting, b) {
		q.waiting = without(q.waiting, b)
	} else {
		q.sent = without(q.sent, b)
	}
	p.release(b.memory)
}

func (p *Producer) acknowledge(b *batch, baseOffset, appendTime int64) {
	p.retire(b)
	for i, e := range b.entries {
		offset := baseOffset
		if offset >= 0 {
			offset += int64(i)
		}
		if appendTime != record.NoTimestamp {
			e.timestamp = appendTime
		}
		if p.process.Alive() {
			e.listener.Acknowledged(b.queue.partition, offset, e.timestamp)
		}
	}
	p.spare = append(p.spare, b)
}

// fail finishes a batch, and so dooms its transaction.
func (p *Producer) fail(b *batch, cause error) {
	p.retire(b)
	b.queue.untrack(b)
	p.SendFailed(cause)
	for _, e := range b.entries {
		if p.process.Alive() {
			e.listener.Failed(b.queue.partition, cause, b.maybeWritten || b.inFlight)
		}
	}
}
