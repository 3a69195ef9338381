package realcluster

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/live/realcluster/internal/clients"
)

// actionTimeMax bounds a strike, and a heal.
const actionTimeMax = 5 * time.Minute

// Fault is something that the user does to the cluster.
type Fault struct {
	// Name is its kind in the history, such as "kill".
	Name   string
	Strike Action
	// Heal gets the aim of the strike, even if that failed. It is nil if the fault ends by itself.
	Heal Action
}

// Action strikes or heals. It is free to ignore the aim.
type Action func(context.Context, Aim) error

// Aim is one of the run's partitions and its brokers, just before a strike.
type Aim struct {
	Round     int // of the faults, counted from 1
	Partition event.Partition
	Leader    int32
	Host      string // as the leader advertises it
	Port      int32
	Followers []int32
}

// playFaults returns at the end, with nothing left to heal. It never strikes a cluster that has not recovered.
func (r *run) playFaults(ctx context.Context, end time.Duration) error {
	random := sim.NewRand(r.Seed, "aims")
	for round := 1; len(r.Faults) > 0 && r.rig.Elapsed()+r.FaultGap < end; round++ {
		if !clients.Sleep(ctx, r.FaultGap) || !r.watcher.awaitWhole(end) {
			break
		}
		aim := r.watcher.aimAt(sim.Pick(random, r.watcher.partitions))
		aim.Round = round
		endDoubt := r.rig.DoubtCoordinators()
		if err := r.playFault(ctx, r.Faults[(round-1)%len(r.Faults)], aim, end); err != nil {
			return err
		}
		if !r.watcher.awaitWhole(max(end, r.rig.Elapsed()+min(r.Patience, startTimeMax))) {
			if ctx.Err() == nil {
				r.warn("Long after the last fault, a broker did not answer or a replica was not in sync.")
			}
			break
		}
		endDoubt()
	}
	clients.Sleep(ctx, end-r.rig.Elapsed())
	return nil
}

func (r *run) playFault(ctx context.Context, fault Fault, aim Aim, end time.Duration) (failure error) {
	record := history.Fault{Kind: fault.Name, Target: fmt.Sprintf("broker %d, the leader of %v", aim.Leader, aim.Partition), Start: r.rig.Elapsed()}
	defer func() { r.result.Faults = append(r.result.Faults, record) }()
	r.log("fault %d: %s, aimed at %s", aim.Round, fault.Name, record.Target)
	if err := act(ctx, fault.Strike, aim); err != nil {
		failure = fmt.Errorf("the fault %s failed: %w", fault.Name, err)
	} else if fault.Heal != nil {
		clients.Sleep(ctx, min(r.FaultFor, end-r.rig.Elapsed()))
	}
	if fault.Heal != nil {
		r.log("healing %s", fault.Name)
		if err := act(context.WithoutCancel(ctx), fault.Heal, aim); err != nil {
			record.End = history.Never
			r.warn("The fault %s, aimed at %s, may still hold: %v", fault.Name, record.Target, err)
			return cmp.Or(failure, fmt.Errorf("the fault %s could not be healed", fault.Name))
		}
	}
	record.End = r.rig.Elapsed()
	return failure
}

func act(ctx context.Context, action Action, aim Aim) error {
	ctx, cancel := context.WithTimeout(ctx, actionTimeMax)
	defer cancel()
	return action(ctx, aim)
}
