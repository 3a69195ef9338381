package registry

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/registry/internal/api"
)

const (
	// Port is where a server listens on its machine.
	Port = 8081
	// Topic is the usual name of the topic that holds a registry's state.
	Topic = "_schemas"
	// ShortestTimeout bounds Timeout and SessionTimeout.
	ShortestTimeout = 100 * time.Millisecond
)

// Settings are those of one server. The servers of a registry share Topic and Group.
type Settings struct {
	Topic string
	// Replicas and TopicSettings are for creating the topic. It gets fewer replicas if there are fewer brokers.
	Replicas      int
	TopicSettings map[string]string
	// Group elects the leader, and is also its transactional id.
	Group string
	// SessionTimeout is how long a silent leader keeps its place.
	SessionTimeout time.Duration
	// Timeout bounds each step of a write.
	Timeout time.Duration
	// Compatibility holds until a client sets another level.
	Compatibility Level
	// Unfenced has the leader write without transactions, as Confluent's does.
	// A deposed leader can then give out an id that its successor gives out too.
	Unfenced bool
	// Client is how the server connects to Kafka.
	Client config.Client
}

// DefaultSettings are Confluent's, but for the fencing and a longer Timeout.
func DefaultSettings() Settings {
	return Settings{
		Topic: Topic, Replicas: 3, Group: "schema-registry", SessionTimeout: 10 * time.Second, Timeout: 5 * time.Second,
		Compatibility: Backward, Client: config.DefaultConsumer().Client,
	}
}

// Check says why a server cannot run with the settings, if it cannot.
func (s Settings) Check() error {
	switch {
	case s.Group == "" || s.Replicas < 1:
		return errors.New("a registry needs a Group and at least one replica; start from registry.DefaultSettings")
	case min(s.Timeout, s.SessionTimeout) < ShortestTimeout || max(s.Timeout, s.SessionTimeout) > 5*time.Minute:
		return fmt.Errorf("a registry's timeout and session timeout must be from %v to 5m, but are %v and %v", ShortestTimeout, s.Timeout, s.SessionTimeout)
	case !slices.Contains(api.Levels(), s.Compatibility):
		return fmt.Errorf("the compatibility %q is none of %v", s.Compatibility, api.Levels())
	}
	return config.CheckTopicName(s.Topic)
}

func (s Settings) partition() client.Partition { return client.Partition{Topic: s.Topic} }

func (s Settings) reader() config.Consumer {
	c := config.DefaultConsumer()
	c.Client, c.APITimeout, c.AutoCreateTopics = s.Client, s.Timeout, false
	c.Isolation, c.OffsetReset = config.ReadCommitted, config.ResetNone
	return c
}

func (s Settings) elector() config.Consumer {
	c := config.DefaultConsumer()
	c.Client, c.GroupID, c.AutoCommit, c.AutoCreateTopics = s.Client, s.Group, false, false
	c.SessionTimeout, c.HeartbeatInterval, c.PollIntervalMax = s.SessionTimeout, s.SessionTimeout*3/10, 2*s.SessionTimeout
	c.Assignors = config.Assignors{config.AssignorCooperativeSticky} // a leader stays one when others come and go
	return c
}

func (s Settings) writer() config.Producer {
	p := config.DefaultProducer()
	p.Client, p.Linger, p.BlockMax, p.InFlightMax = s.Client, 0, s.Timeout, 1
	p.DeliveryTimeout = max(p.DeliveryTimeout, s.Client.RequestTimeout)
	if !s.Unfenced {
		p.TransactionalID, p.TransactionTimeout = s.Group, 2*s.Timeout
	}
	return p
}
