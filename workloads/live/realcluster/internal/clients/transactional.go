package clients

import (
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/sim"
)

const (
	mixStepsMax      = 7
	mixSends         = (1 + mixStepsMax) / 2 / 2 // on average
	mixAssignPercent = 5
)

// transactional has the producers run transactions at a steady rate, while each consumer reads everything.
type transactional struct {
	crew[*mix]
	tail *tail
}

func newTransactional(rig *Rig) *transactional { return &transactional{crew: crew[*mix]{rig: rig}} }

func (p *transactional) Prepare(deadline time.Duration) error {
	p.tail = startTail(p.rig, 0, p.rig.allPartitions())
	for number := range p.rig.Scenario.Workload.Producers {
		name := producerName(number)
		p.add(&mix{transactor: newTransactor(p.rig, name), reader: newReader(p.rig, "the consumer of "+name, p.rig.consumer, nil)})
	}
	if !p.probe(deadline) {
		return p.rig.unready("a producer could commit no transaction")
	}
	return nil
}

func (p *transactional) Offer(end time.Duration) {
	gap := time.Second * time.Duration(mixSends*len(p.workers)) / time.Duration(p.rig.Scenario.Workload.Rate)
	p.start(func(_ int, m *mix) {
		m.reassign()
		p.rig.pace(m.random, gap, end, func() { m.run(min(gap, time.Second) / 2) })
	})
	p.rig.watchEnds(end)
}

func (p *transactional) Settle(deadline time.Duration) {
	p.rig.expectWrites(p.rig.allPartitions(), deadline)
	p.probe(deadline)
	p.rig.awaitStable(deadline)
}

func (p *transactional) ReadAll(deadline time.Duration) { p.rig.readAll(deadline, p.tail) }

// probe reports whether each producer has committed, by the deadline, a transaction that writes to every partition.
func (p *transactional) probe(deadline time.Duration) bool {
	return p.achieve(deadline, func(_ int, m *mix) bool {
		return p.rig.await(deadline, func() bool {
			return m.ready() && history.OK == m.transact(func() error {
				_, err := m.touch(p.rig.ctx, p.rig.allPartitions())
				return err
			})
		})
	})
}

// timeToAbort is how long a transaction that nobody ends can stay open.
func (r *Rig) timeToAbort() time.Duration {
	return r.Scenario.Producer.TransactionTimeout + r.Scenario.Broker.Transactions.TimeoutCheckInterval
}

// mix is Jepsen's transaction: a few sends and polls in random order, by a
// producer and a consumer whose partitions change now and then.
type mix struct {
	*transactor
	reader *reader
}

// run keeps a transaction open for about that long.
func (m *mix) run(span time.Duration) {
	if !m.ready() {
		return
	}
	if m.random.Percent(mixAssignPercent) {
		m.reassign()
	}
	var records []polled
	steps := func() error {
		count := 1 + m.random.Int(mixStepsMax)
		pauseMax := 2 * span / time.Duration(count)
		for range count {
			if m.random.Percent(50) {
				records = append(records, m.reader.poll(pauseMax)...)
				continue
			}
			m.send(sim.Pick(m.random, m.rig.allPartitions()))
			Sleep(m.rig.ctx, m.random.Between(0, pauseMax))
		}
		return m.waver()
	}
	if m.transact(steps, m.reader.id) != history.OK {
		m.reader.rewind(records)
	}
}

func (m *mix) reassign() {
	partitions := m.rig.allPartitions()
	sim.Shuffle(m.random, partitions)
	m.reader.assign(partitions[:1+m.random.Int(len(partitions))])
}
