// Package node runs Kafka on simulated machines: brokers, and KRaft controllers or
// a ZooKeeper ensemble, that know of each other only through the network, and
// of their own past only through their disks.
package node

import (
	"cmp"
	"encoding/base64"
	"errors"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/internal/security"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/auth"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/quorum"
	"github.com/kafsim/kafsim/node/internal/zkmode"
	"github.com/kafsim/kafsim/sim"
)

// The ports of a node's two listeners.
const (
	DataPort       = 9092 // clients and followers
	ControllerPort = 9093 // brokers and other controllers
)

// Options describe a cluster. Its machines are named node-1 and up, the
// brokers first, and the number is the node id.
type Options struct {
	// Prefix comes before each machine's name, to tell the clusters of a world apart.
	Prefix      string
	Brokers     int
	Controllers int
	// Dedicated puts the controllers on machines of their own. Otherwise the
	// first Controllers brokers are also the voters. If Config is in ZooKeeper
	// mode the voters are the ensemble, and must be dedicated.
	Dedicated bool
	Racks     int // nodes go to rack-1 and up in turn; zero means one
	Config    config.Broker
	Events    event.Sink // may be nil
	// Hosting, if set, prepares the brokers for clients outside the simulation.
	Hosting *Hosting
	// Disk is the hardware of every disk; zero means disk.SSD.
	Disk disk.Profile
	// Metered says that the network's meters charge for requests, so the nodes do not.
	Metered bool
}

// Hosting is what changes when a cluster serves real clients. Requests then
// cost no simulated CPU time, since they cost the real one.
type Hosting struct {
	// Advertised holds the address that each broker gives to clients.
	Advertised []netsim.Address
	// DataBytesMax bounds all data disks together. From there on producers get
	// KAFKA_STORAGE_ERROR, while replication and the coordinators go on.
	DataBytesMax int64
	// Security, if set, applies to the connections from the machine named Gateway.
	// Each of those must begin with the frame of a wire.Origin.
	Security *security.Settings
	Gateway  string
}

// Cluster is a set of nodes that form one Kafka cluster.
type Cluster struct {
	network    *netsim.Network
	options    Options
	id         string
	cost       wire.Cost
	nodes      []*Node
	voters     []quorum.Voter
	firstUsers []metadata.Credential
	decided    int64            // the metadata offset of the latest decision reported
	observer   *zkmode.Observer // reports the decisions in ZooKeeper mode
}

// NewCluster adds a cluster's machines to a world. No node runs until it is started.
func NewCluster(world *sim.World, network *netsim.Network, options Options) (*Cluster, error) {
	switch {
	case options.Brokers < 1 || options.Controllers < 1:
		return nil, errors.New("a cluster needs a broker and a controller")
	case !options.Dedicated && options.Controllers > options.Brokers:
		return nil, errors.New("there are more controllers than brokers, so they need machines of their own")
	case !options.Dedicated && options.Config.ZooKeeper.Enabled:
		return nil, errors.New("ZooKeeper's servers need machines of their own")
	case options.Config == config.Broker{}:
		return nil, errors.New("the cluster's Config is empty: start from config.DefaultBroker")
	case options.Hosting != nil && len(options.Hosting.Advertised) != options.Brokers:
		return nil, errors.New("each broker needs one advertised address")
	}
	id := world.Rand(options.Prefix + "cluster").UUID()
	c := &Cluster{
		network: network, options: options, id: base64.RawURLEncoding.EncodeToString(id[:]), decided: -1,
		cost: wire.Cost{PerMessage: 5 * time.Microsecond, PerKiB: 500 * time.Nanosecond},
	}
	if c.UsesZooKeeper() {
		c.observer = zkmode.NewObserver(&c.options.Config, func(id int32, e event.Event) { c.report(c.nodes[id-1], e) })
	}
	count := options.Brokers
	if options.Dedicated {
		count += options.Controllers
	}
	for i := range count {
		n := c.addNode(world, int32(i+1))
		n.isBroker = i < options.Brokers
		n.isController = !n.isBroker || !options.Dedicated && i < options.Controllers
		if n.isController {
			c.voters = append(c.voters, quorum.Voter{ID: n.id, Address: n.address(ControllerPort)})
		}
	}
	if options.Hosting != nil || options.Metered {
		c.cost = wire.Cost{}
	}
	if options.Hosting != nil {
		for i, public := range options.Hosting.Advertised {
			network.Alias(public, c.nodes[i].address(DataPort))
		}
	}
	if settings, _ := c.security(); settings != nil {
		c.firstUsers = auth.FirstUsers(settings, world.Rand(options.Prefix+"salts"))
	}
	return c, nil
}

func (c *Cluster) addNode(world *sim.World, id int32) *Node {
	rack := "rack-" + strconv.Itoa(int(id-1)%cmp.Or(c.options.Racks, 1)+1)
	machine := world.NewMachine(c.options.Prefix+"node-"+strconv.Itoa(int(id)), rack)
	c.network.Attach(machine)
	device := cmp.Or(c.options.Disk, disk.SSD())
	n := &Node{
		cluster: c, id: id, machine: machine,
		dataDisk: disk.New(machine, "data", device), metadataDisk: disk.New(machine, "metadata", device),
	}
	c.nodes = append(c.nodes, n)
	return n
}

// Start starts every node that is not running.
func (c *Cluster) Start() {
	for _, n := range c.nodes {
		n.Start()
	}
}

// Nodes lists the nodes in the order of their ids.
func (c *Cluster) Nodes() []*Node { return c.nodes }

// Bootstrap lists the brokers' addresses, for bootstrap.servers.
func (c *Cluster) Bootstrap() []netsim.Address {
	addresses := make([]netsim.Address, c.options.Brokers)
	for i := range addresses {
		addresses[i] = c.nodes[i].address(DataPort)
	}
	return addresses
}

// DataBytes is the size of all partitions, every replica counted.
func (c *Cluster) DataBytes() (bytes int64) {
	for _, n := range c.nodes {
		bytes += n.dataDisk.Used()
	}
	return bytes
}

func (c *Cluster) security() (settings *security.Settings, gateway string) {
	if hosting := c.options.Hosting; hosting != nil {
		return hosting.Security, hosting.Gateway
	}
	return nil, ""
}

func (c *Cluster) isFull() bool {
	return c.options.Hosting != nil && c.DataBytes() >= c.options.Hosting.DataBytesMax
}

func (c *Cluster) report(n *Node, e event.Event) {
	if c.options.Events != nil {
		c.options.Events(event.Entry{Time: n.machine.World().Now(), Node: n.id, Event: e})
	}
}

// reportDecision passes each decision on once, although every voter applies it.
func (c *Cluster) reportDecision(n *Node, offset int64, e event.Event) {
	if offset > c.decided {
		c.decided = offset
		c.report(n, e)
	}
}
