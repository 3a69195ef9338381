package assign_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/internal/assign"
)

var topicNames = []string{"a", "b", "c", "d"}

func drawGroup(t *rapid.T, uniform bool) ([]assign.Member, map[string]int32) {
	names := rapid.SampledFrom(topicNames)
	counts := rapid.MapOf(names, rapid.Int32Range(0, 9)).Draw(t, "counts")
	claims := rapid.SliceOf(rapid.Custom(func(t *rapid.T) assign.Partition {
		return assign.Partition{Topic: names.Draw(t, "topic"), Index: rapid.Int32Range(-1, 9).Draw(t, "index")}
	}))
	members := make([]assign.Member, rapid.IntRange(1, 7).Draw(t, "members"))
	for i := range members {
		members[i] = assign.Member{Topics: topicNames, Owned: claims.Draw(t, "owned")}
		if !uniform {
			members[i].Topics = rapid.SliceOfN(names, 0, 4).Draw(t, "topics")
		}
	}
	return members, counts
}

func requireComplete(t *rapid.T, members []assign.Member, counts map[string]int32, assigned [][]assign.Partition) {
	var wanted []assign.Partition
	for _, name := range topicNames {
		if slices.ContainsFunc(members, func(m assign.Member) bool { return slices.Contains(m.Topics, name) }) {
			for index := range counts[name] {
				wanted = append(wanted, assign.Partition{Topic: name, Index: index})
			}
		}
	}
	require.ElementsMatch(t, wanted, slices.Concat(assigned...))
	for i, partitions := range assigned {
		require.True(t, slices.IsSortedFunc(partitions, assign.Compare))
		for _, p := range partitions {
			require.Contains(t, members[i].Topics, p.Topic)
		}
	}
}

func TestRangeGivesTheRemainderToTheFirstMembers(t *testing.T) {
	both := assign.Member{Topics: []string{"a", "b"}}
	assert.Equal(t,
		[][]assign.Partition{{{"a", 0}, {"a", 1}, {"b", 0}}, {{"a", 2}}, {{"a", 3}}},
		assign.Range([]assign.Member{both, both, both}, map[string]int32{"a": 4, "b": 1}))
}

func TestRangeAssignsEveryPartitionOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members, counts := drawGroup(t, false)
		requireComplete(t, members, counts, assign.Range(members, counts))
	})
}

func TestStickyIsCompleteBalancedAndSettled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members, counts := drawGroup(t, false)
		assigned := assign.Sticky(members, counts)
		requireComplete(t, members, counts, assigned)
		for i, partitions := range assigned {
			members[i].Owned = partitions
			for _, p := range partitions {
				for j, other := range members {
					if slices.Contains(other.Topics, p.Topic) {
						require.LessOrEqual(t, len(partitions), len(assigned[j])+1)
					}
				}
			}
		}
		require.Equal(t, assigned, assign.Sticky(members, counts))
	})
}

func TestStickyMovesOnlyWhatANewcomerNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members, counts := drawGroup(t, true)
		before := assign.Sticky(members, counts)
		for i := range members {
			members[i].Owned = before[i]
		}
		after := assign.Sticky(append(members, assign.Member{Topics: topicNames}), counts)
		for i := range members {
			require.Subset(t, before[i], after[i])
		}
		require.Len(t, after[len(members)], len(slices.Concat(after...))/len(after))

		for i, partitions := range assign.Sticky(members[1:], counts) {
			require.Subset(t, partitions, before[i+1], "a departure takes nothing from the others")
		}
	})
}
