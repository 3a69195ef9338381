// Package actual offers a benchmark's load to a real cluster, with franz-go.
package actual

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/internal/traffic"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	// answerTimeMax bounds one administrative request, and each wait for the clients to be ready.
	answerTimeMax = 30 * time.Second
	idLength      = 12
)

// Cluster does one run at a time.
type Cluster struct {
	Brokers, Racks int

	connection []kgo.Opt
	admin      *kadm.Client
	prefix     string

	running    sync.Mutex
	leftBehind error
}

// Connect returns once a broker has answered.
func Connect(ctx context.Context, connection []kgo.Opt, prefix string) (*Cluster, error) {
	if err := config.CheckTopicName(prefix); err != nil {
		return nil, fmt.Errorf("--prefix: %w", err)
	}
	c := &Cluster{connection: connection, prefix: prefix}
	raw, err := c.dial(nil)
	if err != nil {
		return nil, err
	}
	c.admin = kadm.NewClient(raw)
	ctx, cancel := context.WithTimeout(ctx, answerTimeMax)
	defer cancel()
	var metadata kadm.Metadata
	if err = raw.Ping(ctx); err == nil { // unlike other requests, it gives up at once and says why
		metadata, err = c.admin.BrokerMetadata(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	racks := map[string]bool{}
	for _, broker := range metadata.Brokers {
		racks[*cmp.Or(broker.Rack, new(""))] = true
	}
	c.Brokers, c.Racks = len(metadata.Brokers), len(racks)
	return c, nil
}

func (c *Cluster) dial(options []kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat([]kgo.Opt{kgo.ClientID("kafsim"), kgo.DisableClientMetrics()}, options, c.connection)...)
}

// Close hangs up.
func (c *Cluster) Close() { c.admin.Close() }

// Await returns once no run is under way.
func (c *Cluster) Await() { _ = c.LeftBehind() }

// LeftBehind names the topics that could not be removed.
func (c *Cluster) LeftBehind() error {
	c.running.Lock()
	defer c.running.Unlock()
	return c.leftBehind
}

// Run measures the load on new topics, which it removes even if ctx is cancelled.
// Its error says why this load cannot be carried at all.
func (c *Cluster) Run(ctx context.Context, load traffic.Load) (traffic.Sample, error) {
	c.running.Lock()
	defer c.running.Unlock()
	renamed, namespace := *load.Scenario, c.prefix+"-"+strings.ToLower(rand.Text()[:idLength])+"-"
	renamed.Topics, load.Scenario = slices.Clone(renamed.Topics), &renamed
	for i := range renamed.Topics {
		if err := ctx.Err(); err != nil {
			return traffic.Sample{}, err
		}
		topic := &renamed.Topics[i]
		topic.Name = namespace + topic.Name
		mayExist, err := c.create(context.WithoutCancel(ctx), *topic) // or the creation could overtake the removal
		if mayExist {
			defer c.remove(context.WithoutCancel(ctx), topic.Name)
		}
		if err != nil {
			return traffic.Sample{}, err
		}
	}
	return (&run{Load: load, cluster: c}).measure(ctx)
}

func (c *Cluster) create(ctx context.Context, topic scenario.Topic) (mayExist bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeMax)
	defer cancel()
	settings := map[string]*string{}
	for name, value := range topic.Settings {
		settings[name] = &value
	}
	answer, err := c.admin.CreateTopic(ctx, int32(topic.Partitions), int16(topic.Replicas), settings, topic.Name)
	if err == nil || errors.Is(err, kerr.TopicAlreadyExists) { // a retry, since nobody else has the name
		return true, nil
	}
	return answer.Err == nil || kerr.IsRetriable(err), fmt.Errorf("the topic could not be created: %s", cmp.Or(answer.ErrMessage, err.Error()))
}

func (c *Cluster) remove(ctx context.Context, topic string) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeMax)
	defer cancel()
	if _, err := c.admin.DeleteTopic(ctx, topic); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		c.leftBehind = errors.Join(c.leftBehind, fmt.Errorf("the topic %s could not be removed, so delete it yourself: %w", topic, err))
	}
}
