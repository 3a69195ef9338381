// Package txn is the transaction coordinator: a state machine for each
// partition of __transaction_state, and the channels over which brokers send
// each other markers and verifications.
package txn

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// retryBackoff is the pause before a failed append or marker is tried again.
const retryBackoff = 100 * time.Millisecond

// Settings are the broker's settings that a shard obeys.
type Settings struct {
	Version        Version // of the aborts that the coordinator decides on by itself
	TimeoutMax     time.Duration
	AbortInterval  time.Duration
	IDExpiration   time.Duration
	ExpiryInterval time.Duration
}

// Host is all that a shard knows of the world.
type Host interface {
	WallMillis() int64
	// NextProducerID reports false while it has none to give.
	NextProducerID() (int64, bool)
	// Append writes a record to the shard's log, unless it fails.
	Append(key, value []byte) *kerr.Error
	// AwaitCommit calls done when the appends so far are committed. After
	// REQUEST_TIMED_OUT or NOT_COORDINATOR they may yet be.
	AwaitCommit(timeout time.Duration, done func(*kerr.Error))
	// WriteMarkers calls done once every partition has committed the marker.
	WriteMarkers(marker Marker, partitions []event.Partition, done func())
	After(delay time.Duration, fire func())
	// Changed is told of each committed state.
	Changed(id string, state *State, origin Origin)
}

// Origin names the request behind a change. It is zero if there is none.
type Origin struct {
	Client        string
	CorrelationID int32
}

// Shard coordinates the transactional ids of one partition of the transaction
// log, for one leader epoch.
type Shard struct {
	host     Host
	settings Settings
	entries  map[string]*entry
	stopped  bool

	abortDue, expiryDue bool // that sweep is scheduled
}

// entry is one transactional id.
type entry struct {
	id    string
	state *State // the latest committed; nil until the first is
	// writing means that the log may hold a later state, so nothing may be
	// concluded from this one, nor built on it.
	writing bool
	// epochBefore is the epoch that a producer bumped to get the current one,
	// by which its retry is known (KIP-360). As in Kafka, it is not in the log.
	epochBefore int16
}

func (e *entry) busy() bool { return e.writing || e.state.prepared() }

// NewShard returns an empty shard, to Replay the log into and then Start.
func NewShard(host Host, settings Settings) *Shard {
	return &Shard{host: host, settings: settings, entries: map[string]*entry{}}
}

// Replay applies the next record of the log.
func (s *Shard) Replay(key, value []byte) error {
	id, state, err := decode(key, value)
	switch {
	case err != nil:
	case state == nil:
		delete(s.entries, id)
	default:
		s.entries[id] = &entry{id: id, state: state, epochBefore: noEpoch}
	}
	return err
}

// Start takes up what earlier coordinators left unfinished. All that was
// replayed must be committed.
func (s *Shard) Start() {
	for _, id := range s.IDs() {
		s.pursue(s.entries[id])
	}
}

// Stop ends the shard's work for good.
func (s *Shard) Stop() { s.stopped = true }

// IDs lists the transactional ids that have a committed state, in order.
func (s *Shard) IDs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.entries)), func(id string) bool { return s.State(id) == nil })
}

// State returns an id's committed state, which must not be modified, or nil.
func (s *Shard) State(id string) *State {
	if e := s.entries[id]; e != nil {
		return e.state
	}
	return nil
}

// change is a state on its way into the log.
type change struct {
	entry       *entry
	next        *State // nil deletes the id
	epochBefore int16
	origin      Origin
	done        func(*kerr.Error) // nil if nobody waits, or once it is called
}

func (s *Shard) write(c *change) {
	sim.Assert(!c.entry.writing, "a transactional id changes one step at a time")
	sim.Assert(mayFollow(c.entry.state, c.next), "a transaction's phases come in a legal order")
	c.entry.writing = true
	if c.next != nil {
		c.next.UpdatedAt = s.host.WallMillis()
	}
	s.attempt(c)
}

func mayFollow(before, after *State) bool {
	switch {
	case before == nil:
		return after.Phase == Empty
	case before.Phase == PrepareCommit:
		return after != nil && after.Phase == CompleteCommit
	case before.Phase == PrepareAbort:
		return after != nil && after.Phase == CompleteAbort
	case before.Phase == Ongoing:
		return after != nil && (after.Phase == Ongoing || after.prepared())
	default:
		return after == nil || after.Phase == Empty || after.Phase == Ongoing || after.Phase == PrepareAbort
	}
}

func (s *Shard) attempt(c *change) {
	switch err := s.host.Append(encodeKey(c.entry.id), c.next.encode()); {
	case err == nil && c.done == nil:
		s.await(c, sim.Never)
	case err == nil:
		s.await(c, millis(c.next.TimeoutMillis))
	case c.done == nil:
		s.after(retryBackoff, func() { s.attempt(c) })
	default:
		s.settle(c.entry)
		c.answer(appendError(err))
	}
}

// appendError is what a client is told when the transaction log takes no record.
func appendError(err *kerr.Error) *kerr.Error {
	switch err {
	case kerr.NotEnoughReplicas:
		return kerr.CoordinatorNotAvailable
	case kerr.NotCoordinator, kerr.NotLeaderForPartition, kerr.KafkaStorageError:
		return kerr.NotCoordinator
	default:
		return kerr.UnknownServerError
	}
}

func (s *Shard) await(c *change, timeout time.Duration) {
	s.host.AwaitCommit(timeout, func(err *kerr.Error) {
		switch err {
		case nil:
			s.adopt(c)
		case kerr.RequestTimedOut:
			// The request gives up, but the change cannot: the next coordinator may
			// find the record and act on it, so no other decision may be made here.
			c.answer(kerr.CoordinatorNotAvailable)
			s.await(c, sim.Never)
		default:
			c.answer(err)
		}
	})
}

func (s *Shard) adopt(c *change) {
	e := c.entry
	e.state, e.epochBefore = c.next, c.epochBefore
	s.settle(e)
	if e.state == nil {
		return
	}
	s.host.Changed(e.id, e.state, c.origin)
	c.answer(nil)
	s.pursue(e)
}

func (s *Shard) settle(e *entry) {
	e.writing = false
	if e.state == nil {
		delete(s.entries, e.id)
	}
}

func (c *change) answer(err *kerr.Error) {
	if done := c.done; done != nil {
		c.done = nil
		done(err)
	}
}

// pursue starts whatever a committed state calls for.
func (s *Shard) pursue(e *entry) {
	switch {
	case e.state.prepared():
		s.finish(e)
	case e.state.Phase == Ongoing:
		s.schedule(&s.abortDue, s.settings.AbortInterval, s.abortIfTimedOut)
	default:
		s.schedule(&s.expiryDue, s.settings.ExpiryInterval, s.expireIfUnused)
	}
}

func (s *Shard) after(delay time.Duration, fire func()) {
	s.host.After(delay, func() {
		if !s.stopped {
			fire()
		}
	})
}

func millis(count int32) time.Duration { return time.Duration(count) * time.Millisecond }
