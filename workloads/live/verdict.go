package live

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/live/internal/pace"
)

// Verdict is what a server's history shows.
type Verdict struct {
	workloads.Result
	// History is nil if there is none: the server kept none, or kafsim itself broke.
	History *history.History
}

// Check stops the server and gives the verdict. In simulated time it heals every fault, lets
// open transactions time out and reads every partition to its end. Then it runs the checkers.
func (s *Server) Check() Verdict {
	s.ending.Lock()
	defer s.ending.Unlock()
	s.stop()
	if s.verdict != nil {
		return *s.verdict
	}
	s.verdict = &Verdict{}
	if s.failure == nil {
		s.failure = pace.Protect(s.judge)
	}
	if s.failure != nil {
		s.verdict.Inconclusive, s.verdict.Stack = s.failure.Error(), s.failure.Stack
	}
	return *s.verdict
}

func (s *Server) judge() {
	if s.options.RecordsMax == 0 {
		s.verdict.Inconclusive = "no history was kept"
		return
	}
	s.run.Settle()
	patience := 5*time.Minute + min(s.options.Scenario.Broker.Transactions.TimeoutMax, time.Hour)
	s.run.Perform(func(process *sim.Process) { s.tap.ReadAll(process, s.run.Network, s.run.Partitions, patience) })
	recorder := s.tap.Finish()
	s.verdict.Result, s.verdict.History = s.run.Judge(recorder), recorder.Finish()
	if s.tap.Partial() {
		s.verdict.Inconclusive = cmp.Or(s.verdict.Inconclusive,
			fmt.Sprintf("the history was full after %d records, and what came later is unchecked (raise --history)", len(s.verdict.History.Sends)))
	}
}
