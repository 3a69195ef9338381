package campaign

import (
	"context"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/kafsim/kafsim/workloads/internal/parallel"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Plan says which seeds of a scenario to run.
type Plan struct {
	Scenario *scenario.Scenario
	First    uint64
	// Count is how many seeds to run. Zero is no limit, and needs a Budget.
	Count uint64
	// Budget is the wall time after which no further seed starts. Zero is no limit.
	Budget time.Duration
	// KeepGoing goes on past the lowest failing seed.
	KeepGoing bool
	// Shrink has the first failure made smaller.
	Shrink bool
	// Out is the directory for cases.
	Out string
	// Shard is the part of the seeds to run.
	Shard Shard
	// Arguments are those of a command that runs the same scenario, for reports to repeat.
	Arguments []string
}

// Seed is the n-th that the plan runs, from 0.
func (p Plan) Seed(n uint64) uint64 { return p.First + p.Shard.Piece(n) }

// Directory is where the files of a seed go.
func (p Plan) Directory(seed uint64) string {
	return filepath.Join(p.Out, fmt.Sprintf("%s-%d", fileName(p.Scenario.Name), seed))
}

// Sweep is what came of a plan. Its runs are those of the plan's first seeds.
type Sweep struct {
	Plan Plan
	Summary
	// Stragglers counts the runs that lie beyond those seeds, which only Merge adds.
	Stragglers int
	// Shrunk is set if the first failure was shrunk. Its Outcome is then the first of Failures.
	Shrunk *Shrunk
	// Unrepeatable is set if a seed that was run twice gave two traces.
	Unrepeatable bool
	// SaveError is why the first case that could not be written was not.
	SaveError error
	// Report is the page to read first. Whoever writes reports sets it.
	Report string
}

// Sweep carries out a plan. It saves a case for each run that fails or panics.
// If ctx is cancelled, it returns what is known by then.
func (r Runner) Sweep(ctx context.Context, plan Plan) *Sweep {
	return r.addUp(ctx, plan, r.trials(ctx, plan, 0))
}

// trials runs the plan's seeds, but for the first few that are done.
func (r Runner) trials(ctx context.Context, plan Plan, done uint64) iter.Seq[trial] {
	start := time.Now()
	more := func(index uint64) bool {
		spent, piece := plan.Budget > 0 && index > 0 && time.Since(start) >= plan.Budget, plan.Shard.Piece(done+index)
		return !spent && (plan.Count == 0 || piece < plan.Count) && piece <= math.MaxUint64-plan.First
	}
	return parallel.InOrder(ctx, r.Jobs, more, func(index uint64) trial { return r.tryAndRepeat(plan.Scenario, plan.Seed(done+index)) })
}

func (r Runner) addUp(ctx context.Context, plan Plan, trials iter.Seq[trial]) *Sweep {
	sweep := &Sweep{Plan: plan, Summary: newSummary()}
	var first *trial // that failed
	for t := range trials {
		casePath := ""
		if t.Failed() || t.Stack != "" || t.unrepeatable {
			casePath = sweep.save(newCase(t, r.Version))
		}
		sweep.add(t, casePath)
		sweep.Unrepeatable = sweep.Unrepeatable || t.unrepeatable
		r.report(&sweep.Summary)
		if t.Failed() && first == nil {
			if first = &t; !plan.KeepGoing {
				break
			}
		}
	}
	sweep.Interrupted = ctx.Err() != nil && (first == nil || plan.KeepGoing) && (plan.Count == 0 || uint64(sweep.Runs) < plan.Shard.Share(plan.Count))
	if first != nil && plan.Shrink && sweep.Failures[0].Case != "" {
		r.shrinkFirst(ctx, sweep, *first)
	}
	return sweep
}

func (r Runner) shrinkFirst(ctx context.Context, sweep *Sweep, first trial) {
	if noted := first.Trace; first.recalled {
		if first = r.try(first.scenario, first.seed, first.schedule); first.Trace != noted {
			sweep.SaveError = fmt.Errorf("seed %d is not shrunk: another build of kafsim ran it, and got the trace %016x and not %016x", first.seed, noted, first.Trace)
			return
		}
	}
	shrunk := r.shrink(ctx, first, first.shrinkBudget(), sweep.Failures[0].Case)
	if sweep.save(shrunk.Case) != "" {
		sweep.Shrunk, sweep.Failures[0] = shrunk, shrunk.Outcome
	}
}

// repeatEvery is one in how many seeds a sweep runs twice.
const repeatEvery = 20

func (r Runner) tryAndRepeat(s *scenario.Scenario, seed uint64) trial {
	t := r.trySeed(s, seed)
	if seed%repeatEvery != 0 {
		return t
	}
	if again := r.trySeed(s, seed); again.Trace != t.Trace {
		t.unrepeatable, t.Findings = true, nil
		t.Inconclusive = fmt.Sprintf("kafsim is not deterministic: the seed gave the trace %016x, and then %016x", t.Trace, again.Trace)
	}
	return t
}

// Verdict is Pass only if the sweep came to its end and every run passed.
func (s *Sweep) Verdict() Verdict {
	switch {
	case len(s.Failures) > 0 && !s.Unrepeatable:
		return Fail
	case len(s.Inconclusive) > 0 || s.Interrupted:
		return NoVerdict
	}
	return Pass
}

func (s *Sweep) save(c *Case) (path string) {
	c.Path = filepath.Join(s.Plan.Directory(c.Seed), "case.json")
	err := c.write()
	if err == nil {
		return c.Path
	}
	if s.SaveError == nil {
		s.SaveError = fmt.Errorf("cannot save the case of seed %d: %w", c.Seed, err)
	}
	return ""
}

var unsafeInFileNamePattern = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// fileName makes of a scenario's name one that every file system and shell takes as it is.
func fileName(name string) string {
	const lengthMax = 64
	name = unsafeInFileNamePattern.ReplaceAllString(name, "-")
	if name = strings.Trim(name[:min(len(name), lengthMax)], "-"); name == "" {
		return "scenario"
	}
	return name
}
