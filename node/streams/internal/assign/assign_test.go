package assign

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEachTaskRunsOnceAndStaysWhereItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tasks []Task
		for part, stateful := range rapid.SliceOfN(rapid.Bool(), 1, 3).Draw(t, "parts") {
			for partition := range rapid.Int32Range(1, 5).Draw(t, "partitions") {
				tasks = append(tasks, Task{TaskID{part, partition}, stateful})
			}
		}
		holding := rapid.Custom(func(t *rapid.T) Holding {
			return Holding{rapid.SampledFrom(tasks).Draw(t, "task").ID, rapid.Bool().Draw(t, "active"), rapid.Int64Range(0, 3).Draw(t, "position")}
		})
		members, standbys := rapid.SliceOfN(rapid.SliceOf(holding), 1, 5).Draw(t, "members"), rapid.IntRange(0, 3).Draw(t, "standbys")
		shares := Spread(tasks, members, standbys)

		actives, copies := map[TaskID]int{}, map[TaskID]int{}
		for n, share := range shares {
			require.InDelta(t, float64(len(tasks))/float64(len(members)), len(share.Active), 0.99)
			members[n] = nil
			for _, id := range share.Active {
				actives[id]++
				members[n] = append(members[n], Holding{Task: id, Active: true})
			}
			for _, id := range share.Standby {
				copies[id]++
				require.NotContains(t, share.Active, id)
			}
			require.Len(t, slices.Compact(slices.Clone(share.Standby)), len(share.Standby))
		}
		for _, task := range tasks {
			require.Equal(t, 1, actives[task.ID])
			if task.Stateful {
				require.Equal(t, min(standbys, len(members)-1), copies[task.ID])
			} else {
				require.Zero(t, copies[task.ID])
			}
		}
		for n, again := range Spread(tasks, members, standbys) {
			require.Equal(t, shares[n].Active, again.Active)
		}
	})
}

func TestAnOrphanGoesWhereMostOfItsStateIs(t *testing.T) {
	id := TaskID{}
	shares := Spread([]Task{{id, true}}, [][]Holding{{{Task: id, Position: 3}}, {{Task: id, Position: 9}}, nil}, 1)
	assert.Equal(t, []Share{{Standby: []TaskID{id}}, {Active: []TaskID{id}}, {}}, shares)
}

func TestAStrangersMetadataIsRefused(t *testing.T) {
	sent := Subscription{Attempt: 2, Holdings: []Holding{{TaskID{1, 2}, true, 7}}}
	data := sent.Encode([]string{"a"})
	read, err := DecodeSubscription(data)
	require.NoError(t, err)
	assert.Equal(t, sent, read)
	for size := range data {
		_, err := DecodeSubscription(data[:size])
		require.Error(t, err)
	}
}
