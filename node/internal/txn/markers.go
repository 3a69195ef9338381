package txn

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
)

// Marker ends a producer's transaction on a partition.
type Marker struct {
	Producer
	Commit  bool
	Version Version
}

// Delivery is one transaction's markers on their way to its partitions.
type Delivery struct {
	Marker
	CoordinatorEpoch int32
	// Wanted reports whether the sender still coordinates the transaction.
	Wanted func() bool
	// Done is called when each partition has committed the marker, or has been deleted.
	Done func()

	missing int // partitions
}

// parcel is the part of a delivery that goes to one broker.
type parcel struct {
	*Delivery
	partitions []event.Partition
}

// MarkerChannel sends markers to the partitions' leaders until they have them.
type MarkerChannel struct {
	network Network
	outbox  *outbox[parcel]
}

// NewMarkerChannel returns a channel that connects on demand.
func NewMarkerChannel(network Network) *MarkerChannel {
	m := &MarkerChannel{network: network}
	m.outbox = newOutbox(network, m.send)
	return m
}

// Deliver starts a delivery to sorted partitions.
func (m *MarkerChannel) Deliver(d *Delivery, partitions []event.Partition) {
	d.missing = len(partitions) + 1
	m.route(d, partitions)
	d.arrived()
}

func (d *Delivery) arrived() {
	if d.missing--; d.missing == 0 {
		d.Done()
	}
}

func (m *MarkerChannel) route(d *Delivery, partitions []event.Partition) {
	var leaderless []event.Partition
	for rest := slices.Clone(partitions); len(rest) > 0; {
		leader := m.network.leader(rest[0])
		var led []event.Partition
		rest = slices.DeleteFunc(rest, func(partition event.Partition) bool {
			switch {
			case m.network.leader(partition) != leader:
				return false
			case leader != nil:
				led = append(led, partition)
			case m.network.Image.Topic(partition.Topic).Partition(partition.Index) != nil:
				leaderless = append(leaderless, partition)
			default:
				d.arrived() // its topic has been deleted
			}
			return true
		})
		if leader != nil {
			m.outbox.post(leader, parcel{d, led})
		}
	}
	m.retry(d, leaderless)
}

func (m *MarkerChannel) retry(d *Delivery, partitions []event.Partition) {
	if len(partitions) > 0 && d.Wanted() {
		m.network.Process.After(retryBackoff, func() { m.route(d, partitions) })
	}
}

func (m *MarkerChannel) send(peer *wire.Peer, parcels []parcel, done func()) {
	parcels = slices.DeleteFunc(parcels, func(p parcel) bool { return !p.Wanted() })
	if len(parcels) == 0 {
		done()
		return
	}
	request := &kmsg.WriteTxnMarkersRequest{}
	for _, p := range parcels {
		request.Markers = append(request.Markers, kmsg.WriteTxnMarkersRequestMarker{
			ProducerID: p.ID, ProducerEpoch: p.Epoch, Committed: p.Commit, CoordinatorEpoch: p.CoordinatorEpoch, TransactionVersion: int8(p.Version),
			Topics: ByTopic(p.partitions, func(topic string, indexes []int32) kmsg.WriteTxnMarkersRequestMarkerTopic {
				return kmsg.WriteTxnMarkersRequestMarkerTopic{Topic: topic, Partitions: indexes}
			}),
		})
	}
	wire.Send(peer, request, m.network.RequestTimeout, func(response *kmsg.WriteTxnMarkersResponse, err error) {
		for _, p := range parcels {
			if err != nil {
				m.retry(p.Delivery, p.partitions)
			} else {
				m.answered(p, response)
			}
		}
		done()
	})
}

func (m *MarkerChannel) answered(p parcel, response *kmsg.WriteTxnMarkersResponse) {
	var failed []event.Partition
	for _, partition := range p.partitions {
		switch markerResult(response, p.ID, partition) {
		case nil:
			p.arrived()
		case kerr.TransactionCoordinatorFenced, kerr.InvalidProducerEpoch:
			// A later coordinator has been there, and the transaction is its to complete.
		default:
			failed = append(failed, partition)
		}
	}
	m.retry(p.Delivery, failed)
}

func markerResult(response *kmsg.WriteTxnMarkersResponse, producerID int64, partition event.Partition) *kerr.Error {
	for _, marker := range response.Markers {
		for _, topic := range marker.Topics {
			for _, answer := range topic.Partitions {
				if marker.ProducerID == producerID && topic.Topic == partition.Topic && answer.Partition == partition.Index {
					return kerr.TypedErrorForCode(answer.ErrorCode)
				}
			}
		}
	}
	return kerr.UnknownServerError
}
