package auth

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/event"
)

// addVersionBatched is the first AddPartitionsToTxn that only brokers send.
const addVersionBatched = 4

func (s *Session) initProducerID(request *kmsg.InitProducerIDRequest) ruling {
	var code int16
	if request.TransactionalID != nil {
		code = s.check(write, transaction(*request.TransactionalID))
	} else if !s.mayWriteSomeTopic() {
		code = s.check(idempotentWrite, cluster())
	}
	return admitUnless(code, &kmsg.InitProducerIDResponse{ErrorCode: code, ProducerID: -1, ProducerEpoch: -1})
}

// addPartitionsToTxn adds all partitions or none.
func (s *Session) addPartitionsToTxn(request *kmsg.AddPartitionsToTxnRequest) ruling {
	if request.Version >= addVersionBatched {
		code := s.check(clusterAction, cluster())
		return admitUnless(code, &kmsg.AddPartitionsToTxnResponse{ErrorCode: code})
	}
	type topic = kmsg.AddPartitionsToTxnRequestTopic
	whole := s.check(write, transaction(request.TransactionalID))
	check := func(t topic) int16 {
		if (event.Partition{Topic: t.Topic}).IsInternal() {
			return kerr.TopicAuthorizationFailed.Code
		}
		return s.check(write, Topic(t.Topic))
	}
	if whole == 0 && !slices.ContainsFunc(request.Topics, func(t topic) bool { return check(t) != 0 }) {
		return admit()
	}
	return ruling{outcome: answered, answer: &kmsg.AddPartitionsToTxnResponse{Topics: each(request.Topics, func(t topic) kmsg.AddPartitionsToTxnResponseTopic {
		refusal := cmp.Or(whole, check(t))
		return kmsg.AddPartitionsToTxnResponseTopic{Topic: t.Topic, Partitions: each(t.Partitions, func(index int32) kmsg.AddPartitionsToTxnResponseTopicPartition {
			innocent := kerr.OperationNotAttempted
			if s.Image.Topic(t.Topic).Partition(index) == nil {
				innocent = kerr.UnknownTopicOrPartition
			}
			return kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: index, ErrorCode: cmp.Or(refusal, innocent.Code)}
		})}
	})}}
}

// writeTxnMarkers is for brokers, and for an operator who aborts a hanging transaction.
func (s *Session) writeTxnMarkers(request *kmsg.WriteTxnMarkersRequest) ruling {
	if s.May(alter, cluster()) {
		return admit()
	}
	code := s.check(clusterAction, cluster())
	refuseTopic := func(t kmsg.WriteTxnMarkersRequestMarkerTopic) kmsg.WriteTxnMarkersResponseMarkerTopic {
		return kmsg.WriteTxnMarkersResponseMarkerTopic{Topic: t.Topic, Partitions: each(t.Partitions, func(index int32) kmsg.WriteTxnMarkersResponseMarkerTopicPartition {
			return kmsg.WriteTxnMarkersResponseMarkerTopicPartition{Partition: index, ErrorCode: code}
		})}
	}
	return admitUnless(code, &kmsg.WriteTxnMarkersResponse{Markers: each(request.Markers, func(m kmsg.WriteTxnMarkersRequestMarker) kmsg.WriteTxnMarkersResponseMarker {
		return kmsg.WriteTxnMarkersResponseMarker{ProducerID: m.ProducerID, Topics: each(m.Topics, refuseTopic)}
	})})
}

func (s *Session) describeTransactions(request *kmsg.DescribeTransactionsRequest) ruling {
	type result = kmsg.DescribeTransactionsResponseTransactionState
	r := sift(&request.TransactionalIDs, func(r *kmsg.DescribeTransactionsResponse) *[]result { return &r.TransactionStates },
		func(id *string) int16 { return s.check(describe, transaction(*id)) },
		func(id *string, code int16) result { return result{TransactionalID: *id, ErrorCode: code} })
	return then(r, func(response *kmsg.DescribeTransactionsResponse) {
		for i, state := range response.TransactionStates {
			response.TransactionStates[i].Topics = without(state.Topics, func(t kmsg.DescribeTransactionsResponseTransactionStateTopic) bool {
				return !s.May(describe, Topic(t.Topic))
			})
		}
	})
}

func (s *Session) listTransactions() ruling {
	return then(admit(), func(response *kmsg.ListTransactionsResponse) {
		response.TransactionStates = without(response.TransactionStates, func(t kmsg.ListTransactionsResponseTransactionState) bool {
			return !s.May(describe, transaction(t.TransactionalID))
		})
	})
}
