package tap

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

const (
	finalReaderName = "final-read"
	fetchBytesMax   = 1 << 20
	requestTimeout  = 30 * time.Second
	retryInterval   = time.Second
)

// finalReader is a read_committed consumer inside the world.
type finalReader struct {
	tap      *Tap
	process  *sim.Process
	peers    []*wire.Peer // by broker id, from 1
	states   func() []event.PartitionChanged
	leaders  map[event.Partition]int32
	deadline time.Duration
	self     history.Process
	unplaced map[content]int // counts the sends that were told no offset
}

// ReadAll is a task that reads every partition that clients have used to its
// end, over the simulated network. It waits for open transactions to time out.
func (t *Tap) ReadAll(process *sim.Process, network *netsim.Network, states func() []event.PartitionChanged, patience time.Duration) {
	backoff := wire.Backoff{First: requestTimeout, Max: requestTimeout}
	dialer := wire.NewDialer(process, network, wire.DialerOptions{ClientID: finalReaderName, SetupTimeout: backoff})
	r := finalReader{tap: t, process: process, states: states, deadline: process.Deadline(patience), self: t.recorder.Process(finalReaderName)}
	for _, address := range t.cluster.Bootstrap() {
		r.peers = append(r.peers, dialer.Peer(address, nil))
	}
	r.unplaced = map[content]int{}
	for _, send := range t.recorder.Finish().Sends {
		if send.Offset == history.NoOffset {
			r.unplaced[content{send.Partition, send.Checksum}]++
		}
	}
	r.findLeaders()
	for _, p := range t.partitions {
		if _, exists := r.leaders[p.name()]; !exists {
			p.topic.deleted = true
		}
		if !p.topic.deleted {
			r.readPartition(p)
		}
	}
}

func (r *finalReader) findLeaders() {
	r.leaders = map[event.Partition]int32{}
	for _, state := range r.states() {
		r.leaders[state.Partition] = state.Leader
	}
}

func (r *finalReader) readPartition(p *partition) {
	t := r.tap
	final := t.recorder.FinalRead(r.self, p.id, r.deadline)
	for offset := int64(0); ; {
		invoked := t.recorder.Now()
		answer := r.fetch(p, offset)
		next, damagedAt := offset, history.NoOffset
		if answer != nil && answer.ErrorCode == 0 {
			var reads []history.Read
			next, damagedAt = t.read(p, answer, offset, true, func(read history.Read) bool {
				if r.wants(p, read) {
					reads = append(reads, read)
				}
				return true
			})
			t.recorder.Poll(r.self, invoked, reads)
			if next >= answer.HighWatermark || t.Partial() && next > p.highest && p.unacknowledged == 0 {
				t.recorder.FinalReadOK(final, min(next, answer.HighWatermark))
				return
			}
		}
		switch {
		case damagedAt != history.NoOffset:
			t.recorder.PollCorrupt(r.self, invoked, p.id, damagedAt)
			return
		case next > offset:
			offset = next
		case offset < t.starts[p.name()] && answer != nil && answer.ErrorCode == kerr.OffsetOutOfRange.Code:
			offset = t.starts[p.name()]
		case r.process.Now() > r.deadline:
			return
		default:
			r.process.Sleep(retryInterval)
			r.findLeaders()
		}
	}
}

// wants leaves out what was written after a partial history had filled up.
func (r *finalReader) wants(p *partition, read history.Read) bool {
	if !r.tap.Partial() || read.Offset <= p.highest {
		return true
	}
	key := content{p.id, read.Checksum}
	if r.unplaced[key] == 0 {
		return false
	}
	r.unplaced[key]--
	return true
}

// fetch returns nil if the leader gives no answer.
func (r *finalReader) fetch(p *partition, offset int64) (answer *kmsg.FetchResponseTopicPartition) {
	leader := r.leaders[p.name()]
	if leader < 1 {
		return nil
	}
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = p.index, offset, fetchBytesMax
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.IsolationLevel = -1, isolationReadCommitted
	request.Topics = []kmsg.FetchRequestTopic{{Topic: p.topic.Name, TopicID: p.topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	var answered sim.Signal
	done := false
	wire.Send(r.peers[leader-1], request, requestTimeout, func(response *kmsg.FetchResponse, err error) {
		if err == nil && len(response.Topics) == 1 && len(response.Topics[0].Partitions) == 1 {
			answer = new(response.Topics[0].Partitions[0])
		}
		done = true
		answered.Notify()
	})
	r.process.Await(&answered, sim.Never, func() bool { return done })
	return answer
}
