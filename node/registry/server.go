package registry

import (
	"errors"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/registry/internal/api"
	"github.com/kafsim/kafsim/node/registry/internal/catalog"
	"github.com/kafsim/kafsim/node/registry/internal/rest"
	"github.com/kafsim/kafsim/node/registry/internal/web"
	"github.com/kafsim/kafsim/sim"
)

// retryPause is how long a server or a client rests before it tries again.
const retryPause = 200 * time.Millisecond

// Server is one instance of a registry. Each has the whole state and answers reads
// from it. It passes to the leader whatever changes the state or finds something missing.
type Server struct {
	// OnWrite, if set, is told of each version that this server is about to store. It must not block.
	OnWrite func(Version)
	// OnLead, if set, is told when this server has taken over. It must not block.
	OnLead func()

	host     *client.Host
	process  *sim.Process
	settings Settings
	changed  sim.Signal
	failure  error // that ends Run
	stopping bool

	reader  *client.Consumer
	catalog *catalog.Catalog
	applied int64 // the offset after the catalog's last record

	elector *client.Consumer
	elected bool
	writer  *client.Producer // nil unless it leads
	current bool             // its latest write has been read back, so nothing is in doubt
	writing bool             // a task has the writer
}

// NewServer returns a server that does not run yet. A process can hold one, and a machine can run one at a time.
func NewServer(host *client.Host, settings Settings) (s *Server, err error) {
	if err := settings.Check(); err != nil {
		return nil, err
	}
	s = &Server{host: host, settings: settings, catalog: catalog.New(settings.Compatibility)}
	if s.reader, err = client.NewConsumer(host, settings.reader()); err != nil {
		return nil, err
	}
	if s.elector, err = client.NewConsumer(host, settings.elector()); err != nil {
		return nil, err
	}
	s.process = host.Process
	return s, nil
}

// Address is where the server listens.
func (s *Server) Address() netsim.Address {
	return netsim.Address{Host: s.process.Machine().Name(), Port: Port}
}

// Leading reports whether the server takes itself for the leader, and has announced that.
func (s *Server) Leading() bool { return s.elected && s.catalog.Leader() == s.Address() }

// Run creates the topic if need be, reads it, and serves until Stop. It fails if the
// topic is unfit or has lost records that were read: start a new server then.
func (s *Server) Run() error {
	if !s.process.InTask() {
		return client.ErrNotInTask
	}
	defer s.close()
	for _, step := range []func() error{s.prepareTopic, s.load} {
		for err := step(); err != nil && !s.stopping; err = step() {
			if !errors.Is(err, errNotYet) {
				return err
			}
			s.process.Sleep(retryPause)
		}
	}
	if s.stopping {
		return nil
	}
	s.process.Go(s.follow)
	s.process.Go(s.assertLead)
	web.Serve(s.process, s.host.Network, Port, s.handle)
	s.campaign()
	return s.failure
}

// Stop has Run hand the lead over and return. It does not block.
func (s *Server) Stop() {
	s.stopping = true
	s.elector.Wakeup()
	s.changed.Notify()
}

func (s *Server) fail(err error) {
	if !s.stopping {
		s.failure = err
		s.Stop()
	}
}

func (s *Server) close() {
	if s.process.Alive() {
		s.stopping = true
		s.host.Network.StopListening(s.process, Port)
		s.reader.Close()
		_ = s.elector.CloseWithin(s.settings.Timeout) // or else its session runs out
	}
}

func (s *Server) handle(request web.Request) (response web.Response) {
	switch outcome := rest.Answer(s.catalog, request); {
	case !outcome.Tentative:
		response = outcome.Response
	case s.elected:
		response = s.decide(request)
	default:
		return s.forward(request)
	}
	response.Offset = s.applied
	return response
}

func (s *Server) forward(request web.Request) web.Response {
	leader := s.catalog.Leader()
	if request.Forwarded || leader == (netsim.Address{}) || leader == s.Address() {
		return rest.Refusal(errLeaderUnknown())
	}
	request.Forwarded = true
	deadline := s.process.Deadline(2 * s.settings.Timeout)
	response, err := web.Do(s.process, s.host.Network, leader, request, deadline)
	if err != nil {
		return rest.Refusal(api.Refuse(api.ForwardingFailed, "Error while forwarding the request to the leader at %v: %v", leader, err))
	}
	s.awaitOffset(response.Offset, deadline) // so that the client can read here what it wrote
	return response
}

func errLeaderUnknown() error { return api.Refuse(api.LeaderUnknown, "Leader not known.") }
