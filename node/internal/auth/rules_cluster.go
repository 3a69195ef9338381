package auth

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/control"
)

// checkConfigs is check for the owner of some settings.
func (s *Session) checkConfigs(operation kmsg.ACLOperation, kind kmsg.ConfigResourceType, name string) int16 {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		return s.check(operation, Topic(name))
	case kmsg.ConfigResourceTypeGroupConfig:
		return s.check(operation, group(name))
	case kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeBrokerLogger, kmsg.ConfigResourceTypeClientMetrics:
		return s.check(operation, cluster())
	}
	if s.unrestricted {
		return 0
	}
	return kerr.InvalidRequest.Code
}

func (s *Session) describeConfigs(request *kmsg.DescribeConfigsRequest) ruling {
	type item = kmsg.DescribeConfigsRequestResource
	type result = kmsg.DescribeConfigsResponseResource
	return sift(&request.Resources, func(r *kmsg.DescribeConfigsResponse) *[]result { return &r.Resources },
		func(r *item) int16 { return s.checkConfigs(describeConfigs, r.ResourceType, r.ResourceName) },
		func(r *item, code int16) result {
			return result{ResourceType: r.ResourceType, ResourceName: r.ResourceName, ErrorCode: code}
		})
}

func (s *Session) alterConfigs(request *kmsg.AlterConfigsRequest) ruling {
	type item = kmsg.AlterConfigsRequestResource
	type result = kmsg.AlterConfigsResponseResource
	return sift(&request.Resources, func(r *kmsg.AlterConfigsResponse) *[]result { return &r.Resources },
		func(r *item) int16 { return s.checkConfigs(alterConfigs, r.ResourceType, r.ResourceName) },
		func(r *item, code int16) result {
			return result{ResourceType: r.ResourceType, ResourceName: r.ResourceName, ErrorCode: code}
		})
}

func (s *Session) incrementalAlterConfigs(request *kmsg.IncrementalAlterConfigsRequest) ruling {
	type item = kmsg.IncrementalAlterConfigsRequestResource
	type result = kmsg.IncrementalAlterConfigsResponseResource
	return sift(&request.Resources, func(r *kmsg.IncrementalAlterConfigsResponse) *[]result { return &r.Resources },
		func(r *item) int16 { return s.checkConfigs(alterConfigs, r.ResourceType, r.ResourceName) },
		func(r *item, code int16) result {
			return result{ResourceType: r.ResourceType, ResourceName: r.ResourceName, ErrorCode: code}
		})
}

// describeCluster is open to all, as the brokers in a Metadata response are.
func (s *Session) describeCluster(request *kmsg.DescribeClusterRequest) ruling {
	return then(admit(), func(response *kmsg.DescribeClusterResponse) {
		if request.IncludeClusterAuthorizedOperations && response.ErrorCode == 0 {
			response.ClusterAuthorizedOperations = s.operationsOn(cluster())
		}
	})
}

func (s *Session) describeCredentials(request *kmsg.DescribeUserSCRAMCredentialsRequest) ruling {
	type result = kmsg.DescribeUserSCRAMCredentialsResponseResult
	code := s.check(describe, cluster())
	return admitUnless(code, &kmsg.DescribeUserSCRAMCredentialsResponse{
		ErrorCode: code, Results: each(request.Users, func(kmsg.DescribeUserSCRAMCredentialsRequestUser) result { return result{ErrorCode: code} }),
	})
}

func (s *Session) electLeaders(request *kmsg.ElectLeadersRequest) ruling {
	code := s.check(alter, cluster())
	return admitUnless(code, &kmsg.ElectLeadersResponse{ErrorCode: code, Topics: each(request.Topics, func(t kmsg.ElectLeadersRequestTopic) kmsg.ElectLeadersResponseTopic {
		return kmsg.ElectLeadersResponseTopic{Topic: t.Topic, Partitions: each(t.Partitions, func(index int32) kmsg.ElectLeadersResponseTopicPartition {
			return kmsg.ElectLeadersResponseTopicPartition{Partition: index, ErrorCode: code}
		})}
	})})
}

func (s *Session) alterReassignments(request *kmsg.AlterPartitionAssignmentsRequest) ruling {
	type topic = kmsg.AlterPartitionAssignmentsResponseTopic
	type partition = kmsg.AlterPartitionAssignmentsResponseTopicPartition
	refusal := kmsg.NewPtrAlterPartitionAssignmentsResponse()
	refusal.ErrorCode = s.check(alter, cluster())
	refusal.Topics = each(request.Topics, func(t kmsg.AlterPartitionAssignmentsRequestTopic) topic {
		return topic{Topic: t.Topic, Partitions: each(t.Partitions, func(p kmsg.AlterPartitionAssignmentsRequestTopicPartition) partition {
			return partition{Partition: p.Partition, ErrorCode: refusal.ErrorCode}
		})}
	})
	return admitUnless(refusal.ErrorCode, refusal)
}

func (s *Session) listReassignments(request *kmsg.ListPartitionReassignmentsRequest) ruling {
	type topic = kmsg.ListPartitionReassignmentsResponseTopic
	type partition = kmsg.ListPartitionReassignmentsResponseTopicPartition
	code := s.check(describe, cluster())
	return admitUnless(code, &kmsg.ListPartitionReassignmentsResponse{ErrorCode: code, Topics: each(request.Topics, func(t kmsg.ListPartitionReassignmentsRequestTopic) topic {
		return topic{Topic: t.Topic, Partitions: each(t.Partitions, func(index int32) partition { return partition{Partition: index} })}
	})})
}

// forController is the rule of a request that the controller answers, and that takes an operation on the cluster.
func (s *Session) forController(operation kmsg.ACLOperation, request kmsg.Request) ruling {
	if s.May(operation, cluster()) {
		return admit()
	}
	return ruling{outcome: answered, answer: control.Refusal(request, kerr.ClusterAuthorizationFailed, nil)}
}

// hasUnknownTerm finds the zero that stands for "unknown" in a request about ACLs. To Kafka that is malformed.
func hasUnknownTerm(request kmsg.Request) bool {
	switch r := request.(type) {
	case *kmsg.DescribeACLsRequest:
		return r.ResourceType == 0 || r.ResourcePatternType == 0 || r.Operation == 0 || r.PermissionType == 0
	case *kmsg.CreateACLsRequest:
		return slices.ContainsFunc(r.Creations, func(c kmsg.CreateACLsRequestCreation) bool {
			return c.ResourceType == 0 || c.ResourcePatternType == 0 || c.Operation == 0 || c.PermissionType == 0
		})
	case *kmsg.DeleteACLsRequest:
		return slices.ContainsFunc(r.Filters, func(f kmsg.DeleteACLsRequestFilter) bool {
			return f.ResourceType == 0 || f.ResourcePatternType == 0 || f.Operation == 0 || f.PermissionType == 0
		})
	}
	return false
}
