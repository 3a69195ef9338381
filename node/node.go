package node

import (
	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/broker"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/controller"
	"github.com/kafsim/kafsim/node/internal/kraft"
	"github.com/kafsim/kafsim/sim"
)

// Node is a machine that runs a broker, a controller, both in one process, or a server of ZooKeeper.
type Node struct {
	cluster      *Cluster
	id           int32
	isBroker     bool
	isController bool
	machine      *sim.Machine
	dataDisk     *disk.Disk
	metadataDisk *disk.Disk
	running      *incarnation
}

// incarnation is one run of a node's process.
type incarnation struct {
	node        *Node
	process     *sim.Process
	broker      *broker.Broker
	stopControl func(done func()) // ends its controller, its ZooKeeper server or its session with one; may be nil
	stopping    bool
	outcome     event.NodeStopped
}

// ID is the node's node.id.
func (n *Node) ID() int32 { return n.id }

// IsBroker reports whether the node has the broker role.
func (n *Node) IsBroker() bool { return n.isBroker }

// IsController reports whether the node is a voter of the metadata quorum, or a server of the ZooKeeper ensemble.
func (n *Node) IsController() bool { return n.isController }

// Machine is the node's machine, which can be paused or lose power.
func (n *Node) Machine() *sim.Machine { return n.machine }

// DataDisk holds the partitions.
func (n *Node) DataDisk() *disk.Disk { return n.dataDisk }

// MetadataDisk holds a controller's metadata log.
func (n *Node) MetadataDisk() *disk.Disk { return n.metadataDisk }

// Running reports whether the node's process lives, even if it is shutting down.
func (n *Node) Running() bool { return n.running != nil }

// Start begins the node's process, which builds its state from its disks. It
// does nothing if the node runs already or has no power. A node that halts
// itself, as on a disk error, stays down until it is started again.
func (n *Node) Start() {
	if n.running != nil || !n.machine.Powered() {
		return
	}
	i := &incarnation{node: n, process: n.machine.Start("kafka")}
	n.running = i
	i.process.OnExit(func() {
		n.running = nil
		n.cluster.report(n, i.outcome)
	})
	i.emit(event.NodeStarted{})
	i.process.After(0, i.boot) // which waits while the machine is paused
}

// Stop begins a graceful shutdown. The process ends when it has handed over
// its leaderships and synced its logs.
func (n *Node) Stop() {
	if i := n.running; i != nil && !i.stopping {
		i.stopping = true
		i.process.After(0, i.stopBroker)
	}
}

// Crash kills the process at once. What it wrote stays in the page cache.
func (n *Node) Crash() {
	if n.running != nil {
		n.running.process.Kill()
	}
}

// Topic finds a topic in the broker's current view, by its name or, if that is empty, by its id.
func (n *Node) Topic(name string, id [16]byte) (Topic, bool) {
	if n.running == nil || n.running.broker == nil {
		return Topic{}, false
	}
	topic := n.running.broker.Topic(name, id)
	if topic == nil {
		return Topic{}, false
	}
	return Topic{topic.Name, topic.ID, len(topic.Partitions), topic.Settings(&n.cluster.options.Config.Topic)}, true
}

// Topic is a topic as one broker knows it.
type Topic struct {
	Name       string
	ID         [16]byte
	Partitions int
	Settings   config.Topic
}

func (n *Node) advertised() netsim.Address {
	if hosting := n.cluster.options.Hosting; hosting != nil {
		return hosting.Advertised[n.id-1]
	}
	return n.address(DataPort)
}

func (n *Node) address(port int) netsim.Address {
	return netsim.Address{Host: n.machine.Name(), Port: port}
}

func (i *incarnation) boot() {
	n, c := i.node, i.node.cluster
	security, gateway := c.security()
	if n.isController && c.UsesZooKeeper() {
		i.stopControl = i.startZooKeeper().Stop
	} else if n.isController {
		i.stopControl = controller.Start(i.process, c.network, n.metadataDisk.Mount(i.process), controller.Options{
			ID: n.id, ClusterID: c.id, Voters: c.voters, Config: c.options.Config, Cost: c.cost,
			Hosted: security != nil, FirstUsers: c.firstUsers, Emit: i.emit, Halt: i.halt,
			Decided: func(offset int64, e event.Event) { c.reportDecision(n, offset, e) },
		}).Stop
	}
	if n.isBroker && i.process.Alive() {
		i.broker = broker.Start(i.process, c.network, n.dataDisk.Mount(i.process), broker.Options{
			ID: n.id, Port: DataPort, Config: c.options.Config, Cost: c.cost,
			Connect: i.connect, Emit: i.emit, Halt: i.halt, Full: c.isFull,
		})
		if i.broker != nil && security != nil {
			i.broker.Secure(security, gateway)
		}
	}
}

func (i *incarnation) connect(previousEpoch int64, to control.Broker) control.Controller {
	n, c := i.node, i.node.cluster
	if c.UsesZooKeeper() {
		return i.connectZooKeeper(to)
	}
	return kraft.Connect(i.process, c.network, kraft.Options{
		BrokerID: n.id, Rack: n.machine.Rack(), Address: n.advertised(), ClusterID: c.id,
		PreviousBrokerEpoch: previousEpoch, Voters: c.voters, Config: c.options.Config,
	}, to)
}

func (i *incarnation) emit(e event.Event) {
	if i.process.Alive() {
		i.node.cluster.report(i.node, e)
	}
}

func (i *incarnation) halt(reason string) {
	i.outcome.Reason = reason
	i.process.Kill()
}

func (i *incarnation) stopBroker() {
	if i.broker == nil {
		i.stopController()
		return
	}
	i.broker.Shutdown(i.stopController)
}

func (i *incarnation) stopController() {
	exit := func() {
		i.outcome.Clean = true
		i.process.Kill()
	}
	if i.stopControl == nil {
		exit()
		return
	}
	i.stopControl(exit)
}
