package realcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/internal/franz"
	"github.com/kafsim/kafsim/workloads/live/realcluster/internal/clients"
)

const (
	// answerTimeMax bounds one administrative request.
	answerTimeMax = 15 * time.Second
	retryPause    = 250 * time.Millisecond
	leavingEpoch  = -1
)

// admin is the operator's client. It knows what it has to remove.
type admin struct {
	*kadm.Client
	raw    *kgo.Client
	topics []string // that it made, or may have made
}

func dial(connection []kgo.Opt) (*admin, error) {
	raw, err := kgo.NewClient(slices.Concat(franz.Client(config.DefaultConsumer().Client), []kgo.Opt{kgo.ClientID("kafsim")}, connection)...)
	if err != nil {
		return nil, err
	}
	return &admin{Client: kadm.NewClient(raw), raw: raw}, nil
}

func (a *admin) countBrokers(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeMax)
	defer cancel()
	if err := a.raw.Ping(ctx); err != nil { // unlike other requests, it gives up at once and says why
		return 0, err
	}
	metadata, err := a.BrokerMetadata(ctx)
	return len(metadata.Brokers), err
}

func (r *run) createTopics(ctx context.Context) error {
	for _, topic := range r.setup.Scenario.Topics {
		settings := map[string]*string{}
		for name, value := range topic.Settings {
			settings[name] = &value
		}
		r.log("creating the topic %s", topic.Name)
		// It is not cancelled, since a creation could then overtake the removal.
		patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeMax)
		answer, err := r.admin.CreateTopic(patient, int32(topic.Partitions), int16(topic.Replicas), settings, topic.Name)
		cancel()
		if errors.Is(err, kerr.TopicAlreadyExists) { // a retry, since nobody else has the name
			err = nil
		}
		if refused := answer.Err != nil && err != nil && !kerr.IsRetriable(err); !refused {
			r.admin.topics = append(r.admin.topics, topic.Name)
		}
		if err != nil {
			return fmt.Errorf("the topic %s could not be created: %s", topic.Name, cmp.Or(answer.ErrMessage, err.Error()))
		}
		if err := ctx.Err(); err != nil {
			return nil //nolint:nilerr // the run goes on to report that it was interrupted
		}
	}
	return r.learnSettings(ctx)
}

// removeAll deletes the run's groups and topics, and returns what became of those that stay.
func (r *run) removeAll(ctx context.Context) error {
	var groups []string
	if r.rig != nil {
		groups = r.setup.Groups()
	}
	if len(groups)+len(r.admin.topics) > 0 {
		r.log("removing %s", strings.Join(slices.Concat(groups, r.admin.topics), ", "))
	}
	var errs []error
	remove := func(kind string, names []string, deleteOne func(context.Context, string) error) {
		ctx, cancel := context.WithTimeout(ctx, min(r.Patience, startTimeMax+answerTimeMax))
		defer cancel()
		for _, name := range names {
			if err := insist(ctx, func(ctx context.Context) error { return deleteOne(ctx, name) }); err != nil {
				r.result.LeftBehind = append(r.result.LeftBehind, name)
				errs = append(errs, fmt.Errorf("the %s %s could not be removed, so delete it yourself: %w", kind, name, err))
			}
		}
	}
	remove("group", groups, func(ctx context.Context, name string) error {
		_, err := r.admin.DeleteGroup(ctx, name)
		if errors.Is(err, kerr.NonEmptyGroup) {
			r.admin.evict(ctx, name)
		}
		return unless(err, kerr.GroupIDNotFound)
	})
	remove("topic", r.admin.topics, func(ctx context.Context, name string) error {
		_, err := r.admin.DeleteTopic(ctx, name)
		return unless(err, kerr.UnknownTopicOrPartition)
	})
	return errors.Join(errs...)
}

// evict says goodbye for the members that could not, under either protocol. If that fails, their sessions run out.
func (a *admin) evict(ctx context.Context, group string) {
	classic, _ := a.DescribeGroups(ctx, group)
	for _, member := range classic[group].Members {
		leave := kmsg.LeaveGroupRequest{Group: group, MemberID: member.MemberID, Members: []kmsg.LeaveGroupRequestMember{{MemberID: member.MemberID}}}
		_, _ = leave.RequestWith(ctx, a.raw)
	}
	modern, _ := a.DescribeConsumerGroups(ctx, group)
	for _, member := range modern[group].Members {
		leave := kmsg.NewPtrConsumerGroupHeartbeatRequest()
		leave.Group, leave.MemberID, leave.MemberEpoch = group, member.MemberID, leavingEpoch
		_, _ = leave.RequestWith(ctx, a.raw)
	}
}

func unless(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// insist repeats a request until the cluster grants it or refuses it for good.
func insist(ctx context.Context, request func(context.Context) error) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, answerTimeMax)
		err := request(attempt)
		cancel()
		refusal, refused := errors.AsType[*kerr.Error](err)
		if err == nil || refused && !refusal.Retriable && !errors.Is(err, kerr.NonEmptyGroup) || !clients.Sleep(ctx, retryPause) {
			return err
		}
	}
}
