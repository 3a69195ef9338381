package workloads

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/internal/program"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Recording is a run with all that happened in it. Steps count the simulator's events.
type Recording struct {
	Scenario *scenario.Scenario
	Seed     uint64
	Schedule nemesis.Schedule
	Result

	History   *history.History
	Events    []Event
	Anomalies []checker.Anomaly
	// Examples has, for each of the findings, the anomaly that its witness
	// describes. That is zero if the finding does not come from a checker.
	Examples []checker.Anomaly
	// FaultSteps has, for each of the faults, the steps at which it came due and ended.
	FaultSteps [][2]uint64
	// Abroad has the History and the Events of each further site, whose machines' names have a Prefix.
	Abroad []*Recording
	Prefix string

	instantSteps []uint64 // by the Order of an instant
	clients      []string
}

// Event is what a node did in some step.
type Event struct {
	Step uint64
	event.Entry
}

// Packet is what the network carried in some step.
type Packet struct {
	Step uint64
	Time time.Duration
	netsim.Packet
}

// Record does what Run does, with the same result and trace hash, and keeps everything but the packets.
func Record(s *scenario.Scenario, seed uint64, schedule nemesis.Schedule) *Recording {
	r := &Recording{Scenario: s, Seed: seed, Schedule: schedule, History: &history.History{}, clients: s.Stage().Clients}
	var watched *trial
	r.Result = run(s, seed, schedule, func(t *trial) {
		watched = t
		t.chronicle.copyTo = r.keeper(t)
		for i, site := range s.Stage().Sites {
			abroad := &Recording{Prefix: site.Prefix(), clients: r.clients}
			t.abroad[i].chronicle.copyTo, r.Abroad = abroad.keeper(t), append(r.Abroad, abroad)
		}
		t.afterStep = func() { r.noteStep(t) }
	})
	r.Examples = make([]checker.Anomaly, len(r.Findings))
	if watched == nil {
		return r
	}
	r.noteStep(watched) // a panic may have cut the last one short
	r.History = watched.recorder.Finish()
	for i, abroad := range r.Abroad {
		abroad.History = watched.abroad[i].recorder.Finish()
	}
	r.Anomalies = watched.chronicle.anomalies
	for i, finding := range r.Findings {
		if at := slices.IndexFunc(r.Anomalies, func(a checker.Anomaly) bool {
			return string(a.Kind) == finding.Kind && a.String() == finding.Witness
		}); at >= 0 {
			r.Examples[i] = r.Anomalies[at]
		}
	}
	return r
}

func (r *Recording) keeper(t *trial) func(event.Entry) {
	return func(entry event.Entry) { r.Events = append(r.Events, Event{t.world.Steps(), entry}) }
}

func (r *Recording) noteInstants(site *trial) {
	for int64(len(r.instantSteps)) <= site.recorder.Instants() {
		r.instantSteps = append(r.instantSteps, site.world.Steps())
	}
}

func (r *Recording) noteStep(t *trial) {
	step := t.world.Steps()
	r.noteInstants(t)
	for i, abroad := range r.Abroad {
		abroad.noteInstants(t.abroad[i])
	}
	for i, strike := range t.nemesis.Strikes() {
		if i == len(r.FaultSteps) {
			r.FaultSteps = append(r.FaultSteps, [2]uint64{step})
		}
		if r.FaultSteps[i][1] == 0 && strike.Until <= t.world.Now() {
			r.FaultSteps[i][1] = step
		}
	}
}

// StepAt returns the step in which an instant of the history lies.
func (r *Recording) StepAt(instant history.Instant) uint64 { return r.instantSteps[instant.Order] }

// MachineOf returns the machine on which the history's client of that name ran.
func (r *Recording) MachineOf(client string) string {
	instance, _, _ := strings.Cut(client, "/")
	if machine, _, _ := strings.Cut(instance, "#"); slices.Contains(r.clients, strings.TrimPrefix(machine, r.Prefix)) {
		return machine
	}
	return r.Prefix + "operator"
}

// Tap does the run once more, to show its packets. They can be gigabytes, so no recording keeps them.
func (r *Recording) Tap(observe func(Packet)) {
	run(r.Scenario, r.Seed, r.Schedule, func(t *trial) {
		t.network.Tap(func(p netsim.Packet) { observe(Packet{t.world.Steps(), t.world.Now(), p}) })
	})
}

// Identifier recognises the history's records in Kafka's record batches. The zero value is ready.
type Identifier struct{ codecs record.Codecs }

// Records yields the offset and identity of each record in the batches, up to any damage.
func (i *Identifier) Records(batches []byte) iter.Seq2[int64, history.RecordID] {
	return func(yield func(int64, history.RecordID) bool) {
		for batch, err := range record.Batches(batches) {
			if err != nil {
				return
			}
			for records := i.codecs.Records(batch); records.Next(); {
				if !yield(records.Record.Offset, program.Identify(records.Record)) {
					return
				}
			}
		}
	}
}
