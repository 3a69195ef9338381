package apache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// ClusterID is the id of every cluster that Start makes.
const ClusterID = "kafsimConformanceKafkA"

// Options describe a cluster. The zero value is three brokers that are also the controllers.
type Options struct {
	Brokers int
	// Settings are laid over Kafka's defaults, and over the few that keep a broker small.
	Settings map[string]string
	// Racks puts each broker in a rack of its own, rack-1 and up.
	Racks bool
	// Protocol secures the clients' listener, which has the same name. It is PLAINTEXT if empty.
	// Brokers talk to each other in plain text, as User:ANONYMOUS.
	Protocol string
	// Format has further arguments of `kafka-storage.sh format`, such as --feature and --add-scram.
	Format []string
}

// Cluster is a running Apache Kafka. Its methods are not safe for concurrent use.
type Cluster struct {
	directory string
	nodes     []*Node
}

// Start returns once every broker answers. The caller must Close the cluster.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	directory, err := os.MkdirTemp("", "apache-kafka-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{directory: directory}
	if err := c.boot(ctx, options); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) boot(ctx context.Context, options Options) error {
	if options.Brokers < 0 {
		return fmt.Errorf("a cluster cannot have %d brokers", options.Brokers)
	}
	for i := range cmp.Or(options.Brokers, 3) {
		c.nodes = append(c.nodes, &Node{id: int32(i + 1), directory: filepath.Join(c.directory, "node-"+strconv.Itoa(i+1))})
	}
	if err := c.choosePorts(); err != nil {
		return err
	}
	for _, n := range c.nodes {
		if err := n.configure(c.settings(n, options)); err != nil {
			return err
		}
	}
	if err := c.format(ctx, options.Format); err != nil {
		return err
	}
	for _, n := range c.nodes {
		if err := n.Start(ctx); err != nil {
			return err
		}
	}
	for _, n := range c.nodes {
		if err := n.Await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// portsTried keeps the clusters of one process apart: a port is not bound until its JVM has started.
var portsTried atomic.Int32

// choosePorts stays below the range from which outgoing connections take their ports, since one
// of those could take the port of a broker that is starting or is down.
func (c *Cluster) choosePorts() error {
	const first, count = 10_000, 20_000
	for _, n := range c.nodes {
		for _, address := range []*string{&n.clientAddress, &n.replicaAddress, &n.controllerAddress} {
			for tries := 0; *address == ""; tries++ {
				next := os.Getpid()*64 + int(portsTried.Add(1))
				listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(first+next%count))
				if err == nil {
					*address, err = listener.Addr().String(), listener.Close()
				}
				if err != nil && tries == count {
					return fmt.Errorf("no free port: %w", err)
				}
			}
		}
	}
	return nil
}

func (c *Cluster) settings(n *Node, options Options) map[string]string {
	var voters []string
	for _, voter := range c.nodes[:min(3, len(c.nodes))] {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.id, voter.controllerAddress))
	}
	protocol := cmp.Or(options.Protocol, "PLAINTEXT")
	advertised := fmt.Sprintf("%s://%s,REPLICATION://%s", protocol, n.clientAddress, n.replicaAddress)
	replicas := strconv.Itoa(len(voters))
	settings := map[string]string{
		"node.id":                        strconv.Itoa(int(n.id)),
		"process.roles":                  "broker",
		"log.dirs":                       n.LogDirectory(),
		"listeners":                      advertised,
		"advertised.listeners":           advertised,
		"listener.security.protocol.map": protocol + ":" + protocol + ",REPLICATION:PLAINTEXT,CONTROLLER:PLAINTEXT",
		"inter.broker.listener.name":     "REPLICATION",
		"controller.listener.names":      "CONTROLLER",
		"controller.quorum.voters":       strings.Join(voters, ","),

		"offsets.topic.replication.factor":         replicas,
		"transaction.state.log.replication.factor": replicas,
		"transaction.state.log.min.isr":            strconv.Itoa(min(2, len(voters))),
		"offsets.topic.num.partitions":             "3",
		"transaction.state.log.num.partitions":     "3",
		"log.cleaner.dedupe.buffer.size":           "4194304",
		"num.network.threads":                      "2",
		"num.io.threads":                           "4",
	}
	if int(n.id) <= len(voters) {
		settings["process.roles"] = "broker,controller"
		settings["listeners"] += ",CONTROLLER://" + n.controllerAddress
	}
	if options.Racks {
		settings["broker.rack"] = "rack-" + strconv.Itoa(int(n.id))
	}
	maps.Copy(settings, options.Settings)
	return settings
}

// format runs Kafka's tool once and copies the result, which saves a JVM for each further node.
func (c *Cluster) format(ctx context.Context, arguments []string) error {
	first := c.nodes[0]
	tool, err := Java(ctx, append([]string{"kafka.tools.StorageTool", "format", "--cluster-id", ClusterID, "--config", first.settingsFile()}, arguments...)...)
	if err != nil {
		return err
	}
	if output, err := tool.CombinedOutput(); err != nil {
		return fmt.Errorf("format the log directory: %w\n%s", err, output)
	}
	for _, n := range c.nodes[1:] {
		if err := os.CopyFS(n.LogDirectory(), os.DirFS(first.LogDirectory())); err != nil {
			return err
		}
		identity := map[string]string{"version": "1", "cluster.id": ClusterID, "node.id": strconv.Itoa(int(n.id))}
		if err := writeProperties(filepath.Join(n.LogDirectory(), "meta.properties"), identity); err != nil {
			return err
		}
	}
	return nil
}

func writeProperties(path string, properties map[string]string) error {
	escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(&text, "%s=%s\n", key, escape.Replace(properties[key]))
	}
	return os.WriteFile(path, []byte(text.String()), 0o600)
}

// Bootstrap lists the brokers' addresses for clients, in the order of their ids from 1.
func (c *Cluster) Bootstrap() []string {
	addresses := make([]string, len(c.nodes))
	for i, n := range c.nodes {
		addresses[i] = n.clientAddress
	}
	return addresses
}

// Node returns the node of an id, counted from 1.
func (c *Cluster) Node(id int32) *Node { return c.nodes[id-1] }

// Close kills every node and removes the cluster's files.
func (c *Cluster) Close() error {
	var errs []error
	for _, n := range c.nodes {
		errs = append(errs, n.Kill())
	}
	return errors.Join(append(errs, os.RemoveAll(c.directory))...)
}
