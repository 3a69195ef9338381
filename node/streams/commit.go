package streams

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
)

const (
	purgeInterval = 30 * time.Second // repartition.purge.interval.ms
	cleanupDelay  = 10 * time.Minute // state.cleanup.delay.ms
)

// commit makes all work so far last: results and changelogs first, then the offsets, then the checkpoints.
func (i *Instance) commit() error {
	i.commitAt = i.process.Deadline(i.settings.CommitInterval)
	offsets := i.progress()
	if len(offsets) == 0 {
		return nil
	}
	if err := i.writer.flush(); err != nil {
		return err
	}
	for _, t := range i.tasks {
		t.annotate(offsets)
	}
	var err error
	if i.settings.Guarantee == ExactlyOnce {
		err = i.writer.commit(offsets, i.party.GroupMetadata())
	} else {
		err = i.party.Commit(i.settings.Consumer.APITimeout, offsets...)
	}
	if err != nil {
		return fmt.Errorf("the commit failed: %w", err)
	}
	for _, offset := range offsets {
		in := i.inputs[offset.Partition]
		in.committed, in.processed = offset, offset
	}
	for _, t := range i.tasks {
		for _, r := range t.replicas {
			if err := r.checkpoint(max(r.Position(), r.written)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *replica) checkpoint(position int64) error {
	if err := r.Commit(position); err != nil {
		return fatal{fmt.Errorf("the store of %s cannot be written: %w", r.changelog, err)}
	}
	return nil
}

// progress lists the offsets that have moved since they were committed. Where nothing
// is queued it goes by the consumer's position, which is also past the markers of transactions.
func (i *Instance) progress() (offsets []client.Offset) {
	positions := i.consumer.Positions()
	for _, t := range i.tasks {
		if t.role != running {
			continue
		}
		for _, in := range t.inputs {
			next := in.processed
			if n := slices.IndexFunc(positions, func(o client.Offset) bool { return o.Partition == in.partition }); n >= 0 && len(in.queue) == 0 {
				next = positions[n]
			}
			if next.Offset != in.committed.Offset {
				offsets = append(offsets, next)
			}
		}
	}
	return offsets
}

// note is the metadata of a committed offset. It lets the next owner tell a
// deposed leader's idea of where a changelog ends from the truth.
type note struct {
	Version int     `json:"version"`
	Ends    []int64 `json:"ends"` // of the task's changelogs, in the order of its stores
}

const noteVersion = 1

// annotate adds the task's note to those of the offsets that are its own.
func (t *task) annotate(offsets []client.Offset) {
	if t.role != running || len(t.replicas) == 0 {
		return
	}
	n := note{Version: noteVersion}
	for _, r := range t.replicas {
		n.Ends = append(n.Ends, max(r.Position(), r.written))
	}
	text, _ := json.Marshal(n) // it has only numbers
	for _, in := range t.inputs {
		if at := slices.IndexFunc(offsets, func(o client.Offset) bool { return o.Partition == in.partition }); at >= 0 {
			offsets[at].Metadata = string(text)
		}
	}
}

// committedEnd is how far the task's nth changelog had got at the latest commit, as far as the notes say.
func (t *task) committedEnd(nth int) (end int64) {
	for _, in := range t.inputs {
		var n note
		if json.Unmarshal([]byte(in.committed.Metadata), &n) == nil && n.Version == noteVersion && len(n.Ends) == len(t.replicas) {
			end = max(end, n.Ends[nth])
		}
	}
	return end
}

// tidy deletes what has been read of the repartition topics, and the state of tasks that left long ago.
func (i *Instance) tidy() error {
	now := i.process.Now()
	if now < i.tidyAt {
		return nil
	}
	i.tidyAt = now + purgeInterval
	for _, t := range slices.Clone(i.tasks) {
		for _, in := range t.inputs {
			if done := in.committed; in.source.isInternal() && done.Offset > 0 {
				i.process.Go(func() { _, _ = i.admin.DeleteRecords(done.Partition, done.Offset) }) // the next round makes up for a failure
			}
		}
		if t.role != dormant || now-t.usedAt < cleanupDelay {
			continue
		}
		i.tasks = slices.DeleteFunc(i.tasks, func(other *task) bool { return other == t })
		if i.files != nil {
			if err := i.files.RemoveDirectory(path.Join(i.directory, t.id.String())); err != nil {
				return fatal{err}
			}
		}
	}
	return nil
}
