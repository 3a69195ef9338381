package member

import (
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
	"github.com/kafsim/kafsim/sim"
)

// The member epochs that mean something else.
const (
	epochJoining     = 0
	epochLeaving     = -1
	epochPausing     = -2 // a static member leaves, and its partitions wait for it
	timeoutUnchanged = -1
)

// modern is a membership under KIP-848, where all is said in heartbeats.
type modern struct {
	*Member
	id     string              // of its own choosing, and kept for life (KIP-1082)
	names  map[[16]byte]string // of the topics that it was ever assigned
	tenure *tenure             // nil while it is no member; then the next step loses any partitions, and joins
}

// tenure is one stay in the group, from joining to leaving or being fenced.
type tenure struct {
	epoch int32

	target  share // what the coordinator wants it to have
	pending bool  // the target has not been reached
	plan    *plan // the reconciliation under way
	owned   share // what it has, and its listeners know of; nil before the first

	beatAt    time.Duration
	beatIsOut bool
	failures  int
	// What the next heartbeat has to say. After a failure that is everything.
	tellSettings, tellSubscription, tellOwned bool
}

func (t *tenure) tellAll() { t.tellSettings, t.tellSubscription, t.tellOwned = true, true, true }

func newModern(m *Member) *modern {
	id := m.cluster.Random.UUID()
	return &modern{Member: m, id: base64.RawURLEncoding.EncodeToString(id[:]), names: map[[16]byte]string{}}
}

func (g *modern) step() bool {
	if g.tenure != nil {
		return g.tenure.pending && g.reconcile(g.tenure)
	}
	g.loseAll()
	g.tenure = &tenure{epoch: epochJoining}
	g.tenure.tellAll()
	g.workSoon()
	return true
}

func (g *modern) resubscribed() {
	if g.tenure != nil {
		g.tenure.tellSubscription = true
	}
}

// described has nothing to do: the coordinator watches the topics.
func (g *modern) described() {}

func (g *modern) inGoodStanding() bool { return g.tenure != nil && g.tenure.epoch > epochJoining }

func (g *modern) credentials() (Metadata, error) {
	if !g.inGoodStanding() {
		return Metadata{}, ErrCommitFailed
	}
	return g.Metadata, nil
}

// commitRefused leaves it to the next heartbeat to find out where the member stands.
func (g *modern) commitRefused(_ Metadata, refusal *kerr.Error) error {
	if refusal == kerr.FencedInstanceID || refusal == kerr.RebalanceInProgress {
		return refusal
	}
	return commitFailed(refusal)
}

func (g *modern) beating() bool { return g.tenure != nil }

func (g *modern) beat() time.Duration {
	t := g.tenure
	if t.beatIsOut {
		return sim.Never
	}
	// An acknowledgement does not wait for the interval, since another member may wait for it.
	if g.process.Now() < t.beatAt && (!t.tellOwned || t.failures > 0) {
		return t.beatAt
	}
	if !g.coordinator.Ready() {
		return sim.Never
	}
	t.beatIsOut = true
	coordinator.Send(g.coordinator, g.newHeartbeat(t), g.settings.RequestTimeout, func(response *kmsg.ConsumerGroupHeartbeatResponse, err error) {
		if t != g.tenure {
			return
		}
		t.beatIsOut = false
		if err == nil {
			g.coordinator.Moved(response.ErrorCode)
			err = cluster.Refusal(response.ErrorCode, response.ErrorMessage)
		}
		if err != nil {
			g.beatFailed(t, err)
		} else {
			g.beatAnswered(t, response)
		}
		g.workSoon()
	})
	return sim.Never
}

func (g *modern) newRequest(epoch int32) *kmsg.ConsumerGroupHeartbeatRequest {
	return &kmsg.ConsumerGroupHeartbeatRequest{
		Group: g.settings.GroupID, MemberID: g.id, MemberEpoch: epoch,
		InstanceID: nullable(g.settings.GroupInstanceID), RebalanceTimeoutMillis: timeoutUnchanged,
	}
}

func (g *modern) newHeartbeat(t *tenure) *kmsg.ConsumerGroupHeartbeatRequest {
	request := g.newRequest(t.epoch)
	if t.tellSettings {
		request.RebalanceTimeoutMillis = int32(g.settings.PollIntervalMax.Milliseconds())
		request.RackID, request.ServerAssignor = nullable(g.settings.Rack), nullable(g.settings.RemoteAssignor)
	}
	if t.tellSubscription {
		request.SubscribedTopicNames, request.SubscribedTopicRegex = g.subscription.topics, new(g.subscription.pattern)
		if g.subscription.matcher != nil {
			request.SubscribedTopicNames = []string{}
		}
	}
	if t.tellOwned {
		request.Topics = append(share{}, t.owned...)
	}
	t.tellSettings, t.tellSubscription, t.tellOwned = false, false, false
	return request
}

func (g *modern) beatAnswered(t *tenure, response *kmsg.ConsumerGroupHeartbeatResponse) {
	interval := time.Duration(max(response.HeartbeatIntervalMillis, 1)) * time.Millisecond
	t.epoch, t.failures, t.beatAt = response.MemberEpoch, 0, g.process.Deadline(interval)
	g.Metadata.MemberID, g.Metadata.Generation = g.id, t.epoch
	if response.Assignment != nil {
		t.target, t.pending = readShare(response.Assignment), true
		g.cluster.Changed.Notify()
	}
}

func (g *modern) beatFailed(t *tenure, err error) {
	switch {
	case Retriable(err):
		t.failures++
		t.beatAt = g.cluster.RetryAt(t.failures)
		t.tellAll()
	case errors.Is(err, kerr.FencedMemberEpoch) || errors.Is(err, kerr.UnknownMemberID):
		g.endTenure()
	default:
		g.fatal = fmt.Errorf("cannot be a member of group %q: %w", g.settings.GroupID, err)
		g.endTenure()
	}
}

func (g *modern) endTenure() {
	g.tenure, g.commits.last = nil, nil
	g.cluster.Changed.Notify()
}

func (g *modern) leave(string) {
	if g.tenure == nil {
		return
	}
	if g.settings.GroupInstanceID == "" {
		g.sendFarewell(g.newRequest(epochLeaving))
	} else {
		g.sendFarewell(g.newRequest(epochPausing))
	}
	g.endTenure()
}
