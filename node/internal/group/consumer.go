package group

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// The member epochs with a meaning of their own.
const (
	epochJoining = 0
	epochLeaving = -1
	epochAway    = -2 // a static member that means to come back
)

// firstGroupEpoch is that of a group before its first member, who therefore gets 2.
const firstGroupEpoch = 1

// writeRetryBackoff is the pause before a removal that could not be written is tried again.
const writeRetryBackoff = 500 * time.Millisecond

// consumerGroup is the membership of a group under KIP-848. A change is made on
// a draft, which takes the group's place only if its records can be appended.
type consumerGroup struct {
	epoch           int32             // rises when the members or their topics change
	assignmentEpoch int32             // the epoch that the targets were computed for
	topicsHash      int64             // of the subscribed topics, as of epoch
	members         []*consumerMember // by id; shared with drafts until edited
	imageVersion    int               // at which topicsHash was last checked
}

// memberState is numbered as in the log.
type memberState int8

const (
	memberStable     memberState = iota
	memberUnrevoked              // it has yet to give up partitions
	memberUnreleased             // others have yet to give up partitions of its target
)

// consumerMember's slices are sorted, and replaced rather than modified.
type consumerMember struct {
	id                   string
	instanceID, rackID   *string
	clientID, clientHost string
	topics               []string
	regex                string
	pattern              *regexp.Regexp    // nil without regex
	maySee               func(string) bool // of its latest heartbeat; may be nil
	assignor             *string
	rebalanceMillis      int32

	target []holding

	epoch, previousEpoch int32
	state                memberState
	// No partition is in the assigned or revoking of two members.
	assigned, revoking []holding

	sessionDeadline    time.Duration
	revocationDeadline time.Duration // counts only while memberUnrevoked
}

// holding is a partition, and the member epoch at which its holder got it.
type holding struct {
	topicID metadata.TopicID
	index   int32
	since   int32
}

func compareHoldings(a, b holding) int {
	return cmp.Or(slices.Compare(a.topicID[:], b.topicID[:]), cmp.Compare(a.index, b.index))
}

func holds(set []holding, h holding) bool {
	_, found := slices.BinarySearchFunc(set, h, compareHoldings)
	return found
}

// split parts a set into what is also in other, and the rest.
func split(set, other []holding) (inside, outside []holding) {
	for _, h := range set {
		if holds(other, h) {
			inside = append(inside, h)
		} else {
			outside = append(outside, h)
		}
	}
	return inside, outside
}

// byTopic cuts a sorted set into the runs of each topic.
func byTopic(set []holding) (runs [][]holding) {
	start := 0
	for i := range set {
		if i+1 == len(set) || set[i+1].topicID != set[i].topicID {
			runs, start = append(runs, set[start:i+1]), i+1
		}
	}
	return runs
}

func indexesOf(run []holding) []int32 {
	indexes := make([]int32, len(run))
	for i, h := range run {
		indexes[i] = h.index
	}
	return indexes
}

// draft returns a copy to change. The group may be nil.
func (c *consumerGroup) draft() *consumerGroup {
	if c == nil {
		return &consumerGroup{epoch: firstGroupEpoch, assignmentEpoch: firstGroupEpoch}
	}
	copied := *c
	copied.members = slices.Clone(c.members)
	return &copied
}

func (c *consumerGroup) position(id string) (int, bool) {
	return slices.BinarySearchFunc(c.members, id, func(m *consumerMember, id string) int { return cmp.Compare(m.id, id) })
}

// member returns nil if there is no such member, or no group.
func (c *consumerGroup) member(id string) *consumerMember {
	if c != nil {
		if i, found := c.position(id); found {
			return c.members[i]
		}
	}
	return nil
}

func (c *consumerGroup) staticMember(instanceID string) *consumerMember {
	for _, m := range c.members {
		if m.instanceID != nil && *m.instanceID == instanceID {
			return m
		}
	}
	return nil
}

// put adds or replaces a member, and returns the group's own copy.
func (c *consumerGroup) put(m consumerMember) *consumerMember {
	if i, found := c.position(m.id); found {
		c.members[i] = &m
	} else {
		c.members = slices.Insert(c.members, i, &m)
	}
	return &m
}

func (c *consumerGroup) drop(id string) {
	c.members = slices.DeleteFunc(c.members, func(m *consumerMember) bool { return m.id == id })
}

func (c *consumerGroup) state() state {
	switch {
	case len(c.members) == 0:
		return stateEmpty
	case c.epoch > c.assignmentEpoch:
		return stateAssigning
	case slices.ContainsFunc(c.members, func(m *consumerMember) bool { return m.state != memberStable || m.epoch != c.assignmentEpoch }):
		return stateReconciling
	default:
		return stateStable
	}
}

// adopt writes how a draft differs from the group, and then makes it the group.
func (g *group) adopt(draft *consumerGroup) *kerr.Error {
	records := draft.recordsSince(g.consumer, g.id)
	if g.consumer == nil {
		records = append(g.membershipTombstones(), records...)
	}
	if err := g.shard.write(records...); err != nil {
		return err
	}
	if g.consumer == nil {
		g.classic = newClassicGroup(g)
	}
	if g.consumer == nil || g.consumer.assignmentEpoch != draft.assignmentEpoch {
		g.reportRebalance(draft.assignmentEpoch, len(draft.members))
	}
	g.consumer = draft
	return nil
}

// dismiss removes members. The others learn of it at their next heartbeats.
func (g *group) dismiss(members ...*consumerMember) *kerr.Error {
	draft := g.consumer.draft()
	for _, m := range members {
		draft.drop(m.id)
	}
	if draft.epoch++; len(draft.members) == 0 {
		draft.assignmentEpoch = draft.epoch // no heartbeat will come to compute the empty target
	}
	draft.topicsHash = draft.hashTopics(g.shard.host.Image)
	return g.adopt(draft)
}

func (g *group) resumeConsumers() {
	for _, m := range g.consumer.members {
		m.sessionDeadline = g.deadline(g.shard.host.Config.ConsumerSessionTimeout)
		g.awaitRevocation(m)
	}
}

func (g *group) awaitRevocation(m *consumerMember) {
	if m.revocationDeadline = sim.Never; m.state == memberUnrevoked {
		m.revocationDeadline = g.deadline(millis(m.rebalanceMillis))
	}
}

func (g *group) expireConsumers() {
	for _, m := range g.consumer.members {
		switch {
		case !g.passed(m.sessionDeadline) && (m.state != memberUnrevoked || !g.passed(m.revocationDeadline)):
		case g.dismiss(m) == nil:
			g.reportExpiry(m.clientID)
		default:
			g.deadline(writeRetryBackoff)
		}
	}
}

// held is what the member has been given and has not yet given up.
func (m *consumerMember) held() []holding {
	return slices.SortedFunc(slices.Values(slices.Concat(m.assigned, m.revoking)), compareHoldings)
}

func (m *consumerMember) subscribes(topic string) bool {
	return slices.Contains(m.topics, topic) || m.pattern != nil && m.pattern.MatchString(topic) && (m.maySee == nil || m.maySee(topic))
}

// setRegex takes RE2's syntax, as Kafka does. It must match a topic's whole name.
func (m *consumerMember) setRegex(regex string) (err error) {
	if m.regex, m.pattern = regex, nil; regex == "" {
		return nil
	}
	if _, err = regexp.Compile(regex); err == nil {
		m.pattern, err = regexp.Compile("^(?:" + regex + ")$")
	}
	return err
}

// admitFetch checks the sender of an OffsetFetch, if it names itself. The group may be nil.
func (c *consumerGroup) admitFetch(memberID *string, epoch int32) *kerr.Error {
	switch m := c.member(orEmpty(memberID)); {
	case c == nil || memberID == nil && epoch < 0:
		return nil
	case m == nil:
		return kerr.UnknownMemberID
	case m.epoch != epoch:
		return kerr.StaleMemberEpoch
	default:
		return nil
	}
}

// admitCommit checks the sender of a commit, a transactional one too (KIP-447). An
// earlier epoch will do for partitions that the member has held ever since (KIP-1251).
func (c *consumerGroup) admitCommit(commit *commit) *kerr.Error {
	m := c.member(commit.memberID)
	switch {
	case commit.generation < 0 && len(c.members) == 0, commit.transactional() && commit.anonymous():
		return nil
	case m == nil:
		return kerr.UnknownMemberID
	case !commit.transactional() && !commit.knowsEpochs:
		return kerr.UnsupportedVersion
	case commit.generation == m.epoch:
		return nil
	case commit.generation > m.epoch:
		return kerr.StaleMemberEpoch
	}
	held := m.held()
	for _, entry := range commit.entries {
		if !slices.ContainsFunc(held, func(h holding) bool {
			return h.topicID == entry.value.TopicID && h.index == entry.partition.Index && h.since <= commit.generation
		}) {
			return kerr.StaleMemberEpoch
		}
	}
	return nil
}
