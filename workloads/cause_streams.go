package workloads

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/node/streams"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

const (
	adviseExactlyOnce = "workload.processing.guarantee=exactly_once_v2"
	adviseSkip        = "workload.deserialization.exception.handler=continue"
)

// blameStreams explains what the checkers of a stream processor found.
func (t *trial) blameStreams(a checker.Anomaly) blame {
	explanations := []func(checker.Anomaly) blame{t.blameDamaged, t.blameAnyLoss}
	switch a.Kind {
	case checker.SkippedRecord, checker.ProcessingHalted:
		explanations = slices.Concat([]func(checker.Anomaly) blame{t.blameForgottenSchema, blameUndecodable}, explanations, []func(checker.Anomaly) blame{t.blameClocks, blameHalt})
	case checker.Stuck:
		explanations = append(explanations, t.blameStall)
	default:
		explanations = slices.Concat([]func(checker.Anomaly) blame{t.blameReplay}, explanations, []func(checker.Anomaly) blame{t.blameAnyLateEnd})
	}
	for _, explain := range explanations {
		if b := explain(a); b.cause != CauseBug {
			return b
		}
	}
	return blameBug()
}

// blameReplay explains a key that a record touched which was processed twice, outside transactions.
func (t *trial) blameReplay(a checker.Anomaly) blame {
	replay, found := t.rig.Trail.ReplayBehind(a.Stream.Key)
	if !found {
		return blameBug()
	}
	return blame{cause: CauseSettings, advice: []string{adviseExactlyOnce}, story: func() []string {
		var s story
		first, again := replay.First, replay.Again
		s.add(first.Time, fmt.Sprintf("%s processed offset %d of %v, and sent results and changelog records before it had committed that offset", first.Process(), first.Offset, first.Partition))
		s.add(again.Time, fmt.Sprintf("%s processed the record again, and under at_least_once nothing undoes the first time", again.Process()))
		cutAt := min(cmp.Or(first.CutAt, again.Time), again.Time)
		t.addLatestStrikeOn(&s, first.Process(), first.Time, cutAt)
		switch {
		case cutAt < first.CutAt || first.CutAt == 0: // it lived on, as a zombie
		case first.CutBy == nil:
			s.add(cutAt, first.Process()+" died")
		default:
			s.add(cutAt, fmt.Sprintf("%s went back to its committed offsets, because %s", first.Process(), strings.TrimSuffix(first.CutBy.Error(), ".")))
		}
		return s.lines()
	}}
}

// addLatestStrikeOn tells of the last fault on a process's machine alone within a span, or else of the others.
func (t *trial) addLatestStrikeOn(s *story, process string, from, to time.Duration) {
	machine, _, _ := strings.Cut(process, "#")
	for _, strike := range slices.Backward(t.nemesis.Strikes()) {
		if strike.Skipped == "" && strike.Time <= to && strike.Until >= from && slices.Equal(strike.Machines, []string{machine}) {
			s.add(strike.Time, tellStrike(strike))
			return
		}
	}
	t.addStrikes(s, from, to, nil)
}

// blameForgottenSchema explains a record that names a schema which the registry may have lost.
func (t *trial) blameForgottenSchema(a checker.Anomaly) blame {
	bad, is := errors.AsType[*streams.UndecodableError](a.Stream.Err)
	if !is {
		return blameBug()
	}
	data := bad.Record.Value
	if bad.InKey {
		data = bad.Record.Key
	}
	if len(data) == 0 || data[0] != 0 { // with which the registry's wire format begins
		return blameBug()
	}
	a.Partition = event.Partition{Topic: registry.Topic}
	return t.blameLostSchemas(a)
}

func blameUndecodable(a checker.Anomaly) blame {
	bad, is := errors.AsType[*streams.UndecodableError](a.Stream.Err)
	if !is {
		return blameBug()
	}
	b := blame{cause: CauseApplication, story: func() []string {
		return []string{fmt.Sprintf("The record has the key %.60q and the value %.60q.", bad.Record.Key, bad.Record.Value)}
	}}
	if a.Kind == checker.ProcessingHalted {
		b.advice = []string{adviseSkip}
	}
	return b
}

// blameHalt is for the errors of the application's own functions, and for its results that the brokers refuse.
func blameHalt(checker.Anomaly) blame {
	return blame{cause: CauseApplication, story: func() []string { return []string{"The error is one that trying again would not cure."} }}
}

// blameClocks explains a broker's refusal of a timestamp by a clock that was far off.
func (t *trial) blameClocks(a checker.Anomaly) blame {
	for _, strike := range t.nemesis.Strikes() {
		if strike.Fault.Kind == nemesis.ClockSkew && strike.Beyond != "" && strike.Time <= a.Time && errors.Is(a.Stream.Err, kerr.InvalidTimestamp) {
			return blame{cause: CauseFaults, story: story{{strike.Time, tellStrike(strike)}}.lines}
		}
	}
	return blameBug()
}

// blameAnyLoss looks for committed records that the cluster lost. Whether they were
// input, state, results, offsets or transactions, a processor's results rest on them.
func (t *trial) blameAnyLoss(checker.Anomaly) blame {
	for _, loss := range t.replication.Losses() {
		if b := t.blameLoss(loss.Partition, loss.Offset, t.world.Now()); b.cause != CauseBug {
			return b
		}
		if b := t.blameZooKeeper(checker.Anomaly{Kind: checker.LostWrite, Partition: loss.Partition}); b.cause != CauseBug {
			return b
		}
	}
	return blameBug()
}

// blameAnyLateEnd looks for a transaction of any instance that an older one's EndTxn ended.
func (t *trial) blameAnyLateEnd(checker.Anomaly) blame {
	var ids []string
	var lives []checker.Evidence
	for _, entry := range t.chronicle.entries {
		if change, is := entry.Event.(event.TransactionChanged); is && !slices.Contains(ids, change.TransactionalID) {
			ids = append(ids, change.TransactionalID)
			lives = append(lives, checker.Evidence{Transaction: checker.TransactionEvidence{TransactionalID: change.TransactionalID, Ended: t.world.Now()}})
		}
	}
	return t.blameLateEnd(checker.Anomaly{Witness: lives})
}
