package auth

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// rule has a case for every request that a broker serves. One that has none
// never reaches its handler while there is an authorizer.
func (s *Session) rule(request kmsg.Request) ruling {
	if hasUnknownTerm(request) {
		return ruling{outcome: ignored}
	}
	switch r := request.(type) {
	case *kmsg.ApiVersionsRequest, *kmsg.SASLHandshakeRequest, *kmsg.SASLAuthenticateRequest:
		return admit()

	case *kmsg.ProduceRequest:
		return s.produce(r)
	case *kmsg.FetchRequest:
		return s.fetch(r)
	case *kmsg.ListOffsetsRequest:
		return s.listOffsets(r)
	case *kmsg.OffsetForLeaderEpochRequest:
		return s.offsetForLeaderEpoch(r)
	case *kmsg.DeleteRecordsRequest:
		return s.deleteRecords(r)
	case *kmsg.DescribeProducersRequest:
		return s.describeProducers(r)

	case *kmsg.MetadataRequest:
		return s.metadata(r)
	case *kmsg.DescribeTopicPartitionsRequest:
		return s.describeTopicPartitions(r)
	case *kmsg.CreateTopicsRequest:
		return s.createTopics(r)
	case *kmsg.DeleteTopicsRequest:
		return s.deleteTopics(r)
	case *kmsg.CreatePartitionsRequest:
		return s.createPartitions(r)

	case *kmsg.DescribeConfigsRequest:
		return s.describeConfigs(r)
	case *kmsg.AlterConfigsRequest:
		return s.alterConfigs(r)
	case *kmsg.IncrementalAlterConfigsRequest:
		return s.incrementalAlterConfigs(r)

	case *kmsg.FindCoordinatorRequest:
		return s.findCoordinator(r)
	case *kmsg.JoinGroupRequest:
		code := s.check(read, group(r.Group))
		return admitUnless(code, &kmsg.JoinGroupResponse{ErrorCode: code, Generation: -1})
	case *kmsg.SyncGroupRequest:
		code := s.check(read, group(r.Group))
		return admitUnless(code, &kmsg.SyncGroupResponse{ErrorCode: code})
	case *kmsg.HeartbeatRequest:
		code := s.check(read, group(r.Group))
		return admitUnless(code, &kmsg.HeartbeatResponse{ErrorCode: code})
	case *kmsg.LeaveGroupRequest:
		code := s.check(read, group(r.Group))
		return admitUnless(code, &kmsg.LeaveGroupResponse{ErrorCode: code})
	case *kmsg.ConsumerGroupHeartbeatRequest:
		return s.consumerGroupHeartbeat(r)
	case *kmsg.ListGroupsRequest:
		return s.listGroups()
	case *kmsg.DescribeGroupsRequest:
		return s.describeGroups(r)
	case *kmsg.ConsumerGroupDescribeRequest:
		return s.consumerGroupDescribe(r)
	case *kmsg.DeleteGroupsRequest:
		return s.deleteGroups(r)

	case *kmsg.OffsetCommitRequest:
		return s.offsetCommit(r)
	case *kmsg.TxnOffsetCommitRequest:
		return s.txnOffsetCommit(r)
	case *kmsg.OffsetFetchRequest:
		return s.offsetFetch(r)
	case *kmsg.OffsetDeleteRequest:
		return s.offsetDelete(r)

	case *kmsg.InitProducerIDRequest:
		return s.initProducerID(r)
	case *kmsg.AddPartitionsToTxnRequest:
		return s.addPartitionsToTxn(r)
	case *kmsg.AddOffsetsToTxnRequest:
		code := cmp.Or(s.check(write, transaction(r.TransactionalID)), s.check(read, group(r.Group)))
		return admitUnless(code, &kmsg.AddOffsetsToTxnResponse{ErrorCode: code})
	case *kmsg.EndTxnRequest:
		code := s.check(write, transaction(r.TransactionalID))
		return admitUnless(code, &kmsg.EndTxnResponse{ErrorCode: code, ProducerID: -1, ProducerEpoch: -1})
	case *kmsg.WriteTxnMarkersRequest:
		return s.writeTxnMarkers(r)
	case *kmsg.DescribeTransactionsRequest:
		return s.describeTransactions(r)
	case *kmsg.ListTransactionsRequest:
		return s.listTransactions()

	case *kmsg.DescribeClusterRequest:
		return s.describeCluster(r)
	case *kmsg.DescribeLogDirsRequest:
		code := s.check(describe, cluster())
		return admitUnless(code, &kmsg.DescribeLogDirsResponse{ErrorCode: code})
	case *kmsg.DescribeACLsRequest:
		code := s.check(describe, cluster())
		return admitUnless(code, &kmsg.DescribeACLsResponse{ErrorCode: code})
	case *kmsg.DescribeUserSCRAMCredentialsRequest:
		return s.describeCredentials(r)
	case *kmsg.ListConfigResourcesRequest:
		code := s.check(describeConfigs, cluster())
		return admitUnless(code, &kmsg.ListConfigResourcesResponse{ErrorCode: code})
	case *kmsg.DescribeClientQuotasRequest:
		code := s.check(describeConfigs, cluster())
		return admitUnless(code, &kmsg.DescribeClientQuotasResponse{ErrorCode: code})
	case *kmsg.ElectLeadersRequest:
		return s.electLeaders(r)
	case *kmsg.ListPartitionReassignmentsRequest:
		return s.listReassignments(r)
	case *kmsg.AlterPartitionAssignmentsRequest:
		return s.alterReassignments(r)
	case *kmsg.DescribeQuorumRequest:
		return s.forController(describe, request)
	case *kmsg.CreateACLsRequest, *kmsg.DeleteACLsRequest, *kmsg.AlterUserSCRAMCredentialsRequest:
		return s.forController(alter, request)
	}
	if !s.Settings.Authorizer {
		return admit()
	}
	return ruling{outcome: ignored}
}
