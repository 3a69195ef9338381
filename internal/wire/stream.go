// Package wire speaks Kafka's protocol over simulated connections: framing,
// headers, version negotiation, timeouts, and the two ends of a request.
//
// A decoded message is lent to its handler: the struct and its slices of
// structs may be reused once the handler has replied, or the callback has
// returned. So may the records of a Produce request, and those that a Peer lends.
// Its other strings and byte slices may be kept, but not modified.
package wire

import (
	"encoding/binary"
	"errors"

	"github.com/kafsim/kafsim/netsim"
)

const (
	sizeBytes = 4

	slabSizeMin = 1 << 10
	slabSizeMax = 32 << 10
	slabRoomMin = 512
)

var errFrameSize = errors.New("frame size out of range")

// stream carries size-prefixed frames over a connection.
type stream struct {
	conn         *netsim.Conn
	frameSizeMax int
	takesEmpty   bool // as the last answer of a SASL login in bare frames can be

	unread    []byte // received, not yet returned as a frame
	assembled bool   // unread is our own copy, which may be appended to
	unsent    [][]byte
	slab      []byte // unused room, out of which small frames are cut
	slabSize  int
	buffered  bool // the frame being written began in a buffer of the network, not in the slab
}

// readFrame returns the next whole frame without its size, or nil if there is none yet.
func (s *stream) readFrame() ([]byte, error) {
	for {
		if len(s.unread) >= sizeBytes {
			size := int(int32(binary.BigEndian.Uint32(s.unread)))
			if size < 0 || size == 0 && !s.takesEmpty || size > s.frameSizeMax {
				return nil, errFrameSize
			}
			if end := sizeBytes + size; len(s.unread) >= end {
				frame := s.unread[sizeBytes:end:end]
				if s.unread = s.unread[end:]; len(s.unread) == 0 {
					s.unread = nil // or an idle connection would keep its last frame alive
				}
				return frame, nil
			}
		}
		chunk, err := s.conn.Read()
		switch {
		case chunk == nil:
			return nil, err
		case len(s.unread) == 0:
			s.unread, s.assembled = chunk, false
		default:
			s.assemble(chunk)
		}
	}
}

// assemble adds a chunk to an incomplete frame. Room doubles with what has
// arrived, whatever size the frame claims.
func (s *stream) assemble(chunk []byte) {
	if size := len(s.unread) + len(chunk); !s.assembled || size > cap(s.unread) {
		s.unread, s.assembled = append(make([]byte, 0, max(size, 2*len(s.unread))), s.unread...), true
	}
	s.unread = append(s.unread, chunk...)
}

func (s *stream) readable() bool { return len(s.unread) > 0 || s.conn.Readable() }

// beginFrame returns a buffer to append a frame to, and then pass to endFrame.
func (s *stream) beginFrame() []byte {
	if cap(s.slab) < slabRoomMin {
		s.slabSize = min(max(2*s.slabSize, slabSizeMin), slabSizeMax)
		s.slab = make([]byte, 0, s.slabSize)
	}
	return s.slab[:sizeBytes]
}

// beginBuffer is beginFrame for a message of about that size, whose memory the other end may give back.
func (s *stream) beginBuffer(size int) []byte {
	s.buffered = true
	return s.conn.Buffer(size)[:sizeBytes]
}

// endFrame fills in the size and sends the frame, or queues it if the connection is full.
// The frame is nil if kmsg found a string too long to encode. An empty one goes
// in its place, on which the other end hangs up, as Kafka does when it cannot encode.
func (s *stream) endFrame(frame []byte) {
	buffered := s.buffered
	if s.buffered = false; frame == nil {
		s.send(make([]byte, sizeBytes))
		return
	}
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-sizeBytes))
	switch {
	case buffered && s.flushed():
		s.queue(frame[s.conn.WriteBuffer(frame):])
		return
	case !buffered && len(frame) <= cap(s.slab):
		s.slab = frame[len(frame):]
	}
	s.send(frame)
}

func (s *stream) send(frame []byte) {
	if s.flushed() {
		frame = frame[s.conn.Write(frame):]
	}
	s.queue(frame)
}

func (s *stream) queue(rest []byte) {
	if len(rest) > 0 {
		s.unsent = append(s.unsent, rest)
	}
}

// flush writes what is queued, as far as there is room.
func (s *stream) flush() {
	for !s.flushed() {
		s.unsent[0] = s.unsent[0][s.conn.Write(s.unsent[0]):]
		if len(s.unsent[0]) > 0 {
			return
		}
		s.unsent[0] = nil
		s.unsent = s.unsent[1:]
	}
}

func (s *stream) flushed() bool { return len(s.unsent) == 0 }
