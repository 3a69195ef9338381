package program

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/sim"
)

const (
	// roundGap is how often an operator looks after the workers.
	roundGap = 500 * time.Millisecond
	// portsEach is the ports of one instance. A zombie keeps its own.
	portsEach = 32
	// rebalancesMax is how many delayed rebalances a deadline allows for.
	rebalancesMax = 3
)

// crew is one group of Connect's workers, and the operator who restarts the tasks that fail.
type crew struct {
	rig     *Rig
	config  *connect.WorkerConfig
	random  *sim.Rand
	members []crewMember
	failed  []string // connectors, since they were last restarted
	failure error    // the latest of a task or a worker
}

type crewMember struct {
	process *sim.Process
	address netsim.Address
}

func newCrew(rig *Rig, config *connect.WorkerConfig) *crew {
	return &crew{rig: rig, config: config, random: rig.Operator.Process.Rand("crew " + config.Group)}
}

// portOf returns the first port of an instance's workers.
func portOf(i *instance) int { return connect.DefaultPort + (i.number-1)*portsEach }

func (c *crew) enlist(i *instance, worker *connect.Worker) {
	c.members = append(c.members, crewMember{i.process, worker.Address()})
}

// ask makes a request of any worker that lives.
func (c *crew) ask(request func(connect.Client) error) error {
	if c.members = slices.DeleteFunc(c.members, func(m crewMember) bool { return !m.process.Alive() }); len(c.members) == 0 {
		return connect.ErrUnavailable
	}
	return request(connect.NewClient(c.rig.Operator, sim.Pick(c.random, c.members).address))
}

func (c *crew) noteFailure(connector string, err error) {
	if c.failure = cmp.Or(err, c.failure); err != nil && !slices.Contains(c.failed, connector) {
		c.failed = append(c.failed, connector)
	}
}

// tend restarts failed tasks and does the chores, round after round. It does not block.
func (c *crew) tend(chores ...func()) {
	operator := c.rig.Operator.Process
	operator.Go(func() {
		for ; ; operator.Sleep(roundGap) {
			failed := c.failed
			c.failed = nil
			for _, connector := range failed {
				restart := func(api connect.Client) error {
					return api.Restart(connector, connect.Restart{IncludeTasks: true, OnlyFailed: true})
				}
				if c.ask(restart) != nil && !slices.Contains(c.failed, connector) {
					c.failed = append(c.failed, connector)
				}
			}
			for _, chore := range chores {
				chore()
			}
		}
	})
}

// patience is how much longer than other work that of the workers may take.
func (c *crew) patience() time.Duration {
	return rebalancesMax * min(c.config.RebalanceDelay+c.config.SessionTimeout+c.config.FlushInterval, WaitMax)
}

// dismissWorkers shuts them down for good, so that nothing is copied any more.
func (r *Rig) dismissWorkers() {
	for _, application := range r.Workers {
		application.Stop()
	}
	r.await(r.Operator.Process, r.Operator.Process.Deadline(2*stopTimeMax), func() bool {
		return !slices.ContainsFunc(r.Workers, func(a *Application) bool { return a.current != nil || len(a.zombies) > 0 })
	})
}

// retry reports whether an attempt succeeded by the deadline.
func (r *Rig) retry(deadline time.Duration, attempt func() bool) bool {
	for operator := r.Operator.Process; !attempt(); operator.Sleep(roundGap) {
		if operator.Now() >= deadline {
			return false
		}
	}
	return true
}
