package client_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

const groupID = "billing"

// shop is three real brokers, each in a rack of its own, with a topic of four
// partitions, and the members of a group that reads it.
type shop struct {
	*fake
	*client.Admin
	nodes    []*node.Node
	events   []event.Event
	protocol config.GroupProtocol
	machines int
	sent     int
}

// underBothProtocols runs a program once for each value of group.protocol.
func underBothProtocols(t *testing.T, program func(t *testing.T, s *shop), changes ...func(*config.Broker)) {
	for protocol, name := range []string{"classic", "consumer"} {
		t.Run(name, func(t *testing.T) {
			openShop(t, config.GroupProtocol(protocol), func(s *shop) { program(t, s) }, changes...)
		})
	}
}

func openShop(t *testing.T, protocol config.GroupProtocol, program func(s *shop), changes ...func(*config.Broker)) {
	world, settings, s := sim.NewWorld(1), config.DefaultBroker(), &shop{protocol: protocol}
	settings.Groups.TopicPartitions = 2
	for _, change := range changes {
		change(&settings)
	}
	network := netsim.New(world, netsim.Datacenter())
	cluster, err := node.NewCluster(world, network, node.Options{
		Brokers: 3, Controllers: 3, Racks: 3, Config: settings, Events: func(e event.Entry) { s.events = append(s.events, e.Event) },
	})
	require.NoError(t, err)
	cluster.Start()
	host := &client.Host{Process: world.NewMachine("app", "a").Start("app"), Network: network, Bootstrap: cluster.Bootstrap()}
	s.fake, s.nodes = &fake{t: t, world: world, network: network, host: host, logs: make([]*fakeLog, 4)}, cluster.Nodes()
	s.run(func() {
		s.sleep(15 * time.Second)
		s.Admin, err = client.NewAdmin(host, config.DefaultProducer().Client, time.Minute)
		require.NoError(t, err)
		s.create(topic, 4)
		program(s)
	})
}

func (s *shop) create(name string, partitions int32) {
	require.NoError(s.t, s.CreateTopics(client.NewTopic{Name: name, Partitions: partitions, ReplicationFactor: 3}))
}

// sell writes one new value to each of the partitions, and returns the values.
func (s *shop) sell(indexes ...int32) (values []string) {
	p := s.producer()
	defer func() { require.NoError(s.t, p.Close(time.Minute)) }()
	for _, index := range indexes {
		s.sent++
		values = append(values, strconv.Itoa(s.sent))
		p.place(to(index, strconv.Itoa(s.sent)))
	}
	return values
}

// until waits for a condition, for two minutes at most.
func (s *shop) until(what string, holds func() bool) {
	for deadline := s.world.Now() + 2*time.Minute; !holds(); s.sleep(50 * time.Millisecond) {
		require.Less(s.t, s.world.Now(), deadline, "waited in vain until %s", what)
	}
}

// share waits until the members have that many partitions each, in any order, and no two have the same.
func (s *shop) share(members []*member, counts ...int) {
	s.until(fmt.Sprint("the members had ", counts, " partitions"), func() bool {
		var have []int
		owners, total := map[client.Partition]bool{}, 0
		for _, m := range members {
			have, total = append(have, len(m.Assignment())), total+len(m.Assignment())
			for _, partition := range m.Assignment() {
				owners[partition] = true
			}
		}
		slices.Sort(have)
		return slices.Equal(have, counts) && len(owners) == total
	})
}

// committed lists the group's offsets in the four partitions.
func (s *shop) committed() (offsets []int64) {
	settings := config.DefaultConsumer()
	settings.GroupID, settings.AutoCommit = groupID, false
	c, err := client.NewConsumer(s.host, settings)
	require.NoError(s.t, err)
	defer c.Close()
	found, err := c.Committed(orders(0), orders(1), orders(2), orders(3))
	require.NoError(s.t, err)
	for _, offset := range found {
		offsets = append(offsets, offset.Offset)
	}
	return offsets
}

// member is a consumer in a process of its own, which polls whenever it is not told to do something else.
type member struct {
	*client.Consumer
	shop    *shop
	process *sim.Process
	errand  func()
	idle    bool // it does not poll

	values []string
	errors []error
	heard  []string // by its listener
}

// join starts a member that is subscribed to the topic, starts at the earliest offset and commits only when told to.
func (s *shop) join(changes ...func(*config.Consumer)) *member {
	settings := config.DefaultConsumer()
	settings.GroupID, settings.GroupProtocol, settings.OffsetReset, settings.AutoCommit = groupID, s.protocol, config.ResetEarliest, false
	for _, change := range changes {
		change(&settings)
	}
	s.machines++
	m := &member{shop: s, process: s.world.NewMachine("member-"+strconv.Itoa(s.machines), "a").Start("member")}
	var err error
	m.Consumer, err = client.NewConsumer(&client.Host{Process: m.process, Network: s.network, Bootstrap: s.host.Bootstrap}, settings)
	require.NoError(s.t, err)
	m.OnRebalance(client.RebalanceListener{Assigned: m.hear("assigned"), Revoked: m.hear("revoked"), Lost: m.hear("lost")})
	require.NoError(s.t, m.Subscribe(topic))
	m.process.Go(m.work)
	return m
}

func (m *member) hear(news string) func([]client.Partition) {
	return func(partitions []client.Partition) {
		if len(partitions) > 0 {
			m.heard = append(m.heard, fmt.Sprint(news, " ", len(partitions)))
		}
	}
}

func (m *member) work() {
	for {
		switch {
		case m.errand != nil:
			m.errand()
			m.errand = nil
		case m.idle:
			m.process.Sleep(100 * time.Millisecond)
		default:
			records, err := m.Poll(200 * time.Millisecond)
			if err != nil {
				m.errors, m.idle = append(m.errors, err), true
			}
			for _, r := range records {
				m.values = append(m.values, string(r.Value))
			}
		}
	}
}

// do has the member make a call between two polls, and returns its error.
func (m *member) do(call func() error) (err error) {
	m.errand = func() { err = call() }
	m.shop.until("the member had made the call", func() bool { return m.errand == nil })
	return err
}

func (m *member) commit() error { return m.do(func() error { return m.CommitSync() }) }

func (m *member) leave() {
	require.NoError(m.shop.t, m.do(func() error {
		m.idle = true
		return m.CloseWithin(time.Minute)
	}))
}

// reads waits until the member has read as many values as wanted, and requires that they are those.
func (m *member) reads(want ...string) {
	m.shop.until(fmt.Sprint("the member had read ", want), func() bool { return len(m.values) >= len(want) })
	require.ElementsMatch(m.shop.t, want, m.values)
	m.values = nil
}

// fails waits until a poll has failed, and requires the cause.
func (m *member) fails(cause error) {
	m.shop.until("a poll had failed", func() bool { return len(m.errors) > 0 })
	require.ErrorIs(m.shop.t, m.errors[0], cause)
}
