package checker

import (
	"slices"

	"github.com/kafsim/kafsim/checker/history"
)

// holding is a member's belief that it owns a partition. It was told so for every
// epoch from the first to that of its latest assignment, and for no later one.
type holding struct {
	member     history.Process
	epochFirst int32
	latest     placed
	era        int // epochs can be compared only within one
}

// ownership follows the rebalance listeners of one group.
type ownership struct {
	*group
	holdings [][]holding // by PartitionID
	era      int         // how often the group may have been deleted
	awaited  []int32     // the expectations of stability that are not met yet
}

// checkOwners asks whether a partition was ever given to two members at once,
// and whether the group became stable when it had to.
func (g *group) checkOwners() {
	h := g.History
	o := ownership{group: g, holdings: make([][]holding, len(h.Partitions))}
	for i := range h.Ops {
		op := &h.Ops[i]
		switch marks := h.MarksOf(op); {
		case op.Function == history.OpOffsetsExpired && len(marks) > 0 && marks[0].Group == g.id:
			o.era++
		case op.Function == history.OpExpectOwners && marks[0].Group == g.id:
			o.awaited = append(o.awaited, int32(i))
		case op.Function == history.OpAssigned && g.has(op.Process):
			o.assign(int32(i), op.Process, marks)
		case op.Function == history.OpRevoked || op.Function == history.OpLost:
			for _, mark := range marks {
				o.release(op.Process, mark.Partition)
			}
		case op.Function == history.OpCrash:
			for partition := range o.holdings {
				o.release(op.Process, history.PartitionID(partition))
			}
		default:
			continue
		}
		o.awaited = slices.DeleteFunc(o.awaited, func(index int32) bool {
			_, unsettled := o.unsettled(index)
			return !unsettled && op.Completed.Time <= h.Mark(&h.Ops[index]).Deadline
		})
	}
	for _, index := range o.awaited {
		mark, _ := o.unsettled(index)
		g.checkExpectation(index, mark, never)
	}
}

// unsettled finds a partition of an expectation that lacks a single owner, or else gives the first.
func (o *ownership) unsettled(expectation int32) (history.Mark, bool) {
	marks := o.History.MarksOf(&o.History.Ops[expectation])
	i := slices.IndexFunc(marks, func(mark history.Mark) bool { return len(o.holdings[mark.Partition]) != 1 })
	return marks[max(i, 0)], i >= 0
}

func (o *ownership) release(member history.Process, partition history.PartitionID) {
	o.holdings[partition] = slices.DeleteFunc(o.holdings[partition], func(held holding) bool { return held.member == member })
}

// assign adds partitions, and extends all of the member's holdings to the new epoch.
func (o *ownership) assign(op int32, member history.Process, added []history.Mark) {
	mark := added[0]
	for _, mark := range added {
		if mark.Partition != history.NoPartition {
			o.release(member, mark.Partition)
			o.holdings[mark.Partition] = append(o.holdings[mark.Partition], holding{member: member, epochFirst: mark.Epoch, era: o.era})
		}
	}
	for partition, holdings := range o.holdings {
		i := slices.IndexFunc(holdings, func(held holding) bool { return held.member == member })
		if i < 0 {
			continue
		}
		mark.Partition = history.PartitionID(partition)
		before := holdings[i]
		holdings[i].latest = placed{mark, op}
		for _, other := range holdings {
			fresh := before.latest == placed{} || !o.clash(before, other)
			if fresh && o.clash(holdings[i], other) {
				o.accuse(about(TwoOwners, o.show(holdings[i].latest), o.show(other.latest)))
			}
		}
	}
}

// clash spares a static member's replacement, which inherits its epoch and partitions.
func (o *ownership) clash(a, b holding) bool {
	instance := o.History.Clients[a.member].InstanceID
	return a.member != b.member && a.era == b.era && a.epochFirst <= b.latest.Epoch && b.epochFirst <= a.latest.Epoch &&
		(instance == "" || instance != o.History.Clients[b.member].InstanceID)
}
