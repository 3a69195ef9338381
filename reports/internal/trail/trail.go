// Package trail follows a few records through a recorded run: the messages that
// carried them, what the replicas did with them, and what went on around them.
package trail

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/workloads"
)

// Tone says what a step means for the reader.
type Tone string

// The tones.
const (
	Plain      Tone = "plain"
	Background Tone = "background" // the cluster's doing, rather than the record's
	Fault      Tone = "fault"
	Grave      Tone = "grave" // where it goes wrong
)

// Controller stands in place of a machine for a decision of the metadata quorum.
const Controller = "controller"

// Step is a message from Machine to To, or else something that Machine did.
type Step struct {
	Time    time.Duration
	Machine string // empty for a fault
	To      string
	Text    string
	Aside   string // such as that a message was slow
	Tone    Tone
	Lost    bool // the message never arrived

	minor bool // it is among the first to be left out
}

// Trail is the story of some records, or of an anomaly.
type Trail struct {
	Records []history.RecordID
	Steps   []Step // in the order of time
	Omitted int    // steps that were left out of a long trail
	Logs    *Logs  // nil unless a replica lost an offset of the story
}

const (
	recordsMax = 3
	// leadTime is how far back the story of an anomaly without a record begins.
	leadTime = 2 * time.Second
)

// follower gathers one trail.
type follower struct {
	*workloads.Recording
	Trail
	anomaly   checker.Anomaly // without a kind in the trail of a record
	machineOf func(client string) string

	partition    event.Partition // where the story is set
	placements   []placement
	transactions []history.TransactionID // that have been told of
	// span is when the background matters, and busy when the faults of each client's machine do.
	span span
	busy map[string]span
}

// span is a stretch of time, with both its ends. The zero value is empty.
type span struct {
	from, to time.Duration
	isSet    bool
}

func (s span) with(at time.Duration) span {
	switch {
	case at == history.Never:
		return s
	case !s.isSet:
		return span{at, at, true}
	}
	return span{min(s.from, at), max(s.to, at), true}
}

func (s span) overlaps(from, to time.Duration) bool { return s.isSet && from <= s.to && to >= s.from }

// placement is an offset that a leader gave to a record.
type placement struct {
	slot
	record history.RecordID
	time   time.Duration
	leader int32
}

// slot identifies what a log holds at an offset, since an epoch has one leader.
type slot struct {
	partition event.Partition
	offset    int64
	epoch     int32
}

// OfRecord follows a record, which must have been sent.
func OfRecord(r *workloads.Recording, record history.RecordID) *Trail {
	f := newFollower(r, checker.Anomaly{Offset: history.NoOffset})
	f.Records = []history.RecordID{r.History.Identity(record)}
	return follow(r, f)[0]
}

// OfAnomalies follows the records and operations in the witness of each anomaly.
func OfAnomalies(r *workloads.Recording, anomalies ...checker.Anomaly) []*Trail {
	followers := make([]*follower, len(anomalies))
	for i, anomaly := range anomalies {
		followers[i] = newFollower(r, anomaly)
	}
	return follow(r, followers...)
}

// OfHistory tells of an anomaly only what the clients saw, and the faults.
func OfHistory(h *history.History, faults []history.Fault, anomaly checker.Anomaly) *Trail {
	f := newFollower(&workloads.Recording{History: h}, anomaly)
	f.machineOf = func(client string) string { return cmp.Or(client, "workload") }
	f.addSends()
	f.addReads()
	f.addWitness()
	if anomaly.Kind == checker.LostWrite || anomaly.Kind == checker.Unseen {
		f.cover("", h.End) // no client can tell when it went
	}
	var background []Step
	for _, fault := range faults {
		if f.span.overlaps(fault.Start, fault.End) {
			background = append(background, Step{Time: fault.Start, Text: journal.BareFault(fault), Tone: Fault})
		}
	}
	return f.finish(background)
}

func newFollower(r *workloads.Recording, anomaly checker.Anomaly) *follower {
	f := &follower{Recording: r, anomaly: anomaly, machineOf: r.MachineOf, partition: anomaly.Partition, busy: map[string]span{}}
	for _, evidence := range anomaly.Witness {
		if record := r.History.Identity(evidence.Record); r.History.Send(record) != nil && !f.follows(record) && len(f.Records) < recordsMax {
			f.Records = append(f.Records, record)
		}
	}
	return f
}

func follow(r *workloads.Recording, followers ...*follower) []*Trail {
	if len(followers) == 0 {
		return nil
	}
	wire, ends := listen(r, followers), &endings{events: r.Events}
	trails := make([]*Trail, len(followers))
	for i, f := range followers {
		f.addSends()
		stored := f.addReplicas(wire, ends)
		f.addReads()
		f.addWitness()
		f.addMessages(wire.hops[i], stored)
		f.Logs = f.divergence(wire, ends.of(f.partition))
		trails[i] = f.finish(f.background())
	}
	return trails
}

func (f *follower) follows(record history.RecordID) bool { return slices.Contains(f.Records, record) }

// isOfRecord tells a record's whole life from an anomaly, to which much of that life is beside the point.
func (f *follower) isOfRecord() bool { return f.anomaly.Kind == "" }

// matters reports whether all that a client's machine does with the records belongs to the trail.
func (f *follower) matters(machine string) bool {
	return f.isOfRecord() || slices.ContainsFunc(f.anomaly.Witness, func(e checker.Evidence) bool { return f.machineOf(e.Process) == machine })
}

func (f *follower) note(at time.Duration, machine string, tone Tone, text string) {
	f.Steps = append(f.Steps, Step{Time: at, Machine: machine, Text: text, Tone: tone})
}

// cover widens the time whose background is told, to times at which a machine had a part in the story.
func (f *follower) cover(machine string, times ...time.Duration) {
	for _, at := range times {
		f.span, f.busy[machine] = f.span.with(at), f.busy[machine].with(at)
	}
}
