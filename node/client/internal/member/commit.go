package member

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/client/internal/consumer"
	"github.com/kafsim/kafsim/node/event"
)

// ErrCommitFailed means that the group has moved on without the member.
var ErrCommitFailed = errors.New("the group has moved on without this member, as it does after max.poll.interval.ms without a poll or a session without a heartbeat")

// Commit is one attempt to commit offsets.
type Commit struct {
	Offsets   []consumer.Progress // in the order of their partitions; not to be modified
	Automatic bool
}

// CommitError is the error of every failed commit.
type CommitError struct {
	// MaybeApplied is false only if none of the offsets is, or ever will be, committed by it.
	MaybeApplied bool
	Err          error
}

func (e *CommitError) Error() string {
	if e.MaybeApplied {
		return fmt.Sprintf("the offsets may or may not be committed: %v", e.Err)
	}
	return fmt.Sprintf("the offsets were not committed: %v", e.Err)
}

func (e *CommitError) Unwrap() error { return e.Err }

// commits is the state of a member's commits.
type commits struct {
	queued     []*attempt // until the coordinator is ready, in order
	unfinished int        // attempts that are queued or out
	callbacks  []func()   // for the application's task to run
	autoAt     time.Duration
	last       *lastCommit // nil unless a revocation waits for it
}

// attempt is one OffsetCommit request.
type attempt struct {
	Commit
	credentials Metadata
	sendBy      time.Duration
	observers   []func(error)
	sent, ended bool
	failure     *CommitError
}

// lastCommit is the automatic commit before a revocation.
type lastCommit struct {
	attempt           *attempt // nil during a backoff
	retryAt, giveUpAt time.Duration
}

// CommitSync blocks until the offsets are committed, and retries what may yet succeed.
func (m *Member) CommitSync(offsets []consumer.Progress) error {
	offsets, err := m.checkOffsets(offsets)
	if err == nil {
		err = m.cluster.MayBlock()
	}
	if err != nil {
		return &CommitError{Err: err}
	}
	err = m.commitSync(offsets, false)
	m.runCallbacks()
	return err
}

func (m *Member) commitSync(offsets []consumer.Progress, automatic bool) error {
	deadline, maybeApplied := m.process.Deadline(m.settings.APITimeout), false
	for failures := 1; ; failures++ {
		a := m.begin(offsets, automatic, nil)
		if err := m.await(deadline, func() bool { return a.ended }); err != nil {
			m.withdraw(a, err)
			return &CommitError{MaybeApplied: maybeApplied || a.sent, Err: err}
		}
		if a.failure == nil {
			return nil
		}
		maybeApplied = maybeApplied || a.failure.MaybeApplied
		if !Retriable(a.failure) {
			return &CommitError{MaybeApplied: maybeApplied, Err: a.failure.Err}
		}
		retryAt := max(m.cluster.RetryAt(failures), m.process.Deadline(idlePollFloor))
		if err := m.await(deadline, func() bool { return !m.backingOff(retryAt) }); err != nil {
			return &CommitError{MaybeApplied: maybeApplied, Err: fmt.Errorf("%w, after: %w", err, a.failure.Err)}
		}
	}
}

// CommitAsync makes one attempt. Unless it fails, done is told the outcome within a later call.
func (m *Member) CommitAsync(offsets []consumer.Progress, done func(error)) error {
	offsets, err := m.checkOffsets(offsets)
	if err != nil {
		return &CommitError{Err: err}
	}
	m.runCallbacks()
	if err := m.cluster.Usable(); err != nil {
		return &CommitError{Err: err}
	}
	m.begin(offsets, false, func(err error) {
		if done != nil {
			m.commits.callbacks = append(m.commits.callbacks, func() { done(err) })
		}
	})
	return nil
}

// checkOffsets returns a sorted copy of the offsets, or of the positions if there are none.
func (m *Member) checkOffsets(offsets []consumer.Progress) ([]consumer.Progress, error) {
	if err := m.checkGroup(); err != nil {
		return nil, err
	}
	if len(offsets) == 0 {
		return m.reader.Consumed(), nil
	}
	offsets = slices.Clone(offsets)
	slices.SortFunc(offsets, func(a, b consumer.Progress) int { return consumer.Compare(a.Partition, b.Partition) })
	for i, o := range offsets {
		if err := m.reader.Check([]event.Partition{o.Partition}); err != nil {
			return nil, err
		}
		switch {
		case o.Offset < 0:
			return nil, fmt.Errorf("offset %d of %s is negative", o.Offset, o.Partition)
		case len(o.Metadata) > math.MaxInt16:
			return nil, fmt.Errorf("%s: %w", o.Partition, kerr.OffsetMetadataTooLarge)
		case i > 0 && o.Partition == offsets[i-1].Partition:
			return nil, fmt.Errorf("%s is named twice", o.Partition)
		}
	}
	return offsets, nil
}

// Committed blocks until it has the group's progress in each partition.
func (m *Member) Committed(ids []event.Partition) ([]consumer.Progress, error) {
	if err := m.checkGroup(); err != nil {
		return nil, err
	}
	return m.reader.Committed(ids)
}

func (m *Member) runCallbacks() {
	for len(m.commits.callbacks) > 0 {
		callback := m.commits.callbacks[0]
		m.commits.callbacks = m.commits.callbacks[1:]
		callback()
	}
}

func (m *Member) autoCommitIfDue() {
	c := &m.commits
	if !m.settings.AutoCommit || c.last != nil || m.backingOff(c.autoAt) {
		return
	}
	c.autoAt = m.process.Deadline(max(m.settings.AutoCommitInterval, idlePollFloor))
	m.backingOff(c.autoAt)
	offsets := m.reader.Consumed()
	if len(offsets) == 0 || len(c.queued) > 0 {
		return
	}
	m.begin(offsets, true, func(err error) {
		if err != nil && Retriable(err) {
			c.autoAt = min(c.autoAt, m.cluster.RetryAt(1))
		}
	})
}

// commitBeforeRevoking works at the last automatic commit of the partitions,
// for up to the rebalance timeout, and reports whether that is over.
func (m *Member) commitBeforeRevoking() bool {
	if !m.settings.AutoCommit {
		return true
	}
	if m.commits.last == nil {
		m.commits.last = &lastCommit{giveUpAt: m.process.Deadline(m.settings.PollIntervalMax)}
	}
	last := m.commits.last
	if last.attempt == nil && !m.backingOff(last.retryAt) {
		last.attempt = m.begin(m.reader.Consumed(), true, nil)
	}
	over := !m.backingOff(last.giveUpAt)
	if a := last.attempt; a != nil && a.ended {
		// A heartbeat may have brought a newer epoch since, with which the commit will do.
		again := a.failure != nil && !errors.Is(a.failure, kerr.UnknownTopicOrPartition) &&
			(Retriable(a.failure) || errors.Is(a.failure, kerr.StaleMemberEpoch))
		over = over || !again
		last.attempt, last.retryAt = nil, max(m.cluster.RetryAt(1), m.process.Deadline(idlePollFloor))
		m.backingOff(last.retryAt)
	}
	if over {
		m.commits.last = nil
	}
	return over
}

// begin starts an attempt, which may end at once.
func (m *Member) begin(offsets []consumer.Progress, automatic bool, done func(error)) *attempt {
	a := &attempt{Commit: Commit{Offsets: offsets, Automatic: automatic}, sendBy: m.process.Deadline(m.settings.RequestTimeout)}
	m.commits.unfinished++
	if m.OnCommit != nil && len(offsets) > 0 {
		a.observers = append(a.observers, m.OnCommit(a.Commit))
	}
	a.observers = append(a.observers, done)
	var err error
	a.credentials, err = m.credentials()
	switch {
	case len(offsets) == 0:
		m.end(a, nil)
	case err != nil:
		m.end(a, &CommitError{Err: err})
	default:
		m.commits.queued = append(m.commits.queued, a)
		m.sendCommits()
	}
	return a
}

func (m *Member) credentials() (Metadata, error) {
	if m.fatal != nil {
		return Metadata{}, m.fatal
	}
	if m.subscription.active() {
		return m.protocol.credentials()
	}
	return Metadata{Generation: NoGeneration}, nil
}

func (m *Member) end(a *attempt, failure *CommitError) {
	a.ended, a.failure = true, failure
	m.commits.unfinished--
	var err error
	if failure != nil {
		err = failure
	}
	for _, observe := range a.observers {
		if observe != nil {
			observe(err)
		}
	}
	m.cluster.Changed.Notify()
}

// withdraw ends an attempt that is still queued.
func (m *Member) withdraw(a *attempt, cause error) {
	if i := slices.Index(m.commits.queued, a); i >= 0 {
		m.commits.queued = slices.Delete(m.commits.queued, i, i+1)
		m.end(a, &CommitError{Err: cause})
	}
}

func (m *Member) sendCommits() {
	for len(m.commits.queued) > 0 {
		switch a := m.commits.queued[0]; {
		case m.coordinator.Ready():
			m.commits.queued = m.commits.queued[1:]
			m.sendCommit(a)
		case m.coordinator.Refusal() != nil:
			m.withdraw(a, m.coordinator.Refusal())
		case m.process.Now() >= a.sendBy:
			m.withdraw(a, kerr.CoordinatorNotAvailable)
		default:
			m.background.FireBy(a.sendBy)
			return
		}
	}
}

func (m *Member) abandonCommits() {
	for len(m.commits.queued) > 0 {
		m.withdraw(m.commits.queued[0], cluster.ErrClosed)
	}
	m.runCallbacks()
}
