package tap

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/internal/record"
)

const isolationReadCommitted = 1

// position is where a connection reads a partition.
type position struct {
	asked int64 // by the latest request that named it; a fetch session remembers that
	next  int64 // after the last record in the history
	by    history.Process
}

// fetch records an answer as a seek to the offset that was asked for, unless
// the connection stood there, and a poll of what a client would hand out.
func (c *Connection) fetch(clientID string, request *kmsg.FetchRequest) func(kmsg.Response) {
	t := c.tap
	if t.Partial() || request.ReplicaID >= 0 || request.ReplicaState.ID >= 0 {
		return nil
	}
	invoked := t.recorder.Now()
	return func(response kmsg.Response) {
		c.notePositions(request) // only now, as the broker takes one request at a time
		if response == nil || t.Partial() {
			return
		}
		as := uncommittedReader
		if request.IsolationLevel == isolationReadCommitted {
			as = committedReader
		}
		var reads []history.Read
		for _, topic := range response.(*kmsg.FetchResponse).Topics {
			for i := range topic.Partitions {
				if answer := &topic.Partitions[i]; len(answer.RecordBatches) > 0 {
					reads = c.deliver(reads, t.find(c.broker, topic.Topic, topic.TopicID, answer.Partition), answer, as, clientID)
				}
			}
		}
		if len(reads) > 0 {
			t.recorder.Poll(c.process(as, clientID), invoked, reads)
		}
	}
}

func (c *Connection) notePositions(request *kmsg.FetchRequest) {
	for _, topic := range request.Topics {
		for _, asked := range topic.Partitions {
			p := c.tap.find(c.broker, topic.Topic, topic.TopicID, asked.Partition)
			if p == nil {
				continue
			}
			if c.positions[p] == nil {
				c.positions[p] = &position{next: history.NoOffset}
			}
			c.positions[p].asked = asked.FetchOffset
		}
	}
}

func (c *Connection) deliver(reads []history.Read, p *partition, answer *kmsg.FetchResponseTopicPartition, as role, clientID string) []history.Read {
	t, at, before := c.tap, c.positions[p], len(reads)
	if at == nil || slices.ContainsFunc(reads, func(read history.Read) bool { return read.Partition == p.id }) {
		return reads
	}
	_, damagedAt := t.read(p, answer, at.asked, as == committedReader, func(read history.Read) bool {
		if !t.afford(&t.notesLeft, 1) {
			return false
		}
		reads, p.highest = append(reads, read), max(p.highest, read.Offset)
		return true
	})
	if damagedAt != history.NoOffset && t.afford(&t.notesLeft, 1) {
		t.recorder.PollCorrupt(c.process(as, clientID), t.recorder.Now(), p.id, damagedAt)
	}
	if len(reads) == before {
		return reads
	}
	t.afford(&t.notesLeft, 2) // for the seek and the poll
	if process := c.process(as, clientID); at.next != at.asked || at.by != process {
		t.recorder.Seek(process, p.id, at.asked)
		at.by = process
	}
	at.next = reads[len(reads)-1].Offset + 1
	return reads
}

// read yields the records of an answer from an offset on, as a consumer sees
// them. It returns the offset to fetch next, and that of a damaged batch or NoOffset.
func (t *Tap) read(p *partition, answer *kmsg.FetchResponseTopicPartition, from int64, committed bool, yield func(history.Read) bool) (next, damagedAt int64) {
	type abort = kmsg.FetchResponseTopicPartitionAbortedTransaction
	aborts := slices.Clone(answer.AbortedTransactions)
	slices.SortFunc(aborts, func(a, b abort) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborting := map[int64]bool{}
	next = from
	for batch, cut := range record.Batches(answer.RecordBatches) {
		if cut != nil { // an answer may end in the middle of a batch
			break
		}
		if batch.Verify() != nil {
			return next, next
		}
		for ; len(aborts) > 0 && aborts[0].FirstOffset <= batch.LastOffset(); aborts = aborts[1:] {
			aborting[aborts[0].ProducerID] = true
		}
		if marker, ok := batch.Marker(); ok && !marker.Commit {
			delete(aborting, batch.ProducerID())
		}
		if hidden := batch.IsControl() || committed && batch.IsTransactional() && aborting[batch.ProducerID()]; !hidden {
			records := t.codecs.Records(batch)
			for r := &records.Record; records.Next(); {
				if r.Offset >= from && !yield(history.Read{Offset: r.Offset, Checksum: checksumOf(batch, r), Partition: p.id}) {
					return next, history.NoOffset
				}
			}
			if records.Err() != nil {
				return next, next
			}
		}
		next = max(next, batch.LastOffset()+1)
	}
	return next, history.NoOffset
}
