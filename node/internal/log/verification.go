package log

import (
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
)

// Guard ties an append to the coordinator's word that the partition is part of the
// producer's transaction. A marker that comes in between voids it (KIP-890).
type Guard int64

const (
	// NoGuard admits a transactional batch only into a transaction that is open in the log.
	NoGuard Guard = 0
	// Unguarded admits any, as with transaction.partition.verification.enable=false.
	Unguarded Guard = -1
)

// transactionVersionBumping is the transaction version from which every marker raises the epoch.
const transactionVersionBumping = 2

// verification stands for a producer's batches that wait for the coordinator's word.
type verification struct {
	guard       Guard
	startedAt   int64 // wall clock
	epoch       int16
	sequenceMin int32 // in that epoch
	bumpsEpoch  bool
}

// StartVerification returns NoGuard if the producer's transaction is open in the log,
// so that the coordinator need not be asked. Otherwise it returns the guard to append
// with once the coordinator has agreed. bumpsEpoch stands for transaction version 2.
func (l *Log) StartVerification(producerID int64, epoch int16, sequence int32, bumpsEpoch bool) (Guard, error) {
	p := l.producers[producerID]
	if err := p.checkEpoch(producerID, epoch); err != nil || l.inTransaction(p, producerID, epoch) {
		return NoGuard, err
	}
	v := l.verifications[producerID]
	switch {
	case v == nil:
		l.store.guardLast++
		v = &verification{l.store.guardLast, l.store.process.WallMillis(), epoch, sequence, bumpsEpoch}
		l.verifications[producerID] = v
	case epoch > v.epoch || epoch == v.epoch && sequence < v.sequenceMin:
		v.epoch, v.sequenceMin = epoch, sequence
	}
	return v.guard, nil
}

func (l *Log) inTransaction(p *producer, id int64, epoch int16) bool {
	return p != nil && p.epoch == epoch && l.transactions.open(id) != nil
}

// checkTransaction keeps a late batch from opening a transaction that no coordinator
// will end (KAFKA-14561), and a plain one out of an open transaction.
func (l *Log) checkTransaction(p *producer, batch record.Batch, guard Guard) error {
	id := batch.ProducerID()
	if !batch.IsTransactional() {
		if l.transactions.open(id) != nil {
			return fmt.Errorf("%w: producer %d has an open transaction", kerr.InvalidTxnState, id)
		}
		return nil
	}
	if guard == Unguarded || l.inTransaction(p, id, batch.ProducerEpoch()) {
		return nil
	}
	if v := l.verifications[id]; v == nil || v.guard != guard {
		return fmt.Errorf("%w: producer %d has no open transaction", kerr.InvalidTxnState, id)
	}
	return nil
}

// checkSequence keeps a batch from overtaking one whose verification must be tried
// again. Under transaction version 2 a transaction begins at sequence zero.
func (v *verification) checkSequence(p *producer, batch record.Batch) error {
	switch {
	case v == nil:
	case v.bumpsEpoch && batch.BaseSequence() != 0 && (p == nil || len(p.batches) == 0):
		return outOfOrder(batch, 0)
	case batch.BaseSequence() > v.sequenceMin:
		return outOfOrder(batch, v.sequenceMin)
	}
	return nil
}

// endVerification follows a transactional batch. Under transaction version 2, a marker
// in the verification's own epoch ends the transaction before, and so leaves it valid.
func (l *Log) endVerification(batch record.Batch) {
	v := l.verifications[batch.ProducerID()]
	if v != nil && (!v.bumpsEpoch || !batch.IsControl() || batch.ProducerEpoch() != v.epoch) {
		delete(l.verifications, batch.ProducerID())
	}
}

// checkMarker fences the markers of old producer and coordinator epochs. Under
// transaction version 2 a marker in the current epoch is a repeat, which must not end
// the transaction that has begun since (KIP-1228), unless the epoch can rise no more.
func (l *Log) checkMarker(marker record.Marker, transactionVersion int8) error {
	id := marker.ProducerID
	if id <= record.NoProducerID || marker.ProducerEpoch == record.NoProducerEpoch {
		return fmt.Errorf("%w: a marker needs a producer and an epoch", kerr.UnknownServerError)
	}
	p := l.producers[id]
	if err := p.checkEpoch(id, marker.ProducerEpoch); err != nil || p == nil {
		return err
	}
	if transactionVersion >= transactionVersionBumping && marker.ProducerEpoch < math.MaxInt16 && l.inTransaction(p, id, marker.ProducerEpoch) {
		return fmt.Errorf("%w: producer %d has begun a transaction in the marker's epoch %d", kerr.InvalidProducerEpoch, id, p.epoch)
	}
	if marker.CoordinatorEpoch < p.coordinatorEpoch {
		return fmt.Errorf("%w: the coordinator of producer %d has epoch %d, not %d", kerr.TransactionCoordinatorFenced, id, p.coordinatorEpoch, marker.CoordinatorEpoch)
	}
	return nil
}
