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

// alterConfigs replaces all of a topic's own settings.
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
	mentions := map[string]int{}
	for _, wanted := range alterations {
		if wanted.ResourceType == kmsg.ConfigResourceTypeTopic {
			mentions[wanted.ResourceName]++
		}
	}
	outcomes := make([]failure, len(alterations))
	for i, wanted := range alterations {
		switch {
		case wanted.ResourceType != kmsg.ConfigResourceTypeTopic:
			outcomes[i] = fail(kerr.InvalidRequest, "Only the settings of topics can be altered in kafsim.")
		case mentions[wanted.ResourceName] > 1:
			outcomes[i] = fail(kerr.InvalidRequest, namedTwice)
		default:
			outcomes[i] = d.alterTopic(wanted.ResourceName, wanted.Configs, replace, validateOnly)
		}
	}
	return outcomes
}

func (d *decider) alterTopic(name string, edits []edit, replace, validateOnly bool) failure {
	topic, cause := d.findTopic(&name, metadata.TopicID{})
	if cause.failed() {
		return cause
	}
	configs, edited := map[string]string{}, map[string]bool{}
	if !replace {
		maps.Copy(configs, topic.Configs)
	}
	for _, e := range edits {
		if edited[e.Name] {
			return fail(kerr.InvalidRequest, "The request alters "+e.Name+" twice.")
		}
		edited[e.Name] = true
		if cause := d.applyEdit(configs, e); cause.failed() {
			return cause
		}
	}
	if _, err := d.settings.Topic.With(configs); err != nil {
		return fail(kerr.InvalidConfig, err.Error())
	}
	if !validateOnly && !maps.Equal(configs, topic.Configs) {
		d.configure(topic, configs)
	}
	return failure{}
}

func (d *decider) applyEdit(configs map[string]string, e edit) failure {
	switch {
	case e.Op == kmsg.IncrementalAlterConfigOpDelete:
		delete(configs, e.Name)
	case e.Value == nil:
		return fail(kerr.InvalidRequest, e.Name+" must not be null.")
	case e.Op == kmsg.IncrementalAlterConfigOpSet:
		configs[e.Name] = *e.Value
	case e.Op == kmsg.IncrementalAlterConfigOpAppend || e.Op == kmsg.IncrementalAlterConfigOpSubtract:
		return d.editList(configs, e)
	default:
		return fail(kerr.InvalidRequest, "The operation on "+e.Name+" is not known.")
	}
	return failure{}
}

// editList starts from the value in force, whichever level that is from.
func (d *decider) editList(configs map[string]string, e edit) failure {
	described := d.settings.DescribeTopic(configs)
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

// configure gives a topic other settings, and its partitions what follows from them.
func (d *decider) configure(topic *metadata.Topic, configs map[string]string) {
	const minISR = "min.insync.replicas"
	// Under another minimum the high watermark may move without the eligible replicas (KIP-966).
	forgetELR := configs[minISR] != topic.Configs[minISR]
	before := d.policyOf(topic)
	d.write(&metadata.SetTopic{Name: topic.Name, ID: topic.ID, Configs: configs})
	rules := d.policyOf(topic)
	for index := range int32(len(topic.Partitions)) {
		replicas := topic.Partition(index).Replicas
		d.revise(topic, index, func(r *revision) {
			r.forgetELR = forgetELR
			r.restate = rules.effectiveMinISR(replicas) != before.effectiveMinISR(replicas)
		})
	}
}
