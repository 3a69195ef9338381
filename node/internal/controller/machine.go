package controller

import (
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// machine is the controller as its quorum sees it.
type machine struct{ *Controller }

func (m machine) Apply(batch []byte) error {
	err := m.image.Replay(batch, func(offset int64, r metadata.Record) {
		if e := eventOf(m.image, r); e != nil {
			m.options.Decided(offset, e)
		}
	})
	if err == nil {
		m.feed.publish(batch)
		m.sendAnswers()
	}
	return err
}

func (m machine) Snapshot() []byte {
	snapshot := m.image.Snapshot()
	m.feed.restartFrom(snapshot)
	return snapshot
}

func (m machine) Restore(snapshot []byte) error {
	_, err := m.image.Load(snapshot)
	m.feed.restartFrom(snapshot)
	return err
}

func (m machine) Lead(term uint64) {
	settings := &m.options.Config
	image := metadata.NewImage(m.options.ClusterID)
	_, err := image.Load(m.image.Snapshot())
	sim.Assert(err == nil, "an image loads its own snapshot")

	m.decider = newDecider(m.process, image, settings, m.random, m.process.Now)
	m.addFirstUsers()
	m.sessionTimer.ResetAt(m.decider.nextExpiry())
	m.repeat(uncleanElectionInterval, m.decider.electUncleanLeaders)
	if settings.AutoLeaderRebalance {
		m.repeat(settings.LeaderImbalanceCheckInterval, m.decider.electPreferredLeaders)
	}
	m.options.Emit(event.ControllerElected{Term: int64(term)})
}

func (m machine) Resign() {
	m.sessionTimer.Stop()
	for _, chore := range m.chores {
		chore.Stop()
	}
	for _, waiting := range m.answers {
		waiting.send(false)
	}
	m.decider, m.chores, m.answers = nil, nil, nil
	m.feed.release(sim.Never)
}

func (m machine) Halt(reason string) {
	m.server.Close()
	m.options.Halt(reason)
}

// eventOf describes a record that the image has just applied, or returns nil.
func eventOf(image *metadata.Image, r metadata.Record) event.Event {
	switch r := r.(type) {
	case *metadata.RegisterBroker:
		return event.BrokerRegistered{Broker: r.ID, Epoch: r.Epoch, Clean: r.Clean}
	case *metadata.ChangeBroker:
		switch r.Change {
		case metadata.Fence:
			return event.BrokerFenced{Broker: r.ID}
		case metadata.Unfence:
			return event.BrokerUnfenced{Broker: r.ID}
		}
	case *metadata.RemoveTopic:
		return event.TopicDeleted{Topic: r.Name}
	case *metadata.SetPartition:
		return event.PartitionChanged{
			Partition: event.Partition{Topic: image.TopicByID(r.TopicID).Name, Index: r.Index},
			Leader:    r.Leader, LeaderEpoch: r.LeaderEpoch, PartitionEpoch: r.PartitionEpoch,
			Replicas: r.Replicas, ISR: r.ISR, ELR: r.ELR, MinISR: r.MinISR, Election: r.Election,
		}
	}
	return nil
}
