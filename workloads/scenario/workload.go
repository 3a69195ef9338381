package scenario

import (
	"errors"
	"fmt"
	"time"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// Workload is the traffic.
type Workload struct {
	Producers  int           // at least 1
	Consumers  int           // may be 0 for a Queue
	Rate       int           // records a second, of all producers together
	RecordSize int           // bytes of a value, at least 16
	Keys       int           // distinct keys; 0 means null keys
	Duration   time.Duration // of the fault phase
	Application
	// Unordered says that a source connector promises no order. It follows from the other settings.
	Unordered bool
}

// Application is what the clients do, and how carefully.
type Application struct {
	Program Program `json:"program"`

	// WarmUp has a producer await its first acknowledgement from a partition before it sends more there.
	WarmUp bool `json:"warm_up"`
	// Resend has a producer send a record again after an error that leaves its fate unknown.
	Resend bool `json:"resend"`
	// Grow lets the nemesis add partitions to the first topic.
	Grow bool `json:"grow"`

	// Groups is how many groups the consumers are dealt into. Each reads everything.
	Groups int `json:"groups"`
	// VaryProtocol has each seed draw the group protocol and the assignor, where no setting names them.
	VaryProtocol bool `json:"vary_protocol"`
	// Commit is when a member commits what it has polled.
	Commit CommitTime `json:"commit"`
	// Workers hands the polled records to background tasks, and polls on.
	Workers bool `json:"workers"`
	// Idempotent makes processing a record again do nothing.
	Idempotent bool `json:"idempotent"`
	// Promise is how often each record must be processed.
	Promise Promise `json:"promise"`

	// Aborts is the percentage of transactions that the application aborts of its own accord.
	Aborts int `json:"aborts"`
	// Rewind has it seek back to the committed offsets after an abort.
	Rewind bool `json:"rewind"`

	// ScanPause is how long a reader that rebuilds a table rests after each poll.
	ScanPause nemesis.Duration `json:"scan_pause"`

	Streaming
	Script

	// Poison is the percentage of a sink's records that are not in its converter's format.
	Poison int `json:"poison,omitempty"`
	// FailoverDelay is how long it takes to decide that a lost site's consumers must move.
	FailoverDelay nemesis.Duration `json:"failover_delay,omitempty"`
}

// Program names a kind of application.
type Program string

// The programs.
const (
	Queue       Program = "queue"        // each consumer reads every partition
	Group       Program = "group"        // consumer groups process records and commit offsets
	Txn         Program = "txn"          // transactions that mix sends and polls
	ExactlyOnce Program = "exactly-once" // consume, transform and produce in transactions
	Bank        Program = "bank"         // transfers across partitions in transactions
	Compaction  Program = "compaction"   // a compacted topic as a table
	Retention   Program = "retention"    // a queue whose old records expire or are deleted

	SchemaRegistry Program = "schema-registry" // a queue of records whose schemas keep changing
	ConnectSource  Program = "connect-source"  // a connector brings the rows of an outside system into a topic
	ConnectSink    Program = "connect-sink"    // a connector takes a topic's records to an outside system
	Mirror         Program = "mirror"          // MirrorMaker copies topics between sites
	Failover       Program = "failover"        // the first site is lost, and its group moves to the second
)

// CommitTime is when a member of a group commits offsets.
type CommitTime string

// The times.
const (
	CommitAfter  CommitTime = "after"  // processing
	CommitBefore CommitTime = "before" // processing
	CommitAuto   CommitTime = "auto"   // left to enable.auto.commit
)

// Promise is how often an application must process each record.
type Promise string

// The promises.
const (
	AtLeastOnce Promise = "at-least-once"
	AtMostOnce  Promise = "at-most-once"
	Once        Promise = "once"
)

func usualApplication() Application {
	return Application{Program: Queue, WarmUp: true, Groups: 1, VaryProtocol: true, Commit: CommitAfter, Promise: AtLeastOnce, Rewind: true}
}

func (a *Application) knobs() []knob {
	return []knob{
		{scopeWorkload, "program", setChoice(&a.Program, Queue, Group, Txn, ExactlyOnce, Bank, Compaction, Retention, Streams, KSQL, SchemaRegistry,
			ConnectSource, ConnectSink, Mirror, Failover)},
		{scopeWorkload, "warm_up", setBool(&a.WarmUp)},
		{scopeWorkload, "resend", setBool(&a.Resend)},
		{scopeWorkload, "grow", setBool(&a.Grow)},
		{scopeWorkload, "groups", setNumber(&a.Groups, 1, clientsMax)},
		{scopeWorkload, nameVaryProtocol, setBool(&a.VaryProtocol)},
		{scopeWorkload, "commit", setChoice(&a.Commit, CommitAfter, CommitBefore, CommitAuto)},
		{scopeWorkload, "workers", setBool(&a.Workers)},
		{scopeWorkload, "idempotent", setBool(&a.Idempotent)},
		{scopeWorkload, "promise", setChoice(&a.Promise, AtLeastOnce, AtMostOnce, Once)},
		{scopeWorkload, "aborts", setNumber(&a.Aborts, 0, abortsMax)},
		{scopeWorkload, "rewind", setBool(&a.Rewind)},
		{scopeWorkload, "scan_pause", setSpan(&a.ScanPause, 0, time.Minute)},
	}
}

// UsesGroups reports whether the program's consumers join groups.
func (p Program) UsesGroups() bool {
	return p == Group || p == ExactlyOnce || p.UsesStreams() || p.UsesMirror()
}

// UsesTransactions reports whether the program writes in transactions.
func (p Program) UsesTransactions() bool {
	return p == Txn || p == ExactlyOnce || p == Bank || p.UsesStreams()
}

func (p Program) features() []config.Feature {
	var features []config.Feature
	if p.UsesGroups() {
		features = append(features, config.FeatureGroups)
	}
	if p.UsesTransactions() {
		features = append(features, config.FeatureTransactions)
	}
	return features
}

// checkProgram refuses a scenario that does not give its program what it needs.
func (s *Scenario) checkProgram() error {
	w, brokers := s.Workload, s.Cluster.Brokers
	first, _ := s.Broker.Topic.With(s.Topics[0].Settings) // they have been resolved
	switch {
	case w.Program.UsesGroups() && w.Consumers < w.Groups:
		return fmt.Errorf("%d consumers cannot form %d groups: raise workload.consumers", w.Consumers, w.Groups)
	case w.Program == Group && w.Commit == CommitAuto && !s.Consumer.AutoCommit:
		return errors.New("workload.commit is auto, but consumer.enable.auto.commit is false, so nothing would commit")
	case w.Program.UsesGroups() && int(s.Broker.Groups.TopicReplicationFactor) > brokers:
		return fmt.Errorf("groups need broker.offsets.topic.replication.factor to be at most the %d brokers", brokers)
	case w.Program.UsesTransactions() && int(s.Broker.Transactions.TopicReplicationFactor) > brokers:
		return fmt.Errorf("transactions need broker.transaction.state.log.replication.factor to be at most the %d brokers", brokers)
	case w.Program.UsesTransactions() && !s.Producer.Idempotence:
		return errors.New("transactions need an idempotent producer: acks=all, retries above 0 and enable.idempotence=true")
	case w.Program == ExactlyOnce && len(s.Topics) != 2:
		return errors.New("the program exactly-once needs two topics: its input, then its output")
	case w.Program == Bank && s.Topics[0].Partitions < 2:
		return errors.New("the program bank needs at least two partitions to transfer between")
	case w.Program == Compaction && !first.CleanupPolicy.Compact:
		return errors.New("the program compaction needs topic.cleanup.policy=compact")
	case first.CleanupPolicy.Compact && w.Keys == 0:
		return errors.New("a compacted topic refuses null keys: raise workload.keys")
	case w.Grow && (w.Program == Bank || first.CleanupPolicy.Compact):
		return errors.New("workload.grow would move keys to other partitions, which a bank or a compacted topic cannot bear")
	}
	return nil
}
