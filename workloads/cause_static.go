package workloads

import (
	"fmt"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

const adviseBrokerAssignment = "consumer.group.protocol=consumer"

// blameStaticReturn explains a new partition that a classic group never assigns. A static
// leader that comes back keeps its generation, and takes the partitions that it then
// finds for the ones that it had assigned (KIP-814).
func (t *trial) blameStaticReturn(a checker.Anomaly) blame {
	if a.Group == "" || t.rig.Consumer.GroupInstanceID == "" || t.rig.Consumer.GroupProtocol != config.ProtocolClassic {
		return blameBug()
	}
	created, _ := firstEntry(t.chronicle, 0, t.world.Now(), func(e event.PartitionChanged) bool { return e.Partition == a.Partition })
	h, generations := t.history(), map[string]int32{} // by instance id
	var back *history.Op
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Function != history.OpAssigned || h.Groups[h.Mark(op).Group].Name != a.Group {
			continue
		}
		for _, mark := range h.MarksOf(op) {
			if mark.Partition != history.NoPartition && h.Partitions[mark.Partition] == a.Partition {
				return blameBug()
			}
		}
		instance, generation := h.Clients[op.Process].InstanceID, h.Mark(op).Epoch
		if generations[instance] == generation && op.Completed.Time > created.Time {
			back = op
		}
		generations[instance] = generation
	}
	if back == nil {
		return blameBug()
	}
	return blame{cause: CauseSettings, advice: []string{adviseBrokerAssignment}, story: func() []string {
		var s story
		s.add(created.Time, fmt.Sprintf("the partition %v was created", a.Partition))
		s.add(back.Completed.Time, h.Clients[back.Process].Name+", a static member, came back to its old assignment without a rebalance, and the group's leader never noticed the change")
		return s.lines()
	}}
}
