// Package consumer keeps a position in each assigned partition and fetches
// from there, as Java's classic consumer does. It sends requests, and moves
// positions, only while the application is in one of its calls.
package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// ErrNotAssigned is the error of a call about a partition that the consumer does not have.
var ErrNotAssigned = errors.New("the partition is not assigned to this consumer")

// Sink takes the records of a poll. The position stays at one that it refuses.
type Sink func(partition event.Partition, leaderEpoch int32, r *record.Record) error

// Consumer reads the partitions that it is assigned.
type Consumer struct {
	// OnReset, if set, is told, in the polling task, of each position that the consumer sets itself.
	OnReset func(Reset)
	// Group, if set, is asked first for the position of each new partition.
	Group Group

	cluster  *cluster.Cluster
	process  *sim.Process
	settings config.Consumer
	codecs   record.Codecs

	assigned []*partition // in order
	awake    []*partition // those that do not rest in a steady link
	shuffled bool         // awake is not in turn
	turns    int          // given out so far
	revision int          // of the metadata, when the resting partitions were last compared with it
	byID     map[event.Partition]*partition
	buffered []*partition // those with a fetch to hand out, in order of arrival
	spare    []*fetched
	queries  []*query // of the latest pass
	links    []*link  // by node slot; nil where unused
	request  *kmsg.FetchRequest
	wakeAt   time.Duration // the earliest end of a backoff that the current pass of a blocking call met
}

// New returns a consumer with valid settings and no partitions.
func New(view *cluster.Cluster, settings config.Consumer) *Consumer {
	return &Consumer{
		cluster: view, process: view.Process, settings: settings,
		request: newFetchRequest(settings),
	}
}

// Assign replaces the assignment. Partitions that stay keep their state.
func (c *Consumer) Assign(ids []event.Partition) {
	for _, l := range c.links {
		c.wake(l)
	}
	previous := c.byID
	c.assigned, c.byID = nil, make(map[event.Partition]*partition, len(ids))
	for _, id := range ids {
		if c.byID[id] != nil {
			continue
		}
		p := previous[id]
		if p == nil {
			p = &partition{id: id, topic: c.cluster.Topic(id.Topic), offset: NoOffset, end: NoOffset, epoch: cluster.NoEpoch}
		}
		c.assigned, c.byID[id] = append(c.assigned, p), p
		c.putLast(p)
	}
	c.awake = slices.Clone(c.assigned)
	slices.SortFunc(c.assigned, func(a, b *partition) int { return Compare(a.id, b.id) })
	c.buffered = slices.DeleteFunc(c.buffered, func(p *partition) bool { return c.byID[p.id] == nil })
	c.cluster.Changed.Notify()
}

// Lag is how far a partition's position is from its end, as of the latest fetch.
func (c *Consumer) Lag(id event.Partition) (lag int64, known bool) {
	p := c.byID[id]
	if p == nil || p.offset == NoOffset {
		return 0, false
	}
	if p.end == NoOffset {
		p.endWanted = true
		c.wake(p.resting)
		return 0, false
	}
	return max(p.end-p.offset, 0), true
}

// Hold keeps the records of some partitions out of polls, and lets those of the others through.
func (c *Consumer) Hold(held func(event.Partition) bool) {
	for _, p := range c.assigned {
		if p.held = held(p.id); p.held {
			c.wake(p.resting)
		}
	}
}

// Check says why the partitions cannot be asked for, if that is so.
func (c *Consumer) Check(ids []event.Partition) error {
	for _, id := range ids {
		if id.Topic == "" || id.Index < 0 {
			return fmt.Errorf("%q is no partition: it needs a topic, and an index from 0 up", id)
		}
	}
	return c.cluster.Usable()
}

// Compare orders partitions by topic, then by index.
func Compare(a, b event.Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}

// Assignment lists the partitions in order.
func (c *Consumer) Assignment() []event.Partition {
	ids := make([]event.Partition, len(c.assigned))
	for i, p := range c.assigned {
		ids[i] = p.id
	}
	return ids
}

func (c *Consumer) checkAssigned(ids ...event.Partition) error {
	for _, id := range ids {
		if c.byID[id] == nil {
			return fmt.Errorf("%s: %w", id, ErrNotAssigned)
		}
	}
	return c.cluster.Usable()
}

// each changes the partitions, or all if none is named, provided that all are assigned.
func (c *Consumer) each(ids []event.Partition, change func(*partition)) error {
	if len(ids) == 0 {
		ids = c.Assignment()
	}
	if err := c.checkAssigned(ids...); err != nil {
		return err
	}
	for _, id := range ids {
		c.wake(c.byID[id].resting)
		change(c.byID[id])
	}
	c.cluster.Changed.Notify()
	return nil
}

// Seek sets a position.
func (c *Consumer) Seek(id event.Partition, offset int64) error {
	if offset < 0 {
		return fmt.Errorf("cannot seek to offset %d of %s: offsets start at 0", offset, id)
	}
	return c.each([]event.Partition{id}, func(p *partition) { c.moveTo(p, offset, cluster.NoEpoch) })
}

// SeekToEdge makes the next poll look up the earliest or the latest offsets.
func (c *Consumer) SeekToEdge(ids []event.Partition, edge config.OffsetReset) error {
	return c.each(ids, func(p *partition) { c.startReset(p, edge, ResetRequested) })
}

// SetPaused holds the partitions' records back, or lets them through again.
func (c *Consumer) SetPaused(ids []event.Partition, paused bool) error {
	return c.each(ids, func(p *partition) { p.paused = paused })
}

// Position blocks until the partition has a valid position, and returns it.
func (c *Consumer) Position(id event.Partition) (int64, error) {
	for deadline := c.process.Deadline(c.settings.APITimeout); ; {
		c.wakeAt = sim.Never
		if err := c.checkAssigned(id); err != nil {
			return NoOffset, err
		}
		p := c.byID[id]
		err := c.updatePosition(p)
		if err == nil && p.query == nil {
			return p.offset, nil
		}
		if err == nil {
			c.ask([]*query{p.query})
			err = c.Wait(deadline)
		}
		if err != nil {
			return NoOffset, fmt.Errorf("no position in %s: %w", id, err)
		}
	}
}

// Collect gives the sink what has been fetched, and asks for more. It does not block.
func (c *Consumer) Collect(sink Sink) (count int, err error) {
	c.wakeAt = sim.Never
	if err := c.updatePositions(); err != nil {
		return 0, err
	}
	count, err = c.collect(sink)
	c.sendFetches() // so that the next records travel while these are processed
	return count, err
}

// backingOff reports whether the instant is yet to come, and if so has the next wait end by then.
func (c *Consumer) backingOff(until time.Duration) bool {
	if until <= c.process.Now() {
		return false
	}
	c.wakeAt = min(c.wakeAt, until)
	return true
}

// Wait blocks until there may be more to do, or the deadline comes.
func (c *Consumer) Wait(deadline time.Duration) error {
	deadline = min(deadline, c.wakeAt)
	return c.cluster.Wait(deadline)
}

// Close ends the fetch sessions, without waiting for an answer, and hangs up.
func (c *Consumer) Close() {
	if c.cluster.Usable() != nil {
		return
	}
	for _, l := range c.links {
		if l != nil && l.node.Peer.Connected() && l.session.BuildClose(c.request) {
			l.node.Peer.SendOneWay(c.request)
		}
	}
	c.cluster.Close()
}
