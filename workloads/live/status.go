package live

import (
	"slices"

	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// Status is the cluster at one moment.
type Status struct {
	Nodes      []NodeStatus      `json:"nodes"`
	Controller int32             `json:"controller"`          // the latest elected, which may have died since
	ZooKeeper  bool              `json:"zookeeper,omitempty"` // the voters are its ensemble, and the controller is a broker
	Partitions []PartitionStatus `json:"partitions"`          // of the internal topics too
	Faults     []Effect          `json:"faults"`              // in effect
	Registries []RegistryStatus  `json:"registries,omitempty"`
	DataBytes  int64             `json:"data_bytes"`
	// DataBytesMax is where producers begin to get KAFKA_STORAGE_ERROR.
	DataBytesMax int64 `json:"data_bytes_max"`
}

// NodeStatus is one broker or controller.
type NodeStatus struct {
	ID      int32     `json:"id"`
	Address string    `json:"address,omitempty"` // of a broker
	Voter   bool      `json:"voter"`
	State   NodeState `json:"state"`
}

// RegistryStatus is one server of the schema registry.
type RegistryStatus struct {
	Machine string    `json:"machine"`
	URL     string    `json:"url"`
	Leader  bool      `json:"leader"` // it took over last, and may have died since
	State   NodeState `json:"state"`
}

// NodeState says whether a node runs.
type NodeState string

// The states of a node.
const (
	NodeUp       NodeState = "up"
	NodeStarting NodeState = "starting" // it runs, but the controller has yet to let it serve
	NodePaused   NodeState = "paused"
	NodeDown     NodeState = "down"
	NodeOff      NodeState = "off" // without power
)

// PartitionStatus is a partition as the controller has decided it. Brokers learn of it a moment later.
type PartitionStatus struct {
	Topic     string  `json:"topic"`
	Partition int32   `json:"partition"`
	Leader    int32   `json:"leader"` // or -1
	Replicas  []int32 `json:"replicas"`
	ISR       []int32 `json:"isr"`
}

// Status describes the cluster.
func (s *Server) Status() (Status, error) {
	return ask(s, func() (Status, error) {
		faults := s.run.Nemesis.InEffect()
		status := Status{
			Controller: s.run.Nemesis.Controller(), Partitions: []PartitionStatus{}, Faults: effectsOf(faults...),
			DataBytes: s.run.Cluster.DataBytes(), DataBytesMax: s.options.DataBytesMax, ZooKeeper: s.run.Cluster.UsesZooKeeper(),
		}
		for i, n := range s.run.Cluster.Nodes() {
			status.Nodes = append(status.Nodes, NodeStatus{ID: n.ID(), Voter: n.IsController(), State: s.stateOf(n, faults)})
			if n.IsBroker() {
				status.Nodes[i].Address = s.bootstrap[i]
			}
		}
		for i, address := range s.run.Registries() {
			server := RegistryStatus{address.Host, s.gateway.urls[i], address.Host == s.run.RegistryLeader(), NodeUp}
			if !s.run.RegistryRuns(i) {
				server.State = NodeDown
			} else if isPaused(address.Host, faults) {
				server.State = NodePaused
			}
			status.Registries = append(status.Registries, server)
		}
		for _, p := range s.run.Partitions() {
			status.Partitions = append(status.Partitions, PartitionStatus{
				p.Partition.Topic, p.Partition.Index, p.Leader, slices.Clone(p.Replicas), append([]int32{}, p.ISR...),
			})
		}
		return status, nil
	})
}

func (s *Server) stateOf(n *node.Node, faults []nemesis.Strike) NodeState {
	switch {
	case !n.Machine().Powered():
		return NodeOff
	case !n.Running():
		return NodeDown
	case isPaused(n.Machine().Name(), faults):
		return NodePaused
	case n.IsBroker() && !s.run.Nemesis.Serving(n.ID()):
		return NodeStarting
	default:
		return NodeUp
	}
}

func isPaused(machine string, faults []nemesis.Strike) bool {
	return slices.ContainsFunc(faults, func(f nemesis.Strike) bool {
		return f.Fault.Kind == nemesis.Pause && slices.Contains(f.Machines, machine)
	})
}
