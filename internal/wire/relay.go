package wire

import (
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/netsim"
)

// Relay is the client's end of a connection whose requests someone else has encoded.
type Relay struct{ stream stream }

// NewRelay carries frames over a connection.
func NewRelay(conn *netsim.Conn) *Relay {
	return &Relay{stream{conn: conn, frameSizeMax: math.MaxInt32, takesEmpty: true}}
}

// Ready sends what waited for room, and reports whether all of it has gone.
func (r *Relay) Ready() bool {
	r.stream.flush()
	return r.stream.flushed()
}

// Send takes a frame with its size, which must never be modified again.
func (r *Relay) Send(frame []byte) { r.stream.send(frame) }

// Receive returns the next frame without its size, or nil if there is none yet.
func (r *Relay) Receive() ([]byte, error) { return r.stream.readFrame() }

// Request is a request as an onlooker reads it. Its byte slices point into the frame.
type Request struct {
	Body          kmsg.Request
	CorrelationID int32
	ClientID      string

	decoder *decoder
}

// ReadRequest decodes a frame without its size, and reports whether it is a valid request.
func ReadRequest(frame []byte) (request Request, ok bool) {
	ok = request.Read(frame)
	return request, ok
}

// Read is ReadRequest into the memory of the request before, whose body and response it overwrites.
func (r *Request) Read(frame []byte) bool {
	h, ok := readHeader(frame)
	if !ok || !isDirect(h.key, h.version) && !isKnownToKmsg(h.key, h.version) {
		return false
	}
	if r.ClientID != string(h.clientID) {
		r.ClientID = string(h.clientID)
	}
	r.Body, r.CorrelationID = reused(&r.decoder).request(h.key, h.version, h.rest), h.correlationID
	return r.Body != nil
}

func isKnownToKmsg(key, version int16) bool {
	known := kmsg.RequestForKey(key)
	return known != nil && 0 <= version && version <= known.MaxVersion()
}

// IsAnsweredBy reports whether a response's frame, without its size, has the request's correlation id.
func (r Request) IsAnsweredBy(frame []byte) bool {
	reader := kbin.Reader{Src: frame}
	return reader.Int32() == r.CorrelationID && reader.Ok()
}

// ReadResponse decodes a frame that answers the request. It returns nil for a malformed one.
func (r Request) ReadResponse(frame []byte) kmsg.Response {
	const correlationIDBytes = 4
	return reused(&r.decoder).response(r.Body.Key(), r.Body.GetVersion(), frame[correlationIDBytes:])
}
