package group

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/replica"
	"github.com/kafsim/kafsim/sim"
)

const groupID = "billing"

// stepReplica is a partition of __consumer_offsets that commits only when told to.
type stepReplica struct {
	batches   []record.Batch // each stands at one offset
	committed int
	epoch     int32
	lagging   bool // its followers copy nothing
	refusing  bool
	watcher   replica.Watcher
}

func (r *stepReplica) Name() event.Partition     { return event.Partition{Topic: event.OffsetsTopic} }
func (r *stepReplica) Leading() bool             { return true }
func (r *stepReplica) Leader() (id, epoch int32) { return 1, r.epoch }
func (r *stepReplica) StartOffset() int64        { return 0 }
func (r *stepReplica) EndOffset() int64          { return int64(len(r.batches)) }
func (r *stepReplica) HighWatermark() int64      { return int64(r.committed) }
func (r *stepReplica) Publish()                  {}
func (r *stepReplica) Watch(w replica.Watcher)   { r.watcher = w }
func (r *stepReplica) Unwatch(replica.Watcher)   {}

func (r *stepReplica) ReadOwn(offset int64, _ int) ([]byte, *kerr.Error) {
	batch := slices.Clone(r.batches[offset])
	batch.SetBaseOffset(offset - int64(batch.LastOffsetDelta()))
	return batch, nil
}

func (r *stepReplica) AppendOwn(batch record.Batch, _ log.Guard) (log.Append, *kerr.Error) {
	if r.refusing {
		return log.Append{}, kerr.NotEnoughReplicas
	}
	r.batches = append(r.batches, batch)
	return log.Append{}, nil
}

func (r *stepReplica) AppendMarker(producerID int64, _ int16, commit bool, _ int32, _ int8) (log.Append, *kerr.Error) {
	return r.AppendOwn(record.Marker{ProducerID: producerID, Commit: commit}.Batch(0), log.NoGuard)
}

// compacted drops each record that a later one outside a transaction overwrites, and then the tombstones.
func compacted(batches []record.Batch) (kept []record.Batch) {
	var codecs record.Codecs
	overwritten := map[string]bool{}
	for _, batch := range slices.Backward(batches) {
		if batch.IsControl() {
			kept = append(kept, batch)
			continue
		}
		var all []record.Record
		for records := codecs.Records(batch); records.Next(); {
			all = append(all, records.Record)
		}
		for _, r := range slices.Backward(all) {
			if !overwritten[string(r.Key)] && r.Value != nil {
				var builder record.Builder
				builder.Append(record.Record{Key: r.Key, Value: r.Value})
				if kept = append(kept, builder.Build()); batch.IsTransactional() {
					kept[len(kept)-1].SetTransactional(batch.ProducerID(), 0, 0)
				}
			}
			overwritten[string(r.Key)] = overwritten[string(r.Key)] || !batch.IsTransactional()
		}
	}
	slices.Reverse(kept)
	return kept
}

// rig is a coordinator with the topics "a" and "b", of three partitions each.
type rig struct {
	*Coordinator
	t       require.TestingT
	world   *sim.World
	replica *stepReplica
	open    int // requests without an answer
}

func newRig(t require.TestingT, batches ...record.Batch) *rig {
	settings, image := config.DefaultBroker().Groups, metadata.NewImage("cluster")
	r := &rig{t: t, world: sim.NewWorld(1), replica: &stepReplica{batches: batches, committed: len(batches)}}
	r.Coordinator = New(Host{Process: r.world.NewMachine("node", "a").Start("broker"), Image: image, Config: &settings, Emit: func(event.Event) {}})
	for i, name := range []string{event.OffsetsTopic, "a", "b"} {
		require.NoError(t, image.Apply(&metadata.SetTopic{Name: name, ID: metadata.TopicID{byte(i + 1)}}))
		for r.grow(name); i > 0 && len(image.Topic(name).Partitions) < 3; {
			r.grow(name)
		}
	}
	r.failOver(len(batches))
	return r
}

func (r *rig) grow(name string) {
	topic := r.host.Image.Topic(name)
	require.NoError(r.t, r.host.Image.Apply(&metadata.SetPartition{TopicID: topic.ID, Index: int32(len(topic.Partitions))}))
	r.MetadataChanged(&metadata.Delta{})
}

// failOver begins a new leader epoch, with so many batches of the log.
func (r *rig) failOver(kept int) {
	r.replica = &stepReplica{batches: slices.Clip(r.replica.batches[:kept]), committed: kept, epoch: r.replica.epoch + 1}
	r.RoleChanged(r.replica)
	r.world.RunFor(time.Duration(kept+1) * time.Millisecond)
}

func (r *rig) replicate() {
	for !r.replica.lagging && r.replica.committed < len(r.replica.batches) {
		r.replica.committed = len(r.replica.batches)
		r.replica.watcher.PartitionChanged()
	}
}

func (r *rig) pass(span time.Duration) {
	r.world.RunFor(span)
	r.replicate()
}

// mishaps are the actions of the world, for rapid's Repeat.
func (r *rig) mishaps(actions map[string]func(*rapid.T)) map[string]func(*rapid.T) {
	actions["wait"] = func(t *rapid.T) {
		r.pass(rapid.SampledFrom([]time.Duration{time.Second, 4 * time.Second, 25 * time.Second}).Draw(t, "span"))
	}
	actions["disturb"] = func(t *rapid.T) {
		switch rapid.IntRange(0, 4).Draw(t, "how") {
		case 0:
			r.heal()
		case 1:
			r.replica.lagging = true
		case 2:
			r.replica.refusing = true
		default:
			r.failOver(rapid.IntRange(r.replica.committed, len(r.replica.batches)).Draw(t, "kept"))
			require.Zero(t, r.open, "a coordinator that goes answers every request")
		}
	}
	return actions
}

func (r *rig) heal() {
	r.replica.lagging, r.replica.refusing = false, false
	r.replicate()
}

// send makes a request, which must be answered at most once.
func send[Request kmsg.Request, Response kmsg.Response](r *rig, handle func(Caller, Request), request Request, done func(Response)) {
	answered := false
	r.open++
	handle(Caller{ClientID: "client", Reply: func(response kmsg.Response) {
		require.False(r.t, answered, "a second answer")
		answered, r.open = true, r.open-1
		done(response.(Response))
	}}, request)
	r.replicate()
}

func (r *rig) commit(memberID string, generation int32, topic string, index int32, offset int64, done func(code int16)) {
	request := &kmsg.OffsetCommitRequest{
		Version: commitVersionEpochs, Group: groupID, MemberID: memberID, Generation: generation, RetentionTimeMillis: defaultRetention,
		Topics: []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: index, Offset: offset}}}},
	}
	send(r, r.OffsetCommit, request, func(response *kmsg.OffsetCommitResponse) { done(response.Topics[0].Partitions[0].ErrorCode) })
}

// group is the coordinator's own state, which is blank if it does not know the group.
func (r *rig) group() *group {
	s, err := r.runtime.At(0)
	require.Nil(r.t, err)
	g := s.ensure(groupID)
	g.dropIfBlank()
	return g
}

// durable describes all of a group that must outlive its coordinator.
func (g *group) durable(withClassic bool) (facts []string) {
	add := func(fact ...any) { facts = append(facts, fmt.Sprintln(fact...)) }
	for _, partition := range g.partitions() {
		add(partition, g.offsets[partition].OffsetCommitValue, g.undecided(partition))
	}
	if c := g.consumer; c != nil {
		add(c.epoch, c.assignmentEpoch, c.topicsHash)
		for _, m := range c.members {
			add(m.id, orEmpty(m.instanceID), m.clientID, m.topics, m.regex, m.pattern, orEmpty(m.assignor), m.rebalanceMillis)
			add(m.target, m.epoch, m.previousEpoch, m.state, m.assigned, m.revoking)
		}
	}
	if c := g.classic; withClassic {
		add(c.stored, c.state, c.generation, c.protocol, c.leaderID())
		for _, m := range c.members {
			add(m.id, orEmpty(m.instanceID), m.clientID, m.sessionMillis, m.rebalanceMillis, m.metadata(c.protocol), m.assignment)
		}
	}
	return facts
}

// requireReloadable requires that another coordinator would get the same state from the log, compacted or not.
func (r *rig) requireReloadable(withClassic bool) {
	for _, batches := range [][]record.Batch{r.replica.batches, compacted(r.replica.batches)} {
		require.Equal(r.t, r.group().durable(withClassic), newRig(r.t, batches...).group().durable(withClassic))
	}
}
