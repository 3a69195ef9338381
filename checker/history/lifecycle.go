package history

import "github.com/kafsim/kafsim/node/event"

// Unlimited is a retention that deletes nothing.
const Unlimited int64 = -1

// Policy says which records a topic may drop, for the whole run.
type Policy struct {
	Compacted       bool
	RetentionMillis int64 // or Unlimited, as when cleanup.policy lacks delete
	RetentionBytes  int64 // likewise
}

// Trim says that a replica raised its start offset.
type Trim struct {
	event.LogTrimmed
	Broker int32
	Op     int32
}

// SetPolicy declares what a topic may drop. Each record of a compacted topic needs SetKey.
func (r *Recorder) SetPolicy(topic string, policy Policy) { r.history.Policies[topic] = policy }

// Trimmed copies a broker's event as it happens. It ignores a topic without a policy.
func (r *Recorder) Trimmed(broker int32, trim event.LogTrimmed) {
	h := &r.history
	if _, declared := h.Policies[trim.Partition.Topic]; declared {
		h.Trims = append(h.Trims, Trim{LogTrimmed: trim, Broker: broker, Op: int32(len(h.Ops))})
		r.note(OpTrimmed, NoProcess, Mark{Partition: r.Partition(trim.Partition), Offset: trim.StartOffset})
	}
}

// DeleteRecords records that a client is about to ask for the deletion of all
// below offset. Whatever the answer, that may then happen at any time.
func (r *Recorder) DeleteRecords(process Process, partition PartitionID, offset int64) {
	r.note(OpDeleteRecords, process, Mark{Partition: partition, Offset: offset})
}

// Scan is a scan that has begun.
type Scan struct{ op int32 }

// Scan records that a consumer begins to read a compacted partition from its start,
// to rebuild a table. Record its polls as usual: the table is what they return.
// Ask for the end offset afterwards. A scan that is given up needs no further call.
func (r *Recorder) Scan(process Process, partition PartitionID) Scan {
	return Scan{r.open(OpScan, process, r.Now(), Mark{Partition: partition, Offset: NoOffset})}
}

// ScanOK records that a scan has reached end, an end offset that a leader gave in an epoch.
func (r *Recorder) ScanOK(scan Scan, end int64, epoch int32) {
	mark := &r.history.Marks[r.history.Ops[scan.op].Marks.From]
	mark.Offset, mark.Epoch = end, epoch
	r.digest.add(end, int64(epoch))
	r.complete(scan.op, OK, 0)
}
