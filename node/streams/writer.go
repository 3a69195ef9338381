package streams

import (
	"cmp"
	"errors"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

// writer is the one producer that all of an instance's tasks share (KIP-447).
type writer struct {
	host     *client.Host
	settings config.Producer
	producer *client.Producer // nil until open, and after a failure
	ready    bool
	begun    bool  // a transaction is open
	failure  error // of the first send that failed in the background
}

func (w *writer) isTransactional() bool { return w.settings.TransactionalID != "" }

// open also ends the transaction that an earlier producer left, one way or the other.
func (w *writer) open() (err error) {
	if w.producer == nil {
		if w.producer, err = client.NewProducer(w.host, w.settings); err != nil {
			return fatal{err}
		}
	}
	if !w.ready && w.isTransactional() {
		err = w.producer.InitTransactions()
	}
	w.ready = err == nil
	return err
}

func (w *writer) begin() error {
	if w.begun || !w.isTransactional() {
		return nil
	}
	w.begun = true
	return w.producer.BeginTransaction()
}

// send tells written, unless that is nil, the offset of the record.
func (w *writer) send(r client.Record, written func(offset int64)) error {
	if err := cmp.Or(w.failure, w.begin()); err != nil {
		return err
	}
	r.Timestamp = cmp.Or(r.Timestamp, client.Epoch)
	producer := w.producer
	return producer.Send(r, func(receipt client.Receipt, err error) {
		switch {
		case producer != w.producer:
		case err != nil:
			if w.failure == nil || errors.Is(w.failure, client.ErrTransactionAborted) {
				w.failure = err
			}
		case written != nil:
			written(receipt.Offset)
		}
	})
}

func (w *writer) flush() error {
	err := w.producer.Flush()
	return cmp.Or(w.failure, err)
}

// commit ends the transaction, with the offsets in it.
func (w *writer) commit(offsets []client.Offset, group client.GroupMetadata) error {
	if err := w.begin(); err != nil {
		return err
	}
	if err := w.producer.SendOffsets(offsets, group); err != nil {
		return err
	}
	w.begun = false
	return w.producer.CommitTransaction()
}

// discard hangs up at once. The next open clears up.
func (w *writer) discard() { w.close(0) }

func (w *writer) close(timeout time.Duration) {
	producer := w.producer
	*w = writer{host: w.host, settings: w.settings}
	if producer != nil {
		_ = producer.Close(timeout) // what it could not send was not committed either
	}
}
