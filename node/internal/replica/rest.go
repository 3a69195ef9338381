package replica

import (
	"slices"
	"time"
)

// AtRest reports whether more fetches from a position with nothing ahead of it would
// change nothing but a follower's caught-up time. A session may then skip the partition
// until its Watcher is told, and make up for that with Rested. A follower outside the
// ISR is never at rest, since any of its fetches may admit it.
func (p *Partition) AtRest(reader Reader, offset int64) bool {
	if !reader.IsFollower() {
		return !p.selects(reader)
	}
	f := p.followerAt(reader, offset)
	return f != nil && offset == p.log.EndOffset() && slices.Contains(p.leading.isr, f.id)
}

// Rested takes note of the fetches that skipped the partition, of which the last came at fetchedAt.
func (p *Partition) Rested(reader Reader, offset int64, fetchedAt time.Duration) {
	if f := p.followerAt(reader, offset); f != nil && fetchedAt > f.fetchedAt {
		f.caughtUpAt, f.fetchedAt, f.leaderEndAtFetch = fetchedAt, fetchedAt, offset
	}
}

func (p *Partition) followerAt(reader Reader, offset int64) *follower {
	if p.leading == nil {
		return nil
	}
	if f := p.leading.follower(reader.ReplicaID); f != nil && f.endOffset == offset && f.brokerEpoch == reader.BrokerEpoch {
		return f
	}
	return nil
}
