package broker

import (
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/txn"
)

func (b *Broker) describeTransactions(call *wire.Call, request *kmsg.DescribeTransactionsRequest) {
	response := &kmsg.DescribeTransactionsResponse{}
	for _, id := range request.TransactionalIDs {
		response.TransactionStates = append(response.TransactionStates, b.describeTransaction(id))
	}
	call.Reply(response)
}

func (b *Broker) describeTransaction(id string) kmsg.DescribeTransactionsResponseTransactionState {
	shard, err := b.transactions.find(id)
	if err == nil && shard.State(id) == nil {
		err = kerr.TransactionalIDNotFound
	}
	if err != nil {
		return kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: id, ErrorCode: err.Code}
	}
	state := shard.State(id)
	return kmsg.DescribeTransactionsResponseTransactionState{
		TransactionalID: id, State: state.Phase.String(), TimeoutMillis: state.TimeoutMillis, StartTimestamp: state.StartedAt,
		ProducerID: state.ID, ProducerEpoch: state.Epoch,
		Topics: txn.ByTopic(state.Partitions, func(topic string, indexes []int32) kmsg.DescribeTransactionsResponseTransactionStateTopic {
			return kmsg.DescribeTransactionsResponseTransactionStateTopic{Topic: topic, Partitions: indexes}
		}),
	}
}

func (b *Broker) listTransactions(call *wire.Call, request *kmsg.ListTransactionsRequest) {
	response := &kmsg.ListTransactionsResponse{}
	defer call.Reply(response)
	shards, loading := b.transactions.shards.Shards()
	pattern, err := wholeIDPattern(request.TransactionalIDPattern)
	switch {
	case loading:
		response.ErrorCode = kerr.CoordinatorLoadInProgress.Code
		return
	case err != nil:
		response.ErrorCode = kerr.InvalidRegularExpression.Code
		return
	}
	for _, filter := range request.StateFilters {
		if !slices.Contains(kmsg.TransactionStateStrings(), filter) {
			response.UnknownStateFilters = append(response.UnknownStateFilters, filter)
		}
	}
	for _, shard := range shards {
		for _, id := range shard.IDs() {
			if state := shard.State(id); b.listed(state, request) && pattern.MatchString(id) {
				response.TransactionStates = append(response.TransactionStates, kmsg.ListTransactionsResponseTransactionState{
					TransactionalID: id, ProducerID: state.ID, TransactionState: state.Phase.String(),
				})
			}
		}
	}
}

func wholeIDPattern(pattern *string) (*regexp.Regexp, error) {
	if pattern == nil || *pattern == "" {
		return regexp.MustCompile(""), nil
	}
	return regexp.Compile("^(?:" + *pattern + ")$")
}

func (b *Broker) listed(state *txn.State, request *kmsg.ListTransactionsRequest) bool {
	return (len(request.StateFilters) == 0 || slices.Contains(request.StateFilters, state.Phase.String())) &&
		(len(request.ProducerIDFilters) == 0 || slices.Contains(request.ProducerIDFilters, state.ID)) &&
		(request.DurationFilterMillis < 0 || b.process.WallMillis()-state.StartedAt > request.DurationFilterMillis)
}
