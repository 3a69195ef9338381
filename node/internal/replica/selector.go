package replica

import (
	"cmp"
	"slices"
)

// selects reports whether this replica may send the reader to another (KIP-392).
func (p *Partition) selects(reader Reader) bool {
	return reader.Rack != "" && p.leading != nil && p.manager.host.Config.RackAwareReplicaSelector && !p.inRack(p.leaderID, reader.Rack)
}

// preferredFollower is the choice of Kafka's RackAwareReplicaSelector: of the in-sync
// followers in the rack that have the offset, the one most caught up. It may be nil.
func (p *Partition) preferredFollower(rack string, offset int64) (best *follower) {
	for _, f := range p.leading.followers {
		if !slices.Contains(p.leading.isr, f.id) || offset < f.startOffset || offset > f.endOffset || !p.inRack(f.id, rack) {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(f.endOffset, best.endOffset), cmp.Compare(f.caughtUpAt, best.caughtUpAt), cmp.Compare(f.id, best.id)) > 0 {
			best = f
		}
	}
	return best
}

func (p *Partition) inRack(id int32, rack string) bool {
	broker := p.manager.image.Broker(id)
	return broker != nil && !broker.Fenced && broker.Rack == rack
}
