package realcluster

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// The settings that prevent anomalies, as arguments of --set.
const (
	adviseAcksAll     = "producer.acks=all"
	adviseIdempotence = "producer.enable.idempotence=true"
	adviseCleanOnly   = "topic.unclean.leader.election.enable=false"
)

// inquiry finds causes from what clients can see. It names one only if the witness
// shows how the settings or the application let it happen. All else is unknown: without
// the brokers' events, a bug cannot be told from faults beyond Kafka's promise.
type inquiry struct {
	*Result
	elections []election
	read      map[history.RecordID]bool
}

// blame is the cause of one anomaly, and the sentence that gives the reason.
type blame struct {
	cause  workloads.Cause
	advice []string
	reason string
}

func newInquiry(result *Result, elections []election) *inquiry {
	q := &inquiry{Result: result, elections: elections, read: map[history.RecordID]bool{}}
	for _, read := range result.History.Reads {
		q.read[read.Record] = true
	}
	return q
}

// findings sums the anomalies up by kind and cause, those of unknown cause first. It also returns the first of each.
func (q *inquiry) findings(anomalies []checker.Anomaly) (findings []workloads.Finding, firsts []checker.Anomaly) {
	for _, known := range []bool{false, true} {
		for _, a := range anomalies {
			b := q.blame(a)
			if known == (b.cause == workloads.CauseUnknown) {
				continue
			}
			i := slices.IndexFunc(findings, func(f workloads.Finding) bool {
				return f.Kind == string(a.Kind) && f.Cause == b.cause && slices.Equal(f.Advice, b.advice)
			})
			if i < 0 {
				i, firsts = len(findings), append(firsts, a)
				findings = append(findings, workloads.Finding{
					Kind: string(a.Kind), Cause: b.cause, Witness: a.String(), Story: q.tell(a, b), Advice: b.advice,
					Allowed: slices.Contains(q.Scenario.Allow, string(a.Kind)),
				})
			}
			findings[i].Count += a.Count
		}
	}
	return findings, firsts
}

func (q *inquiry) blame(a checker.Anomaly) blame {
	producer := q.Scenario.Producer
	retries := !producer.Idempotence && producer.Retries > 0
	switch {
	case isLoss(a.Kind):
		return q.blameLoss(a)
	case a.Kind == checker.Duplicate && retries:
		return q.blameRetry("Without idempotence, a broker cannot tell a retry from a new record.")
	case a.Kind == checker.NonmonotonicSend && retries && producer.InFlightMax > 1:
		return q.blameRetry("Without idempotence, a later request in flight can overtake a retry.")
	case a.Kind == checker.AbortedRead && a.Witness[0].Isolation == history.ReadUncommitted && a.Witness[1].Transaction.Number != history.NoTransaction:
		return blame{workloads.CauseSettings, []string{"consumer.isolation.level=read_committed"}, "Under read_uncommitted, a consumer is given the records of aborted transactions."}
	case a.Kind == checker.NeverProcessed && q.skippedAfterAbort(a):
		return blame{workloads.CauseApplication, []string{"workload.rewind=true"}, "The transaction that had taken the record aborted, and its consumer read on without seeking back."}
	}
	return blame{cause: workloads.CauseUnknown}
}

func isLoss(kind checker.Kind) bool {
	return slices.Contains([]checker.Kind{checker.LostWrite, checker.VanishedRead, checker.InconsistentOffsets, checker.MisplacedRecord, checker.EndOffsetRegression}, kind)
}

func (q *inquiry) blameLoss(a checker.Anomaly) blame {
	gone := a.Witness[0]
	sent, elections := gone.Function == history.OpSend, q.electionsSince(a.Partition, began(a)-q.Scenario.Producer.RequestTimeout)
	switch {
	case sent && gone.Acks == history.AcksNone && !q.read[gone.Record]:
		return blame{workloads.CauseSettings, []string{adviseAcksAll}, "With acks=0 the producer asked for no answer, and no consumer ever read the record."}
	case sent && gone.Acks == history.AcksLeader && !q.read[gone.Record] && len(elections) > 0:
		return blame{workloads.CauseSettings, []string{adviseAcksAll}, "With acks=1 the old leader had acknowledged alone. No consumer ever read the record, so nothing shows that another replica had it."}
	case q.setting(a.Partition, "unclean.leader.election.enable") == "true" && slices.ContainsFunc(q.electionsSince(a.Partition, began(a)), election.looksUnclean):
		return blame{workloads.CauseSettings, []string{adviseCleanOnly}, "The topic allows unclean elections, and a broker took over that had last been seen outside the ISR."}
	}
	return blame{cause: workloads.CauseUnknown}
}

func (q *inquiry) blameRetry(reason string) blame {
	b := blame{workloads.CauseSettings, []string{adviseIdempotence}, reason}
	if q.Scenario.Producer.Acks != config.AcksAll {
		b.advice = append(b.advice, adviseAcksAll)
	}
	return b
}

// skippedAfterAbort reports whether an application that does not rewind made an output of the record in a transaction that aborted.
func (q *inquiry) skippedAfterAbort(a checker.Anomaly) bool {
	h := q.History
	for i := 0; i < len(h.Sends) && !q.Scenario.Workload.Rewind; i++ {
		if id := h.Ops[h.Sends[i].Op].Transaction; id != history.NoTransaction && h.Content(history.RecordID(i+1)).Input == a.Witness[0].Record {
			return h.Ops[h.Transaction(id).Op].Outcome == history.Fail
		}
	}
	return false
}

// began is when the earliest operation of the witness was invoked.
func began(a checker.Anomaly) time.Duration {
	at := a.Time
	for _, e := range a.Witness {
		at = min(at, e.Invoked)
	}
	return at
}

func (q *inquiry) electionsSince(partition event.Partition, since time.Duration) (elections []election) {
	for _, e := range q.elections {
		if e.partition == partition && e.seen >= since {
			elections = append(elections, e)
		}
	}
	return elections
}

func (e election) looksUnclean() bool {
	return e.after.Leader != noLeader && len(e.before.ISR) > 0 && !slices.Contains(e.before.ISR, e.after.Leader)
}

// setting returns a safety setting of the partition's topic, or nothing if it is not known.
func (q *inquiry) setting(partition event.Partition, name string) string {
	i := slices.IndexFunc(q.Scenario.Safety, func(s scenario.Setting) bool {
		return s.Name == name && (s.Topics == nil || slices.Contains(s.Topics, partition.Topic))
	})
	if i < 0 {
		return ""
	}
	return q.Scenario.Safety[i].Value
}
