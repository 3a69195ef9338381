// Package catalog knows the names that kafsim accepts without modelling them,
// and finds the name that a mistyped one was meant to be.
package catalog

import (
	_ "embed"
	"slices"
	"strings"
)

// Setting is a setting of Kafka 4.4 that is not modelled.
type Setting struct {
	// Scopes holds the initial of each scope that has the setting just so.
	Scopes       string
	Name         string
	Type         string
	Default      string
	Range        string
	HostSpecific bool
}

//go:embed unmodelled.txt
var unmodelled string

// Unmodelled returns the settings, sorted by name.
func Unmodelled() []Setting {
	var settings []Setting
	for line := range strings.Lines(unmodelled) {
		if line[0] == '#' {
			continue
		}
		var columns [6]string
		copy(columns[:], strings.Split(strings.TrimSpace(line), "|"))
		settings = append(settings, Setting{columns[0], columns[1], columns[2], columns[3], columns[4], columns[5] != ""})
	}
	return settings
}

// foreignPrefixes start the keys of listeners, plugins, vendors and ZooKeeper.
var foreignPrefixes = []string{
	"listener.name.", "zookeeper.", "zk.", "config.providers.", "sasl.", "ssl.", "password.encoder.",
	"confluent.", "schema.registry.", "basic.auth.", "bearer.auth.", "apicurio.", "cruise.control.", "strimzi.",
	"ldap.", "oauth.", "rsm.config.", "rlmm.config.", "remote.log.metadata.", "metrics.context.",
}

// foreignNames are keys of earlier Kafka versions, of its other components and of common plugins.
var foreignNames = strings.Fields(`
	advertised.host.name advertised.port host.name port broker.id.generation.enable reserved.broker.max.id
	control.plane.listener.name controlled.shutdown.max.retries controlled.shutdown.retry.backoff.ms
	inter.broker.protocol.version leader.imbalance.per.broker.percentage offsets.commit.required.acks
	log.message.format.version log.message.downconversion.enable log.message.timestamp.difference.max.ms
	message.format.version message.downconversion.enable message.timestamp.difference.max.ms
	replica.lag.max.messages quota.producer.default quota.consumer.default delegation.token.master.key
	auto.include.jmx.reporter metadata.log.segment.min.bytes group.coordinator.new.enable group.share.enable
	group.share.max.groups share.fetch.max.fetch.records leader.replication.throttled.rate
	follower.replication.throttled.rate replica.alter.log.dirs.io.max.bytes.per.second
	super.users allow.everyone.if.no.acl.found bootstrap.controllers
	metadata.broker.list block.on.buffer.full metadata.fetch.timeout.ms timeout.ms producer.type
	serializer.class consumer.timeout.ms auto.commit.enable
	auto.register.schemas use.latest.version specific.avro.reader key.subject.name.strategy value.subject.name.strategy`)

// IsForeign reports whether name is one that real files hold, although the
// brokers and clients of Kafka 4.4 do not declare it.
func IsForeign(name string) bool {
	return slices.Contains(foreignNames, name) ||
		slices.ContainsFunc(foreignPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// aliases are what librdkafka, earlier Kafka versions and common speech call modelled settings.
var aliases = map[string]string{
	"request.required.acks":           "acks",
	"message.send.max.retries":        "retries",
	"idempotence":                     "enable.idempotence",
	"max.in.flight":                   "max.in.flight.requests.per.connection",
	"max.in.flight.requests":          "max.in.flight.requests.per.connection",
	"queue.buffering.max.ms":          "linger.ms",
	"message.timeout.ms":              "delivery.timeout.ms",
	"compression.codec":               "compression.type",
	"fetch.wait.max.ms":               "fetch.max.wait.ms",
	"fetch.message.max.bytes":         "max.partition.fetch.bytes",
	"min.isr":                         "min.insync.replicas",
	"replication.factor":              "default.replication.factor",
	"eligible.leader.replicas.enable": "eligible.leader.replicas.version",
}

// Alias returns Kafka 4.4's name for a setting that others call name.
func Alias(name string) (string, bool) {
	kafkaName, ok := aliases[name]
	return kafkaName, ok
}
