package controller

import (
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
	for i, topic := range topics {
		switch {
		case topic == nil:
		case mentions[topic] > 1:
			results[i].ErrorCode, results[i].ErrorMessage = kerr.InvalidRequest.Code, new(namedTwice)
		default:
			results[i].Topic, results[i].TopicID = new(topic.Name), topic.ID
			d.write(&metadata.RemoveTopic{Name: topic.Name, ID: topic.ID})
		}
	}
	return &kmsg.DeleteTopicsResponse{Topics: results}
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
