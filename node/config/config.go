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

// setting is one row of the table, bound to the field that holds its value.
type setting struct {
	name    string
	initial string // Kafka's default, as a file would spell it
	value   value.Value
	about   string
	// synonyms are a topic setting's names at broker scope, strongest first.
	// Without any, the name is the same in both scopes.
	synonyms []synonym
	// inert marks a setting that is parsed, although nothing acts on it.
	inert bool
}

// synonym is a broker's name for the default of a topic setting.
type synonym struct {
	name string
	// millis is the length of the synonym's unit, if that is not the setting's own.
	millis int64
}

// setDefaults gives each field Kafka's default.
func setDefaults(settings []setting) {
	for _, s := range settings {
		if err := s.value.Set(s.initial); err != nil {
			panic("config: bad default for " + s.name + ": " + err.Error())
		}
	}
}
