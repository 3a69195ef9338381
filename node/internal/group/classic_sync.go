package group

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
)

const syncVersionNamesProtocol = 5

// SyncGroup answers with the sender's assignment once the leader's is committed.
func (c *Coordinator) SyncGroup(caller Caller, request *kmsg.SyncGroupRequest) {
	s, err := c.findNamed(request.Group)
	if request.Version >= syncVersionNamesProtocol && (request.ProtocolType == nil || request.Protocol == nil) {
		err = kerr.InconsistentGroupProtocol
	}
	switch err {
	case nil:
		err = s.classicGroup(request.Group).sync(request, caller.Reply)
	case kerr.CoordinatorLoadInProgress:
		err = kerr.RebalanceInProgress // the rebalance was lost with the last coordinator
	}
	if err != nil {
		caller.Reply(&kmsg.SyncGroupResponse{ErrorCode: err.Code})
	}
}

// sync either returns an error or takes charge of the reply.
func (c *classicGroup) sync(request *kmsg.SyncGroupRequest, reply func(kmsg.Response)) *kerr.Error {
	m, err := c.identifyIn(request.Generation, request.MemberID, request.InstanceID)
	switch {
	case err != nil:
		return err
	case request.ProtocolType != nil && *request.ProtocolType != c.protocolType, request.Protocol != nil && *request.Protocol != c.protocol:
		return kerr.InconsistentGroupProtocol
	case c.state == statePreparing:
		return kerr.RebalanceInProgress
	}
	m.refuse(kerr.RebalanceInProgress) // an earlier request, that its sender has given up on
	first := m.owesSync
	m.owesSync, m.syncing = false, reply
	switch {
	case c.state == stateStable:
		c.endSync(nil)
	case m == c.leader && first:
		c.storeAssignment(request.GroupAssignment)
	}
	return nil
}

func (c *classicGroup) storeAssignment(shares []kmsg.SyncGroupRequestGroupAssignment) {
	byMember := map[string][]byte{}
	for _, share := range shares {
		byMember[share.MemberID] = bytes.Clone(share.MemberAssignment)
	}
	generation := c.generation
	c.shard.settle(c.shard.write(c.record(func(m *classicMember) []byte { return byMember[m.id] })), func(err *kerr.Error) {
		switch {
		case c.state != stateCompleting || c.generation != generation:
		case err != nil:
			c.endSync(err)
			c.rebalance()
		default:
			for _, m := range c.members {
				m.assignment = byMember[m.id]
			}
			c.enter(stateStable)
			c.endSync(nil)
		}
	})
}

// endSync answers the members that wait for their assignments.
func (c *classicGroup) endSync(err *kerr.Error) {
	for _, m := range c.members {
		if m.syncing == nil {
			continue
		}
		response := &kmsg.SyncGroupResponse{ErrorCode: codeOf(err)}
		if err == nil {
			response.ProtocolType, response.Protocol, response.MemberAssignment = new(c.protocolType), new(c.protocol), m.assignment
		}
		c.keepAlive(m)
		answer(&m.syncing, response)
	}
}

// syncTimedOut removes the members that joined and never asked for their
// assignment, however well they keep up their heartbeats (KAFKA-12890).
func (c *classicGroup) syncTimedOut() {
	if !defect.SyncHasNoDeadline.In(c.shard.host.Process) && c.dropLate(func(m *classicMember) bool { return m.owesSync }) {
		rare.SyncTimedOut.Reached(c.shard.host.Process)
		c.rebalance()
	}
}
