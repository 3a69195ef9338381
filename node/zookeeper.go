package node

import (
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/zkmode"
	"github.com/kafsim/kafsim/node/internal/zookeeper"
)

// ZooKeeperPort is where the servers of an ensemble take clients. They reach each other on ControllerPort.
const ZooKeeperPort = 2181

// UsesZooKeeper reports whether the cluster's voters are a ZooKeeper ensemble, and one of its brokers the controller.
func (c *Cluster) UsesZooKeeper() bool { return c.options.Config.ZooKeeper.Enabled }

// DeposeController has an operator delete /controller, from the machine of a running server
// of the ensemble. That happens in the background, and amid faults may fail. In KRaft mode it does nothing.
func (c *Cluster) DeposeController() {
	for _, n := range c.nodes {
		if c.UsesZooKeeper() && n.isController && n.Running() {
			zkmode.DeposeController(n.machine.Start("shell"), c.network, zookeeper.ClientOptions{
				Servers: c.ensemble(), SessionTimeout: c.options.Config.ZooKeeper.SessionTimeout, Emit: func(e event.Event) { c.report(n, e) },
			})
			return
		}
	}
}

func (c *Cluster) ensemble() (addresses []netsim.Address) {
	for _, voter := range c.voters {
		addresses = append(addresses, netsim.Address{Host: voter.Address.Host, Port: ZooKeeperPort})
	}
	return addresses
}

func (i *incarnation) startZooKeeper() *zookeeper.Server {
	n, c := i.node, i.node.cluster
	return zookeeper.Start(i.process, c.network, n.metadataDisk.Mount(i.process), zookeeper.Options{
		ID: n.id, Voters: c.voters, ClientPort: ZooKeeperPort, Config: c.options.Config, Cost: c.cost, Emit: i.emit, Halt: i.halt,
		Committed: func(change zookeeper.Change) { c.observer.Committed(n.id, change) },
	})
}

// connectZooKeeper gives the incarnation a link, whose session it must end last of all.
func (i *incarnation) connectZooKeeper(to control.Broker) control.Controller {
	n, c := i.node, i.node.cluster
	link := zkmode.Connect(i.process, c.network, zkmode.Options{
		BrokerID: n.id, Rack: n.machine.Rack(), Address: n.advertised(), ClusterID: c.id, FirstUsers: c.firstUsers,
		Ensemble: c.ensemble(), Config: c.options.Config, Emit: i.emit, Noted: c.observer.Noted,
	}, to)
	i.stopControl = link.Close
	return link
}
