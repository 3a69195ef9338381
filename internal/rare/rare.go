// Package rare names the paths through Kafka that a calm run never takes. Runs
// count them, so that a sweep can say what it has not tested.
package rare

import "github.com/kafsim/kafsim/sim"

// Path is a branch that only some faults lead to.
type Path string

// The paths.
const (
	FencedEpoch         Path = "leader-epoch-fenced"
	UnknownEpochCut     Path = "truncation-by-unshared-epoch"
	EndOffsetWithheld   Path = "end-offset-withheld"
	IneligibleReplica   Path = "isr-proposal-refused"
	SnapshotFetched     Path = "metadata-snapshot-fetched"
	StoppedUnloaded     Path = "stop-before-recovery"
	ProducerEpochBumped Path = "producer-epoch-bumped"
	VerificationRefused Path = "transactional-write-refused"
	UnstableOffset      Path = "unstable-offset-withheld"
	SyncTimedOut        Path = "sync-group-timed-out"
	TruncationDetected  Path = "consumer-detects-truncation"
)

// Paths lists them all.
func Paths() []Path {
	return []Path{
		FencedEpoch, UnknownEpochCut, EndOffsetWithheld, IneligibleReplica, SnapshotFetched, StoppedUnloaded,
		ProducerEpochBumped, VerificationRefused, UnstableOffset, SyncTimedOut, TruncationDetected,
	}
}

// Reached counts the path.
func (p Path) Reached(process *sim.Process) { process.World().Count(string(p)) }

// Detour is a legal branch that nodes take on purpose while a fault of the kind
// "detour" names it. FoundationDB calls this buggify.
type Detour string

// The detours.
const (
	EarlyRoll      Detour = "early-roll"      // a segment rolls before it is full
	HastyShrink    Detour = "hasty-shrink"    // a leader drops a follower that is hardly behind
	LostSession    Detour = "lost-session"    // a broker evicts fetch sessions
	ProduceTimeout Detour = "produce-timeout" // a leader appends, and gives up waiting at once
	SlowRecovery   Detour = "slow-recovery"   // a broker takes a second before it loads its logs
	SlowLoad       Detour = "slow-load"       // a coordinator rests after each chunk of its log
	SkippedSync    Detour = "skipped-sync"    // a group's leader joins and keeps its session, but never sends SyncGroup
)

// Detours lists them all.
func Detours() []Detour {
	return []Detour{EarlyRoll, HastyShrink, LostSession, ProduceTimeout, SlowRecovery, SlowLoad, SkippedSync}
}

// Taken reports whether to take the detour now, and counts it if so.
func (d Detour) Taken(process *sim.Process) bool {
	taken := process.World().Switched(string(d))
	if taken {
		process.World().Count(string(d))
	}
	return taken
}
