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

func appendRequest(frame []byte, request kmsg.Request, correlationID int32, clientID string) []byte {
	frame = kbin.AppendInt16(frame, request.Key())
	frame = kbin.AppendInt16(frame, request.GetVersion())
	frame = kbin.AppendInt32(frame, correlationID)
	frame = kbin.AppendString(frame, clientID)
	if request.IsFlexible() {
		frame = append(frame, 0)
	}
	return request.AppendTo(frame)
}

func appendResponse(frame []byte, response kmsg.Response, correlationID int32) []byte {
	frame = kbin.AppendInt32(frame, correlationID)
	if hasHeaderTags(response) {
		frame = append(frame, 0)
	}
	return response.AppendTo(frame)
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
