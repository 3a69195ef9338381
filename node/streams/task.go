package streams

import (
	"errors"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/streams/internal/assign"
	"github.com/kafsim/kafsim/node/streams/internal/store"
)

// queueMax is buffered.records.per.partition: beyond it, an input is paused.
const queueMax = 1000

// role is what an instance does with a task.
type role int8

const (
	dormant   role = iota // it only has state left over
	standby               // it follows the changelogs
	assigned              // it is to run it, and must find out from where
	restoring             // it reads the changelogs to their ends
	running
)

// task is one sub-topology on one partition.
type task struct {
	state
	id       assign.TaskID
	instance *Instance
	role     role
	usedAt   time.Duration // when it was last anything but dormant

	replicas []*replica
	byStore  map[*storeSpec]*replica
	inputs   []*input // unless it is dormant or a standby
	origin   Origin
}

// replica is a task's copy of one store.
type replica struct {
	*store.Store
	changelog client.Partition
	from, to  int64 // what is to be restored
	written   int64 // the end of what has been acknowledged since
	sweepAt   int64 // in stream time
}

// input is one partition that a task reads.
type input struct {
	partition client.Partition
	source    *source
	committed client.Offset
	processed client.Offset // the one after the last record that left the queue; at first, committed
	queue     []client.ConsumerRecord
	head      []decoded // of the queue's first record, once it has been decoded
	paused    bool
	dryAt     time.Duration // since when it has had nothing to offer while another had; zero if it has
}

// work processes all that may be, the earliest timestamp first.
func (t *task) work() error {
	for t.role == running {
		in, err := t.next()
		if in == nil || err != nil {
			return errors.Join(err, t.throttle())
		}
		record, head := in.pop()
		t.instance.Observer.Processing(record)
		t.origin = Origin{record.Partition, record.Offset}
		for _, d := range head {
			if d.timestamp < 0 || d.timestamp > timeMax {
				continue
			}
			if err := d.process(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// next chooses an input, or none if the task has to wait.
func (t *task) next() (earliest *input, err error) {
	for _, in := range t.inputs {
		if err := t.decodeHead(in); err != nil {
			return nil, err
		}
		if in.head != nil && (earliest == nil || in.head[0].timestamp < earliest.head[0].timestamp) {
			earliest = in
		}
	}
	if earliest == nil {
		for _, in := range t.inputs {
			in.dryAt = 0
		}
		return nil, nil
	}
	for _, in := range t.inputs {
		if t.waitsFor(in) {
			earliest = nil
		}
	}
	return earliest, nil
}

// waitsFor reports whether an input may yet offer an earlier record than the others have (KIP-695).
func (t *task) waitsFor(in *input) bool {
	idleMax, now := t.instance.settings.TaskIdleMax, t.instance.process.Now()
	if len(in.queue) > 0 || idleMax < 0 || t.instance.isBehind(in) {
		in.dryAt = 0
		return len(in.queue) == 0 && idleMax >= 0
	}
	if in.dryAt == 0 {
		in.dryAt = now
	}
	return now-in.dryAt < idleMax
}

func (i *Instance) isBehind(in *input) bool {
	lag, known := i.consumer.CurrentLag(in.partition)
	return len(in.queue) > 0 || lag > 0 || !known
}

// decodeHead leaves an undecodable record that is to be skipped with a negative time, for those streams that cannot read it.
func (t *task) decodeHead(in *input) error {
	if in.head != nil || len(in.queue) == 0 {
		return nil
	}
	head := make([]decoded, len(in.source.decoders))
	for n, decode := range in.source.decoders {
		var err error
		head[n], err = decode(in.queue[0])
		switch bad, isBad := errors.AsType[*UndecodableError](err); {
		case isBad && t.instance.settings.SkipUndecodable:
			t.instance.Observer.Skipped(bad)
			head[n] = decoded{timestamp: -1}
		case isBad:
			return fatal{bad}
		case err != nil:
			return err
		}
	}
	in.head = head
	return nil
}

func (in *input) pop() (record client.ConsumerRecord, head []decoded) {
	record, head = in.queue[0], in.head
	in.queue, in.head, in.processed = in.queue[1:], nil, record.Next()
	return record, head
}

func (t *task) throttle() error {
	for _, in := range t.inputs {
		if full := len(in.queue) > queueMax; full != in.paused {
			set := t.instance.consumer.Resume
			if in.paused = full; full {
				set = t.instance.consumer.Pause
			}
			if err := set(in.partition); err != nil {
				return err
			}
		}
	}
	return nil
}

// emit sends a result to the partition that placedBy chooses, or to any if that is nil.
func (t *task) emit(r client.Record, placedBy []byte) error {
	w := t.instance.writer
	if placedBy != nil {
		count, err := w.producer.PartitionCount(r.Topic)
		if err != nil {
			return err
		}
		r.Partition = new(client.PartitionForKey(placedBy, int32(count)))
	}
	t.instance.Observer.Sent(r.Topic, r.Key)
	return w.send(r, nil)
}

// put changes a store and its changelog.
func (t *task) put(spec *storeSpec, key []byte, entry store.Entry) error {
	r := t.byStore[spec]
	r.Put(key, entry)
	t.instance.Observer.Sent(r.changelog.Topic, key)
	record := client.Record{Topic: r.changelog.Topic, Partition: &r.changelog.Index, Timestamp: entry.Timestamp, Key: key, Value: entry.Value}
	if err := t.instance.writer.send(record, r.acknowledged); err != nil {
		return err
	}
	if spec.expiry.retention > 0 && r.Clock() >= r.sweepAt {
		return t.sweep(spec)
	}
	return nil
}

func (r *replica) acknowledged(offset int64) { r.written = max(r.written, offset+1) }

// remove deletes a key, if the store has it.
func (t *task) remove(spec *storeSpec, key []byte) error {
	view := t.view(spec)
	if view.Get(key).Value == nil {
		return nil
	}
	return t.put(spec, key, store.Entry{Timestamp: view.Clock()})
}

// sweep deletes what has expired, from the changelog too, which therefore needs no retention of its own.
func (t *task) sweep(spec *storeSpec) error {
	r := t.byStore[spec]
	r.sweepAt = r.Clock() + spec.expiry.retention/2 + 1
	var expired []string
	for key := range r.From(nil) {
		if spec.expiry.hides(key, r.Clock()) {
			expired = append(expired, key)
		}
	}
	for _, key := range expired {
		if err := t.remove(spec, []byte(key)); err != nil {
			return err
		}
	}
	return nil
}
