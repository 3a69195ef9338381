package controller

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

func (d *decider) alterPartition(request *kmsg.AlterPartitionRequest) *kmsg.AlterPartitionResponse {
	if d.current(request.BrokerID, request.BrokerEpoch) == nil {
		return &kmsg.AlterPartitionResponse{ErrorCode: kerr.StaleBrokerEpoch.Code}
	}
	response := &kmsg.AlterPartitionResponse{}
	for _, wanted := range request.Topics {
		topic := d.image.TopicByID(wanted.TopicID)
		results := kmsg.AlterPartitionResponseTopic{TopidID: wanted.TopicID}
		for i := range wanted.Partitions {
			results.Partitions = append(results.Partitions, d.alterISR(request.BrokerID, topic, &wanted.Partitions[i]))
		}
		response.Topics = append(response.Topics, results)
	}
	return response
}

func (d *decider) alterISR(sender int32, topic *metadata.Topic, change *kmsg.AlterPartitionRequestTopicPartition) kmsg.AlterPartitionResponseTopicPartition {
	isr := make([]int32, len(change.NewEpochISR))
	for i, member := range change.NewEpochISR {
		isr[i] = member.BrokerID
	}
	p, recovery := topic.Partition(change.Partition), metadata.RecoveryState(change.LeaderRecoveryState)
	switch cause := d.checkISRChange(sender, topic, change, isr); {
	case cause == nil:
		d.revise(topic, change.Partition, func(r *revision) { r.isr, r.recovery, r.byLeader = isr, recovery, true })
	case cause == kerr.InvalidUpdateVersion && d.pushes() && slices.Equal(isr, p.ISR) && recovery == p.Recovery:
		// An earlier try made the change, and no LeaderAndIsr request will say so.
	default:
		return kmsg.AlterPartitionResponseTopicPartition{Partition: change.Partition, ErrorCode: cause.Code}
	}
	if p.Leader != sender { // the change completed a reassignment away from it
		return kmsg.AlterPartitionResponseTopicPartition{Partition: change.Partition, ErrorCode: kerr.NewLeaderElected.Code}
	}
	return kmsg.AlterPartitionResponseTopicPartition{
		Partition: change.Partition, LeaderID: p.Leader, LeaderEpoch: p.LeaderEpoch,
		PartitionEpoch: p.PartitionEpoch, ISR: p.ISR, LeaderRecoveryState: int8(p.Recovery),
	}
}

// checkISRChange makes Kafka's checks in Kafka's order, on which the leader's reaction depends.
func (d *decider) checkISRChange(sender int32, topic *metadata.Topic, change *kmsg.AlterPartitionRequestTopicPartition, isr []int32) *kerr.Error {
	p := topic.Partition(change.Partition)
	switch {
	case topic == nil:
		return kerr.UnknownTopicID
	case p == nil:
		return kerr.UnknownTopicOrPartition
	case change.LeaderEpoch > p.LeaderEpoch || change.PartitionEpoch > p.PartitionEpoch:
		return kerr.NotController // the sender has heard from a newer controller
	case change.LeaderEpoch < p.LeaderEpoch:
		return kerr.FencedLeaderEpoch
	case sender != p.Leader:
		return kerr.InvalidRequest
	case change.PartitionEpoch < p.PartitionEpoch:
		return kerr.InvalidUpdateVersion
	case !isWellFormed(p, isr, metadata.RecoveryState(change.LeaderRecoveryState)):
		return kerr.InvalidRequest
	case slices.ContainsFunc(change.NewEpochISR, d.isIneligible):
		return kerr.IneligibleReplica
	default:
		return nil
	}
}

func isWellFormed(p *metadata.Partition, isr []int32, recovery metadata.RecoveryState) bool {
	isStranger := func(id int32) bool { return !slices.Contains(p.Replicas, id) }
	stillRecovering := recovery == metadata.Recovering && p.Recovery == metadata.Recovering && len(isr) == 1
	return slices.Contains(isr, p.Leader) && !hasDuplicates(isr) && !slices.ContainsFunc(isr, isStranger) &&
		(recovery == metadata.Recovered || stillRecovering)
}

// isIneligible keeps out brokers that are not in service (KIP-841), and those
// that have restarted since the leader saw them in sync (KIP-903). In ZooKeeper mode leaders name no epochs.
func (d *decider) isIneligible(member kmsg.AlterPartitionRequestTopicPartitionNewEpochISR) bool {
	return !d.isActive(member.BrokerID) && !defect.FencedReplicaJoins.In(d.process) ||
		member.BrokerEpoch != metadata.NoBrokerEpoch && d.current(member.BrokerID, member.BrokerEpoch) == nil
}
