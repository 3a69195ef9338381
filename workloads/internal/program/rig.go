// Package program holds the applications that run against a simulated cluster,
// and record what they do in a history.
package program

import (
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// retryPause is how long an application waits before it tries a failed call again.
const retryPause = 100 * time.Millisecond

// Rig is what a program runs on.
type Rig struct {
	Scenario  *scenario.Scenario
	Network   *netsim.Network
	Bootstrap []netsim.Address
	Recorder  *history.Recorder
	// Clients are the machines of the producers, then of the consumers.
	Clients []*sim.Machine
	// Operator is out of the faults' reach. A program's blocking methods run in one of its tasks.
	Operator   *client.Host
	Partitions []client.Partition
}

func (r *Rig) start(machine *sim.Machine, name string) *client.Host {
	return &client.Host{Process: machine.Start(name), Network: r.Network, Bootstrap: r.Bootstrap}
}

// crew lets the operator wait for tasks of other processes.
type crew struct {
	working  int
	finished sim.Signal
}

func (c *crew) add(process *sim.Process, work func()) {
	c.working++
	process.Go(func() {
		work()
		c.working--
		c.finished.Notify()
	})
}

// wait reports whether all work was done by the deadline.
func (c *crew) wait(operator *sim.Process, deadline time.Duration) bool {
	for c.working > 0 && operator.Wait(&c.finished, deadline) {
	}
	return c.working == 0
}
