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
)

// The kinds that Replication finds in what brokers did.
const (
	TwoLeaders            Kind = "two-leaders"
	ReplicaDivergence     Kind = "replica-divergence"
	ReplicaLacksCommitted Kind = "replica-lacks-committed"
	LeaderLacksCommitted  Kind = "leader-lacks-committed"
)

var meanings = [...]struct {
	kind    Kind
	meaning string
}{
	{LostWrite, "an acknowledged record is not in the log"},
	{Unseen, "an acknowledged record was never read, and nothing proves it lost"},
	{Duplicate, "one send is in the log at several offsets"},
	{NonmonotonicSend, "a producer's records are in the log in another order than it sent them"},
	{InventedRecord, "a consumer read a record that nobody had sent"},
	{CorruptedRecord, "a record was read with other content than was sent, or could not be decoded"},
	{MisplacedRecord, "a record is not in the partition or at the offset that its producer was told"},
	{AbortedRead, "a consumer read a record whose send had definitely failed"},
	{InconsistentOffsets, "clients saw different records at one offset"},
	{PollSkip, "a consumer passed over records without a seek or a reset"},
	{NonmonotonicPoll, "a consumer went back without a seek or a reset"},
	{VanishedRead, "a record that was read is no longer at its offset"},
	{EndOffsetRegression, "a partition's end offset went back"},
	{Nonlinearizable, "no single log explains the results and the timing of the operations"},
	{Stuck, "something made no progress in time after the faults had ended"},
	{TwoLeaders, "two brokers led a partition in one epoch"},
	{ReplicaDivergence, "a replica differs from the committed log below its high watermark"},
	{ReplicaLacksCommitted, "a member of the ISR or ELR does not hold the whole committed log"},
	{LeaderLacksCommitted, "a leader that was elected as safe does not hold the whole committed log"},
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
