package replica

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/internal/log"
)

// Append is AppendGuarded with log.NoGuard.
func (p *Partition) Append(records []byte, allReplicas bool) (log.Append, *kerr.Error) {
	return p.AppendGuarded(records, allReplicas, log.NoGuard)
}

// AppendGuarded writes a producer's batch. With allReplicas, as for acks=all, it
// refuses while the ISR is below its minimum. Like every append, it takes Publish
// to make it known.
func (p *Partition) AppendGuarded(records []byte, allReplicas bool, guard log.Guard) (log.Append, *kerr.Error) {
	if err := p.checkWritable(allReplicas); err != nil {
		return log.Append{}, err
	}
	appended, err := p.log.AppendAsLeader(records, p.leaderEpoch, guard)
	return appended, p.manager.refusal(err)
}

// Culprits lists the records for which the topic refuses a batch.
func (p *Partition) Culprits(batch record.Batch) []int32 { return p.log.Culprits(batch) }

// AppendOwn writes a coordinator's batch as with acks=all, and ignores its sequence.
// The guard matters only if the batch is transactional.
func (p *Partition) AppendOwn(batch record.Batch, guard log.Guard) (log.Append, *kerr.Error) {
	if err := p.checkWritable(true); err != nil {
		return log.Append{}, err
	}
	appended, err := p.log.AppendOwn(batch, p.leaderEpoch, guard)
	return appended, p.manager.refusal(err)
}

// AppendMarker ends a producer's transaction in this partition, as with acks=all.
func (p *Partition) AppendMarker(producerID int64, producerEpoch int16, commit bool, coordinatorEpoch int32, transactionVersion int8) (log.Append, *kerr.Error) {
	if err := p.checkWritable(true); err != nil {
		return log.Append{}, err
	}
	marker := record.Marker{ProducerID: producerID, ProducerEpoch: producerEpoch, Commit: commit, CoordinatorEpoch: coordinatorEpoch}
	appended, err := p.log.AppendMarker(marker, transactionVersion, p.leaderEpoch)
	return appended, p.manager.refusal(err)
}

// StartVerification returns log.NoGuard if the producer's transaction is already open
// here. Otherwise the coordinator must be asked, and the batch appended with the
// guard (KIP-890). bumpsEpoch stands for transaction version 2.
func (p *Partition) StartVerification(producerID int64, producerEpoch int16, sequence int32, bumpsEpoch bool) (log.Guard, *kerr.Error) {
	if err := p.checkWritable(false); err != nil {
		return log.NoGuard, err
	}
	guard, err := p.log.StartVerification(producerID, producerEpoch, sequence, bumpsEpoch)
	return guard, p.manager.refusal(err)
}

func (p *Partition) checkWritable(allReplicas bool) *kerr.Error {
	switch {
	case p.leading == nil:
		return kerr.NotLeaderForPartition
	case allReplicas && len(p.leading.isr) < p.effectiveMinISR():
		return kerr.NotEnoughReplicas
	default:
		return nil
	}
}
