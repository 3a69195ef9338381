// Package member decides which partitions a consumer reads: those that the
// application assigns, or its share as a member of a group. It also commits offsets.
//
// As in Java, only heartbeats go on in the background. The assignment changes,
// and listeners run, while the application is in Poll, Unsubscribe or Close.
package member

import (
	"cmp"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/client/internal/consumer"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// idlePollFloor is the least time that a poll without records takes, so that a
// loop of them cannot stop the simulated clock.
const idlePollFloor = time.Millisecond

// protocol is one of the two ways to be in a group.
type protocol interface {
	// step does the next thing that is up to the polling task, and reports whether there may be another.
	step() bool
	// resubscribed is told that the subscription has changed, and described that there is new metadata.
	resubscribed()
	described()
	// beating reports whether heartbeats are being sent. If so, beat sends one
	// if it is due, and returns when to be called again.
	beating() bool
	beat() time.Duration
	// credentials is what to commit with, or why that cannot be done.
	credentials() (Metadata, error)
	// commitRefused takes the coordinator's word that the credentials are no good, and returns the application's error.
	commitRefused(sent Metadata, refusal *kerr.Error) error
	// inGoodStanding reports whether the partitions are still the member's to give up.
	inGoodStanding() bool
	// leave stops being a member until the next step, and tells the coordinator if that is possible at once.
	leave(reason string)
}

// Member is a consumer's subscription, membership and commits.
type Member struct {
	Listener Listener
	// OnCommit, if set, is told of each attempt to commit. What it returns, unless nil, is told the outcome.
	OnCommit func(Commit) func(error)
	// Metadata is from the latest time that it was a member, so that a member
	// who was expelled cannot commit in a transaction as though it had no group (KIP-447).
	Metadata Metadata

	cluster     *cluster.Cluster
	process     *sim.Process
	settings    config.Consumer
	reader      *consumer.Consumer
	coordinator *coordinator.Coordinator // this, protocol and the timers are nil without a group
	protocol    protocol
	background  *sim.Timer // sends heartbeats and queued commits
	alarm       *sim.Timer // ends the polling task's wait

	subscription subscription
	manual       bool              // the application has assigned partitions
	revoking     []event.Partition // they give no records while their offsets are committed
	commits      commits

	busy          bool          // a task is in Poll, Unsubscribe or Close
	waiting       bool          // in Poll, for records
	woken         bool          // Wakeup was called since the latest listener began
	pollDeadline  time.Duration // when max.poll.interval.ms runs out, unless waiting
	closeDeadline time.Duration // Never until Close
	farewells     int           // requests to leave that are out
	failure       error         // for the next poll
	fatal         error         // for every poll
}

// New returns a consumer's member, which has neither partitions nor a subscription.
func New(view *cluster.Cluster, reader *consumer.Consumer, settings config.Consumer) *Member {
	m := &Member{
		Metadata: Metadata{GroupID: settings.GroupID, InstanceID: settings.GroupInstanceID, Generation: NoGeneration},
		cluster:  view, process: view.Process, settings: settings, reader: reader, closeDeadline: sim.Never,
	}
	if settings.GroupID == "" {
		return m
	}
	m.coordinator = coordinator.New(view, coordinator.Group, settings.GroupID, settings.RequestTimeout)
	m.background, m.alarm = m.process.NewTimer(m.work), m.process.NewTimer(view.Changed.Notify)
	m.commits.autoAt = m.process.Deadline(settings.AutoCommitInterval)
	view.OnChange, reader.Group = m.workSoon, m
	if settings.GroupProtocol == config.ProtocolConsumer {
		m.protocol = newModern(m)
	} else {
		m.protocol = newClassic(m)
	}
	return m
}

// Poll blocks until it has given the sink some records, or the timeout is over.
func (m *Member) Poll(timeout time.Duration, sink consumer.Sink) error {
	if err := m.cluster.MayBlock(); err != nil {
		return err
	}
	if err := m.checkIdle("Poll"); err != nil {
		return err
	}
	m.busy = true
	count, err := m.poll(m.process.Deadline(max(timeout, idlePollFloor)), sink)
	m.busy = false
	if count == 0 && err != nil {
		m.process.Sleep(idlePollFloor)
		return err
	}
	return nil
}

func (m *Member) poll(deadline time.Duration, sink consumer.Sink) (count int, err error) {
	for m.manual || m.subscription.active() {
		if err := m.cluster.Interrupted(); err != nil {
			return 0, err
		}
		// Commits come first. After Collect they would cover records that the
		// application has yet to see, let alone process (KAFKA-2942).
		if err := m.serveGroup(); err != nil {
			return 0, err
		}
		count, err := m.reader.Collect(sink)
		if m.protocol != nil && defect.AutoCommitInsidePoll.In(m.process) {
			m.autoCommitIfDue()
		}
		if count > 0 || err != nil || m.process.Now() >= deadline {
			return count, err
		}
		m.waiting = true
		err = m.reader.Wait(deadline)
		m.waiting, m.pollDeadline = false, m.process.Deadline(m.settings.PollIntervalMax)
		if err != nil {
			return 0, err
		}
	}
	return 0, fmt.Errorf("%w: the consumer has no partitions to poll: call Assign or Subscribe first", ErrIllegalState)
}

// serveGroup does all that is up to the polling task.
func (m *Member) serveGroup() error {
	if m.protocol == nil {
		return nil
	}
	m.pollDeadline = m.process.Deadline(m.settings.PollIntervalMax)
	for again := true; again; {
		m.runCallbacks()
		again = m.subscription.active() && m.step()
		if err := m.cluster.Usable(); err != nil {
			return err
		}
	}
	if err := cmp.Or(m.fatal, m.failure, m.coordinator.Refusal()); err != nil {
		m.failure = nil
		m.coordinator.Ready() // a refused search is tried again
		return err
	}
	if !defect.AutoCommitInsidePoll.In(m.process) {
		m.autoCommitIfDue()
	}
	return m.cluster.Interrupted()
}

func (m *Member) step() bool {
	if m.fatal != nil {
		m.loseAll()
		return false
	}
	m.followMetadata()
	return m.protocol.step()
}

func (m *Member) checkIdle(call string) error {
	if m.busy {
		return fmt.Errorf("%w: %s was called from a listener or a callback, or while another task polls", ErrIllegalState, call)
	}
	return m.cluster.Usable()
}

// backingOff reports whether the instant is yet to come, and if so ends the polling task's wait by then.
func (m *Member) backingOff(until time.Duration) bool {
	if until <= m.process.Now() {
		return false
	}
	m.alarm.FireBy(until)
	return true
}

func (m *Member) workSoon() { m.background.FireBy(m.process.Now()) }

// work is the background's turn.
func (m *Member) work() {
	if m.cluster.Usable() != nil {
		return
	}
	m.sendCommits()
	if !m.protocol.beating() {
		return
	}
	if m.waiting {
		m.pollDeadline = m.process.Deadline(m.settings.PollIntervalMax)
	}
	if m.process.Now() >= m.pollDeadline { // KIP-62
		m.protocol.leave("max.poll.interval.ms passed without a poll")
		return
	}
	m.background.FireBy(min(m.protocol.beat(), m.pollDeadline))
}

// await blocks until the condition holds.
func (m *Member) await(deadline time.Duration, holds func() bool) error {
	for !holds() {
		if err := m.cluster.Wait(min(deadline, m.closeDeadline)); err != nil {
			return err
		}
	}
	return nil
}

// Wakeup interrupts the call that is blocked, or else the next one that blocks.
func (m *Member) Wakeup() {
	if m.closeDeadline == sim.Never {
		m.cluster.Wakeup, m.woken = true, true
		m.cluster.Changed.Notify()
	}
}

// Close takes leave of the group, if the caller can wait for that, and hangs up.
func (m *Member) Close(timeout time.Duration) (err error) {
	if open := m.cluster.Usable() == nil; !open {
		return nil
	}
	if m.protocol != nil && !m.busy && m.process.InTask() {
		m.busy, m.cluster.Wakeup = true, false
		m.closeDeadline = m.process.Deadline(max(0, min(timeout, m.settings.RequestTimeout)))
		err = m.finish()
	}
	m.reader.Close()
	if m.protocol != nil {
		m.background.Stop()
		m.alarm.Stop()
		m.abandonCommits()
	}
	return err
}

func (m *Member) finish() error {
	var failure error
	if m.settings.AutoCommit {
		failure = m.commitSync(m.reader.Consumed(), true)
	}
	unanswered := m.await(sim.Never, func() bool { return m.commits.unfinished == 0 })
	m.runCallbacks()
	m.resign("the consumer is being closed")
	return cmp.Or(failure, unanswered, m.await(sim.Never, func() bool { return m.farewells == 0 }))
}

// sendFarewell sends a request to leave, once. If it fails, the session ends the membership instead.
func (m *Member) sendFarewell(request kmsg.Request) {
	if !m.coordinator.Known() || !m.coordinator.Ready() {
		return
	}
	m.farewells++
	coordinator.Send(m.coordinator, request, m.settings.RequestTimeout, func(kmsg.Response, error) {
		m.farewells--
		m.cluster.Changed.Notify()
	})
}
