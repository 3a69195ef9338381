package wire

import (
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

// Cost is the CPU time that a server spends on each message, in or out.
type Cost struct {
	PerMessage time.Duration
	PerKiB     time.Duration
}

func (c Cost) of(bytes int) time.Duration {
	return c.PerMessage + c.PerKiB*time.Duration(bytes)/1024
}

// ServerOptions are a listener's limits.
type ServerOptions struct {
	Port           int
	RequestSizeMax int
	IdleMax        time.Duration // a connection this long without a request is closed; zero means never
	Cost           Cost
}

// Server answers requests on one port. As Kafka does, it handles one request
// per connection at a time, and closes a connection that sends what it cannot
// parse or does not serve. It answers ApiVersions itself.
type Server struct {
	// Features, if set, adds feature levels to each ApiVersions response.
	Features func(*kmsg.ApiVersionsResponse)
	// Screen, if set, sees each request before its handler. If it ends the call it returns true.
	Screen func(*Call, kmsg.Request) (ended bool)
	// Gate, if set, guards the connections of real clients. Its guards come before Screen.
	Gate *Gate

	process *sim.Process
	network *netsim.Network
	options ServerOptions
	apis    []api // by key
	calls   []*Call
}

type api struct {
	versionMin, versionMax int16
	handle                 func(*Call, kmsg.Request)
}

// NewServer returns a server that does not listen yet.
func NewServer(process *sim.Process, network *netsim.Network, options ServerOptions) *Server {
	s := &Server{process: process, network: network, options: options}
	Handle(s, 0, 4, s.listVersions)
	return s
}

// Handle serves one request type in a range of versions. The handler must end
// the call exactly once, then or later, with Reply, Finish or Hangup.
func Handle[R kmsg.Request](s *Server, versionMin, versionMax int16, handle func(*Call, R)) {
	var request R
	key := int(request.Key())
	for len(s.apis) <= key {
		s.apis = append(s.apis, api{})
	}
	s.apis[key] = api{versionMin, versionMax, func(call *Call, request kmsg.Request) { handle(call, request.(R)) }}
}

// NoVersion is the limit that withdraws a request type altogether.
const NoVersion int16 = -1

// Limit lowers the highest version of a request type that is already handled.
func (s *Server) Limit(key kmsg.Key, versionMax int16) {
	a := &s.apis[key]
	if a.versionMax = min(a.versionMax, versionMax); a.versionMax < a.versionMin {
		a.handle = nil
	}
}

// Listen starts to accept connections.
func (s *Server) Listen() {
	s.network.Listen(s.process, s.options.Port, func(conn *netsim.Conn) {
		s.calls = append(s.calls, newCall(s, conn))
	})
}

// Close stops listening and closes every connection.
func (s *Server) Close() {
	s.network.StopListening(s.process, s.options.Port)
	for _, call := range slices.Clone(s.calls) {
		call.close()
	}
}

func (s *Server) api(key, version int16) (api, bool) {
	if key < 0 || int(key) >= len(s.apis) {
		return api{}, false
	}
	a := s.apis[key]
	return a, a.handle != nil && a.versionMin <= version && version <= a.versionMax
}

func (s *Server) listVersions(call *Call, request *kmsg.ApiVersionsRequest) {
	const versionNamesSoftware = 3
	if request.Version >= versionNamesSoftware && (!isPlainName(request.ClientSoftwareName) || !isPlainName(request.ClientSoftwareVersion)) {
		call.Reply(&kmsg.ApiVersionsResponse{ErrorCode: kerr.InvalidRequest.Code, FinalizedFeaturesEpoch: -1})
		return
	}
	call.Reply(s.apiVersions())
}

// isPlainName reports whether a name is letters and digits, with dots and dashes only between them.
func isPlainName(name string) bool {
	const joiners = ".-"
	return name != "" && strings.Trim(name, joiners) == name &&
		strings.Trim(name, joiners+"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

func (s *Server) apiVersions() *kmsg.ApiVersionsResponse {
	response := kmsg.NewPtrApiVersionsResponse()
	response.ApiKeys = make([]kmsg.ApiVersionsResponseApiKey, 0, len(s.apis))
	for key, a := range s.apis {
		if a.handle != nil {
			response.ApiKeys = append(response.ApiKeys,
				kmsg.ApiVersionsResponseApiKey{ApiKey: int16(key), MinVersion: a.versionMin, MaxVersion: a.versionMax})
		}
	}
	if s.Features != nil {
		s.Features(response)
	}
	return response
}

// refuseVersion tells a client that is too new which ApiVersions version to try.
func (s *Server) refuseVersion(call *Call) {
	response := s.apiVersions()
	response.ErrorCode = kerr.UnsupportedVersion.Code
	response.ApiKeys = slices.DeleteFunc(response.ApiKeys, func(a kmsg.ApiVersionsResponseApiKey) bool {
		return a.ApiKey != kmsg.ApiVersions.Int16()
	})
	call.version = 0
	call.Reply(response)
}
