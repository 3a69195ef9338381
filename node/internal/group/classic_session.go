package group

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const leaveVersionBatched = 3

// Heartbeat renews a classic member's session, and tells it of a rebalance.
func (c *Coordinator) Heartbeat(caller Caller, request *kmsg.HeartbeatRequest) {
	decide(c.findNamed, request.Group, func(s *shard) *kerr.Error {
		g := s.classicGroup(request.Group)
		m, err := g.identifyIn(request.Generation, request.MemberID, request.InstanceID)
		if err != nil {
			return err
		}
		if g.keepAlive(m); g.state == statePreparing {
			return kerr.RebalanceInProgress
		}
		return nil
	}, func(err *kerr.Error) {
		if err == kerr.CoordinatorLoadInProgress {
			err = nil // no session runs out before the load ends
		}
		caller.Reply(&kmsg.HeartbeatResponse{ErrorCode: codeOf(err)})
	})
}

// LeaveGroup removes classic members, or for an operator those of either protocol.
func (c *Coordinator) LeaveGroup(caller Caller, request *kmsg.LeaveGroupRequest) {
	leaving := request.Members
	if request.Version < leaveVersionBatched {
		leaving = []kmsg.LeaveGroupRequestMember{{MemberID: request.MemberID}}
	}
	response := &kmsg.LeaveGroupResponse{}
	decide(c.findNamed, request.Group, func(s *shard) (err *kerr.Error) {
		if g := s.groups[request.Group]; g != nil && g.consumer != nil {
			response.Members, err = g.expel(leaving)
		} else {
			response.Members = s.classicGroup(request.Group).leave(leaving)
		}
		return err
	}, func(err *kerr.Error) {
		if err != nil {
			response = &kmsg.LeaveGroupResponse{ErrorCode: err.Code}
		} else if request.Version < leaveVersionBatched {
			response.ErrorCode = response.Members[0].ErrorCode
		}
		caller.Reply(response)
	})
}

// leave removes members from a group that may be nil.
func (c *classicGroup) leave(leaving []kmsg.LeaveGroupRequestMember) (answers []kmsg.LeaveGroupResponseMember) {
	dropped := false
	for _, named := range leaving {
		m, err := c.identify(named.MemberID, named.InstanceID)
		switch {
		case err == kerr.FencedInstanceID && named.MemberID == "": // an operator knows the instance id alone
			m, err = c.staticMember(*named.InstanceID), nil
		case c != nil && c.withdraw(named.MemberID):
			err = nil
		}
		if m != nil {
			c.drop(m)
			dropped = true
		}
		answers = append(answers, kmsg.LeaveGroupResponseMember{MemberID: named.MemberID, InstanceID: named.InstanceID, ErrorCode: codeOf(err)})
	}
	if dropped {
		c.rebalance()
	} else if c != nil {
		c.completeJoinIfReady()
	}
	return answers
}

// admitCommit checks the sender of a commit. A transactional one is held to its
// generation too if it names one, which fences a zombie (KIP-447).
func (c *classicGroup) admitCommit(commit *commit) *kerr.Error {
	switch {
	case commit.generation < 0 && c.state == stateEmpty, commit.transactional() && commit.anonymous():
		return nil
	case commit.anonymous():
		return kerr.UnknownMemberID
	}
	m, err := c.identifyIn(commit.generation, commit.memberID, commit.instanceID)
	switch {
	case err != nil || commit.transactional():
		return err
	case c.state == stateCompleting: // it has the new generation, but not yet its assignment
		return kerr.RebalanceInProgress
	default:
		c.keepAlive(m)
		return nil
	}
}
