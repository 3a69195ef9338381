package controller

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

const (
	partitionsPerRequestMax = 10_000
	namedTwice              = "The request names this topic twice."
	useDefault              = -1
)

func refuseCreation(name string, cause failure) kmsg.CreateTopicsResponseTopic {
	result := kmsg.NewCreateTopicsResponseTopic()
	result.Topic, result.ErrorCode, result.ErrorMessage = name, cause.code, cause.message
	result.Configs = []kmsg.CreateTopicsResponseTopicConfig{}
	return result
}

func refuseExcess(partitions int) failure {
	return fail(kerr.PolicyViolation, fmt.Sprintf("One request may create %d partitions, not %d.", partitionsPerRequestMax, partitions))
}

func (d *decider) createTopics(request *kmsg.CreateTopicsRequest) *kmsg.CreateTopicsResponse {
	mentions, partitions := map[string]int{}, 0
	for i := range request.Topics {
		mentions[request.Topics[i].Topic]++
		partitions += max(0, d.partitionCount(&request.Topics[i]))
	}
	if partitions > partitionsPerRequestMax {
		return control.Refusal(request, kerr.PolicyViolation, refuseExcess(partitions).message).(*kmsg.CreateTopicsResponse)
	}
	response := &kmsg.CreateTopicsResponse{}
	for i, wanted := range request.Topics {
		switch count := mentions[wanted.Topic]; {
		case count == 1:
			response.Topics = append(response.Topics, d.createTopic(&request.Topics[i], request.ValidateOnly))
		case count > 1:
			response.Topics = append(response.Topics, refuseCreation(wanted.Topic, fail(kerr.InvalidRequest, namedTwice)))
			mentions[wanted.Topic] = 0
		}
	}
	return response
}

func (d *decider) partitionCount(wanted *kmsg.CreateTopicsRequestTopic) int {
	switch {
	case len(wanted.ReplicaAssignment) > 0:
		return len(wanted.ReplicaAssignment)
	case wanted.NumPartitions == useDefault:
		return int(d.settings.NumPartitions)
	default:
		return int(wanted.NumPartitions)
	}
}

func (d *decider) createTopic(wanted *kmsg.CreateTopicsRequestTopic, validateOnly bool) kmsg.CreateTopicsResponseTopic {
	if cause := d.checkTopicName(wanted.Topic); cause.failed() {
		return refuseCreation(wanted.Topic, cause)
	}
	configs, cause := d.checkConfigs(wanted.Configs)
	if cause.failed() {
		return refuseCreation(wanted.Topic, cause)
	}
	assign := d.assignAutomatically
	if len(wanted.ReplicaAssignment) > 0 {
		assign = d.assignManually
	}
	assignment, cause := assign(wanted)
	if cause.failed() {
		return refuseCreation(wanted.Topic, cause)
	}

	result := kmsg.CreateTopicsResponseTopic{
		Topic: wanted.Topic, TopicID: d.random.UUID(),
		NumPartitions: int32(len(assignment)), ReplicationFactor: int16(len(assignment[0])),
	}
	for _, setting := range d.describeTopic(configs) {
		inForce := &setting.Layers[0]
		result.Configs = append(result.Configs, kmsg.CreateTopicsResponseTopicConfig{Name: setting.Name, Value: &inForce.Value, Source: int8(inForce.Level)})
	}
	if !validateOnly {
		d.write(&metadata.SetTopic{Name: wanted.Topic, ID: result.TopicID, Configs: configs})
		d.addPartitions(d.image.Topic(wanted.Topic), assignment)
	}
	return result
}

// addPartitions extends a topic. Each list of replicas has an active broker.
func (d *decider) addPartitions(topic *metadata.Topic, assignment [][]int32) {
	rules := d.policyOf(topic)
	for _, replicas := range assignment {
		isr := slices.DeleteFunc(slices.Clone(replicas), func(id int32) bool { return !d.isActive(id) })
		d.write(&metadata.SetPartition{
			TopicID: topic.ID, Index: int32(len(topic.Partitions)),
			Partition: metadata.Partition{Replicas: replicas, ISR: isr, Leader: isr[0]},
			MinISR:    rules.effectiveMinISR(replicas), Election: event.CleanElection,
		})
	}
}

func (d *decider) checkTopicName(name string) failure {
	switch err := config.CheckTopicName(name); {
	case name == metadata.LogTopic:
		return fail(kerr.InvalidRequest, "That name is reserved for the metadata log.")
	case err != nil:
		return fail(kerr.InvalidTopicException, err.Error())
	case d.image.Topic(name) != nil:
		return fail(kerr.TopicAlreadyExists, fmt.Sprintf("Topic '%s' already exists.", name))
	}
	// Kafka's metrics spell '.' and '_' alike.
	spelling := strings.ReplaceAll(name, ".", "_")
	for _, other := range d.image.Topics() {
		if len(other.Name) == len(name) && strings.ReplaceAll(other.Name, ".", "_") == spelling {
			return fail(kerr.InvalidTopicException, fmt.Sprintf("Topic '%s' collides with '%s'.", name, other.Name))
		}
	}
	return failure{}
}

func (d *decider) checkConfigs(wanted []kmsg.CreateTopicsRequestTopicConfig) (map[string]string, failure) {
	configs := map[string]string{}
	for _, setting := range wanted {
		if setting.Value == nil {
			return nil, fail(kerr.InvalidConfig, setting.Name+" must not be null")
		}
		configs[setting.Name] = *setting.Value
	}
	if _, err := d.topicDefaults().With(configs); err != nil {
		return nil, fail(kerr.InvalidConfig, err.Error())
	}
	return configs, failure{}
}

func (d *decider) assignAutomatically(wanted *kmsg.CreateTopicsRequestTopic) ([][]int32, failure) {
	partitions, factor := d.partitionCount(wanted), int(wanted.ReplicationFactor)
	if factor == useDefault {
		factor = int(d.settings.DefaultReplicationFactor)
	}
	return d.placeReplicas(partitions, factor)
}

func (d *decider) placeReplicas(partitions, factor int) ([][]int32, failure) {
	usable := slices.DeleteFunc(slices.Clone(d.image.Brokers()), func(b *metadata.Broker) bool {
		return b.InControlledShutdown && !b.Fenced || b.Fenced && d.pushes()
	})
	switch {
	case factor < 1:
		return nil, fail(kerr.InvalidReplicationFactor, "The replication factor must be at least 1, or -1 for the default.")
	case partitions < 1:
		return nil, fail(kerr.InvalidPartitions, "The number of partitions must be at least 1, or -1 for the default.")
	case !slices.ContainsFunc(usable, (*metadata.Broker).Active):
		return nil, fail(kerr.InvalidReplicationFactor, "No broker is in service.")
	case factor > len(usable):
		return nil, fail(kerr.InvalidReplicationFactor, fmt.Sprintf("The replication factor is %d, but only %d brokers can take replicas.", factor, len(usable)))
	}
	return place(usable, partitions, factor, d.random), failure{}
}

func (d *decider) assignManually(wanted *kmsg.CreateTopicsRequestTopic) ([][]int32, failure) {
	if wanted.NumPartitions != useDefault || wanted.ReplicationFactor != useDefault {
		return nil, fail(kerr.InvalidRequest, "With a manual assignment, the number of partitions and the replication factor must be -1.")
	}
	assignment := make([][]int32, len(wanted.ReplicaAssignment))
	for _, given := range wanted.ReplicaAssignment {
		index := int(given.Partition)
		if index < 0 || index >= len(assignment) || assignment[index] != nil {
			return nil, refuseAssignment(given.Partition, "breaks the numbering from 0, without gaps or repeats")
		}
		if problem := d.problemWithNewPartition(given.Replicas, len(wanted.ReplicaAssignment[0].Replicas)); problem != "" {
			return nil, refuseAssignment(given.Partition, problem)
		}
		assignment[index] = slices.Clone(given.Replicas)
	}
	return assignment, failure{}
}

func refuseAssignment(index int32, problem string) failure {
	return fail(kerr.InvalidReplicaAssignment, fmt.Sprintf("Partition %d %s.", index, problem))
}

func (d *decider) problemWithNewPartition(replicas []int32, factor int) string {
	switch problem := d.problemWithReplicas(replicas); {
	case problem != "":
		return problem
	case len(replicas) != factor:
		return "differs from the first in its number of replicas"
	case !slices.ContainsFunc(replicas, d.isActive):
		return "has no broker that is in service"
	default:
		return ""
	}
}

func (d *decider) problemWithReplicas(replicas []int32) string {
	switch {
	case len(replicas) == 0:
		return "has no replicas"
	case hasDuplicates(replicas):
		return "names a broker twice"
	case slices.ContainsFunc(replicas, func(id int32) bool { return d.image.Broker(id) == nil }):
		return "names a broker that is not registered"
	default:
		return ""
	}
}
