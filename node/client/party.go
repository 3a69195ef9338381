package client

import (
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// PartyOptions describe a membership of a group that shares something other than partitions.
type PartyOptions struct {
	Group, ProtocolType, Protocol                       string
	SessionTimeout, HeartbeatInterval, RebalanceTimeout time.Duration
	// OnChange is told when Stale or Silence may have changed. It must not block.
	OnChange func()
}

// PartyMember is a member's ID and some Data: its metadata, or its assignment.
type PartyMember struct {
	ID   string
	Data []byte
}

// Party is a member of a classic group whose metadata and assignments are the
// application's own, as those of Kafka Connect's workers are. It sends heartbeats in the background.
type Party struct {
	cluster        *cluster.Cluster
	coordinator    *coordinator.Coordinator
	options        PartyOptions
	requestTimeout time.Duration

	memberID   string
	generation int32
	round      int  // counts the attempts to join
	seated     bool // it has an assignment, and no rebalance of its own is under way
	stale      bool
	heardAt    time.Duration // when the coordinator last answered
	beat       *sim.Timer
}

// NewParty returns a member that has yet to Join. It does not block.
func NewParty(host *Host, settings config.Client, options PartyOptions) (*Party, error) {
	view, err := host.connect("member", settings, []rule{
		{options.Group != "" && options.ProtocolType != "" && options.Protocol != "", "it needs a group, a protocol type and a protocol"},
		{max(len(options.Group), len(options.ProtocolType), len(options.Protocol)) <= math.MaxInt16, "a name is too long"},
		within("session.timeout.ms", options.SessionTimeout, time.Millisecond, wireMax),
		within("heartbeat.interval.ms", options.HeartbeatInterval, time.Millisecond, options.SessionTimeout-time.Millisecond),
		within("rebalance.timeout.ms", options.RebalanceTimeout, time.Millisecond, wireMax),
	})
	if err != nil {
		return nil, err
	}
	if options.OnChange == nil {
		options.OnChange = func() {}
	}
	p := &Party{cluster: view, options: options, requestTimeout: settings.RequestTimeout, stale: true, heardAt: view.Process.Now()}
	p.coordinator = coordinator.New(view, coordinator.Group, options.Group, settings.RequestTimeout)
	p.beat = view.Process.NewTimer(p.sendHeartbeat)
	return p, nil
}

// Stale reports whether the member has to Join: it never has, the group is rebalancing, or it was expelled.
func (p *Party) Stale() bool { return p.stale }

// Silence is how long the coordinator has not answered. Beyond the session
// timeout, others may have been given this member's share.
func (p *Party) Silence() time.Duration { return p.cluster.Process.Now() - p.heardAt }

// Generation is that of the latest rebalance that it took part in.
func (p *Party) Generation() int32 { return p.generation }

// Join makes one attempt at a rebalance, and returns the member's assignment. If it
// is to lead, assign turns every member's metadata into their assignments; that may block.
func (p *Party) Join(metadata []byte, assign func(members []PartyMember) []PartyMember) ([]byte, error) {
	const grace = 5 * time.Second
	p.seated, p.stale, p.round = false, true, p.round+1
	p.beat.Stop()
	o := &p.options
	joined, err := ask(p, max(p.requestTimeout, o.RebalanceTimeout+grace), &kmsg.JoinGroupRequest{
		Group: o.Group, MemberID: p.memberID, ProtocolType: o.ProtocolType,
		SessionTimeoutMillis: int32(o.SessionTimeout.Milliseconds()), RebalanceTimeoutMillis: int32(o.RebalanceTimeout.Milliseconds()),
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: o.Protocol, Metadata: metadata}},
	}, func(r *kmsg.JoinGroupResponse) answer {
		a := answer{code: r.ErrorCode, memberID: r.MemberID, generation: r.Generation, leads: r.LeaderID == r.MemberID}
		for _, member := range r.Members {
			a.members = append(a.members, PartyMember{member.MemberID, member.ProtocolMetadata})
		}
		return a
	})
	if joined.code == kerr.MemberIDRequired.Code {
		p.memberID = joined.memberID
		return p.Join(metadata, assign)
	}
	if err != nil {
		return nil, err
	}
	p.memberID, p.generation = joined.memberID, joined.generation
	p.beat.Reset(o.HeartbeatInterval)
	request := &kmsg.SyncGroupRequest{Group: o.Group, Generation: p.generation, MemberID: p.memberID, ProtocolType: &o.ProtocolType, Protocol: &o.Protocol}
	if joined.leads {
		for _, share := range assign(joined.members) {
			request.GroupAssignment = append(request.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: share.ID, MemberAssignment: share.Data})
		}
	}
	synced, err := ask(p, p.requestTimeout, request, func(r *kmsg.SyncGroupResponse) answer {
		return answer{code: r.ErrorCode, assignment: r.MemberAssignment}
	})
	if err == nil {
		p.seated, p.stale = true, false
	}
	return synced.assignment, err
}

// Close leaves the group if its coordinator is at hand, and hangs up.
func (p *Party) Close() {
	p.beat.Stop()
	if p.memberID != "" && p.coordinator.Ready() && p.cluster.MayBlock() == nil {
		request := &kmsg.LeaveGroupRequest{Group: p.options.Group, MemberID: p.memberID, Members: []kmsg.LeaveGroupRequestMember{{MemberID: p.memberID}}}
		_, _ = ask(p, p.options.HeartbeatInterval, request, func(*kmsg.LeaveGroupResponse) answer { return answer{} }) // its session ends anyway
	}
	p.cluster.Close()
}

// answer is what is kept of a response, which is only lent.
type answer struct {
	code       int16
	memberID   string
	generation int32
	leads      bool
	members    []PartyMember
	assignment []byte
}

// ask gives the coordinator one heartbeat interval to be found, and then the timeout to answer.
func ask[R kmsg.Response](p *Party, timeout time.Duration, request kmsg.Request, read func(R) answer) (a answer, err error) {
	for deadline := p.cluster.Process.Deadline(p.options.HeartbeatInterval); !p.coordinator.Ready(); {
		if err := p.cluster.Wait(deadline); err != nil {
			return a, fmt.Errorf("the coordinator of group %q is out of reach: %w", p.options.Group, err)
		}
	}
	done := false
	coordinator.Send(p.coordinator, request, timeout, func(response R, failure error) {
		if done, err = true, failure; err == nil {
			a = read(response)
			err = p.hear(a.code)
		}
		p.cluster.Changed.Notify()
	})
	for !done {
		if err := p.cluster.Wait(sim.Never); err != nil {
			return answer{}, err
		}
	}
	return a, err
}

func (p *Party) hear(code int16) error {
	if !p.coordinator.Moved(code) {
		p.heardAt = p.cluster.Process.Now()
	}
	if code == kerr.UnknownMemberID.Code {
		p.memberID = ""
	}
	return kerr.ErrorForCode(code)
}

func (p *Party) sendHeartbeat() {
	o, round := &p.options, p.round
	if !p.coordinator.Ready() {
		p.beat.ResetAt(p.cluster.RetryAt(1))
		o.OnChange()
		return
	}
	request := &kmsg.HeartbeatRequest{Group: o.Group, Generation: p.generation, MemberID: p.memberID}
	timeout := min(p.requestTimeout, max(o.SessionTimeout-o.HeartbeatInterval, o.HeartbeatInterval))
	coordinator.Send(p.coordinator, request, timeout, func(response *kmsg.HeartbeatResponse, err error) {
		if round != p.round || p.cluster.Usable() != nil {
			return
		}
		if err == nil {
			err = p.hear(response.ErrorCode)
			p.stale = p.stale || p.seated && err != nil && !kerr.IsRetriable(err)
		}
		if err == nil || p.stale {
			p.beat.Reset(o.HeartbeatInterval)
		} else {
			p.beat.ResetAt(p.cluster.RetryAt(1))
		}
		o.OnChange()
	})
}
