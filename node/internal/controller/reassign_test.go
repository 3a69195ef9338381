package controller

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// withSpares adds brokers 4 and 5.
func (b *bench) withSpares() *bench {
	b.restart(4, metadata.NoBrokerEpoch)
	b.restart(5, metadata.NoBrokerEpoch)
	return b
}

func moveRequest(replicas []int32) *kmsg.AlterPartitionAssignmentsRequest {
	return &kmsg.AlterPartitionAssignmentsRequest{Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: "t", Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: replicas}}},
	}}
}

func (b *bench) ask(request *kmsg.AlterPartitionAssignmentsRequest) error {
	return kerr.ErrorForCode(b.alterReassignments(request).Topics[0].Partitions[0].ErrorCode)
}

func (b *bench) move(replicas ...int32) error { return b.ask(moveRequest(replicas)) }

func (b *bench) cancel() error { return b.ask(moveRequest(nil)) }

func TestAReassignmentEndsWhenTheNewReplicasAreInSync(t *testing.T) {
	b := newBench(t).withSpares()
	require.NoError(t, b.move(4, 5, 3))
	b.expect("leader 1 epochs 0/1 isr [1 2 3] on [4 5 3 1 2] +[4 5] -[1 2]")
	assert.Equal(t, []kmsg.ListPartitionReassignmentsResponseTopicPartition{
		{Replicas: []int32{4, 5, 3, 1, 2}, AddingReplicas: []int32{4, 5}, RemovingReplicas: []int32{1, 2}},
	}, b.listReassignments(&kmsg.ListPartitionReassignmentsRequest{}).Topics[0].Partitions)
	assert.Empty(t, b.listReassignments(&kmsg.ListPartitionReassignmentsRequest{
		Topics: []kmsg.ListPartitionReassignmentsRequestTopic{{Topic: "t", Partitions: []int32{1}}},
	}).Topics)

	require.NoError(t, b.move(4, 5, 3), "a retry")
	require.NoError(t, b.alter(b.proposal(1, 2, 3, 5)))
	require.ErrorIs(t, b.alter(b.proposal(1, 2, 3, 5, 4)), kerr.NewLeaderElected)
	b.expect(
		"leader 1 epochs 0/2 isr [1 2 3 5] on [4 5 3 1 2] +[4 5] -[1 2]",
		"leader 4 epochs 1/3 isr [3 5 4] on [4 5 3] clean")
	assert.Empty(t, b.listReassignments(&kmsg.ListPartitionReassignmentsRequest{}).Topics)
}

func TestALeaderThatStaysBeginsAnEpochOnlyIfAReplicaLeaves(t *testing.T) {
	b := newBench(t).withSpares()
	require.NoError(t, b.move(3, 2, 1))
	require.NoError(t, b.move(2, 1))
	b.expect("leader 1 epochs 0/1 isr [1 2 3] on [3 2 1]", "leader 1 epochs 1/2 isr [1 2] on [2 1]")
}

func TestFewerReplicasMustAllBeInSync(t *testing.T) {
	b := newBench(t)
	b.lose(2)
	b.takeRecords()
	require.NoError(t, b.move(1, 2))
	b.expect("leader 1 epochs 0/2 isr [1 3] +[] -[3]")
	b.beat(2, false)
	require.NoError(t, b.alter(b.proposal(1, 3, 2)))
	b.expect("leader 1 epochs 1/3 isr [1 2] on [1 2]")
}

func TestARemovedReplicaIsNoLongerEligible(t *testing.T) {
	b := newBench(t).withSpares()
	b.lose(3)
	b.lose(2)
	b.takeRecords()
	require.NoError(t, b.move(4, 2, 3))
	require.ErrorIs(t, b.alter(b.proposal(1, 4)), kerr.NewLeaderElected)
	b.expect(
		"leader 1 epochs 0/3 isr [1] elr [2] on [4 2 3 1] +[4] -[1]",
		"leader 4 epochs 1/4 isr [4] elr [2] on [4 2 3] clean")
}

func TestCancellingAReassignment(t *testing.T) {
	b := newBench(t).withSpares()
	require.ErrorIs(t, b.cancel(), kerr.NoReassignmentInProgress)
	require.NoError(t, b.move(1, 4, 5))
	require.NoError(t, b.alter(b.proposal(1, 2, 3, 4)))
	b.takeRecords()
	require.NoError(t, b.cancel())
	b.expect("leader 1 epochs 1/3 isr [1 2 3]")
}

func TestGoingBackToReplicasOutOfSyncIsUnclean(t *testing.T) {
	b := newBench(t, withoutELR).withSpares()
	require.NoError(t, b.move(1, 4, 5))
	require.NoError(t, b.alter(b.proposal(1, 4)))
	b.lose(1)
	b.takeRecords()
	require.ErrorIs(t, b.cancel(), kerr.InvalidReplicaAssignment)
	require.NoError(t, b.edit(set("unclean.leader.election.enable", "true")))
	require.NoError(t, b.cancel())
	b.expect("leader 2 epochs 2/4 isr [2] recovering unclean")
}

func TestReassignmentRefusals(t *testing.T) {
	b := newBench(t)
	elsewhere, resizing := moveRequest([]int32{1}), moveRequest([]int32{1})
	elsewhere.Topics[0].Partitions[0].Partition, resizing.Version = 1, 1
	assert.Equal(t, kerr.UnknownTopicOrPartition, b.ask(elsewhere))
	assert.Equal(t, kerr.InvalidReplicationFactor, b.ask(resizing))
	for _, replicas := range [][]int32{{}, {1, 1}, {1, 9}} {
		assert.Equal(t, kerr.InvalidReplicaAssignment, b.move(replicas...), replicas)
	}
	b.expect()
}

// TestEveryCandidateHoldsWhatIsCommitted follows which brokers have the last
// committed record while replicas move, fail and return.
func TestEveryCandidateHoldsWhatIsCommitted(t *testing.T) {
	brokers := []int32{1, 2, 3, 4, 5}
	rapid.Check(t, func(r *rapid.T) {
		b := newBench(t, func(s *config.Broker) { s.EligibleLeaderReplicas = rapid.Bool().Draw(r, "elr") }).withSpares()
		topic := b.image.Topic("t")
		p := topic.Partition(0)
		before, holders := *p, p.ISR
		pick := func(r *rapid.T) int32 { return rapid.SampledFrom(brokers).Draw(r, "broker") }
		r.Repeat(map[string]func(*rapid.T){
			"move": func(r *rapid.T) {
				require.NoError(r, b.move(rapid.Permutation(brokers).Draw(r, "order")[:pick(r)]...))
			},
			"cancel": func(*rapid.T) { _ = b.cancel() },
			"fence": func(r *rapid.T) {
				if id := pick(r); b.isActive(id) {
					b.lose(id)
				}
			},
			"unfence": func(r *rapid.T) { b.beat(pick(r), false) },
			"prefer":  func(*rapid.T) { b.electPreferredLeaders() },
			"minimum": func(r *rapid.T) { require.NoError(r, b.edit(set("min.insync.replicas", strconv.Itoa(int(pick(r)))))) },
			"catch up or lag": func(r *rapid.T) {
				switch id := pick(r); {
				case p.Leader == metadata.NoLeader || id == p.Leader || !slices.Contains(p.Replicas, id) || !b.isActive(id):
				case slices.Contains(p.ISR, id):
					_ = b.alter(b.proposal(without(p.ISR, id)...))
				default:
					holders = append(slices.Clone(holders), id)
					_ = b.alter(b.proposal(append(slices.Clone(p.ISR), id)...))
				}
			},
			"commit": func(*rapid.T) {
				if p.Leader != metadata.NoLeader && len(p.ISR) >= int(b.policyOf(topic).effectiveMinISR(p.Replicas)) {
					holders = p.ISR
				}
			},
			"": func(r *rapid.T) {
				holders = minus(holders, minus(holders, p.Replicas))
				require.Empty(r, minus(slices.Concat(p.ISR, p.ELR, p.LastKnownELR), holders))
				require.Empty(r, minus(slices.Concat(p.Adding, p.Removing), p.Replicas))
				require.False(r, hasDuplicates(p.Replicas) || hasDuplicates(slices.Concat(p.ISR, p.ELR)) || hasDuplicates(slices.Concat(p.Adding, p.Removing)))
				require.True(r, p.Leader == metadata.NoLeader || slices.Contains(p.ISR, p.Leader) && b.isActive(p.Leader))
				require.NotEmpty(r, holders, "no move drops the last copy")
				if p.Leader != before.Leader || len(minus(before.Replicas, p.Replicas)) > 0 {
					require.Greater(r, p.LeaderEpoch, before.LeaderEpoch)
				}
				for _, record := range b.takeRecords() {
					if change, ok := record.(*metadata.SetPartition); ok {
						require.NotEqual(r, event.UncleanElection, change.Election)
					}
				}
				before = *p
			},
		})
	})
}
