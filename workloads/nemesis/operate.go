package nemesis

import (
	"slices"
	"strconv"

	"github.com/kafsim/kafsim/sim"
)

// operate does what an operator does to a running cluster. None of it is a
// fault as such, but each opens paths that faults can then strike.
func (a *action) operate() {
	operator, stage := a.setting.Operator, a.setting.Stage
	switch a.fault.Kind {
	case ElectLeaders:
		operator.ElectLeaders()
	case Reassign:
		p := sim.Pick(a.random, a.view.inUse())
		var brokers []int32
		for _, s := range a.view.servers[:len(stage.Brokers)] {
			brokers = append(brokers, s.node.ID())
		}
		sim.Shuffle(a.random, brokers)
		operator.Reassign(p.Partition, brokers[:p.replicationFactor])
	case AddPartition:
		others := slices.DeleteFunc(a.view.inUse(), func(p *partitionView) bool { return p.Partition.Topic != stage.Growable })
		operator.AddPartition(stage.Growable, int32(len(others)+1))
	case AlterConfig:
		operator.AlterConfig(sim.Pick(a.random, stage.Partitions).Topic, "index.interval.bytes", strconv.Itoa(a.random.Int(8192)))
	case DeleteGroup:
		operator.DeleteGroup(sim.Pick(a.random, stage.Partitions))
	}
}
