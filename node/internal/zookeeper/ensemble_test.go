package zookeeper_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/quorum"
	zk "github.com/kafsim/kafsim/node/internal/zookeeper"
	"github.com/kafsim/kafsim/sim"
)

const sessionTimeout = 6 * time.Second

type ensemble struct {
	t        *testing.T
	world    *sim.World
	network  *netsim.Network
	machines []*sim.Machine
	disks    []*disk.Disk
	voters   []quorum.Voter
	leader   int
	changes  map[int64]zk.Change // by zxid
}

func newEnsemble(t *testing.T, seed uint64) *ensemble {
	e := &ensemble{t: t, world: sim.NewWorld(seed), changes: map[int64]zk.Change{}}
	e.network = netsim.New(e.world, netsim.Datacenter())
	for id := range int32(3) {
		machine := e.world.NewMachine(fmt.Sprint("server-", id), "")
		e.machines, e.disks = append(e.machines, machine), append(e.disks, disk.New(machine, "log", disk.SSD()))
		e.voters = append(e.voters, quorum.Voter{ID: id, Address: netsim.Address{Host: machine.Name(), Port: 2888}})
	}
	for id := range e.machines {
		e.start(id)
	}
	return e
}

func (e *ensemble) start(id int) {
	e.machines[id].PowerOn()
	process, settings := e.machines[id].Start("zookeeper"), config.DefaultBroker()
	settings.SnapshotBytesMax = 2000
	zk.Start(process, e.network, e.disks[id].Mount(process), zk.Options{
		ID: int32(id), Voters: e.voters, ClientPort: 2181, Config: settings,
		Emit: func(event.Event) { e.leader = id },
		Halt: func(reason string) { e.t.Error(reason) },
		Committed: func(c zk.Change) {
			if earlier, seen := e.changes[c.Zxid]; seen {
				require.Equal(e.t, earlier, c, "servers apply the same changes")
			}
			e.changes[c.Zxid] = c
		},
	})
}

type client struct {
	*zk.Client
	*ensemble
	process  *sim.Process
	expiries int
}

// connect gives the client only the servers named, or else all.
func (e *ensemble) connect(name string, servers ...int) *client {
	c := &client{ensemble: e, process: e.world.NewMachine(name, "").Start("client")}
	options := zk.ClientOptions{SessionTimeout: sessionTimeout, Emit: func(event.Event) {}, Expired: func() { c.expiries++ }}
	for id, machine := range e.machines {
		if len(servers) == 0 || slices.Contains(servers, id) {
			options.Servers = append(options.Servers, netsim.Address{Host: machine.Name(), Port: 2181})
		}
	}
	c.Client = zk.Dial(c.process, e.network, options)
	c.get("/")
	return c
}

func await[T any](e *ensemble, ask func(done func(T))) (result T) {
	answered, deadline := false, e.world.Deadline(time.Minute)
	ask(func(value T) { result, answered = value, true })
	for !answered {
		require.True(e.t, e.world.Step() && e.world.Now() < deadline, "no answer")
	}
	return result
}

func (c *client) write(operations ...zk.Operation) zk.Outcome {
	return await(c.ensemble, func(done func(zk.Outcome)) { c.Write(operations, done) })
}

func (c *client) get(path string) zk.Znode {
	return await(c.ensemble, func(done func(zk.Znode)) { c.Get(path, done) })
}

func (e *ensemble) cut(machine *sim.Machine, from ...*sim.Machine) (heal func()) {
	route := netsim.Route{From: []*sim.Machine{machine}, To: from}
	return e.network.Partition(route, route.Reverse())
}

func TestAWriteIsConditionalAndAllOrNothing(t *testing.T) {
	c := newEnsemble(t, 1).connect("client")
	require.Zero(t, c.write(zk.Create("/a", []byte("0")), zk.Create("/a/b", nil), zk.Set("/a", []byte("1"), 0), zk.CreateEphemeral("/e", nil)))
	before := c.get("/a")
	assert.Equal(t, "1", string(before.Data))
	assert.EqualValues(t, 1, before.Version)
	for code, last := range map[zk.Code]zk.Operation{
		zk.BadVersion: zk.Check("/a", 1), zk.NodeExists: zk.Create("/a/c", nil), zk.NotEmpty: zk.Delete("/a"),
		zk.NoNode: zk.Create("/a/b/c", nil), zk.Childless: zk.Create("/e/f", nil),
	} {
		outcome := c.write(zk.Set("/a", []byte("2"), 1), zk.Delete("/a/b"), zk.Create("/a/c", nil), last, zk.Create("/z", nil))
		assert.Equal(t, zk.Outcome{Code: code, Refused: 3}, outcome)
		assert.Equal(t, before, c.get("/a"))
		assert.Equal(t, []string{"b"}, await(c.ensemble, func(done func([]string)) { c.Children("/a", nil, done) }))
	}
}

func TestAnEphemeralNodeLivesAsLongAsItsSession(t *testing.T) {
	e := newEnsemble(t, 1)
	owner, watcher := e.connect("owner"), e.connect("watcher")
	var seen []bool
	watcher.Follow("/lock", func(node zk.Znode) { seen = append(seen, node.Exists) })
	watcher.get("/")
	require.Zero(t, owner.write(zk.CreateEphemeral("/lock", nil)))

	first := e.leader
	e.machines[first].PowerOff()
	e.world.RunFor(10 * sessionTimeout)
	require.NotEqual(t, first, e.leader)
	assert.Equal(t, []bool{false, true}, seen, "pings keep it through an election")

	owner.process.Pause()
	e.world.RunFor(sessionTimeout * 2 / 3)
	assert.Len(t, seen, 2)
	e.world.RunFor(sessionTimeout / 2)
	assert.Equal(t, []bool{false, true, false}, seen)

	owner.process.Resume()
	assert.Equal(t, zk.SessionExpired, owner.write(zk.Create("/late", nil)).Code)
	assert.Equal(t, 1, owner.expiries)
	assert.False(t, owner.get("/late").Exists)

	require.Zero(t, owner.write(zk.CreateEphemeral("/lock", nil)), "it has begun a new session")
	e.world.RunFor(time.Second)
	owner.Close(owner.process.Kill)
	e.world.RunFor(100 * time.Millisecond)
	assert.Equal(t, []bool{false, true, false, true, false}, seen, "closing needs no timeout")
	assert.Zero(t, watcher.expiries)
}

func TestAWatchReportsWhatHappenedWhileItsClientWasAway(t *testing.T) {
	e := newEnsemble(t, 1)
	writer, watcher := e.connect("writer"), e.connect("watcher")
	require.Zero(t, writer.write(zk.Create("/changes", nil), zk.Create("/stays", nil), zk.Create("/goes", nil)))
	readings := map[string]int{}
	watcher.Sync()
	for _, path := range []string{"/changes", "/stays", "/goes", "/comes"} {
		watcher.Follow(path, func(zk.Znode) { readings[path]++ })
	}
	watcher.Children("/", func() { readings["/"]++ }, func([]string) {})
	watcher.get("/")

	e.network.Sever(netsim.Route{From: []*sim.Machine{watcher.process.Machine()}, To: e.machines})
	require.Zero(t, writer.write(zk.Set("/changes", nil, 0), zk.Delete("/goes"), zk.Create("/comes", nil)))
	e.world.RunFor(sessionTimeout)
	assert.Equal(t, map[string]int{"/changes": 2, "/stays": 1, "/goes": 2, "/comes": 2, "/": 1}, readings)
	assert.Zero(t, watcher.expiries)
}

func TestAReadMayBeStaleUnlessItFollowsASync(t *testing.T) {
	e := newEnsemble(t, 1)
	e.world.RunFor(5 * time.Second)
	follower := (e.leader + 1) % 3
	writer, reader := e.connect("writer", e.leader), e.connect("reader", follower)
	release := e.network.Clog(netsim.Route{From: []*sim.Machine{e.machines[e.leader]}, To: []*sim.Machine{e.machines[follower]}})
	require.Zero(t, writer.write(zk.Create("/a", nil)))
	assert.False(t, reader.get("/a").Exists)
	e.world.After(time.Second, release)
	reader.Sync()
	assert.True(t, reader.get("/a").Exists)
}

func TestAMinorityServesNobody(t *testing.T) {
	e := newEnsemble(t, 1)
	e.world.RunFor(5 * time.Second)
	c, answered := e.connect("client", e.leader), false
	heal := e.cut(e.machines[e.leader], e.machines...)
	c.Write([]zk.Operation{zk.Create("/a", nil)}, func(zk.Outcome) { answered = true })
	e.world.RunFor(5 * sessionTimeout)
	assert.False(t, answered)
	assert.Zero(t, c.expiries, "it cannot know")
	heal()
	assert.False(t, c.get("/a").Exists)
	assert.True(t, answered)
	assert.Equal(t, 1, c.expiries)
}

func TestNoIncrementIsLostOrDoubledAmidFaults(t *testing.T) {
	for seed := range uint64(8) {
		e := newEnsemble(t, seed)
		clients := []*client{e.connect("a"), e.connect("b"), e.connect("c")}
		require.Zero(t, clients[0].write(zk.Create("/count", []byte("0"))))
		won, unknown, end := map[int32]bool{}, 0, e.world.Deadline(time.Minute)
		for _, c := range clients {
			var increment func()
			increment = func() {
				c.Get("/count", func(node zk.Znode) {
					count, _ := strconv.Atoi(string(node.Data))
					c.Write([]zk.Operation{zk.Set("/count", []byte(strconv.Itoa(count+1)), node.Version)}, func(outcome zk.Outcome) {
						if outcome.Code == zk.OK {
							require.False(t, won[node.Version], "two writes replaced one version")
							won[node.Version] = true
						} else if outcome.Retried || outcome.Code == zk.SessionExpired {
							unknown++
						}
						if e.world.Now() < end {
							c.process.After(200*time.Millisecond, increment)
						}
					})
				})
			}
			c.Sync()
			increment()
		}
		for random := e.world.Rand("faults"); e.world.Now() < end; e.world.RunFor(random.Between(0, 4*time.Second)) {
			victim, span := sim.Pick(random, []int{e.leader, random.Int(3)}), random.Between(0, 5*time.Second)
			heal := func() { e.start(victim) }
			if random.Percent(50) {
				e.machines[victim].PowerOff()
			} else {
				heal = e.cut(e.machines[victim], append(slices.Clone(e.machines), sim.Pick(random, clients).process.Machine())...)
			}
			e.world.RunFor(span)
			heal()
		}
		e.world.RunFor(20 * time.Second)
		final := e.connect("last").get("/count")
		require.Equal(t, strconv.Itoa(int(final.Version)), string(final.Data))
		require.Greater(t, len(won), 50)
		require.GreaterOrEqual(t, int(final.Version), len(won))
		require.LessOrEqual(t, int(final.Version), len(won)+unknown)
	}
}
