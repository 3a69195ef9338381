package realcluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/workloads"
)

// toldMax keeps a story short: it has at most so many faults, and so many elections.
const toldMax = 2

type sentence struct {
	time time.Duration
	text string
}

// tell lists the faults and elections around an anomaly, and then what follows from them.
func (q *inquiry) tell(a checker.Anomaly, b blame) (story []string) {
	var sentences []sentence
	if b.cause == workloads.CauseUnknown || isLoss(a.Kind) || slices.Contains(b.advice, adviseIdempotence) {
		sentences = q.surroundings(a)
	}
	slices.SortStableFunc(sentences, func(x, y sentence) int { return cmp.Compare(x.time, y.time) })
	for _, s := range sentences {
		story = append(story, fmt.Sprintf("At %v %s.", s.time.Round(time.Millisecond), s.text))
	}
	if b.cause == workloads.CauseUnknown && isLoss(a.Kind) {
		b.reason = q.weaknesses(a)
	}
	if b.reason != "" {
		story = append(story, b.reason)
	}
	return story
}

func (q *inquiry) surroundings(a checker.Anomaly) (sentences []sentence) {
	since, until := began(a), a.Time
	elections := q.electionsSince(a.Partition, since)
	if isLoss(a.Kind) { // a record can be lost long after its witness
		until = history.Never
		if len(elections) > 0 {
			until = max(a.Time, elections[0].seen)
		}
	}
	elections = slices.DeleteFunc(elections, func(e election) bool { return e.seen > until })
	faults := slices.DeleteFunc(slices.Clone(q.Faults), func(f history.Fault) bool { return f.Start > until })
	// Of the faults that were over when it began, only the last can matter, and only if no other does.
	for len(faults) > 1 && faults[0].End < since {
		faults = faults[1:]
	}
	for _, fault := range faults[:min(len(faults), toldMax)] {
		text := fmt.Sprintf("the fault %s began, aimed at %s", fault.Kind, fault.Target)
		if fault.End != history.Never {
			text += fmt.Sprintf("; it ended at %v", fault.End.Round(time.Millisecond))
		}
		sentences = append(sentences, sentence{fault.Start, text})
	}
	for _, e := range elections[:min(len(elections), toldMax)] {
		sentences = append(sentences, sentence{e.seen, fmt.Sprintf("%v was seen with %s in epoch %d, after %s with the ISR %v",
			e.partition, leaderOf(e.after), e.after.LeaderEpoch, leaderOf(e.before), e.before.ISR)})
	}
	return sentences
}

func leaderOf(p placement) string {
	if p.Leader == noLeader {
		return "no leader"
	}
	return fmt.Sprintf("broker %d as its leader", p.Leader)
}

// weaknesses names the settings that can explain a loss, although nothing shows that they do.
func (q *inquiry) weaknesses(a checker.Anomaly) string {
	var weak []string
	for _, setting := range []string{"acks=0", "acks=1", nameReplicas + "=1", "min.insync.replicas=1", "unclean.leader.election.enable=true"} {
		if name, value, _ := strings.Cut(setting, "="); q.setting(a.Partition, name) == value {
			weak = append(weak, setting)
		}
	}
	if len(weak) == 0 {
		return "None of the settings that kafsim could see allows a loss."
	}
	return fmt.Sprintf("Kafka can lose records with %s, but nothing that clients see shows that this is why.", strings.Join(weak, " or "))
}
