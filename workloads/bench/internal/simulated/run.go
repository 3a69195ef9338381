// Package simulated offers a benchmark's load to a simulated cluster without faults. The clients
// and brokers are those of every run; here their work costs what a hardware profile says.
package simulated

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/bench/hardware"
	"github.com/kafsim/kafsim/workloads/internal/traffic"
)

const (
	startTimeMax  = 5 * time.Minute
	stepsPerCheck = 1 << 12
	// dataBytesMax bounds what the simulated disks hold, and so the memory of a run.
	dataBytesMax = 1 << 30
)

// ErrBroken is the error of a run that panicked or failed an assertion.
var ErrBroken = errors.New("a fault in kafsim itself")

// run is one run in progress.
type run struct {
	traffic.Load
	profile  *hardware.Profile
	world    *sim.World
	network  *netsim.Network
	cluster  *node.Cluster
	operator *client.Host
	hosts    map[*sim.Machine]*host
	costs    codecCosts

	changed  sim.Signal
	unfenced int
	ready    int           // clients
	start    time.Duration // of the traffic; zero until then
	failure  error         // ends the run

	// sample begins anew when the window opens, but totals do not.
	sample traffic.Sample
	totals struct{ offered, plainBytes, acked, consumed int64 }
	read   map[event.Partition][]int64 // the next offset of each reading
}

// Run is a pure function of the load and the profile. Its error says why this load cannot be carried at all.
func Run(ctx context.Context, load traffic.Load, profile hardware.Profile) (_ traffic.Sample, err error) {
	r := &run{Load: load, profile: &profile, world: sim.NewWorld(load.Seed), hosts: map[*sim.Machine]*host{}, read: map[event.Partition][]int64{}}
	defer r.world.Close()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrBroken, cause)
		}
	}()
	if err := r.build(); err != nil {
		return traffic.Sample{}, err
	}
	done := false
	r.operator.Process.Go(func() {
		r.fail(r.direct())
		done = true
	})
	for !done && r.failure == nil {
		sim.Assert(r.world.Step(), "the operator waits only with a deadline")
		if r.world.Steps()%stepsPerCheck != 0 {
			continue
		}
		if r.fail(ctx.Err()); r.cluster.DataBytes() > dataBytesMax {
			r.fail(fmt.Errorf("the brokers would hold more than the %d GiB that a run may take", dataBytesMax>>30))
		}
	}
	return r.sample, r.failure
}

func (r *run) fail(err error) {
	if r.failure == nil {
		r.failure = err
	}
}

func latency(d hardware.Delay) sim.Latency {
	return sim.Latency{Base: time.Duration(d.Base), Jitter: time.Duration(d.Jitter), Tail: time.Duration(d.Tail)}
}

func (r *run) build() (err error) {
	s, links := r.Scenario, r.profile.Network
	r.network = netsim.New(r.world, netsim.Profile{
		Loopback: netsim.Datacenter().Loopback, WithinRack: latency(links.WithinRack), AcrossRacks: latency(links.AcrossRacks),
		Bandwidth: sim.Bandwidth(links.Bandwidth), AcrossRacksBandwidth: sim.Bandwidth(links.AcrossRacksBandwidth), BufferBytes: int(links.SocketBuffer),
	})
	r.network.Meter(r.meterFor)
	r.costs = r.codecCosts()
	r.cluster, err = node.NewCluster(r.world, r.network, node.Options{
		Brokers: s.Cluster.Brokers, Controllers: s.Cluster.Controllers, Dedicated: s.Cluster.Dedicated, Racks: s.Cluster.Racks,
		Config: r.brokerSettings(), Events: r.observe, Metered: true,
		Disk: disk.Profile{SyncLatency: latency(r.profile.Disk.Sync), Bandwidth: sim.Bandwidth(r.profile.Disk.Bandwidth), DirSync: true},
	})
	if err != nil {
		return err
	}
	for _, n := range r.cluster.Nodes() {
		r.addHost(n.Machine())
	}
	r.operator = r.startClient(r.world.NewMachine("operator", s.Stage().Racks[0]))
	r.cluster.Start()
	return nil
}

func (r *run) startClient(machine *sim.Machine) *client.Host {
	return &client.Host{Process: machine.Start("client"), Network: r.network, Bootstrap: r.cluster.Bootstrap()}
}

func (r *run) newAdmin() (*client.Admin, error) {
	return client.NewAdmin(r.operator, config.DefaultProducer().Client, startTimeMax)
}

func (r *run) observe(entry event.Entry) {
	switch e := entry.Event.(type) {
	case event.Appended:
		r.appended(r.hosts[r.cluster.Nodes()[entry.Node-1].Machine()], e)
	case event.BrokerUnfenced:
		r.unfenced++
		r.changed.Notify()
	}
}

func (r *run) direct() error {
	s, stage, process := r.Scenario, r.Scenario.Stage(), r.operator.Process
	if !process.Await(&r.changed, startTimeMax, func() bool { return r.unfenced >= s.Cluster.Brokers }) {
		return errors.New("the brokers did not come up")
	}
	admin, err := r.newAdmin()
	if err != nil {
		return err
	}
	if err := r.createTopics(admin); err != nil {
		return err
	}
	clients := stage.Clients[:s.Workload.Producers+s.Workload.Consumers]
	for i, name := range clients {
		machine := r.world.NewMachine(name, stage.Racks[i%len(stage.Racks)])
		a := newApplication(r, r.startClient(machine), r.addHost(machine))
		if i < s.Workload.Producers {
			a.Process.Go(func() { r.fail(a.produce(i)) })
		} else {
			a.Process.Go(func() { r.fail(a.consume(i - s.Workload.Producers)) })
		}
	}
	if !process.Await(&r.changed, process.Deadline(startTimeMax), func() bool { return r.ready == len(clients) }) {
		return fmt.Errorf("the first writes had no outcome within %v", startTimeMax)
	}
	process.Sleep(r.settlingTime())
	r.start = process.Now()
	r.changed.Notify()
	r.discardConsumed()
	r.measure()
	return nil
}
