// Package coordinator is what the group and the transaction coordinator share.
// Each keeps a shard of state for every partition of its internal topic that the
// broker leads, built from that partition's log and from nothing else.
package coordinator

import (
	"math"
	"unicode/utf16"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// Shard is the state in one partition of an internal topic, during one leader epoch.
type Shard interface {
	// Replay is given each record that the log held when the epoch began, markers
	// included, in order. What the shard appends later is not replayed. After an
	// error the shard never serves.
	Replay(batch record.Batch, r record.Record) error
	// Loaded says that all of those are replayed and committed. The shard now serves.
	Loaded()
	// Unload ends a shard that was loaded: it must stop its timers and answer the
	// requests that it holds. Its Log has already failed all that awaited a commit.
	Unload()
}

// Options configure a Runtime.
type Options[S Shard] struct {
	Topic           string
	Process         *sim.Process
	Image           *metadata.Image
	LoadBufferBytes int32
	Emit            func(event.Event)
	// NewShard returns an empty shard, which may use its log once it is loaded.
	NewShard func(*Log) S
}

// Runtime loads and unloads the shards of one internal topic as leadership moves.
type Runtime[S Shard] struct {
	options Options[S]
	slots   []*slot[S] // by partition; nil where the broker does not lead
	codecs  record.Codecs
}

// New returns a runtime without shards.
func New[S Shard](options Options[S]) *Runtime[S] { return &Runtime[S]{options: options} }

// PartitionFor places a group or a transactional id by Java's String.hashCode.
func PartitionFor(key string, partitions int) int32 {
	var hash int32
	var units [2]uint16
	for _, character := range key {
		for _, unit := range utf16.AppendRune(units[:0], character) {
			hash = 31*hash + int32(unit)
		}
	}
	if hash == math.MinInt32 {
		return 0
	}
	return max(hash, -hash) % int32(partitions)
}

// RoleChanged must be told when a replica begins a leader epoch or stops
// leading. It ignores those of other topics.
func (r *Runtime[S]) RoleChanged(replica Replica) {
	name := replica.Name()
	if name.Topic != r.options.Topic {
		return
	}
	for len(r.slots) <= int(name.Index) {
		r.slots = append(r.slots, nil)
	}
	if old := r.slots[name.Index]; old != nil {
		r.slots[name.Index] = nil
		old.unload()
	}
	if replica.Leading() {
		r.slots[name.Index] = newSlot(r, replica)
		r.slots[name.Index].load()
	}
}

// Find returns the shard that serves a key, or the error that says why there is none.
func (r *Runtime[S]) Find(key string) (shard S, err *kerr.Error) {
	topic := r.options.Image.Topic(r.options.Topic)
	if topic == nil {
		return shard, kerr.NotCoordinator
	}
	return r.At(PartitionFor(key, len(topic.Partitions)))
}

// At is Find by partition.
func (r *Runtime[S]) At(index int32) (shard S, err *kerr.Error) {
	if int(index) >= len(r.slots) || r.slots[index] == nil {
		return shard, kerr.NotCoordinator
	}
	if s := r.slots[index]; s.unavailable != nil {
		return shard, s.unavailable
	}
	return r.slots[index].shard, nil
}

// Shards lists the shards that serve, and reports whether any other is still loading.
func (r *Runtime[S]) Shards() (serving []S, loading bool) {
	for _, s := range r.slots {
		switch {
		case s == nil:
		case s.unavailable == nil:
			serving = append(serving, s.shard)
		case s.unavailable == kerr.CoordinatorLoadInProgress:
			loading = true
		}
	}
	return serving, loading
}
