package streams

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/streams/internal/store"
)

// doubtMax is how long a changelog may seem to end below what was committed. Soon after a
// fault that is a deposed leader's answer; if it lasts, the cluster has lost the records.
const doubtMax = 2 * time.Minute

// resume finds out where the newly assigned tasks begin, and how far they must restore. If it cannot yet, it leaves them for the next step.
func (i *Instance) resume() error {
	tasks := slices.DeleteFunc(slices.Clone(i.tasks), func(t *task) bool { return t.role != assigned })
	if len(tasks) == 0 {
		return nil
	}
	var inputs, changelogs []client.Partition
	for _, t := range tasks {
		for _, in := range t.inputs {
			inputs = append(inputs, in.partition)
		}
		for _, r := range t.replicas {
			changelogs = append(changelogs, r.changelog)
		}
	}
	// The offsets come first: they wait for the previous owner's transaction, whose changelog records are then below the ends.
	offsets, err := i.party.Committed(askTime, inputs...)
	// The ends are not the last stable offsets, behind which committed records may lie (KAFKA-10167).
	var ends []client.TimedOffset
	if err == nil && len(changelogs) > 0 {
		ends, err = i.restorer.HighWatermarks(changelogs...)
	}
	if isFatal(err) {
		return err
	}
	if err == nil {
		for _, t := range tasks {
			if err := t.resume(offsets[:len(t.inputs)], ends[:len(t.replicas)]); err != nil {
				return err
			}
			offsets, ends = offsets[len(t.inputs):], ends[len(t.replicas):]
		}
	}
	return i.followChangelogs()
}

func (t *task) resume(offsets []client.Offset, ends []client.TimedOffset) error {
	for n, in := range t.inputs {
		in.committed, in.processed = offsets[n], offsets[n]
	}
	for n, r := range t.replicas {
		isShort := ends[n].Offset < max(t.committedEnd(n), r.Position())
		if isShort && t.instance.process.Now()-t.instance.seatedAt < doubtMax {
			return nil
		}
	}
	for n, r := range t.replicas {
		if ends[n].Offset < r.Position() {
			if err := r.Wipe(); err != nil {
				return fatal{err}
			}
		}
		r.from, r.to = r.Position(), ends[n].Offset
	}
	t.role = restoring
	return nil
}

// followChangelogs has the restorer read for the tasks that need it, each store from its checkpoint on.
func (i *Instance) followChangelogs() error {
	before := i.restoring
	i.restoring = map[client.Partition]*replica{}
	var partitions []client.Partition
	for _, t := range i.tasks {
		for _, r := range t.replicas {
			if t.role == standby || t.role == restoring {
				partitions, i.restoring[r.changelog] = append(partitions, r.changelog), r
			}
		}
	}
	err := i.restorer.Assign(partitions...)
	for _, partition := range partitions {
		if before[partition] == nil {
			err = errors.Join(err, i.rewind(i.restoring[partition]))
		}
	}
	return err
}

func (i *Instance) rewind(r *replica) error {
	if r.Position() == 0 {
		return i.restorer.SeekToBeginning(r.changelog)
	}
	return i.restorer.Seek(r.changelog, r.Position())
}

// restore applies what has arrived of the changelogs, and starts the tasks that have caught up.
func (i *Instance) restore() error {
	if err := i.readChangelogs(); err != nil {
		return err
	}
	for _, t := range i.tasks {
		if t.role == restoring && !slices.ContainsFunc(t.replicas, func(r *replica) bool { return r.Position() < r.to }) {
			if err := errors.Join(i.start(t), i.followChangelogs()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (i *Instance) readChangelogs() error {
	if len(i.restoring) == 0 {
		return nil
	}
	var timeout time.Duration
	if i.has(restoring) && !i.has(running) {
		timeout = pollTime
	}
	records, err := i.restorer.Poll(timeout)
	if lost, is := errors.AsType[*client.PartitionError](err); is && (errors.Is(err, kerr.OffsetOutOfRange) || errors.Is(err, client.ErrTruncated)) {
		// The store reflects records that the changelog no longer has.
		if err := i.restoring[lost.Partition].Wipe(); err != nil {
			return fatal{err}
		}
		return errors.New(lost.Error()) // no longer fatal
	}
	for _, record := range records {
		if record.Key != nil {
			i.restoring[record.Partition].Put(record.Key, store.Entry{Value: record.Value, Timestamp: record.Timestamp})
		}
	}
	reached := i.restorer.Positions()
	for _, record := range slices.Backward(records) { // a position that is being checked is not listed
		if !slices.ContainsFunc(reached, func(o client.Offset) bool { return o.Partition == record.Partition }) {
			reached = append(reached, record.Next())
		}
	}
	for _, offset := range reached {
		err = errors.Join(err, i.restoring[offset.Partition].checkpoint(offset.Offset))
	}
	return err
}

func (i *Instance) start(t *task) error {
	t.role = running
	start, partitions := Start{Task: t.id.String(), Generation: i.party.Generation()}, i.consumer.Assignment()
	for _, in := range t.inputs {
		i.inputs[in.partition] = in
		partitions, start.Offsets = append(partitions, in.partition), append(start.Offsets, in.committed)
	}
	err := i.consumer.Assign(partitions...)
	for _, offset := range start.Offsets {
		if offset.Offset >= 0 {
			err = errors.Join(err, i.consumer.Seek(offset.Partition, offset.Offset))
		}
	}
	for _, r := range t.replicas {
		view := r.Committed()
		start.Stores = append(start.Stores, RestoredStore{r.changelog, r.from, r.Position(), func(yield func(string, []byte) bool) {
			view.From(nil)(func(key string, entry store.Entry) bool { return yield(key, entry.Value) })
		}})
	}
	i.Observer.Started(start)
	return err
}
