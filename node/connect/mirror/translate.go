package mirror

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect/internal/topiclog"
)

// syncs holds some of one partition's offset syncs, oldest first: many recent ones, and ever fewer old ones.
type syncs []offsetSync

// with adds a sync. One that goes back upstream voids all before it, since the copying has begun again.
func (s syncs) with(sync offsetSync) syncs {
	if len(s) > 0 && sync.upstream < s[len(s)-1].upstream {
		return syncs{sync}
	}
	s = append(s, sync)
	for i := len(s) - 2; i > 0; i-- {
		if s[i+1].upstream-s[i-1].upstream <= sync.upstream-s[i+1].upstream || s[i].upstream == s[i+1].upstream {
			s = slices.Delete(s, i, i+1)
		}
	}
	return s
}

// translate goes at most one record past a sync, since it cannot know how many of those that follow it were copied.
func (s syncs) translate(upstream int64) (downstream int64, ok bool) {
	for _, sync := range slices.Backward(s) {
		if sync.upstream <= upstream {
			return sync.downstream + min(upstream-sync.upstream, 1), true
		}
	}
	return 0, false
}

// checkpoints holds the latest of each group and partition, in the order of their first.
type checkpoints []Checkpoint

func (c checkpoints) find(like Checkpoint) int {
	return slices.IndexFunc(c, func(other Checkpoint) bool { return other.Group == like.Group && other.Partition == like.Partition })
}

func (c *checkpoints) put(checkpoint Checkpoint) {
	if i := c.find(checkpoint); i >= 0 {
		(*c)[i] = checkpoint
	} else {
		*c = append(*c, checkpoint)
	}
}

func (c checkpoints) offsetsOf(group string) (offsets []client.Offset) {
	for _, checkpoint := range c {
		if checkpoint.Group == group {
			offsets = append(offsets, client.Offset{Partition: checkpoint.Partition, Offset: checkpoint.Downstream, LeaderEpoch: -1, Metadata: checkpoint.Metadata})
		}
	}
	return offsets
}

func (f *Flow) readCheckpoints(target *client.Host, timeout time.Duration) (latest checkpoints, err error) {
	log, err := topiclog.Follow(target, f.targetConsumer, f.Checkpoints.Name, func(record client.ConsumerRecord) {
		if checkpoint, ok := DecodeCheckpoint(record); ok {
			latest.put(checkpoint)
		}
	})
	if err != nil {
		return nil, err
	}
	defer log.Close()
	err = log.ReadToEnd(timeout)
	return latest, err
}

// TranslateOffsets returns where a group of the source can go on in the copies, by
// its latest checkpoints. It needs only the target, and blocks while it reads those.
func (f *Flow) TranslateOffsets(target *client.Host, group string, timeout time.Duration) ([]client.Offset, error) {
	latest, err := f.readCheckpoints(target, timeout)
	if err != nil {
		return nil, err
	}
	return latest.offsetsOf(group), nil
}
