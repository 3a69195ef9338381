package streams

import (
	"iter"

	"github.com/kafsim/kafsim/node/client"
)

// Observer is told what an instance does. Each function is optional, and none may block.
type Observer struct {
	// Started is told when an active task has restored its stores, before it processes anything.
	Started func(Start)
	// Processing is told before a task processes or skips a record.
	Processing func(record client.ConsumerRecord)
	// Sent is told of all that results from that record, changelog records too.
	Sent func(topic string, key []byte)
	// Skipped is told of a record that Settings.SkipUndecodable lets pass. Otherwise Run returns the error.
	Skipped func(*UndecodableError)
	// Interrupted is told why the instance drops its uncommitted work and joins the group again.
	Interrupted func(error)
}

// Start describes the beginning of a task's run on one instance, which lasts until the next rebalance.
type Start struct {
	Task       string // the sub-topology and the partition, such as 1_0
	Generation int32  // of the group
	// Offsets are the committed ones of its inputs; -1 where there is none.
	Offsets []client.Offset
	Stores  []RestoredStore
}

// RestoredStore is a store that has caught up with its changelog.
type RestoredStore struct {
	Changelog client.Partition
	// The instance had the changelog up to From already, on disk or as a standby. It read the rest, up to To.
	From, To int64
	// Entries lists the keys and values in order. It gives the same whenever it is called.
	Entries iter.Seq2[string, []byte]
}

func (o *Observer) complete() {
	orNothing(&o.Started)
	orNothing(&o.Processing)
	orNothing(&o.Skipped)
	orNothing(&o.Interrupted)
	if o.Sent == nil {
		o.Sent = func(string, []byte) {}
	}
}

func orNothing[T any](hook *func(T)) {
	if *hook == nil {
		*hook = func(T) {}
	}
}
