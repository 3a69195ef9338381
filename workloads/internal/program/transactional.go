package program

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/workloads/scenario"
)

func newTransactional(rig *Rig) Program {
	if rig.Scenario.Workload.Program == scenario.ExactlyOnce {
		return newPipeline(rig)
	}
	p := &transactional{
		rig: rig, tail: newTail(rig, rig.Consumers), audit: newAudit(rig), newRoutine: newMix,
		probed: make([]bool, len(rig.Producers)),
	}
	if rig.Scenario.Workload.Program == scenario.Bank {
		p.newRoutine = newTeller
	}
	return p
}

// transactional has the producers run transactions at a steady rate, while each consumer reads everything.
type transactional struct {
	rig        *Rig
	tail       *tail
	audit      *audit
	newRoutine func(*transactor) routine

	end     time.Duration // of the traffic; zero until it begins
	healed  bool
	probed  []bool // by producer, since the latest call of probe
	refusal error  // the latest of a producer's init
}

// routine is one kind of transaction.
type routine interface {
	// records is how many one transaction sends on average.
	records() int
	// run runs one, and keeps it open for about that long.
	run(span time.Duration)
}

func (p *transactional) Prepare(deadline time.Duration) error {
	p.tail.start()
	for number, application := range p.rig.Producers {
		application.launch(func(i *instance) { p.work(number, i) })
	}
	if !p.probe(deadline) {
		return fmt.Errorf("a producer could commit no transaction before any fault: %w", cmp.Or(p.refusal, client.ErrTimedOut))
	}
	return nil
}

func (p *transactional) Offer(end time.Duration) {
	p.end = end
	p.rig.announce()
	p.audit.watch(end)
}

func (p *transactional) Settle(deadline time.Duration) {
	for _, partition := range p.rig.Partitions() {
		p.rig.Recorder.ExpectWrite(p.rig.Recorder.Partition(partition), deadline)
	}
	p.healed = true
	p.rig.announce()
	p.probe(deadline)
	awaitStable(p.audit, deadline+timeToAbort(p.rig.Scenario))
}

func (p *transactional) ReadAll(deadline time.Duration) { readAll(p.audit, p.tail, deadline) }

func readAll(a *audit, t *tail, deadline time.Duration) {
	if ends, complete := a.readAll(deadline); !t.catchUp(ends, deadline) || !complete {
		a.sitOut(deadline)
	}
}

// probe reports whether each producer has committed a transaction by the deadline.
func (p *transactional) probe(deadline time.Duration) bool {
	clear(p.probed)
	return p.rig.await(p.rig.Operator.Process, deadline, func() bool {
		return allCalm(p.rig.Producers) && !slices.Contains(p.probed, false)
	})
}

// work is one instance's life.
func (p *transactional) work(number int, i *instance) {
	p.probed[number] = false
	t := newTransactor(i, func() bool { return p.end != 0 && !p.healed })
	p.refusal = cmp.Or(t.refusal, p.refusal)
	if p.end == 0 {
		p.answerProbe(number, t)
	}
	if i.await(func() bool { return p.end != 0 }) {
		routine := p.newRoutine(t)
		gap := time.Second * time.Duration(routine.records()*len(p.rig.Producers)) / time.Duration(p.rig.Scenario.Workload.Rate)
		t.pace(gap, p.end, func() { routine.run(min(gap, time.Second) / 2) })
	}
	if i.await(func() bool { return p.healed }) {
		p.answerProbe(number, t)
	}
	i.await(func() bool { return false })
	t.close()
}

// answerProbe commits one transaction that writes to every partition.
func (p *transactional) answerProbe(number int, t *transactor) {
	touchAll := func() error {
		_, err := t.touch(p.rig.Partitions())
		return err
	}
	for !t.stopping && !t.transact(touchAll) {
		t.process.Sleep(10 * retryPause)
	}
	if !t.stopping && t.application.current == t.instance {
		p.probed[number] = true
		p.rig.announce()
	}
}
