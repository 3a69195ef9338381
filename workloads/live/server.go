// Package live serves real Kafka clients from the simulated brokers, paced to
// the wall clock. It records what crosses the wire, and checks that at the end.
//
// Real clients decide when things happen, so nothing here replays.
package live

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/kafsim/kafsim/internal/security"
	"github.com/kafsim/kafsim/internal/tap"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/live/internal/bridge"
	"github.com/kafsim/kafsim/workloads/live/internal/pace"
	"github.com/kafsim/kafsim/workloads/live/internal/port"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// The bounds that apply unless Options has others.
const (
	DefaultDataBytesMax = 1 << 30
	DefaultRecordsMax   = 1_000_000
)

// A batch makes about seven events on three replicas. The rest is for the cluster's own life.
const (
	eventsPerRecord = 4
	eventsMin       = 100_000
)

// Options describe a server. The zero value is the reference scenario's cluster on free loopback ports.
type Options struct {
	// Scenario gives the cluster, its settings, its security and its first topics. Its clients do not run.
	Scenario *scenario.Scenario
	Seed     uint64
	// Faults lets the scenario's faults strike, round after round.
	Faults bool

	// Listen is the first broker's HOST:PORT, and the others follow. Port 0 picks free ones.
	Listen string
	// Advertise is the HOST, or the first HOST:PORT, that clients are told to connect to.
	Advertise string
	// Registry is the HOST:PORT of the schema registry's first server, if the scenario has any. The others follow.
	Registry string

	// DataBytesMax bounds the logs of all replicas together.
	DataBytesMax int64
	// RecordsMax bounds the records that the history takes. If it is negative, it takes none.
	RecordsMax int

	// Log, if set, is told of faults and of nodes that come and go. It must not block or call the server.
	Log func(line string)
}

// Server is a running cluster. Its methods are safe for concurrent use.
type Server struct {
	options   Options
	bootstrap []string
	ports     []*port.Port // by broker
	loop      *pace.Loop
	bridge    *bridge.Bridge
	gateway   *gateway
	sql       sqlService

	// These belong to the loop until it has stopped.
	run     *workloads.OpenRun
	tap     *tap.Tap
	journal journal
	rounds  *sim.Timer // for the next step of the drawn faults

	ending  sync.Mutex
	stopped bool
	failure *pace.PanicError
	verdict *Verdict
}

// Start returns once the cluster is ready for clients. The caller must Close it.
func Start(options Options) (*Server, error) {
	options.DataBytesMax = cmp.Or(options.DataBytesMax, DefaultDataBytesMax)
	options.RecordsMax = max(0, cmp.Or(options.RecordsMax, DefaultRecordsMax))
	if options.Scenario == nil {
		var err error
		if options.Scenario, err = scenario.Load(scenario.Reference, scenario.Overrides{}); err != nil {
			return nil, err
		}
	}
	secured, sockets, err := readSecurity(options.Scenario)
	if err != nil {
		return nil, err
	}
	ports, advertised, err := listen(options, options.Scenario.Cluster.Brokers)
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, ports: ports}
	s.sql.forbidden = isSecured(secured)
	if s.gateway, err = listenForRegistry(options, advertised[0]); err != nil {
		closeAll(ports)
		return nil, fmt.Errorf("--registry: %w", err)
	}
	if err := s.boot(advertised, secured); err != nil {
		closeAll(ports)
		s.gateway.close()
		return nil, err
	}
	s.open(sockets)
	return s, nil
}

// boot takes the cluster through its start in simulated time.
func (s *Server) boot(advertised []netsim.Address, secured *security.Settings) (err error) {
	for _, address := range advertised {
		s.bootstrap = append(s.bootstrap, address.String())
	}
	hop := sim.Latency{Base: 5 * time.Microsecond} // the real machine adds the rest
	s.run, err = workloads.Open(s.options.Scenario, workloads.OpenOptions{
		Seed:    s.options.Seed,
		Network: netsim.Profile{Loopback: hop, WithinRack: hop, AcrossRacks: hop, BufferBytes: 2 << 20},
		Hosting: node.Hosting{Advertised: advertised, DataBytesMax: s.options.DataBytesMax, Security: secured},
		Events:  s.observe, EventsMax: eventsMin + eventsPerRecord*s.options.RecordsMax,
	})
	if err != nil {
		return err
	}
	s.tap = tap.New(s.run.World, s.run.Cluster, s.options.RecordsMax)
	if len(s.gateway.urls) > 0 {
		s.tap.Ignore(registry.Topic)
	}
	s.run.World.SetWallClock(time.Now().Add(-time.Minute).UnixMilli())
	if err := s.run.Boot(); err != nil {
		s.run.World.Close()
		return err
	}
	s.run.Nemesis.Resume()
	s.startJournal()
	if s.options.Faults {
		s.playRound(0)
	}
	return nil
}

func (s *Server) open(sockets *tls.Config) {
	s.loop = pace.New(s.run.World, func() bool { return s.bridge.InUse() || s.gateway.calls.Load() > 0 || s.sql.used.Load() })
	s.bridge = bridge.New(bridge.Options{
		Loop: s.loop, Network: s.run.Network, Process: s.run.Outside, RequestSizeMax: int(s.options.Scenario.Broker.RequestBytesMax),
	})
	for i := range s.ports {
		var listener net.Listener = s.ports[i]
		if sockets != nil {
			listener = tls.NewListener(listener, sockets)
		}
		broker := s.run.Cluster.Nodes()[i]
		s.bridge.Serve(listener, s.run.Cluster.Bootstrap()[i], func() bridge.Watcher { return s.tap.Watch(broker) })
	}
	s.openRegistry()
	s.loop.Start()
}

func (s *Server) observe(entry event.Entry) {
	s.tap.Observe(entry)
	s.journal.observe(entry)
	s.tendPorts(entry)
}

// Bootstrap lists the brokers' advertised addresses, in the order of their ids from 1.
func (s *Server) Bootstrap() []string { return slices.Clone(s.bootstrap) }

// Done is closed when the server has stopped: by Check or Close, or by a fault in kafsim itself.
func (s *Server) Done() <-chan struct{} { return s.loop.Done() }

// Close stops the server without a verdict. It fails only if kafsim itself had broken.
func (s *Server) Close() error {
	s.ending.Lock()
	defer s.ending.Unlock()
	s.stop()
	s.run.World.Close()
	if s.verdict == nil {
		s.verdict = &Verdict{Result: workloads.Result{Inconclusive: "the server was closed before it was checked"}}
	}
	if s.failure != nil {
		return s.failure
	}
	return nil
}

// stop needs the ending mutex. Afterwards the world belongs to whoever holds that.
func (s *Server) stop() {
	if !s.stopped {
		s.stopped = true
		s.bridge.Close()
		s.failure = s.loop.Stop()
		s.journal.log = nil
		s.sql.stop()
		if s.rounds != nil {
			s.rounds.Stop()
		}
	}
}

// ask has a question answered inside the world.
func ask[Answer any](s *Server, question func() (Answer, error)) (Answer, error) {
	var answer, none Answer
	var err error
	if stopped := s.loop.Do(func() { answer, err = question() }); stopped != nil {
		return none, stopped
	}
	return answer, err
}
