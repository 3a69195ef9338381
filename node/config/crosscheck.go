package config

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// crossCheck applies Kafka's rules about one setting and another.
func (r *resolver) crossCheck() {
	r.checkBroker()
	r.checkCoordinators()
	r.checkCompaction()
	r.checkIdempotence()
	r.checkMembership()
	r.checkDeliveryTimeout()
	r.fixReconnectBackoff(ScopeProducer, &r.Producer.Client)
	r.fixReconnectBackoff(ScopeConsumer, &r.Consumer.Client)
}

func (r *resolver) checkBroker() {
	const wait = "replica.fetch.wait.max.ms"
	b := &r.Broker
	if b.ReplicaFetchWaitMax > b.ReplicaLagTimeMax {
		source, values := r.cite(ScopeBroker, wait, "replica.lag.time.max.ms")
		r.refuse(source, fmt.Sprintf("%s must not exceed replica.lag.time.max.ms, or idle followers would leave the ISR: %s", wait, values))
	}
	if b.ReplicaFetchWaitMax > b.ReplicaSocketTimeout {
		source, values := r.cite(ScopeBroker, wait, "replica.socket.timeout.ms")
		r.refuse(source, fmt.Sprintf("%s must not exceed replica.socket.timeout.ms, or idle fetches would time out: %s", wait, values))
	}
	if 2*b.HeartbeatInterval > b.SessionTimeout {
		source, values := r.cite(ScopeBroker, "broker.heartbeat.interval.ms", "broker.session.timeout.ms")
		r.warn(source, fmt.Sprintf("a session shorter than two heartbeats gets healthy brokers fenced: %s", values))
	}
	if r.Topic.FlushInterval < Forever && b.FlushSchedulerInterval == Forever {
		r.warn(r.sourceOfTopicSetting("flush.ms"), "flushing by time does nothing, in Kafka too, unless the broker sets log.flush.scheduler.interval.ms")
	}
}

func (r *resolver) checkCoordinators() {
	groups, transactions := &r.Broker.Groups, &r.Broker.Transactions
	if groups.SessionTimeoutMin > groups.SessionTimeoutMax {
		source, values := r.cite(ScopeBroker, "group.min.session.timeout.ms", "group.max.session.timeout.ms")
		r.refuse(source, "no session lies between these bounds: "+values)
	}
	if groups.ConsumerHeartbeatInterval >= groups.ConsumerSessionTimeout {
		source, values := r.cite(ScopeBroker, "group.consumer.heartbeat.interval.ms", "group.consumer.session.timeout.ms")
		r.refuse(source, slowHeartbeat+values)
	}
	if r.Producer.TransactionTimeout > transactions.TimeoutMax {
		r.warn(r.latestSource(key{ScopeProducer, "transaction.timeout.ms"}, key{ScopeBroker, "transaction.max.timeout.ms"}),
			"transaction.timeout.ms exceeds the broker's transaction.max.timeout.ms, so a transactional producer will be refused")
	}
}

const slowHeartbeat = "heartbeats must come more often than the session ends: "

func (r *resolver) checkCompaction() {
	if err := r.Broker.Topic.checkCompactionLags(); err != nil {
		source, values := r.cite(ScopeBroker, "log.cleaner.min.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms")
		r.refuse(source, fmt.Sprintf("%v: %s", err, values))
	} else if err := r.Topic.checkCompactionLags(); err != nil {
		r.refuse(r.latestSource(key{ScopeTopic, "min.compaction.lag.ms"}, key{ScopeTopic, "max.compaction.lag.ms"}), err.Error())
	}
}

// GroupProtocolImplied returns the protocol that was given, or else the only
// one that the other given settings fit. If there is none, either will do.
func (r *Resolved) GroupProtocolImplied() (protocol GroupProtocol, implied bool) {
	isGiven := func(name string) bool { return r.Given(ScopeConsumer, name) }
	return r.Consumer.GroupProtocol, isGiven(nameGroupProtocol) || slices.ContainsFunc(classicOnly, isGiven)
}

const nameGroupProtocol = "group.protocol"

// classicOnly are the settings that the broker decides with group.protocol=consumer.
var classicOnly = []string{"partition.assignment.strategy", "session.timeout.ms", "heartbeat.interval.ms"}

func (r *resolver) checkMembership() {
	c := &r.Consumer
	if id := c.GroupInstanceID; id != "" && CheckTopicName(id) != nil {
		r.refuse(r.sourceOf(ScopeConsumer, "group.instance.id"), "group.instance.id must be at most 249 ASCII letters, digits, '.', '_' and '-'")
	}
	if c.GroupProtocol == ProtocolClassic {
		r.checkClassicMember()
		return
	}
	for _, name := range classicOnly {
		if r.Given(ScopeConsumer, name) {
			source, values := r.cite(ScopeConsumer, name, nameGroupProtocol)
			r.refuse(source, fmt.Sprintf("%s needs group.protocol=classic, since otherwise the broker decides it: %s", name, values))
		}
	}
	isAskedFor := func(a Assignor) bool { return a.String() == c.RemoteAssignor }
	if c.RemoteAssignor != "" && !slices.ContainsFunc(r.Broker.Groups.ConsumerAssignors.List(), isAskedFor) {
		r.warn(r.sourceOf(ScopeConsumer, "group.remote.assignor"), "group.remote.assignor is not among the broker's group.consumer.assignors, so the member will be refused")
	}
}

func (r *resolver) checkClassicMember() {
	const session = "session.timeout.ms"
	c, groups := &r.Consumer, &r.Broker.Groups
	if c.RemoteAssignor != "" {
		source, values := r.cite(ScopeConsumer, "group.remote.assignor", nameGroupProtocol)
		r.refuse(source, "group.remote.assignor needs group.protocol=consumer: "+values)
	}
	if c.HeartbeatInterval >= c.SessionTimeout {
		source, values := r.cite(ScopeConsumer, "heartbeat.interval.ms", session)
		r.refuse(source, slowHeartbeat+values)
	}
	if c.SessionTimeout < groups.SessionTimeoutMin || c.SessionTimeout > groups.SessionTimeoutMax {
		source := r.latestSource(key{ScopeConsumer, session}, key{ScopeBroker, "group.min.session.timeout.ms"}, key{ScopeBroker, "group.max.session.timeout.ms"})
		r.warn(source, fmt.Sprintf("%s=%d is outside the broker's group.min.session.timeout.ms and group.max.session.timeout.ms, so a classic member will be refused",
			session, c.SessionTimeout.Milliseconds()))
	}
}

const (
	nameIdempotence = "enable.idempotence"
	nameInFlight    = "max.in.flight.requests.per.connection"
)

// checkIdempotence lets idempotence give way to acks and retries, unless it was asked for.
func (r *resolver) checkIdempotence() {
	const inFlightMax = 5 // the batches that a partition remembers of each producer
	p := &r.Producer
	if p.Idempotence && p.InFlightMax > inFlightMax {
		source, values := r.cite(ScopeProducer, nameInFlight, nameIdempotence)
		r.refuse(source, fmt.Sprintf("idempotence needs at most %d requests in flight, so lower that or set %s=false: %s", inFlightMax, nameIdempotence, values))
	}
	_, asked := r.given[key{ScopeProducer, nameIdempotence}]
	if name, need := p.obstacleToIdempotence(); p.Idempotence && name != "" {
		if asked {
			source, values := r.cite(ScopeProducer, name, nameIdempotence)
			r.refuse(source, fmt.Sprintf("idempotence needs %s: %s", need, values))
		} else {
			p.Idempotence = false
			r.warn(r.sourceOf(ScopeProducer, name), fmt.Sprintf("%s=%s turns idempotence off, as it does in Kafka", name, r.Values[ScopeProducer][name]))
		}
	}
	if id, ok := r.given[key{ScopeProducer, "transactional.id"}]; ok && p.TransactionalID != "" && !p.Idempotence {
		r.refuse(id.Source, "transactional.id needs idempotence, which is off")
	}
}

// obstacleToIdempotence names a setting that rules idempotence out, if there is one.
func (p *Producer) obstacleToIdempotence() (name, need string) {
	switch {
	case p.Acks != AcksAll:
		return "acks", "acks=all"
	case p.Retries == 0:
		return "retries", "retries above 0"
	}
	return "", ""
}

// checkDeliveryTimeout raises a default that leaves no time for one attempt.
func (r *resolver) checkDeliveryTimeout() {
	const name = "delivery.timeout.ms"
	p := &r.Producer
	attempt := min(p.Linger+p.RequestTimeout, math.MaxInt32*time.Millisecond)
	if p.DeliveryTimeout >= attempt {
		return
	}
	source, values := r.cite(ScopeProducer, name, "linger.ms", "request.timeout.ms")
	if _, asked := r.given[key{ScopeProducer, name}]; asked {
		r.refuse(source, fmt.Sprintf("%s must be at least linger.ms + request.timeout.ms: %s", name, values))
		return
	}
	p.DeliveryTimeout = attempt
	r.warn(source, fmt.Sprintf("%s rises to %d, the sum of linger.ms and request.timeout.ms, as it does in Kafka", name, attempt.Milliseconds()))
}

// fixReconnectBackoff keeps a backoff constant that was given without its maximum.
func (r *resolver) fixReconnectBackoff(scope Scope, c *Client) {
	_, first := r.given[key{scope, "reconnect.backoff.ms"}]
	_, limit := r.given[key{scope, "reconnect.backoff.max.ms"}]
	if first && !limit {
		c.ReconnectBackoffMax = c.ReconnectBackoff
	}
}

// cite spells settings that conflict, and blames the one that was given last.
func (r *resolver) cite(scope Scope, names ...string) (blamed Source, values string) {
	keys, spelled := make([]key, len(names)), make([]string, len(names))
	for i, name := range names {
		text, given := r.Values[scope][name]
		if !given {
			info, _ := lookup(scope, name)
			text = info.Default
		}
		keys[i], spelled[i] = key{scope, name}, fmt.Sprintf("%s=%s (%s)", name, text, r.sourceOf(scope, name))
	}
	return r.latestSource(keys...), strings.Join(spelled, ", ")
}

// latestSource is the source of whichever setting was given last.
func (r *resolver) latestSource(keys ...key) (latest Source) {
	positionMax := -1
	for _, k := range keys {
		if c, ok := r.given[k]; ok && c.position > positionMax {
			latest, positionMax = c.Source, c.position
		}
	}
	return latest
}
