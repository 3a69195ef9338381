package program

import (
	"slices"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

// seat follows the leadership of a group's partition of __consumer_offsets.
type seat struct {
	partition event.Partition // zero until the group first rebalances
	latest    event.PartitionChanged
	reigns    []reign // of the brokers that believe they lead it
}

type reign struct {
	broker, epoch int32
	deposition    *history.Deposition // nil while the belief is true
}

// ObserveGroups tells the history what no client can see: that offsets expired,
// and that a coordinator has been replaced without knowing it.
func (r *Rig) ObserveGroups(entry event.Entry) {
	for _, c := range r.cohorts {
		switch e := entry.Event.(type) {
		case event.GroupRebalanced:
			if e.Group == c.name && c.seat.partition != e.Partition {
				c.seat = seat{partition: e.Partition, reigns: []reign{{broker: entry.Node}}}
			}
		case event.OffsetsExpired:
			if e.Group == c.name {
				r.Recorder.OffsetsExpired(c.id, r.partitionIDs(e.Partitions)...)
			}
		case event.PartitionChanged:
			if e.Partition == c.seat.partition {
				c.depose(e)
			}
		case event.BecameLeader:
			if e.Partition == c.seat.partition {
				c.endReign(entry.Node)
				c.seat.reigns = append(c.seat.reigns, reign{broker: entry.Node, epoch: e.Epoch})
				c.depose(c.seat.latest) // it may be acting on old news
			}
		case event.BecameFollower:
			if e.Partition == c.seat.partition {
				c.endReign(entry.Node)
			}
		case event.NodeStopped:
			c.endReign(entry.Node)
		}
	}
}

func (c *cohort) depose(state event.PartitionChanged) {
	c.seat.latest = state
	for i := range c.seat.reigns {
		if r := &c.seat.reigns[i]; r.deposition == nil && r.broker != state.Leader && r.epoch < state.LeaderEpoch {
			r.deposition = new(c.rig.Recorder.Deposed(c.id, r.broker))
		}
	}
}

func (c *cohort) endReign(broker int32) {
	c.seat.reigns = slices.DeleteFunc(c.seat.reigns, func(r reign) bool {
		if r.broker == broker && r.deposition != nil {
			c.rig.Recorder.DeposedEnded(*r.deposition)
		}
		return r.broker == broker
	})
}

func (r *Rig) partitionIDs(partitions []event.Partition) []history.PartitionID {
	ids := make([]history.PartitionID, len(partitions))
	for i, partition := range partitions {
		ids[i] = r.Recorder.Partition(partition)
	}
	return ids
}
