package assignor_test

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/node/client/internal/assignor"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

var (
	topics    = []string{"a", "b", "c"}
	assignors = []config.Assignor{config.AssignorRange, config.AssignorRoundRobin, config.AssignorSticky, config.AssignorCooperativeSticky}
)

// group takes members through rebalances, by way of their bytes.
type group struct {
	t          *rapid.T
	assignor   config.Assignor
	counts     map[string]int32
	members    []*member
	joined     int
	generation int32
}

type member struct {
	id string
	assignor.Subscription
	partitions []event.Partition
}

func drawGroup(t *rapid.T, among ...config.Assignor) *group {
	g := &group{t: t, assignor: rapid.SampledFrom(among).Draw(t, "assignor"), counts: map[string]int32{}}
	for _, topic := range topics {
		g.counts[topic] = rapid.Int32Range(0, 8).Draw(t, "partitions")
	}
	return g
}

func (g *group) add(topics []string) {
	g.joined++
	m := &member{id: strconv.Itoa(g.joined)}
	m.Topics, m.Owned.Generation = topics, -1
	g.members = append(g.members, m)
}

// round is one rebalance. It reports whether some member had to revoke, which calls for another.
func (g *group) round() (again bool) {
	var joined []kmsg.JoinGroupResponseMember
	for _, m := range g.members {
		joined = append(joined, kmsg.JoinGroupResponseMember{MemberID: m.id, ProtocolMetadata: m.Encode(g.assignor)})
	}
	led, err := assignor.NewGroup(g.assignor, joined)
	require.NoError(g.t, err)
	g.generation++
	holders := map[event.Partition]string{}
	for _, m := range g.members {
		for _, p := range m.Owned.Partitions {
			holders[p] = m.id
		}
	}
	for _, share := range led.Assign(g.counts) {
		m := g.members[slices.IndexFunc(g.members, func(m *member) bool { return m.id == share.MemberID })]
		m.partitions, err = assignor.DecodeAssignment(share.MemberAssignment)
		require.NoError(g.t, err)
		for _, p := range m.partitions {
			require.Contains(g.t, []string{"", m.id}, holders[p], "%v is given away while its holder still reads it", p)
		}
		again = again || slices.ContainsFunc(m.Owned.Partitions, func(p event.Partition) bool { return !slices.Contains(m.partitions, p) })
		m.Last, m.Owned.Generation = &assignor.Claim{Partitions: m.partitions, Generation: g.generation}, g.generation
		if assignor.Cooperative(config.Assignors{g.assignor}) {
			m.Owned.Partitions = m.partitions
		}
	}
	return again
}

// rebalance requires that the group comes to rest with each wanted partition at exactly one subscriber.
func (g *group) rebalance() {
	for rounds := 1; g.round(); rounds++ {
		require.Less(g.t, rounds, 5, "the group keeps rebalancing")
	}
	var wanted, assigned []event.Partition
	for _, topic := range topics {
		if slices.ContainsFunc(g.members, func(m *member) bool { return slices.Contains(m.Topics, topic) }) {
			for index := range g.counts[topic] {
				wanted = append(wanted, event.Partition{Topic: topic, Index: index})
			}
		}
	}
	for _, m := range g.members {
		for _, p := range m.partitions {
			require.Contains(g.t, m.Topics, p.Topic)
		}
		assigned = append(assigned, m.partitions...)
	}
	require.ElementsMatch(g.t, wanted, assigned)
}

// spread is the largest difference between two members' numbers of partitions of some topics.
func (g *group) spread(topics ...string) int {
	loads := make([]int, len(g.members))
	for i, m := range g.members {
		for _, p := range m.partitions {
			if slices.Contains(topics, p.Topic) {
				loads[i]++
			}
		}
	}
	return slices.Max(loads) - slices.Min(loads)
}

func (g *group) change(subscription *rapid.Generator[[]string]) {
	switch step := rapid.IntRange(0, 3).Draw(g.t, "step"); {
	case step == 0 && len(g.members) > 1:
		i := rapid.IntRange(0, len(g.members)-1).Draw(g.t, "leaver")
		g.members = slices.Delete(g.members, i, i+1)
	case step == 1 && len(g.members) > 0:
		g.counts[rapid.SampledFrom(topics).Draw(g.t, "grown")]++
	default:
		g.add(subscription.Draw(g.t, "topics"))
	}
}

func TestEveryPartitionHasOneOwnerThroughAnyChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGroup(t, assignors...)
		for range 8 {
			g.change(rapid.SliceOfNDistinct(rapid.SampledFrom(topics), 1, 3, rapid.ID))
			g.rebalance()
		}
	})
}

func TestEqualMembersGetEqualShares(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGroup(t, assignors...)
		for range 8 {
			g.change(rapid.Just(topics))
			g.rebalance()
			if g.assignor != config.AssignorRange {
				require.LessOrEqual(t, g.spread(topics...), 1)
				continue
			}
			for _, topic := range topics {
				require.LessOrEqual(t, g.spread(topic), 1)
			}
		}
	})
}

func TestStickyAssignorsMoveNothingBetweenMembersThatStay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGroup(t, config.AssignorSticky, config.AssignorCooperativeSticky)
		for range rapid.IntRange(1, 6).Draw(t, "members") {
			var before [][]event.Partition
			for _, m := range g.members {
				before = append(before, m.partitions)
			}
			g.add(topics)
			g.rebalance()
			for i, partitions := range before {
				require.Subset(t, partitions, g.members[i].partitions)
			}
		}
		for len(g.members) > 1 {
			g.members = g.members[1:]
			before := g.members[0].partitions
			g.rebalance()
			require.Subset(t, g.members[0].partitions, before)
		}
	})
}

// The bytes are written out from the schemas of ConsumerProtocolSubscription and ConsumerProtocolAssignment, version 3.
func TestTheBytesAreThoseOfTheConsumerProtocol(t *testing.T) {
	const head, held, tail = "0003 00000001 000161", "00000001 000161 00000001 00000002", "00000007 000172"
	spell := func(fields ...string) string { return strings.ReplaceAll(strings.Join(fields, ""), " ", "") }
	claim := assignor.Claim{Partitions: []event.Partition{{Topic: "a", Index: 2}}, Generation: 7}
	subscription := assignor.Subscription{Topics: []string{"a"}, Rack: "r", Owned: claim, Last: &claim}
	for i, userData := range []string{"ffffffff", "ffffffff", "00000013" + held + "00000007", "00000004 00000007"} {
		assert.Equal(t, spell(head, userData, held, tail), hex.EncodeToString(subscription.Encode(assignors[i])), assignors[i])
	}

	led, err := assignor.NewGroup(config.AssignorRange, []kmsg.JoinGroupResponseMember{{ProtocolMetadata: subscription.Encode(config.AssignorRange)}})
	require.NoError(t, err)
	assert.Equal(t, spell(head, "00000002 00000000 00000001 ffffffff"), hex.EncodeToString(led.Assign(map[string]int32{"a": 2})[0].MemberAssignment))
}

func TestMalformedBytesAreErrors(t *testing.T) {
	_, err := assignor.NewGroup(config.AssignorRange, []kmsg.JoinGroupResponseMember{{MemberID: "m", ProtocolMetadata: []byte{0, 3, 0}}})
	require.ErrorContains(t, err, `member "m": its subscription is malformed`)
	_, err = assignor.DecodeAssignment([]byte{0, 3, 0})
	require.ErrorContains(t, err, "malformed")
}
