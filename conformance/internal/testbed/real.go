package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/kafsim/kafsim/conformance/apache"
	"github.com/kafsim/kafsim/conformance/internal/script"
)

// bootTimeMax allows for a busy machine, and for fetching Kafka.
const bootTimeMax = 10 * time.Minute

// Real is Apache Kafka. It is safe for concurrent use, except during Strike.
type Real struct {
	setup   Setup
	cluster *apache.Cluster
	ports   []int32
	client  *kgo.Client
	struck  map[int32]script.Fault
}

// Launch returns a cluster that is ready. The caller must Close it.
func Launch(setup Setup) (*Real, error) {
	ctx, cancel := context.WithTimeout(context.Background(), bootTimeMax)
	defer cancel()
	options := apache.Options{Brokers: setup.Brokers, Settings: setup.settings(), Racks: true}
	if setup.Secured {
		options.Protocol = "SASL_PLAINTEXT"
	}
	cluster, err := apache.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	r := &Real{setup: setup, cluster: cluster, struck: map[int32]script.Fault{}}
	if err := r.connect(); err != nil {
		return nil, errors.Join(err, cluster.Close())
	}
	if err := script.Prepare(r); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Real) connect() (err error) {
	for _, address := range r.cluster.Bootstrap() {
		parsed, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		r.ports = append(r.ports, int32(parsed.Port()))
	}
	options := []kgo.Opt{kgo.SeedBrokers(r.cluster.Bootstrap()...), kgo.RequestTimeoutOverhead(script.Patience)}
	if r.setup.Secured {
		options = append(options, kgo.SASL(plain.Auth{User: script.Admin, Pass: script.Password(script.Admin)}.AsMechanism()))
	}
	r.client, err = kgo.NewClient(options...)
	return err
}

// Close kills the brokers.
func (r *Real) Close() error {
	r.client.Close()
	return r.cluster.Close()
}

// Ports implements script.Cluster.
func (r *Real) Ports() []int32 { return r.ports }

// Secured implements script.Cluster.
func (r *Real) Secured() bool { return r.setup.Secured }

// Now implements script.Cluster.
func (*Real) Now() time.Time { return time.Now() }

// Sleep implements script.Cluster.
func (*Real) Sleep(duration time.Duration) { time.Sleep(duration) }

// Dial implements script.Cluster.
func (r *Real) Dial(broker int32) (io.ReadWriteCloser, error) {
	conn, err := net.DialTimeout("tcp", r.cluster.Bootstrap()[broker-1], script.Patience)
	return patientConn{conn}, err
}

type patientConn struct{ net.Conn }

func (c patientConn) Read(into []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(script.Patience)); err != nil {
		return 0, err
	}
	return c.Conn.Read(into)
}

// insist sends a request to a broker until it likes the answer.
func insist[Response kmsg.Response](broker *kgo.Broker, request kmsg.Request, likes func(Response) bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), script.Patience)
	defer cancel()
	for ; ; time.Sleep(10 * time.Millisecond) {
		response, err := broker.Request(ctx, request)
		if err == nil && likes(response.(Response)) {
			return nil
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%s still gives %+v: %w", kmsg.NameForKey(request.Key()), response, errors.Join(err, ctx.Err()))
		}
	}
}

func (r *Real) running() (brokers []*kgo.Broker) {
	for i, broker := range r.client.SeedBrokers() {
		if r.struck[int32(i+1)] == "" {
			brokers = append(brokers, broker)
		}
	}
	return brokers
}

// Settle implements script.Cluster. It gives a new group a setting, and waits until each broker shows that. A broker shows
// a change before it acts on it, but takes the next only afterwards: hence twice.
func (r *Real) Settle() error {
	const setting = "consumer.session.timeout.ms"
	for range 2 {
		group := fmt.Sprint("barrier-", rand.Uint64())
		change := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: group,
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: setting, Value: new("50000")}},
		}}}
		if err := insist(r.running()[0], change, func(answer *kmsg.IncrementalAlterConfigsResponse) bool { return answer.Resources[0].ErrorCode == 0 }); err != nil {
			return err
		}
		look := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: group, ConfigNames: []string{setting},
		}}}
		for _, broker := range r.running() {
			if err := insist(broker, look, func(answer *kmsg.DescribeConfigsResponse) bool {
				shown := answer.Resources[0].Configs
				return len(shown) == 1 && shown[0].Source == kmsg.ConfigSourceGroupConfig
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Controller implements script.Cluster.
func (r *Real) Controller() (leader int32, err error) {
	request := &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{{
		Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}},
	}}}
	err = insist(r.running()[0], request, func(answer *kmsg.DescribeQuorumResponse) bool {
		if len(answer.Topics) == 0 {
			return false
		}
		quorum := answer.Topics[0].Partitions[0]
		leader = quorum.LeaderID
		return kerr.ErrorForCode(quorum.ErrorCode) == nil
	})
	return leader, err
}

// Strike implements script.Cluster.
func (r *Real) Strike(fault script.Fault, broker int32) error {
	node := r.cluster.Node(broker)
	r.struck[broker] = fault
	switch fault {
	case script.Kill:
		return node.Kill()
	case script.Stop:
		return node.Stop()
	case script.Pause:
		return node.Pause()
	}
	delete(r.struck, broker)
	if fault == script.Resume {
		return node.Resume()
	}
	ctx, cancel := context.WithTimeout(context.Background(), bootTimeMax)
	defer cancel()
	if err := node.Start(ctx); err != nil {
		return err
	}
	return node.Await(ctx)
}

// Heal undoes every fault, and waits for the cluster to be whole.
func (r *Real) Heal() error {
	for broker, fault := range r.struck {
		remedy := script.Start
		if fault == script.Pause {
			remedy = script.Resume
		}
		if err := r.Strike(remedy, broker); err != nil {
			return err
		}
	}
	return script.Prepare(r)
}
