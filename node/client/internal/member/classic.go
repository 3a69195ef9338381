package member

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/client/internal/assignor"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
	"github.com/kafsim/kafsim/sim"
)

type classicState int8

const (
	unjoined classicState = iota
	joining               // it has sent JoinGroup, and has no new generation yet
	syncing               // it has a new generation, but not its assignment
	stable
)

// classic is a membership under the protocol of JoinGroup, SyncGroup and Heartbeat.
type classic struct {
	*Member
	state      classicState
	memberID   string
	generation int32
	rejoin     string // why it has to join again; empty if it does not
	round      round
	topics     []string        // that it last joined with
	last       *assignor.Claim // its latest assignment
	led        leadership      // empty unless it leads this generation

	beatAt    time.Duration
	beatIsOut bool
}

func newClassic(m *Member) *classic {
	return &classic{Member: m, generation: NoGeneration, rejoin: "the consumer subscribed"}
}

func (c *classic) requestRejoin(reason string) {
	c.rejoin = reason
	c.cluster.Changed.Notify()
}

// reset forgets the generation, so that the next step loses the partitions and joins afresh.
func (c *classic) reset(reason string, keepID bool) {
	if !keepID {
		c.memberID = ""
	}
	c.state, c.generation, c.led, c.commits.last = unjoined, NoGeneration, leadership{}, nil
	c.round = round{number: c.round.number + 1}
	c.requestRejoin(reason)
}

// expelled takes an error that says the member's identity is no good, and reports false for any other.
func (c *classic) expelled(refusal *kerr.Error) bool {
	switch refusal {
	case kerr.FencedInstanceID:
		c.fatal = fmt.Errorf("another consumer has joined with group.instance.id %q: %w", c.settings.GroupInstanceID, refusal)
	case kerr.UnknownMemberID, kerr.IllegalGeneration:
	default:
		return false
	}
	c.reset("the coordinator answered "+refusal.Message, refusal == kerr.IllegalGeneration)
	return true
}

func (c *classic) resubscribed() {
	if c.subscription.matcher == nil {
		c.described()
	}
}

func (c *classic) described() {
	switch {
	case c.subscriptionKnown() && !slices.Equal(c.topics, c.subscription.topics):
		c.requestRejoin("the subscribed topics changed")
	case c.led.outdated():
		c.requestRejoin("the partitions of the group's topics changed")
	}
}

func (c *classic) subscriptionKnown() bool {
	_, listed := c.cluster.Listing()
	return listed || c.subscription.matcher == nil
}

func (c *classic) self() Metadata {
	return Metadata{GroupID: c.settings.GroupID, MemberID: c.memberID, InstanceID: c.settings.GroupInstanceID, Generation: c.generation}
}

func (c *classic) inGoodStanding() bool { return c.state == stable }

func (c *classic) credentials() (Metadata, error) {
	switch c.state {
	case stable:
		return c.self(), nil
	case unjoined:
		return Metadata{}, ErrCommitFailed
	default:
		return Metadata{}, kerr.RebalanceInProgress
	}
}

func (c *classic) commitRefused(sent Metadata, refusal *kerr.Error) error {
	current := sent == c.self()
	switch {
	case refusal == kerr.RebalanceInProgress:
		if current && c.state == stable {
			c.requestRejoin("the group is rebalancing")
		}
		return refusal
	case current && c.expelled(refusal) && refusal == kerr.FencedInstanceID:
		return c.fatal
	case !current && c.state == joining:
		return kerr.RebalanceInProgress
	default:
		return commitFailed(refusal)
	}
}

func (c *classic) beating() bool { return c.state >= syncing }

func (c *classic) beat() time.Duration {
	if c.process.Now() < c.beatAt {
		return c.beatAt
	}
	if c.beatIsOut || !c.coordinator.Ready() {
		return sim.Never
	}
	sent, interval := c.self(), c.settings.HeartbeatInterval
	request := &kmsg.HeartbeatRequest{Group: sent.GroupID, Generation: sent.Generation, MemberID: sent.MemberID, InstanceID: nullable(sent.InstanceID)}
	c.beatIsOut, c.beatAt = true, c.process.Deadline(interval)
	// A coordinator that is silent for the rest of the session is given up for another.
	timeout := min(c.settings.RequestTimeout, max(c.settings.SessionTimeout-interval, interval))
	coordinator.Send(c.coordinator, request, timeout, func(response *kmsg.HeartbeatResponse, err error) {
		c.beatIsOut = false
		if err != nil || c.coordinator.Moved(response.ErrorCode) {
			c.beatAt = min(c.beatAt, c.cluster.RetryAt(1))
		} else if response.ErrorCode != 0 && sent == c.self() {
			c.beatRefused(kerr.TypedErrorForCode(response.ErrorCode))
		}
		c.background.FireBy(c.beatAt)
	})
	return c.beatAt
}

func (c *classic) beatRefused(refusal *kerr.Error) {
	switch {
	case refusal == kerr.RebalanceInProgress:
		if c.state == stable {
			c.requestRejoin("the group is rebalancing")
		}
	case !c.expelled(refusal) && !refusal.Retriable:
		c.failure = fmt.Errorf("group %q refused a heartbeat: %w", c.settings.GroupID, refusal)
		c.cluster.Changed.Notify()
	}
}

// leave does not tell the coordinator of a static member, whose place waits for it until its session ends (KIP-345).
func (c *classic) leave(reason string) {
	if c.settings.GroupInstanceID == "" && c.state != unjoined && c.memberID != "" {
		c.sendFarewell(&kmsg.LeaveGroupRequest{
			Group: c.settings.GroupID, MemberID: c.memberID,
			Members: []kmsg.LeaveGroupRequestMember{{MemberID: c.memberID, Reason: &reason}},
		})
	}
	c.reset(reason, false)
}
