package broker

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
)

func (b *Broker) serveAdmin() {
	wire.Handle(b.server, 0, 13, b.describeMetadata)
	wire.Handle(b.server, 2, 7, b.createTopics)
	wire.Handle(b.server, 1, 6, b.deleteTopics)
	wire.Handle(b.server, 0, 2, b.electLeaders)
}

// forward lets the controller answer. If it cannot be reached, refuse builds
// the response that carries the error.
func (b *Broker) forward(call *wire.Call, request kmsg.Request, refuse func(code int16) kmsg.Response) {
	b.controller.Forward(request, func(response kmsg.Response, err error) {
		if err != nil {
			refusal := kerr.RequestTimedOut
			errors.As(err, &refusal)
			response = refuse(refusal.Code)
		}
		call.Reply(response)
	})
}

func (b *Broker) createTopics(call *wire.Call, request *kmsg.CreateTopicsRequest) {
	b.forward(call, request, func(code int16) kmsg.Response {
		response := kmsg.NewPtrCreateTopicsResponse()
		for _, topic := range request.Topics {
			answer := kmsg.NewCreateTopicsResponseTopic()
			answer.Topic, answer.ErrorCode = topic.Topic, code
			response.Topics = append(response.Topics, answer)
		}
		return response
	})
}

func (b *Broker) deleteTopics(call *wire.Call, request *kmsg.DeleteTopicsRequest) {
	b.forward(call, request, func(code int16) kmsg.Response {
		response := kmsg.NewPtrDeleteTopicsResponse()
		for _, name := range request.TopicNames {
			response.Topics = append(response.Topics, kmsg.DeleteTopicsResponseTopic{Topic: &name, ErrorCode: code})
		}
		for _, topic := range request.Topics {
			response.Topics = append(response.Topics, kmsg.DeleteTopicsResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID, ErrorCode: code})
		}
		return response
	})
}

func (b *Broker) electLeaders(call *wire.Call, request *kmsg.ElectLeadersRequest) {
	b.forward(call, request, func(code int16) kmsg.Response { return &kmsg.ElectLeadersResponse{ErrorCode: code} })
}
