package apptest

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/kafsim/kafsim/internal/tap"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

// spy shows the tap what an application and a broker say to each other.
type spy struct {
	*tap.Connection
	requests, responses frames
}

// spyOn returns nil for a connection that is not an application's.
func (s *stage) spyOn(process *sim.Process, to netsim.Address) netsim.Spy {
	owner, broker := s.instances[process], slices.Index(s.Cluster.Bootstrap(), to)
	if owner == nil || broker < 0 {
		return nil
	}
	watched := s.tap.Watch(s.Cluster.Nodes()[broker])
	watched.Owner = owner.name
	return &spy{Connection: watched}
}

func (s *spy) Wrote(data []byte) {
	s.requests.add(data, func(frame []byte) {
		if sent, _ := s.Screen(frame); sent != nil { // the broker refuses what the tap does
			sent()
		}
	})
}

func (s *spy) Read(data []byte) { s.responses.add(data, s.Answered) }

// frames cuts a stream of bytes into frames.
type frames struct{ partial []byte }

// add passes on each frame that the data completes, without its size.
func (f *frames) add(data []byte, each func(frame []byte)) {
	const sizeBytes = 4
	owned := len(f.partial) > 0
	if owned {
		data = append(f.partial, data...)
	}
	for len(data) >= sizeBytes {
		end := sizeBytes + int64(binary.BigEndian.Uint32(data))
		if int64(len(data)) < end {
			break
		}
		each(data[sizeBytes:end:end])
		data = data[end:]
	}
	if f.partial = data; !owned {
		f.partial = bytes.Clone(data)
	}
}
