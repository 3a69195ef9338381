package checker

import "github.com/kafsim/kafsim/node/event"

// copyCompacted credits a follower with a batch that a cleaner may have rewritten,
// and with those before it that are gone. It tells whether some log has that batch
// as a continuation of the follower's.
func (p *partitionModel) copyCompacted(follower *replicaModel, e event.Appended) bool {
	if p.copyFrom(p.lineage, follower, e) {
		return true
	}
	for _, source := range p.replicas { // the follower's leader may have been deposed
		if p.copyFrom(source.log, follower, e) {
			return true
		}
	}
	return false
}

// copyFrom relies on a cleaner keeping a batch's epoch and its range of offsets.
func (p *partitionModel) copyFrom(source path, follower *replicaModel, e event.Appended) bool {
	copied := p.tree.below(source, e.LastOffset+1)
	b := p.tree.at(copied.tip())
	same := b.base == e.BaseOffset && b.last == e.LastOffset && b.epoch == e.Epoch
	explained := e.BaseOffset < p.compactedEnd || b.crc == e.CRC && p.tree.at(b.parent).base < p.compactedEnd
	if !same || !explained || !copied.holds(follower.log) {
		return false
	}
	follower.log = append(follower.log, copied[len(follower.log):]...)
	return true
}

// forgetTrimmed overlooks how a follower differs below its leader's start offset. The
// leader no longer knows where their logs part, so the follower truncates only to
// that offset, and then takes it for its own start.
func (p *partitionModel) forgetTrimmed(follower *replicaModel) {
	if end := p.tree.end(follower.log); end <= p.trimmedEnd && !p.lineage.holds(follower.log) && p.tree.end(p.tree.below(p.lineage, end)) == end {
		p.logRestarted(follower, end)
	}
}

// checkCleaned asks whether all that a replica trimmed or compacted had been
// committed. An uncommitted value must not displace a committed one (KAFKA-13194).
func (p *partitionModel) checkCleaned(replica *replicaModel, end int64) {
	if end > p.watermarkMax {
		p.violateAt(UncommittedCleaned, p.state().LeaderEpoch, p.watermarkMax, end-1, replica.broker)
	}
}
