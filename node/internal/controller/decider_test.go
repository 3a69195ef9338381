package controller

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// bench is a decider with brokers 1, 2 and 3 in service, and the topic "t"
// of one partition on them, with min.insync.replicas=2.
type bench struct {
	*decider
	t     *testing.T
	clock time.Duration
}

func newBench(t *testing.T, adjust ...func(*config.Broker)) *bench {
	settings := config.DefaultBroker()
	settings.Topic.MinInsyncReplicas = 2
	for _, change := range adjust {
		change(&settings)
	}
	b := &bench{t: t}
	b.decider = newDecider(sim.NewWorld(1).NewMachine("controller", "").Start("kafka"), metadata.NewImage("c"), &settings, sim.NewRand(1, "test"), func() time.Duration { return b.clock })
	for id := int32(1); id <= 3; id++ {
		b.restart(id, metadata.NoBrokerEpoch)
	}
	require.Zero(t, b.create(manual("t", []int32{1, 2, 3})).ErrorCode)
	b.expect("leader 1 epochs 0/0 isr [1 2 3] clean")
	return b
}

func withoutELR(settings *config.Broker) { settings.EligibleLeaderReplicas = false }

func registration(id int32, incarnation byte, previousEpoch int64) *kmsg.BrokerRegistrationRequest {
	return &kmsg.BrokerRegistrationRequest{
		BrokerID: id, ClusterID: "c", IncarnationID: [16]byte{incarnation}, PreviousBrokerEpoch: previousEpoch,
		Listeners: []kmsg.BrokerRegistrationRequestListener{{Host: "h", Port: 9092}},
	}
}

func (b *bench) epoch(id int32) int64 { return b.image.Broker(id).Epoch }

func (b *bench) restart(id int32, previousEpoch int64) {
	require.Zero(b.t, b.registerBroker(registration(id, byte(b.image.NextOffset), previousEpoch)).ErrorCode)
	require.False(b.t, b.beat(id, false).IsFenced)
}

func (b *bench) beat(id int32, wantShutdown bool) *kmsg.BrokerHeartbeatResponse {
	return b.brokerHeartbeat(&kmsg.BrokerHeartbeatRequest{
		BrokerID: id, BrokerEpoch: b.epoch(id), CurrentMetadataOffset: b.image.NextOffset - 1, WantShutdown: wantShutdown,
	})
}

// lose lets one broker's session run out.
func (b *bench) lose(id int32) {
	b.clock += b.settings.SessionTimeout
	for _, broker := range b.image.Brokers() {
		if broker.ID != id && !broker.Fenced {
			b.beat(broker.ID, false)
		}
	}
	b.fenceOneExpired()
	require.True(b.t, b.image.Broker(id).Fenced)
}

// expect checks the partition changes since the last call. Replicas show unless they are 1, 2 and 3.
func (b *bench) expect(changes ...string) {
	b.t.Helper()
	var got []string
	for _, r := range b.takeRecords() {
		p, ok := r.(*metadata.SetPartition)
		if !ok {
			continue
		}
		line := fmt.Sprintf("leader %d epochs %d/%d isr %v", p.Leader, p.LeaderEpoch, p.PartitionEpoch, p.ISR)
		if len(p.ELR) > 0 {
			line += fmt.Sprint(" elr ", p.ELR)
		}
		if len(p.LastKnownELR) > 0 {
			line += fmt.Sprint(" last ", p.LastKnownELR)
		}
		if !slices.Equal(p.Replicas, []int32{1, 2, 3}) {
			line += fmt.Sprint(" on ", p.Replicas)
		}
		if p.Reassigning() {
			line += fmt.Sprintf(" +%v -%v", p.Adding, p.Removing)
		}
		if p.Recovery == metadata.Recovering {
			line += " recovering"
		}
		got = append(got, strings.TrimSpace(line+" "+string(p.Election)))
	}
	assert.Equal(b.t, changes, got)
}

// proposal is the leader's request for that ISR, on the present state.
func (b *bench) proposal(isr ...int32) *kmsg.AlterPartitionRequest {
	topic := b.image.Topic("t")
	p := topic.Partition(0)
	change := kmsg.AlterPartitionRequestTopicPartition{LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch}
	for _, id := range isr {
		change.NewEpochISR = append(change.NewEpochISR, kmsg.AlterPartitionRequestTopicPartitionNewEpochISR{BrokerID: id, BrokerEpoch: b.epoch(id)})
	}
	return &kmsg.AlterPartitionRequest{BrokerID: p.Leader, BrokerEpoch: b.epoch(p.Leader), Topics: []kmsg.AlterPartitionRequestTopic{
		{TopicID: topic.ID, Partitions: []kmsg.AlterPartitionRequestTopicPartition{change}},
	}}
}

func (b *bench) alter(request *kmsg.AlterPartitionRequest) error {
	response := b.alterPartition(request)
	if response.ErrorCode != 0 {
		return kerr.ErrorForCode(response.ErrorCode)
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

func (b *bench) askElection(electionType int8) error {
	response := b.electLeaders(&kmsg.ElectLeadersRequest{
		ElectionType: electionType, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: "t", Partitions: []int32{0}}},
	})
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

// loseAll loses brokers 3, 2 and then 1, the leader.
func (b *bench) loseAll() {
	b.lose(3)
	b.lose(2)
	b.lose(1)
}

func TestAnEligibleReplicaLeadsWhenTheLastOneReturnsUnclean(t *testing.T) {
	b := newBench(t)
	b.loseAll()
	b.expect(
		"leader 1 epochs 0/1 isr [1 2]",
		"leader 1 epochs 0/2 isr [1] elr [2]",
		"leader -1 epochs 1/3 isr [] elr [1 2] last [1]")
	b.restart(1, metadata.NoBrokerEpoch)
	b.expect("leader -1 epochs 1/4 isr [] elr [2] last [1]")
	b.beat(3, false)
	b.expect()
	b.restart(2, b.epoch(2))
	b.expect("leader 2 epochs 2/5 isr [2] eligible")
	require.NoError(t, b.alter(b.proposal(2, 3)))
	b.expect("leader 2 epochs 2/6 isr [2 3]")
}

func TestTheLastKnownLeaderIsTheLastResort(t *testing.T) {
	b := newBench(t)
	b.loseAll()
	b.takeRecords()
	b.restart(2, metadata.NoBrokerEpoch)
	b.expect("leader -1 epochs 1/4 isr [] elr [1] last [1]")
	b.restart(1, metadata.NoBrokerEpoch)
	b.expect(
		"leader -1 epochs 1/5 isr [] last [1]",
		"leader 1 epochs 2/6 isr [1] recovering last-known-leader")
	require.NoError(t, b.alter(b.proposal(1)))
	b.expect("leader 1 epochs 2/7 isr [1]")
}

func TestWithoutELRTheLastMemberLeadsAgainWhateverItLost(t *testing.T) {
	b := newBench(t, withoutELR)
	b.loseAll()
	b.expect("leader 1 epochs 0/1 isr [1 2]", "leader 1 epochs 0/2 isr [1]", "leader -1 epochs 1/3 isr [1]")
	b.beat(2, false)
	b.expect()
	b.restart(1, metadata.NoBrokerEpoch)
	b.expect("leader 1 epochs 2/4 isr [1] clean")
}

func TestUncleanElections(t *testing.T) {
	const elected = "leader 3 epochs 2/4 isr [3] recovering unclean"
	offline := func(b *bench) *bench {
		b.loseAll()
		b.takeRecords()
		return b
	}

	bySetting := offline(newBench(t, func(s *config.Broker) { s.Topic.UncleanLeaderElection = true }))
	bySetting.beat(3, false)
	bySetting.expect(elected)

	byRequest := offline(newBench(t))
	require.ErrorIs(t, byRequest.askElection(uncleanElection), kerr.EligibleLeadersNotAvailable)
	byRequest.beat(3, false)
	require.NoError(t, byRequest.askElection(uncleanElection))
	byRequest.expect(elected)
	require.ErrorIs(t, byRequest.askElection(uncleanElection), kerr.ElectionNotNeeded)

	byCheck := offline(newBench(t))
	byCheck.beat(3, false)
	byCheck.electUncleanLeaders()
	byCheck.expect()
	byCheck.settings.Topic.UncleanLeaderElection = true
	byCheck.electUncleanLeaders()
	byCheck.expect(elected)
}

func TestThePreferredLeaderReturnsOnceInSync(t *testing.T) {
	b := newBench(t)
	b.lose(1)
	b.expect("leader 2 epochs 1/1 isr [2 3] clean")
	b.beat(1, false)
	require.ErrorIs(t, b.askElection(preferredElection), kerr.PreferredLeaderNotAvailable)
	require.NoError(t, b.alter(b.proposal(2, 3, 1)))
	b.electPreferredLeaders()
	b.expect("leader 2 epochs 1/2 isr [2 3 1]", "leader 1 epochs 2/3 isr [2 3 1] preferred")
	assert.Empty(t, b.electLeaders(&kmsg.ElectLeadersRequest{}).Topics[0].Partitions)
}

func TestSessionsThatEndTogetherAreFencedInTurn(t *testing.T) {
	b := newBench(t)
	b.clock += b.settings.SessionTimeout
	b.beat(3, false)
	b.fenceOneExpired()
	b.expect("leader 2 epochs 1/1 isr [2 3] clean")
	b.fenceOneExpired()
	b.expect("leader 3 epochs 2/2 isr [3] elr [2] clean")
	b.fenceOneExpired()
	b.expect()
}

func TestRegistration(t *testing.T) {
	b := newBench(t)
	request := registration(1, 200, metadata.NoBrokerEpoch)
	assert.Equal(t, kerr.DuplicateBrokerRegistration.Code, b.registerBroker(request).ErrorCode)

	b.clock += b.settings.SessionTimeout
	first := b.registerBroker(request)
	b.expect("leader 2 epochs 1/1 isr [2 3] clean")

	behind := b.brokerHeartbeat(&kmsg.BrokerHeartbeatRequest{BrokerID: 1, BrokerEpoch: first.BrokerEpoch, CurrentMetadataOffset: first.BrokerEpoch - 1})
	assert.Equal(t, &kmsg.BrokerHeartbeatResponse{IsFenced: true}, behind)
	assert.Equal(t, &kmsg.BrokerHeartbeatResponse{IsCaughtUp: true}, b.beat(1, false))
	assert.Equal(t, kerr.StaleBrokerEpoch.Code, b.brokerHeartbeat(&kmsg.BrokerHeartbeatRequest{BrokerID: 1}).ErrorCode)

	b.takeRecords()
	assert.Equal(t, first, b.registerBroker(request), "a late retry")
	assert.Empty(t, b.takeRecords())

	request.ClusterID = "other"
	assert.Equal(t, kerr.InconsistentClusterID.Code, b.registerBroker(request).ErrorCode)
}

func TestControlledShutdownWaitsUntilTheOthersKnow(t *testing.T) {
	b := newBench(t)
	assert.False(t, b.beat(1, true).ShouldShutdown)
	b.expect("leader 2 epochs 1/1 isr [2 3] clean")
	require.ErrorIs(t, b.alter(b.proposal(2, 3, 1)), kerr.IneligibleReplica)
	b.beat(2, false)
	assert.False(t, b.beat(1, true).ShouldShutdown)
	b.beat(3, false)
	assert.Equal(t, &kmsg.BrokerHeartbeatResponse{IsCaughtUp: true, IsFenced: true, ShouldShutdown: true}, b.beat(1, true))

	assert.True(t, b.beat(3, true).ShouldShutdown, "it leads nothing")
	b.expect("leader 2 epochs 1/2 isr [2] elr [3]")
}

func TestAlterPartitionChecks(t *testing.T) {
	type (
		request = kmsg.AlterPartitionRequest
		change  = kmsg.AlterPartitionRequestTopicPartition
	)
	b := newBench(t)
	b.lose(1)
	b.takeRecords()
	for i, c := range []struct {
		spoil func(*request, *change)
		want  error
	}{
		{func(r *request, _ *change) { r.BrokerEpoch++ }, kerr.StaleBrokerEpoch},
		{func(r *request, _ *change) { r.Topics[0].TopicID[0]++ }, kerr.UnknownTopicID},
		{func(_ *request, c *change) { c.Partition++ }, kerr.UnknownTopicOrPartition},
		{func(_ *request, c *change) { c.LeaderEpoch++ }, kerr.NotController},
		{func(_ *request, c *change) { c.PartitionEpoch++ }, kerr.NotController},
		{func(_ *request, c *change) { c.LeaderEpoch-- }, kerr.FencedLeaderEpoch},
		{func(r *request, _ *change) { r.BrokerID, r.BrokerEpoch = 3, b.epoch(3) }, kerr.InvalidRequest},
		{func(_ *request, c *change) { c.PartitionEpoch-- }, kerr.InvalidUpdateVersion},
		{func(_ *request, c *change) { c.NewEpochISR = c.NewEpochISR[1:] }, kerr.InvalidRequest},
		{func(_ *request, c *change) { c.NewEpochISR[1].BrokerID = 2 }, kerr.InvalidRequest},
		{func(_ *request, c *change) { c.NewEpochISR[1].BrokerID = 9 }, kerr.InvalidRequest},
		{func(_ *request, c *change) { c.NewEpochISR, c.LeaderRecoveryState = c.NewEpochISR[:1], 1 }, kerr.InvalidRequest},
		{func(_ *request, c *change) { c.NewEpochISR[1].BrokerID, c.NewEpochISR[1].BrokerEpoch = 1, b.epoch(1) }, kerr.IneligibleReplica},
		{func(_ *request, c *change) { c.NewEpochISR[1].BrokerEpoch-- }, kerr.IneligibleReplica},
		{func(_ *request, c *change) { c.NewEpochISR[1].BrokerEpoch = metadata.NoBrokerEpoch }, nil},
	} {
		r := b.proposal(2, 3)
		c.spoil(r, &r.Topics[0].Partitions[0])
		assert.Equal(t, c.want, b.alter(r), "case %d", i)
	}
	b.expect()

	shrink := b.proposal(2)
	require.NoError(t, b.alter(shrink))
	require.NoError(t, b.alter(b.proposal(2, 3)))
	require.ErrorIs(t, b.alter(shrink), kerr.InvalidUpdateVersion)
	b.expect("leader 2 epochs 1/2 isr [2] elr [3]", "leader 2 epochs 1/3 isr [2 3]")
}

func TestProducerIDBlocksFollowEachOther(t *testing.T) {
	b := newBench(t)
	request := &kmsg.AllocateProducerIDsRequest{BrokerID: 2, BrokerEpoch: b.epoch(2)}
	assert.Equal(t, &kmsg.AllocateProducerIDsResponse{ProducerIDLen: 1000}, b.allocateProducerIDs(request))
	assert.EqualValues(t, 1000, b.allocateProducerIDs(request).ProducerIDStart)
	request.BrokerEpoch++
	assert.Equal(t, kerr.StaleBrokerEpoch.Code, b.allocateProducerIDs(request).ErrorCode)
}
