package txn

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
)

// Claim is a producer's word that a partition belongs to its transaction.
type Claim struct {
	TransactionalID string
	Producer        Producer
	// Add asks the coordinator to make it so, as under version 2, and not just to confirm it.
	Add bool
}

type inquiry struct {
	Claim
	partition event.Partition
	done      func(*kerr.Error)
}

// Verifier takes claims from a partition's leader to the coordinators (KIP-890).
type Verifier struct {
	network Network
	outbox  *outbox[inquiry]
}

// NewVerifier returns a verifier that connects on demand.
func NewVerifier(network Network) *Verifier {
	v := &Verifier{network: network}
	v.outbox = newOutbox(network, v.send)
	return v
}

// Verify asks the leader of that partition of the transaction log, once.
func (v *Verifier) Verify(logIndex int32, claim Claim, partition event.Partition, done func(*kerr.Error)) {
	coordinator := v.network.leader(event.Partition{Topic: event.TransactionsTopic, Index: logIndex})
	if coordinator == nil {
		done(kerr.CoordinatorNotAvailable)
		return
	}
	v.outbox.post(coordinator, inquiry{claim, partition, done})
}

func (v *Verifier) send(peer *wire.Peer, inquiries []inquiry, done func()) {
	request := &kmsg.AddPartitionsToTxnRequest{}
	var asked []inquiry
	for _, i := range inquiries {
		switch {
		case slices.ContainsFunc(inquiries, i.outdatedBy):
			// A request names a transactional id once, so only its latest epoch is asked about.
			i.done(kerr.InvalidProducerEpoch)
		case i.join(request):
			asked = append(asked, i)
		default:
			i.done(kerr.NetworkException)
		}
	}
	wire.Send(peer, request, v.network.RequestTimeout, func(response *kmsg.AddPartitionsToTxnResponse, err error) {
		for _, i := range asked {
			if err != nil {
				i.done(kerr.NetworkException)
			} else {
				i.done(i.result(response))
			}
		}
		done()
	})
}

func (i *inquiry) outdatedBy(other inquiry) bool {
	return other.Producer.ID == i.Producer.ID && other.Producer.Epoch > i.Producer.Epoch
}

// join reports false if the request holds another claim about the transactional id.
func (i *inquiry) join(request *kmsg.AddPartitionsToTxnRequest) bool {
	at := slices.IndexFunc(request.Transactions, func(t kmsg.AddPartitionsToTxnRequestTransaction) bool {
		return t.TransactionalID == i.TransactionalID
	})
	if at < 0 {
		at = len(request.Transactions)
		request.Transactions = append(request.Transactions, kmsg.AddPartitionsToTxnRequestTransaction{
			TransactionalID: i.TransactionalID, ProducerID: i.Producer.ID, ProducerEpoch: i.Producer.Epoch, VerifyOnly: !i.Add,
		})
	}
	t := &request.Transactions[at]
	if (Producer{t.ProducerID, t.ProducerEpoch}) != i.Producer || t.VerifyOnly == i.Add {
		return false
	}
	at = slices.IndexFunc(t.Topics, func(topic kmsg.AddPartitionsToTxnRequestTransactionTopic) bool {
		return topic.Topic == i.partition.Topic
	})
	if at < 0 {
		at = len(t.Topics)
		t.Topics = append(t.Topics, kmsg.AddPartitionsToTxnRequestTransactionTopic{Topic: i.partition.Topic})
	}
	t.Topics[at].Partitions = append(t.Topics[at].Partitions, i.partition.Index)
	return true
}

func (i *inquiry) result(response *kmsg.AddPartitionsToTxnResponse) *kerr.Error {
	code := kerr.UnknownServerError.Code
	for _, t := range response.Transactions {
		for _, topic := range t.Topics {
			for _, answer := range topic.Partitions {
				if t.TransactionalID == i.TransactionalID && topic.Topic == i.partition.Topic && answer.Partition == i.partition.Index {
					code = answer.ErrorCode
				}
			}
		}
	}
	switch err := kerr.TypedErrorForCode(code); err {
	case kerr.ProducerFenced:
		return kerr.InvalidProducerEpoch // which every client knows from a partition
	case kerr.OperationNotAttempted:
		return kerr.CoordinatorNotAvailable // it has yet to hear of a partition in the same request
	default:
		return err
	}
}
