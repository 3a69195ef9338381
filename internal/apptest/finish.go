package apptest

import (
	"fmt"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/sim"
)

const (
	pollInterval = 50 * time.Millisecond
	// quietTime outlasts a group's usual session timeout, after which a dead member's work is done again.
	quietTime = time.Minute
)

// deadline bounds a wait that begins now.
func (s *stage) deadline() time.Duration {
	return max(s.World.Now(), s.storm.endsAt) + s.trial.setup.Patience
}

// pollUntil blocks a task until the condition holds or the deadline comes, and reports whether it holds.
func (s *stage) pollUntil(process *sim.Process, deadline time.Duration, condition func() bool) bool {
	for !condition() {
		if process.Now() >= deadline {
			return false
		}
		process.Sleep(pollInterval)
	}
	return true
}

// direct runs a task on a machine that no fault strikes, and waits for it.
func (t *Trial) direct(task func(*stage, *sim.Process)) {
	t.await(func(s *stage, finish func()) {
		s.director.Go(func() {
			task(s, s.director)
			finish()
		})
	})
}

// Await blocks until a condition holds, which it looks at in the world.
func (t *Trial) Await(what string, condition func() bool) {
	holds := false
	t.direct(func(s *stage, process *sim.Process) {
		if !s.pollUntil(process, s.deadline(), func() bool {
			t.protect("the condition of Await", func() { holds = condition() })
			return holds
		}) {
			t.notes.accuse(string(checker.Stuck), fmt.Sprintf("The test waited %v in vain until %s.", t.setup.Patience, what), s.livingStacks())
		}
	})
	if !holds {
		t.Abort()
	}
}

// Finish lets the faults run their course and heals them, waits for the applications to catch up, and stops them.
func (t *Trial) Finish() {
	t.Unleash()
	t.direct(func(s *stage, process *sim.Process) {
		if s.finishing {
			return
		}
		s.finishing = true
		process.Sleep(s.storm.endsAt - process.Now())
		s.heal()
		s.catchUp(process)
		s.stopApplications(process)
	})
}

// catchUp is patient for as long as records get acknowledged and expected effects happen.
func (s *stage) catchUp(process *sim.Process) {
	work := func() (left, done int) {
		missing, achieved := s.progress()
		return missing + s.feed.open, achieved + s.feed.closed
	}
	isQuiet := func() bool { return s.allRetired() || process.Now() >= s.upsetAt+quietTime }
	for isOver, moved := false, true; moved && !isOver; {
		_, before := work()
		moved = s.pollUntil(process, s.deadline()+quietTime, func() bool {
			left, done := work()
			isOver = left == 0 && isQuiet()
			return isOver || done > before
		})
	}
	s.over = true
	if missing, _ := s.progress(); missing > 0 {
		s.stacks = s.livingStacks()
	}
	if s.feed.open > 0 {
		s.trial.notes.accuse(string(checker.Stuck), fmt.Sprintf("%d of the test's own records were never acknowledged.", s.feed.open), "")
	}
	for _, a := range s.applications {
		if a.failure != nil && !a.retired && process.Now() < a.failedAt+quietTime {
			s.trial.notes.accuse(string(checker.Stuck), fmt.Sprintf("Long after the faults had healed, %s kept exiting: %v", a.machine.Name(), a.failure), "")
		}
	}
}

func (s *stage) allRetired() bool {
	for _, a := range s.applications {
		if !a.retired {
			return false
		}
	}
	return true
}

func (s *stage) stopApplications(process *sim.Process) {
	for _, e := range s.effects {
		e.seal()
	}
	for _, a := range s.applications {
		a.retired = true
	}
	for _, i := range s.living() {
		i.stop()
	}
	if s.pollUntil(process, s.deadline(), func() bool { return len(s.living()) == 0 }) {
		for _, e := range s.effects {
			e.close()
		}
		return
	}
	var names []string
	for _, i := range s.living() {
		names = append(names, i.name)
	}
	s.hang(fmt.Sprintf("%s had not returned %v after its context was cancelled.", strings.Join(names, ", "), s.trial.setup.Patience))
	for _, i := range s.living() {
		i.end("was killed, since it did not stop")
	}
}
