package member

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/event"
)

// subscription is the topics that the application wants a share of.
type subscription struct {
	topics  []string       // in order; with a pattern, those that matched the latest listing
	pattern string         // empty if the topics were named
	matcher *regexp.Regexp // nil if the topics were named
	version int            // of the metadata that was last looked at
}

func (s *subscription) active() bool { return s.matcher != nil || len(s.topics) > 0 }

func (s *subscription) covers(topic string) bool {
	if s.matcher != nil {
		return s.matcher.MatchString(topic)
	}
	return slices.Contains(s.topics, topic)
}

// Assign sets the partitions to read, without the group's say.
func (m *Member) Assign(ids []event.Partition) error {
	if err := m.reader.Check(ids); err != nil {
		return err
	}
	if m.subscription.active() && len(ids) == 0 {
		return m.Unsubscribe()
	}
	if m.subscription.active() {
		return fmt.Errorf("%w: cannot assign partitions to a consumer that is subscribed; call Unsubscribe first", ErrIllegalState)
	}
	if m.protocol != nil {
		m.autoCommitIfDue()
	}
	m.manual = len(ids) > 0
	m.reader.Assign(ids)
	return nil
}

// Subscribe replaces the subscription by named topics.
func (m *Member) Subscribe(topics []string) error {
	if slices.ContainsFunc(topics, func(name string) bool { return strings.TrimSpace(name) == "" || len(name) > math.MaxInt16 }) {
		return errors.New("cannot subscribe to a topic whose name is blank or too long")
	}
	if len(topics) == 0 && m.protocol != nil {
		return m.Unsubscribe()
	}
	return m.subscribe(subscription{topics: slices.Compact(slices.Sorted(slices.Values(topics)))})
}

// SubscribePattern replaces the subscription by the topics whose whole names match.
func (m *Member) SubscribePattern(pattern string) error {
	if pattern == "" {
		return errors.New("cannot subscribe to an empty pattern")
	}
	matcher, err := regexp.Compile(pattern)
	if err == nil {
		matcher, err = regexp.Compile("^(?:" + pattern + ")$")
	}
	if err != nil {
		return fmt.Errorf("cannot subscribe to the pattern: %w", err)
	}
	return m.subscribe(subscription{pattern: pattern, matcher: matcher})
}

func (m *Member) subscribe(next subscription) error {
	if err := m.checkGroup(); err != nil {
		return err
	}
	if m.manual || (m.subscription.active() && (next.matcher == nil) != (m.subscription.matcher == nil)) {
		return fmt.Errorf("%w: Assign, Subscribe and SubscribePattern exclude each other; call Unsubscribe first", ErrIllegalState)
	}
	m.subscription = next
	m.cluster.ListTopics(next.matcher != nil)
	for _, name := range next.topics {
		m.cluster.Topic(name)
	}
	m.holdBack()
	m.protocol.resubscribed()
	m.cluster.Changed.Notify()
	return nil
}

func (m *Member) checkGroup() error {
	if m.protocol == nil {
		return ErrNoGroup
	}
	return m.cluster.Usable()
}

// Unsubscribe gives up the subscription or the assignment, and leaves the group.
func (m *Member) Unsubscribe() error {
	if err := m.checkIdle("Unsubscribe"); err != nil {
		return err
	}
	m.busy = true
	m.resign("the consumer unsubscribed")
	m.busy, m.manual, m.subscription = false, false, subscription{}
	m.reader.Assign(nil)
	m.cluster.ListTopics(false)
	m.cluster.KeepOnly(nil)
	return nil
}

// followMetadata matches the pattern against new metadata, and passes the news on.
func (m *Member) followMetadata() {
	s := &m.subscription
	if s.version == m.cluster.Version {
		return
	}
	s.version = m.cluster.Version
	if s.matcher == nil {
		for _, name := range s.topics {
			if err := m.cluster.Topic(name).Refusal(); err != nil {
				m.failure = fmt.Errorf("cannot subscribe to topic %q: %w", name, err)
			}
		}
	}
	if listing, known := m.cluster.Listing(); known {
		s.topics = nil
		for _, topic := range listing {
			if (!topic.Internal || !m.settings.ExcludeInternalTopics) && s.covers(topic.Name) {
				s.topics = append(s.topics, topic.Name)
			}
		}
	}
	m.protocol.described()
}

// forgetOtherTopics stops asking for the metadata of topics that are neither subscribed, assigned nor named here.
func (m *Member) forgetOtherTopics(kept []string) {
	kept = slices.Concat(kept, m.subscription.topics)
	for _, id := range m.reader.Assignment() {
		kept = append(kept, id.Topic)
	}
	m.cluster.KeepOnly(kept)
}
