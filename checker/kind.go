package checker

// Kind is a kind of anomaly. It has Jepsen's name where Jepsen has one.
type Kind string

// The kinds that Check finds in what clients saw.
const (
	LostWrite           Kind = "lost-write"
	Unseen              Kind = "unseen"
	Duplicate           Kind = "duplicate"
	NonmonotonicSend    Kind = "nonmonotonic-send"
	InventedRecord      Kind = "invented-record"
	CorruptedRecord     Kind = "corrupted-record"
	MisplacedRecord     Kind = "misplaced-record"
	AbortedRead         Kind = "G1a"
	InconsistentOffsets Kind = "inconsistent-offsets"
	PollSkip            Kind = "poll-skip"
	NonmonotonicPoll    Kind = "nonmonotonic-poll"
	VanishedRead        Kind = "vanished-read"
	EndOffsetRegression Kind = "end-offset-regression"
	Nonlinearizable     Kind = "nonlinearizable"
	Stuck               Kind = "stuck"

	OpenTransactionRead Kind = "open-transaction-read"
	TornTransaction     Kind = "torn-transaction"
	WriteReadCycle      Kind = "G1c"
	FencedWrite         Kind = "fenced-write"
	WrongTotal          Kind = "wrong-total"

	ProcessedTwice            Kind = "processed-twice"
	NeverProcessed            Kind = "never-processed"
	TwoOwners                 Kind = "two-owners"
	UncommittedHandover       Kind = "uncommitted-handover"
	EarlyCommit               Kind = "early-commit"
	CommittedOffsetLost       Kind = "committed-offset-lost"
	CommittedOffsetRegression Kind = "committed-offset-regression"
	UncommittedOffset         Kind = "uncommitted-offset"
	NonlinearizableOffset     Kind = "nonlinearizable-offset"

	LastValueLost      Kind = "last-value-lost"
	ResurrectedKey     Kind = "resurrected-key"
	MissedTombstone    Kind = "missed-tombstone"
	NonlinearizableKey Kind = "nonlinearizable-key"
	PrematureDeletion  Kind = "premature-deletion"
)

// The kinds that package transfer finds in what a connector or a mirror has copied.
const (
	MissingCopy       Kind = "missing-copy"
	RepeatedCopy      Kind = "repeated-copy"
	ReorderedCopy     Kind = "reordered-copy"
	InventedCopy      Kind = "invented-copy"
	EarlyOffset       Kind = "early-offset"
	UnsafeTranslation Kind = "unsafe-translation"
	MirrorLoop        Kind = "mirror-loop"
	LostWithSite      Kind = "lost-with-site"
)

// The kinds that Replication finds in what brokers did.
const (
	TwoLeaders            Kind = "two-leaders"
	ReplicaDivergence     Kind = "replica-divergence"
	ReplicaLacksCommitted Kind = "replica-lacks-committed"
	LeaderLacksCommitted  Kind = "leader-lacks-committed"
	FencedInISR           Kind = "fenced-in-isr"
	StaleISRProposal      Kind = "stale-isr-proposal"
	UnfencedFollower      Kind = "unfenced-follower"
	UncommittedCleaned    Kind = "uncommitted-cleaned"
	WrongMarker           Kind = "wrong-marker"
	SequenceHole          Kind = "sequence-hole"
	SequenceReused        Kind = "sequence-reused"
	SkippedRecovery       Kind = "skipped-recovery"

	TwoControllers       Kind = "two-controllers"
	DeposedController    Kind = "deposed-controller"
	NonlinearizableZnode Kind = "nonlinearizable-znode"
)

// The kinds that Schemas finds in what a schema registry said.
const (
	ReusedSchemaID     Kind = "reused-schema-id"
	LostSchema         Kind = "lost-schema"
	IncompatibleSchema Kind = "incompatible-schema"
	UndecodableWrite   Kind = "undecodable-write"
)

// The kinds that are found in what a stream processor did.
const (
	Overcount        Kind = "overcount"
	WrongResult      Kind = "wrong-result"
	StoreMismatch    Kind = "store-mismatch"
	ProcessingHalted Kind = "processing-halted"
	SkippedRecord    Kind = "skipped-record"
)

var meanings = [...]struct {
	kind    Kind
	meaning string
}{
	{LostWrite, "an acknowledged record is not in the log"},
	{Unseen, "an acknowledged record was never read, and nothing proves it lost"},
	{Duplicate, "one record is in the log at several offsets"},
	{NonmonotonicSend, "a producer's records are in the log in another order than it sent them"},
	{InventedRecord, "a consumer read a record that nobody had sent"},
	{CorruptedRecord, "a record was read with other content than was sent, or could not be decoded"},
	{MisplacedRecord, "a record is not in the partition or at the offset that its producer was told"},
	{AbortedRead, "a consumer read a record whose send had definitely failed, or whose transaction aborted"},
	{InconsistentOffsets, "clients saw different records at one offset"},
	{PollSkip, "a consumer passed over records without a seek or a reset"},
	{NonmonotonicPoll, "a consumer went back without a seek or a reset"},
	{VanishedRead, "a record that was read is no longer at its offset"},
	{EndOffsetRegression, "a partition's end offset went back"},
	{Nonlinearizable, "no single log explains the results and the timing of the operations"},
	{Stuck, "something made no progress in time after the faults had ended"},
	{OpenTransactionRead, "a read_committed consumer read a record before its transaction was asked to commit"},
	{TornTransaction, "one part of a transaction is visible and another is not"},
	{WriteReadCycle, "transactions read each other's writes, or one read its own"},
	{FencedWrite, "a producer committed a transaction after a newer instance had fenced it"},
	{WrongTotal, "the transfers in the log do not keep the total"},
	{ProcessedTwice, "a group that promises at most once processed a record again"},
	{NeverProcessed, "a group that promises at least once never processed a record"},
	{TwoOwners, "two members of a group owned a partition in one generation"},
	{UncommittedHandover, "a member handed a partition over in order, but its last commit left out records that it had processed"},
	{EarlyCommit, "a member that commits only after processing had a record committed before it processed it"},
	{CommittedOffsetLost, "a group's offset is older than a commit that had been acknowledged"},
	{CommittedOffsetRegression, "a group's offset went back to an older commit than had been fetched before"},
	{UncommittedOffset, "a group's offset is one that nobody committed, or whose commit failed or aborted"},
	{NonlinearizableOffset, "no single order explains the commits and fetches of a group's offset"},
	{LastValueLost, "the latest value of a key is not in the compacted log"},
	{ResurrectedKey, "a deleted key has a value in the compacted log"},
	{MissedTombstone, "a reader rebuilt a table that holds a value whose tombstone it missed"},
	{NonlinearizableKey, "no single order explains the writes of a key and the tables that readers rebuilt"},
	{PrematureDeletion, "records were deleted that neither retention nor a request allowed to go"},
	{Overcount, "a count ended higher than a sequential evaluation of the input gives"},
	{WrongResult, "a stream processor's committed results differ from a sequential evaluation of its input"},
	{StoreMismatch, "a restored state store differs from its changelog"},
	{ProcessingHalted, "a stream processor stopped at an error that trying again would not cure"},
	{SkippedRecord, "a stream processor skipped a record that it could not decode"},
	{ReusedSchemaID, "one id stood for two different schemas"},
	{LostSchema, "the registry no longer has a version that it had acknowledged"},
	{IncompatibleSchema, "the registry took a version that its compatibility level forbids"},
	{UndecodableWrite, "a record's schema id no longer decodes it into what was written"},
	{MissingCopy, "a row or a record never reached the other side of a connector or a mirror"},
	{RepeatedCopy, "a row or a record that was to be copied exactly once arrived more often"},
	{ReorderedCopy, "rows or records first arrived in another order than they have at their origin"},
	{InventedCopy, "something arrived that is not at the origin"},
	{EarlyOffset, "a connector's offset passed a record that the other side had not acknowledged"},
	{UnsafeTranslation, "a translated offset would have a group skip a record that it has not read"},
	{MirrorLoop, "a record was mirrored back to the cluster that it came from"},
	{LostWithSite, "an acknowledged record had not been mirrored when its site was lost"},
	{TwoLeaders, "two brokers led a partition in one epoch"},
	{ReplicaDivergence, "a replica differs from the committed log below its high watermark"},
	{ReplicaLacksCommitted, "a member of the ISR or ELR does not hold the whole committed log"},
	{LeaderLacksCommitted, "a leader that was elected as safe does not hold the whole committed log"},
	{FencedInISR, "the controller keeps a fenced broker in the ISR of a partition that has a leader"},
	{StaleISRProposal, "a broker was admitted to an ISR on what its earlier incarnation held"},
	{UnfencedFollower, "a leader committed on the word of a follower that had not heard of its election"},
	{UncommittedCleaned, "a replica trimmed or compacted its log beyond what was ever committed"},
	{WrongMarker, "a transaction marker says the opposite of what the coordinator decided"},
	{SequenceHole, "a partition took a producer's later batch first, and refuses the earlier one for good"},
	{SequenceReused, "a partition took two different batches under one producer id, epoch and sequence"},
	{SkippedRecovery, "a broker passed for cleanly shut down with a log that it had not recovered since a crash"},
	{TwoControllers, "two brokers acted as the controller in one epoch"},
	{DeposedController, "a controller acted after its successor"},
	{NonlinearizableZnode, "no single order explains the outcomes of the writes to ZooKeeper"},
}

// Kinds lists every kind, in the order that results use.
func Kinds() []Kind {
	kinds := make([]Kind, len(meanings))
	for i, entry := range meanings {
		kinds[i] = entry.kind
	}
	return kinds
}

// Meaning describes the kind in one line. It is empty for a name that is no kind.
func (k Kind) Meaning() string {
	for _, entry := range meanings {
		if entry.kind == k {
			return entry.meaning
		}
	}
	return ""
}
