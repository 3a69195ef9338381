package controller

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/control"
)

func (c *Controller) serveDecisions() {
	serve(c, 3, 4, (*decider).registerBroker)
	serve(c, 0, 1, (*decider).brokerHeartbeat)
	serve(c, 3, 3, (*decider).alterPartition)
	serve(c, 0, 0, (*decider).allocateProducerIDs)
	serve(c, 2, 7, (*decider).createTopics)
	serve(c, 1, 6, (*decider).deleteTopics)
	serve(c, 0, 3, (*decider).createPartitions)
	serve(c, 0, 2, (*decider).alterConfigs)
	serve(c, 0, 1, (*decider).incrementalAlterConfigs)
	serve(c, 0, 1, (*decider).alterReassignments)
	serve(c, 0, 0, (*decider).listReassignments)
	serve(c, 0, 2, (*decider).electLeaders)
	wire.Handle(c.server, 0, 2, c.describeQuorum)
}

// serve answers a request once all that the decider knew of has committed,
// whether this request wrote it or an earlier one did.
func serve[Request kmsg.Request, Response kmsg.Response](c *Controller, versionMin, versionMax int16, decide func(*decider, Request) Response) {
	wire.Handle(c.server, versionMin, versionMax, func(call *wire.Call, request Request) {
		if !c.Active() {
			call.Reply(control.Refusal(request, kerr.NotController, nil))
			return
		}
		response := decide(c.decider, request)
		if nextOffset := c.decider.image.NextOffset; nextOffset == c.image.NextOffset {
			call.Reply(response)
		} else {
			c.answers = append(c.answers, answer{nextOffset, func(committed bool) {
				if committed {
					call.Reply(response)
				} else {
					call.Reply(control.Refusal(request, kerr.NotController, nil))
				}
			}})
		}
		c.commit()
	})
}
