package workloads

import "github.com/kafsim/kafsim/internal/rare"

// Mark names a rare situation. A sweep that reaches none has tested little.
type Mark string

// The situations that runs tell from events. The nodes count more by themselves.
const (
	MarkControllerFailover Mark = "controller-failover"
	MarkLeaderChange       Mark = "leader-change"
	MarkUnderMinISR        Mark = "isr-below-minimum"
	MarkEligibleElection   Mark = "election-from-elr"
	MarkUncleanElection    Mark = "unclean-election"
	MarkLastKnownElection  Mark = "election-of-last-known-leader"
	MarkTruncation         Mark = "truncation"
	MarkDeduplicatedRetry  Mark = "deduplicated-retry"
	MarkRequestAfterRetry  Mark = "request-after-its-retry"
	MarkTornTail           Mark = "torn-tail-recovered"
	MarkLogTrimmed         Mark = "log-trimmed"
	MarkLogRestarted       Mark = "follower-behind-log-start"
	MarkCompaction         Mark = "compaction"
	MarkTombstoneRemoved   Mark = "tombstone-removed"
	MarkMemberExpelled     Mark = "member-expelled"
	MarkGroupsReloaded     Mark = "groups-reloaded"
)

// Marks lists every situation that runs count.
func Marks() []Mark {
	marks := []Mark{
		MarkControllerFailover, MarkLeaderChange, MarkUnderMinISR, MarkEligibleElection, MarkUncleanElection,
		MarkLastKnownElection, MarkTruncation, MarkDeduplicatedRetry, MarkRequestAfterRetry, MarkTornTail,
		MarkLogTrimmed, MarkLogRestarted, MarkCompaction, MarkTombstoneRemoved, MarkMemberExpelled, MarkGroupsReloaded,
	}
	for _, path := range rare.Paths() {
		marks = append(marks, Mark(path))
	}
	for _, detour := range rare.Detours() {
		marks = append(marks, Mark(detour))
	}
	return marks
}
