package group

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/assign"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/coordinator"
	"github.com/kafsim/kafsim/sim"
)

// shard holds the groups of one partition of __consumer_offsets.
type shard struct {
	*Coordinator
	log          *coordinator.Log
	groups       map[string]*group
	transactions map[int64][]*group // by producer id: where it has offsets pending
	commits      int64              // offsets applied so far, which orders them as the log does
	sweep        *sim.Timer         // set only while there are groups
}

// group is a group id with its offsets. It follows the classic protocol unless
// consumer is set, and then the classic part is blank.
type group struct {
	shard    *shard
	id       string
	classic  *classicGroup
	consumer *consumerGroup
	offsets  map[assign.Partition]offset
	pending  []pendingOffset
	timer    *sim.Timer // fires no later than the earliest deadline in the group
}

func (c *Coordinator) newShard(log *coordinator.Log) *shard {
	s := &shard{Coordinator: c, log: log, groups: map[string]*group{}, transactions: map[int64][]*group{}}
	s.sweep = c.host.Process.NewTimer(s.expireOffsets)
	return s
}

// Loaded gives every member a whole session to find its new coordinator.
func (s *shard) Loaded() {
	for _, g := range s.sortedGroups() {
		if g.consumer != nil {
			g.resumeConsumers()
		} else {
			g.classic.resume()
		}
		g.dropIfBlank()
	}
	s.scheduleSweep()
}

// Unload sends the members that wait here in search of the new coordinator.
func (s *shard) Unload() {
	s.sweep.Stop()
	for _, g := range s.sortedGroups() {
		for _, m := range g.classic.members {
			m.refuse(kerr.NotCoordinator)
		}
		g.timer.Stop()
	}
}

func (s *shard) sortedGroups() []*group {
	groups := make([]*group, 0, len(s.groups))
	for _, id := range slices.Sorted(maps.Keys(s.groups)) {
		groups = append(groups, s.groups[id])
	}
	return groups
}

// ensure finds or adds a group. A caller that then stores nothing calls dropIfBlank.
func (s *shard) ensure(id string) *group {
	g := s.groups[id]
	if g == nil {
		g = &group{shard: s, id: id, offsets: map[assign.Partition]offset{}}
		g.classic, g.timer = newClassicGroup(g), s.host.Process.NewTimer(g.expireMembers)
		s.groups[id] = g
	}
	return g
}

func (s *shard) now() time.Duration { return s.host.Process.Now() }

// write appends the records, if there are any, as one batch.
func (s *shard) write(records ...record.Record) *kerr.Error { return s.writeFor(nil, records) }

func (s *shard) writeFor(transaction *coordinator.Transaction, records []record.Record) *kerr.Error {
	if len(records) == 0 {
		return nil
	}
	s.scheduleSweep()
	return forClient(s.log.AppendFor(transaction, records...))
}

// settle passes an outcome on once the state that it rests on is committed.
func (s *shard) settle(outcome *kerr.Error, done func(*kerr.Error)) {
	s.log.AwaitCommit(s.host.Config.CommitTimeout, func(err *kerr.Error) {
		if err != nil {
			outcome = forClient(err)
		}
		done(outcome)
	})
}

// dropIfBlank forgets a group of which the log says nothing.
func (g *group) dropIfBlank() {
	if !g.classic.stored && g.consumer == nil && len(g.offsets) == 0 && len(g.pending) == 0 && g.shard.groups[g.id] == g {
		g.timer.Stop()
		delete(g.shard.groups, g.id)
	}
}

func (g *group) empty() bool {
	if g.consumer != nil {
		return len(g.consumer.members) == 0
	}
	return g.classic.state == stateEmpty
}

// deadline returns the instant d from now, and makes sure that the group is looked at by then.
func (g *group) deadline(d time.Duration) time.Duration {
	instant := g.shard.host.Process.Deadline(d)
	g.timer.FireBy(instant)
	return instant
}

// passed reports whether a deadline has come. If not, the group is looked at again by then.
func (g *group) passed(deadline time.Duration) bool {
	if deadline <= g.shard.now() {
		return true
	}
	g.timer.FireBy(deadline)
	return false
}

func (g *group) expireMembers() {
	if g.consumer != nil {
		g.expireConsumers()
	} else {
		g.classic.expire()
	}
}

func (g *group) reportRebalance(generation int32, members int) {
	g.shard.host.Emit(event.GroupRebalanced{Group: g.id, Partition: g.shard.log.Partition(), Generation: generation, Members: members})
}

func (g *group) reportExpiry(clientID string) {
	g.shard.host.Emit(event.MemberExpired{Group: g.id, Client: clientID})
}

// membershipTombstones undo what the log says of an empty group, but for its offsets.
func (g *group) membershipTombstones() []record.Record {
	switch {
	case g.consumer != nil:
		return []record.Record{{Key: groupKey(keyTargetMetadata, g.id)}, {Key: groupKey(keyConsumerGroup, g.id)}}
	case g.classic.stored:
		return []record.Record{{Key: groupKey(keyClassicGroup, g.id)}}
	default:
		return nil
	}
}

// remove deletes an empty group with its offsets.
func (g *group) remove() *kerr.Error {
	err := g.deleteOffsets(g.partitions(), g.membershipTombstones()...)
	if err == nil {
		g.classic, g.consumer = newClassicGroup(g), nil
		g.dropIfBlank()
	}
	return err
}
