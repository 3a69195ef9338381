package workloads

import (
	"path"
	"slices"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// The settings that prevent anomalies, as arguments of --set.
const (
	adviseAcksAll     = "producer.acks=all"
	adviseIdempotence = "producer.enable.idempotence=true"
	adviseCleanOnly   = "topic.unclean.leader.election.enable=false"
	adviseBrokers     = "cluster.brokers=3"
	adviseReplicas    = "topic.replication.factor=3"
	adviseMinISR      = "topic.min.insync.replicas=2"
	adviseELR         = "broker.eligible.leader.replicas.version=1"
	adviseFlush       = "topic.flush.messages=1"
	adviseWarmUp      = "workload.warm_up=true"
	adviseNoResend    = "workload.resend=false"
)

// blame is the cause of one anomaly. Anything that the witness's events do not
// explain is a bug, whatever the settings would allow.
type blame struct {
	cause  Cause
	advice []string
	ticket string
	story  func() []string // called for the few anomalies that are shown
}

func blameBug() blame { return blame{cause: CauseBug, story: func() []string { return nil }} }

func (t *trial) blame(a checker.Anomaly) blame {
	if a.Stream != nil {
		return t.blameStreams(a)
	}
	if a.Schema != nil {
		return t.blameRegistry(a)
	}
	b := blameBug()
	switch a.Kind {
	case checker.LostWrite, checker.LastValueLost, checker.VanishedRead, checker.InconsistentOffsets, checker.MisplacedRecord:
		b = t.blameGone(a.Witness[0])
	case checker.EndOffsetRegression:
		b = t.blameLowerEnd(a)
	case checker.PollSkip:
		b = t.blameUnnoticedCut(a)
	case checker.Duplicate:
		b = t.blameDuplicate(a)
	case checker.SequenceHole:
		b = t.blameHole(a)
	case checker.NonmonotonicSend:
		b = t.blameReordering(a)
	}
	for _, explain := range []func(checker.Anomaly) blame{
		t.blameReuse, t.blameGroups, t.blameTransactions, t.blameLifecycle, t.blameIdempotence, t.blameDamaged, t.blameZooKeeper, t.blameStall,
	} {
		if b.cause != CauseBug {
			break
		}
		if other := explain(a); other.cause != CauseBug {
			b = other
		}
	}
	return b
}

// fateOf finds the batch that the evidence is about: the last that a leader
// appended at its offset before the operation completed.
func (t *trial) fateOf(e checker.Evidence) (checker.Fate, bool) {
	for _, fate := range slices.Backward(t.replication.Fates(e.Partition, e.Offset)) {
		if mayShow(e, fate) {
			return fate, true
		}
	}
	return checker.Fate{}, false
}

func mayShow(e checker.Evidence, fate checker.Fate) bool {
	if e.Function == history.OpSend {
		return fate.Request.Client == e.Process && e.Invoked <= fate.AppendedAt && fate.AppendedAt <= e.Completed
	}
	return fate.Committed && fate.CommittedAt <= e.Completed
}

// blameDamaged excuses what follows a flipped bit or a voter's lost metadata.
// Kafka repairs neither, so they can leave a replica wrong or down for good. The
// harm may show in a record that was written long before.
func (t *trial) blameDamaged(a checker.Anomaly) blame {
	for _, strike := range t.nemesis.Strikes() {
		rotted := slices.ContainsFunc(strike.Files, func(file string) bool { return t.canHarm(file, a) })
		if strike.Beyond != "" && (rotted || strike.Fault.Kind == nemesis.DiskReplace && strike.Fault.Disk == nemesis.MetadataDisk) {
			return blame{cause: CauseFaults, story: func() []string { return story{{strike.Time, tellStrike(strike)}}.lines() }}
		}
	}
	return blameBug()
}

// canHarm reports whether damage to a file can lead to the anomaly. That of
// another of the workload's partitions can only halt a broker.
func (t *trial) canHarm(file string, a checker.Anomaly) bool {
	isAnothers := slices.ContainsFunc(t.chronicle.userPartitions, func(p event.Partition) bool {
		return p != a.Partition && path.Base(path.Dir(file)) == p.String()
	})
	return file != "" && (!isAnothers || a.Kind == checker.Stuck || a.Partition == event.Partition{} || t.scenario.Workload.Program.UsesTransactions())
}
