package program

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	// commitGap is the least time between two commits after processing.
	commitGap = 250 * time.Millisecond
	// A member spends one part in workShare of its time on its share of the records.
	workShare   = 4
	workTimeMax = 10 * time.Millisecond
)

// processor is a member that acts on each record in the outside world, and commits its progress.
type processor struct {
	*member
	scenario.Application
	effects  map[history.RecordID]bool // the group's database, which outlives its members
	workTime time.Duration             // for one record

	backlog  []job // oldest first, the one under way included
	changed  sim.Signal
	finished []client.Offset // the positions after the latest job
	stored   []client.Offset // by the latest commit
	commitAt time.Duration
}

// job is the work of one poll.
type job struct {
	reads     []history.Read
	positions []client.Offset
}

func newProcessor(c *cohort, i *instance, effects map[history.RecordID]bool) *processor {
	workload := c.rig.Scenario.Workload
	p := &processor{
		member: c.join(i, workload.Commit == scenario.CommitAuto), Application: workload.Application, effects: effects,
		workTime: min(workTimeMax, time.Second*time.Duration(len(c.applications))/time.Duration(workShare*workload.Rate)),
	}
	p.release = p.finish
	return p
}

func (p *processor) run() {
	if p.Workers {
		p.process.Go(func() {
			for {
				p.work()
				p.process.Wait(&p.changed, sim.Never)
			}
		})
	}
	for p.active() && !p.mustResign() {
		records := p.poll()
		if p.Commit == scenario.CommitBefore && !p.claim(records) {
			continue
		}
		p.backlog, p.busy = append(p.backlog, job{slices.Clone(p.reads), p.consumer.Positions()}), true
		if p.Workers {
			p.changed.Notify()
		} else {
			p.work()
		}
		if p.Commit == scenario.CommitAfter && p.process.Now() >= p.commitAt {
			p.commit(p.finished)
		}
	}
	p.drain()
	p.consumer.Close()
}

// mustResign reports whether a commit that is still on its way could undo the
// next, and so have records claimed twice. The coordinator refuses it once its
// sender is no member, which it is before anyone else gets the partitions.
func (p *processor) mustResign() bool { return p.Commit == scenario.CommitBefore && p.inDoubt }

// claim commits records before they are processed. If that fails they are polled again.
func (p *processor) claim(records []client.ConsumerRecord) bool {
	p.busy = true
	claimed := p.commit(p.consumer.Positions())
	p.busy = len(p.backlog) > 0
	if !claimed {
		p.rewind(records)
		p.process.Sleep(retryPause)
	}
	return claimed
}

// commit stores the offsets, unless it has already, and reports whether they are stored.
func (p *processor) commit(offsets []client.Offset) bool {
	if len(offsets) == 0 || slices.Equal(offsets, p.stored) {
		return true
	}
	err := p.consumer.CommitSync(offsets...)
	if p.stored, p.commitAt = offsets, p.process.Deadline(commitGap); err != nil {
		p.stored = nil
	}
	return err == nil
}

func (p *processor) work() {
	for len(p.backlog) > 0 {
		next := p.backlog[0]
		for _, read := range next.reads {
			p.process.Sleep(p.workTime)
			p.act(read)
		}
		p.backlog, p.finished = p.backlog[1:], next.positions
	}
	p.busy = false
	p.changed.Notify()
}

// act stands for one transaction in the database. An idempotent one also looks for the record's identity there.
func (p *processor) act(read history.Read) {
	if p.Idempotent {
		if p.effects[read.Record] {
			return
		}
		p.effects[read.Record] = true
	}
	p.rig.Recorder.Processed(p.id, read)
}

func (p *processor) drain() {
	for len(p.backlog) > 0 {
		p.process.Wait(&p.changed, sim.Never)
	}
}

// finish leaves nothing half done when partitions go.
func (p *processor) finish(lost bool) {
	p.drain()
	if p.Commit == scenario.CommitAfter && !lost {
		p.commit(p.finished)
		if len(p.finished) == 0 && p.stored != nil {
			p.noteEmptyCommit(p.consumer.Assignment())
		}
	}
	p.finished, p.stored = nil, nil
}
