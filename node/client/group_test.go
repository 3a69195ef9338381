package client_test

import (
	"errors"
	"fmt"
	"slices"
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

func TestMembersShareATopicAndHandItOver(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		first := s.join()
		first.reads(s.sell(0, 1, 2, 3, 3)...)
		require.NoError(t, first.commit())
		assert.Equal(t, []int64{1, 1, 1, 2}, s.committed())

		second := s.join()
		s.share([]*member{first, second}, 2, 2)
		assert.Positive(t, second.GroupMetadata().Generation)
		first.leave()
		s.share([]*member{second}, 4)
		second.reads(s.sell(0, 1, 2, 3)...)
		assert.Empty(t, first.values)
	})
}

func TestOffsetsAndMembersOutliveTheirCoordinator(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		m := s.join()
		m.reads(s.sell(0, 1)...)
		require.NoError(t, m.commit())
		coordinator, err := s.GroupCoordinator(groupID)
		require.NoError(t, err)
		s.nodes[coordinator-1].Crash()

		assert.Equal(t, []int64{1, 1, 0, 0}, s.committed())
		m.reads(s.sell(2)...)
		require.NoError(t, m.commit())
		assert.Equal(t, []int64{1, 1, 1, 0}, s.committed())
		assert.Equal(t, []string{"assigned 4"}, m.heard)
	})
}

func assignor(a config.Assignor) func(*config.Consumer) {
	return func(s *config.Consumer) { s.Assignors = config.Assignors{a} }
}

func static(id string) func(*config.Consumer) {
	return func(s *config.Consumer) { s.GroupInstanceID = id }
}

func TestEagerMembersGiveUpEverythingAndOthersOnlyWhatMoves(t *testing.T) {
	eager, cooperative := []string{"assigned 4", "revoked 4", "assigned 2"}, []string{"assigned 4", "revoked 2"}
	for _, test := range []struct {
		protocol config.GroupProtocol
		assignor config.Assignor
		heard    []string
	}{
		{config.ProtocolClassic, config.AssignorRange, eager},
		{config.ProtocolClassic, config.AssignorRoundRobin, eager},
		{config.ProtocolClassic, config.AssignorSticky, eager},
		{config.ProtocolClassic, config.AssignorCooperativeSticky, cooperative},
		{config.ProtocolConsumer, config.AssignorRange, cooperative},
		{config.ProtocolConsumer, config.AssignorUniform, cooperative},
	} {
		choose := assignor(test.assignor)
		if test.protocol == config.ProtocolConsumer {
			choose = func(s *config.Consumer) { s.RemoteAssignor = test.assignor.String() }
		}
		openShop(t, test.protocol, func(s *shop) {
			first := s.join(choose)
			s.share([]*member{first}, 4)
			second := s.join(choose)
			s.share([]*member{first, second}, 2, 2)
			assert.Equal(t, test.heard, first.heard, test.assignor)
			assert.Equal(t, []string{"assigned 2"}, second.heard, test.assignor)

			group, err := s.DescribeGroup(groupID)
			require.NoError(t, err)
			assert.Equal(t, test.assignor.String(), group.Assignor)
		})
	}
}

func TestAMemberWithNoAssignorInCommonIsRefused(t *testing.T) {
	openShop(t, config.ProtocolClassic, func(s *shop) {
		s.share([]*member{s.join(assignor(config.AssignorRange))}, 4)
		s.join(assignor(config.AssignorSticky)).fails(kerr.InconsistentGroupProtocol)
	})
}

func TestACrashedMemberLosesItsPartitionsWithItsSession(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		first, second := s.join(), s.join()
		s.share([]*member{first, second}, 2, 2)
		first.process.Kill()
		assert.InDelta(t, 47, s.timed(func() { s.share([]*member{second}, 4) }).Seconds(), 6)
	})
}

func TestAMemberThatStopsPollingLeavesAndCannotCommit(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		slow := s.join(func(s *config.Consumer) { s.PollIntervalMax = 10 * time.Second })
		values := s.sell(0)
		slow.reads(values...)
		slow.idle = true
		s.sleep(11 * time.Second)
		other := s.join()
		assert.Less(t, s.timed(func() { other.reads(values...) }), 10*time.Second, "no session had to run out")

		err := slow.commit()
		require.ErrorIs(t, err, client.ErrCommitFailed)
		assert.False(t, client.MaybeApplied(err))
		slow.idle = false
		s.share([]*member{slow, other}, 2, 2)
		assert.Equal(t, []string{"assigned 4", "lost 4", "assigned 2"}, slow.heard)
	})
}

func TestAPausedMemberIsFencedWhenItWakes(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		zombie := s.join()
		values := s.sell(0)
		zombie.reads(values...)
		zombie.idle = true
		s.sleep(time.Second)
		zombie.process.Pause()
		s.join().reads(values...)
		zombie.process.Resume()
		require.ErrorIs(t, zombie.commit(), client.ErrCommitFailed)
		assert.Equal(t, []int64{-1, -1, -1, -1}, s.committed())
	})
}

func TestAStaticMemberComesBackWithoutARebalance(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		first, second := s.join(static("a")), s.join(static("b"))
		s.share([]*member{first, second}, 2, 2)
		partitions, heard, generation := first.Assignment(), slices.Clone(second.heard), second.GroupMetadata().Generation
		first.leave()
		s.sleep(20 * time.Second)

		first = s.join(static("a"))
		s.share([]*member{first, second}, 2, 2)
		assert.Equal(t, partitions, first.Assignment())
		assert.Equal(t, heard, second.heard)
		assert.Equal(t, generation, second.GroupMetadata().Generation)
	})
}

func TestOfTwoMembersWithOneInstanceIDOneIsFenced(t *testing.T) {
	underBothProtocols(t, func(_ *testing.T, s *shop) {
		older := s.join(static("a"))
		s.share([]*member{older}, 4)
		if newer := s.join(static("a")); s.protocol == config.ProtocolClassic {
			older.fails(client.ErrFencedInstance)
		} else {
			newer.fails(kerr.UnreleasedInstanceID)
		}
	})
}

func TestAGroupFollowsItsTopics(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		m := s.join(func(s *config.Consumer) { s.MetadataAgeMax = 5 * time.Second })
		alone := []*member{m}
		s.share(alone, 4)
		require.NoError(t, s.CreatePartitions(topic, 6))
		s.share(alone, 6)
		m.reads(s.sell(5)...)

		require.ErrorIs(t, m.do(func() error { return m.SubscribePattern(".*") }), client.ErrConsumerState)
		require.NoError(t, m.do(func() error { return errors.Join(m.Unsubscribe(), m.SubscribePattern("refunds-[a-z]+|__.*x")) }))
		assert.Empty(t, m.Assignment())
		s.create("refunds-eu", 2)
		s.create("old-refunds-eu", 5)
		s.create("refunds-us", 1)
		s.share(alone, 3)
		require.NoError(t, s.DeleteTopics("refunds-eu"))
		s.share(alone, 1)
		assert.Empty(t, m.errors)
	})
}

func TestEachGroupReadsEverything(t *testing.T) {
	openShop(t, config.ProtocolClassic, func(s *shop) {
		billing := s.join()
		shipping := s.join(func(s *config.Consumer) { s.GroupID, s.GroupProtocol = "shipping", config.ProtocolConsumer })
		values := s.sell(0, 1, 2, 3)
		billing.reads(values...)
		shipping.reads(values...)
		require.NoError(t, shipping.commit())
		assert.Equal(t, []int64{-1, -1, -1, -1}, s.committed())
	})
}

func TestWakeupEndsAPoll(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		m := s.join()
		s.share([]*member{m}, 4)
		took := s.timed(func() {
			require.ErrorIs(t, m.do(func() error {
				m.process.After(time.Second, m.Wakeup)
				_, err := m.Poll(time.Hour)
				return err
			}), client.ErrWakeup)
		})
		assert.Less(t, took, 2*time.Second)
		m.reads(s.sell(0)...)
	})
}

func TestCallsOutOfPlaceAreRefused(t *testing.T) {
	openShop(t, config.ProtocolClassic, func(s *shop) {
		groupless := s.consumer()
		require.ErrorIs(t, groupless.Subscribe(topic), client.ErrNoGroup)
		require.ErrorIs(t, groupless.CommitSync(), client.ErrNoGroup)

		m := s.join()
		require.ErrorIs(t, m.Assign(orders(0)), client.ErrConsumerState)
		require.ErrorContains(t, m.Subscribe(" "), "blank")
		require.ErrorContains(t, m.SubscribePattern("("), "missing closing )")
		var nested error
		m.OnRebalance(client.RebalanceListener{Assigned: func([]client.Partition) { _, nested = m.Poll(time.Second) }})
		s.share([]*member{m}, 4)
		require.ErrorIs(t, nested, client.ErrConsumerState)

		require.NoError(t, m.do(m.Unsubscribe))
		m.fails(client.ErrConsumerState)
		m.leave()
		require.ErrorIs(t, m.Subscribe(topic), client.ErrClosed)
	})
}

func TestAConsumerReadsFromTheReplicaInItsRack(t *testing.T) {
	openShop(t, config.ProtocolClassic, func(s *shop) {
		partitions, err := s.consumer().PartitionsFor(topic)
		require.NoError(t, err)
		leader, follower := partitions[0].Replicas[0], partitions[0].Replicas[1]
		near := s.join(func(s *config.Consumer) { s.Rack = fmt.Sprint("rack-", follower) })
		far := s.join(func(s *config.Consumer) { s.GroupID = "shipping" })
		values := s.sell(0)
		near.reads(values...)
		far.reads(values...)

		s.network.Partition(netsim.Route{
			From: []*sim.Machine{s.nodes[leader-1].Machine()}, To: []*sim.Machine{near.process.Machine(), far.process.Machine()},
		})
		near.reads(s.sell(0)...)
		s.sleep(time.Second)
		assert.Empty(t, far.values)
	}, func(s *config.Broker) { s.RackAwareReplicaSelector = true })
}

func TestAMemberDoesNotAdoptWhatWasTakenBackWhileItCommitted(t *testing.T) {
	openShop(t, config.ProtocolConsumer, func(s *shop) {
		first, second := s.join(autoCommit(time.Hour)), s.join()
		s.share([]*member{first, second}, 2, 2)
		s.sleep(time.Second)
		first.idle, first.heard = true, nil
		second.leave()
		s.sleep(6 * time.Second) // it has been offered all four

		require.NoError(t, first.do(func() error {
			first.process.After(0, first.Wakeup)
			_, _ = first.Poll(time.Second) // which begins the commit that comes before any change
			return nil
		}))
		third := s.join()
		s.sleep(11 * time.Second)
		first.idle = false
		s.share([]*member{first, third}, 2, 2)
		assert.Empty(t, first.heard)
	})
}
