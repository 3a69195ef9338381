package control

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// ISRChanges sends a leader's proposals: one request at a time, with all that wait.
type ISRChanges struct {
	channel     *Channel
	brokerID    int32
	brokerEpoch func() int64
	timer       *sim.Timer
	inFlight    bool

	pending map[partitionKey]proposal // until the controller has answered
	order   []partitionKey            // the keys of pending
}

type partitionKey struct {
	topicID metadata.TopicID
	index   int32
}

type proposal struct {
	ISRChange
	done func(ISRState, *kerr.Error)
}

// NewISRChanges takes a channel that carries nothing else.
func NewISRChanges(channel *Channel, brokerID int32, brokerEpoch func() int64) *ISRChanges {
	c := &ISRChanges{channel: channel, brokerID: brokerID, brokerEpoch: brokerEpoch, pending: map[partitionKey]proposal{}}
	c.timer = channel.Process.NewTimer(c.send)
	return c
}

// AlterPartition is that of Controller.
func (c *ISRChanges) AlterPartition(change ISRChange, done func(ISRState, *kerr.Error)) {
	p := proposal{change, done}
	key := partitionKey{p.TopicID, p.Partition}
	if _, busy := c.pending[key]; busy {
		c.channel.Process.After(0, func() { p.done(ISRState{}, kerr.OperationNotAttempted) })
		return
	}
	p.ISR = slices.Clone(p.ISR)
	c.pending[key], c.order = p, append(c.order, key)
	c.timer.FireBy(c.channel.Process.Now())
}

func (c *ISRChanges) send() {
	if c.inFlight || len(c.order) == 0 {
		return
	}
	c.inFlight = true
	count := len(c.order)
	c.channel.Send(c.request(), config.Forever, func(response kmsg.Response, err error) {
		c.inFlight = false
		var answers []func()
		if err == nil {
			answers = c.settle(response.(*kmsg.AlterPartitionResponse))
		}
		if len(answers) < count {
			c.timer.Reset(retryBackoff)
		} else {
			c.timer.Reset(0)
		}
		for _, answer := range answers {
			answer()
		}
	})
}

func (c *ISRChanges) request() *kmsg.AlterPartitionRequest {
	request := &kmsg.AlterPartitionRequest{Version: 3, BrokerID: c.brokerID, BrokerEpoch: c.brokerEpoch()}
	positions := map[metadata.TopicID]int{}
	for _, key := range c.order {
		if _, known := positions[key.topicID]; !known {
			positions[key.topicID] = len(request.Topics)
			request.Topics = append(request.Topics, kmsg.AlterPartitionRequestTopic{TopicID: key.topicID})
		}
		p := c.pending[key]
		change := kmsg.AlterPartitionRequestTopicPartition{
			Partition: p.Partition, LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch, LeaderRecoveryState: int8(p.Recovery),
		}
		for _, member := range p.ISR {
			change.NewEpochISR = append(change.NewEpochISR,
				kmsg.AlterPartitionRequestTopicPartitionNewEpochISR{BrokerID: member.ID, BrokerEpoch: member.BrokerEpoch})
		}
		topic := &request.Topics[positions[key.topicID]]
		topic.Partitions = append(topic.Partitions, change)
	}
	return request
}

// settle forgets the proposals that a response answers, and returns their
// callbacks, which may well propose again.
func (c *ISRChanges) settle(response *kmsg.AlterPartitionResponse) (answers []func()) {
	for _, topic := range response.Topics {
		for _, result := range topic.Partitions {
			key := partitionKey{topic.TopidID, result.Partition}
			p, known := c.pending[key]
			if !known || result.ErrorCode == kerr.NotController.Code {
				continue
			}
			delete(c.pending, key)
			state := ISRState{
				Leader: result.LeaderID, LeaderEpoch: result.LeaderEpoch, PartitionEpoch: result.PartitionEpoch,
				ISR: slices.Clip(slices.Clone(result.ISR)), Recovery: metadata.RecoveryState(result.LeaderRecoveryState),
			}
			answers = append(answers, func() { p.done(state, kerr.TypedErrorForCode(result.ErrorCode)) })
		}
	}
	c.order = slices.DeleteFunc(c.order, func(key partitionKey) bool {
		_, waiting := c.pending[key]
		return !waiting
	})
	return answers
}
