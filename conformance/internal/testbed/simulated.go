package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"time"

	"github.com/kafsim/kafsim/conformance/internal/script"
	"github.com/kafsim/kafsim/internal/security"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const host = "127.0.0.1"

// settleTime is ample for a decision to reach every broker.
const settleTime = 100 * time.Millisecond

// Simulated is kafsim's cluster in simulated time, which passes only while a script waits. It is not safe for concurrent use.
type Simulated struct {
	setup Setup
	run   *workloads.OpenRun
	ports []int32
}

// Simulate returns a cluster that is ready. The caller must Close it.
func Simulate(setup Setup, seed uint64) (*Simulated, error) {
	s := &Simulated{setup: setup}
	sets := []string{fmt.Sprint("cluster.brokers=", setup.Brokers), "broker.min.insync.replicas=1", "topic.replication.factor=1"}
	settings := setup.settings()
	if setup.Secured {
		settings["listeners"] = "SASL_PLAINTEXT://:9092"
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		sets = append(sets, "broker."+name+"="+settings[name])
	}
	resolved, err := scenario.Load(scenario.Reference, scenario.Overrides{Sets: sets})
	if err != nil {
		return nil, err
	}
	resolved.Topics = nil
	hosting := node.Hosting{DataBytesMax: math.MaxInt64}
	if hosting.Security, err = security.Read(resolved.SecuritySettings()); err != nil {
		return nil, err
	}
	for i := range setup.Brokers {
		s.ports = append(s.ports, int32(node.DataPort+i))
		hosting.Advertised = append(hosting.Advertised, netsim.Address{Host: host, Port: node.DataPort + i})
	}
	s.run, err = workloads.Open(resolved, workloads.OpenOptions{Seed: seed, Network: netsim.Datacenter(), Hosting: hosting, Events: func(event.Entry) {}})
	if err != nil {
		return nil, err
	}
	if err := s.run.Boot(); err != nil {
		return nil, err
	}
	s.run.Nemesis.Resume()
	return s, script.Prepare(s)
}

// Close frees the cluster.
func (s *Simulated) Close() { s.run.World.Close() }

// Ports implements script.Cluster.
func (s *Simulated) Ports() []int32 { return s.ports }

// Secured implements script.Cluster.
func (s *Simulated) Secured() bool { return s.setup.Secured }

// Now implements script.Cluster.
func (s *Simulated) Now() time.Time { return time.UnixMilli(s.run.Outside.WallMillis()) }

// Sleep implements script.Cluster.
func (s *Simulated) Sleep(duration time.Duration) { s.run.World.RunFor(duration) }

// Settle implements script.Cluster.
func (s *Simulated) Settle() error {
	s.Sleep(settleTime)
	return nil
}

// Controller implements script.Cluster.
func (s *Simulated) Controller() (int32, error) { return s.run.Nemesis.Controller(), nil }

// Strike implements script.Cluster.
func (s *Simulated) Strike(fault script.Fault, broker int32) error {
	target := s.run.Cluster.Nodes()[broker-1]
	name := target.Machine().Name()
	if kind, harms := map[script.Fault]nemesis.Kind{script.Kill: nemesis.Crash, script.Stop: nemesis.Stop, script.Pause: nemesis.Pause}[fault]; harms {
		if strike := s.run.Nemesis.Inject(nemesis.Fault{Kind: kind, Target: nemesis.Target(name)}); strike.Skipped != "" {
			return errors.New(strike.Skipped)
		}
		return s.runUntil(func() bool { return fault == script.Pause || !target.Running() })
	}
	s.run.Nemesis.End(func(strike nemesis.Strike) bool { return slices.Contains(strike.Machines, name) })
	defer s.Sleep(settleTime) // for the broker to hear that it may serve
	return s.runUntil(func() bool { return fault == script.Resume || s.run.Nemesis.Serving(broker) })
}

func (s *Simulated) runUntil(done func() bool) error {
	world := s.run.World
	for deadline := world.Deadline(script.Patience); !done(); world.Step() {
		if world.NextEventTime() > deadline {
			return os.ErrDeadlineExceeded
		}
	}
	return nil
}

// Dial implements script.Cluster.
func (s *Simulated) Dial(broker int32) (io.ReadWriteCloser, error) {
	conn := s.run.Network.Dial(s.run.Outside, s.run.Cluster.Bootstrap()[broker-1], func() {})
	if err := s.runUntil(func() bool { return conn.Established() || conn.Readable() }); err != nil {
		return nil, err
	}
	if !conn.Established() {
		_, err := conn.Read()
		return nil, err
	}
	conn.Write(wire.Origin{Host: host}.Frame()) // as serve does for a real client
	return &stream{cluster: s, conn: conn}, nil
}

// stream blocks by running the world.
type stream struct {
	cluster *Simulated
	conn    *netsim.Conn
	unread  []byte
}

func (s *stream) Read(into []byte) (count int, err error) {
	if len(s.unread) == 0 {
		if err := s.cluster.runUntil(s.conn.Readable); err != nil {
			return 0, err
		}
		s.unread, err = s.conn.Read()
	}
	count = copy(into, s.unread)
	s.unread = s.unread[count:]
	return count, err
}

func (s *stream) Write(data []byte) (int, error) {
	unsent := bytes.Clone(data)
	err := s.cluster.runUntil(func() bool {
		unsent = unsent[s.conn.Write(unsent):]
		return len(unsent) == 0
	})
	return len(data) - len(unsent), err
}

func (s *stream) Close() error {
	s.conn.Close()
	return nil
}
