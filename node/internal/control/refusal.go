package control

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/metadata"
)

// Refusal is the response that fails the whole of a request to the controller.
func Refusal(request kmsg.Request, cause *kerr.Error, message *string) kmsg.Response {
	code := cause.Code
	switch request := request.(type) {
	case *kmsg.BrokerRegistrationRequest:
		return &kmsg.BrokerRegistrationResponse{ErrorCode: code, BrokerEpoch: metadata.NoBrokerEpoch}
	case *kmsg.BrokerHeartbeatRequest:
		return &kmsg.BrokerHeartbeatResponse{ErrorCode: code, IsFenced: true}
	case *kmsg.ControlledShutdownRequest:
		return &kmsg.ControlledShutdownResponse{ErrorCode: code}
	case *kmsg.AlterPartitionRequest:
		return &kmsg.AlterPartitionResponse{ErrorCode: code}
	case *kmsg.AllocateProducerIDsRequest:
		return &kmsg.AllocateProducerIDsResponse{ErrorCode: code}
	case *kmsg.AlterPartitionAssignmentsRequest:
		return &kmsg.AlterPartitionAssignmentsResponse{ErrorCode: code, ErrorMessage: message}
	case *kmsg.ListPartitionReassignmentsRequest:
		return &kmsg.ListPartitionReassignmentsResponse{ErrorCode: code, ErrorMessage: message}
	case *kmsg.DescribeQuorumRequest:
		return &kmsg.DescribeQuorumResponse{ErrorCode: code, ErrorMessage: message}
	case *kmsg.CreateTopicsRequest:
		return &kmsg.CreateTopicsResponse{Topics: each(request.Topics, func(wanted kmsg.CreateTopicsRequestTopic) kmsg.CreateTopicsResponseTopic {
			return kmsg.CreateTopicsResponseTopic{
				Topic: wanted.Topic, ErrorCode: code, ErrorMessage: message, NumPartitions: -1, ReplicationFactor: -1, Configs: []kmsg.CreateTopicsResponseTopicConfig{},
			}
		})}
	case *kmsg.DeleteTopicsRequest:
		return &kmsg.DeleteTopicsResponse{Topics: DeletionResults(request, code)}
	case *kmsg.CreatePartitionsRequest:
		return &kmsg.CreatePartitionsResponse{Topics: each(request.Topics, func(wanted kmsg.CreatePartitionsRequestTopic) kmsg.CreatePartitionsResponseTopic {
			return kmsg.CreatePartitionsResponseTopic{Topic: wanted.Topic, ErrorCode: code, ErrorMessage: message}
		})}
	case *kmsg.AlterConfigsRequest:
		return &kmsg.AlterConfigsResponse{Resources: each(request.Resources, func(wanted kmsg.AlterConfigsRequestResource) kmsg.AlterConfigsResponseResource {
			return kmsg.AlterConfigsResponseResource{ResourceType: wanted.ResourceType, ResourceName: wanted.ResourceName, ErrorCode: code, ErrorMessage: message}
		})}
	case *kmsg.IncrementalAlterConfigsRequest:
		type result = kmsg.IncrementalAlterConfigsResponseResource
		return &kmsg.IncrementalAlterConfigsResponse{Resources: each(request.Resources, func(wanted kmsg.IncrementalAlterConfigsRequestResource) result {
			return result{ResourceType: wanted.ResourceType, ResourceName: wanted.ResourceName, ErrorCode: code, ErrorMessage: message}
		})}
	case *kmsg.CreateACLsRequest:
		return &kmsg.CreateACLsResponse{Results: slices.Repeat([]kmsg.CreateACLsResponseResult{{ErrorCode: code, ErrorMessage: message}}, len(request.Creations))}
	case *kmsg.DeleteACLsRequest:
		return &kmsg.DeleteACLsResponse{Results: slices.Repeat([]kmsg.DeleteACLsResponseResult{{ErrorCode: code, ErrorMessage: message}}, len(request.Filters))}
	case *kmsg.AlterUserSCRAMCredentialsRequest:
		return &kmsg.AlterUserSCRAMCredentialsResponse{Results: CredentialResults(request, code, message)}
	default:
		return &kmsg.ElectLeadersResponse{ErrorCode: code}
	}
}

// IsRefusal reports whether a response is what Refusal gives for that cause.
func IsRefusal(response kmsg.Response, cause *kerr.Error) bool {
	code := cause.Code
	switch r := response.(type) {
	case *kmsg.BrokerRegistrationResponse:
		return r.ErrorCode == code
	case *kmsg.BrokerHeartbeatResponse:
		return r.ErrorCode == code
	case *kmsg.EnvelopeResponse:
		return r.ErrorCode == code
	case *kmsg.AlterPartitionResponse:
		return r.ErrorCode == code
	case *kmsg.AllocateProducerIDsResponse:
		return r.ErrorCode == code
	case *kmsg.AlterPartitionAssignmentsResponse:
		return r.ErrorCode == code
	case *kmsg.ListPartitionReassignmentsResponse:
		return r.ErrorCode == code
	case *kmsg.ElectLeadersResponse:
		return r.ErrorCode == code
	case *kmsg.DescribeQuorumResponse:
		return r.ErrorCode == code
	case *kmsg.CreateTopicsResponse:
		return len(r.Topics) > 0 && r.Topics[0].ErrorCode == code
	case *kmsg.DeleteTopicsResponse:
		return len(r.Topics) > 0 && r.Topics[0].ErrorCode == code
	case *kmsg.CreatePartitionsResponse:
		return len(r.Topics) > 0 && r.Topics[0].ErrorCode == code
	case *kmsg.AlterConfigsResponse:
		return len(r.Resources) > 0 && r.Resources[0].ErrorCode == code
	case *kmsg.IncrementalAlterConfigsResponse:
		return len(r.Resources) > 0 && r.Resources[0].ErrorCode == code
	case *kmsg.CreateACLsResponse:
		return len(r.Results) > 0 && r.Results[0].ErrorCode == code
	case *kmsg.DeleteACLsResponse:
		return len(r.Results) > 0 && r.Results[0].ErrorCode == code
	case *kmsg.AlterUserSCRAMCredentialsResponse:
		return len(r.Results) > 0 && r.Results[0].ErrorCode == code
	default:
		return false
	}
}

// DeletionResults gives the same code to all that a request of any version names.
func DeletionResults(request *kmsg.DeleteTopicsRequest, code int16) (results []kmsg.DeleteTopicsResponseTopic) {
	for _, name := range request.TopicNames {
		results = append(results, kmsg.DeleteTopicsResponseTopic{Topic: &name, ErrorCode: code})
	}
	for _, wanted := range request.Topics {
		results = append(results, kmsg.DeleteTopicsResponseTopic{Topic: wanted.Topic, TopicID: wanted.TopicID, ErrorCode: code})
	}
	return results
}

func each[Wanted, Result any](wanted []Wanted, answer func(Wanted) Result) []Result {
	results := make([]Result, len(wanted))
	for i := range wanted {
		results[i] = answer(wanted[i])
	}
	return results
}
