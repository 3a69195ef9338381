package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/config/internal/catalog"
	"github.com/kafsim/kafsim/node/config/internal/value"
)

// NameZooKeeperConnect is the broker setting that, unless it is empty, chooses ZooKeeper mode.
const NameZooKeeperConnect = "zookeeper.connect"

// ZooKeeper holds the settings that only Kafka 3.9's ZooKeeper mode has. In KRaft mode it is zero.
type ZooKeeper struct {
	Enabled           bool          // zookeeper.connect is given
	SessionTimeout    time.Duration // zookeeper.session.timeout.ms
	ConnectionTimeout time.Duration // zookeeper.connection.timeout.ms
	PushTimeout       time.Duration // controller.socket.timeout.ms
	ShutdownTries     int32         // controlled.shutdown.max.retries
	ShutdownBackoff   time.Duration // controlled.shutdown.retry.backoff.ms
	ImbalancePercent  int32         // leader.imbalance.per.broker.percentage
}

const (
	nameZooKeeperConnection = "zookeeper.connection.timeout.ms"
	nameProcessRoles        = "process.roles"
	// simulatedEnsemble is the value that is kept of zookeeper.connect. A user's hosts are not ours to store.
	simulatedEnsemble = "simulated"
)

func (z *ZooKeeper) settings() []setting {
	return []setting{
		{name: "zookeeper.session.timeout.ms", initial: "18000",
			value: value.Millis(&z.SessionTimeout, value.Int(100).Because("a shorter session cannot be kept alive")),
			about: "Silence after which ZooKeeper ends a broker's session, and the controller gives the broker up."},
		{name: nameZooKeeperConnection, initial: "18000", value: value.Millis(&z.ConnectionTimeout, timerInt),
			about: "How long a starting broker waits for a session before it exits; unless given, the session timeout."},
		{name: "controller.socket.timeout.ms", initial: "30000", value: value.Millis(&z.PushTimeout, timerInt),
			about: "How long the controller waits for a broker's answer, and a stopping broker for the controller's."},
		{name: "controlled.shutdown.max.retries", initial: "3", value: value.Number(&z.ShutdownTries, value.Int(0)),
			about: "How often a stopping broker asks the controller to move its leaderships."},
		{name: "controlled.shutdown.retry.backoff.ms", initial: "5000", value: value.Millis(&z.ShutdownBackoff, value.Long(0)),
			about: "Its pause between two of those requests."},
		{name: "leader.imbalance.per.broker.percentage", initial: "10", value: value.Number(&z.ImbalancePercent, value.Int(0)),
			about: "Share of a broker's preferred partitions that others may lead before leadership is moved back."},
	}
}

// withZooKeeperSettings adds that mode's to a sorted list, in place of any of the same name.
func withZooKeeperSettings(others []Info) []Info {
	own := []Info{{
		Scope: ScopeBroker, Name: NameZooKeeperConnect, Type: "string", Support: Modelled,
		Description: "Chooses ZooKeeper mode, unless it is empty or stands beside process.roles. Its hosts are not used.",
	}}
	for _, s := range new(ZooKeeper).settings() {
		own = append(own, s.describe(ScopeBroker))
	}
	all := slices.Clone(others)
	for _, info := range own {
		info.ZooKeeperOnly = true
		if i, found := slices.BinarySearchFunc(all, key{info.Scope, info.Name}, compareInfo); found {
			all[i] = info
		} else {
			all = slices.Insert(all, i, info)
		}
	}
	return all
}

// missedZooKeeperSetting finds the target of a near miss. Other names that begin alike
// are ignored, and a slip in zookeeper.connect would quietly test the other mode.
func missedZooKeeperSetting(entry Entry) (name string, missed bool) {
	var names []string
	for _, info := range infosOfBothModes {
		if info.ZooKeeperOnly && entry.Scope == ScopeBroker {
			names = append(names, info.Name)
		}
	}
	name, missed = catalog.Nearest(entry.Name, names)
	return name, missed && name != entry.Name
}

// WithZooKeeper returns the settings in ZooKeeper mode, with that mode's defaults
// and without the features that it lacks.
func (b Broker) WithZooKeeper() Broker {
	b.ZooKeeper.Enabled, b.EligibleLeaderReplicas, b.Transactions.Version = true, false, 1
	setDefaults(b.ZooKeeper.settings())
	return b
}

// SilenceMax is how long a broker may be silent before it loses its partitions, in either mode.
func (b *Broker) SilenceMax() time.Duration {
	return cmp.Or(b.ZooKeeper.SessionTimeout, b.SessionTimeout)
}

// ChoosesZooKeeper reports whether the entry is a zookeeper.connect that chooses
// ZooKeeper mode. Beside process.roles it does not: a KRaft node has both during a migration.
func ChoosesZooKeeper(entry Entry, all []Entry) bool {
	return entry.givesBrokers(NameZooKeeperConnect) &&
		!slices.ContainsFunc(all, func(other Entry) bool { return ChoosesKRaft(other) && other.Source.sameLayer(entry.Source) })
}

// ChoosesKRaft reports whether the entry is a process.roles, which only a KRaft node has.
func ChoosesKRaft(entry Entry) bool { return entry.givesBrokers(nameProcessRoles) }

func (e Entry) givesBrokers(name string) bool {
	return e.Scope == ScopeBroker && e.Name == name && strings.TrimSpace(e.Value) != ""
}

// chooseMode follows the last zookeeper.connect.
func (r *resolver) chooseMode(entries []Entry) {
	for position, entry := range slices.Backward(entries) {
		if entry.Scope != ScopeBroker || entry.Name != NameZooKeeperConnect {
			continue
		}
		if ChoosesZooKeeper(entry, entries) {
			r.Broker = r.Broker.WithZooKeeper()
			r.given[key{ScopeBroker, entry.Name}] = candidate{entry, position}
			r.Values[ScopeBroker] = map[string]string{entry.Name: simulatedEnsemble}
		}
		return
	}
}

// admitZooKeeper reports whether the entry is one of that mode's settings, and the mode is on.
func (r *resolver) admitZooKeeper(entry Entry, position int) bool {
	if !r.Broker.ZooKeeper.Enabled || entry.Scope != ScopeBroker {
		return entry.Scope == ScopeBroker && entry.Name == NameZooKeeperConnect && entry.Value == ""
	}
	_, known := find(r.Broker.ZooKeeper.settings(), entry.Name)
	if known {
		r.given[key{ScopeBroker, entry.Name}] = candidate{entry, position}
	}
	return known || entry.Name == NameZooKeeperConnect
}

// applyZooKeeper follows the other settings, so that it can refuse those that the mode lacks.
func (r *resolver) applyZooKeeper() {
	z := &r.Broker.ZooKeeper
	if !z.Enabled {
		return
	}
	for _, s := range z.settings() {
		if winner, ok := r.given[key{ScopeBroker, s.name}]; ok {
			r.set(s, winner.Entry, synonym{}, s.name)
		}
	}
	if !r.Given(ScopeBroker, nameZooKeeperConnection) {
		z.ConnectionTimeout = z.SessionTimeout
	}
	lacks := func(asked bool, scope Scope, name string) {
		if asked {
			r.refuse(r.sourceOf(scope, name), fmt.Sprintf("%s=%s needs KRaft, but ZooKeeper mode was chosen (%s)",
				name, r.Values[scope][name], r.sourceOf(ScopeBroker, NameZooKeeperConnect)))
		}
	}
	lacks(r.Broker.EligibleLeaderReplicas, ScopeBroker, nameELRVersion)
	lacks(r.Broker.Transactions.Version > 1, ScopeBroker, nameTransactionVersion)
	lacks(r.Consumer.GroupProtocol == ProtocolConsumer, ScopeConsumer, nameGroupProtocol)
}

// decidedByMode reports whether ZooKeeper mode gave a setting its value.
func (r *resolver) decidedByMode(name string) bool {
	return r.Broker.ZooKeeper.Enabled && (name == nameELRVersion || name == nameTransactionVersion)
}
