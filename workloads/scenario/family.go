package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/config"
)

// Family is a scenario and its overrides, read once, to be resolved with one set of
// further settings after another. It is safe for concurrent use.
type Family struct {
	draft     *draft
	overrides Overrides
	above     []config.Entry
}

// LoadFamily reads what Load reads. The settings need not fit together yet.
func LoadFamily(nameOrPath string, overrides Overrides) (*Family, error) {
	d, err := readDraft(nameOrPath)
	if err != nil {
		return nil, err
	}
	above, err := overrides.entries()
	return &Family{d, overrides, above}, err
}

// With resolves the scenario with assignments of the form SCOPE.KEY=VALUE above all else. Messages say that they are from origin.
func (f *Family) With(origin config.Origin, assignments ...string) (*Scenario, error) {
	above := slices.Clone(f.above)
	for _, assignment := range assignments {
		entry, err := parseSet(assignment)
		if err != nil {
			return nil, err
		}
		entry.Source.Origin = origin
		above = append(above, entry)
	}
	return f.draft.resolveBelow(above, f.overrides)
}

// FullKey gives SCOPE.KEY for a setting that may lack its scope. Of several
// scopes that have the name it takes the one nearest to the producer.
func FullKey(name string) (string, error) {
	meant := keysMeant(name)
	for _, scope := range []config.Scope{config.ScopeProducer, config.ScopeConsumer, config.ScopeTopic, scopeWorkload, scopeCluster, config.ScopeBroker} {
		if key := string(scope) + "." + name; slices.Contains(meant, key) {
			return key, nil
		}
	}
	scope, bare, _ := strings.Cut(name, ".")
	if meant = keysMeant(bare); slices.Contains(meant, name) {
		return name, nil
	}
	if len(meant) > 0 && slices.Contains(scopes, config.Scope(scope)) {
		return "", fmt.Errorf("%s is not a %s setting: did you mean %s?", bare, scope, strings.Join(meant, " or "))
	}
	var known []string
	for _, k := range slices.Concat(new(Scenario).knobs(), new(Topic).knobs()) {
		known = append(known, k.name, string(k.scope)+"."+k.name)
	}
	for _, info := range config.List() {
		known = append(known, info.Name, string(info.Scope)+"."+info.Name)
	}
	if best := nearest(name, known); best != "" {
		return "", fmt.Errorf("unknown setting %.80q: did you mean %s?", name, best)
	}
	return "", fmt.Errorf("unknown setting %.80q: `kafsim list settings` shows them all", name)
}
