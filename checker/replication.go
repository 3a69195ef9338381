package checker

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/event"
)

// Replication checks the invariants of replication while a cluster runs. From
// events alone it models each replica's log and each partition's committed log.
type Replication struct {
	partitions []*partitionModel // in the order of creation
	byName     map[event.Partition]*partitionModel
	recent     *partitionModel // events come in runs, so this saves most lookups

	// registeredAt holds when a broker's running process registered, or Never
	// while it has yet to.
	registeredAt map[int32]time.Duration
	incarnatedAt map[int32]time.Duration // when the controller last took a registration
	fenced       map[int32]bool
	now          time.Duration
	// unsettled says that the controller changed something at now. Its changes
	// come in any order, so the members of ISRs are checked once time moves on.
	unsettled bool

	controllers controllers
	znodes      znodes
	gaveUp      bool

	decisions decisions
	anomalies []Anomaly
	losses    []Loss
}

// NewReplication returns a checker for one cluster.
func NewReplication() *Replication {
	return &Replication{
		byName: map[event.Partition]*partitionModel{}, registeredAt: map[int32]time.Duration{},
		incarnatedAt: map[int32]time.Duration{}, fenced: map[int32]bool{}, decisions: newDecisions(),
		controllers: controllers{holders: map[int32]int32{}, obeyed: map[int32]int32{}},
	}
}

// Observe takes the cluster's next event. It is an event.Sink.
func (r *Replication) Observe(entry event.Entry) {
	if entry.Time != r.now {
		r.settle()
		r.now = entry.Time
	}
	switch e := entry.Event.(type) {
	case event.Appended:
		if p, replica := r.replica(e.Partition, entry.Node); replica != nil {
			p.appended(replica, e)
		}
	case event.WatermarkAdvanced:
		if p, replica := r.replica(e.Partition, entry.Node); replica != nil {
			p.watermarkAdvanced(replica, e)
		}
	case event.Produced:
		if p, replica := r.replica(e.Partition, entry.Node); replica != nil {
			p.produced(replica, e)
		}
	default:
		r.observeRare(entry)
	}
}

func (r *Replication) observeRare(entry event.Entry) {
	switch e := entry.Event.(type) {
	case event.Truncated:
		if p, replica := r.replica(e.Partition, entry.Node); replica != nil {
			p.truncated(replica, e.To)
		}
	case event.LogRestarted:
		if p, replica := r.replica(e.Partition, entry.Node); replica != nil {
			p.logRestarted(replica, e.Offset)
		}
	case event.BecameLeader:
		if p, replica := r.replica(e.Partition, entry.Node); replica != nil {
			p.becameLeader(replica, e.Epoch)
		}
	case event.BecameFollower:
		if _, replica := r.replica(e.Partition, entry.Node); replica != nil {
			replica.following, replica.epochFollowed = true, e.Epoch
		}
	case event.ISRProposed:
		if _, replica := r.replica(e.Partition, e.Replica); replica != nil && e.Joins {
			replica.proposedAt = r.now
		}
	case event.LogOpened:
		if p := r.partition(e.Partition); !p.deleted {
			p.logOpened(p.replica(entry.Node), e.StartOffset, e.EndOffset)
			r.unsettled = true
		}
	case event.PartitionChanged:
		p := r.partition(e.Partition)
		if p.deleted {
			p = r.create(e.Partition)
			p.recreated = true
		}
		p.changed(e)
		r.unsettled = true
	case event.TopicDeleted:
		for _, p := range r.partitions {
			p.deleted = p.deleted || p.name.Topic == e.Topic
		}
	case event.LogTrimmed:
		if p, replica := r.replica(e.Partition, entry.Node); replica != nil {
			p.trimmedEnd = max(p.trimmedEnd, e.StartOffset)
			p.checkCleaned(replica, e.StartOffset)
		}
	case event.LogCompacted:
		if p, replica := r.replica(e.Partition, entry.Node); replica != nil {
			p.compactedEnd = max(p.compactedEnd, e.EndOffset)
			p.checkCleaned(replica, e.EndOffset)
		}
	case event.MarkerWritten:
		if p, replica := r.replica(e.Partition, entry.Node); replica != nil && r.decisions.contradict(e) {
			p.violateAt(WrongMarker, replica.epochLed, e.Offset, e.Offset, replica.broker)
		}
	case event.TransactionChanged:
		r.decisions.changed(e)
	case event.CoordinatorLoaded:
		r.decisions.loads[e.Partition]++
	case event.NodeStarted:
		r.registeredAt[entry.Node] = never
	case event.BrokerRegistered:
		if r.registeredAt[e.Broker], r.unsettled = r.now, true; e.Ephemeral {
			return
		}
		r.incarnatedAt[e.Broker] = r.now
		for _, p := range r.partitions {
			if !p.deleted && slices.Contains(p.state().Replicas, e.Broker) {
				p.registered(p.replica(e.Broker), e.Clean)
			}
		}
	case event.BrokerFenced:
		r.fenced[e.Broker], r.unsettled = true, true
	case event.BrokerUnfenced:
		r.fenced[e.Broker] = false
	default:
		r.observeZooKeeper(entry)
	}
}

// Anomalies returns the violations so far, in the order they happened. A replica
// is reported once for as long as it stays in the wrong. Call it between
// instants, or at the end.
func (r *Replication) Anomalies() []Anomaly {
	r.settle()
	var ofZnodes []Anomaly
	ofZnodes, r.gaveUp = r.znodes.check()
	return append(slices.Clip(r.anomalies), ofZnodes...)
}

// Losses returns every time that committed records were dropped, in order.
func (r *Replication) Losses() []Loss { return r.losses }

// Fates returns every batch that a leader ever appended over an offset, oldest
// first. For a name that was used again, it answers for the latest topic.
func (r *Replication) Fates(partition event.Partition, offset int64) []Fate {
	p := r.byName[partition]
	if p == nil {
		return nil
	}
	return p.fates(offset)
}

func (r *Replication) settle() {
	if !r.unsettled {
		return
	}
	r.unsettled = false
	for _, p := range r.partitions {
		if !p.deleted {
			p.checkMembers()
			p.checkFenced()
		}
	}
}

// replica finds whom a broker's event is about. The replica is nil if the event
// belongs to a deleted topic.
func (r *Replication) replica(name event.Partition, broker int32) (*partitionModel, *replicaModel) {
	p := r.partition(name)
	if replica := p.replica(broker); !p.deleted && (replica.opened || !p.recreated) {
		return p, replica
	}
	return p, nil
}

func (r *Replication) partition(name event.Partition) *partitionModel {
	if r.recent == nil || r.recent.name != name {
		if r.recent = r.byName[name]; r.recent == nil {
			r.create(name)
		}
	}
	return r.recent
}

func (r *Replication) create(name event.Partition) *partitionModel {
	r.recent = newPartitionModel(r, name)
	r.byName[name] = r.recent
	r.partitions = append(r.partitions, r.recent)
	return r.recent
}
