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
	if len(stage.Partitions) == 0 { // outside clients make and delete the topics
		for _, p := range a.view.inUse() {
			stage.Partitions = append(stage.Partitions, p.Partition)
		}
	}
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
	case MoveLeader:
		a.moveLeader()
	case DeposeController:
		a.setting.Cluster.DeposeController()
	case Detour:
		a.until(a.world.Switch(a.fault.Path))
	case AddPartition:
		others := slices.DeleteFunc(a.view.inUse(), func(p *partitionView) bool { return p.Partition.Topic != stage.Growable })
		operator.AddPartition(stage.Growable, int32(len(others)+1))
	case AlterConfig:
		operator.AlterConfig(sim.Pick(a.random, stage.Partitions).Topic, "index.interval.bytes", strconv.Itoa(a.random.Int(8192)))
	case DeleteGroup:
		operator.DeleteGroup(sim.Pick(a.random, stage.Partitions))
	default:
		a.operateAround()
	}
}

func (a *action) moveLeader() {
	p := a.view.byName[a.partition]
	if p == nil {
		p = sim.Pick(a.random, a.view.inUse())
	}
	heirs := slices.DeleteFunc(slices.Clone(p.ISR), func(id int32) bool { return id == p.Leader })
	if len(heirs) == 0 || len(p.Replicas) != p.replicationFactor {
		return
	}
	replicas := slices.Clone(p.Replicas)
	i := slices.Index(replicas, sim.Pick(a.random, heirs))
	replicas[0], replicas[i] = replicas[i], replicas[0]
	a.setting.Operator.Prefer(p.Partition, replicas)
}
