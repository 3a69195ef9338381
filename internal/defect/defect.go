// Package defect holds the switches that bring back bugs from Kafka's history.
// They measure the search: only the nodes may ask which one is on.
package defect

import "github.com/kafsim/kafsim/sim"

// ID names a defect.
type ID string

// The defects. List describes them.
const (
	TruncateToWatermark     ID = "truncate-to-hw"
	EpochReplyOmitsEpoch    ID = "epoch-reply-omits-epoch"
	UnfencedReplicaFetch    ID = "unfenced-replica-fetch"
	JoinBelowEpochStart     ID = "isr-join-below-epoch-start"
	WatermarkIgnoresPending ID = "hw-ignores-pending-isr"
	ListOffsetsStale        ID = "list-offsets-stale-hw"
	StaleBrokerEpoch        ID = "isr-stale-broker-epoch"
	FencedReplicaJoins      ID = "fenced-replica-joins-isr"
	BatchFenceStaleState    ID = "batch-fence-stale-state"
	RaftNoFlush             ID = "raft-no-flush"
	ProducerDiesWithLog     ID = "producer-state-dies-with-log"
	LateEndTxn              ID = "late-endtxn"
	UnverifiedTxnProduce    ID = "unverified-txn-produce"
	TxnCommitUnfenced       ID = "txn-offset-commit-unfenced"
	FetchIgnoresPending     ID = "offset-fetch-ignores-pending"
	ParkedFetchDropsAborts  ID = "parked-fetch-drops-aborts"
	GroupLoadFirstChunk     ID = "group-load-first-chunk"
	SyncHasNoDeadline       ID = "sync-has-no-deadline"
	FalseCleanShutdown      ID = "false-clean-shutdown"
	CompactAboveWatermark   ID = "compact-above-hw"
	MissesTruncation        ID = "consumer-misses-truncation"
	AutoCommitInsidePoll    ID = "autocommit-inside-poll"
	FetchWhileRevoking      ID = "fetch-while-revoking"
)

// In reports whether the process runs a Kafka that has the defect.
func (id ID) In(process *sim.Process) bool { return process.World().Switched(string(id)) }

// Info describes a defect.
type Info struct {
	ID          ID
	Reference   string
	Description string
}

// List describes every defect.
func List() []Info {
	return []Info{
		{TruncateToWatermark, "KIP-101", "A new follower cuts its log back to its own high watermark, and ignores leader epochs."},
		{EpochReplyOmitsEpoch, "KIP-279, KAFKA-6361", "A follower truncates once, without learning whether the leader ever had its epoch."},
		{UnfencedReplicaFetch, "KIP-320, KAFKA-7395", "A leader credits the fetches of a follower that is still in an older epoch."},
		{JoinBelowEpochStart, "KAFKA-7128", "A follower joins the ISR on reaching a new leader's out-of-date high watermark."},
		{WatermarkIgnoresPending, "KIP-497, KAFKA-8836", "The high watermark does not wait for a follower whose admission the controller has yet to confirm."},
		{ListOffsetsStale, "KIP-207, KAFKA-2334", "A new leader gives its out-of-date high watermark as the end offset."},
		{StaleBrokerEpoch, "KIP-903, KAFKA-14617", "A broker is admitted to the ISR on what its earlier incarnation held."},
		{FencedReplicaJoins, "KIP-841, KAFKA-13916", "A fenced broker is admitted to the ISR."},
		{BatchFenceStaleState, "KAFKA-13173", "Brokers that are fenced in one pass are each removed from the ISR as it was before the pass."},
		{RaftNoFlush, "KAFKA-10533", "Voters vouch for metadata that they have not synced."},
		{ProducerDiesWithLog, "KIP-360, KAFKA-7190", "A log forgets a producer with its last batch, and the producer starts over in the same epoch."},
		{LateEndTxn, "KIP-890, KAFKA-17754", "Transactions share an epoch, so a delayed EndTxn ends a later one."},
		{UnverifiedTxnProduce, "KIP-890, KAFKA-14561", "A leader appends to a transaction without asking whether it is still open."},
		{TxnCommitUnfenced, "KIP-447, KAFKA-9365", "Offsets are committed in a transaction whatever the sender's generation."},
		{FetchIgnoresPending, "KIP-447, KAFKA-9346", "OffsetFetch gives the old offset while a transaction has a newer one pending."},
		{ParkedFetchDropsAborts, "KAFKA-5376", "A fetch that has waited in purgatory lists no aborted transactions."},
		{GroupLoadFirstChunk, "KAFKA-5600", "A loading coordinator keeps what an earlier chunk of its log said."},
		{SyncHasNoDeadline, "KAFKA-12890", "A group waits for ever for a SyncGroup, as long as heartbeats come."},
		{FalseCleanShutdown, "KAFKA-15375", "A broker marks its shutdown as clean although it never recovered from the crash before."},
		{CompactAboveWatermark, "KAFKA-13194", "The cleaner lets uncommitted records replace committed ones."},
		{MissesTruncation, "KIP-320, KAFKA-7747", "A consumer keeps its position under a new leader without checking it."},
		{AutoCommitInsidePoll, "KAFKA-2942", "An automatic commit covers the records that the poll is about to return."},
		{FetchWhileRevoking, "KAFKA-14196", "A poll returns records of partitions whose last commit is already on its way."},
	}
}
