// Package web speaks HTTP/1.1 over the simulated network, one request on each connection.
package web

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

const (
	// ContentType is that of every body.
	ContentType = "application/vnd.schemaregistry.v1+json"
	// RequestBytesMax bounds a request, whose schema may be escaped or in base64.
	RequestBytesMax = 8 << 20

	forwardedHeader = "X-Forward"
	offsetHeader    = "X-Store-Offset"
	// transferTimeout is how long a server waits for a request to arrive, or for its answer to leave.
	transferTimeout = 30 * time.Second
)

var errTimedOut = errors.New("no answer in time")

// Request is a call of the REST API.
type Request struct {
	Method    string
	Target    string // the escaped path and the query
	Body      []byte
	Forwarded bool // by a follower, so that it must go no further
}

// Response is its answer.
type Response struct {
	Status int
	Body   []byte
	Offset int64 // how far the answering server had read its topic
}

// Do sends a request and blocks until the answer or the deadline.
func Do(process *sim.Process, network *netsim.Network, address netsim.Address, request Request, deadline time.Duration) (Response, error) {
	s := &stream{process: process, deadline: deadline}
	s.conn = network.Dial(process, address, s.ready.Notify)
	defer s.conn.Close()
	head := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: %v\r\n%s: %t\r\n", request.Method, request.Target, address, forwardedHeader, request.Forwarded)
	if err := s.send(head, request.Body); err != nil {
		return Response{}, err
	}
	answer, err := http.ReadResponse(bufio.NewReader(s), nil)
	if err != nil {
		return Response{}, cmp.Or(s.failure, err)
	}
	defer answer.Body.Close() //nolint:errcheck // it is not a file
	body, err := io.ReadAll(answer.Body)
	offset, _ := strconv.ParseInt(answer.Header.Get(offsetHeader), 10, 64)
	return Response{answer.StatusCode, body, offset}, err
}

// Serve answers each request to the port in a task of its own, until the process dies.
func Serve(process *sim.Process, network *netsim.Network, port int, handle func(Request) Response) {
	network.Listen(process, port, func(conn *netsim.Conn) {
		s := &stream{process: process, conn: conn, deadline: process.Deadline(transferTimeout)}
		conn.OnReady(s.ready.Notify)
		process.Go(func() {
			defer conn.Close()
			request, err := s.receive()
			if err != nil {
				return
			}
			response := handle(request)
			s.deadline = process.Deadline(transferTimeout)
			head := fmt.Appendf(nil, "HTTP/1.1 %d %s\r\n%s: %d\r\n", response.Status, http.StatusText(response.Status), offsetHeader, response.Offset)
			_ = s.send(head, response.Body) // the caller has gone
		})
	})
}

// stream lets a task block on a connection.
type stream struct {
	process  *sim.Process
	conn     *netsim.Conn
	ready    sim.Signal
	deadline time.Duration
	unread   []byte
	failure  error
}

func (s *stream) receive() (Request, error) {
	request, err := http.ReadRequest(bufio.NewReader(io.LimitReader(s, 2*RequestBytesMax)))
	if err != nil {
		return Request{}, err
	}
	body, err := io.ReadAll(request.Body)
	return Request{request.Method, request.RequestURI, body, request.Header.Get(forwardedHeader) == "true"}, err
}

// Read implements io.Reader.
func (s *stream) Read(into []byte) (int, error) {
	if len(s.unread) == 0 && s.failure == nil {
		s.failure = errTimedOut
		if s.process.Await(&s.ready, s.deadline, s.conn.Readable) {
			s.unread, s.failure = s.conn.Read()
		}
	}
	count := copy(into, s.unread)
	s.unread = s.unread[count:]
	return count, s.failure
}

func (s *stream) send(head, body []byte) error {
	message := fmt.Appendf(head, "Connection: close\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", ContentType, len(body), body)
	if !s.process.Await(&s.ready, s.deadline, func() bool {
		message = message[s.conn.Write(message):]
		return len(message) == 0
	}) {
		return errTimedOut
	}
	return nil
}
