package client

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/client/internal/cluster"
)

// CreatePartitions raises a topic's number of partitions to count. If replicas
// are given, they are the brokers of each new partition.
func (a *Admin) CreatePartitions(topic string, count int32, replicas ...[]int32) error {
	wanted := kmsg.CreatePartitionsRequestTopic{Topic: topic, Count: count}
	for _, brokers := range replicas {
		wanted.Assignment = append(wanted.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: brokers})
	}
	request := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{wanted}, TimeoutMillis: a.brokerMillis()}
	return call(a.errand("add partitions to "+topic), nil, request, func(response *kmsg.CreatePartitionsResponse) error {
		return judgeOnly(response.Topics, func(result kmsg.CreatePartitionsResponseTopic) error {
			return cluster.Refusal(result.ErrorCode, result.ErrorMessage)
		})
	})
}

// Reassignment is a partition on its way to other brokers.
type Reassignment struct {
	Partition Partition
	Replicas  []int32 // the old and the new
	Adding    []int32
	Removing  []int32
}

// Reassign starts to move a partition to the replicas, of which the first is
// to be the preferred leader. The move is over when Reassignments lacks it.
func (a *Admin) Reassign(partition Partition, replicas ...int32) error {
	return a.alterReassignment("reassign ", partition, append([]int32{}, replicas...))
}

// CancelReassignment returns a partition that is being moved to its earlier replicas.
func (a *Admin) CancelReassignment(partition Partition) error {
	return a.alterReassignment("cancel the reassignment of ", partition, nil)
}

func (a *Admin) alterReassignment(verb string, partition Partition, replicas []int32) error {
	request := &kmsg.AlterPartitionAssignmentsRequest{
		TimeoutMillis: a.brokerMillis(), AllowReplicationFactorChange: true,
		Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{{
			Topic: partition.Topic, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: partition.Index, Replicas: replicas}},
		}},
	}
	return call(a.errand(verb+partition.String()), nil, request, func(response *kmsg.AlterPartitionAssignmentsResponse) error {
		if err := cluster.Refusal(response.ErrorCode, response.ErrorMessage); err != nil {
			return err
		}
		return judgeOnly(response.Topics, func(topic kmsg.AlterPartitionAssignmentsResponseTopic) error {
			return judgeOnly(topic.Partitions, func(result kmsg.AlterPartitionAssignmentsResponseTopicPartition) error {
				return cluster.Refusal(result.ErrorCode, result.ErrorMessage)
			})
		})
	})
}

// Reassignments lists the moves that are not over.
func (a *Admin) Reassignments() (moves []Reassignment, err error) {
	request := &kmsg.ListPartitionReassignmentsRequest{TimeoutMillis: a.brokerMillis()}
	err = call(a.errand("list reassignments"), nil, request, func(response *kmsg.ListPartitionReassignmentsResponse) error {
		if err := cluster.Refusal(response.ErrorCode, response.ErrorMessage); err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				moves = append(moves, Reassignment{Partition{Topic: topic.Topic, Index: p.Partition}, p.Replicas, p.AddingReplicas, p.RemovingReplicas})
			}
		}
		return nil
	})
	return moves, err
}

// HighWatermark stands for a partition's high watermark in DeleteRecords.
const HighWatermark int64 = -1

// DeleteRecords has a partition's leader delete the records before an offset,
// and returns the lowest offset at which a live replica's log now starts.
func (a *Admin) DeleteRecords(partition Partition, before int64) (start int64, err error) {
	request := &kmsg.DeleteRecordsRequest{TimeoutMillis: a.brokerMillis(), Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic: partition.Topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: partition.Index, Offset: before}},
	}}}
	e := a.errand("delete records of " + partition.String())
	err = call(e, e.toLeader(partition), request, func(response *kmsg.DeleteRecordsResponse) error {
		return judgeOnly(response.Topics, func(topic kmsg.DeleteRecordsResponseTopic) error {
			return judgeOnly(topic.Partitions, func(result kmsg.DeleteRecordsResponseTopicPartition) error {
				start = result.LowWatermark
				return cluster.Refusal(result.ErrorCode, nil)
			})
		})
	})
	return start, err
}
