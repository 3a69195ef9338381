package broker

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/auth"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/replica"
)

const (
	fetchVersionRack         = 11
	fetchVersionByID         = 13
	fetchVersionReplicaState = 15
	fetchVersionRedirect     = 16

	isolationReadCommitted = 1
)

// pendingFetch is the request that a session has not answered yet.
type pendingFetch struct {
	call        *wire.Call // nil if there is none
	parked      bool       // it waits in purgatory
	incremental bool
	redirects   bool // its version can name the leader
	bytesMin    int
	bytesMax    int
	bytesReady  int  // the sum over the partitions' outlooks
	urgent      bool // some partition has an error, a divergence or a better replica to report
}

// fetch answers at once if there is enough to send, and otherwise parks the
// request until there is, or its time is up.
func (b *Broker) fetch(call *wire.Call, request *kmsg.FetchRequest) {
	if request.IsolationLevel < 0 || request.IsolationLevel > isolationReadCommitted {
		call.Reply(&kmsg.FetchResponse{ErrorCode: kerr.UnknownServerError.Code})
		return
	}
	s, err := b.sessionFor(request, readerOf(request))
	if err != nil {
		call.Reply(&kmsg.FetchResponse{ErrorCode: err.Code})
		return
	}
	if guard := call.Guard(); guard != nil {
		s.authorize(guard.(*auth.Session))
	}
	bytesMax := min(request.MaxBytes, b.options.Config.FetchBytesMax)
	s.pending = pendingFetch{
		call: call, incremental: request.SessionEpoch > 0, redirects: request.Version >= fetchVersionRedirect,
		bytesMin: int(min(request.MinBytes, bytesMax)), bytesMax: int(bytesMax),
	}
	for _, p := range s.active {
		p.outlook = replica.Outlook{}
	}
	readable := len(s.partitions)
	for _, p := range s.active {
		if err := p.locate(); isUnreadable(err) {
			p.outlook.Err, readable = err, readable-1
		} else if err != nil {
			p.expect(replica.Outlook{Err: err})
		} else {
			p.expect(p.replica.Fetched(s.reader, p.position))
		}
	}
	if s.pending.satisfied() || request.MaxWaitMillis <= 0 || readable == 0 {
		s.answer()
		return
	}
	s.pending.parked = true
	s.waitUntil(b.process.Deadline(millis(request.MaxWaitMillis)))
}

// isUnreadable reports whether Kafka sets a partition aside before it reads, so that its error does not cut the wait short.
func isUnreadable(err *kerr.Error) bool {
	return isUnknown(err) || err == kerr.TopicAuthorizationFailed
}

func readerOf(request *kmsg.FetchRequest) replica.Reader {
	reader := replica.Reader{ReplicaID: request.ReplicaID, BrokerEpoch: metadata.NoBrokerEpoch}
	if request.Version >= fetchVersionReplicaState {
		reader = replica.Reader{ReplicaID: request.ReplicaState.ID, BrokerEpoch: request.ReplicaState.Epoch}
	}
	if !reader.IsFollower() {
		reader.ReadCommitted = request.IsolationLevel == isolationReadCommitted
		reader.AnyReplica, reader.Rack = request.Version >= fetchVersionRack, request.Rack
	}
	return reader
}

func (f *pendingFetch) satisfied() bool { return f.urgent || f.bytesReady >= f.bytesMin }

// PartitionChanged implements replica.Watcher.
func (p *fetchPartition) PartitionChanged() {
	p.activate()
	if s := p.session; s.pending.call != nil {
		p.expect(p.replica.Look(s.reader, p.position))
		if s.pending.parked && s.pending.satisfied() {
			s.answer()
		}
	}
}

func (p *fetchPartition) expect(outlook replica.Outlook) {
	pending := &p.session.pending
	outlook.Bytes = min(outlook.Bytes, max(p.bytesMax, 1))
	pending.bytesReady += outlook.Bytes - p.outlook.Bytes
	pending.urgent = pending.urgent || outlook.Err != nil || outlook.Diverged || outlook.Redirected
	p.outlook = outlook
}

// answer ends the pending request, if there is one, with what there is now.
func (s *fetchSession) answer() {
	pending := s.pending
	if pending.call == nil {
		return
	}
	s.pending = pendingFetch{}
	response := &s.broker.sessions.response
	response.SessionID, response.Topics, response.Brokers = s.id, response.Topics[:0], response.Brokers[:0]
	room, starved := pending.bytesMax, 0
	for i, p := range s.active {
		if !pending.incremental || p.hasNews() {
			answer := s.addAnswer(p)
			if err := p.read(answer, s.reader, room, room == pending.bytesMax); err != nil {
				p.refuse(answer, err, pending.redirects)
			}
			if pending.parked && defect.ParkedFetchDropsAborts.In(s.broker.process) {
				answer.AbortedTransactions = nil
			}
			room -= len(answer.RecordBatches)
			if starved == 0 && p.outlook.Bytes > 0 && len(answer.RecordBatches) == 0 {
				starved = i
			}
		}
	}
	if starved > 0 { // the first that found no room goes first next time
		s.active = slices.Concat(s.active[starved:], s.active[:starved])
	}
	s.active = slices.DeleteFunc(s.active, (*fetchPartition).rest)
	pending.call.Reply(response)
	if s.id == noSession {
		s.close()
	}
}

// hasNews reports whether an incremental response must mention the partition.
func (p *fetchPartition) hasNews() bool {
	return p.outlook != replica.Outlook{} ||
		p.sentWatermark != p.replica.HighWatermark() || p.sentStable != p.replica.LastStableOffset() || p.sentStart != p.replica.StartOffset()
}

func (s *fetchSession) addAnswer(p *fetchPartition) *kmsg.FetchResponseTopicPartition {
	response := &s.broker.sessions.response
	topics := response.Topics
	last := len(topics) - 1
	if last < 0 || topics[last].TopicID != p.key.topicID || topics[last].Topic != p.key.topic {
		last++
		topics = slices.Grow(topics, 1)[:last+1]
		topics[last] = kmsg.FetchResponseTopic{Topic: p.key.topic, TopicID: p.key.topicID, Partitions: topics[last].Partitions[:0]}
		response.Topics = topics
	}
	topics[last].Partitions = append(topics[last].Partitions, kmsg.NewFetchResponseTopicPartition())
	return &topics[last].Partitions[len(topics[last].Partitions)-1]
}

func (p *fetchPartition) read(answer *kmsg.FetchResponseTopicPartition, reader replica.Reader, room int, first bool) *kerr.Error {
	answer.Partition, answer.RecordBatches = p.key.index, []byte{}
	err := p.outlook.Err
	if p.outlook.Bytes > 0 {
		var records []byte
		if records, err = p.replica.Read(reader, p.position.Offset, max(0, min(p.bytesMax, room)), first); records != nil {
			answer.RecordBatches = records
		}
	}
	if err != nil {
		return err
	}
	if p.outlook.Diverged {
		answer.DivergingEpoch.Epoch, answer.DivergingEpoch.EndOffset = p.outlook.Diverging.Epoch, p.outlook.Diverging.Offset
	}
	if p.outlook.Redirected {
		answer.PreferredReadReplica = p.outlook.Preferred
	}
	if reader.ReadCommitted {
		p.listAborted(answer)
	}
	p.sentWatermark, p.sentStable, p.sentStart = p.replica.HighWatermark(), p.replica.LastStableOffset(), p.replica.StartOffset()
	answer.HighWatermark, answer.LastStableOffset, answer.LogStartOffset = p.sentWatermark, p.sentStable, p.sentStart
	return nil
}

// listAborted tells a read_committed consumer which of the records to drop, whether
// or not the fetch has waited in purgatory (KAFKA-5376).
func (p *fetchPartition) listAborted(answer *kmsg.FetchResponseTopicPartition) {
	answer.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
	for _, aborted := range p.replica.AbortedIn(p.position.Offset, answer.RecordBatches) {
		answer.AbortedTransactions = append(answer.AbortedTransactions,
			kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: aborted.ProducerID, FirstOffset: aborted.FirstOffset})
	}
}

func (p *fetchPartition) refuse(answer *kmsg.FetchResponseTopicPartition, err *kerr.Error, redirects bool) {
	s := p.session
	answer.ErrorCode, answer.HighWatermark, p.sentWatermark = err.Code, -1, -1
	if isUnreadable(err) {
		answer.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
	}
	leader, epoch := s.broker.redirect(err, p.topic(), p.key.index)
	if !redirects {
		return
	}
	if answer.CurrentLeader.LeaderEpoch = epoch; leader == nil {
		return
	}
	answer.CurrentLeader.LeaderID = leader.ID
	if response := &s.broker.sessions.response; !slices.ContainsFunc(response.Brokers, func(listed kmsg.FetchResponseBroker) bool { return listed.NodeID == leader.ID }) {
		response.Brokers = append(response.Brokers, kmsg.FetchResponseBroker{
			NodeID: leader.ID, Host: leader.Address.Host, Port: int32(leader.Address.Port), Rack: rackOf(leader),
		})
	}
}
