package replica

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/internal/log"
)

// highWatermarkOffset stands for the high watermark in DeleteRecords.
const highWatermarkOffset = -1

// deletion is a DeleteRecords request in purgatory.
type deletion struct {
	offset int64
	done   func(lowWatermark int64, err *kerr.Error)
}

// DeleteBefore gives up the records below offset. It calls done, perhaps at once,
// when every live replica has followed, or when this one stops leading.
func (p *Partition) DeleteBefore(offset int64, done func(lowWatermark int64, err *kerr.Error)) {
	if offset == highWatermarkOffset {
		offset = p.log.HighWatermark()
	}
	err := p.checkLeader(log.NoEpoch)
	if err == nil {
		err = p.manager.refusal(p.log.DeleteBefore(offset))
	}
	if err != nil {
		done(-1, err)
		return
	}
	p.leading.deletions = append(p.leading.deletions, deletion{offset, done})
	p.releaseDeletions()
}

func (p *Partition) releaseDeletions() {
	l := p.leading
	if l == nil || len(l.deletions) == 0 {
		return
	}
	lowWatermark := p.log.StartOffset()
	for _, f := range l.followers {
		if broker := p.manager.image.Broker(f.id); broker != nil && !broker.Fenced {
			lowWatermark = min(lowWatermark, f.startOffset)
		}
	}
	l.deletions = slices.DeleteFunc(l.deletions, func(d deletion) bool {
		if d.offset <= lowWatermark {
			d.done(lowWatermark, nil)
		}
		return d.offset <= lowWatermark
	})
}

// trimmed passes a new start offset on to the readers, and to the leader.
func (p *Partition) trimmed() {
	if p.following != nil {
		p.following.touch()
	}
	p.notify()
}
