package sim

import "time"

const notQueued = -1

// queue is a binary heap of timers. Timers due at one instant fire in the
// order they were set.
type queue struct {
	entries  []queueEntry // entries[i].timer.position == i
	sequence uint64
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
	if position == notQueued {
		position = len(q.entries)
		q.entries = append(q.entries, queueEntry{})
	}
	q.settle(position, queueEntry{due: due, sequence: q.sequence, timer: timer})
}

func (q *queue) remove(timer *Timer) {
	hole, last := timer.position, len(q.entries)-1
	moved := q.entries[last]
	q.entries[last].timer = nil
	q.entries = q.entries[:last]
	timer.position = notQueued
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
