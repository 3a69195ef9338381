package controller

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/metadata"
)

// The election types of ElectLeaders.
const (
	preferredElection = 0
	uncleanElection   = 1
)

func lacksPreferredLeader(p *metadata.Partition) bool { return p.Leader != p.Replicas[0] }

func wantPreferred(r *revision) { r.restorePreferred, r.allowUnclean = true, false }

func (d *decider) electPreferredLeaders() { d.reviseWhere(lacksPreferredLeader, wantPreferred) }

// electUncleanLeaders gives a leader to offline partitions whose topics allow any.
func (d *decider) electUncleanLeaders() { d.reviseWhere(isLeaderless, func(*revision) {}) }

func (d *decider) electLeaders(request *kmsg.ElectLeadersRequest) *kmsg.ElectLeadersResponse {
	if request.ElectionType != preferredElection && request.ElectionType != uncleanElection {
		return &kmsg.ElectLeadersResponse{ErrorCode: kerr.InvalidRequest.Code}
	}
	topics, everywhere := request.Topics, request.Topics == nil
	if everywhere {
		topics = d.allPartitions()
	}
	response := &kmsg.ElectLeadersResponse{}
	for _, wanted := range topics {
		results := kmsg.ElectLeadersResponseTopic{Topic: wanted.Topic}
		for _, index := range wanted.Partitions {
			outcome := d.electLeader(d.image.Topic(wanted.Topic), index, request.ElectionType)
			if !everywhere || outcome.code != kerr.ElectionNotNeeded.Code {
				results.Partitions = append(results.Partitions,
					kmsg.ElectLeadersResponseTopicPartition{Partition: index, ErrorCode: outcome.code, ErrorMessage: outcome.message})
			}
		}
		response.Topics = append(response.Topics, results)
	}
	return response
}

func (d *decider) allPartitions() (topics []kmsg.ElectLeadersRequestTopic) {
	for _, topic := range d.image.Topics() {
		all := kmsg.ElectLeadersRequestTopic{Topic: topic.Name}
		for index := range topic.Partitions {
			all.Partitions = append(all.Partitions, int32(index))
		}
		topics = append(topics, all)
	}
	return topics
}

func (d *decider) electLeader(topic *metadata.Topic, index int32, electionType int8) failure {
	needed, want, unavailable := lacksPreferredLeader, wantPreferred, kerr.PreferredLeaderNotAvailable
	if electionType == uncleanElection {
		needed, want, unavailable = isLeaderless, func(r *revision) { r.allowUnclean = true }, kerr.EligibleLeadersNotAvailable
	}
	switch p := topic.Partition(index); {
	case p == nil:
		return fail(kerr.UnknownTopicOrPartition, "There is no such partition.")
	case !needed(p):
		return fail(kerr.ElectionNotNeeded, "The partition has such a leader already.")
	case !d.revise(topic, index, want):
		return fail(unavailable, "No suitable replica is in service.")
	default:
		return failure{}
	}
}
