package checker

import "github.com/kafsim/kafsim/node/event"

const outOfOrderSequenceNumber = 45 // Kafka's error code

// sequenceRun is a producer's epoch, within which its sequences count up.
type sequenceRun struct {
	producerID int64
	epoch      int16
}

// lowestBatch is the batch with the lowest sequence of a run that any leader accepted.
type lowestBatch struct {
	offset   int64
	sequence int32
	crc      uint32
	reported bool
}

// checkSequence asks whether a batch was refused because a later one had got in
// first. A partition that does not know a producer takes any sequence, and from
// then on no earlier batch can land (KAFKA-14359). It also asks whether a producer
// began to count again within an epoch, which takes a batch's identity away (KIP-360).
func (p *partitionModel) checkSequence(leader *replicaModel, e event.Produced) {
	if e.ProducerID < 0 {
		return
	}
	run := sequenceRun{e.ProducerID, e.ProducerEpoch}
	switch lowest, known := p.lowestBatches[run]; {
	case known && e.Sequence == lowest.sequence && e.Offset > lowest.offset && !e.Duplicate && e.CRC != lowest.crc:
		p.lowestBatches[run] = lowestBatch{e.Offset, e.Sequence, e.CRC, lowest.reported}
		p.violateAt(SequenceReused, leader.epochLed, e.Offset, e.Offset, leader.broker)
	case known && e.Sequence >= lowest.sequence:
	case e.Offset >= 0:
		p.lowestBatches[run] = lowestBatch{e.Offset, e.Sequence, e.CRC, lowest.reported}
	case known && !lowest.reported && e.ErrorCode == outOfOrderSequenceNumber:
		p.lowestBatches[run] = lowestBatch{lowest.offset, lowest.sequence, lowest.crc, true}
		p.violateAt(SequenceHole, leader.epochLed, lowest.offset, lowest.offset, leader.broker)
	}
}
