package scenario

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// resolve layers, from weakest to strongest: the reference scenario without its
// Kafka settings, the draft, what the draft says of one topic, and the overrides.
func (d *draft) resolve(overrides Overrides) (*Scenario, error) {
	above, err := overrides.entries()
	if err != nil {
		return nil, err
	}
	return d.resolveBelow(above, overrides)
}

func (d *draft) resolveBelow(above []config.Entry, overrides Overrides) (*Scenario, error) {
	reference, err := readDraft(Reference)
	if err != nil {
		return nil, err
	}
	v := &variety{draft: d, reference: reference, above: above, overrides: overrides}
	s, err := v.resolve(d)
	if err == nil && d.varies() {
		s.variety, err = v, v.check()
	}
	return s, err
}

func (v *variety) resolve(d *draft) (s *Scenario, err error) {
	reference, above, overrides := v.reference, v.above, v.overrides
	s = &Scenario{Name: d.name, Description: d.description, Allow: d.allow, Workload: Workload{Application: usualApplication()}}
	if s.Defect, err = chooseDefect(d.defect, overrides.Defect); err != nil {
		return nil, err
	}
	if s.Faults, err = d.profile(*reference.faults, overrides.Faults); err != nil {
		return nil, err
	}
	if _, err := turn(s.knobs(), reference.entries); err != nil {
		return nil, err
	}
	own, err := turn(s.knobs(), d.entries)
	if err != nil {
		return nil, err
	}
	overridden, err := turn(s.knobs(), above)
	if err != nil {
		return nil, err
	}
	sourceOf := func(name string) config.Source { return cmp.Or(overridden.sources[name], own.sources[name]) }
	mode := s.Cluster.chooseController(slices.Concat(d.entries, above))
	if err := s.Cluster.complete(sourceOf); err != nil {
		return nil, err
	}
	topics, shape := d.topics, reference.topics[0].entries
	if s.Workload.Program == KSQL {
		if topics, err = s.scriptTopics(topics, slices.Concat(shape, own.rest), overridden.rest, sourceOf(nameSQL+inline)); err != nil {
			return nil, err
		}
		shape = append(anyTimestamp(), shape...)
	} else if len(topics) == 0 {
		topics = []topicDraft{{name: reference.topics[0].name}}
	}
	if topics, err = s.resolveConnect(topics, &own.rest, &overridden.rest); err != nil {
		return nil, err
	}
	if err := s.resolveTopics(topics, slices.Concat(shape, own.rest), slices.Concat(overridden.rest, mode)); err != nil {
		return nil, err
	}
	s.Workload.Unordered = s.sourceIsUnordered()
	s.noteSecurity(slices.Concat(own.rest, overridden.rest))
	if err := cmp.Or(s.checkSize(), s.checkStreams(), s.checkProgram(), s.checkScript(sourceOf), s.checkRegistry(), s.checkConnect(), s.checkController(mode)); err != nil {
		return nil, err
	}
	if err := d.resolveSchedule(s); err != nil {
		return nil, err
	}
	return s, nil
}

func (d *draft) profile(reference nemesis.Profile, override string) (nemesis.Profile, error) {
	switch {
	case override != "":
		profile, err := nemesis.ParseProfile(override)
		if err != nil {
			err = fmt.Errorf("--faults: %w", err)
		}
		return profile, err
	case d.faults != nil:
		return *d.faults, nil
	case len(d.schedule) > 0:
		return nemesis.Profile{Severity: nemesis.None}, nil
	}
	return reference, nil
}

// complete fills in the counts that were omitted, and checks those that were not.
func (c *Cluster) complete(sourceOf func(name string) config.Source) error {
	const usual = 3
	if c.Controllers == 0 && c.Dedicated {
		c.Controllers = usual
	}
	c.Controllers = cmp.Or(c.Controllers, min(usual, c.Brokers))
	c.Racks = cmp.Or(c.Racks, min(usual, c.Brokers))
	switch {
	case !c.Dedicated && c.Controllers > c.Brokers:
		return fmt.Errorf("%s: %d controllers do not fit on %d brokers: lower cluster.controllers, or set cluster.dedicated=true",
			sourceOf("controllers"), c.Controllers, c.Brokers)
	case c.Racks > c.Brokers:
		return fmt.Errorf("%s: %d brokers cannot fill %d racks: lower cluster.racks", sourceOf("racks"), c.Brokers, c.Racks)
	}
	return nil
}

// resolveTopics resolves Kafka's settings once for each topic, whose own lie between below and above.
func (s *Scenario) resolveTopics(topics []topicDraft, below, above []config.Entry) error {
	for _, draft := range topics {
		topic := Topic{Name: draft.name}
		shape, err := turn(topic.knobs(), slices.Concat(below, draft.entries, above))
		if err != nil {
			return err
		}
		if topic.Replicas > s.Cluster.Brokers {
			return fmt.Errorf("%s: topic %s has %d replicas, but cluster.brokers is %d: raise that, or lower topic.%s",
				shape.sources[nameReplicas], topic.Name, topic.Replicas, s.Cluster.Brokers, nameReplicas)
		}
		resolved, err := config.Resolve(withoutClassicTimeouts(slices.Clone(shape.rest))...)
		if err != nil {
			return err
		}
		topic.Settings = resolved.Values[config.ScopeTopic]
		s.Topics = append(s.Topics, topic)
		s.Broker, s.Producer, s.Consumer, s.values = resolved.Broker, resolved.Producer, resolved.Consumer, resolved.Values
		delete(s.values[config.ScopeBroker], config.NameZooKeeperConnect) // Cluster.Controller stands for it
		s.Ignored = appendNew(s.Ignored, resolved.Ignored...)
		s.noteSafety(topic, shape, resolved)
	}
	slices.Sort(s.Ignored)
	s.mergeSafety()
	s.arrangeSafety()
	return nil
}

func appendNew(known []string, texts ...string) []string {
	for _, text := range texts {
		if !slices.Contains(known, text) {
			known = append(known, text)
		}
	}
	return known
}
