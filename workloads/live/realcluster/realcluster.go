// Package realcluster runs a scenario's clients through franz-go against a real
// Kafka-compatible cluster, and has the checkers judge what they saw.
//
// It makes its own topics and groups, under names that nobody else has, and removes them.
package realcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/live/realcluster/internal/clients"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// The values that apply unless Options has others.
const (
	DefaultPrefix   = "kafsim"
	DefaultFaultFor = 10 * time.Second
	DefaultFaultGap = 5 * time.Second
)

// startTimeMax bounds each step before the faults, in which a healthy cluster needs seconds.
const startTimeMax = time.Minute

// Options describe a run.
type Options struct {
	// Scenario gives the topics, the clients and their settings. The brokers' settings are the cluster's own.
	Scenario *scenario.Scenario
	// Seed draws the records, the group protocol and whom the faults aim at. It makes nothing repeatable.
	Seed uint64
	// Bootstrap is a list of HOST:PORT with commas.
	Bootstrap string
	// Connection holds a Java client's settings for security and timeouts. It may be nil.
	Connection map[string]string
	// Prefix starts the name of every topic, group and transactional id.
	Prefix string

	// Faults strike in turn. Each lasts FaultFor, and comes FaultGap after the cluster has recovered.
	Faults             []Fault
	FaultFor, FaultGap time.Duration
	// Patience bounds settling, and again the final read. Unless set, it outlasts the clients' timeouts.
	Patience time.Duration

	// Log, if set, is told of each step, and Warn of each warning as it arises.
	Log, Warn func(line string)
}

// Result is what a run showed.
type Result struct {
	// ID tells the run from all others. It is part of every name that it used.
	ID string
	// Scenario is the one that ran: its topics' names, replicas and safety settings are those on the cluster.
	Scenario *scenario.Scenario
	Seed     uint64
	// Cluster is the bootstrap servers, and Brokers how many were up at the start.
	Cluster string
	Brokers int
	// Findings, Inconclusive and Records are as in workloads.Result.
	Findings     []workloads.Finding
	Inconclusive string
	Records      workloads.Records
	Interrupted  bool

	History *history.History
	// Anomalies holds the first of each finding.
	Anomalies []checker.Anomaly
	Faults    []history.Fault
	// Warnings tell what was not as the scenario says, and what the run could not undo.
	Warnings []string
	// LeftBehind names the topics and groups that could not be removed.
	LeftBehind []string
}

// Failed reports whether the run showed an anomaly that the scenario does not allow.
func (r *Result) Failed() bool { return (&workloads.Result{Findings: r.Findings}).Failed() }

// run is one run in progress.
type run struct {
	Options
	result  Result
	setup   clients.Setup
	admin   *admin
	rig     *clients.Rig
	watcher *watcher
}

// Run returns an error if the run cannot begin. Cancelling ends it early, with
// what is known by then. Either way it first heals its fault and removes what it made.
func Run(ctx context.Context, options Options) (result *Result, err error) {
	r, err := plan(options)
	if err != nil {
		return nil, err
	}
	if r.admin, err = dial(r.setup.Connection); err != nil {
		return nil, err
	}
	defer r.admin.Close()
	if r.result.Brokers, err = r.admin.countBrokers(ctx); err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", r.Bootstrap, err)
	}
	if err := r.fitReplicas(); err != nil {
		return nil, err
	}
	defer func() {
		if left := r.removeAll(context.WithoutCancel(ctx)); left != nil && err != nil {
			err = errors.Join(err, left)
		} else if left != nil {
			r.warn("%v", left)
		}
	}()
	if err := r.createTopics(ctx); err != nil {
		return nil, err
	}
	r.judge(r.play(ctx))
	return &r.result, nil
}

// play leads the clients through all phases, and returns why it could not.
func (r *run) play(ctx context.Context) (obstacle error) {
	r.rig = clients.New(ctx, r.setup)
	r.watcher = startWatcher(ctx, r.admin, r.rig.Journal, r.setup.Scenario)
	defer func() {
		r.watcher.stop()
		r.result.History = r.rig.Close()
		if r.result.Interrupted = ctx.Err() != nil; r.result.Interrupted {
			obstacle = errors.New("it was interrupted")
		}
	}()
	if !r.watcher.awaitWhole(r.rig.Elapsed() + min(r.Patience, startTimeMax)) {
		return errors.New("the new topics did not get all their replicas in sync, or a broker that holds one does not answer at its advertised address")
	}
	if err := r.rig.Prepare(r.rig.Elapsed() + min(r.Patience, startTimeMax)); err != nil {
		return err
	}
	duration := r.Scenario.Workload.Duration
	end := r.rig.Elapsed() + duration
	r.log("the traffic runs for %v", duration)
	r.rig.Offer(end)
	if err := r.playFaults(ctx, end); err != nil || ctx.Err() != nil {
		return err
	}

	deadline := r.rig.Elapsed() + r.Patience
	r.log("settling, for up to %v", r.Patience)
	r.rig.Record(func(recorder *history.Recorder) { recorder.Heal(deadline) })
	r.rig.Settle(deadline)
	if ctx.Err() == nil {
		r.log("the final read")
		r.rig.ReadAll(r.rig.Elapsed() + r.Patience)
	}
	return nil
}

func (r *run) judge(obstacle error) {
	verdict, result := checker.Check(r.result.History), &r.result
	counts := verdict.Counts
	result.Records = workloads.Records{Acked: counts.SendsOK, Failed: counts.SendsFail, Unknown: counts.SendsInfo, Read: counts.RecordsRead}
	result.Inconclusive = verdict.Inconclusive
	if obstacle != nil {
		// What is only missing might have come yet.
		verdict.Anomalies = slices.DeleteFunc(verdict.Anomalies, func(a checker.Anomaly) bool {
			return a.Kind == checker.Unseen || a.Kind == checker.NeverProcessed
		})
		result.Inconclusive = obstacle.Error()
	}
	if len(r.Faults) > 0 && len(result.Faults) == 0 {
		result.Inconclusive = cmp.Or(result.Inconclusive, "no fault struck, since the cluster was never whole")
	}
	result.Findings, result.Anomalies = newInquiry(result, r.watcher.elections).findings(verdict.Anomalies)
}

func (r *run) log(format string, arguments ...any) {
	if r.Log != nil {
		r.Log(fmt.Sprintf(format, arguments...))
	}
}

func (r *run) warn(format string, arguments ...any) {
	warning := fmt.Sprintf(format, arguments...)
	if r.result.Warnings = append(r.result.Warnings, warning); r.Warn != nil {
		r.Warn(warning)
	}
}
