package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/scenario/internal/tree"
)

// drawsMax is how often a seed draws before it falls back on the scenario without its choices.
const drawsMax = 32

// choice is one key of vary. Each seed lays one of its alternatives over the scenario.
type choice struct {
	name         string
	alternatives []*draft
}

// variety is all that it takes to resolve a scenario anew.
type variety struct {
	draft, reference *draft
	above            []config.Entry
	overrides        Overrides

	restored map[uint64]*Scenario // in place of all that, in a scenario from a Snapshot
}

// readChoice reads SCOPE.KEY with a list of values, or any other name with a list of partial scenarios.
func (d *draft) readChoice(node tree.Node) error {
	if node.Shape != tree.List || len(node.Children) == 0 {
		return node.Refuse("%.80q needs a list of alternatives", node.Key)
	}
	scope, name, isSetting := strings.Cut(node.Key, ".")
	if isSetting && !slices.Contains(scopes, config.Scope(scope)) {
		return node.Refuse("%.80q does not start with a scope", node.Key)
	}
	c := choice{name: node.Key}
	err := each(tree.List, settingsMax, func(item tree.Node) error {
		alternative := &draft{path: d.path}
		c.alternatives = append(c.alternatives, alternative)
		if isSetting {
			return d.setting(config.Scope(scope), name, &alternative.entries)(item)
		}
		return readFields(item, alternative.contentFields())
	})(node)
	d.choices = append(d.choices, c)
	return err
}

func (d *draft) varies() bool { return len(d.choices) > 0 || d.base != nil && d.base.varies() }

// drawn settles the choices. Those of the base lie below all that the draft says itself.
func (d *draft) drawn(seed uint64) *draft {
	drawn := *d.bare
	if d.base != nil {
		drawn.base = d.base.drawn(seed)
		drawn.inherit()
	}
	return drawn.choose(d.choices, seed)
}

// choose gives each choice a random stream of its own, so that adding one leaves the others as they were.
func (d *draft) choose(choices []choice, seed uint64) *draft {
	for _, c := range choices {
		over := *sim.Pick(sim.NewRand(seed, "vary "+c.name), c.alternatives)
		over.base, over.name, over.description = d, d.name, d.description
		over.inherit()
		d = over.choose(over.choices, seed)
	}
	return d
}

// Varies reports whether each seed draws a scenario of its own.
func (s *Scenario) Varies() bool { return s.variety != nil }

// ForSeed returns the scenario that a seed runs. That is s itself unless it
// Varies. A draw that clashes with the user's own settings is made again.
func (s *Scenario) ForSeed(seed uint64) *Scenario {
	if s.variety == nil {
		return s
	}
	if drawn, err := s.variety.draw(seed); err == nil {
		return drawn
	}
	plain := *s
	plain.variety = nil
	return &plain
}

func (v *variety) draw(seed uint64) (s *Scenario, err error) {
	if v.draft == nil {
		if s = v.restored[seed]; s == nil {
			err = errNotRestored
		}
		return s, err
	}
	random := sim.NewRand(seed, "vary")
	for range drawsMax {
		if s, err = v.resolve(v.draft.drawn(random.Uint64())); err == nil {
			break
		}
	}
	return s, err
}

// check refuses an alternative that names no setting or has no valid value, which a
// seed would otherwise pass over in silence. Each is tried on top of those that lead to it.
func (v *variety) check() error {
	for d := v.draft; d != nil; d = d.base {
		if err := v.checkChoices(d, d.choices); err != nil {
			return err
		}
	}
	if _, err := v.draw(0); err != nil {
		return fmt.Errorf("no draw of vary can run: %w", err)
	}
	return nil
}

func (v *variety) checkChoices(below *draft, choices []choice) error {
	alone := &variety{reference: v.reference}
	for _, c := range choices {
		for _, alternative := range c.alternatives {
			over := *alternative
			over.base = below
			over.inherit()
			if _, err := alone.resolve(&over); err != nil {
				return fmt.Errorf("vary %.80q: %w", c.name, err)
			}
			if err := v.checkChoices(&over, over.choices); err != nil {
				return err
			}
		}
	}
	return nil
}
