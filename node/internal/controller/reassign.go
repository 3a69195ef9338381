package controller

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/metadata"
)

func (d *decider) alterReassignments(request *kmsg.AlterPartitionAssignmentsRequest) *kmsg.AlterPartitionAssignmentsResponse {
	mayResize := request.AllowReplicationFactorChange || request.Version == 0
	response := &kmsg.AlterPartitionAssignmentsResponse{AllowReplicationFactorChange: mayResize}
	for _, wanted := range request.Topics {
		topic := d.image.Topic(wanted.Topic)
		results := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: wanted.Topic}
		for _, target := range wanted.Partitions {
			var outcome failure
			switch {
			case topic.Partition(target.Partition) == nil:
				outcome = fail(kerr.UnknownTopicOrPartition, "There is no such partition.")
			case target.Replicas == nil:
				outcome = d.cancelReassignment(topic, target.Partition)
			default:
				outcome = d.reassign(topic, target.Partition, target.Replicas, mayResize)
			}
			results.Partitions = append(results.Partitions,
				kmsg.AlterPartitionAssignmentsResponseTopicPartition{Partition: target.Partition, ErrorCode: outcome.code, ErrorMessage: outcome.message})
		}
		response.Topics = append(response.Topics, results)
	}
	return response
}

// reassign adds the new replicas at once. The old ones stay until completeReassignment (KIP-455).
func (d *decider) reassign(topic *metadata.Topic, index int32, target []int32, mayResize bool) failure {
	p := topic.Partition(index)
	if problem := d.problemWithReplicas(target); problem != "" {
		return refuseAssignment(index, problem)
	}
	if !mayResize && len(target) != len(p.Replicas)-len(p.Removing) {
		return fail(kerr.InvalidReplicationFactor, "The request would change the replication factor, and forbids that.")
	}
	// One that an earlier reassignment was adding has yet to prove itself.
	adding, removing := minus(target, minus(p.Replicas, p.Adding)), minus(p.Replicas, target)
	slices.Sort(adding)
	slices.Sort(removing)
	d.revise(topic, index, func(r *revision) {
		r.replicas, r.adding, r.removing = slices.Concat(target, removing), adding, removing
	})
	return failure{}
}

func (d *decider) cancelReassignment(topic *metadata.Topic, index int32) failure {
	p := topic.Partition(index)
	isr := minus(p.ISR, p.Adding)
	switch {
	case !p.Reassigning():
		return fail(kerr.NoReassignmentInProgress, "The partition is not being reassigned.")
	case len(isr) == 0 && !d.policyOf(topic).unclean:
		return refuseAssignment(index, "has none of its earlier replicas in sync, so going back would take an unclean election")
	}
	d.revise(topic, index, func(r *revision) {
		r.replicas, r.isr, r.adding, r.removing = minus(r.replicas, r.adding), isr, nil, nil
	})
	return failure{}
}

// completeReassignment drops the old replicas once every new one is in sync.
// If more leave than come, all that stay must be in sync, or the ISR would
// shrink just when there are fewer replicas to refill it.
func (r *revision) completeReassignment() {
	if len(r.adding) == 0 && len(r.removing) == 0 {
		return
	}
	replicas, isr := minus(r.replicas, r.removing), minus(r.isr, r.removing)
	needed := r.adding
	if len(r.adding) < len(r.removing) {
		needed = replicas
	}
	if len(minus(needed, isr)) == 0 {
		r.replicas, r.isr, r.adding, r.removing = replicas, isr, nil, nil
	}
}

func (d *decider) listReassignments(request *kmsg.ListPartitionReassignmentsRequest) *kmsg.ListPartitionReassignmentsResponse {
	isWanted := func(topic string, index int32) bool {
		return request.Topics == nil || slices.ContainsFunc(request.Topics, func(wanted kmsg.ListPartitionReassignmentsRequestTopic) bool {
			return wanted.Topic == topic && slices.Contains(wanted.Partitions, index)
		})
	}
	response := &kmsg.ListPartitionReassignmentsResponse{}
	for _, topic := range d.image.Topics() {
		ongoing := kmsg.ListPartitionReassignmentsResponseTopic{Topic: topic.Name}
		for index := range int32(len(topic.Partitions)) {
			if p := topic.Partition(index); p.Reassigning() && isWanted(topic.Name, index) {
				ongoing.Partitions = append(ongoing.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{
					Partition: index, Replicas: p.Replicas, AddingReplicas: p.Adding, RemovingReplicas: p.Removing,
				})
			}
		}
		if len(ongoing.Partitions) > 0 {
			response.Topics = append(response.Topics, ongoing)
		}
	}
	return response
}
