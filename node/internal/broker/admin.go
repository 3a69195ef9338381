package broker

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/control"
)

func (b *Broker) serveAdmin() {
	wire.Handle(b.server, 0, 13, b.describeMetadata)
	wire.Handle(b.server, 0, 2, b.describeCluster)
	wire.Handle(b.server, 1, 4, b.describeConfigs)
	forward[*kmsg.CreateTopicsRequest](b, 2, 7)
	forward[*kmsg.DeleteTopicsRequest](b, 1, 6)
	forward[*kmsg.CreatePartitionsRequest](b, 0, 3)
	forward[*kmsg.AlterConfigsRequest](b, 0, 2)
	forward[*kmsg.IncrementalAlterConfigsRequest](b, 0, 1)
	forward[*kmsg.AlterPartitionAssignmentsRequest](b, 0, 1)
	forward[*kmsg.ListPartitionReassignmentsRequest](b, 0, 0)
	forward[*kmsg.ElectLeadersRequest](b, 0, 2)
	if resident, ok := b.controller.(control.Resident); ok {
		resident.Serve(b.server)
	}
}

// forward lets the controller answer a kind of request.
func forward[Request kmsg.Request](b *Broker, versionMin, versionMax int16) {
	wire.Handle(b.server, versionMin, versionMax, func(call *wire.Call, request Request) {
		b.controller.Forward(request, func(response kmsg.Response, err error) {
			if err != nil {
				cause := kerr.RequestTimedOut
				errors.As(err, &cause)
				response = control.Refusal(request, cause, nil)
			}
			call.Reply(response)
		})
	})
}
