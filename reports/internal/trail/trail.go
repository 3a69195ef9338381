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
	Tone    Tone
	// Delay is how long a message took, or history.Never if it did not arrive.
	Delay time.Duration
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
	// stepsMax bounds a trail's messages, since a producer may retry for minutes, and likewise its background.
	stepsMax = 24
	// leadTime is how far back the story of an anomaly without a record begins.
	leadTime = 2 * time.Second
)

// follower gathers one trail.
type follower struct {
	*workloads.Recording
	Trail
	anomaly checker.Anomaly

	partition  event.Partition // where the story is set
	placements []placement
	from, to   time.Duration // between which the background matters
}

// placement is an offset that a leader gave to a record.
type placement struct {
	slot
	record history.RecordID
	time   time.Duration
}

// slot identifies what a log holds at an offset, since an epoch has one leader.
type slot struct {
	partition event.Partition
	offset    int64
	epoch     int32
}

// OfRecord follows a record, which must have been sent.
func OfRecord(r *workloads.Recording, record history.RecordID) *Trail {
	f := &follower{Recording: r, Trail: Trail{Records: []history.RecordID{r.History.Identity(record)}}}
	f.anomaly.Offset = history.NoOffset
	return follow(r, f)[0]
}

// OfAnomalies follows the records and operations in the witness of each anomaly.
func OfAnomalies(r *workloads.Recording, anomalies ...checker.Anomaly) []*Trail {
	followers := make([]*follower, len(anomalies))
	for i, anomaly := range anomalies {
		f := &follower{Recording: r, anomaly: anomaly, partition: anomaly.Partition}
		for _, evidence := range anomaly.Witness {
			if record := r.History.Identity(evidence.Record); r.History.Send(record) != nil && !f.follows(record) && len(f.Records) < recordsMax {
				f.Records = append(f.Records, record)
			}
		}
		followers[i] = f
	}
	return follow(r, followers...)
}

func follow(r *workloads.Recording, followers ...*follower) []*Trail {
	if len(followers) == 0 {
		return nil
	}
	wire := listen(r, followers)
	trails := make([]*Trail, len(followers))
	for i, f := range followers {
		f.from = history.Never
		f.addSends()
		f.addReplicas(wire)
		f.addMessages(wire.hops[i])
		f.addReads()
		f.addWitness()
		f.addBackground()
		slices.SortStableFunc(f.Steps, func(a, b Step) int { return cmp.Compare(a.Time, b.Time) })
		f.Logs = f.divergence(wire)
		trails[i] = &f.Trail
	}
	return trails
}

func (f *follower) follows(record history.RecordID) bool { return slices.Contains(f.Records, record) }

func (f *follower) note(at time.Duration, machine string, tone Tone, text string) {
	f.Steps = append(f.Steps, Step{Time: at, Machine: machine, Text: text, Tone: tone})
}

// cover widens the time whose background is told.
func (f *follower) cover(at time.Duration) {
	if at != history.Never {
		f.from, f.to = min(f.from, at), max(f.to, at)
	}
}

func (f *follower) addBackground() {
	if f.from == history.Never {
		f.from, f.to = max(0, f.anomaly.Time-leadTime), f.anomaly.Time
	}
	var background []Step
	var state *workloads.Event // of the partition, when the story begins
	for i, e := range f.Events {
		if changed, ok := e.Event.(event.PartitionChanged); ok && changed.Partition == f.partition && e.Time < f.from {
			state = &f.Events[i]
		}
		if machine, tone := f.concern(e); machine != "" && f.from <= e.Time && e.Time <= f.to {
			background = append(background, Step{Time: e.Time, Machine: machine, Text: journal.Event(e.Event), Tone: tone})
		}
	}
	background = shorten(background, &f.Omitted)
	if state != nil {
		f.note(state.Time, Controller, Background, journal.Event(state.Event))
	}
	// A fault comes before what it causes in the same instant.
	var faults []Step
	for _, strike := range f.Faults {
		if strike.Skipped == "" && strike.Time <= f.to && strike.Until >= f.from {
			faults = append(faults, Step{Time: strike.Time, Text: journal.Fault(strike), Tone: Fault})
		}
	}
	f.Steps = slices.Concat(faults, f.Steps, background)
}

// concern returns the machine to tell an event of, if it belongs to the background.
func (f *follower) concern(e workloads.Event) (machine string, tone Tone) {
	concerns := false
	switch e := e.Event.(type) {
	case event.PartitionChanged:
		if e.Partition != f.partition {
			return "", ""
		}
		if e.Election == event.UncleanElection || e.Election == event.LastKnownElection {
			return Controller, Grave
		}
		return Controller, Background
	case event.NodeStarted, event.NodeStopped:
		concerns = true
	case event.BecameLeader:
		concerns = e.Partition == f.partition
	case event.GroupRebalanced:
		concerns = e.Group == f.anomaly.Group
	case event.MemberExpired:
		concerns = e.Group == f.anomaly.Group
	}
	if !concerns {
		return "", ""
	}
	return journal.Node(e.Node), Background
}

// shorten keeps the start and the end of a long list, and counts the rest.
func shorten[T any](list []T, omitted *int) []T {
	extra := max(0, len(list)-stepsMax)
	if extra == 0 {
		return list
	}
	*omitted += extra
	return slices.Delete(list, stepsMax/3, stepsMax/3+extra)
}
