package script

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// locate finds the broker that a destination means: a number, "any" that runs, "controller", or the coordinator of a "group"
// or a "transaction". Those are $g and $x unless named, as in group:$h. With "not-" it is any other broker.
func (s *Session) locate(destination string) (int32, error) {
	if number, err := strconv.Atoi(destination); err == nil && number >= 1 && number <= len(s.cluster.Ports()) {
		return s.names.Broker(int32(number)), nil
	}
	if avoided, ok := strings.CutPrefix(destination, "not-"); ok {
		broker, err := s.locate(avoided)
		return broker%int32(len(s.cluster.Ports())) + 1, err
	}
	switch kind, key, _ := strings.Cut(destination, ":"); {
	case destination == "any":
		return s.anyBroker(), nil
	case destination == "controller":
		return s.cluster.Controller()
	case destination == "group":
		return s.locate("group:$g")
	case destination == "transaction":
		return s.locate("transaction:$x")
	case kind == "group":
		return s.coordinator(0, s.names.Expand(key))
	case kind == "transaction":
		return s.coordinator(1, s.names.Expand(key))
	}
	return 0, fmt.Errorf("%q is no broker", destination)
}

func (s *Session) anyBroker() int32 {
	number := int32(1)
	for s.struck[s.names.Broker(number)] {
		number++
	}
	return s.names.Broker(number)
}

func (s *Session) askAsAdmin(broker int32, request kmsg.Request) (kmsg.Response, error) {
	defer func(user string) { s.user = user }(s.user)
	s.user = Admin
	return s.exchange(broker, request)
}

func (s *Session) coordinator(kind int8, key string) (broker int32, err error) {
	err = s.await(func() (bool, error) {
		response, err := s.askAsAdmin(s.anyBroker(), &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorType: kind, CoordinatorKey: key})
		if err != nil {
			return false, err
		}
		found := response.(*kmsg.FindCoordinatorResponse)
		broker = found.NodeID
		return found.ErrorCode != kerr.CoordinatorNotAvailable.Code && !s.struck[broker], kerr.ErrorForCode(found.ErrorCode)
	})
	return broker, err
}

// settle waits for what goes on after a request has been answered, so that the next meets a cluster at rest.
func (s *Session) settle(request kmsg.Request) error {
	switch r := request.(type) {
	case *kmsg.CreateTopicsRequest, *kmsg.DeleteTopicsRequest, *kmsg.CreatePartitionsRequest,
		*kmsg.AlterConfigsRequest, *kmsg.IncrementalAlterConfigsRequest, *kmsg.ElectLeadersRequest,
		*kmsg.AlterPartitionAssignmentsRequest, *kmsg.CreateACLsRequest, *kmsg.DeleteACLsRequest:
		return s.cluster.Settle()
	case *kmsg.JoinGroupRequest:
		return s.awaitGroupLog(r.Group)
	case *kmsg.EndTxnRequest:
		return s.awaitMarkers(r.TransactionalID)
	case *kmsg.InitProducerIDRequest:
		if r.TransactionalID != nil {
			return s.awaitMarkers(*r.TransactionalID)
		}
	}
	return nil
}

// awaitGroupLog asks for stable offsets, which wait for all that the coordinator has written. JoinGroup does not.
func (s *Session) awaitGroupLog(group string) error {
	broker, err := s.coordinator(0, group)
	if err == nil {
		_, err = s.askAsAdmin(broker, &kmsg.OffsetFetchRequest{Version: 7, Group: group, RequireStable: true})
	}
	return err
}

func (s *Session) awaitMarkers(transactionalID string) error {
	return s.await(func() (bool, error) {
		broker, err := s.coordinator(1, transactionalID)
		if err != nil {
			return true, err
		}
		response, err := s.askAsAdmin(broker, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{transactionalID}})
		if err != nil {
			return true, err
		}
		return !strings.HasPrefix(response.(*kmsg.DescribeTransactionsResponse).TransactionStates[0].State, "Prepare"), nil
	})
}
