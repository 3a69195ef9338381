package live

import (
	"time"

	"github.com/kafsim/kafsim/node/event"
)

const reopenInterval = time.Second

// tendPorts keeps a broker's real port shut from the end of its process until it serves again.
func (s *Server) tendPorts(entry event.Entry) {
	switch e := entry.Event.(type) {
	case event.NodeStopped:
		if int(entry.Node) <= len(s.ports) {
			s.ports[entry.Node-1].Shut()
		}
	case event.BrokerUnfenced:
		s.reopenPort(e.Broker)
	}
}

func (s *Server) reopenPort(broker int32) {
	if !s.run.Cluster.Nodes()[broker-1].Running() {
		return
	}
	if err := s.ports[broker-1].Reopen(); err != nil {
		s.journal.tell("node-%d cannot have its port back: %v", broker, err)
		s.run.World.After(reopenInterval, func() { s.reopenPort(broker) })
	}
}
