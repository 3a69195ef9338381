package registry_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/sim"
)

// site is a cluster, a registry's machines and an application.
type site struct {
	t        *testing.T
	world    *sim.World
	network  *netsim.Network
	cluster  *node.Cluster
	settings registry.Settings
	machines []*sim.Machine
	servers  []*server // the latest of each machine
	app      *client.Host
}

type server struct {
	*registry.Server
	process *sim.Process
	failure error
}

// visit runs a test as the application, once the servers have a leader.
func visit(t *testing.T, servers int, change func(*registry.Settings), test func(*site)) {
	world := sim.NewWorld(1)
	defer world.Close()
	s := &site{t: t, world: world, network: netsim.New(world, netsim.Datacenter()), settings: registry.DefaultSettings(), servers: make([]*server, servers)}
	broker := config.DefaultBroker()
	broker.Groups.TopicPartitions, broker.Transactions.TopicPartitions = 1, 1
	var err error
	s.cluster, err = node.NewCluster(world, s.network, node.Options{Brokers: 3, Controllers: 3, Config: broker})
	require.NoError(t, err)
	s.cluster.Start()
	world.RunFor(10 * time.Second)
	if change != nil {
		change(&s.settings)
	}
	for i := range servers {
		s.machines = append(s.machines, world.NewMachine("registry-"+strconv.Itoa(i+1), "rack-1"))
		s.start(i)
	}
	s.app = s.hostOn(world.NewMachine("app", "rack-1"))
	done := false
	s.app.Process.Go(func() {
		s.sleep(10 * time.Second)
		test(s)
		done = true
	})
	for !done {
		require.True(t, world.Step() && world.Now() < 3*time.Hour, "the test hangs")
	}
}

func (s *site) hostOn(machine *sim.Machine) *client.Host {
	return &client.Host{Process: machine.Start("main"), Network: s.network, Bootstrap: s.cluster.Bootstrap()}
}

func (s *site) start(machine int) {
	host := s.hostOn(s.machines[machine])
	started := &server{Server: must(registry.NewServer(host, s.settings)), process: host.Process}
	s.servers[machine] = started
	host.Process.Go(func() {
		started.failure = started.Run()
		host.Process.Kill()
	})
}

func (s *site) sleep(d time.Duration) { s.app.Process.Sleep(d) }

// client calls these servers, or all.
func (s *site) client(servers ...*server) *registry.Client {
	if len(servers) == 0 {
		servers = s.servers
	}
	var addresses []netsim.Address
	for _, server := range servers {
		addresses = append(addresses, server.Address())
	}
	return registry.NewClient(s.app, addresses, time.Minute)
}

func (s *site) roles() (leader *server, followers []*server) {
	for _, server := range s.servers {
		if server.Leading() && server.process.Alive() {
			require.Nil(s.t, leader, "two servers lead")
			leader = server
		} else {
			followers = append(followers, server)
		}
	}
	require.NotNil(s.t, leader, "no server leads")
	return leader, followers
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// named returns a schema unlike that of any other name.
func named(name string) registry.Schema {
	return registry.Schema{Text: `{"type":"record","name":"` + name + `","fields":[]}`}
}
