package apptest

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/sim"
)

// Effect is the ledger of one sort of thing that applications do to the outside world.
type Effect struct {
	trial   *Trial
	name    string
	promise history.Promise

	mutex    sync.Mutex
	byKey    map[string]*tally
	tallies  []*tally // oldest first
	missing  int      // expected and not done
	achieved int      // expected and done
	sealed   bool     // the applications are being stopped, so nothing more can be expected of them
	closed   bool     // they have stopped, so it is the test that expects too late
}

// tally is what became of one key.
type tally struct {
	key        string
	expected   bool
	expectedAt time.Duration
	deeds      []deed
}

type deed struct {
	at time.Duration
	by string
}

// NewEffect opens a ledger.
func (t *Trial) NewEffect(name string, promise history.Promise) *Effect {
	e := &Effect{trial: t, name: name, promise: promise, byKey: map[string]*tally{}}
	t.command(func(s *stage) error {
		if slices.ContainsFunc(s.effects, func(other *Effect) bool { return other.name == name }) {
			return fmt.Errorf("there is already an effect named %q", name)
		}
		s.effects = append(s.effects, e)
		return nil
	})
	return e
}

// Expect says that the effect must happen for a key by the end of the run.
func (e *Effect) Expect(key string) {
	if e.promise&history.AtLeastOnce == 0 {
		e.trial.Refuse(fmt.Errorf("%q promises AtMostOnce, so nothing can be expected of it: use ExactlyOnce", e.name))
	}
	if !e.expect(key) {
		e.trial.Refuse(fmt.Errorf("cannot expect %s after Finish: assert on Count instead", e.describe(key)))
	}
}

func (e *Effect) expect(key string) (inTime bool) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if t := e.tallyOf(key); !t.expected && !e.sealed {
		if t.expected, t.expectedAt = true, e.trial.loop.now(); len(t.deeds) == 0 {
			e.missing++
		}
	}
	return !e.closed
}

// DoIf calls the outside world, where the effect happens if change says so.
func (e *Effect) DoIf(p *Process, key string, change func() bool) error {
	return p.Outside(func() {
		if change() {
			e.record(p, key)
		}
	})
}

func (e *Effect) record(p *Process, key string) {
	s := e.trial.stage
	now := s.World.Now()
	s.World.Trace(sim.Place(e.name+"/"+p.name), []byte(key))
	s.trial.notes.tell(now, p.name, "did "+e.describe(key))
	s.triggerOnEffect(p.machine)
	e.mutex.Lock()
	defer e.mutex.Unlock()
	t := e.tallyOf(key)
	if t.deeds = append(t.deeds, deed{now, p.name}); t.expected && len(t.deeds) == 1 {
		e.missing, e.achieved = e.missing-1, e.achieved+1
	}
}

// Count says how often the effect has happened for a key.
func (e *Effect) Count(key string) int {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if t := e.byKey[key]; t != nil {
		return len(t.deeds)
	}
	return 0
}

func (e *Effect) tallyOf(key string) *tally {
	t := e.byKey[key]
	if t == nil {
		t = &tally{key: key}
		e.byKey[key], e.tallies = t, append(e.tallies, t)
	}
	return t
}

func (e *Effect) describe(key string) string { return e.name + " " + strconv.Quote(key) }

// progress adds the ledgers up.
func (s *stage) progress() (missing, achieved int) {
	for _, e := range s.effects {
		e.mutex.Lock()
		missing, achieved = missing+e.missing, achieved+e.achieved
		e.mutex.Unlock()
	}
	return missing, achieved
}

func (e *Effect) seal() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.sealed = true
}

func (e *Effect) close() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.closed = true
}

// audit lists the keys for which the promise was broken, and counts the deeds.
func (e *Effect) audit() (twice, never []tally, deeds int) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, t := range e.tallies {
		switch deeds += len(t.deeds); {
		case len(t.deeds) > 1 && e.promise&history.AtMostOnce != 0:
			twice = append(twice, *t)
		case len(t.deeds) == 0 && t.expected:
			never = append(never, *t)
		}
	}
	return twice, never, deeds
}
