// Package config turns Kafka's settings, under Kafka's own names, into the
// typed structs that the simulated brokers and clients read.
//
// Start from [DefaultBroker], [DefaultProducer] or [DefaultConsumer], or read
// files with [ReadFile] and layer them with [Resolve]. The zero value of a
// struct is not a usable configuration.
package config

import "github.com/kafsim/kafsim/node/config/internal/value"

// Forever is the longest duration that a setting can hold; it stands for
// Java's Long.MAX_VALUE and for "disabled". At a hundred years it can be
// doubled, or added to any clock, without overflow.
const Forever = value.Forever

// Scope says what a setting configures.
type Scope string

// The scopes of Kafka's settings.
const (
	ScopeBroker   Scope = "broker"
	ScopeTopic    Scope = "topic"
	ScopeProducer Scope = "producer"
	ScopeConsumer Scope = "consumer"
)

// Compression is a codec, numbered as in a record batch's attributes.
type Compression int8

// The values of compression.type.
const (
	// CompressionProducer, on a topic only, keeps the codec that the producer chose.
	CompressionProducer Compression = iota - 1
	CompressionNone
	CompressionGzip
	CompressionSnappy
	CompressionLZ4
	CompressionZstd
)
