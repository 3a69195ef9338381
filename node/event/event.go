// Package event describes what brokers and controllers did, as plain data.
//
// Checkers and reports read these events. Nodes only write them, so observing
// a run never changes it. Slices inside an event are never modified.
package event

import (
	"strconv"
	"time"
)

// Event is one of the structs of this package.
type Event interface{ event() }

// Entry is an event with its time and place.
type Entry struct {
	Time  time.Duration // since the run began
	Node  int32         // the broker or controller it happened on
	Event Event
}

// Sink receives the entries of one cluster in the order they happen.
type Sink func(Entry)

// Partition names one partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

// String gives Kafka's spelling, such as "orders-0".
func (p Partition) String() string { return p.Topic + "-" + strconv.Itoa(int(p.Index)) }
