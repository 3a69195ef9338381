package controller

import (
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

const minISRName = "min.insync.replicas"

type (
	// alteration is what either kind of request wants of one resource.
	alteration = kmsg.IncrementalAlterConfigsRequestResource
	edit       = kmsg.IncrementalAlterConfigsRequestResourceConfig
)

func (d *decider) incrementalAlterConfigs(request *kmsg.IncrementalAlterConfigsRequest) *kmsg.IncrementalAlterConfigsResponse {
	response := &kmsg.IncrementalAlterConfigsResponse{}
	for i, outcome := range d.alterAll(request.Resources, false, request.ValidateOnly) {
		response.Resources = append(response.Resources, kmsg.IncrementalAlterConfigsResponseResource{
			ResourceType: request.Resources[i].ResourceType, ResourceName: request.Resources[i].ResourceName,
			ErrorCode: outcome.code, ErrorMessage: outcome.message,
		})
	}
	return response
}

// alterConfigs replaces all of a resource's own settings.
func (d *decider) alterConfigs(request *kmsg.AlterConfigsRequest) *kmsg.AlterConfigsResponse {
	alterations := make([]alteration, len(request.Resources))
	for i, resource := range request.Resources {
		alterations[i] = alteration{ResourceType: resource.ResourceType, ResourceName: resource.ResourceName}
		for _, setting := range resource.Configs {
			alterations[i].Configs = append(alterations[i].Configs, edit{Name: setting.Name, Op: kmsg.IncrementalAlterConfigOpSet, Value: setting.Value})
		}
	}
	response := &kmsg.AlterConfigsResponse{}
	for i, outcome := range d.alterAll(alterations, true, request.ValidateOnly) {
		response.Resources = append(response.Resources, kmsg.AlterConfigsResponseResource{
			ResourceType: alterations[i].ResourceType, ResourceName: alterations[i].ResourceName,
			ErrorCode: outcome.code, ErrorMessage: outcome.message,
		})
	}
	return response
}

func (d *decider) alterAll(alterations []alteration, replace, validateOnly bool) []failure {
	type resource struct {
		kind kmsg.ConfigResourceType
		name string
	}
	mentions := map[resource]int{}
	for _, wanted := range alterations {
		mentions[resource{wanted.ResourceType, wanted.ResourceName}]++
	}
	outcomes := make([]failure, len(alterations))
	for i, wanted := range alterations {
		switch {
		case mentions[resource{wanted.ResourceType, wanted.ResourceName}] > 1:
			outcomes[i] = fail(kerr.InvalidRequest, namedTwice)
		case wanted.ResourceType == kmsg.ConfigResourceTypeTopic:
			outcomes[i] = d.alterTopic(wanted.ResourceName, wanted.Configs, replace, validateOnly)
		case wanted.ResourceType == kmsg.ConfigResourceTypeBroker:
			outcomes[i] = d.alterBroker(wanted.ResourceName, wanted.Configs, replace, validateOnly)
		default:
			outcomes[i] = fail(kerr.InvalidRequest, "Only the settings of topics and brokers can be altered in kafsim.")
		}
	}
	return outcomes
}

func (d *decider) alterTopic(name string, edits []edit, replace, validateOnly bool) failure {
	topic, cause := d.findTopic(&name, metadata.TopicID{})
	if cause.failed() {
		return cause
	}
	configs, cause := edited(topic.Configs, edits, replace, d.describeTopic)
	if cause.failed() {
		return cause
	}
	if _, err := d.topicDefaults().With(configs); err != nil {
		return fail(kerr.InvalidConfig, err.Error())
	}
	if !validateOnly && !maps.Equal(configs, topic.Configs) {
		d.configure(&metadata.SetTopic{Name: topic.Name, ID: topic.ID, Configs: configs}, configs[minISRName] != topic.Configs[minISRName], topic)
	}
	return failure{}
}

// describer lists the settings that a resource would have with these of its own.
type describer func(configs map[string]string) []config.Description

func edited(current map[string]string, edits []edit, replace bool, describe describer) (map[string]string, failure) {
	configs, seen := map[string]string{}, map[string]bool{}
	if !replace {
		maps.Copy(configs, current)
	}
	for _, e := range edits {
		if seen[e.Name] {
			return nil, fail(kerr.InvalidRequest, "The request alters "+e.Name+" twice.")
		}
		seen[e.Name] = true
		if cause := applyEdit(configs, e, describe); cause.failed() {
			return nil, cause
		}
	}
	return configs, failure{}
}

func applyEdit(configs map[string]string, e edit, describe describer) failure {
	switch {
	case e.Op == kmsg.IncrementalAlterConfigOpDelete:
		delete(configs, e.Name)
	case e.Value == nil:
		return fail(kerr.InvalidRequest, e.Name+" must not be null.")
	case e.Op == kmsg.IncrementalAlterConfigOpSet:
		configs[e.Name] = *e.Value
	case e.Op == kmsg.IncrementalAlterConfigOpAppend || e.Op == kmsg.IncrementalAlterConfigOpSubtract:
		return editList(configs, e, describe(configs))
	default:
		return fail(kerr.InvalidRequest, "The operation on "+e.Name+" is not known.")
	}
	return failure{}
}

// editList starts from the value in force, whichever level that is from.
func editList(configs map[string]string, e edit, described []config.Description) failure {
	i := slices.IndexFunc(described, func(setting config.Description) bool { return setting.Name == e.Name && setting.Type == "list" })
	if i < 0 {
		return fail(kerr.InvalidConfig, e.Name+" is not a list.")
	}
	words := splitList(described[i].Layers[0].Value)
	for _, word := range splitList(*e.Value) {
		if e.Op == kmsg.IncrementalAlterConfigOpSubtract {
			words = slices.DeleteFunc(words, func(other string) bool { return other == word })
		} else if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	configs[e.Name] = strings.Join(words, ",")
	return failure{}
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

// configure writes other settings, and gives the topics' partitions what follows from them. Under
// another minimum ISR the high watermark may move without the eligible replicas (KIP-966).
func (d *decider) configure(settings metadata.Record, minISRChanged bool, topics ...*metadata.Topic) {
	before := make([]policy, len(topics))
	for i, topic := range topics {
		before[i] = d.policyOf(topic)
	}
	d.write(settings)
	for i, topic := range topics {
		rules := d.policyOf(topic)
		for index := range int32(len(topic.Partitions)) {
			replicas := topic.Partition(index).Replicas
			d.revise(topic, index, func(r *revision) {
				r.forgetELR = minISRChanged
				r.restate = !d.pushes() && rules.effectiveMinISR(replicas) != before[i].effectiveMinISR(replicas)
			})
		}
	}
}
