package auth

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	coordinatorTypeGroup       = 0
	coordinatorTypeTransaction = 1
	coordinatorTypeShare       = 2

	findCoordinatorVersionBatched = 4
)

func (s *Session) findCoordinator(request *kmsg.FindCoordinatorRequest) ruling {
	type result = kmsg.FindCoordinatorResponseCoordinator
	check := func(key *string) int16 {
		switch request.CoordinatorType {
		case coordinatorTypeGroup:
			return s.check(describe, group(*key))
		case coordinatorTypeTransaction:
			return s.check(describe, transaction(*key))
		case coordinatorTypeShare:
			return s.check(clusterAction, cluster())
		default:
			return kerr.InvalidRequest.Code
		}
	}
	if request.Version < findCoordinatorVersionBatched {
		code := check(&request.CoordinatorKey)
		return admitUnless(code, &kmsg.FindCoordinatorResponse{ErrorCode: code, NodeID: -1, Port: -1})
	}
	return sift(&request.CoordinatorKeys, func(r *kmsg.FindCoordinatorResponse) *[]result { return &r.Coordinators }, check,
		func(key *string, code int16) result { return result{Key: *key, ErrorCode: code, NodeID: -1, Port: -1} })
}

// consumerGroupHeartbeat leaves a subscription by pattern to the coordinator, which has a TopicFilter for it.
func (s *Session) consumerGroupHeartbeat(request *kmsg.ConsumerGroupHeartbeatRequest) ruling {
	code := s.check(read, group(request.Group))
	for _, name := range request.SubscribedTopicNames {
		code = cmp.Or(code, s.check(describe, Topic(name)))
	}
	return admitUnless(code, &kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: code})
}

func (s *Session) listGroups() ruling {
	if s.May(describe, cluster()) {
		return admit()
	}
	return then(admit(), func(response *kmsg.ListGroupsResponse) {
		response.Groups = without(response.Groups, func(g kmsg.ListGroupsResponseGroup) bool { return !s.May(describe, group(g.Group)) })
	})
}

func (s *Session) checkGroups(operation kmsg.ACLOperation) func(name *string) int16 {
	return func(name *string) int16 { return s.check(operation, group(*name)) }
}

func (s *Session) describeGroups(request *kmsg.DescribeGroupsRequest) ruling {
	type result = kmsg.DescribeGroupsResponseGroup
	r := sift(&request.Groups, func(r *kmsg.DescribeGroupsResponse) *[]result { return &r.Groups }, s.checkGroups(describe),
		func(name *string, code int16) result {
			refusal := kmsg.NewDescribeGroupsResponseGroup()
			refusal.Group, refusal.ErrorCode = *name, code
			return refusal
		})
	return then(r, func(response *kmsg.DescribeGroupsResponse) {
		for i := range response.Groups {
			if g := &response.Groups[i]; request.IncludeAuthorizedOperations && g.ErrorCode == 0 {
				g.AuthorizedOperations = s.operationsOn(group(g.Group))
			}
		}
	})
}

func (s *Session) consumerGroupDescribe(request *kmsg.ConsumerGroupDescribeRequest) ruling {
	type result = kmsg.ConsumerGroupDescribeResponseGroup
	refusal := func(name *string, code int16) result {
		refusal := kmsg.NewConsumerGroupDescribeResponseGroup()
		refusal.Group, refusal.ErrorCode = *name, code
		return refusal
	}
	r := sift(&request.Groups, func(r *kmsg.ConsumerGroupDescribeResponse) *[]result { return &r.Groups }, s.checkGroups(describe), refusal)
	return then(r, func(response *kmsg.ConsumerGroupDescribeResponse) {
		for i := range response.Groups {
			if g := &response.Groups[i]; slices.ContainsFunc(g.Members, s.holdsHiddenTopic) {
				*g = refusal(&g.Group, kerr.TopicAuthorizationFailed.Code)
				g.ErrorMessage = new("The group consumes a topic that this client may not describe.")
			} else if request.IncludeAuthorizedOperations && g.ErrorCode == 0 {
				g.AuthorizedOperations = s.operationsOn(group(g.Group))
			}
		}
	})
}

func (s *Session) holdsHiddenTopic(member kmsg.ConsumerGroupDescribeResponseGroupMember) bool {
	return slices.ContainsFunc(slices.Concat(member.Assignment.TopicPartitions, member.TargetAssignment.TopicPartitions),
		func(t kmsg.AssignmentTopicPartition) bool { return !s.May(describe, Topic(t.Topic)) })
}

func (s *Session) deleteGroups(request *kmsg.DeleteGroupsRequest) ruling {
	type result = kmsg.DeleteGroupsResponseGroup
	return sift(&request.Groups, func(r *kmsg.DeleteGroupsResponse) *[]result { return &r.Groups }, s.checkGroups(remove),
		func(name *string, code int16) result { return result{Group: *name, ErrorCode: code} })
}
