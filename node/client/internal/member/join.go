package member

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/node/client/internal/assignor"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

const (
	protocolType = "consumer"
	// joinGrace is how much longer than the rebalance timeout a member waits for JoinGroup's response.
	joinGrace = 5 * time.Second
)

// round is a classic member's progress through one rebalance.
type round struct {
	number     int  // tells responses from before a reset
	prepared   bool // it has given up what it must before joining
	exchanging bool // a JoinGroup or SyncGroup is out
	retryAt    time.Duration

	joined     *kmsg.JoinGroupResponse // until the polling task has acted on it
	group      *assignor.Group         // while the leader waits for metadata
	synced     bool                    // until the polling task has acted on assignment
	assignment []byte
}

// leadership is the metadata from which a leader assigned the partitions.
type leadership struct {
	names  []string
	topics []*cluster.Topic
	counts map[string]int32
}

func (l leadership) outdated() bool {
	return slices.ContainsFunc(l.topics, func(t *cluster.Topic) bool { return t.Described && int32(len(t.Partitions)) != l.counts[t.Name] })
}

func (c *classic) step() bool {
	switch r := &c.round; {
	case r.joined != nil:
		return c.sync()
	case r.synced:
		c.complete()
		return true
	case r.exchanging || c.rejoin == "":
		return false
	case !r.prepared:
		return c.prepare()
	default:
		c.join()
		return false
	}
}

// prepare gives up what the member may not keep through a rebalance, and reports whether that is done.
func (c *classic) prepare() bool {
	number, surrendered := c.round.number, c.reader.Assignment()
	if c.generation == NoGeneration {
		c.loseAll()
	} else {
		if assignor.Cooperative(c.settings.Assignors) {
			surrendered = slices.DeleteFunc(surrendered, func(id event.Partition) bool { return c.subscription.covers(id.Topic) })
		}
		c.stopReading(surrendered)
		if !c.commitBeforeRevoking() {
			return false
		}
		c.revoke(surrendered)
	}
	c.round.prepared, c.led = number == c.round.number, leadership{}
	return true
}

func (c *classic) join() {
	if !c.subscriptionKnown() || c.backingOff(c.round.retryAt) || !c.coordinator.Ready() {
		return
	}
	request := &kmsg.JoinGroupRequest{
		Group: c.settings.GroupID, MemberID: c.memberID, InstanceID: nullable(c.settings.GroupInstanceID),
		SessionTimeoutMillis: int32(c.settings.SessionTimeout.Milliseconds()), RebalanceTimeoutMillis: int32(c.settings.PollIntervalMax.Milliseconds()),
		ProtocolType: protocolType, Reason: nullable(c.rejoin),
	}
	c.topics = c.subscription.topics
	subscription := assignor.Subscription{
		Topics: c.topics, Rack: c.settings.Rack, Last: c.last,
		Owned: assignor.Claim{Partitions: c.reader.Assignment(), Generation: c.generation},
	}
	for _, offered := range c.settings.Assignors.List() {
		request.Protocols = append(request.Protocols, kmsg.JoinGroupRequestProtocol{Name: offered.String(), Metadata: subscription.Encode(offered)})
	}
	c.state, c.rejoin, c.led = joining, "", leadership{}
	exchange(c, request, max(c.settings.RequestTimeout, c.settings.PollIntervalMax+joinGrace), func(response *kmsg.JoinGroupResponse) {
		switch response.ErrorCode {
		case 0:
			joined := *response
			joined.Members = slices.Clone(joined.Members)
			c.round.joined, c.memberID = &joined, joined.MemberID
		case kerr.MemberIDRequired.Code: // KIP-394
			c.memberID = response.MemberID
			c.requestRejoin("the coordinator gave it a member id")
		default:
			c.refused(response.ErrorCode)
		}
	})
}

// exchange sends a JoinGroup or SyncGroup. done gets the response, unless that no longer matters.
func exchange[R kmsg.Response](c *classic, request kmsg.Request, timeout time.Duration, done func(R)) {
	number := c.round.number
	c.round.exchanging = true
	coordinator.Send(c.coordinator, request, timeout, func(response R, err error) {
		if number != c.round.number {
			return
		}
		c.round.exchanging = false
		c.cluster.Changed.Notify()
		if err != nil {
			c.failed(err)
			return
		}
		done(response)
	})
}

func (c *classic) refused(code int16) {
	c.coordinator.Moved(code)
	switch refusal := kerr.TypedErrorForCode(code); {
	case refusal == kerr.RebalanceInProgress:
		c.requestRejoin("the group began another rebalance")
	case !c.expelled(refusal):
		c.failed(refusal)
	}
}

// failed starts the round over after a backoff, and tells the application unless that is likely to help.
func (c *classic) failed(err error) {
	c.round.joined, c.round.group, c.round.retryAt = nil, nil, c.cluster.RetryAt(1)
	c.requestRejoin("the previous attempt to join failed")
	if !Retriable(err) {
		c.failure = fmt.Errorf("cannot join group %q: %w", c.settings.GroupID, err)
	}
}

// sync acts on JoinGroup's response, and reports whether there may be more to do.
func (c *classic) sync() bool {
	joined := c.round.joined
	if c.state == joining {
		awaited := joined.LeaderID == c.memberID && !joined.SkipAssignment && joined.Generation != c.generation
		c.state, c.generation, c.beatAt = syncing, joined.Generation, c.process.Deadline(c.settings.HeartbeatInterval)
		c.workSoon()
		if awaited && rare.SkippedSync.Taken(c.process) {
			c.round.joined, c.round.exchanging = nil, true // until the coordinator expels it
			return false
		}
		if err := c.readMembers(joined); err != nil {
			c.failed(err)
			return true
		}
	}
	request := &kmsg.SyncGroupRequest{
		Group: c.settings.GroupID, Generation: c.generation, MemberID: c.memberID, InstanceID: nullable(c.settings.GroupInstanceID),
		ProtocolType: new(protocolType), Protocol: joined.Protocol,
	}
	group := c.round.group
	if (group != nil && !c.lead(group.Topics)) || !c.coordinator.Ready() {
		return false
	}
	if group != nil && !joined.SkipAssignment { // a static leader that returns only watches the topics (KIP-814)
		request.GroupAssignment = group.Assign(c.led.counts)
	}
	c.round.joined, c.round.group = nil, nil
	exchange(c, request, c.settings.RequestTimeout, func(response *kmsg.SyncGroupResponse) {
		if response.ErrorCode != 0 {
			c.refused(response.ErrorCode)
			return
		}
		c.state, c.round.synced, c.round.assignment = stable, true, response.MemberAssignment
	})
	return false
}

// readMembers checks the assignor that the coordinator chose and, in the leader, reads the subscriptions.
func (c *classic) readMembers(joined *kmsg.JoinGroupResponse) (err error) {
	offered := c.settings.Assignors.List()
	chosen := slices.IndexFunc(offered, func(a config.Assignor) bool { return joined.Protocol != nil && *joined.Protocol == a.String() })
	if chosen < 0 || (joined.ProtocolType != nil && *joined.ProtocolType != protocolType) {
		return kerr.InconsistentGroupProtocol
	}
	if joined.LeaderID == c.memberID {
		c.round.group, err = assignor.NewGroup(offered[chosen], joined.Members)
	}
	return err
}

// lead counts the partitions of the group's topics, and reports false while their metadata is missing.
func (c *classic) lead(names []string) bool {
	led, described := leadership{names: names, counts: map[string]int32{}}, true
	for _, name := range names {
		topic := c.cluster.Topic(name)
		led.topics, led.counts[name] = append(led.topics, topic), int32(len(topic.Partitions))
		described = described && topic.Described
	}
	if described {
		c.led = led
	}
	return described
}

// complete takes the assignment.
func (c *classic) complete() {
	assignment, err := assignor.DecodeAssignment(c.round.assignment)
	number := c.round.number + 1
	c.round, c.Metadata = round{number: number}, c.self()
	if err != nil {
		c.failed(err)
		return
	}
	if slices.ContainsFunc(assignment, func(id event.Partition) bool { return !c.subscription.covers(id.Topic) }) {
		c.requestRejoin("the assignment is for an earlier subscription")
		return
	}
	c.last = &assignor.Claim{Partitions: assignment, Generation: c.generation}
	if revoked := without(c.reader.Assignment(), assignment); len(revoked) > 0 {
		c.requestRejoin("it revoked partitions, which the next rebalance hands over") // KIP-429
		c.revoke(revoked)
	}
	if number == c.round.number {
		c.adopt(assignment)
		c.forgetOtherTopics(c.led.names)
	}
}
