package apptest

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/kafsim/kafsim/workloads"
)

// journalLengthMax bounds the journal, which then counts what it leaves out.
const journalLengthMax = 20_000

// notes is what is known of a run so far. Any goroutine may add to it, and the watchdog may read it.
type notes struct {
	mutex   sync.Mutex
	outcome Outcome
	closed  bool // the run has been cut short, and what follows from that is no news
}

func (n *notes) edit(change func(*Outcome)) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if !n.closed {
		change(&n.outcome)
	}
}

// close reports whether the notes were open.
func (n *notes) close() bool {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	wasOpen := !n.closed
	n.closed = true
	return wasOpen
}

func (n *notes) read() Outcome {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	o := n.outcome
	o.Findings, o.Journal = slices.Clone(o.Findings), slices.Clone(o.Journal)
	slices.SortStableFunc(o.Journal, func(a, b Entry) int { return cmp.Compare(a.Time, b.Time) })
	return o
}

func (n *notes) tell(now time.Duration, who, text string) {
	n.edit(func(o *Outcome) {
		if len(o.Journal) < journalLengthMax {
			o.Journal = append(o.Journal, Entry{now, who, text})
		} else {
			o.JournalOmitted++
		}
	})
}

// accuse counts a finding against the application. The first of each kind keeps its witness and stacks.
func (n *notes) accuse(kind, witness, stacks string) {
	n.edit(func(o *Outcome) {
		if i := slices.IndexFunc(o.Findings, func(f workloads.Finding) bool { return f.Kind == kind }); i >= 0 {
			o.Findings[i].Count++
			return
		}
		o.Findings = append(o.Findings, workloads.Finding{Kind: kind, Count: 1, Cause: workloads.CauseApplication, Witness: witness})
		o.Stacks = cmp.Or(o.Stacks, stacks)
	})
}
