// Package tap builds a history from the frames that real clients exchange with the brokers.
//
// It sees requests, not the calls of an application. So a send is a record's
// first crossing, a retry is recognised by its bytes, and a poll is what one
// fetch response gives to a consumer.
package tap

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// For each record that may be sent, there is room for this many reads, seeks and offsets.
const (
	notesPerRecord = 3
	notesMin       = 1000
	noteBytes      = 64 // of a name, which take the room of one note
)

// Tap records for one cluster. But for Connection.Screen, it belongs to the world's goroutine.
type Tap struct {
	world    *sim.World
	cluster  *node.Cluster
	recorder *history.Recorder
	codecs   record.Codecs
	// inflaters lends codecs to the connections' goroutines, and so bounds what they inflate at once.
	inflaters chan *record.Codecs

	sendsLeft, notesLeft int
	// partial says that something went unrecorded. Nothing new is recorded from then on.
	partial atomic.Bool

	ignored    []string
	topics     []*topic
	byID       map[[16]byte]*topic
	byName     map[string]*topic         // the latest of each name
	partitions []*partition              // by history.PartitionID
	starts     map[event.Partition]int64 // the highest start offset of any replica
	producers  map[producerKey]*producer
	batches    map[batchKey][]*batch // that may yet be retried
	retried    []*batch
	groups     map[string]*group
	standings  map[int32]*standing // by broker
	owners     map[history.Process]string
}

// topic is one life of a topic's name.
type topic struct {
	node.Topic
	alias      string // its name in the history until the end, since names get reused
	reused     bool   // an earlier topic had its name
	deleted    bool
	partitions map[int32]*partition
}

type partition struct {
	id      history.PartitionID
	topic   *topic
	index   int32
	highest int64 // offset that was acknowledged or read
	excused int64 // records below may be gone
	// unacknowledged counts the sends that have been told no offset.
	unacknowledged int
}

func (p *partition) name() event.Partition {
	return event.Partition{Topic: p.topic.Name, Index: p.index}
}

// New returns a tap that records up to that many records.
func New(world *sim.World, cluster *node.Cluster, recordsMax int) *Tap {
	t := &Tap{
		world: world, cluster: cluster, recorder: history.NewRecorder(world.Now), inflaters: make(chan *record.Codecs, inflatersCount),
		sendsLeft: recordsMax, notesLeft: notesMin + notesPerRecord*recordsMax,
		byID: map[[16]byte]*topic{}, byName: map[string]*topic{}, producers: map[producerKey]*producer{},
		starts: map[event.Partition]int64{}, batches: map[batchKey][]*batch{}, groups: map[string]*group{}, standings: map[int32]*standing{},
		owners: map[history.Process]string{},
	}
	for range inflatersCount {
		t.inflaters <- new(record.Codecs)
	}
	for _, n := range cluster.Nodes() {
		t.standings[n.ID()] = &standing{leads: map[int32]int32{}, deposed: map[int32]bool{}}
	}
	t.partial.Store(recordsMax == 0)
	return t
}

// Partial reports whether some traffic is missing from the history.
func (t *Tap) Partial() bool { return t.partial.Load() }

// afford takes room from a budget, and reports whether the history is still open.
func (t *Tap) afford(budget *int, count int) bool {
	if *budget -= count; *budget < 0 {
		t.partial.Store(true)
	}
	return !t.Partial()
}

// find returns a partition as a broker would understand a request for it, or
// nil for an internal one or one that no broker knows. The name is empty where the request has an id.
func (t *Tap) find(broker *node.Node, name string, id [16]byte, index int32) *partition {
	if owner := t.byID[id]; name == "" && owner != nil && owner.partitions[index] != nil && !t.ignores(owner.Name) { // an id never names another topic
		return owner.partitions[index]
	}
	known, found := broker.Topic(name, id)
	for _, other := range t.cluster.Nodes() {
		if !found || int(index) >= known.Partitions {
			known, found = other.Topic(name, id)
		}
	}
	if !found || index < 0 || int(index) >= known.Partitions || t.ignores(known.Name) {
		return nil
	}
	owner := t.byID[known.ID]
	if owner == nil {
		owner = t.addTopic(known)
	}
	p := owner.partitions[index]
	if p == nil {
		p = &partition{id: t.recorder.Partition(event.Partition{Topic: owner.alias, Index: index}), topic: owner, index: index, highest: history.NoOffset}
		owner.partitions[index], t.partitions = p, append(t.partitions, p)
	}
	return p
}

func (t *Tap) addTopic(known node.Topic) *topic {
	added := &topic{Topic: known, alias: known.Name + "#" + strconv.Itoa(len(t.topics)+1), partitions: map[int32]*partition{}}
	if earlier := t.byName[known.Name]; earlier != nil {
		earlier.deleted, added.reused = true, true
	}
	t.topics, t.byID[known.ID], t.byName[known.Name] = append(t.topics, added), added, added
	t.recorder.SetPolicy(added.alias, history.Policy{
		Compacted: known.Settings.CleanupPolicy.Compact, RetentionMillis: history.Unlimited, RetentionBytes: history.Unlimited,
	})
	return added
}

// named returns the partition of an event, or nil if no client has used it.
func (t *Tap) named(name event.Partition) *partition {
	if owner := t.byName[name.Topic]; owner != nil && !owner.deleted {
		return owner.partitions[name.Index]
	}
	return nil
}

// Observe takes the cluster's next event.
func (t *Tap) Observe(entry event.Entry) {
	switch e := entry.Event.(type) {
	case event.Appended, event.WatermarkAdvanced, event.Produced:
	case event.TopicDeleted:
		if deleted := t.byName[e.Topic]; deleted != nil {
			deleted.deleted = true
		}
		maps.DeleteFunc(t.starts, func(p event.Partition, _ int64) bool { return p.Topic == e.Topic })
	case event.LogTrimmed:
		t.starts[e.Partition] = max(t.starts[e.Partition], e.StartOffset)
		t.excuse(t.named(e.Partition), entry.Node, e.StartOffset)
	case event.LogCompacted:
		// Without every key, there is no telling which records compaction may take.
		if p := t.named(e.Partition); p != nil && (t.Partial() || !p.topic.Settings.CleanupPolicy.Compact) {
			t.excuse(p, entry.Node, e.EndOffset)
		}
	default:
		t.observeCoordinators(entry)
	}
}

// excuse records that a partition's records below an offset may be gone. Clients
// can change retention at any time, so whether they went too early is not judged.
func (t *Tap) excuse(p *partition, broker int32, below int64) {
	if p == nil || below <= p.excused || t.Partial() && p.excused > p.highest && p.unacknowledged == 0 {
		return
	}
	p.excused = below
	t.recorder.DeleteRecords(history.NoProcess, p.id, below)
	t.recorder.Trimmed(broker, event.LogTrimmed{
		Partition: event.Partition{Topic: p.topic.alias, Index: p.index}, StartOffset: below, Reason: event.TrimmedOnRequest,
	})
}

// pastEveryRecord is the highest offset that a stored history may hold.
const pastEveryRecord = 1 << 62

// Finish returns the recorder with its history complete. Call ReadAll first.
func (t *Tap) Finish() *history.Recorder {
	for _, p := range t.partitions {
		if p.topic.deleted {
			t.excuse(p, event.NoLeader, pastEveryRecord)
		}
	}
	h := t.recorder.Finish()
	t.identifyReads(h)
	t.restoreNames(h)
	return t.recorder
}

// restoreNames gives the latest topic of each name that name back.
func (t *Tap) restoreNames(h *history.History) {
	for _, latest := range t.byName {
		h.Policies[latest.Name] = h.Policies[latest.alias]
		delete(h.Policies, latest.alias)
		for _, p := range latest.partitions {
			h.Partitions[p.id].Topic = latest.Name
		}
	}
	for i := range h.Trims {
		h.Trims[i].Partition = h.Partitions[h.Mark(&h.Ops[h.Trims[i].Op]).Partition]
	}
}

// Ignore keeps a topic out of the history, since it has writers inside the world that the tap cannot
// see. What the history has of it already is excused. A name that ends in * stands for all that begin so.
func (t *Tap) Ignore(topic string) {
	if !t.ignores(topic) {
		t.ignored = append(t.ignored, topic)
	}
	if known := t.byName[topic]; known != nil {
		known.deleted = true
	}
}

func (t *Tap) ignores(topic string) bool {
	return event.Partition{Topic: topic}.IsInternal() || slices.ContainsFunc(t.ignored, func(name string) bool {
		prefix, isPattern := strings.CutSuffix(name, "*")
		return name == topic || isPattern && strings.HasPrefix(topic, prefix)
	})
}
