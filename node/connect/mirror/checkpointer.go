package mirror

import (
	"errors"
	"slices"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/internal/topiclog"
)

// checkpointer translates the committed offsets of its share of the groups.
type checkpointer struct {
	*link
	assigned []string
	syncLog  *topiclog.Log
	syncs    map[client.Partition]syncs
	latest   checkpoints
	loaded   bool
}

func newCheckpointer(l *link, context *connect.SourceContext) (_ connect.SourceTask, err error) {
	c := &checkpointer{link: l, assigned: context.Settings.Reader().List(assignedGroups, ""), syncs: map[client.Partition]syncs{}}
	side := l.syncsSide()
	if c.syncLog, err = topiclog.Follow(side.host, side.consumer, l.OffsetSyncs.Name, func(record client.ConsumerRecord) {
		if sync, ok := decodeOffsetSync(record); ok {
			c.syncs[sync.partition] = c.syncs[sync.partition].with(sync)
		}
	}); err != nil {
		return nil, err
	}
	l.hangUps = append(l.hangUps, c.syncLog.Close)
	l.every(l.groupSyncInterval, c.syncGroups)
	return c, nil
}

// Poll translates nothing until it knows all syncs and its predecessors' checkpoints.
func (c *checkpointer) Poll() (records []connect.SourceRecord, err error) {
	if !c.context.Sleep(c.checkpointInterval) {
		return nil, nil
	}
	if !c.loaded {
		c.latest, err = c.readCheckpoints(c.target.host, c.adminTimeout)
		if err = errors.Join(err, c.syncLog.ReadToEnd(c.adminTimeout)); err != nil {
			return nil, errors.Join(connect.ErrRetriable, err)
		}
		c.loaded = true
	}
	err = c.administer(c.source, func(admin *client.Admin) error {
		for _, group := range c.assigned {
			offsets, _ := admin.GroupOffsets(group) // a group that cannot be asked now is asked next time
			for _, offset := range offsets {
				if checkpoint, isNew := c.advance(group, offset); isNew {
					records = append(records, c.recordOf(checkpoint))
				}
			}
		}
		return nil
	})
	return records, err
}

// advance never takes a group back, unless the group itself has gone back.
func (c *checkpointer) advance(group string, offset client.Offset) (Checkpoint, bool) {
	downstream, ok := c.syncs[offset.Partition].translate(offset.Offset)
	next := Checkpoint{group, client.Partition{Topic: c.Remote(offset.Partition.Topic), Index: offset.Partition.Index}, offset.Offset, downstream, offset.Metadata}
	i := c.latest.find(next)
	if !ok || !c.Mirrors(offset.Partition.Topic) || i >= 0 && next.Upstream >= c.latest[i].Upstream && next.Downstream <= c.latest[i].Downstream {
		return next, false
	}
	c.latest.put(next)
	return next, true
}

func (c *checkpointer) recordOf(checkpoint Checkpoint) connect.SourceRecord {
	key, value := checkpoint.encode()
	return ownRecord(c.Checkpoints.Name, connect.Fields{
		{Name: "group", Value: connect.String(checkpoint.Group)}, {Name: "partition", Value: connect.Int(int64(checkpoint.Partition.Index))},
		{Name: "topic", Value: connect.String(checkpoint.Partition.Topic)},
	}, key, value)
}

// syncGroups commits the checkpoints on the target, where they move a group forward. A group with members there refuses them.
func (c *checkpointer) syncGroups() {
	_ = c.administer(c.target, func(admin *client.Admin) error { // what fails is tried again next time
		for _, group := range c.assigned {
			committed, err := admin.GroupOffsets(group)
			ahead := slices.DeleteFunc(c.latest.offsetsOf(group), func(next client.Offset) bool {
				return slices.ContainsFunc(committed, func(o client.Offset) bool { return o.Partition == next.Partition && o.Offset >= next.Offset })
			})
			if err == nil && len(ahead) > 0 {
				_ = admin.AlterGroupOffsets(group, ahead...)
			}
		}
		return nil
	})
}
