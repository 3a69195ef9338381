package controller

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

func (d *decider) deleteTopics(request *kmsg.DeleteTopicsRequest) *kmsg.DeleteTopicsResponse {
	switch {
	case d.settings.DeleteTopics:
	case request.Version < 3:
		return &kmsg.DeleteTopicsResponse{Topics: control.DeletionResults(request, kerr.InvalidRequest.Code)}
	default:
		return &kmsg.DeleteTopicsResponse{Topics: control.DeletionResults(request, kerr.TopicDeletionDisabled.Code)}
	}

	results := control.DeletionResults(request, 0)
	mentions := map[*metadata.Topic]int{}
	topics := make([]*metadata.Topic, len(results))
	for i := range results {
		var cause failure
		topics[i], cause = d.findTopic(results[i].Topic, results[i].TopicID)
		results[i].ErrorCode, results[i].ErrorMessage = cause.code, cause.message
		mentions[topics[i]]++
	}
	response, first := &kmsg.DeleteTopicsResponse{}, map[*metadata.Topic]int{}
	for i, topic := range topics {
		result := results[i]
		switch at, answered := first[topic]; {
		case topic == nil:
		case answered: // one refusal stands for all mentions
			refusal := &response.Topics[at]
			refusal.Topic, refusal.TopicID = cmp.Or(refusal.Topic, result.Topic), cmp.Or(refusal.TopicID, result.TopicID)
			continue
		case mentions[topic] > 1:
			result.ErrorCode, result.ErrorMessage, first[topic] = kerr.InvalidRequest.Code, new(namedTwice), len(response.Topics)
		default:
			result.Topic, result.TopicID = new(topic.Name), topic.ID
			d.write(&metadata.RemoveTopic{Name: topic.Name, ID: topic.ID})
		}
		response.Topics = append(response.Topics, result)
	}
	return response
}

func (d *decider) findTopic(name *string, id metadata.TopicID) (*metadata.Topic, failure) {
	switch hasID := id != (metadata.TopicID{}); {
	case hasID == (name != nil):
		return nil, fail(kerr.InvalidRequest, "Give a topic's name or its id, and not both.")
	case hasID && d.image.TopicByID(id) == nil:
		return nil, fail(kerr.UnknownTopicID, "No topic has this id.")
	case hasID:
		return d.image.TopicByID(id), failure{}
	case d.image.Topic(*name) == nil:
		return nil, fail(kerr.UnknownTopicOrPartition, "No topic has this name.")
	default:
		return d.image.Topic(*name), failure{}
	}
}
