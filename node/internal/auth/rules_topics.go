package auth

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

const metadataVersionAutoCreateFlag = 4

// metadata refuses the topics that were asked for, and hides the others.
func (s *Session) metadata(request *kmsg.MetadataRequest) ruling {
	creating := s.AutoCreateTopics && (request.AllowAutoTopicCreation || request.Version < metadataVersionAutoCreateFlag)
	refused := takeOut(&request.Topics, func(wanted *kmsg.MetadataRequestTopic) (kmsg.MetadataResponseTopic, bool) {
		result := kmsg.NewMetadataResponseTopic()
		result.ErrorCode = kerr.TopicAuthorizationFailed.Code
		if wanted.Topic == nil || wanted.TopicID != (metadata.TopicID{}) {
			topic := s.Image.TopicByID(wanted.TopicID)
			result.TopicID = wanted.TopicID
			return result, topic != nil && !s.May(describe, Topic(topic.Name))
		}
		name := *wanted.Topic
		if result.Topic = &name; !s.May(describe, Topic(name)) {
			return result, true
		}
		result.IsInternal = event.Partition{Topic: name}.IsInternal()
		return result, creating && s.Image.Topic(name) == nil && !s.mayCreate(name)
	})
	return then(admit(), func(response *kmsg.MetadataResponse) {
		// Version 0 takes an emptied list for all topics.
		response.Topics = without(response.Topics, func(t kmsg.MetadataResponseTopic) bool {
			return refused.all || t.ErrorCode != kerr.UnknownTopicID.Code && t.Topic != nil && !s.May(describe, Topic(*t.Topic))
		})
		for i := range response.Topics {
			if t := &response.Topics[i]; request.IncludeTopicAuthorizedOperations && t.ErrorCode != kerr.UnknownTopicID.Code && t.Topic != nil {
				t.AuthorizedOperations = s.operationsOn(Topic(*t.Topic))
			}
		}
		response.Topics = refused.among(response.Topics)
		if request.IncludeClusterAuthorizedOperations {
			response.AuthorizedOperations = s.operationsOn(cluster())
		}
	})
}

func (s *Session) mayCreate(topic string) bool {
	return s.May(create, cluster()) || s.May(create, Topic(topic))
}

func (s *Session) describeTopicPartitions(request *kmsg.DescribeTopicPartitionsRequest) ruling {
	type result = kmsg.DescribeTopicPartitionsResponseTopic
	if len(request.Topics) == 0 && !s.unrestricted && !s.nameVisibleTopics(request) {
		return ruling{outcome: answered}
	}
	r := sift(&request.Topics, func(r *kmsg.DescribeTopicPartitionsResponse) *[]result { return &r.Topics },
		func(t *kmsg.DescribeTopicPartitionsRequestTopic) int16 { return s.check(describe, Topic(t.Topic)) },
		func(t *kmsg.DescribeTopicPartitionsRequestTopic, code int16) result {
			refusal := kmsg.NewDescribeTopicPartitionsResponseTopic()
			refusal.Topic, refusal.ErrorCode = new(t.Topic), code
			return refusal
		})
	return then(r, func(response *kmsg.DescribeTopicPartitionsResponse) {
		for i := range response.Topics {
			if t := &response.Topics[i]; t.ErrorCode != kerr.TopicAuthorizationFailed.Code && t.ErrorCode != kerr.InvalidRequest.Code {
				t.AuthorizedOperations = s.operationsOn(Topic(*t.Topic))
			}
		}
	})
}

// nameVisibleTopics turns a request for all topics into one for those that the client
// may see, lest the next cursor name another. It reports whether there are any.
func (s *Session) nameVisibleTopics(request *kmsg.DescribeTopicPartitionsRequest) bool {
	for _, topic := range s.Image.Topics() {
		if (request.Cursor == nil || topic.Name >= request.Cursor.Topic) && s.May(describe, Topic(topic.Name)) {
			request.Topics = append(request.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: topic.Name})
		}
	}
	if len(request.Topics) > 0 && request.Cursor != nil && request.Cursor.Topic != request.Topics[0].Topic {
		request.Cursor = nil
	}
	return len(request.Topics) > 0
}

func (s *Session) createTopics(request *kmsg.CreateTopicsRequest) ruling {
	type result = kmsg.CreateTopicsResponseTopic
	r := sift(&request.Topics, func(r *kmsg.CreateTopicsResponse) *[]result { return &r.Topics },
		func(t *kmsg.CreateTopicsRequestTopic) int16 {
			if s.mayCreate(t.Topic) {
				return 0
			}
			return kerr.TopicAuthorizationFailed.Code
		},
		func(t *kmsg.CreateTopicsRequestTopic, code int16) result {
			return result{
				Topic: t.Topic, ErrorCode: code, ErrorMessage: new("Authorization failed."),
				NumPartitions: -1, ReplicationFactor: -1, Configs: []kmsg.CreateTopicsResponseTopicConfig{},
			}
		})
	return then(r, func(response *kmsg.CreateTopicsResponse) {
		for i := range response.Topics {
			t := &response.Topics[i]
			if code := s.check(describeConfigs, Topic(t.Topic)); t.ErrorCode == 0 && code != 0 {
				t.ConfigErrorCode, t.NumPartitions, t.ReplicationFactor, t.Configs = code, -1, -1, []kmsg.CreateTopicsResponseTopicConfig{}
			}
		}
	})
}

func (s *Session) deleteTopics(request *kmsg.DeleteTopicsRequest) ruling {
	type result = kmsg.DeleteTopicsResponseTopic
	results := func(r *kmsg.DeleteTopicsResponse) *[]result { return &r.Topics }
	switch {
	case s.May(remove, cluster()):
		return admit()
	case len(request.TopicNames) > 0:
		return sift(&request.TopicNames, results, s.checkDeletion, func(name *string, code int16) result {
			return result{Topic: new(*name), ErrorCode: code}
		})
	}
	return sift(&request.Topics, results,
		func(t *kmsg.DeleteTopicsRequestTopic) int16 {
			if t.Topic == nil || t.TopicID != (metadata.TopicID{}) {
				return s.checkTopic(remove, "", t.TopicID)
			}
			return s.checkDeletion(t.Topic)
		},
		func(t *kmsg.DeleteTopicsRequestTopic, code int16) result {
			if topic := s.Image.TopicByID(t.TopicID); topic != nil && s.May(describe, Topic(topic.Name)) {
				return result{Topic: &topic.Name, TopicID: t.TopicID, ErrorCode: code}
			}
			return result{Topic: t.Topic, TopicID: t.TopicID, ErrorCode: code}
		})
}

// checkDeletion tells that a topic does not exist only to a client that may describe it.
func (s *Session) checkDeletion(name *string) int16 {
	if code := s.check(describe, Topic(*name)); code != 0 || s.May(remove, Topic(*name)) {
		return code
	}
	if s.Image.Topic(*name) == nil {
		return kerr.UnknownTopicOrPartition.Code
	}
	return kerr.TopicAuthorizationFailed.Code
}

func (s *Session) createPartitions(request *kmsg.CreatePartitionsRequest) ruling {
	type result = kmsg.CreatePartitionsResponseTopic
	return sift(&request.Topics, func(r *kmsg.CreatePartitionsResponse) *[]result { return &r.Topics },
		func(t *kmsg.CreatePartitionsRequestTopic) int16 { return s.check(alter, Topic(t.Topic)) },
		func(t *kmsg.CreatePartitionsRequestTopic, code int16) result {
			return result{Topic: t.Topic, ErrorCode: code}
		})
}
