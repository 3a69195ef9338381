// Package balance shares jobs among Connect's workers. A job is a connector or one of its tasks.
package balance

import (
	"slices"
	"time"
)

// Share is what one worker gets from a rebalance.
type Share[Job comparable] struct {
	Jobs []Job // all that it is to run
	// Revoked says that it must give some up, and then join again so that others can take them.
	Revoked bool
}

// Eager deals all jobs out in turn. Every worker has stopped its own before.
func Eager[Job comparable](jobs []Job, workers int) []Share[Job] {
	shares := make([]Share[Job], workers)
	for i, job := range jobs {
		shares[i%workers].Jobs = append(shares[i%workers].Jobs, job)
	}
	return shares
}

// Incremental is a leader's memory under the cooperative protocol (KIP-415). A job
// moves in two rebalances, and that of a lost worker waits for a while for it to return.
type Incremental[Job comparable] struct {
	Delay time.Duration // scheduled.rebalance.max.delay.ms

	dealt []Job         // by the previous rebalance, and those held back since
	until time.Duration // when the lost jobs are dealt anew; zero if none wait
}

// Assign takes the jobs that exist and those that each worker runs. If wait is
// not zero, some jobs have no worker, and the workers are to join again after it.
func (b *Incremental[Job]) Assign(now time.Duration, jobs []Job, running [][]Job) (shares []Share[Job], wait time.Duration) {
	runners := map[Job]int{}
	for _, job := range slices.Concat(running...) {
		runners[job]++
	}
	shares = make([]Share[Job], len(running))
	for i, own := range running {
		shares[i].Jobs = slices.DeleteFunc(slices.Clone(own), func(job Job) bool { return runners[job] > 1 || !slices.Contains(jobs, job) })
		shares[i].Revoked = len(shares[i].Jobs) < len(own)
	}
	free := slices.DeleteFunc(slices.Clone(jobs), func(job Job) bool { return runners[job] > 0 })
	held := b.holdBack(now, free)
	for _, job := range free {
		if !slices.Contains(held, job) {
			least := &shares[extreme(shares, -1)]
			least.Jobs = append(least.Jobs, job)
		}
	}
	if len(held) == 0 {
		level(shares)
	} else {
		wait = b.until - now
	}
	b.dealt = held
	for _, share := range shares {
		b.dealt = append(b.dealt, share.Jobs...)
	}
	return shares, wait
}

// holdBack returns the free jobs whose worker is gone, as long as it may yet return.
func (b *Incremental[Job]) holdBack(now time.Duration, free []Job) []Job {
	lost := slices.DeleteFunc(slices.Clone(free), func(job Job) bool { return !slices.Contains(b.dealt, job) })
	if b.until == 0 {
		b.until = now + b.Delay
	}
	if len(lost) == 0 || now >= b.until {
		b.until = 0
		return nil
	}
	return lost
}

// level takes jobs from the busiest workers, until giving them to the idlest would even the load.
func level[Job comparable](shares []Share[Job]) {
	planned := slices.Clone(shares)
	for {
		from, to := extreme(planned, 1), extreme(planned, -1)
		count := len(planned[from].Jobs)
		if count-len(planned[to].Jobs) <= 1 {
			return
		}
		planned[to].Jobs = append(slices.Clip(planned[to].Jobs), planned[from].Jobs[count-1])
		planned[from].Jobs = planned[from].Jobs[:count-1]
		shares[from] = Share[Job]{Jobs: planned[from].Jobs, Revoked: true}
	}
}

// extreme finds the first share with the most jobs or, for a sign of -1, the fewest.
func extreme[Job comparable](shares []Share[Job], sign int) (best int) {
	for i, share := range shares {
		if sign*len(share.Jobs) > sign*len(shares[best].Jobs) {
			best = i
		}
	}
	return best
}
