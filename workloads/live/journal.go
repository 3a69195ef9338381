package live

import (
	"fmt"
	"time"

	"github.com/kafsim/kafsim/node/event"
)

const journalInterval = 500 * time.Millisecond

// journal tells the user what happens to the cluster.
type journal struct {
	log     func(line string) // nil while nobody is told
	strikes int               // how many have been told
	full    bool
}

func (s *Server) startJournal() {
	if s.journal.log = s.options.Log; s.journal.log == nil {
		return
	}
	s.run.World.NewMachine("journal", "").Start("journal").Every(journalInterval, func() {
		j := &s.journal
		for _, strike := range s.run.Nemesis.Strikes()[j.strikes:] {
			if j.strikes++; strike.Skipped == "" {
				j.tell("fault: %v", effectsOf(strike)[0])
			}
		}
		full := s.run.Cluster.DataBytes() >= s.options.DataBytesMax
		if full && !j.full {
			j.tell("the logs have reached --memory: producers get KAFKA_STORAGE_ERROR until records or topics are deleted")
		}
		j.full = full
	})
}

func (j *journal) tell(format string, arguments ...any) {
	if j.log != nil {
		j.log(fmt.Sprintf(format, arguments...))
	}
}

func (j *journal) observe(entry event.Entry) {
	switch e := entry.Event.(type) {
	case event.NodeStopped:
		if e.Reason != "" {
			j.tell("node-%d halted: %s", entry.Node, e.Reason)
		}
	case event.ControllerElected:
		j.tell("node-%d is the active controller", entry.Node)
	case event.BrokerFenced:
		j.tell("node-%d is fenced", e.Broker)
	case event.BrokerUnfenced:
		j.tell("node-%d serves again", e.Broker)
	}
}
