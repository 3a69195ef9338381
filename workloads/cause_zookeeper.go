package workloads

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

const (
	adviseKRaft         = "cluster.controller=kraft"
	ticketStaleProposal = "KAFKA-14617"
)

// The situations of ZooKeeper mode. Marks leaves them out, since no run in KRaft mode could reach them.
const (
	MarkSessionExpired    Mark = "zookeeper-session-expired"
	MarkEnsembleFailover  Mark = "zookeeper-failover"
	MarkFencedBySession   Mark = "controller-fenced-by-session"
	MarkFencedByEpoch     Mark = "controller-fenced-by-epoch"
	MarkControllerRefused Mark = "controller-refused-by-broker"
)

func (c *chronicle) noteZooKeeper(entry event.Entry) {
	switch e := entry.Event.(type) {
	case event.SessionEnded:
		c.mark(MarkSessionExpired, e.Expired && e.Broker != event.NoLeader)
	case event.EnsembleElected:
		c.mark(MarkEnsembleFailover, c.ensembleLeader != 0 && c.ensembleLeader != entry.Node)
		c.ensembleLeader = entry.Node
	case event.ControllerFenced:
		c.mark(MarkFencedBySession, e.By == event.FenceSession)
		c.mark(MarkFencedByEpoch, e.By == event.FenceEpoch)
	case event.ControllerRefused:
		c.mark(MarkControllerRefused, true)
	}
}

// orKRaft returns the advice to turn a feature on, or to leave ZooKeeper mode, which lacks it.
func (t *trial) orKRaft(advice string) string {
	if t.scenario.Broker.ZooKeeper.Enabled {
		return adviseKRaft
	}
	return advice
}

// blameZooKeeper explains what follows from a broker that lost data, and that the controller counted as in
// sync all the same. Nothing in a registration with ZooKeeper says how its predecessor ended.
func (t *trial) blameZooKeeper(a checker.Anomaly) blame {
	if !t.scenario.Broker.ZooKeeper.Enabled || !followsFromLoss(a.Kind) {
		return blameBug()
	}
	if t.chronicle.oversights == nil {
		t.chronicle.oversights = t.findOversights()
	}
	for _, o := range t.chronicle.oversights {
		// The loss of a coordinator's log, or of a part of a transaction, can show in any partition.
		spreads := len(a.Witness) > 0 && (o.partition.IsInternal() || t.scenario.Workload.Program.UsesTransactions())
		if o.partition == a.Partition || spreads {
			return o.blame
		}
	}
	return blameBug()
}

func followsFromLoss(kind checker.Kind) bool {
	return !slices.Contains([]checker.Kind{
		checker.TwoLeaders, checker.FencedInISR, checker.UnfencedFollower, checker.UncommittedCleaned, checker.InventedRecord,
		checker.CorruptedRecord, checker.TwoControllers, checker.DeposedController, checker.NonlinearizableZnode,
	}, kind)
}

// oversight is a partition with a replica that was in its ISR on the strength of what it had lost.
type oversight struct {
	blame
	partition event.Partition
}

func (t *trial) findOversights() []oversight {
	type replica struct {
		partition event.Partition
		broker    int32
	}
	found, states := []oversight{}, map[event.Partition]event.PartitionChanged{}
	proposed := map[replica]time.Duration{}
	reopened := map[int32][]event.Partition{} // since it last registered
	registered := map[int32]time.Duration{}
	for _, entry := range t.chronicle.entries {
		switch e := entry.Event.(type) {
		case event.LogOpened:
			reopened[entry.Node] = appendNew(reopened[entry.Node], e.Partition)
		case event.ISRProposed:
			proposed[replica{e.Partition, e.Replica}] = entry.Time
		case event.BrokerRegistered:
			strike, destroyed := t.destruction(e.Broker, registered[e.Broker], entry.Time)
			for _, partition := range reopened[e.Broker] {
				if state := states[partition]; destroyed && slices.Contains(state.ISR, e.Broker) && (len(state.ISR) > 1 || state.Leader == e.Broker) {
					found = append(found, oversight{blameUnnoticedRestart(strike, entry, partition), partition})
				}
			}
			registered[e.Broker], reopened[e.Broker] = entry.Time, nil
		case event.PartitionChanged:
			for _, id := range e.ISR {
				at, joins := proposed[replica{e.Partition, id}], e.Election == event.NoElection && !slices.Contains(states[e.Partition].ISR, id)
				if !joins {
					continue
				}
				if strike, destroyed := t.destruction(id, at, entry.Time); destroyed {
					found = append(found, oversight{blameStaleProposal(strike, at, entry.Time, id, e.Partition), e.Partition})
				}
			}
			states[e.Partition] = e
		}
	}
	return found
}

// destruction finds a fault between two times that can have taken data from a broker.
func (t *trial) destruction(broker int32, from, to time.Duration) (nemesis.Strike, bool) {
	for _, strike := range t.nemesis.Strikes() {
		destroys := strike.Fault.Kind == nemesis.PowerLoss || strike.Fault.Kind == nemesis.DiskReplace
		if destroys && strike.Skipped == "" && from <= strike.Time && strike.Time <= to && struck(strike, []int32{broker}) {
			return strike, true
		}
	}
	return nemesis.Strike{}, false
}

func blameUnnoticedRestart(strike nemesis.Strike, registration event.Entry, partition event.Partition) blame {
	return blame{cause: CauseSettings, advice: []string{adviseKRaft}, story: story{
		{strike.Time, tellStrike(strike)},
		{registration.Time, fmt.Sprintf("the new controller, %s, found %s registered, could not tell that it had restarted, and left it in the ISR of %v",
			nodeName(registration.Node), nodeName(registration.Event.(event.BrokerRegistered).Broker), partition)},
	}.lines}
}

func blameStaleProposal(strike nemesis.Strike, proposed, accepted time.Duration, broker int32, partition event.Partition) blame {
	return blame{cause: CauseKafka, ticket: ticketStaleProposal, advice: []string{adviseKRaft}, story: story{
		{proposed, fmt.Sprintf("the leader of %v asked that %s join the ISR", partition, nodeName(broker))},
		{strike.Time, tellStrike(strike)},
		{accepted, "the controller agreed, since with ZooKeeper it does not ask which incarnation of a broker had caught up"},
	}.lines}
}
