// Package linear checks with porcupine that one partition behaved as one log, and
// that a committed offset or a key behaved as a register.
//
// Given a whole history, porcupine's search explodes. So the caller resolves
// unknown appends from the final log and folds each record's reads into its
// append, and Check cuts the log into windows of offsets. Each window also gets
// the operations from outside that constrain it most, so the cuts hide nothing.
//
// Times are positions in one total order of calls and returns.
package linear

import (
	"cmp"
	"slices"
)

// Append is one record of the log. A duplicate is an append of its own.
type Append struct {
	Offset    int64
	Call      int64 // when it was sent
	Written   int64 // by when it was in the log; after Call, and math.MaxInt64 if nobody knows
	Committed int64 // by when readers could see it; not before Written
}

// Query is an answer to the question where the committed log ends.
type Query struct {
	End          int64
	Call, Return int64
	Stale        bool // it may come from a deposed leader, and so miss later commits
}

// OpKind tells the operations of the model apart.
type OpKind uint8

// The operations of the model.
const (
	AppendOp OpKind = iota // a record enters the log
	CommitOp               // a client learns that a record is committed
	QueryOp                // a client learns the end of the committed log
)

// Op refers to an input of Check.
type Op struct {
	Kind  OpKind
	Index int // into the queries for a QueryOp, otherwise into the appends
}

// Conflict is a pair of operations whose results demand the opposite of their
// order in time: Later was called after Earlier had returned.
type Conflict struct{ Earlier, Later Op }

// Verdict is the outcome of Check. The zero value means linearizable.
type Verdict struct {
	Conflicts []Conflict // for each operation that returned too early, one that it contradicts
	GaveUp    bool       // some window ran out of steps, and no conflict was found in it
}

// Check judges one partition. The appends have strictly rising offsets, with or
// without gaps. Queries are judged against appends, not against each other.
func Check(appends []Append, queries []Query) Verdict {
	return check(appends, queries, stepsPerOpMax)
}

func check(appends []Append, queries []Query, stepsPerOp int) Verdict {
	var (
		verdict Verdict
		w       window
		ranked  = rankQueries(appends, queries)
		commits = earliestCommits(appends, len(queries))
		carried = -1 // of the appends before the window, the one called last
	)
	for from := 0; from < len(appends); from += windowSize {
		to := min(from+windowSize, len(appends))
		w.reset()
		if carried >= 0 {
			w.addAppend(carried, appends[carried])
		}
		before := len(w.steps) - from
		for i := from; i < to; i++ {
			w.addAppend(i, appends[i])
			if carried < 0 || appends[i].Call > appends[carried].Call {
				carried = i
			}
		}
		for ; len(ranked) > 0 && ranked[0].rank <= to; ranked = ranked[1:] {
			query := ranked[0]
			w.addQuery(query.index, queries[query.index], before+query.rank)
			if query.rank < len(appends) {
				commit := commits[query.rank]
				w.addCommit(commit, appends[commit], before+min(commit, to)+1)
			}
		}
		w.judge(&verdict, stepsPerOp)
	}
	return verdict
}

// rankedQuery places a query in the log: its answer covers rank appends.
type rankedQuery struct{ index, rank int }

func rankQueries(appends []Append, queries []Query) []rankedQuery {
	ranked := make([]rankedQuery, len(queries))
	for i, query := range queries {
		rank, _ := slices.BinarySearchFunc(appends, query.End, func(a Append, end int64) int {
			return cmp.Compare(a.Offset, end)
		})
		ranked[i] = rankedQuery{i, rank}
	}
	slices.SortStableFunc(ranked, func(a, b rankedQuery) int { return a.rank - b.rank })
	return ranked
}

// earliestCommits gives, for each append, the one from there on that was first
// known to be committed. If any commit refutes a query that ends there, it does.
func earliestCommits(appends []Append, queryCount int) []int {
	if queryCount == 0 {
		return nil
	}
	earliest := make([]int, len(appends))
	best := len(appends) - 1
	for i := best; i >= 0; i-- {
		if appends[i].Committed <= appends[best].Committed {
			best = i
		}
		earliest[i] = best
	}
	return earliest
}
