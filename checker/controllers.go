package checker

import (
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

// controllers checks, in ZooKeeper mode, that one controller acts in an epoch, and none after its successor.
type controllers struct {
	holders map[int32]int32 // by epoch
	latest  int32           // the epoch of the latest election
	obeyed  map[int32]int32 // the latest epoch that each broker's running process has obeyed
}

// observeZooKeeper takes the events that replication has no use for.
func (r *Replication) observeZooKeeper(entry event.Entry) {
	c := &r.controllers
	switch e := entry.Event.(type) {
	case event.ZnodeWriteSent, event.ZnodeWriteAnswered, event.SessionEnded:
		r.znodes.observe(entry)
	case event.ControllerElected:
		if len(r.znodes.writes) > 0 { // KRaft's terms are its quorum's affair
			r.claimControl(entry.Node, int32(e.Term))
			c.latest = max(c.latest, int32(e.Term))
		}
	case event.ControllerWrote:
		if r.claimControl(entry.Node, e.Epoch); e.Epoch < c.latest {
			r.violateControl(DeposedController, e.Epoch, entry.Node)
		}
	case event.ControllerObeyed:
		if r.claimControl(e.Controller, e.Epoch); e.Epoch < c.obeyed[entry.Node] {
			r.violateControl(DeposedController, e.Epoch, e.Controller, entry.Node)
		}
		c.obeyed[entry.Node] = max(c.obeyed[entry.Node], e.Epoch)
	case event.NodeStopped:
		delete(c.obeyed, entry.Node)
	}
}

func (r *Replication) claimControl(node, epoch int32) {
	if holder, claimed := r.controllers.holders[epoch]; !claimed {
		r.controllers.holders[epoch] = node
	} else if holder != node {
		r.violateControl(TwoControllers, epoch, node, holder)
	}
}

func (r *Replication) violateControl(kind Kind, epoch int32, brokers ...int32) {
	if !slices.ContainsFunc(r.anomalies, func(a Anomaly) bool { return a.Kind == kind && a.Epoch == epoch }) {
		r.anomalies = append(r.anomalies, Anomaly{
			Kind: kind, Count: 1, Offset: history.NoOffset, OffsetLast: history.NoOffset, Time: r.now, Brokers: brokers, Epoch: epoch,
		})
	}
}

// Inconclusive says why the latest call of Anomalies may have missed some. It is empty if that cannot have.
func (r *Replication) Inconclusive() string {
	if r.gaveUp {
		return "the check of ZooKeeper's writes ran out of steps"
	}
	return ""
}

// describeZooKeeper returns nothing for an anomaly of another kind.
func (a Anomaly) describeZooKeeper() string {
	switch at := rounded(a.Time); {
	case a.Kind == NonlinearizableZnode:
		return fmt.Sprintf("At %v ZooKeeper gave node %d an outcome for %s that no single order of all writes allows.", at, a.Brokers[0], a.Path)
	case a.Kind == TwoControllers:
		return fmt.Sprintf("At %v broker %d acted as the controller of epoch %d, which is broker %d's.", at, a.Brokers[0], a.Epoch, a.Brokers[1])
	case a.Kind == DeposedController && len(a.Brokers) > 1:
		return fmt.Sprintf("At %v broker %d obeyed broker %d as the controller of epoch %d, although it had obeyed a later one.", at, a.Brokers[1], a.Brokers[0], a.Epoch)
	case a.Kind == DeposedController:
		return fmt.Sprintf("At %v broker %d changed a partition as the controller of epoch %d, although a later one had been elected.", at, a.Brokers[0], a.Epoch)
	default:
		return ""
	}
}
