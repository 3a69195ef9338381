package nemesis

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/sim"
)

// window is a moment after which the cluster is between two states for a while.
type window struct {
	trigger Trigger
	openers []Kind // faults that bring the moment about; without any, it comes by itself
	lanes   []lane // the requests that end the while
}

func windows() []window {
	restarts := []Kind{Crash, PowerLoss, Stop}
	data, metadata := lane{"Fetch", DataListener}, lane{"Fetch", ControllerListener}
	return []window{
		{OnAppend, nil, []lane{data}},
		{OnProposal, append(restarts, Partition), []lane{{request: "AlterPartition"}}},
		{OnISRAlone, []Kind{Partition, Clog}, []lane{data}},
		{OnLeaderChange, append(restarts, MoveLeader, MoveLeader), []lane{data, metadata}},
		{OnRegister, restarts, []lane{metadata, {request: "BrokerRegistration"}}},
		{OnRebalance, []Kind{Crash, Stop, Pause, Zombie}, []lane{{request: "SyncGroup"}, {request: "OffsetCommit"}}},
		{OnPrepare, nil, []lane{{request: "WriteTxnMarkers"}, {request: "EndTxn"}, {request: "Produce"}}},
	}
}

// ambush opens a window, keeps it open by holding a request back, and strikes within it.
func (d *drawer) ambush(at Duration) {
	w, width := sim.Pick(d.random, d.windows), d.between(time.Second, 5*time.Second)
	if kind, ok := d.pickPermitted(w.openers...); ok {
		d.add(d.opener(Fault{At: at, Kind: kind, For: d.between(time.Millisecond, 2*time.Second)}, w.trigger))
	}
	if slices.Contains(d.permitted, DelayRequest) {
		d.add(d.inLane(Fault{At: at, Kind: DelayRequest, For: width}, sim.Pick(d.random, d.stage.inMode(w.lanes))))
	}
	trigger, _ := w.trigger.info()
	for range 1 + d.random.Int(2) {
		blow := d.untimed(at)
		if kind, ok := d.pickPermitted(Crash, PowerLoss, Stop, Pause, Isolate); ok && d.random.Percent(50) {
			blow.Kind, blow.Target = kind, d.target(kind)
		}
		if blow = d.waitingFor(blow, trigger); !d.isClient(blow.Target) && d.random.Percent(50) {
			blow.Target = roleSubject
		}
		blow.For = d.between(time.Millisecond, time.Duration(width)/2)
		d.add(d.detailed(blow))
	}
}

func (d *drawer) opener(fault Fault, trigger Trigger) Fault {
	switch info, _ := fault.Kind.info(); {
	case trigger == OnRebalance:
		fault.Target = Target(sim.Pick(d.random, d.stage.Clients))
	case info.device == network:
		fault.Target, fault.Peers, fault.Listener = d.role(roleLeader), allBrokers, DataListener
	case info.device != cluster:
		fault.Target = d.role(sim.Pick(d.random, []string{roleLeader, roleFollower}))
	}
	return fault
}
