package linear

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"
)

// AccessKind tells the operations on a register apart.
type AccessKind uint8

// The operations on a register.
const (
	Write AccessKind = iota // sets the value
	Read                    // finds the value
	// ReadLate finds a value that a write with no known end may have set just
	// before. Such writes then need no operations, each of which would double the search.
	ReadLate
	writeNext // sets a value that is one more than the last
)

// Access is one operation on a register.
type Access struct {
	Value        int64
	Call, Return int64
	Kind         AccessKind
}

func (a *Access) isRead() bool { return a.Kind == Read || a.Kind == ReadLate }

// apply is the sequential model of a register.
func (a *Access) apply(value int64) bool {
	return a.Kind == Write || a.Kind == ReadLate || a.Kind == Read && value == a.Value || a.Kind == writeNext && value == a.Value-1
}

// RegisterVerdict is the outcome of a check of a register. The zero value means linearizable.
type RegisterVerdict struct {
	Rejected []int // for each window that has no linearization, the index of a read that shows it
	GaveUp   bool
}

// CheckRegister judges a register whose writes may take effect in any order. It
// cuts the history after each access that overlaps no other, since that fixes the value.
func CheckRegister(initial int64, accesses []Access) RegisterVerdict {
	var verdict RegisterVerdict
	order := relevant(accesses)
	from, busyUntil := 0, int64(math.MinInt64)
	for i, index := range order {
		access := &accesses[index]
		alone := access.Call > busyUntil && (i+1 == len(order) || accesses[order[i+1]].Call > access.Return)
		if busyUntil = max(busyUntil, access.Return); alone && i-from >= registerWindowMin || i+1 == len(order) {
			verdict.judge(initial, accesses, order[from:i+1])
			from, initial = i+1, access.Value
		}
	}
	return verdict
}

const registerWindowMin = 32

// relevant orders the accesses by their calls. Of the writes that nobody read it
// keeps only some that do not overlap, which can excuse a history but never convict one.
func relevant(accesses []Access) []int {
	order, read := make([]int, len(accesses)), map[int64]bool{}
	for i := range accesses {
		if order[i] = i; accesses[i].isRead() {
			read[accesses[i].Value] = true
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(accesses[a].Call, accesses[b].Call) })
	kept, busyUntil := order[:0], int64(math.MinInt64)
	for _, index := range order {
		if access := &accesses[index]; read[access.Value] {
			kept = append(kept, index)
		} else if access.Call > busyUntil {
			kept, busyUntil = append(kept, index), access.Return
		}
	}
	return kept
}

// CheckKey judges one key of a store whose writes are known to take effect in the
// order given. The Value of a get is the index of the write that it shows, or -1.
// A rejected index is one of gets. The writes must not contradict their own order.
func CheckKey(writes, gets []Access) RegisterVerdict {
	var verdict RegisterVerdict
	accesses := slices.Concat(gets, writes)
	byValue := make([][]int, len(writes)+1)
	for i, get := range gets {
		byValue[get.Value+1] = append(byValue[get.Value+1], i)
	}
	// A write has happened once a later one has, or once a get has shown it. With
	// that, a version's gets need only the writes on either side of them.
	doneBy := int64(math.MaxInt64)
	for i := len(writes) - 1; i >= 0; i-- {
		doneBy = min(doneBy, writes[i].Return)
		for _, get := range byValue[i+1] {
			doneBy = min(doneBy, gets[get].Return)
		}
		accesses[len(gets)+i] = Access{Value: int64(i), Call: writes[i].Call, Return: max(doneBy, writes[i].Call), Kind: writeNext}
	}
	for next, window := range byValue {
		if len(window) == 0 {
			continue
		}
		for i := max(next-1, 0); i < min(next+1, len(writes)); i++ {
			window = append(window, len(gets)+i)
		}
		verdict.judge(int64(max(next-2, -1)), accesses, window)
	}
	return verdict
}

// judge hands one window to porcupine.
func (v *RegisterVerdict) judge(initial int64, accesses []Access, window []int) {
	if !slices.ContainsFunc(window, func(index int) bool { return accesses[index].isRead() }) {
		return
	}
	legal, gaveUp := registerAllows(initial, accesses, window, math.MaxInt64)
	if v.GaveUp = v.GaveUp || gaveUp; legal || gaveUp {
		return
	}
	// The culprit is the first read to return that the ones before it leave no room for.
	reads := slices.DeleteFunc(slices.Clone(window), func(index int) bool { return !accesses[index].isRead() })
	slices.SortStableFunc(reads, func(a, b int) int { return cmp.Compare(accesses[a].Return, accesses[b].Return) })
	first, _ := slices.BinarySearchFunc(reads[:len(reads)-1], 0, func(index, _ int) int {
		if legal, _ := registerAllows(initial, accesses, window, accesses[index].Return); legal {
			return -1
		}
		return 1
	})
	v.Rejected = append(v.Rejected, reads[first])
}

// registerAllows leaves out the plain reads that return after a time.
func registerAllows(initial int64, accesses []Access, window []int, until int64) (legal, gaveUp bool) {
	// Writes nearly always land in the order of their calls, and that order needs no search however many overlap.
	if legal, _ = turnsAllow(initial, takeTurns(accesses, window, anyWrite), until); legal {
		return true, false
	}
	return turnsAllow(initial, takeTurns(accesses, window, equalWrite), until)
}

func turnsAllow(initial int64, turns []turn, until int64) (legal, gaveUp bool) {
	operations := make([]porcupine.Operation, 0, len(turns))
	for i := range turns {
		if t := &turns[i]; t.Kind != Read || t.Return <= until {
			operations = append(operations, porcupine.Operation{Input: t, Call: t.Call, Return: t.Return})
		}
	}
	budget := stepsPerOpMax * len(turns)
	legal = porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return registerState{initial, strings.Repeat(pending, len(turns))} },
		Step: func(state, input, _ any) (bool, any) {
			if budget--; budget < 0 {
				return false, state
			}
			return input.(*turn).take(state.(registerState))
		},
	}, operations)
	return legal, !legal && budget < 0
}

// turn is an access that may have to follow another.
type turn struct {
	*Access
	follows, leads int // places in registerState.leaders, or -1
}

type registerState struct {
	value   int64
	leaders string // for each write that another follows: pending or placed
}

const pending, placed = "-", "+"

// anyWrite puts every write after the one before it. That can excuse a history, but not convict one.
func anyWrite(_, _ *Access) bool { return true }

// equalWrite orders two equal writes of which one both begins and ends first. They can trade places, so one
// order stands for both. Without that, a pipeline of commits of one offset would be tried in every order.
func equalWrite(before, after *Access) bool {
	return before.Value == after.Value && before.Call <= after.Call && after.Call <= before.Return && before.Return <= after.Return
}

// takeTurns puts each write after the last earlier one that leads it and has no follower yet.
func takeTurns(accesses []Access, window []int, leads func(before, after *Access) bool) []turn {
	turns := make([]turn, len(window))
	var open []int
	for i, index := range window {
		t := &turns[i]
		if *t = (turn{&accesses[index], -1, -1}); t.Kind != Write {
			continue
		}
		for at, before := range slices.Backward(open) {
			if leads(turns[before].Access, t.Access) {
				turns[before].leads, t.follows = before, before
				open = slices.Delete(open, at, at+1)
				break
			}
		}
		open = append(open, i)
	}
	return turns
}

func (t *turn) take(state registerState) (bool, registerState) {
	if !t.apply(state.value) || t.follows >= 0 && state.leaders[t.follows] != placed[0] {
		return false, state
	}
	if state.value = t.Value; t.leads >= 0 {
		state.leaders = state.leaders[:t.leads] + placed + state.leaders[t.leads+1:]
	}
	return true, state
}
