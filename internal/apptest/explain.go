package apptest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

const (
	adviseIdempotence = "Kafka delivers at least once, so make the effect idempotent: give it a key, or store the offset with it."
	adviseLateCommit  = "Commit an offset only after the effects of the records below it."
	// toldMax bounds the sentences of one sort in a story.
	toldMax = 4
)

// story is sentences that each happen at some time.
type story []Entry

func (s *story) add(at time.Duration, format string, arguments ...any) {
	*s = append(*s, Entry{Time: at, Text: fmt.Sprintf(format, arguments...)})
}

func (s story) lines() (lines []string) {
	slices.SortStableFunc(s, func(a, b Entry) int { return cmp.Compare(a.Time, b.Time) })
	for _, sentence := range slices.Compact(s) {
		lines = append(lines, fmt.Sprintf("At %v %s.", sentence.Time.Round(time.Millisecond), sentence.Text))
	}
	return lines
}

func (s spot) String() string { return fmt.Sprintf("offset %d of %v", s.offset, s.partition) }

func (s *sleuth) explainRepeat(e *Effect, t tally) workloads.Finding {
	first, again, what := t.deeds[0], t.deeds[1], e.describe(t.key)
	finding := workloads.Finding{
		Kind: DoneTwice, Cause: workloads.CauseApplication, Advice: []string{adviseIdempotence},
		Witness: fmt.Sprintf("%s was done by %s and again by %s.", what, first.by, again.by),
	}
	var told story
	deliveries := s.deliveries(s.spotsOf(t.key))
	before := func(d deed) (sighting, bool) {
		return lastOf(deliveries, func(got sighting) bool { return got.by == d.by && got.op.Completed.Time <= d.at })
	}
	got, known := before(first)
	gotAgain, knownAgain := before(again)
	since := first.at
	if known {
		since = got.op.Completed.Time
		told.add(since, "%s fetched %v, a record that names it", got.by, got.spot)
	}
	told.add(first.at, "%s did %s", first.by, what)
	switch {
	case !known || !knownAgain:
	case got == gotAgain:
		finding.Advice = nil // Kafka delivered it once
	case got.spot == gotAgain.spot:
		s.tellRedelivery(&told, got, gotAgain)
	default:
		finding.Cause = s.causeAmong(string(checker.Duplicate))
		s.tellWrites(&told, got.spot, gotAgain.spot)
		told.add(gotAgain.op.Completed.Time, "%s fetched %v, another record that names it", gotAgain.by, gotAgain.spot)
	}
	told.add(again.at, "%s did %s again", again.by, what)
	s.tellMishaps(&told, first.by, since, again.at)
	finding.Story = told.lines()
	return finding
}

// tellRedelivery says why a record came a second time.
func (s *sleuth) tellRedelivery(told *story, got, again sighting) {
	at := again.op.Completed.Time
	commit, committed := lastOf(s.offsets(history.OpCommitOffsets, got.spot, at), func(c sighting) bool { return c.by == got.by && c.committed > got.offset })
	if committed {
		s.tellCommit(told, commit)
	}
	if answer, ok := lastOf(s.offsets(history.OpFetchOffsets, got.spot, at), func(f sighting) bool {
		return f.by == again.by && f.op.Completed.Time > got.op.Completed.Time
	}); ok && answer.committed >= 0 {
		told.add(answer.op.Completed.Time, "%s was told that the group %s stands at offset %d of %v", answer.by, answer.group, answer.committed, got.partition)
	}
	if committed {
		told.add(at, "%s fetched %v again", again.by, again.spot)
	} else {
		told.add(at, "%s fetched %v again, which %s had not committed", again.by, again.spot, got.by)
	}
}

func (s *sleuth) explainOmission(e *Effect, t tally) workloads.Finding {
	what := e.describe(t.key)
	finding := workloads.Finding{Kind: NeverDone, Cause: workloads.CauseApplication, Witness: what + " was expected, and nobody did it."}
	var told story
	told.add(t.expectedAt, "%s was expected", what)
	spots := s.spotsOf(t.key)
	s.tellWrites(&told, spots...)
	deliveries := s.deliveries(spots)
	for _, got := range deliveries[max(0, len(deliveries)-toldMax):] {
		told.add(got.op.Completed.Time, "%s fetched %v", got.by, got.spot)
		commits := s.offsets(history.OpCommitOffsets, got.spot, sim.Never)
		if i := slices.IndexFunc(commits, func(c sighting) bool { return c.by == got.by && c.committed > got.offset }); i >= 0 {
			s.tellCommit(&told, commits[i])
			s.tellMishaps(&told, got.by, got.op.Completed.Time, commits[i].op.Invoked.Time+quietTime)
			finding.Advice = []string{adviseLateCommit}
		}
	}
	switch finding.Story = told.lines(); {
	case len(spots) == 0:
		finding.Cause = s.causeAmong(string(checker.LostWrite))
		finding.Story = append(finding.Story, "No committed record names it in its key or value.")
		if trims := s.history.Trims; len(trims) > 0 && finding.Cause == workloads.CauseApplication {
			last := trims[len(trims)-1]
			finding.Cause = workloads.CauseUnknown
			finding.Story = append(finding.Story, fmt.Sprintf("It may be among the deleted records, such as those of %v below offset %d.", last.Partition, last.StartOffset))
		}
	case len(deliveries) == 0:
		finding.Story = append(finding.Story, "No application ever fetched it.")
	}
	return finding
}

func (s *sleuth) tellWrites(told *story, spots ...spot) {
	for _, at := range spots[:min(len(spots), toldMax)] {
		if write, ok := s.writeOf(at); ok {
			told.add(write.op.Invoked.Time, "%s sent the record that became %v", write.by, at)
		}
	}
}

func (s *sleuth) tellCommit(told *story, commit sighting) {
	outcome := ""
	if commit.op.Transaction != history.NoTransaction {
		outcome = " in a transaction that " + map[history.Outcome]string{
			history.OK: "committed", history.Fail: "aborted", history.Info: "it never saw end",
		}[s.history.Ops[s.history.Transaction(commit.op.Transaction).Op].Outcome]
	} else if commit.op.Outcome != history.OK {
		outcome = ", which was refused or not answered"
	}
	told.add(commit.op.Invoked.Time, "%s committed offset %d of %v%s", commit.by, commit.committed, commit.partition, outcome)
}

// tellMishaps adds what befell an instance between two times or, if nothing did, the cluster.
func (s *sleuth) tellMishaps(told *story, name string, from, to time.Duration) {
	life := s.lives[slices.IndexFunc(s.lives, func(life Life) bool { return life.Name == name })]
	var direct, indirect story
	for _, strike := range s.Nemesis.Strikes() {
		switch {
		case strike.Skipped != "" || strike.Time > min(to, life.To) || strike.Until < from || strike.Fault.Kind == nemesis.ClockSkew:
		case slices.Contains(strike.Machines, life.Machine):
			direct.add(strike.Time, "came the fault %s", DescribeStrike(strike))
		default:
			indirect.add(strike.Time, "came the fault %s", DescribeStrike(strike))
		}
	}
	if len(direct) == 0 {
		direct = indirect
	}
	*told = append(*told, direct[:min(len(direct), toldMax)]...)
	if from <= life.To && life.To <= to {
		told.add(life.To, "%s %s", name, life.Fate)
	}
}

// DescribeStrike gives a fault as it struck, such as "crash on billing for 5s".
func DescribeStrike(strike nemesis.Strike) string {
	text := string(strike.Fault.Kind)
	if len(strike.Machines) > 0 {
		text += " on " + strings.Join(strike.Machines, ", ")
	}
	if span := (strike.Until - strike.Time).Round(time.Millisecond); span > 0 {
		text += " for " + span.String()
	}
	return text
}
