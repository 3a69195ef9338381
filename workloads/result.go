package workloads

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/workloads/nemesis"
)

// Result is what one run showed. It is small, so that a sweep can keep many.
type Result struct {
	// Findings are the anomalies, one per kind and cause, the gravest first.
	Findings []Finding
	// Inconclusive says why the run gives no verdict, if it does not: it proved
	// nothing, or kafsim itself broke.
	Inconclusive string
	// Stack is where kafsim panicked or failed an assertion, if it did.
	Stack string

	Trace     uint64        // the trace hash
	Simulated time.Duration // all three phases
	Records   Records
	Copies    Copies           // zero without connectors or mirrors
	Faults    []nemesis.Strike // in the order they came due, skipped ones too
	Marks     map[Mark]int     // how often each rare situation arose
}

// Records counts the sends of a run by outcome, and the records that were read.
type Records struct {
	Acked, Failed, Unknown, Read int
}

// Finding is all anomalies of one kind and one cause in a run.
type Finding struct {
	Kind  string `json:"kind"`  // such as "lost-write"
	Count int    `json:"count"` // of records, or else of occurrences
	Cause Cause  `json:"cause"`
	// Witness describes the first occurrence in a sentence.
	Witness string `json:"witness"`
	// Story is how that came about, in a few sentences drawn from the run's events.
	Story []string `json:"story,omitempty"`
	// Advice is what prevents it, as SCOPE.KEY=VALUE arguments of --set.
	Advice []string `json:"advice,omitempty"`
	// Ticket names the flaw, if the cause is Kafka's own.
	Ticket string `json:"ticket,omitempty"`
	// Allowed is set if the scenario allows the kind. It never allows a CauseBug.
	Allowed bool `json:"allowed,omitempty"`
}

// Cause says who is to blame for an anomaly.
type Cause string

// The causes, the gravest first.
const (
	CauseBug         Cause = "bug"         // Kafka's contract was broken
	CauseKafka       Cause = "kafka"       // a known flaw that Kafka really has
	CauseSettings    Cause = "settings"    // Kafka allows it under these settings
	CauseApplication Cause = "application" // the client program's own pattern
	CauseFaults      Cause = "faults"      // the faults went beyond Kafka's promise
)

// Failed reports whether the run showed an anomaly that the scenario does not allow.
func (r *Result) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return !f.Allowed })
}
