package tap

import (
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/internal/record"
)

// batch is records that were sent together, over all their attempts.
type batch struct {
	key          batchKey
	first        history.RecordID
	count        int32
	attempts     int
	open         int // attempts that the client still waits for
	acknowledged bool
}

// batchKey recognises a retry. The CRC covers the producer id, epoch and
// sequence. Without those it still covers the records' times, to the millisecond.
type batchKey struct {
	partition *partition
	producer  producerKey
	sequence  int32
	crc       uint32
	clientID  string // without a producer id
}

func (c *Connection) produce(clientID string, request *kmsg.ProduceRequest, arrivals []arrival) func(kmsg.Response) {
	t, batches := c.tap, make([]*batch, len(arrivals))
	for i := range arrivals {
		batches[i] = c.attempt(clientID, history.Acks(request.Acks), &arrivals[i])
	}
	if request.Acks == 0 {
		for _, b := range batches {
			if b != nil {
				t.acknowledge(b, history.NoOffset)
			}
		}
		return nil
	}
	return func(response kmsg.Response) {
		var answers []kmsg.ProduceResponseTopicPartition // in the order of the request
		if response != nil {
			for _, topic := range response.(*kmsg.ProduceResponse).Topics {
				answers = append(answers, topic.Partitions...)
			}
		}
		for i, b := range batches {
			switch answered := len(answers) == len(batches); {
			case b != nil && answered:
				t.endAttempt(b, kerr.TypedErrorForCode(answers[i].ErrorCode), answers[i].BaseOffset)
			case b != nil:
				t.endAttempt(b, kerr.NetworkException, history.NoOffset)
			case answered && answers[i].ErrorCode == 0 && !c.ignores(arrivals[i].topic):
				t.partial.Store(true) // a batch that the history lacks was written
			}
		}
	}
}

func (c *Connection) ignores(topic *kmsg.ProduceRequestTopic) bool {
	known, found := c.broker.Topic(topic.Topic, topic.TopicID) // newer requests have only the id
	return found && c.tap.ignores(known.Name)
}

// attempt returns the batch that an arrival begins or retries, or nil if it goes unrecorded.
func (c *Connection) attempt(clientID string, acks history.Acks, a *arrival) *batch {
	t := c.tap
	if a.batch == nil || len(t.batches) == 0 && t.Partial() {
		return nil
	}
	p := t.find(c.broker, a.topic.Topic, a.topic.TopicID, a.partition)
	if p == nil {
		return nil
	}
	key := batchKey{partition: p, producer: producerOf(a.batch), sequence: a.batch.BaseSequence(), crc: a.batch.CRC()}
	if !key.producer.isIdempotent() {
		key.clientID = clientID
	}
	// Without a sequence, equal bytes are a retry only if the client has given up on the earlier ones.
	if i := slices.IndexFunc(t.batches[key], func(b *batch) bool { return key.producer.isIdempotent() || b.open == 0 }); i >= 0 {
		b := t.batches[key][i]
		if b.attempts, b.open = b.attempts+1, b.open+1; b.attempts == 2 {
			t.retried = append(t.retried, b)
		}
		return b
	}
	if len(a.records) == 0 || !t.afford(&t.sendsLeft, len(a.records)) {
		return nil
	}
	b := &batch{key: key, first: t.recorder.NextRecord(), count: int32(len(a.records)), attempts: 1, open: 1}
	t.batches[key] = append(t.batches[key], b)
	t.send(c.senderOf(clientID, a.batch), p, a.records, acks)
	return b
}

func (c *Connection) senderOf(clientID string, batch record.Batch) history.Process {
	key := producerOf(batch)
	if !key.isIdempotent() {
		return c.process(plainProducer, clientID)
	}
	sender := c.producer(key, clientID)
	if batch.IsTransactional() {
		c.tap.join(sender)
	}
	return sender.process
}

func (t *Tap) send(process history.Process, p *partition, records []fingerprint, acks history.Acks) {
	p.unacknowledged += len(records)
	for _, r := range records {
		id := t.recorder.Send(process, p.id, r.checksum, acks)
		if p.topic.Settings.CleanupPolicy.Compact {
			t.recorder.SetKey(id, binary.BigEndian.AppendUint64(nil, r.key), r.tombstone)
		}
	}
}

// endAttempt leaves a batch open, and so unknown, for as long as a retry could settle it.
func (t *Tap) endAttempt(b *batch, cause *kerr.Error, offset int64) {
	b.open--
	switch {
	case b.acknowledged:
	case cause == nil:
		t.acknowledge(b, offset)
	case b.attempts == 1 && precedesAppend(cause):
		for i := range history.RecordID(b.count) {
			t.recorder.SendFail(b.first+i, b.key.partition.id, cause.Message)
		}
		t.forget(b)
	}
}

// precedesAppend reports whether an error ends a batch, and proves that it was not written.
func precedesAppend(cause *kerr.Error) bool {
	return !cause.Retriable && cause != kerr.UnknownServerError && cause != kerr.DuplicateSequenceNumber || cause == kerr.CorruptMessage
}

func (t *Tap) acknowledge(b *batch, offset int64) {
	if b.acknowledged {
		return
	}
	b.acknowledged = true
	p := b.key.partition
	for i := range int64(b.count) {
		if id := b.first + history.RecordID(i); offset < 0 {
			t.recorder.SendOK(id, p.id, history.NoOffset)
		} else {
			t.recorder.SendOK(id, p.id, offset+i)
			p.highest, p.unacknowledged = max(p.highest, offset+i), p.unacknowledged-1
		}
	}
	if !b.key.producer.isIdempotent() { // an idempotent one is retried if the answer comes too late
		t.forget(b)
	}
}

func (t *Tap) forget(b *batch) {
	if t.batches[b.key] = slices.DeleteFunc(t.batches[b.key], func(other *batch) bool { return other == b }); len(t.batches[b.key]) == 0 {
		delete(t.batches, b.key)
	}
}
