// Package librdkafka turns the settings of librdkafka, and so of the Python, Go, .NET, Rust and
// Node.js clients that wrap it, into those that make Kafka's Java client behave most like it.
package librdkafka

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/config"
)

// javaNames holds the names that differ. In librdkafka a producer's request.timeout.ms is only what
// the broker is told; the Java client's is also its own patience, so it keeps its name.
var javaNames = map[string]string{
	"metadata.broker.list":               "bootstrap.servers",
	"request.required.acks":              "acks",
	"message.send.max.retries":           "retries",
	"max.in.flight":                      inFlight,
	"queue.buffering.max.ms":             "linger.ms",
	"queue.buffering.max.kbytes":         "buffer.memory",
	"message.timeout.ms":                 deliveryTimeout,
	"compression.codec":                  "compression.type",
	"topic.metadata.refresh.interval.ms": "metadata.max.age.ms",
	"fetch.wait.max.ms":                  "fetch.max.wait.ms",
	"fetch.message.max.bytes":            "max.partition.fetch.bytes",
}

const (
	inFlight        = "max.in.flight.requests.per.connection"
	deliveryTimeout = "delivery.timeout.ms"
)

// Recognize reports whether some name is one that only librdkafka has.
func Recognize(entries []config.Entry) bool {
	others := []string{"sasl.mechanisms", "sasl.username", "ssl.ca.location", "batch.num.messages", "queue.buffering.max.messages", "enable.auto.offset.store", "enable.partition.eof"}
	return slices.ContainsFunc(entries, func(e config.Entry) bool { return javaNames[e.Name] != "" || slices.Contains(others, e.Name) })
}

// Translate takes the entries of one client's file. It adds librdkafka's defaults where they are
// not Java's: above all, idempotence is off and consumers read only what is committed.
func Translate(entries []config.Entry) []config.Entry {
	file, given := entries[0], map[string]string{}
	translated := make([]config.Entry, len(entries))
	for i, entry := range entries {
		translated[i] = translate(entry)
		given[translated[i].Name] = translated[i].Value
	}
	file.Source.Line = 0
	for _, usual := range defaultsFor(file.Scope, given) {
		if _, set := given[usual[0]]; !set {
			translated = append(translated, config.Entry{Scope: file.Scope, Name: usual[0], Value: usual[1], Source: file.Source})
		}
	}
	return translated
}

func translate(e config.Entry) config.Entry {
	e.Value = strings.TrimSpace(e.Value)
	number, notNumber := strconv.ParseInt(e.Value, 10, 32)
	switch name := e.Name; {
	case name == "queue.buffering.max.kbytes" && notNumber == nil:
		e.Value = strconv.FormatInt(number<<10, 10)
	case (javaNames[name] == deliveryTimeout || name == deliveryTimeout) && e.Value == "0", javaNames[name] == "metadata.max.age.ms" && number < 0:
		e.Value = strconv.Itoa(math.MaxInt32) // never
	case name == "linger.ms" || javaNames[name] == "linger.ms":
		e.Value, _, _ = strings.Cut(e.Value, ".") // it may have a fraction
	case name == "auto.offset.reset":
		e.Value = strings.NewReplacer("smallest", "earliest", "beginning", "earliest", "largest", "latest", "end", "latest", "error", "none").Replace(strings.ToLower(e.Value))
	case strings.HasPrefix(name, "enable.") || name == "check.crcs" || name == "allow.auto.create.topics":
		if truth, err := strconv.ParseBool(e.Value); err == nil {
			e.Value = strconv.FormatBool(truth)
		}
	case name == "message.max.bytes" && e.Scope == config.ScopeProducer:
		e.Name = "max.request.size"
	}
	if java := javaNames[e.Name]; java != "" {
		e.Name = java
	}
	return e
}

func defaultsFor(scope config.Scope, given map[string]string) [][2]string {
	defaults := [][2]string{{"reconnect.backoff.ms", "100"}, {"reconnect.backoff.max.ms", "10000"}}
	if scope == config.ScopeConsumer {
		defaults = append(defaults, [][2]string{
			{"isolation.level", "read_committed"}, {"auto.offset.reset", "latest"}, {"allow.auto.create.topics", "false"}, {"check.crcs", "false"},
		}...)
		if given["group.protocol"] != "consumer" {
			defaults = append(defaults, [2]string{"partition.assignment.strategy", "range,roundrobin"})
		}
		return defaults
	}
	defaults = append(defaults, [][2]string{
		{deliveryTimeout, "300000"}, {"batch.size", "1000000"}, {"max.request.size", "1000000"}, {"buffer.memory", "1073741824"},
	}...)
	// Java refuses a delivery timeout below the request's and the linger together. librdkafka takes one.
	if timeout, err := strconv.Atoi(given[deliveryTimeout]); err == nil && timeout <= 60_000 {
		defaults = append(defaults, [2]string{"request.timeout.ms", strconv.Itoa(max(timeout/2, 1))})
	}
	if given["enable.idempotence"] == "true" || given["transactional.id"] != "" {
		return defaults
	}
	return append(defaults, [][2]string{{"enable.idempotence", "false"}, {inFlight, "1000000"}}...)
}
