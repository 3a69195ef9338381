package broker

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

const (
	acksAll    = -1
	acksNone   = 0
	acksLeader = 1

	produceVersionByID = 13
)

// production is a Produce request whose batches are appended but not yet acknowledged.
type production struct {
	broker   *Broker
	call     *wire.Call // nil once answered
	acks     int16
	byID     bool
	response kmsg.ProduceResponse
	waiting  int // partitions, plus one while the request is being read
	failed   bool
	timeout  *sim.Timer
}

func (b *Broker) produce(call *wire.Call, request *kmsg.ProduceRequest) {
	p := &production{broker: b, call: call, acks: request.Acks, byID: request.Version >= produceVersionByID, waiting: 1}
	p.response.Topics = make([]kmsg.ProduceResponseTopic, len(request.Topics))
	for i := range request.Topics {
		batches, answers := &request.Topics[i], &p.response.Topics[i]
		answers.Topic, answers.TopicID = batches.Topic, batches.TopicID
		answers.Partitions = make([]kmsg.ProduceResponseTopicPartition, len(batches.Partitions))
		topic := b.findTopic(batches.Topic, batches.TopicID, p.byID)
		for j := range batches.Partitions {
			p.write(topic, &batches.Partitions[j], &answers.Partitions[j])
		}
	}
	if p.acks == acksAll && p.waiting > 1 {
		p.timeout = b.process.After(millis(request.TimeoutMillis), p.answer)
	}
	p.partitionDone()
}

func (p *production) write(topic *metadata.Topic, batch *kmsg.ProduceRequestTopicPartition, answer *kmsg.ProduceResponseTopicPartition) {
	answer.Default()
	answer.Partition, answer.BaseOffset = batch.Partition, -1
	partition, err := p.broker.findReplica(topic, batch.Partition, p.byID)
	if p.acks < acksAll || p.acks > acksLeader {
		err = kerr.InvalidRequiredAcks
	}
	var appended log.Append
	if err == nil {
		answer.LogStartOffset = partition.StartOffset()
		appended, err = partition.Append(batch.Records, p.acks == acksAll)
	}
	if topic != nil {
		p.report(event.Partition{Topic: topic.Name, Index: batch.Partition}, batch.Records, appended, err)
	}
	if err != nil {
		p.settle(topic, answer, err)
		return
	}
	answer.BaseOffset, answer.LogAppendTime = appended.BaseOffset, appended.LogAppendTime
	partition.Publish()
	p.waiting++
	if p.acks != acksAll {
		partition.AwaitWritten(p.partitionDone)
		return
	}
	answer.ErrorCode = kerr.RequestTimedOut.Code // unless the partition is heard from in time
	partition.AwaitCommit(appended.LastOffset+1, func(err *kerr.Error) {
		p.settle(topic, answer, err)
		p.partitionDone()
	})
}

func (p *production) report(partition event.Partition, records []byte, appended log.Append, err *kerr.Error) {
	produced := event.Produced{
		Partition: partition, Client: p.call.ClientID, CorrelationID: p.call.CorrelationID, Acks: p.acks,
		ProducerID: -1, Offset: -1, ErrorCode: codeOf(err),
	}
	if batch, _, damaged := record.Cut(records); damaged == nil && batch != nil {
		produced.ProducerID, produced.ProducerEpoch = batch.ProducerID(), batch.ProducerEpoch()
		produced.Sequence, produced.Records = batch.BaseSequence(), batch.Count()
	}
	if err == nil {
		produced.Offset, produced.Duplicate = appended.BaseOffset, appended.Duplicate
	}
	p.broker.options.Emit(produced)
}

func (p *production) settle(topic *metadata.Topic, answer *kmsg.ProduceResponseTopicPartition, err *kerr.Error) {
	answer.ErrorCode = codeOf(err)
	if err == nil {
		return
	}
	p.failed = true
	leader, epoch := p.broker.redirect(err, topic, answer.Partition)
	if leader == nil {
		return
	}
	answer.CurrentLeader.LeaderID, answer.CurrentLeader.LeaderEpoch = leader.ID, epoch
	if !slices.ContainsFunc(p.response.Brokers, func(listed kmsg.ProduceResponseBroker) bool { return listed.NodeID == leader.ID }) {
		p.response.Brokers = append(p.response.Brokers, kmsg.ProduceResponseBroker{
			NodeID: leader.ID, Host: leader.Address.Host, Port: int32(leader.Address.Port), Rack: rackOf(leader),
		})
	}
}

func (p *production) partitionDone() {
	if p.waiting--; p.waiting == 0 {
		p.answer()
	}
}

func (p *production) answer() {
	call := p.call
	p.call = nil
	switch {
	case call == nil:
	case p.acks != acksNone:
		call.Reply(&p.response)
	case p.failed:
		call.Hangup() // the only way to tell a producer that asked for no answer
	default:
		call.Finish()
	}
	if p.timeout != nil {
		p.timeout.Stop()
	}
}
