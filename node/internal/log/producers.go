package log

import (
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
)

// batchesRemembered is why an idempotent producer may have only five requests in flight.
const batchesRemembered = 5

// producers is what a log remembers of each idempotent producer, by producer id.
type producers map[int64]*producer

type producer struct {
	epoch   int16
	batches []producedBatch // the last few of this epoch, oldest first; never empty
}

type producedBatch struct {
	lastSequence int32
	offsetDelta  int32
	lastOffset   int64
	timestamp    int64
}

func (b *producedBatch) baseOffset() int64 { return b.lastOffset - int64(b.offsetDelta) }

func (p *producer) last() *producedBatch { return &p.batches[len(p.batches)-1] }

// check decides whether a leader may append a batch. If the batch is a retry, it
// returns the original. A producer that the log does not know may begin with any
// sequence, since its earlier batches may have expired.
func (ps producers) check(batch record.Batch) (original *producedBatch, err error) {
	p := ps[batch.ProducerID()]
	if p == nil {
		return nil, nil
	}
	var expected int32
	switch epoch := batch.ProducerEpoch(); {
	case epoch < p.epoch:
		return nil, fmt.Errorf("%w: producer %d has epoch %d, not %d", kerr.InvalidProducerEpoch, batch.ProducerID(), p.epoch, epoch)
	case epoch == p.epoch:
		for i := range p.batches {
			if b := &p.batches[i]; b.lastSequence == batch.LastSequence() && b.offsetDelta == batch.LastOffsetDelta() {
				return b, nil
			}
		}
		expected = record.AddSequence(p.last().lastSequence, 1)
	}
	if batch.BaseSequence() != expected && p.epoch != record.NoProducerEpoch {
		return nil, fmt.Errorf("%w: producer %d sent sequence %d, not %d", kerr.OutOfOrderSequenceNumber, batch.ProducerID(), batch.BaseSequence(), expected)
	}
	return nil, nil
}

// note remembers a batch of the log, of which header is enough.
func (ps producers) note(header record.Batch) {
	if header.ProducerID() > record.NoProducerID {
		ps.add(header.ProducerID(), header.ProducerEpoch(),
			producedBatch{header.LastSequence(), header.LastOffsetDelta(), header.LastOffset(), header.MaxTimestamp()})
	}
}

func (ps producers) add(id int64, epoch int16, batch producedBatch) {
	p := ps[id]
	if p == nil || p.epoch != epoch {
		p = &producer{epoch: epoch, batches: make([]producedBatch, 0, batchesRemembered)}
		ps[id] = p
	}
	if len(p.batches) == batchesRemembered {
		p.batches = p.batches[:copy(p.batches, p.batches[1:])]
	}
	p.batches = append(p.batches, batch)
}

// expire forgets the producers whose last batch is too old by its own timestamp.
func (ps producers) expire(nowMillis int64, expiration time.Duration) {
	maps.DeleteFunc(ps, func(_ int64, p *producer) bool {
		return nowMillis-p.last().timestamp >= expiration.Milliseconds()
	})
}
