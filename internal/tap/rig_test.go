package tap_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/security"
	"github.com/kafsim/kafsim/internal/tap"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// rig is a tapped cluster in simulated time, without sockets.
type rig struct {
	*workloads.OpenRun
	t   *testing.T
	tap *tap.Tap
	// security may be changed between connections.
	security security.Settings
}

func newRig(t *testing.T, recordsMax int, sets ...string) *rig {
	sets = append(sets, "topic.partitions=1", "broker.offsets.topic.num.partitions=1", "broker.transaction.state.log.num.partitions=1")
	s, err := scenario.Load(scenario.Reference, scenario.Overrides{Sets: sets})
	require.NoError(t, err)
	r := &rig{t: t, security: security.Settings{Authorizer: true, SuperUsers: []string{"User:ANONYMOUS"}}}
	r.OpenRun, err = workloads.Open(s, workloads.OpenOptions{
		Network: netsim.Datacenter(), EventsMax: 1 << 20,
		Hosting: node.Hosting{
			DataBytesMax: 1 << 30, Security: &r.security,
			Advertised: []netsim.Address{{Host: "host", Port: 1}, {Host: "host", Port: 2}, {Host: "host", Port: 3}},
		},
		Events: func(entry event.Entry) {
			// With ZooKeeper, a broker that restarts exits until its old session has expired.
			if stopped, ok := entry.Event.(event.NodeStopped); ok && !strings.HasSuffix(stopped.Reason, "belongs to another session") {
				require.Empty(t, stopped.Reason, "a node halted")
			}
			r.tap.Observe(entry)
		},
	})
	require.NoError(t, err)
	t.Cleanup(r.World.Close)
	r.tap = tap.New(r.World, r.Cluster, recordsMax)
	require.NoError(t, r.Boot())
	r.Nemesis.Resume()
	return r
}

func (r *rig) createInternalTopics() {
	for kind := range int8(2) {
		r.connect(1).ask(&kmsg.FindCoordinatorRequest{Version: 1, CoordinatorType: kind})
	}
	r.World.RunFor(time.Second)
}

// leader connects to the leader of a topic's first partition.
func (r *rig) leader(topic string) *connection {
	for _, state := range r.Partitions() {
		if state.Partition.Topic == topic {
			return r.connect(state.Leader)
		}
	}
	r.t.Fatal("there is no topic", topic)
	return nil
}

func (r *rig) judge() workloads.Result {
	r.Settle()
	r.Perform(func(process *sim.Process) { r.tap.ReadAll(process, r.Network, r.Partitions, time.Minute) })
	return r.Judge(r.tap.Finish())
}

type connection struct {
	rig     *rig
	conn    *netsim.Conn
	relay   *wire.Relay
	watcher *tap.Connection
	// tamper, if set, changes each answer before the tap sees it, as a faulty broker would.
	tamper func(frame []byte) []byte
}

func (r *rig) connect(broker int32) *connection {
	conn := r.Network.Dial(r.Outside, r.Cluster.Bootstrap()[broker-1], func() {})
	r.World.RunFor(10 * time.Millisecond)
	relay := wire.NewRelay(conn)
	relay.Send(wire.Origin{Host: "127.0.0.1"}.Frame())
	return &connection{rig: r, conn: conn, relay: relay, watcher: r.tap.Watch(r.Cluster.Nodes()[broker-1])}
}

func encode(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("test")).AppendRequest(nil, request, 7)
}

func (c *connection) send(frame []byte) {
	sent, err := c.watcher.Screen(frame[4:])
	if err != nil {
		return
	}
	if sent != nil {
		sent()
	}
	c.relay.Send(frame)
}

// ask returns nil, and closes the connection, unless an answer comes soon.
func (c *connection) ask(request kmsg.Request) kmsg.Response {
	frame, world := encode(request), c.rig.World
	c.send(frame)
	for deadline := world.Deadline(200 * time.Millisecond); !c.conn.Readable() && world.Now() < deadline; {
		world.Step()
	}
	answer, _ := c.relay.Receive()
	if answer == nil {
		c.close()
		return nil
	}
	if c.tamper != nil {
		answer = c.tamper(answer)
	}
	c.watcher.Answered(answer)
	return wire.Request{Body: request}.ReadResponse(answer)
}

func (c *connection) close() {
	c.watcher.Closed()
	c.conn.Close()
}
