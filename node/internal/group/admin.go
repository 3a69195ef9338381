package group

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	describeVersionNotFound = 6 // KIP-1043

	memberTypeConsumer = 1

	// groupOperations has the bits of all that can be done to a group: read,
	// delete, describe, describe configs and alter configs.
	groupOperations = 1<<3 | 1<<6 | 1<<8 | 1<<10 | 1<<11
)

// ListGroups lists the groups of every shard, and fails while one is loading.
func (c *Coordinator) ListGroups(caller Caller, request *kmsg.ListGroupsRequest) {
	shards, loading := c.runtime.Shards()
	if loading {
		caller.Reply(&kmsg.ListGroupsResponse{ErrorCode: kerr.CoordinatorLoadInProgress.Code})
		return
	}
	response := &kmsg.ListGroupsResponse{}
	shardDone := gather(len(shards), func() { caller.Reply(response) })
	for _, s := range shards {
		listed := s.list(request)
		s.settle(nil, func(err *kerr.Error) {
			if err == nil {
				response.Groups = append(response.Groups, listed...)
			} else if err != kerr.NotCoordinator {
				response.ErrorCode = err.Code
			}
			shardDone()
		})
	}
}

func (s *shard) list(request *kmsg.ListGroupsRequest) (groups []kmsg.ListGroupsResponseGroup) {
	passes := func(filter []string, value string) bool {
		return len(filter) == 0 || slices.ContainsFunc(filter, func(wanted string) bool { return strings.EqualFold(strings.TrimSpace(wanted), value) })
	}
	for _, g := range s.sortedGroups() {
		listed := kmsg.ListGroupsResponseGroup{Group: g.id, ProtocolType: g.classic.protocolType, GroupState: string(g.classic.state), GroupType: "classic"}
		if g.consumer != nil {
			listed.ProtocolType, listed.GroupState, listed.GroupType = consumerProtocolType, string(g.consumer.state()), "consumer"
		}
		if passes(request.StatesFilter, listed.GroupState) && passes(request.TypesFilter, listed.GroupType) {
			groups = append(groups, listed)
		}
	}
	return groups
}

// forEachGroup runs an operation for each group of a batched request. The answer
// for a group is the operation's, or else the refusal for its error.
func forEachGroup[Answer any](c *Coordinator, ids []string,
	operation func(*shard, string) (Answer, *kerr.Error), refusal func(string, *kerr.Error) Answer, done func([]Answer),
) {
	answers := make([]Answer, len(ids))
	groupDone := gather(len(ids), func() { done(answers) })
	for i, id := range ids {
		decide(c.runtime.Find, id, func(s *shard) (err *kerr.Error) {
			answers[i], err = operation(s, id)
			return err
		}, func(err *kerr.Error) {
			if err != nil {
				answers[i] = refusal(id, err)
			}
			groupDone()
		})
	}
}

// DeleteGroups deletes empty groups with their offsets.
func (c *Coordinator) DeleteGroups(caller Caller, request *kmsg.DeleteGroupsRequest) {
	type answer = kmsg.DeleteGroupsResponseGroup
	forEachGroup(c, slices.Compact(slices.Sorted(slices.Values(request.Groups))), func(s *shard, id string) (answer, *kerr.Error) {
		switch g := s.groups[id]; {
		case g == nil:
			return answer{}, kerr.GroupIDNotFound
		case !g.empty():
			return answer{}, kerr.NonEmptyGroup
		default:
			return answer{Group: id}, g.remove()
		}
	}, func(id string, err *kerr.Error) answer {
		return answer{Group: id, ErrorCode: err.Code, ErrorMessage: &err.Description}
	}, func(answers []answer) { caller.Reply(&kmsg.DeleteGroupsResponse{Groups: answers}) })
}

// expel removes the members of a consumer group that a LeaveGroup names.
func (g *group) expel(leaving []kmsg.LeaveGroupRequestMember) (answers []kmsg.LeaveGroupResponseMember, _ *kerr.Error) {
	var found []*consumerMember
	for _, named := range leaving {
		m, answer := g.consumer.member(named.MemberID), kmsg.LeaveGroupResponseMember{MemberID: named.MemberID, InstanceID: named.InstanceID}
		if named.InstanceID != nil {
			m = g.consumer.staticMember(*named.InstanceID)
		}
		switch {
		case m == nil:
			answer.ErrorCode = kerr.UnknownMemberID.Code
		case named.MemberID != "" && named.MemberID != m.id:
			answer.ErrorCode = kerr.FencedInstanceID.Code
		default:
			found = append(found, m)
		}
		answers = append(answers, answer)
	}
	if found == nil {
		return answers, nil
	}
	return answers, g.dismiss(found...)
}

// DescribeGroups describes classic groups.
func (c *Coordinator) DescribeGroups(caller Caller, request *kmsg.DescribeGroupsRequest) {
	type answer = kmsg.DescribeGroupsResponseGroup
	forEachGroup(c, request.Groups, func(s *shard, id string) (answer, *kerr.Error) {
		g := s.classicGroup(id)
		if g == nil {
			return answer{}, kerr.GroupIDNotFound
		}
		return g.describe(request.IncludeAuthorizedOperations), nil
	}, func(id string, err *kerr.Error) answer {
		refusal := kmsg.NewDescribeGroupsResponseGroup()
		if refusal.Group = id; err == kerr.GroupIDNotFound {
			refusal.State = string(stateDead)
		}
		if err != kerr.GroupIDNotFound || request.Version >= describeVersionNotFound {
			refusal.ErrorCode, refusal.ErrorMessage = err.Code, &err.Description
		}
		return refusal
	}, func(answers []answer) { caller.Reply(&kmsg.DescribeGroupsResponse{Groups: answers}) })
}

func (c *classicGroup) describe(withOperations bool) kmsg.DescribeGroupsResponseGroup {
	described := kmsg.NewDescribeGroupsResponseGroup()
	described.Group, described.State, described.ProtocolType = c.id, string(c.state), c.protocolType
	if withOperations {
		described.AuthorizedOperations = groupOperations
	}
	for _, m := range c.members {
		member := kmsg.DescribeGroupsResponseGroupMember{MemberID: m.id, InstanceID: m.instanceID, ClientID: m.clientID, ClientHost: m.clientHost}
		if member.MemberAssignment = m.assignment; c.state == stateStable {
			described.Protocol, member.ProtocolMetadata = c.protocol, m.metadata(c.protocol)
		}
		described.Members = append(described.Members, member)
	}
	return described
}

// ConsumerGroupDescribe describes groups that follow KIP-848.
func (c *Coordinator) ConsumerGroupDescribe(caller Caller, request *kmsg.ConsumerGroupDescribeRequest) {
	type answer = kmsg.ConsumerGroupDescribeResponseGroup
	forEachGroup(c, request.Groups, func(s *shard, id string) (answer, *kerr.Error) {
		g := s.groups[id]
		if g == nil || g.consumer == nil {
			return answer{}, kerr.GroupIDNotFound
		}
		return g.describeConsumers(request.IncludeAuthorizedOperations), nil
	}, func(id string, err *kerr.Error) answer {
		refusal := kmsg.NewConsumerGroupDescribeResponseGroup()
		refusal.Group, refusal.ErrorCode, refusal.ErrorMessage = id, err.Code, &err.Description
		return refusal
	}, func(answers []answer) { caller.Reply(&kmsg.ConsumerGroupDescribeResponse{Groups: answers}) })
}

func (g *group) describeConsumers(withOperations bool) kmsg.ConsumerGroupDescribeResponseGroup {
	c, described := g.consumer, kmsg.NewConsumerGroupDescribeResponseGroup()
	described.Group, described.State, described.Epoch, described.AssignmentEpoch = g.id, string(c.state()), c.epoch, c.assignmentEpoch
	described.AssignorName = c.electAssignor(g.shard.host.Config.ConsumerAssignors).String()
	if withOperations {
		described.AuthorizedOperations = groupOperations
	}
	for _, m := range c.members {
		described.Members = append(described.Members, kmsg.ConsumerGroupDescribeResponseGroupMember{
			MemberID: m.id, InstanceID: m.instanceID, RackID: m.rackID, MemberEpoch: m.epoch, MemberType: memberTypeConsumer,
			ClientID: m.clientID, ClientHost: m.clientHost, SubscribedTopics: m.topics, SubscribedTopicRegex: new(m.regex),
			Assignment: g.shard.describeHoldings(m.held()), TargetAssignment: g.shard.describeHoldings(m.target),
		})
	}
	return described
}

func (s *shard) describeHoldings(set []holding) (described kmsg.Assignment) {
	for _, run := range byTopic(set) {
		if topic := s.host.Image.TopicByID(run[0].topicID); topic != nil {
			described.TopicPartitions = append(described.TopicPartitions,
				kmsg.AssignmentTopicPartition{TopicID: topic.ID, Topic: topic.Name, Partitions: indexesOf(run)})
		}
	}
	slices.SortFunc(described.TopicPartitions, func(a, b kmsg.AssignmentTopicPartition) int { return cmp.Compare(a.Topic, b.Topic) })
	return described
}
