package mirror

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/sim"
)

// Node is one MirrorMaker process: a Connect worker for each flow, in the group on its target.
type Node struct {
	process *sim.Process
	flows   []*Flow
	workers []*connect.Worker // by flow
}

// NodeOptions describe a Node.
type NodeOptions struct {
	// Name is the start of its clients' ids; without one, it is its machine's.
	Name string
	// Port is that of the first flow's worker, or else connect.DefaultPort. The others follow it.
	Port int
	// Targets is Kafka's --clusters: unless it is empty, only the flows to those clusters run here.
	Targets []string
	// Observe, if set, is as in connect.WorkerOptions.
	Observe func(flow *Flow, task connect.TaskID, run string) connect.Observer
}

// NewNode returns a node that does nothing until Run.
func (c *Config) NewNode(process *sim.Process, network *netsim.Network, options NodeOptions) (*Node, error) {
	n := &Node{process: process}
	for i, flow := range c.Flows {
		if len(options.Targets) > 0 && !slices.Contains(options.Targets, flow.Target) {
			continue
		}
		if len(c.clusters[flow.Source]) == 0 || len(c.clusters[flow.Target]) == 0 {
			return nil, fmt.Errorf("the flow %v lacks the addresses of a cluster", flow)
		}
		own := connect.WorkerOptions{
			Config: flow.Worker, Connectors: flow.connectors,
			Name: cmp.Or(options.Name, process.Machine().Name()) + "/" + flow.String(), Port: cmp.Or(options.Port, connect.DefaultPort) + i,
		}
		if options.Observe != nil {
			own.Observe = func(task connect.TaskID, run string) connect.Observer { return options.Observe(flow, task, run) }
		}
		worker, err := connect.NewWorker(&client.Host{Process: process, Network: network, Bootstrap: c.clusters[flow.Target]}, own)
		if err != nil {
			return nil, err
		}
		n.flows, n.workers = append(n.flows, flow), append(n.workers, worker)
	}
	return n, nil
}

// Worker returns that of a flow, or nil if the flow does not run here.
func (n *Node) Worker(flow *Flow) *connect.Worker {
	if i := slices.Index(n.flows, flow); i >= 0 {
		return n.workers[i]
	}
	return nil
}

// Stop has Run return once each worker has stopped. It does not block.
func (n *Node) Stop() {
	for _, worker := range n.workers {
		worker.Stop()
	}
}

// Run blocks the calling task until Stop, or until a worker fails.
func (n *Node) Run() error {
	var failures []error
	var ended sim.Signal
	for _, worker := range n.workers {
		n.process.Go(func() {
			err := worker.Run()
			failures = append(failures, err)
			n.Stop()
			ended.Notify()
		})
	}
	n.process.Await(&ended, sim.Never, func() bool { return len(failures) == len(n.workers) })
	return errors.Join(failures...)
}
