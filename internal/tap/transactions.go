package tap

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/internal/record"
)

type producerKey struct {
	id    int64
	epoch int16
}

func producerOf(batch record.Batch) producerKey {
	return producerKey{batch.ProducerID(), batch.ProducerEpoch()}
}

func (k producerKey) isIdempotent() bool { return k.id >= 0 }

// producer is one instance of an idempotent producer. It keeps its process when
// the end of a transaction gives it a new epoch.
type producer struct {
	process     history.Process
	transaction history.TransactionID // that has not ended
	ending      bool                  // an EndTxn has been sent for it
	committing  bool
}

func (c *Connection) producer(key producerKey, clientID string) *producer {
	p := c.tap.producers[key]
	if p == nil {
		p = &producer{process: c.newProcess(clientID)}
		c.tap.producers[key] = p
	}
	return p
}

// join makes sure that what the producer does next is part of a transaction.
func (t *Tap) join(p *producer) {
	if p.ending {
		t.conclude(p, history.Info, "the producer went on without an answer")
	}
	if p.transaction == history.NoTransaction {
		p.transaction = t.recorder.Begin(p.process)
	}
}

func (t *Tap) conclude(p *producer, outcome history.Outcome, reason string) {
	t.recorder.TransactionEnded(p.transaction, outcome, reason)
	*p = producer{process: p.process}
}

func (c *Connection) initProducer(clientID string, request *kmsg.InitProducerIDRequest) func(kmsg.Response) {
	t := c.tap
	if request.TransactionalID == nil {
		return nil
	}
	invoked := t.recorder.Now()
	return func(response kmsg.Response) {
		answer, _ := response.(*kmsg.InitProducerIDResponse)
		if answer == nil || answer.ErrorCode != 0 || !t.afford(&t.notesLeft, 1+len(*request.TransactionalID)/noteBytes) {
			return
		}
		if key := (producerKey{answer.ProducerID, answer.ProducerEpoch}); t.producers[key] == nil {
			t.recorder.Init(c.producer(key, clientID).process, invoked, *request.TransactionalID)
		}
	}
}

// endTransaction goes on when the history is full, so that no recorded transaction lacks its end.
func (c *Connection) endTransaction(request *kmsg.EndTxnRequest) func(kmsg.Response) {
	t, key := c.tap, producerKey{request.ProducerID, request.ProducerEpoch}
	p := t.producers[key]
	if p == nil {
		return nil
	}
	transaction := p.transaction
	if transaction != history.NoTransaction {
		if p.ending = true; request.Commit {
			p.committing = true
			t.recorder.Committing(transaction)
		}
	}
	return func(response kmsg.Response) {
		answer, _ := response.(*kmsg.EndTxnResponse)
		if answer == nil || answer.ErrorCode != 0 || t.producers[key] != p || p.transaction != transaction {
			return
		}
		switch {
		case transaction == history.NoTransaction:
		case request.Commit:
			t.conclude(p, history.OK, "")
		case p.committing:
			t.conclude(p, history.Info, "it was aborted after an attempt to commit")
		default:
			t.conclude(p, history.Fail, "it was aborted")
		}
		if next := (producerKey{answer.ProducerID, answer.ProducerEpoch}); next.isIdempotent() && t.producers[next] == nil {
			delete(t.producers, key)
			t.producers[next] = p
		}
	}
}
