package config

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// crossCheck applies Kafka's rules about one setting and another.
func (r *resolver) crossCheck() {
	r.checkBroker()
	r.checkIdempotence()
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
	if id, ok := r.given[key{ScopeProducer, "transactional.id"}]; ok && !p.Idempotence {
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
	positionMax := -1
	spelled := make([]string, len(names))
	for i, name := range names {
		info, _ := lookup(scope, name)
		text := info.Default
		if c, ok := r.given[key{scope, name}]; ok {
			text = r.Values[scope][name]
			if c.position > positionMax {
				blamed, positionMax = c.Source, c.position
			}
		}
		spelled[i] = fmt.Sprintf("%s=%s (%s)", name, text, r.sourceOf(scope, name))
	}
	return blamed, strings.Join(spelled, ", ")
}
