package consumer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
)

// ErrCorrupt means that the batch at the position is damaged.
var ErrCorrupt = errors.New("the batch there is damaged; seek past it to go on")

func corrupt(cause error) error { return fmt.Errorf("%w: %w", ErrCorrupt, cause) }

// spareMax bounds the fetches that are kept to be used again.
const spareMax = 32

// fetched is what a broker sent for one partition, from its position on.
type fetched struct {
	refusal error        // from the broker
	batch   record.Batch // the one being read, or the last; nil before the first
	records record.Iterator
	reading bool   // records is of batch
	again   bool   // the sink refused the current one of records
	hidden  bool   // batch has markers or aborted records
	rest    []byte // the batches after it
	aborts  aborts // empty under read_uncommitted
}

// buffer gives a partition an empty fetch to fill, and puts it in line.
func (c *Consumer) buffer(p *partition) *fetched {
	if last := len(c.spare) - 1; last >= 0 {
		p.fetched, c.spare = c.spare[last], c.spare[:last]
	} else {
		p.fetched = new(fetched)
	}
	c.buffered = append(c.buffered, p)
	return p.fetched
}

func (c *Consumer) discard(p *partition) {
	if p.fetched == nil {
		return
	}
	if len(c.spare) < spareMax {
		*p.fetched = fetched{}
		c.spare = append(c.spare, p.fetched)
	}
	p.fetched = nil
	i := slices.Index(c.buffered, p)
	c.buffered = slices.Delete(c.buffered, i, i+1)
}

// collect hands out up to max.poll.records. It stops at an error, which lasts
// until a poll that has no records to return reports it.
func (c *Consumer) collect(sink Sink) (count int, err error) {
	for i := 0; i < len(c.buffered) && count < int(c.settings.PollRecordsMax); {
		p := c.buffered[i]
		switch {
		case p.paused || p.held:
			i++
		case p.fetched.refusal == nil:
			read, err := c.read(p, int(c.settings.PollRecordsMax)-count, sink)
			if count += read; err != nil {
				return count, p.failure(err)
			}
		case count > 0:
			return count, nil
		default:
			if err := c.refused(p); err != nil {
				return 0, err
			}
			if p.query != nil {
				c.ask([]*query{p.query})
			}
		}
	}
	return count, nil
}

func (c *Consumer) refused(p *partition) error {
	refusal := p.fetched.refusal
	c.discard(p)
	switch {
	case errors.Is(refusal, kerr.OffsetOutOfRange):
		return c.resetOrFail(p, ResetOutOfRange, refusal)
	case errors.Is(refusal, kerr.CorruptMessage):
		return p.failure(corrupt(refusal))
	default:
		return p.failure(refusal)
	}
}

// read hands out up to limit records, and moves the position past them.
func (c *Consumer) read(p *partition, limit int, sink Sink) (count int, err error) {
	f := p.fetched
	for count < limit {
		if !f.reading {
			if err := c.openBatch(f); err != nil {
				return count, corrupt(err)
			}
			if !f.reading {
				c.finishFetch(p)
				break
			}
		}
		if !f.hidden && (f.again || f.records.Next()) {
			if r := &f.records.Record; r.Offset >= p.offset { // a batch may begin before the position
				err := sink(p.id, f.batch.LeaderEpoch(), r)
				if f.again = err != nil; f.again {
					p.offset = r.Offset
					return count, err
				}
				p.offset, p.epoch = r.Offset+1, f.batch.LeaderEpoch()
				count++
			}
			continue
		}
		if err := f.records.Err(); err != nil {
			return count, corrupt(err)
		}
		// Markers and compaction leave offsets without records.
		if f.reading = false; f.batch.LastOffset() >= p.offset {
			p.offset, p.epoch = f.batch.LastOffset()+1, f.batch.LeaderEpoch()
		}
	}
	return count, nil
}

// openBatch moves on to the next whole batch, if there is one.
func (c *Consumer) openBatch(f *fetched) error {
	if len(f.rest) == 0 {
		return nil
	}
	batch, rest, err := record.Cut(f.rest)
	// A response may end within any batch but its first.
	if errors.Is(err, record.ErrPartial) && f.batch != nil {
		return nil
	}
	if err == nil && c.settings.CheckCRCs {
		err = batch.Verify()
	}
	if err != nil {
		return err
	}
	aborted, err := f.aborts.covers(batch, &c.codecs)
	if err != nil {
		return err
	}
	f.batch, f.rest, f.reading, f.hidden = batch, rest, true, aborted || batch.IsControl()
	if !f.hidden {
		f.records = c.codecs.Records(batch)
	}
	return nil
}

func (c *Consumer) finishFetch(p *partition) {
	c.discard(p)
	c.putLast(p)
	if l := p.resting; l != nil {
		l.moved = append(l.moved, p)
	}
}

// putLast lets the other partitions get their share of fetch.max.bytes.
func (c *Consumer) putLast(p *partition) {
	c.turns++
	p.turn, c.shuffled = c.turns, c.shuffled || p.resting == nil
}
