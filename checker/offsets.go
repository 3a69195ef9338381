package checker

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/linear"
)

// source is a commit that may explain a fetch, summed up with the earlier ones of its offset.
type source struct {
	placed
	visibleAt int64 // no fetch that returned before can show it
	calledAt  int64 // the earliest call
	settledAt int64 // after this, none of them can take effect; or Never
}

// milestone says that by some instant, the offset had been set by a commit that was called at another.
type milestone struct {
	placed             // the commit, or a fetch that showed it
	calledAt, storedBy int64
}

// register is a group's committed offset in one partition.
type register struct {
	*group
	*track
	sources map[int64][]source // by offset, then by rising visibleAt
}

// checkOffsets asks whether each fetch shows a commit that nothing had replaced.
// Porcupine then looks for what no pair of operations reveals.
func (g *group) checkOffsets(t *track) {
	if len(t.fetches) == 0 {
		return
	}
	r := register{group: g, track: t}
	r.indexSources()
	milestones, found := r.milestones(), len(g.result.Anomalies)
	reported := map[int64]bool{} // however often one wrong offset is fetched, it is one anomaly
	for _, fetch := range t.fetches {
		if reported[fetch.Offset] {
			continue
		}
		if anomaly, wrong := r.judge(fetch, milestones); wrong {
			reported[fetch.Offset] = true
			g.accuse(anomaly)
		}
	}
	if len(g.result.Anomalies) == found {
		r.checkLinearizable()
	}
}

func (r *register) indexSources() {
	h := r.History
	// At first there is no offset, and after an expiry there may be none again.
	all := []source{{placed: placed{history.Mark{Offset: history.NoOffset}, none}}}
	for _, expiry := range r.expiries {
		at := h.Ops[expiry.op].Invoked.Order
		all = append(all, source{placed: all[0].placed, visibleAt: at, settledAt: at})
	}
	for _, commit := range r.commits {
		op := &h.Ops[commit.op]
		if !r.mayStore(op) {
			continue
		}
		s := source{commit, op.Invoked.Order, op.Invoked.Order, r.storedBy(op)}
		if op.Transaction != history.NoTransaction {
			s.visibleAt = h.Transaction(op.Transaction).Committing.Order
		}
		if op.Retried {
			s.settledAt = history.Never
		}
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b source) int { return cmp.Compare(a.visibleAt, b.visibleAt) })
	r.sources = make(map[int64][]source, len(all))
	for _, s := range all {
		if earlier := r.sources[s.Offset]; len(earlier) > 0 {
			last := earlier[len(earlier)-1]
			s.calledAt, s.settledAt = min(s.calledAt, last.calledAt), max(s.settledAt, last.settledAt)
		}
		r.sources[s.Offset] = append(r.sources[s.Offset], s)
	}
}

// sourceOf sums up the commits that a fetch may show.
func (r *register) sourceOf(fetch placed) (source, bool) {
	sources, returnedAt := r.sources[fetch.Offset], r.History.Ops[fetch.op].Completed.Order
	visible := sort.Search(len(sources), func(i int) bool { return sources[i].visibleAt > returnedAt })
	if visible == 0 {
		return source{}, false
	}
	return sources[visible-1], true
}

// milestones lists those that are newer than any before, by rising storedBy.
func (r *register) milestones() []milestone {
	var all, rising []milestone
	for _, commit := range r.commits {
		op := &r.History.Ops[commit.op]
		all = append(all, milestone{commit, op.Invoked.Order, r.storedBy(op)})
	}
	for _, fetch := range r.fetches {
		if s, found := r.sourceOf(fetch); found {
			all = append(all, milestone{fetch, s.calledAt, r.History.Ops[fetch.op].Completed.Order})
		}
	}
	slices.SortStableFunc(all, func(a, b milestone) int { return cmp.Compare(a.storedBy, b.storedBy) })
	for _, m := range all {
		if len(rising) == 0 || m.calledAt > rising[len(rising)-1].calledAt {
			rising = append(rising, m)
		}
	}
	return rising
}

// freshAt returns the order of the instant that an answer must be up to date with:
// its call, or earlier if it may come from a coordinator that was deposed then.
func (r *register) freshAt(fetch placed) int64 {
	calledAt, depositions := r.History.Ops[fetch.op].Invoked.Order, r.depositions[fetch.Broker]
	ended := sort.Search(len(depositions), func(i int) bool { return depositions[i].Completed.Order > calledAt })
	if ended == len(depositions) {
		return calledAt
	}
	return min(calledAt, depositions[ended].Invoked.Order)
}

func (r *register) judge(fetch placed, milestones []milestone) (anomaly Anomaly, wrong bool) {
	shown, found := r.sourceOf(fetch)
	if !found {
		anomaly = about(UncommittedOffset, r.show(fetch))
		for _, commit := range slices.Backward(r.commits) {
			if commit.Offset == fetch.Offset && commit.op < fetch.op {
				anomaly.Witness = append(anomaly.Witness, r.show(commit))
				break
			}
		}
		return anomaly, true
	}
	freshAt := r.freshAt(fetch)
	passed := sort.Search(len(milestones), func(i int) bool { return milestones[i].storedBy > freshAt })
	if passed == 0 || milestones[passed-1].calledAt < shown.settledAt || milestones[passed-1].Offset == fetch.Offset {
		return Anomaly{}, false
	}
	newer := r.show(milestones[passed-1].placed)
	anomaly = about(CommittedOffsetLost, r.show(fetch), newer)
	if anomaly.OffsetLast = max(fetch.Offset, newer.Offset); newer.Function == history.OpFetchOffsets {
		anomaly.Kind = CommittedOffsetRegression
	}
	if shown.op != none {
		anomaly.Witness = append(anomaly.Witness, r.show(shown.placed))
	}
	return anomaly, true
}

// checkLinearizable hands the register to the porcupine model, without the answers that may be stale.
func (r *register) checkLinearizable() {
	h := r.History
	var (
		accesses []linear.Access
		origins  []placed
		once     = map[int64]bool{} // the offsets of unknown commits that have become writes
	)
	add := func(kind linear.AccessKind, at placed, call, ret int64) {
		accesses, origins = append(accesses, linear.Access{Kind: kind, Value: at.Offset, Call: call, Return: ret}), append(origins, at)
	}
	for _, commit := range r.commits {
		if op := &h.Ops[commit.op]; r.storedBy(op) != history.Never {
			add(linear.Write, commit, op.Invoked.Order, r.storedBy(op))
		}
	}
	for _, fetch := range r.fetches {
		op, kind := &h.Ops[fetch.op], linear.Read
		if r.freshAt(fetch) != op.Invoked.Order {
			continue
		}
		switch shown, _ := r.sourceOf(fetch); {
		case fetch.Offset == history.NoOffset && len(r.expiries) > 0:
			kind = linear.ReadLate
		case shown.settledAt != history.Never:
		case len(r.sources[fetch.Offset]) > 1 || h.Ops[shown.op].Retried:
			kind = linear.ReadLate
		case !once[fetch.Offset]: // it went out once, so it landed once, and by now
			once[fetch.Offset] = true
			add(linear.Write, shown.placed, shown.calledAt, op.Completed.Order)
		}
		add(kind, fetch, op.Invoked.Order, op.Completed.Order)
	}
	verdict := linear.CheckRegister(history.NoOffset, accesses)
	if verdict.GaveUp {
		r.giveUp(fmt.Sprintf("the search for a linearization of the offsets of group %s ran out of steps", r.Name))
	}
	if len(verdict.Rejected) > 0 {
		r.accuse(about(NonlinearizableOffset, r.leadingUpTo(origins[verdict.Rejected[0]], origins)...))
	}
}

// leadingUpTo is the evidence of a fetch and the few operations recorded before it, latest first.
func (r *register) leadingUpTo(fetch placed, all []placed) []Evidence {
	const witnessMax = 4
	before := slices.DeleteFunc(slices.Clone(all), func(at placed) bool { return at.op > fetch.op })
	slices.SortFunc(before, func(a, b placed) int { return cmp.Compare(b.op, a.op) })
	witness := make([]Evidence, min(len(before), witnessMax))
	for i := range witness {
		witness[i] = r.show(before[i])
	}
	return witness
}
