package nemesis

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/event"
)

// Target names machines, as a list separated by commas. Each item is
//
//   - a machine or a rack: "node-2", "producer-1", "rack-3";
//   - a group: "all", "nodes", "brokers", "controllers", "clients";
//   - a "group-coordinator" or "transaction-coordinator" that is in use;
//   - the active "controller", or the "subject" of the fault's trigger;
//   - in ZooKeeper mode, the whole "zookeeper" ensemble or the "zookeeper-leader";
//   - with a schema registry, all "registries" or the "registry-leader";
//   - a role in a partition: "leader of orders-0", "follower of orders-0" (one
//     of them), "followers of orders-0", "isr of orders-0". Without "of", the
//     partition is the trigger's.
//
// Roles are looked up when the fault strikes.
type Target string

// Stage is what there is to aim at.
type Stage struct {
	Brokers     []string // machines
	Controllers []string // machines; in combined mode also among Brokers
	Clients     []string // machines
	Stateful    []string // those of the clients that keep state on a disk
	Registries  []string // machines of the schema registry, which are not among Clients
	Racks       []string
	Partitions  []event.Partition // at the start
	// Growable is the topic that may be given more partitions, if any.
	Growable string
	// Groups and Transactions say whether the workload uses those coordinators.
	Groups, Transactions bool
	// ZooKeeper says that Controllers are the ensemble, and that the active controller is among Brokers.
	ZooKeeper bool
	// Connector says that a connector runs, and Sites lists the clusters beyond the first.
	Connector bool
	Sites     []Site
}

// The words of a Target that are no machine's or rack's name.
const (
	everyone         = "all"
	allNodes         = "nodes"
	allBrokers       = "brokers"
	allControllers   = "controllers"
	allClients       = "clients"
	roleController   = "controller"
	roleGroups       = "group-coordinator"
	roleTransactions = "transaction-coordinator"
	roleSubject      = "subject"
	roleLeader       = "leader"
	roleFollower     = "follower"
	roleFollowers    = "followers"
	roleISR          = "isr"
)

// selector is one item of a Target.
type selector struct {
	word      string
	partition event.Partition // zero for the trigger's
}

func (s selector) isPartitionRole() bool {
	return slices.Contains([]string{roleLeader, roleFollower, roleFollowers, roleISR}, s.word)
}

func (t Target) selectors() ([]selector, error) {
	var selectors []selector
	for item := range strings.SplitSeq(string(t), ",") {
		words := strings.Fields(item)
		switch {
		case len(words) == 1:
			selectors = append(selectors, selector{word: words[0]})
		case len(words) == 3 && words[1] == "of" && (selector{word: words[0]}).isPartitionRole():
			dash := strings.LastIndexByte(words[2], '-')
			index, err := strconv.ParseInt(words[2][dash+1:], 10, 32)
			if dash <= 0 || err != nil {
				return nil, fmt.Errorf("%q is not a partition such as orders-0", words[2])
			}
			selectors = append(selectors, selector{words[0], event.Partition{Topic: words[2][:dash], Index: int32(index)}})
		default:
			return nil, fmt.Errorf(`%q is not a target such as "node-1", "controller" or "leader of orders-0"`, strings.TrimSpace(item))
		}
	}
	return selectors, nil
}

// offers reports whether a fault of the kind has anything to act on.
func (s Stage) offers(kind Kind) bool {
	return s.offersAround(kind) && (kind != AddPartition || s.Growable != "") && (kind != DeleteGroup || s.Groups) && (kind != DeposeController || s.ZooKeeper)
}

// coordinators lists the roles of the coordinators that are in use.
func (s Stage) coordinators() []Target {
	var roles []Target
	if s.Groups {
		roles = append(roles, roleGroups)
	}
	if s.Transactions {
		roles = append(roles, roleTransactions)
	}
	return roles
}

// awaits reports whether the trigger can come.
func (s Stage) awaits(trigger Trigger) bool {
	return (trigger != OnRebalance || s.Groups) && (trigger != OnPrepare || s.Transactions)
}

func (s Stage) nodes() []string {
	nodes := slices.Clone(s.Brokers)
	for _, controller := range s.Controllers {
		if !slices.Contains(nodes, controller) {
			nodes = append(nodes, controller)
		}
	}
	return nodes
}

// group returns the machines that a word stands for whatever the cluster's state.
func (s Stage) group(word string) (names []string, ok bool) {
	switch all := slices.Concat(s.nodes(), s.Clients, s.Registries); word {
	case everyone:
		return all, true
	case allNodes:
		return s.nodes(), true
	case allBrokers:
		return s.Brokers, true
	case allControllers:
		return s.Controllers, true
	case allZooKeeper:
		if !s.ZooKeeper {
			return nil, false
		}
		return s.Controllers, true
	case allClients:
		return s.Clients, true
	case allRegistries:
		return s.Registries, len(s.Registries) > 0
	default:
		return []string{word}, slices.Contains(all, word)
	}
}
