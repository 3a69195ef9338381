package wire

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// header is a request's header, up to its tagged fields.
type header struct {
	key, version  int16
	correlationID int32
	clientID      []byte
	rest          []byte
}

func readHeader(frame []byte) (h header, ok bool) {
	reader := kbin.Reader{Src: frame}
	h.key, h.version, h.correlationID = reader.Int16(), reader.Int16(), reader.Int32()
	h.clientID = reader.Span(max(0, int(reader.Int16())))
	h.rest = reader.Src
	return h, reader.Ok()
}

// frameRequest encodes a request for endFrame.
func (s *stream) frameRequest(request kmsg.Request, correlationID int32, clientID string) []byte {
	key, version := request.Key(), request.GetVersion()
	begin := func(frame []byte) []byte {
		frame = appendInt32(appendInt16(appendInt16(frame, key), version), correlationID)
		if frame = kbin.AppendString(frame, clientID); request.IsFlexible() {
			frame = append(frame, noTags)
		}
		return frame
	}
	var head, frame []byte
	switch r := request.(type) {
	case *kmsg.ProduceRequest:
		if head = begin(s.beginBuffer(len(clientID) + produceRequestSize(r))); isDirect(key, version) {
			frame = appendProduceRequest(head, r)
		}
	case *kmsg.FetchRequest:
		if head = begin(s.beginBuffer(len(clientID) + fetchRequestSize(r))); isDirect(key, version) {
			frame = appendFetchRequest(head, r)
		}
	default:
		head = begin(s.beginFrame())
	}
	if frame == nil {
		return request.AppendTo(head)
	}
	return frame
}

// frameResponse encodes a response for endFrame.
func (s *stream) frameResponse(response kmsg.Response, correlationID int32) []byte {
	begin := func(frame []byte) []byte {
		if frame = appendInt32(frame, correlationID); hasHeaderTags(response) {
			frame = append(frame, noTags)
		}
		return frame
	}
	var head, frame []byte
	switch r := response.(type) {
	case *kmsg.ProduceResponse:
		if head = begin(s.beginBuffer(produceResponseSize(r))); isDirect(r.Key(), r.Version) {
			frame = appendProduceResponse(head, r)
		}
	case *kmsg.FetchResponse:
		if head = begin(s.beginBuffer(fetchResponseSize(r))); isDirect(r.Key(), r.Version) {
			frame = appendFetchResponse(head, r)
		}
	default:
		head = begin(s.beginFrame())
	}
	if frame == nil {
		return response.AppendTo(head)
	}
	return frame
}

// hasHeaderTags excepts ApiVersions, whose answer a client must be able to
// read before it knows the server's versions.
func hasHeaderTags(response kmsg.Response) bool {
	return response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16()
}

// skipTags returns what follows a header's tagged fields, if it has them.
func skipTags(data []byte, present bool) (body []byte, ok bool) {
	if !present {
		return data, true
	}
	reader := kbin.Reader{Src: data}
	for count := reader.Uvarint(); count > 0 && reader.Ok(); count-- {
		reader.Uvarint()
		reader.Span(int(reader.Uvarint()))
	}
	return reader.Src, reader.Ok()
}
