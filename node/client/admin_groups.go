package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
	"github.com/kafsim/kafsim/node/config"
)

// GroupListing is a group as its coordinator knew it, in brief.
type GroupListing struct {
	ID       string
	Protocol config.GroupProtocol
	State    string // Kafka's name for it, such as Empty or Stable
}

// GroupInfo is a group as its coordinator knew it.
type GroupInfo struct {
	GroupListing
	Assignor string
	Members  []MemberInfo
}

// MemberInfo is one member of a group.
type MemberInfo struct {
	ID         string
	InstanceID string // empty unless it is static
	ClientID   string
	Partitions []Partition
}

// GroupCoordinator returns the id of the broker that coordinates a group.
func (a *Admin) GroupCoordinator(group string) (int32, error) {
	return a.findCoordinator(coordinator.Group, group)
}

// TransactionCoordinator returns the id of the broker that coordinates a transactional id.
func (a *Admin) TransactionCoordinator(transactionalID string) (int32, error) {
	return a.findCoordinator(coordinator.Transaction, transactionalID)
}

func (a *Admin) findCoordinator(kind coordinator.Kind, key string) (int32, error) {
	e := a.errand("find the coordinator of " + key)
	var node *cluster.Node
	if err := e.repeat(func() (err error) {
		node, err = e.toCoordinator(kind, key)()
		return err
	}); err != nil {
		return cluster.NoLeader, err
	}
	return node.ID, nil
}

// ListGroups asks every live broker for its groups, and returns them by id.
func (a *Admin) ListGroups() ([]GroupListing, error) {
	e := a.errand("list groups")
	var groups []GroupListing
	if err := e.repeat(func() (err error) {
		groups, err = listGroups(e)
		return err
	}); err != nil {
		return nil, err
	}
	slices.SortStableFunc(groups, func(a, b GroupListing) int { return cmp.Compare(a.ID, b.ID) })
	// While a coordinator moves, two brokers may claim a group.
	return slices.CompactFunc(groups, func(a, b GroupListing) bool { return a.ID == b.ID }), nil
}

func listGroups(e errand) (groups []GroupListing, err error) {
	metadata, err := e.metadata()
	if err != nil {
		return nil, err
	}
	for _, broker := range metadata.Brokers {
		answer, err := e.send(func() (*cluster.Node, error) { return e.nodeIn(metadata, broker.NodeID) }, &kmsg.ListGroupsRequest{})
		if err != nil {
			return nil, err
		}
		response := answer.(*kmsg.ListGroupsResponse)
		if err := cluster.Refusal(response.ErrorCode, nil); err != nil {
			return nil, err
		}
		for _, group := range response.Groups {
			listing := GroupListing{ID: group.Group, State: group.GroupState}
			if group.GroupType == "consumer" {
				listing.Protocol = config.ProtocolConsumer
			}
			groups = append(groups, listing)
		}
	}
	return groups, nil
}

// DescribeGroup asks a group's coordinator about it, whichever protocol it
// uses. If there is no such group the error is kerr.GroupIDNotFound.
func (a *Admin) DescribeGroup(group string) (info GroupInfo, err error) {
	e := a.errand("describe group " + group)
	via := e.toCoordinator(coordinator.Group, group)
	err = call(e, via, &kmsg.ConsumerGroupDescribeRequest{Groups: []string{group}}, func(response *kmsg.ConsumerGroupDescribeResponse) error {
		return judgeOnly(response.Groups, info.readConsumerGroup)
	})
	if errors.Is(err, kerr.GroupIDNotFound) || errors.Is(err, wire.ErrUnsupported) {
		err = call(e, via, &kmsg.DescribeGroupsRequest{Groups: []string{group}}, func(response *kmsg.DescribeGroupsResponse) error {
			return judgeOnly(response.Groups, info.readClassicGroup)
		})
	}
	return info, err
}

func (g *GroupInfo) readConsumerGroup(group kmsg.ConsumerGroupDescribeResponseGroup) error {
	if err := cluster.Refusal(group.ErrorCode, group.ErrorMessage); err != nil {
		return err
	}
	g.GroupListing, g.Assignor = GroupListing{group.Group, config.ProtocolConsumer, group.State}, group.AssignorName
	for _, member := range group.Members {
		info := MemberInfo{ID: member.MemberID, InstanceID: orEmpty(member.InstanceID), ClientID: member.ClientID}
		for _, topic := range member.Assignment.TopicPartitions {
			info.own(topic.Topic, topic.Partitions)
		}
		g.Members = append(g.Members, info)
	}
	return nil
}

func (g *GroupInfo) readClassicGroup(group kmsg.DescribeGroupsResponseGroup) error {
	if err := cluster.Refusal(group.ErrorCode, group.ErrorMessage); err != nil {
		return err
	}
	g.GroupListing, g.Assignor = GroupListing{group.Group, config.ProtocolClassic, group.State}, group.Protocol
	for _, member := range group.Members {
		var assignment kmsg.ConsumerMemberAssignment
		if group.ProtocolType == "consumer" && len(member.MemberAssignment) > 0 {
			if err := assignment.ReadFrom(member.MemberAssignment); err != nil {
				return fmt.Errorf("the assignment of member %s is malformed: %w", member.MemberID, err)
			}
		}
		info := MemberInfo{ID: member.MemberID, InstanceID: orEmpty(member.InstanceID), ClientID: member.ClientID}
		for _, topic := range assignment.Topics {
			info.own(topic.Topic, topic.Partitions)
		}
		g.Members = append(g.Members, info)
	}
	return nil
}

func (m *MemberInfo) own(topic string, indexes []int32) {
	for _, index := range indexes {
		m.Partitions = append(m.Partitions, Partition{Topic: topic, Index: index})
	}
}

// DeleteGroups tries to delete each group with its offsets, and joins the
// errors. One that has members is refused with kerr.NonEmptyGroup.
func (a *Admin) DeleteGroups(groups ...string) error {
	var failures []error
	e := a.errand("")
	for _, group := range groups {
		request := &kmsg.DeleteGroupsRequest{Groups: []string{group}}
		failures = append(failures, call(e.to("delete group "+group), e.toCoordinator(coordinator.Group, group), request, func(response *kmsg.DeleteGroupsResponse) error {
			return judgeOnly(response.Groups, func(result kmsg.DeleteGroupsResponseGroup) error {
				return cluster.Refusal(result.ErrorCode, result.ErrorMessage)
			})
		}))
	}
	return errors.Join(failures...)
}

const (
	// offsetsVersionByName is the last version of OffsetFetch and OffsetCommit that names topics.
	offsetsVersionByName = 9
	// outsider is the generation or member epoch of a client that is not in the group.
	outsider = -1
)

// GroupOffsets returns all that a group has committed, by partition. It waits
// for transactions that hold newer offsets to end.
func (a *Admin) GroupOffsets(group string) ([]Offset, error) {
	request := &kmsg.OffsetFetchRequest{
		Version: offsetsVersionByName, RequireStable: true, Groups: []kmsg.OffsetFetchRequestGroup{{Group: group, MemberEpoch: outsider}},
	}
	e := a.errand("list the offsets of group " + group)
	var offsets []Offset
	if err := call(e, e.toCoordinator(coordinator.Group, group), request, func(response *kmsg.OffsetFetchResponse) error {
		return judgeOnly(response.Groups, func(result kmsg.OffsetFetchResponseGroup) error {
			offsets = nil
			failures := []error{cluster.Refusal(result.ErrorCode, nil)}
			for _, topic := range result.Topics {
				for _, p := range topic.Partitions {
					partition := Partition{Topic: topic.Topic, Index: p.Partition}
					failures = append(failures, refusalOf(partition, p.ErrorCode, nil))
					offsets = append(offsets, Offset{Partition: partition, Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, Metadata: orEmpty(p.Metadata)})
				}
			}
			return errors.Join(failures...)
		})
	}); err != nil {
		return nil, err
	}
	slices.SortFunc(offsets, func(a, b Offset) int {
		return cmp.Or(cmp.Compare(a.Partition.Topic, b.Partition.Topic), cmp.Compare(a.Partition.Index, b.Partition.Index))
	})
	return offsets, nil
}

// AlterGroupOffsets commits offsets for a group, and joins the errors. While
// the group has members it is refused with kerr.UnknownMemberID.
func (a *Admin) AlterGroupOffsets(group string, offsets ...Offset) error {
	request := &kmsg.OffsetCommitRequest{Version: offsetsVersionByName, Group: group, Generation: outsider}
	for _, offset := range offsets {
		i := slices.IndexFunc(request.Topics, func(topic kmsg.OffsetCommitRequestTopic) bool { return topic.Topic == offset.Partition.Topic })
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: offset.Partition.Topic})
		}
		request.Topics[i].Partitions = append(request.Topics[i].Partitions, kmsg.OffsetCommitRequestTopicPartition{
			Partition: offset.Partition.Index, Offset: offset.Offset, LeaderEpoch: offset.LeaderEpoch, Metadata: &offset.Metadata,
		})
	}
	e := a.errand("alter the offsets of group " + group)
	return call(e, e.toCoordinator(coordinator.Group, group), request, func(response *kmsg.OffsetCommitResponse) error {
		var failures []error
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				failures = append(failures, refusalOf(Partition{Topic: topic.Topic, Index: p.Partition}, p.ErrorCode, nil))
			}
		}
		return errors.Join(failures...)
	})
}
