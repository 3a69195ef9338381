package log

import (
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
)

const (
	// batchesRemembered is why an idempotent producer may have only five requests in flight.
	batchesRemembered = 5

	noCoordinatorEpoch = -1
)

// producers is what a log remembers of each idempotent producer, by producer id. An
// entry outlives the producer's batches: only expiry removes it (KIP-360).
type producers map[int64]*producer

type producer struct {
	epoch            int16
	coordinatorEpoch int32           // of its last marker
	timestamp        int64           // of its last batch or marker
	batches          []producedBatch // the last few of this epoch, oldest first; empty if a marker began the epoch
}

type producedBatch struct {
	lastSequence int32
	offsetDelta  int32
	lastOffset   int64
	timestamp    int64
}

func (b *producedBatch) baseOffset() int64 { return b.lastOffset - int64(b.offsetDelta) }

func (p *producer) last() *producedBatch { return &p.batches[len(p.batches)-1] }

// The checks below take a nil producer for one that the log does not know.

// originalOf returns the remembered batch of which this one is a retry, or nil.
func (p *producer) originalOf(batch record.Batch) *producedBatch {
	if p == nil || p.epoch != batch.ProducerEpoch() {
		return nil
	}
	for i := range p.batches {
		if b := &p.batches[i]; b.lastSequence == batch.LastSequence() && b.offsetDelta == batch.LastOffsetDelta() {
			return b
		}
	}
	return nil
}

// checkEpoch fences a zombie.
func (p *producer) checkEpoch(id int64, epoch int16) error {
	current := int16(record.NoProducerEpoch)
	if p != nil {
		current = p.epoch
	}
	if epoch < current {
		return fmt.Errorf("%w: producer %d has epoch %d, not %d", kerr.InvalidProducerEpoch, id, current, epoch)
	}
	return nil
}

// checkSequence lets an unknown producer begin anywhere, since its earlier batches may have expired.
func (p *producer) checkSequence(batch record.Batch) error {
	if p == nil || p.epoch == record.NoProducerEpoch {
		return nil
	}
	var expected int32
	if batch.ProducerEpoch() == p.epoch && len(p.batches) > 0 {
		expected = record.AddSequence(p.last().lastSequence, 1)
	}
	if batch.BaseSequence() != expected {
		return outOfOrder(batch, expected)
	}
	return nil
}

func outOfOrder(batch record.Batch, expected int32) error {
	return fmt.Errorf("%w: producer %d sent sequence %d, not %d", kerr.OutOfOrderSequenceNumber, batch.ProducerID(), batch.BaseSequence(), expected)
}

// note remembers a batch of the log. Of any but a control batch, the header is enough.
func (ps producers) note(batch record.Batch) {
	if batch.ProducerID() <= record.NoProducerID {
		return
	}
	p := ps.inEpoch(batch.ProducerID(), batch.ProducerEpoch())
	p.timestamp = batch.MaxTimestamp()
	if !batch.IsControl() {
		p.add(producedBatch{batch.LastSequence(), batch.LastOffsetDelta(), batch.LastOffset(), batch.MaxTimestamp()})
	} else if marker, ok := batch.Marker(); ok {
		p.coordinatorEpoch = marker.CoordinatorEpoch
	}
}

// inEpoch returns a producer's entry, after moving it to that epoch.
func (ps producers) inEpoch(id int64, epoch int16) *producer {
	p := ps[id]
	if p == nil {
		p = &producer{epoch: epoch, coordinatorEpoch: noCoordinatorEpoch, batches: make([]producedBatch, 0, batchesRemembered)}
		ps[id] = p
	}
	if p.epoch != epoch {
		p.epoch, p.batches = epoch, p.batches[:0]
	}
	return p
}

func (p *producer) add(batch producedBatch) {
	if len(p.batches) == batchesRemembered {
		p.batches = p.batches[:copy(p.batches, p.batches[1:])]
	}
	p.batches = append(p.batches, batch)
}

// expireProducers forgets the producers whose last batch is too old by its own
// timestamp, unless their transaction is open.
func (l *Log) expireProducers() {
	oldest := l.store.process.WallMillis() - l.store.options.Broker.ProducerIDExpiration.Milliseconds()
	maps.DeleteFunc(l.producers, func(id int64, p *producer) bool { return p.timestamp <= oldest && l.transactions.open(id) == nil })
	maps.DeleteFunc(l.verifications, func(_ int64, v *verification) bool { return v.startedAt <= oldest })
}
