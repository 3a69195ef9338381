package transfer

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
)

// Result is the verdict on a route.
type Result struct {
	Anomalies []Anomaly
	// Copied counts the records that arrived, and Repeated their further copies.
	Copied, Repeated int
	// Cost is zero unless the route has a Failover.
	Cost Cost
}

// item is a record of an origin. If its content is there several times, it stands for them all.
type item struct {
	Place
	fingerprint  uint64
	occurrences  int
	copies       []Place // in one log, by rising position
	deadLettered bool
	safeAt       time.Duration // when a copy was first acknowledged, or history.Never
	passedBy     *Note         // the first stored offset that passed it
}

func (i *item) arrived() bool { return len(i.copies) > 0 || i.deadLettered }

type analysis struct {
	*Route
	items         map[Stream][]*item // by rising position
	byFingerprint map[uint64]*item
	result        Result
}

// Check runs every analysis on a route, which it does not modify.
func Check(route *Route) Result {
	a := &analysis{Route: route, items: map[Stream][]*item{}, byFingerprint: map[uint64]*item{}}
	a.index()
	a.checkCopies()
	a.checkStored()
	a.checkCounts()
	a.checkTranslations()
	a.checkReturns()
	if route.Failover != nil {
		a.checkFailover()
	}
	return a.result
}

func (a *analysis) index() {
	for _, log := range a.Origins {
		items := make([]item, len(log.Entries))
		for n, entry := range log.Entries {
			if a.byFingerprint[entry.Fingerprint] == nil {
				items[n] = item{Place: Place{log.Stream, entry.Position}, fingerprint: entry.Fingerprint, safeAt: history.Never}
				a.byFingerprint[entry.Fingerprint], a.items[log.Stream] = &items[n], append(a.items[log.Stream], &items[n])
			}
			a.byFingerprint[entry.Fingerprint].occurrences++
		}
	}
	for _, attempt := range a.Attempts {
		if i := a.byFingerprint[attempt.Fingerprint]; i != nil && attempt.Acknowledged {
			i.safeAt = min(i.safeAt, attempt.AcknowledgedAt)
		}
	}
	for _, log := range a.DeadLetters {
		for _, entry := range log.Entries {
			if i := a.byFingerprint[entry.Fingerprint]; i != nil {
				i.deadLettered = true
			}
		}
	}
}

func (a *analysis) report(kind checker.Kind, i *item, others ...Place) *Anomaly {
	anomaly := Anomaly{Kind: kind, Route: a.Name, Origin: i.Place, Fingerprint: i.fingerprint, Others: others, PassedBy: i.passedBy}
	a.result.Anomalies = append(a.result.Anomalies, anomaly)
	return &a.result.Anomalies[len(a.result.Anomalies)-1]
}

// checkCopies judges order on first arrivals, since a retry may land at any time.
func (a *analysis) checkCopies() {
	for _, log := range a.Copies {
		furthest := map[Stream]*item{}
		for _, entry := range log.Entries {
			place, i := Place{log.Stream, entry.Position}, a.byFingerprint[entry.Fingerprint]
			if i == nil {
				a.report(checker.InventedCopy, &item{fingerprint: entry.Fingerprint}, place)
				continue
			}
			i.copies = append(i.copies, place)
			switch ahead := furthest[i.Stream]; {
			case len(i.copies) > 1 || !a.Ordered:
			case ahead != nil && ahead.Position > i.Position:
				a.report(checker.ReorderedCopy, i, place, ahead.Place)
			default:
				furthest[i.Stream] = i
			}
		}
	}
}

// checkStored holds each record against the first offset that passes it.
func (a *analysis) checkStored() {
	passed := map[Stream]int{}
	for n := range a.Stored {
		stored := &a.Stored[n]
		for items := a.items[stored.Stream]; passed[stored.Stream] < len(items); passed[stored.Stream]++ {
			i := items[passed[stored.Stream]]
			if i.Position > stored.Position {
				break
			}
			if i.passedBy = stored; i.safeAt > stored.Time {
				a.report(checker.EarlyOffset, i)
			}
		}
	}
}

// checkCounts leaves what follows the last arrival to a stall or a failover, if there was one.
func (a *analysis) checkCounts() {
	var waiting *item
	for _, log := range a.Origins {
		items := a.items[log.Stream]
		owed := len(items)
		for (a.StuckAt > 0 || a.Failover != nil) && owed > 0 && !items[owed-1].arrived() {
			owed--
		}
		if waiting == nil && owed < len(items) {
			waiting = items[owed]
		}
		for _, i := range items[:owed] {
			a.checkCount(i)
		}
	}
	if a.StuckAt > 0 {
		if waiting == nil {
			waiting = &item{}
		}
		a.report(checker.Stuck, waiting).Time = a.StuckAt
	}
}

func (a *analysis) checkCount(i *item) {
	if !i.arrived() {
		a.report(checker.MissingCopy, i)
		return
	}
	surplus := max(0, len(i.copies)-i.occurrences)
	a.result.Copied, a.result.Repeated = a.result.Copied+1, a.result.Repeated+surplus
	if a.Once && surplus > 0 {
		a.report(checker.RepeatedCopy, i, i.copies...)
	}
}

// checkTranslations asks whether each unread record that was copied has a copy where the group would go on.
func (a *analysis) checkTranslations() {
	earliest := map[Stream][]*item{} // from each item on, that whose last copy comes first
	for _, t := range a.Translations {
		items := a.items[t.Origin.Stream]
		if earliest[t.Origin.Stream] == nil {
			earliest[t.Origin.Stream] = earliestFrom(items)
		}
		unread, _ := slices.BinarySearchFunc(items, t.Origin.Position, func(i *item, position int64) int { return int(i.Position - position) })
		if i := earliest[t.Origin.Stream][unread]; i != nil && i.lastCopy().Position < t.Copy.Position {
			a.report(checker.UnsafeTranslation, i, i.lastCopy(), t.Origin, t.Copy).Group = t.Group
		}
	}
}

func (i *item) lastCopy() Place { return i.copies[len(i.copies)-1] }

func earliestFrom(items []*item) []*item {
	earliest := make([]*item, len(items)+1)
	for n, i := range slices.Backward(items) {
		if earliest[n] = earliest[n+1]; len(i.copies) > 0 && (earliest[n] == nil || i.lastCopy().Position < earliest[n].lastCopy().Position) {
			earliest[n] = i
		}
	}
	return earliest
}

func (a *analysis) checkReturns() {
	for _, log := range a.Returns {
		for _, entry := range log.Entries {
			if i := a.byFingerprint[entry.Fingerprint]; i != nil {
				a.report(checker.MirrorLoop, i, Place{log.Stream, entry.Position})
			}
		}
	}
}
