package zookeeper

import (
	"time"

	"github.com/kafsim/kafsim/sim"
)

// tickTimeMax is ZooKeeper's usual tickTime.
const tickTimeMax = 2 * time.Second

// tickOf is how coarsely a session is timed. A session shorter than Kafka's default gets a finer tick,
// where an ensemble would need one configured.
func tickOf(timeout time.Duration) time.Duration { return min(tickTimeMax, timeout/9) }

func (s *session) timeout() time.Duration { return time.Duration(s.timeoutMillis) * time.Millisecond }

// tracker is the leader's watch over the sessions. It is not replicated, so
// each election grants every session its whole timeout again.
type tracker struct {
	server    *Server
	deadlines map[int64]time.Duration // sim.Never once its expiry is under way
	timer     *sim.Timer
}

func newTracker(s *Server) *tracker {
	t := &tracker{server: s, deadlines: map[int64]time.Duration{}}
	t.timer = s.process.NewTimer(t.expire)
	for _, id := range s.tree.sessionIDs() {
		t.track(id)
	}
	return t
}

func (t *tracker) track(id int64) {
	if t.deadlines[id] != sim.Never {
		timeout := t.server.tree.sessions[id].timeout()
		tick := tickOf(timeout)
		t.deadlines[id] = (t.server.process.Deadline(timeout)/tick + 1) * tick
		t.timer.FireBy(t.deadlines[id])
	}
}

func (t *tracker) touch(id int64) {
	if t.server.tree.sessions[id] != nil {
		t.track(id)
	}
}

func (t *tracker) expire() {
	living := map[int64]time.Duration{}
	for _, id := range t.server.tree.sessionIDs() {
		if living[id] = t.deadlines[id]; living[id] <= t.server.process.Now() {
			living[id] = sim.Never
			t.server.submit(transaction{kind: expiry, session: id}, 0)
		}
		t.timer.FireBy(living[id])
	}
	t.deadlines = living
}
