package live

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/registry"
)

const (
	registryTimeout = 30 * time.Second
	// registryCallsMax bounds the calls under way, and so the memory of their bodies. Further ones wait.
	registryCallsMax      = 32
	registryHeaderSizeMax = 64 << 10
)

// gateway is the real ports of a schema registry, one for each of its servers.
type gateway struct {
	listeners []net.Listener
	urls      []string
	host      string // that clients are told of
	private   bool   // it listens on loopback
	calls     atomic.Int32
	room      chan struct{}
}

// listenForRegistry takes the ports. By default they are on the brokers' host, from 8081 up, or free ones if the brokers' are.
func listenForRegistry(options Options, brokers netsim.Address) (*gateway, error) {
	g, count := &gateway{room: make(chan struct{}, registryCallsMax)}, options.Scenario.Cluster.Registries
	if count == 0 && options.Registry != "" {
		return nil, errors.New("the cluster has no schema registry: raise cluster.registries")
	}
	first, err := parseAddress(cmp.Or(options.Listen, ":0"), 1)
	if g.host = brokers.Host; options.Registry != "" {
		first, err = parseAddress(strings.TrimSuffix(strings.TrimPrefix(options.Registry, "http://"), "/"), count)
	} else if first.Port != 0 {
		first.Port = registry.Port
	}
	if err != nil {
		return nil, err
	}
	if ip := net.ParseIP(first.Host); options.Advertise == "" && !ip.IsUnspecified() {
		g.host = first.Host
	}
	g.private = isLoopback(first.Host)
	for i := range count {
		listener, err := net.Listen("tcp", nth(first, i).String())
		if err != nil {
			g.close()
			return nil, fmt.Errorf("server %d cannot have its port (port 0 picks free ones): %w", i+1, err)
		}
		address := netsim.Address{Host: g.host, Port: listener.Addr().(*net.TCPAddr).Port}
		g.listeners, g.urls = append(g.listeners, listener), append(g.urls, "http://"+address.String())
	}
	return g, nil
}

func (g *gateway) close() {
	for _, listener := range g.listeners {
		_ = listener.Close() // it has served nobody
	}
}

// RegistryURLs lists those of the schema registry's servers. It is empty if the cluster has none.
func (s *Server) RegistryURLs() []string { return append([]string{}, s.gateway.urls...) }

// openRegistry serves the ports until the server stops. The loop must not run yet.
func (s *Server) openRegistry() {
	for i, target := range s.run.Registries() {
		api := &http.Server{
			Handler:     http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.relay(w, r, target) }),
			ReadTimeout: registryTimeout, WriteTimeout: 3 * registryTimeout, IdleTimeout: time.Hour,
			MaxHeaderBytes: registryHeaderSizeMax, ErrorLog: log.New(io.Discard, "", 0),
		}
		go api.Serve(s.gateway.listeners[i]) //nolint:errcheck // it returns when it is closed
		go func() {
			<-s.Done()
			_ = api.Close() // it fails only if the listener is closed already
		}()
	}
}

// relay makes a real client's call from the simulated clients' machine. If the server gives no answer, neither does it.
func (s *Server) relay(w http.ResponseWriter, r *http.Request, target netsim.Address) {
	g := s.gateway
	if err := g.admit(r); err != nil {
		refuse(w, http.StatusForbidden, err)
		return
	}
	g.room <- struct{}{}
	g.calls.Add(1)
	defer func() {
		g.calls.Add(-1)
		<-g.room
	}()
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, registry.RequestBytesMax))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Errorf("a body may have %d bytes", registry.RequestBytesMax))
		return
	}
	status := 0
	if err == nil {
		status, body, err = s.callRegistry(target, r.Method, r.URL.RequestURI(), body)
	}
	if err != nil {
		panic(http.ErrAbortHandler) // which is how a handler breaks its connection
	}
	w.Header().Set("Content-Type", registry.ContentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body) // it fails only if the caller has gone
}

func (s *Server) callRegistry(server netsim.Address, method, target string, body []byte) (int, []byte, error) {
	type outcome struct {
		status int
		body   []byte
		err    error
	}
	done := make(chan outcome, 1)
	s.loop.Post(func() {
		s.run.Outside.Go(func() {
			status, answer, err := registry.Call(&client.Host{Process: s.run.Outside, Network: s.run.Network}, server, registryTimeout, method, target, body)
			done <- outcome{status, answer, err}
		})
	})
	select {
	case o := <-done:
		return o.status, o.body, o.err
	case <-s.Done():
		return 0, nil, net.ErrClosed
	case <-time.After(registryTimeout): // the clients' machine is paused
		return 0, nil, registry.ErrUnavailable
	}
}

// admit keeps web pages out, since the API has no password, but lets a person open a URL. A page
// that rebinds its own name to loopback sends no Origin with a GET, but sends that name as Host.
func (g *gateway) admit(r *http.Request) error {
	switch host, site := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Sec-Fetch-Site"); {
	case r.Header["Origin"] != nil || site != "" && site != "none":
		return errors.New("web pages may not call this API")
	case g.private && !isLoopback(host) && !strings.EqualFold(host, g.host):
		return errors.New("the Host must be a loopback address, localhost or that of --advertise")
	}
	return nil
}

func refuse(w http.ResponseWriter, status int, reason error) {
	writeJSON(w, status, registry.Error{Code: registry.Code(status), Message: reason.Error()})
}
