package controller

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (d *decider) createPartitions(request *kmsg.CreatePartitionsRequest) *kmsg.CreatePartitionsResponse {
	mentions := map[string]int{}
	for _, wanted := range request.Topics {
		mentions[wanted.Topic]++
	}
	response := &kmsg.CreatePartitionsResponse{}
	for i, wanted := range request.Topics {
		var outcome failure
		switch mentions[wanted.Topic] {
		case 0:
			continue
		case 1:
			outcome = d.extendTopic(&request.Topics[i], request.ValidateOnly)
		default:
			outcome, mentions[wanted.Topic] = fail(kerr.InvalidRequest, namedTwice), 0
		}
		response.Topics = append(response.Topics, kmsg.CreatePartitionsResponseTopic{Topic: wanted.Topic, ErrorCode: outcome.code, ErrorMessage: outcome.message})
	}
	return response
}

func (d *decider) extendTopic(wanted *kmsg.CreatePartitionsRequestTopic, validateOnly bool) failure {
	topic, cause := d.findTopic(&wanted.Topic, [16]byte{})
	if cause.failed() {
		return cause
	}
	existing, factor := len(topic.Partitions), len(topic.Partitions[0].Replicas)
	var assignment [][]int32
	switch added := int(wanted.Count) - existing; {
	case added <= 0:
		cause = fail(kerr.InvalidPartitions, fmt.Sprintf("The topic has %d partitions, so %d would be no increase.", existing, wanted.Count))
	case added > partitionsPerRequestMax:
		cause = refuseExcess(added)
	case wanted.Assignment == nil:
		assignment, cause = d.placeReplicas(added, factor)
	case len(wanted.Assignment) != added:
		cause = fail(kerr.InvalidReplicaAssignment, fmt.Sprintf("The request adds %d partitions, but assigns %d.", added, len(wanted.Assignment)))
	default:
		for i, given := range wanted.Assignment {
			if problem := d.problemWithNewPartition(given.Replicas, factor); problem != "" {
				return refuseAssignment(int32(existing+i), problem)
			}
			assignment = append(assignment, slices.Clone(given.Replicas))
		}
	}
	if !cause.failed() && !validateOnly {
		d.addPartitions(topic, assignment)
	}
	return cause
}
