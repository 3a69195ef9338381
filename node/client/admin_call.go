package client

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
)

var errMisshapen = errors.New("the broker's answer does not fit the request")

// errand is one of an Admin's calls, whose requests share a deadline.
type errand struct {
	view           *cluster.Cluster
	what           string // completes "could not"
	deadline       time.Duration
	requestTimeout time.Duration
}

func (a *Admin) errand(what string) errand {
	return errand{a.cluster, what, a.cluster.Process.Deadline(a.timeout), a.requestTimeout}
}

func (e errand) to(what string) errand {
	e.what = what
	return e
}

// route finds the broker for a request, anew for each attempt. A nil route means any broker.
type route func() (*cluster.Node, error)

// call repeats a request until it gets through to whoever can decide it, and returns the judge's verdict on the answer.
func call[R kmsg.Response](e errand, via route, request kmsg.Request, judge func(R) error) error {
	return e.repeat(func() error {
		response, err := e.send(via, request)
		if err != nil {
			return err
		}
		return judge(response.(R))
	})
}

func (e errand) repeat(attempt func() error) error {
	for failures := 1; ; failures++ {
		err := attempt()
		if err == nil {
			return nil
		}
		if !worthRepeating(err) {
			return fmt.Errorf("could not %s: %w", e.what, err)
		}
		retryAt := e.view.RetryAt(failures)
		if retryAt >= e.deadline {
			return fmt.Errorf("could not %s: %w after: %w", e.what, ErrTimedOut, err)
		}
		e.view.Process.Sleep(retryAt - e.view.Process.Now())
	}
}

func worthRepeating(err error) bool {
	return slices.ContainsFunc([]error{
		wire.ErrDisconnected, wire.ErrTimedOut, kerr.NotController, kerr.RequestTimedOut, kerr.ThrottlingQuotaExceeded,
		kerr.NotLeaderForPartition, kerr.LeaderNotAvailable, kerr.BrokerNotAvailable,
		kerr.NotCoordinator, kerr.CoordinatorNotAvailable, kerr.CoordinatorLoadInProgress, kerr.UnstableOffsetCommit,
	}, func(transient error) bool { return errors.Is(err, transient) })
}

func (e errand) send(via route, request kmsg.Request) (kmsg.Response, error) {
	if via == nil {
		return e.view.Call(request, e.deadline)
	}
	node, err := via()
	if err != nil {
		return nil, err
	}
	var response kmsg.Response
	node.Peer.Send(request, e.requestTimeout, func(answer kmsg.Response, failure error) {
		response, err = answer, failure
		e.view.Changed.Notify()
	})
	for response == nil && err == nil {
		if err := e.view.Wait(e.deadline); err != nil {
			return nil, err
		}
	}
	return response, err
}

// metadata asks any broker once about the live brokers and the topics, and creates none.
func (e errand) metadata(topics ...string) (*kmsg.MetadataResponse, error) {
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	for _, name := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := e.send(nil, request)
	if err != nil {
		return nil, err
	}
	return response.(*kmsg.MetadataResponse), nil
}

func (e errand) nodeIn(metadata *kmsg.MetadataResponse, id int32) (*cluster.Node, error) {
	for _, broker := range metadata.Brokers {
		if broker.NodeID == id {
			return e.view.LearnBroker(id, broker.Host, broker.Port), nil
		}
	}
	return nil, kerr.BrokerNotAvailable
}

func (e errand) toBroker(id int32) route {
	return func() (*cluster.Node, error) {
		metadata, err := e.metadata()
		if err != nil {
			return nil, err
		}
		return e.nodeIn(metadata, id)
	}
}

func (e errand) toLeader(partition Partition) route {
	return func() (*cluster.Node, error) {
		metadata, err := e.metadata(partition.Topic)
		if err != nil {
			return nil, err
		}
		var topic kmsg.MetadataResponseTopic
		if topic, err = only(metadata.Topics); err != nil {
			return nil, err
		}
		for _, p := range topic.Partitions {
			if p.Partition == partition.Index && p.Leader == cluster.NoLeader {
				return nil, kerr.LeaderNotAvailable
			} else if p.Partition == partition.Index {
				return e.nodeIn(metadata, p.Leader)
			}
		}
		return nil, kerr.UnknownTopicOrPartition
	}
}

func (e errand) toCoordinator(kind coordinator.Kind, key string) route {
	return func() (*cluster.Node, error) {
		response, err := e.send(nil, &kmsg.FindCoordinatorRequest{CoordinatorType: int8(kind), CoordinatorKeys: []string{key}})
		if err != nil {
			return nil, err
		}
		found, err := only(response.(*kmsg.FindCoordinatorResponse).Coordinators)
		if err == nil {
			err = cluster.Refusal(found.ErrorCode, found.ErrorMessage)
		}
		if err != nil {
			return nil, err
		}
		return e.view.LearnBroker(found.NodeID, found.Host, found.Port), nil
	}
}

// only returns the result for the one thing that a request named.
func only[T any](results []T) (result T, err error) {
	if len(results) != 1 {
		return result, errMisshapen
	}
	return results[0], nil
}

// judgeOnly is the judge's verdict on the result for the one thing that a request named.
func judgeOnly[T any](results []T, judge func(T) error) error {
	result, err := only(results)
	if err != nil {
		return err
	}
	return judge(result)
}
