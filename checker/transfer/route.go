// Package transfer judges what a connector or a mirror has copied. It compares both
// ends as they are after a run, and knows a record only by the fingerprint of its content.
package transfer

import (
	"fmt"
	"time"

	"github.com/kafsim/kafsim/node/event"
)

// Stream names a partition at some site, or a file or a table.
type Stream struct {
	Site      string          // empty if there is only one
	Partition event.Partition // zero for a file or a table
	Outside   string          // such as "table orders"
}

func (s Stream) String() string {
	switch {
	case s.Outside != "":
		return s.Outside
	case s.Site != "":
		return s.Partition.String() + " at " + s.Site
	default:
		return s.Partition.String()
	}
}

// Place is an offset in a partition, or a position in a file or a table.
type Place struct {
	Stream
	Position int64
}

func (p Place) String() string {
	if p.Outside != "" {
		return fmt.Sprintf("position %d of %v", p.Position, p.Stream)
	}
	return fmt.Sprintf("offset %d of %v", p.Position, p.Stream)
}

// Entry is a record or a row.
type Entry struct {
	Position    int64
	Fingerprint uint64
}

// Log is all of a stream, by rising position.
type Log struct {
	Stream
	Entries []Entry
}

// Note says that somebody did something about a place.
type Note struct {
	Place
	By   string
	Time time.Duration
}

// Attempt is one try at copying a record. Its Note is about the copy, as far as that is known.
type Attempt struct {
	Note
	Fingerprint    uint64
	Acknowledged   bool
	AcknowledgedAt time.Duration
	Failure        error // why the record was given up, if it was
}

// Translation says that a group which has yet to read an origin's place can go on at a copy's.
type Translation struct {
	Group        string
	Origin, Copy Place
	// Acknowledged says that its checkpoint was written, and Time when.
	Acknowledged bool
	Time         time.Duration
}

// Route is one way on which records are copied.
type Route struct {
	Name   string // such as "the connector orders-in"
	Target string // the site of the copies
	// Once promises that no record is copied twice. Ordered promises that those
	// of one origin first arrive in each copy in their order.
	Once, Ordered bool

	Origins, Copies []Log
	// DeadLetters count as arrivals, in any order and number.
	DeadLetters []Log
	// Returns are the logs beside the origins in which their records must not turn up.
	Returns []Log

	Attempts []Attempt
	// Stored holds the offsets that were stored, each as the last position that it
	// passes, and Resumed those that a task started from. Both are in the order of time.
	Stored, Resumed []Note
	Translations    []Translation

	// StuckAt is the deadline that the copying missed after the faults had ended, or zero.
	StuckAt time.Duration
	// Failover is set if the origins' site was lost. Then there is one origin and one copy.
	Failover *Failover
}

// Failover is the loss of a site, and the move of a consumer group to the copies.
type Failover struct {
	LostAt time.Duration
	// Acknowledged has the origin's records, as their producers heard of them.
	Acknowledged []Note
	// Before has what the group processed of the origin, and After what it processed of the copy.
	Before, After []Note
	// MovedAt is when the group first had the copy assigned.
	MovedAt time.Duration
}
