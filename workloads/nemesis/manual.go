package nemesis

import (
	"slices"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// Resume lets faults strike outside a schedule, with no time set for their healing.
func (n *Nemesis) Resume() { n.healed, n.healAt = false, sim.Never }

// AddClient lets the faults that strike from now on aim at one more application.
func (n *Nemesis) AddClient(client Client) {
	n.setting.Clients, n.machines = append(n.setting.Clients, client), append(n.machines, client.Machine())
	n.setting.Stage.Clients = append(slices.Clip(n.setting.Stage.Clients), client.Machine().Name())
}

// Inject strikes with a valid fault now, even beyond Kafka's promise. Call Resume first.
func (n *Nemesis) Inject(fault Fault) Strike {
	severity := n.setting.Severity
	n.setting.Severity = Harsh
	n.strike(fault, moment{})
	n.setting.Severity = severity
	if fault.Kind.lurks() {
		return Strike{Fault: fault, Time: n.world.Now(), Until: n.world.Now()} // it has yet to catch its request
	}
	return n.strikes[len(n.strikes)-1]
}

// Aim names the machines that a valid target stands for now.
func (n *Nemesis) Aim(target Target, choice uint32) []string {
	var names []string
	for _, m := range n.aim(target, moment{}, sim.NewRand(uint64(choice), "fault")) {
		names = append(names, m.Name())
	}
	return names
}

// InEffect lists the faults that have struck and not ended.
func (n *Nemesis) InEffect() []Strike {
	return slices.DeleteFunc(slices.Clone(n.strikes), func(s Strike) bool { return s.Until <= n.world.Now() || s.Skipped != "" })
}

// End ends the faults in effect that are chosen, each on all its machines, and returns them.
func (n *Nemesis) End(chosen func(Strike) bool) (ended []Strike) {
	// The actions belong, in order, to the latest strikes that were not skipped.
	next := len(n.actions)
	for i := len(n.strikes) - 1; next > 0; i-- {
		strike := &n.strikes[i]
		if strike.Skipped != "" {
			continue
		}
		if next--; strike.Until > n.world.Now() && chosen(*strike) {
			n.actions[next].end()
			strike.Until = n.world.Now()
			ended = append(ended, *strike)
		}
	}
	slices.Reverse(ended)
	return ended
}

// Disarm gives up the faults that still wait for their request.
func (n *Nemesis) Disarm() {
	for _, giveUp := range n.lurking {
		giveUp()
	}
	n.lurking = nil
}

// Heal ends every fault, and lets no more strike until the next Resume.
func (n *Nemesis) Heal() {
	n.End(func(Strike) bool { return true })
	n.heal()
}

// Controller is the latest active controller, or event.NoLeader.
func (n *Nemesis) Controller() int32 { return n.view.controller }

// Serving reports whether a broker's running process has registered and been unfenced.
func (n *Nemesis) Serving(broker int32) bool { return n.view.server(broker).serving }

// Partitions lists the state of each partition that exists, oldest first.
func (n *Nemesis) Partitions() []event.PartitionChanged {
	states := make([]event.PartitionChanged, len(n.view.partitions))
	for i, p := range n.view.partitions {
		states[i] = p.PartitionChanged
	}
	return states
}

// StrikesClient reports whether the fault would end a client's process or start another.
func (f Fault) StrikesClient(stage Stage) bool {
	selectors, _ := f.Target.selectors()
	info, _ := f.Kind.info()
	return (info.device == process || info.device == application) && slices.ContainsFunc(selectors, func(s selector) bool {
		names, _ := stage.group(s.word)
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(stage.Clients, name) })
	})
}
