package sim

import "github.com/cespare/xxhash/v2"

// Trace adds something observable to the trace hash: the current time, a number
// that says where it happened, and its content.
//
// The hash is a sum, so the order of events within one instant does not show
// in it. Tuning that keeps what happens and when keeps the hash.
func (w *World) Trace(place uint64, content []byte) {
	w.trace += mix(mix(uint64(w.now)+mix(place)) ^ xxhash.Sum64(content))
}

// TraceHash stands for everything traced so far.
func (w *World) TraceHash() uint64 { return w.trace }

// Place turns a stable name into a place for Trace.
func Place(name string) uint64 { return xxhash.Sum64String(name) }
