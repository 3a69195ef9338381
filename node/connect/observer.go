package connect

import "github.com/kafsim/kafsim/node/client"

// Observer watches one run of a task, from its start until Ended. No method may
// block. Embed NoObserver to implement only some.
type Observer interface {
	// Resumed tells what a source task was told of its stored offset, which may be nil.
	Resumed(source, offset Fields)
	// Sending may add headers to a record for the producer. What it returns, unless nil, is told the outcome.
	Sending(from *SourceRecord, record *client.Record) func(client.Receipt, error)
	// Storing comes before an offset is written to the offsets topic.
	Storing(source, offset Fields)
	// Transaction tells each step of an exactly-once source. Only the ends of steps have an error.
	Transaction(step TransactionStep, err error)

	// DeadLettered follows the acknowledgement of a dead letter, and Skipped stands in for it if there is no such topic.
	DeadLettered(client.ConsumerRecord)
	Skipped(client.ConsumerRecord)
	// Committing comes before a sink's offsets are committed.
	Committing([]client.Offset)

	// Ended has the error that failed the task, or nil. It is not called if the worker dies.
	Ended(error)
}

// TransactionStep is a moment in the life of a transactional producer.
type TransactionStep uint8

// The steps.
const (
	InitBegins TransactionStep = iota
	InitEnds
	TransactionBegins
	CommitBegins
	CommitEnds
)

// NoObserver is an Observer that does nothing.
type NoObserver struct{}

// Resumed does nothing.
func (NoObserver) Resumed(_, _ Fields) {}

// Sending does nothing.
func (NoObserver) Sending(*SourceRecord, *client.Record) func(client.Receipt, error) { return nil }

// Storing does nothing.
func (NoObserver) Storing(_, _ Fields) {}

// Transaction does nothing.
func (NoObserver) Transaction(TransactionStep, error) {}

// DeadLettered does nothing.
func (NoObserver) DeadLettered(client.ConsumerRecord) {}

// Skipped does nothing.
func (NoObserver) Skipped(client.ConsumerRecord) {}

// Committing does nothing.
func (NoObserver) Committing([]client.Offset) {}

// Ended does nothing.
func (NoObserver) Ended(error) {}
