package kafsim

import (
	"fmt"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/internal/apptest"
)

// Promise is how often an effect must happen for each key.
type Promise history.Promise

// The promises.
const (
	AtLeastOnce = Promise(history.AtLeastOnce) // an expected key that is left out is never-done
	AtMostOnce  = Promise(history.AtMostOnce)  // a key that comes again is done-twice
	ExactlyOnce = AtLeastOnce | AtMostOnce
)

// Effect is something that applications do to the outside world, such as charging a card.
//
// A key tells its occurrences apart. If that is a record's key, or a word of its
// value, the explanation of a failure follows the record too.
type Effect struct{ effect *apptest.Effect }

// Effect declares an effect, whose promise is checked at the end of the run.
func (t *T) Effect(name string, promise Promise) *Effect {
	if promise == 0 || promise&^ExactlyOnce != 0 {
		t.trial.Refuse(fmt.Errorf("the effect %q must promise AtLeastOnce, AtMostOnce or ExactlyOnce", name))
	}
	return &Effect{t.trial.NewEffect(name, history.Promise(promise))}
}

// Expect says that the effect must happen for the key.
func (e *Effect) Expect(key string) { e.effect.Expect(key) }

// Do makes the effect happen, as a call of Process.Outside.
func (e *Effect) Do(p *Process, key string) error {
	return e.DoIf(p, key, func() bool { return true })
}

// DoOnce is Do at a service that takes the key as an idempotency key, and so ignores a repeat.
func (e *Effect) DoOnce(p *Process, key string) error {
	return e.DoIf(p, key, func() bool { return e.Count(key) == 0 })
}

// DoIf is Process.Outside with a change that reports whether the effect happened, such as a conditional write.
func (e *Effect) DoIf(p *Process, key string, change func() bool) error {
	return e.effect.DoIf(p.process, key, change)
}

// Count says how often the effect has happened for the key. It is the test's view, which no crash cuts off.
func (e *Effect) Count(key string) int { return e.effect.Count(key) }
