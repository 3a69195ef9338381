package client_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

func autoCommit(interval time.Duration) func(*config.Consumer) {
	return func(s *config.Consumer) { s.AutoCommit, s.AutoCommitInterval = true, interval }
}

func TestAutoCommitCoversOnlyWhatEarlierPollsReturned(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		m := s.join(autoCommit(time.Second))
		s.share([]*member{m}, 4)
		m.idle = true
		s.sleep(time.Second)
		s.sell(0)
		s.sleep(2 * time.Second)
		require.NoError(t, m.do(func() error {
			records, err := m.Poll(time.Second)
			assert.Len(t, records, 1)
			return err
		}))
		s.sleep(5 * time.Second)
		assert.Equal(t, []int64{0, 0, 0, 0}, s.committed())

		m.idle = false
		s.sleep(time.Second)
		assert.Equal(t, []int64{1, 0, 0, 0}, s.committed())
	})
}

func TestAutoCommitComesBeforeAHandoverAndAClose(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		first := s.join(autoCommit(time.Hour))
		first.reads(s.sell(0, 1, 2, 3)...)
		second := s.join(autoCommit(time.Hour))
		s.share([]*member{first, second}, 2, 2)
		s.sleep(time.Second)
		assert.Empty(t, append(first.values, second.values...))

		second.leave()
		first.reads(s.sell(0, 1, 2, 3)...)
		first.leave()
		assert.Equal(t, []int64{2, 2, 2, 2}, s.committed())
		group, err := s.DescribeGroup(groupID)
		require.NoError(t, err)
		assert.Equal(t, "Empty", group.State)
	})
}

func TestAListenerCanCommitAndSeek(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		values, m := s.sell(0, 0, 1), s.join()
		m.OnRebalance(client.RebalanceListener{
			Assigned: func([]client.Partition) { assert.NoError(t, m.Seek(orders(0), 1)) },
			Revoked:  func([]client.Partition) { assert.NoError(t, m.CommitSync()) },
		})
		m.reads(values[1:]...)
		m.leave()
		assert.Equal(t, []int64{2, 1, 0, 0}, s.committed())
	})
}

func TestAsynchronousCommitsLandInOrder(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		m := s.join()
		s.share([]*member{m}, 4)
		var outcomes []error
		for _, offset := range []client.Offset{{Offset: 5}, {Offset: 3, Metadata: "note"}, {Offset: 9, Metadata: strings.Repeat("x", 5000)}} {
			offset.Partition, offset.LeaderEpoch = orders(1), -1
			require.NoError(t, m.CommitAsync(func(err error) { outcomes = append(outcomes, err) }, offset))
		}
		assert.Empty(t, outcomes)
		s.until("all had an outcome", func() bool { return len(outcomes) == 3 })
		assert.Equal(t, []error{nil, nil}, outcomes[:2])
		require.ErrorIs(t, outcomes[2], kerr.OffsetMetadataTooLarge)

		stored, err := s.GroupOffsets(groupID)
		require.NoError(t, err)
		assert.Equal(t, []client.Offset{{Partition: orders(1), Offset: 3, LeaderEpoch: -1, Metadata: "note"}}, stored)
	})
}

func TestACommitWithoutAnAnswerMayHaveBeenApplied(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		m := s.join(func(s *config.Consumer) { s.APITimeout = time.Second })
		m.reads(s.sell(2)...)
		route := netsim.Route{To: []*sim.Machine{m.process.Machine()}}
		for _, n := range s.nodes {
			route.From = append(route.From, n.Machine())
		}
		err := m.do(func() error {
			s.network.Clog(route)
			return m.CommitSync()
		})
		require.ErrorIs(t, err, client.ErrTimedOut)
		assert.True(t, client.MaybeApplied(err))
		assert.Equal(t, []int64{0, 0, 1, 0}, s.committed())
	})
}

func TestAssignedPartitionsResumeFromTheGroupsOffsets(t *testing.T) {
	openShop(t, config.ProtocolClassic, func(s *shop) {
		inGroup := func(s *config.Consumer) { s.GroupID, s.AutoCommit = groupID, false }
		values, c := s.sell(0, 0, 0), s.consumer(inGroup)
		require.NoError(t, c.CommitSync(client.Offset{Partition: orders(0), Offset: 2, LeaderEpoch: -1}))
		require.ErrorContains(t, c.CommitSync(client.Offset{Partition: orders(0), Offset: -1}), "negative")
		assert.Equal(t, values[2:], c.poll())
		assert.Contains(t, c.resets, "committed -1 to 2")

		s.share([]*member{s.join()}, 4)
		require.ErrorIs(t, c.CommitSync(), client.ErrCommitFailed, "the group has members now")
	})
}

func TestOffsetsExpireOnlyAfterTheGroupHasEmptied(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		m := s.join()
		m.reads(s.sell(0)...)
		require.NoError(t, m.commit())
		s.sleep(2 * time.Minute)
		assert.Equal(t, []int64{1, 0, 0, 0}, s.committed())

		require.NoError(t, m.commit())
		m.leave()
		s.sleep(50 * time.Second)
		assert.Equal(t, []int64{1, 0, 0, 0}, s.committed())
		s.sleep(20 * time.Second)
		assert.Equal(t, []int64{-1, -1, -1, -1}, s.committed())
		groups, err := s.ListGroups()
		require.NoError(t, err)
		assert.Empty(t, groups)
	}, func(s *config.Broker) {
		s.Groups.Retention, s.Groups.RetentionCheckInterval = time.Minute, 5*time.Second
	})
}
