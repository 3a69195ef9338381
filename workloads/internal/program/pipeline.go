package program

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// openTimeMax bounds how long a transaction takes over its records. Short ones
// race the markers of the one before; long ones are open when a fault strikes.
const openTimeMax = 400 * time.Millisecond

// pipeline has groups consume the first topic, transform each record and produce
// it to the second, in transactions. If a consumer can be spared, it reads the output.
type pipeline struct {
	*group
	output scenario.Topic
	tail   *tail
	healed bool
}

func newPipeline(rig *Rig) *pipeline {
	input := rig.Scenario.Topics[:1]
	members := max(len(rig.Consumers)-1, rig.Scenario.Workload.Groups)
	return &pipeline{output: rig.Scenario.Topics[1], tail: newTail(rig, rig.Consumers[members:]), group: &group{
		rig: rig, feed: newFeed(rig, input), audit: newAudit(rig),
		cohorts: dealCohorts(rig, history.ExactlyOnce, rig.Consumers[:members], input...),
	}}
}

func (p *pipeline) Prepare(deadline time.Duration) error {
	outputs := make([]client.Partition, p.output.Partitions)
	for index := range outputs {
		outputs[index] = client.Partition{Topic: p.output.Name, Index: int32(index)}
	}
	p.tail.partitions = func() []client.Partition { return outputs }
	p.tail.start()
	for _, c := range p.cohorts {
		for _, application := range c.applications {
			application.launch(func(i *instance) { p.transform(c, i) })
		}
	}
	return p.start(deadline)
}

// Settle lets the groups finish the input, since only then is the output complete.
func (p *pipeline) Settle(deadline time.Duration) {
	p.healed = true
	p.feed.settle(deadline)
	deadline += timeToAbort(p.rig.Scenario)
	ends := p.audit.findEnds(p.feed.partitions(), deadline)
	for _, c := range p.cohorts {
		c.catchUp(ends, deadline)
	}
	awaitStable(p.audit, deadline+timeToExpel(p.rig))
}

func (p *pipeline) ReadAll(deadline time.Duration) { readAll(p.audit, p.tail, deadline) }

// transform is one instance's life. It never polls within a transaction, so a
// rebalance finds none open; the group refuses the offsets of a member that missed one (KIP-447).
func (p *pipeline) transform(c *cohort, i *instance) {
	t := newTransactor(i, func() bool { return !p.healed })
	c.failure = cmp.Or(t.refusal, c.failure)
	m := c.join(i, false)
	var stored []client.Offset
	for m.active() {
		records := m.poll()
		positions := m.consumer.Positions()
		if len(positions) == 0 || len(records) == 0 && slices.Equal(positions, stored) {
			continue
		}
		m.busy = true
		committed := t.transact(func() error {
			p.emit(t, c.id, m.reads)
			return t.sendOffsets(m, positions)
		})
		if m.busy, stored = false, positions; !committed {
			stored = nil
			t.rewind(m.reader, records)
		}
	}
	t.close()
	m.consumer.Close()
}

// emit sends one output for each input. It takes its time, unless it is behind.
func (p *pipeline) emit(t *transactor, group history.GroupID, inputs []history.Read) {
	for _, input := range inputs {
		output := p.rig.Recorder.NextRecord()
		t.send(p.output.Name, nil, nil)
		p.rig.Recorder.SetInput(output, group, input.Record)
	}
	if len(inputs) < int(p.rig.Consumer.PollRecordsMax) {
		t.process.Sleep(t.random.Between(0, openTimeMax))
	}
}
