// Package clients holds the applications that run against a real cluster. They do
// through franz-go what those of a simulated run do, and record the same history.
package clients

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/internal/franz"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	// retryPause is how long an application waits before it tries a failed call again.
	retryPause = 100 * time.Millisecond
	// farewellTimeMax bounds each of a client's last requests.
	farewellTimeMax = 3 * time.Second
)

// Program leads the clients through a run. A deadline is a time in the history.
type Program interface {
	// Prepare starts the clients, and returns when they are ready for faults.
	Prepare(deadline time.Duration) error
	// Offer starts the traffic, which runs until the end.
	Offer(end time.Duration)
	// Settle follows the healing: it lets open work end, and has the cluster show progress.
	Settle(deadline time.Duration)
	// ReadAll is the final read.
	ReadAll(deadline time.Duration)
}

// Setup is what the clients are told.
type Setup struct {
	// Scenario names the topics as they are on the cluster.
	Scenario *scenario.Scenario
	Seed     uint64
	// Namespace starts the name of each group and transactional id.
	Namespace string
	// Connection says how to reach the cluster. It wins over the scenario's settings.
	Connection []kgo.Opt
}

// Groups names those that the program will form.
func (s Setup) Groups() (names []string) {
	if workload := s.Scenario.Workload; workload.Program.UsesGroups() {
		for number := range workload.Groups {
			names = append(names, fmt.Sprintf("%sgroup-%d", s.Namespace, number+1))
		}
	}
	return names
}

// Validate tells whether franz-go accepts the settings. It connects to nothing.
func (s Setup) Validate() error {
	producer, consumer := s.Scenario.Producer, s.Scenario.ConsumerFor(s.Seed)
	producer.TransactionalID, consumer.GroupID = "", s.Namespace
	if err := kgo.ValidateOpts(slices.Concat(franz.Producer(producer), s.Connection)...); err != nil {
		return fmt.Errorf("franz-go refuses the producer's settings: %w", err)
	}
	if err := kgo.ValidateOpts(slices.Concat(franz.Consumer(consumer), s.Connection)...); err != nil {
		return fmt.Errorf("franz-go refuses the consumer's settings: %w", err)
	}
	return nil
}

// Rig is what a program runs on.
type Rig struct {
	Setup
	Program
	*Journal

	consumer   config.Consumer
	partitions []event.Partition // by history.PartitionID
	ids        map[event.Partition]history.PartitionID
	monitor    *client // for the operator's questions

	ctx    context.Context // of all that the clients do
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	// The journal's lock guards these.
	open             []*client
	cohorts          []*cohort
	transactionalIDs []string
	trouble          error // the latest error that a client met
}

// New returns the rig of a valid setup. Cancelling makes every call return soon. The caller must Close it.
func New(ctx context.Context, setup Setup) *Rig {
	r := &Rig{Setup: setup, Journal: NewJournal(), consumer: setup.Scenario.ConsumerFor(setup.Seed), ids: map[event.Partition]history.PartitionID{}}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.consumer.GroupID = "" // a user's file may name a group that is in use
	r.partitions = setup.Scenario.Stage().Partitions
	r.Record(func(recorder *history.Recorder) {
		for _, partition := range r.partitions {
			r.ids[partition] = recorder.Partition(partition)
		}
	})
	r.monitor = r.connect(franz.Client(config.DefaultConsumer().Client))
	r.monitor.enrol("monitor")
	switch setup.Scenario.Workload.Program {
	case scenario.Group:
		r.Program = newGroup(r)
	case scenario.Txn:
		r.Program = newTransactional(r)
	case scenario.ExactlyOnce:
		r.Program = newPipeline(r)
	default:
		r.Program = newQueue(r)
	}
	return r
}

// Close stops the clients, aborts the transactions that they leave open, and returns the history.
func (r *Rig) Close() *history.History {
	r.cancel()
	r.tasks.Wait()
	h := r.Finish()
	var farewells sync.WaitGroup
	for _, c := range r.open {
		if c != r.monitor {
			farewells.Go(c.hangUp)
		}
	}
	farewells.Wait()
	for _, id := range r.transactionalIDs {
		farewells.Go(func() { r.fence(id) })
	}
	farewells.Wait()
	r.monitor.hangUp()
	return h
}

func (r *Rig) partitionID(topic string, index int) history.PartitionID {
	return r.ids[event.Partition{Topic: topic, Index: int32(index)}]
}

// partitionsOf lists the partitions of some topics.
func (r *Rig) partitionsOf(topics ...scenario.Topic) (ids []history.PartitionID) {
	for _, topic := range topics {
		for index := range topic.Partitions {
			ids = append(ids, r.partitionID(topic.Name, index))
		}
	}
	return ids
}

func (r *Rig) allPartitions() []history.PartitionID { return r.partitionsOf(r.Scenario.Topics...) }

// await reports whether the condition held by the deadline.
func (r *Rig) await(deadline time.Duration, condition func() bool) bool {
	for !condition() {
		if r.Elapsed() >= deadline || !Sleep(r.ctx, retryPause) {
			return false
		}
	}
	return true
}

// sitOut waits for the deadline, since only then is what is missing an anomaly.
func (r *Rig) sitOut(deadline time.Duration) { Sleep(r.ctx, deadline-r.Elapsed()) }

func (r *Rig) note(err error) {
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		r.Record(func(*history.Recorder) { r.trouble = err })
	}
}

// unready explains why something did not come about before the faults.
func (r *Rig) unready(what string) (err error) {
	err = errors.New(what + " before any fault")
	r.Record(func(*history.Recorder) {
		if r.trouble != nil {
			err = fmt.Errorf("%w: %w", err, r.trouble)
		}
	})
	return err
}

// idOf also takes a partition that someone has added to a topic during the run.
func idOf(recorder *history.Recorder, topic string, index int32) history.PartitionID {
	return recorder.Partition(event.Partition{Topic: topic, Index: index})
}

// Sleep reports whether the time passed before the context ended.
func Sleep(ctx context.Context, span time.Duration) bool {
	select {
	case <-time.After(span):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
