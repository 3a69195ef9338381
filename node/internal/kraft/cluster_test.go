package kraft_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/controller"
	"github.com/kafsim/kafsim/node/internal/kraft"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/quorum"
	"github.com/kafsim/kafsim/sim"
)

// cluster is machines that each run a voter and a broker without logs.
type cluster struct {
	t        require.TestingT
	world    *sim.World
	network  *netsim.Network
	settings config.Broker
	voters   []quorum.Voter
	nodes    []*node

	decided  map[int64]event.Event // by offset
	terms    map[int64]int32       // who led each
	versions map[string]event.PartitionChanged
	halts    []string
}

// node knows partitions only through deltas, as a real broker does.
type node struct {
	*cluster
	id      int32
	machine *sim.Machine
	disk    *disk.Disk

	process    *sim.Process
	controller *controller.Controller
	link       control.Controller
	known      map[string][]metadata.Partition
	serving    bool
}

func newCluster(t require.TestingT, seed uint64, size int32, settings config.Broker) *cluster {
	c := &cluster{
		t: t, world: sim.NewWorld(seed), settings: settings,
		decided: map[int64]event.Event{}, terms: map[int64]int32{}, versions: map[string]event.PartitionChanged{},
	}
	c.network = netsim.New(c.world, netsim.Datacenter())
	for id := range size {
		machine := c.world.NewMachine(fmt.Sprint("node-", id), fmt.Sprint("rack-", id))
		c.voters = append(c.voters, quorum.Voter{ID: id, Address: netsim.Address{Host: machine.Name(), Port: 9093}})
		c.nodes = append(c.nodes, &node{cluster: c, id: id, machine: machine, disk: disk.New(machine, "metadata", disk.SSD())})
	}
	for _, n := range c.nodes {
		n.start(metadata.NoBrokerEpoch)
	}
	return c
}

func (n *node) start(previousEpoch int64) {
	n.process, n.known, n.serving = n.machine.Start("kafka"), nil, false
	n.controller = controller.Start(n.process, n.network, n.disk.Mount(n.process), controller.Options{
		ID: n.id, ClusterID: "c", Voters: n.voters, Config: n.settings, Emit: n.elected, Decided: n.decide, Halt: n.Halt,
	})
	n.link = kraft.Connect(n.process, n.network, kraft.Options{
		BrokerID: n.id, Rack: n.machine.Rack(), Address: netsim.Address{Host: n.machine.Name(), Port: 9092},
		ClusterID: "c", PreviousBrokerEpoch: previousEpoch, Voters: n.voters, Config: n.settings,
	}, n)
}

func (n *node) elected(e event.Event) {
	term := e.(event.ControllerElected).Term
	require.NotContains(n.t, n.terms, term, "a term has one leader")
	n.terms[term] = n.id
}

func (c *cluster) decide(offset int64, e event.Event) {
	if earlier, seen := c.decided[offset]; seen {
		require.Equal(c.t, earlier, e, "voters apply the same records")
		return
	}
	c.decided[offset] = e
	if change, ok := e.(event.PartitionChanged); ok {
		key := fmt.Sprint(change.Partition, "@", change.PartitionEpoch)
		require.NotContains(c.t, c.versions, key, "a partition epoch is decided once")
		c.versions[key] = change
	}
}

func (n *node) Recover(done func()) {
	require.Nil(n.t, n.known)
	image := n.link.Image()
	require.Equal(n.t, n.link.BrokerEpoch(), image.Broker(n.id).Epoch)
	n.known = partitionsOf(image)
	offset := image.NextOffset
	n.process.After(100*time.Millisecond, func() {
		require.Equal(n.t, offset, image.NextOffset, "the image stands still")
		done()
	})
}

func (n *node) MetadataChanged(delta *metadata.Delta) {
	for _, topic := range delta.Deleted {
		delete(n.known, topic.Name)
	}
	for _, changed := range delta.Partitions {
		name, state := changed.Topic.Name, *changed.State()
		decided, found := n.versions[fmt.Sprintf("%s-%d@%d", name, changed.Index, state.PartitionEpoch)]
		require.True(n.t, found && decided.Leader == state.Leader, "brokers see only what has been reported as decided")
		if int(changed.Index) == len(n.known[name]) {
			n.known[name] = append(n.known[name], state)
		}
		n.known[name][changed.Index] = state
	}
}

func (n *node) Unfenced() {
	require.False(n.t, n.serving)
	n.serving = true
}

func (n *node) Halt(reason string) {
	n.halts = append(n.halts, reason)
	n.process.Kill()
}

func partitionsOf(image *metadata.Image) map[string][]metadata.Partition {
	partitions := map[string][]metadata.Partition{}
	for _, topic := range image.Topics() {
		partitions[topic.Name] = slices.Clone(topic.Partitions)
	}
	return partitions
}

// await runs until the condition holds, and returns how long that took.
func (c *cluster) await(what string, holds func() bool) time.Duration {
	start := c.world.Now()
	for !holds() {
		require.True(c.t, c.world.Step() && c.world.Now() < start+3*time.Minute, "waiting for %s; halts: %q", what, c.halts)
	}
	return c.world.Now() - start
}

func (c *cluster) awaitService() *cluster {
	c.await("service", func() bool { return !slices.ContainsFunc(c.nodes, func(n *node) bool { return !n.serving }) })
	return c
}

// active waits for an active controller other than those given.
func (c *cluster) active(others ...*node) (found *node) {
	c.await("a controller", func() bool {
		for _, n := range c.nodes {
			if n.controller.Active() && !slices.Contains(others, n) {
				found = n
			}
		}
		return found != nil
	})
	return found
}

func (n *node) next() *node { return n.nodes[int(n.id+1)%len(n.nodes)] }

// outward is the route from the node to all others.
func (n *node) outward() netsim.Route {
	route := netsim.Route{From: []*sim.Machine{n.machine}}
	for _, other := range n.nodes {
		route.To = append(route.To, other.machine)
	}
	return route
}

func (n *node) isolate() (heal func()) {
	return n.network.Partition(n.outward(), n.outward().Reverse())
}

func (n *node) create(name string, created func()) {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 3, ReplicationFactor: int16(min(3, len(n.nodes)))}
	n.link.Forward(&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}}, func(response kmsg.Response, err error) {
		if err == nil && response.(*kmsg.CreateTopicsResponse).Topics[0].ErrorCode == 0 {
			created()
		}
	})
}

func (n *node) mustCreate(name string) {
	created := false
	n.create(name, func() { created = true })
	n.await("topic "+name, func() bool { return created && n.known[name] != nil })
}

// lastDecided is the latest event of a type.
func lastDecided[E event.Event](c *cluster) (last E) {
	for _, offset := range slices.Sorted(maps.Keys(c.decided)) {
		if e, ok := c.decided[offset].(E); ok {
			last = e
		}
	}
	return last
}

// requireAgreement checks that all brokers are in service and know the same.
func (c *cluster) requireAgreement() {
	for _, n := range c.nodes {
		image := n.link.Image()
		require.True(c.t, image.Broker(n.id).Active())
		require.Equal(c.t, c.nodes[0].link.Image().Snapshot(), image.Snapshot())
		require.Equal(c.t, partitionsOf(image), n.known, "deltas add up to the image")
	}
}
