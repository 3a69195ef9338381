package controller

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// describeQuorum gives the leader and each voter's end offset. It lists no observers, and no times of fetches.
func (c *Controller) describeQuorum(call *wire.Call, request *kmsg.DescribeQuorumRequest) {
	switch topics := request.Topics; {
	case !c.Active():
		call.Reply(control.Refusal(request, kerr.NotController, nil))
		return
	case len(topics) != 1 || topics[0].Topic != metadata.LogTopic || len(topics[0].Partitions) != 1 || topics[0].Partitions[0].Partition != 0:
		call.Reply(control.Refusal(request, kerr.UnknownTopicOrPartition, nil))
		return
	}
	leader, term := c.quorum.Leader()
	log := kmsg.DescribeQuorumResponseTopicPartition{LeaderID: leader, LeaderEpoch: int32(term), HighWatermark: c.image.NextOffset}
	response := kmsg.NewPtrDescribeQuorumResponse()
	for _, voter := range c.options.Voters {
		state := kmsg.NewDescribeQuorumResponseTopicPartitionReplicaState()
		state.ReplicaID, state.LogEndOffset = voter.ID, c.endOffsetOf(voter.ID)
		log.CurrentVoters = append(log.CurrentVoters, state)
		response.Nodes = append(response.Nodes, kmsg.DescribeQuorumResponseNode{
			NodeID:    voter.ID,
			Listeners: []kmsg.DescribeQuorumResponseNodeListener{{Name: "CONTROLLER", Host: voter.Address.Host, Port: uint16(voter.Address.Port)}},
		})
	}
	response.Topics = []kmsg.DescribeQuorumResponseTopic{{Topic: metadata.LogTopic, Partitions: []kmsg.DescribeQuorumResponseTopicPartition{log}}}
	call.Reply(response)
}

func (c *Controller) endOffsetOf(voter int32) int64 {
	switch holding := c.quorum.Holding(voter); {
	case !holding.Known:
		return -1
	case holding.Last == nil:
		return c.feed.startOffset
	default:
		return record.Batch(holding.Last).LastOffset() + 1
	}
}
