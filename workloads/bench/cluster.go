package bench

import (
	"context"
	"fmt"
	"strings"

	"github.com/kafsim/kafsim/internal/kgoconfig"
	"github.com/kafsim/kafsim/workloads/bench/internal/actual"
	"github.com/kafsim/kafsim/workloads/internal/franz"
)

// Cluster is a real Kafka. Each run makes topics of its own there, and removes them.
type Cluster struct {
	address string
	actual  *actual.Cluster
}

// Connect reaches the cluster at HOST:PORT with a Java client's TLS and SASL settings.
// The names of its topics begin with prefix. The caller must Close it.
func Connect(ctx context.Context, bootstrap string, settings map[string]string, prefix string) (*Cluster, error) {
	connection, err := kgoconfig.Connection(bootstrap, settings)
	if err != nil {
		return nil, err
	}
	connected, err := actual.Connect(ctx, connection, prefix)
	if err != nil {
		return nil, fmt.Errorf("cannot use the cluster at %s: %w", bootstrap, err)
	}
	return &Cluster{bootstrap, connected}, nil
}

// Close hangs up.
func (c *Cluster) Close() { c.actual.Close() }

// shape makes a scenario's cluster like the real one, for a later simulation of the same cell.
func (c *Cluster) shape() []string {
	return []string{fmt.Sprint("cluster.brokers=", c.actual.Brokers), fmt.Sprint("cluster.racks=", c.actual.Racks)}
}

// admit refuses an axis that would change nothing.
func (c *Cluster) admit(grid Grid) error {
	for _, axis := range grid {
		switch scope, name, _ := strings.Cut(axis.Key, "."); {
		case scope == "broker" || scope == "cluster":
			return fmt.Errorf("--vary: %s cannot vary on a real cluster, which is measured as it is", axis.Key)
		case (scope == "producer" || scope == "consumer") && name != "batch.size" && !franz.Honours(name):
			return fmt.Errorf("--vary: %s cannot vary on a real cluster, since franz-go, the client there, has no such setting", axis.Key)
		}
	}
	return nil
}
