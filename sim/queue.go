package sim

import "time"

const notQueued = -1

// queue is a binary heap of timers. Timers due at one instant fire in the
// order they were set.
type queue struct {
	entries  []queueEntry // entries[i].timer.position == i
	sequence uint64
	// vacant says that the first entry is that of a timer which has fired. Most events set a timer
	// that is due soon, which then takes that place for a comparison or two.
	vacant bool
}

type queueEntry struct {
	due      time.Duration
	sequence uint64
	timer    *Timer
}

func (e *queueEntry) before(other *queueEntry) bool {
	return e.due < other.due || e.due == other.due && e.sequence < other.sequence
}

// set queues the timer, or moves it if it is queued already.
func (q *queue) set(timer *Timer, due time.Duration) {
	q.sequence++
	position := timer.position
	switch {
	case position != notQueued:
	case q.vacant:
		position, q.vacant = 0, false
	default:
		position = len(q.entries)
		q.entries = append(q.entries, queueEntry{})
	}
	q.settle(position, queueEntry{due: due, sequence: q.sequence, timer: timer})
}

// first returns the entry that is due next, or nil.
func (q *queue) first() *queueEntry {
	if q.vacant {
		q.vacant = false
		q.fill(0)
	}
	if len(q.entries) == 0 {
		return nil
	}
	return &q.entries[0]
}

// pop takes out the timer of the entry that first has returned.
func (q *queue) pop() *Timer {
	timer := q.entries[0].timer
	timer.position, q.vacant = notQueued, true
	return timer
}

func (q *queue) remove(timer *Timer) {
	hole := timer.position
	timer.position = notQueued
	q.fill(hole)
}

// fill moves the last entry into a hole.
func (q *queue) fill(hole int) {
	last := len(q.entries) - 1
	moved := q.entries[last]
	q.entries[last].timer = nil
	q.entries = q.entries[:last]
	if hole != last {
		q.settle(hole, moved)
	}
}

// settle moves the hole up or down to where the entry belongs and fills it.
func (q *queue) settle(hole int, entry queueEntry) {
	entries := q.entries
	for hole > 0 && entry.before(&entries[(hole-1)/2]) {
		parent := (hole - 1) / 2
		q.place(hole, entries[parent])
		hole = parent
	}
	for child := 2*hole + 1; child < len(entries); child = 2*hole + 1 {
		if child+1 < len(entries) && entries[child+1].before(&entries[child]) {
			child++
		}
		if !entries[child].before(&entry) {
			break
		}
		q.place(hole, entries[child])
		hole = child
	}
	q.place(hole, entry)
}

func (q *queue) place(position int, entry queueEntry) {
	q.entries[position] = entry
	entry.timer.position = position
}
