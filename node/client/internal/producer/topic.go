package producer

import (
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// Sticky is the partition index of a record that may go anywhere.
const Sticky = -1

// ratioNone is the compression ratio of what does not shrink.
const ratioNone = 1000

// Topic is the producer's state for one topic.
type Topic struct {
	Metadata *cluster.Topic

	queues      []*queue // by index; nil where unused
	stickyIndex int32    // Sticky before the first choice
	stickyBytes int      // appended since that choice
	turn        int      // of the round-robin partitioner
	ratio       int      // the compression to expect, in thousandths
}

// Topic returns the state for the topic of that name.
func (p *Producer) Topic(name string) *Topic {
	topic := p.topics[name]
	if topic == nil {
		topic = &Topic{Metadata: p.cluster.Topic(name), stickyIndex: Sticky, ratio: ratioNone}
		p.topics[name] = topic
	}
	return topic
}

func (t *Topic) queue(index int32) *queue {
	for len(t.queues) <= int(index) {
		t.queues = append(t.queues, nil)
	}
	if t.queues[index] == nil {
		t.queues[index] = &queue{topic: t, partition: event.Partition{Topic: t.Metadata.Name, Index: index}, sequencer: newSequencer()}
	}
	return t.queues[index]
}

// observeRatio is slow to trust good compression, and quick to believe bad.
func (t *Topic) observeRatio(observed int) {
	const stepDown, stepUp = 5, 50
	if observed > t.ratio {
		t.ratio = max(t.ratio+stepUp, observed)
	} else {
		t.ratio = max(t.ratio-stepDown, observed, 1)
	}
}

// Place applies the configured partitioner to a topic whose partitions are
// known. It returns Sticky if the choice is left to Append.
func (p *Producer) Place(t *Topic, key []byte) int32 {
	switch {
	case p.settings.Partitioner == config.PartitionerRoundRobin:
		candidates := t.candidates()
		t.turn++
		return candidates[(t.turn-1)%len(candidates)]
	case key != nil && !p.settings.PartitionerIgnoreKeys:
		return record.PartitionOf(key, len(t.Metadata.Partitions))
	default:
		return Sticky
	}
}

// candidates are the partitions that have a leader, or all if none has.
func (t *Topic) candidates() []int32 {
	var led, leaderless []int32
	for index := range int32(len(t.Metadata.Partitions)) {
		if leader, _ := t.Metadata.Leader(index); leader != nil {
			led = append(led, index)
		} else {
			leaderless = append(leaderless, index)
		}
	}
	if led == nil {
		return leaderless
	}
	return led
}

// stick stays with one partition for batchSize bytes, or for up to twice that
// while next fits in its last batch, rather than leave that half full (KIP-794).
func (t *Topic) stick(random *sim.Rand, batchSize int32, next record.Record) int32 {
	if t.stickyIndex != Sticky && int(t.stickyIndex) < len(t.Metadata.Partitions) {
		limit := int(batchSize)
		if t.queue(t.stickyIndex).lastWithRoom(next) != nil {
			limit *= 2
		}
		if t.stickyBytes < limit {
			return t.stickyIndex
		}
	}
	t.stickyIndex, t.stickyBytes = t.draw(random), 0
	return t.stickyIndex
}

// draw favours the partitions with short queues, and so the quick brokers.
func (t *Topic) draw(random *sim.Rand) int32 {
	candidates := t.candidates()
	longest, queued := 0, 0
	for _, index := range candidates {
		length := len(t.queue(index).waiting)
		longest, queued = max(longest, length), queued+length
	}
	ticket := random.Int((longest+1)*len(candidates) - queued)
	for i := 0; ; i++ {
		if ticket -= longest + 1 - len(t.queues[candidates[i]].waiting); ticket < 0 {
			return candidates[i]
		}
	}
}
