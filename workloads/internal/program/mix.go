package program

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
)

const (
	mixStepsMax      = 7
	mixAssignPercent = 5
)

// mix is Jepsen's transaction: a few sends and polls in random order, by a
// producer and a consumer whose partitions change now and then.
type mix struct {
	*transactor
	reader *reader
	polled []client.ConsumerRecord // in the open transaction
}

func newMix(t *transactor) routine {
	settings := t.rig.Consumer
	settings.GroupID, settings.GroupInstanceID = "", ""
	m := &mix{transactor: t, reader: newReader(t.instance, settings)}
	m.reassign()
	return m
}

func (m *mix) records() int { return (1 + mixStepsMax) / 2 / 2 }

func (m *mix) run(span time.Duration) {
	if m.random.Percent(mixAssignPercent) {
		m.reassign()
	}
	m.polled = m.polled[:0]
	if !m.transact(func() error { m.steps(span); return nil }, m.reader.id) {
		m.rewind(m.reader, m.polled)
	}
}

// steps leaves a failed send for the commit to find.
func (m *mix) steps(span time.Duration) {
	count := 1 + m.random.Int(mixStepsMax)
	pauseMax := 2 * span / time.Duration(count)
	for range count {
		if m.random.Percent(50) {
			m.polled = append(m.polled, m.reader.pollFor(pauseMax)...)
			continue
		}
		partition := sim.Pick(m.random, m.rig.Partitions())
		m.send(partition.Topic, &partition.Index, nil)
		m.process.Sleep(m.random.Between(0, pauseMax))
	}
}

func (m *mix) reassign() {
	partitions := slices.Clone(m.rig.Partitions())
	sim.Shuffle(m.random, partitions)
	m.reader.assign(partitions[:1+m.random.Int(len(partitions))])
}
