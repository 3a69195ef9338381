package config

import (
	"errors"
	"math"
	"time"

	"github.com/kafsim/kafsim/node/config/internal/value"
)

// Client holds the settings that producers and consumers share. The comments
// give their Kafka names. A timeout is above zero; a backoff or MetadataAgeMax
// may be zero. A maximum may be below its first value, and then wins.
type Client struct {
	ClientID                  string           // client.id; empty by default
	RequestTimeout            time.Duration    // request.timeout.ms
	RetryBackoff              time.Duration    // retry.backoff.ms
	RetryBackoffMax           time.Duration    // retry.backoff.max.ms
	ReconnectBackoff          time.Duration    // reconnect.backoff.ms
	ReconnectBackoffMax       time.Duration    // reconnect.backoff.max.ms
	ConnectionSetupTimeout    time.Duration    // socket.connection.setup.timeout.ms
	ConnectionSetupTimeoutMax time.Duration    // socket.connection.setup.timeout.max.ms
	MetadataAgeMax            time.Duration    // metadata.max.age.ms
	MetadataRecovery          MetadataRecovery // metadata.recovery.strategy
}

// MetadataRecovery is what a client does when no broker that it knows answers.
type MetadataRecovery int8

// The values of metadata.recovery.strategy.
const (
	RecoveryRebootstrap MetadataRecovery = iota
	RecoveryNone
)

const idBytesMax = 1024

func (c *Client) settings() []setting {
	return append(connectionSettings(&c.RequestTimeout, &c.ConnectionSetupTimeout, &c.ConnectionSetupTimeoutMax), []setting{
		{name: "client.id", value: value.String(&c.ClientID, idBytesMax),
			about: "The name that the client gives in its requests."},
		{name: "retry.backoff.ms", initial: "100", value: value.Millis(&c.RetryBackoff, value.Long(0)),
			about: "First pause before a failed request is tried again."},
		{name: "retry.backoff.max.ms", initial: "1000", value: value.Millis(&c.RetryBackoffMax, value.Long(0)),
			about: "Where the doubling of retry.backoff.ms stops."},
		{name: "reconnect.backoff.ms", initial: "50", value: value.Millis(&c.ReconnectBackoff, value.Long(0)),
			about: "First pause before connecting to a broker again."},
		{name: "reconnect.backoff.max.ms", initial: "1000", value: value.Millis(&c.ReconnectBackoffMax, value.Long(0)),
			about: "Where the doubling of reconnect.backoff.ms stops; if only that one is given, it does not double."},
		{name: "metadata.max.age.ms", initial: "300000", value: value.Millis(&c.MetadataAgeMax, value.Long(0)),
			about: "Age at which metadata is fetched again although nothing failed."},
		{name: "metadata.recovery.strategy", initial: "rebootstrap",
			value: value.AnyCase(value.OneOf(&c.MetadataRecovery, value.Is("rebootstrap", RecoveryRebootstrap), value.Is("none", RecoveryNone))),
			about: "Whether the client goes back to its bootstrap servers when no known broker answers."},
	}...)
}

// connectionSettings are those of whatever sends requests, brokers included.
func connectionSettings(request, setup, setupMax *time.Duration) []setting {
	return []setting{
		{name: "request.timeout.ms", initial: "30000", value: value.Millis(request, timerInt),
			about: "How long to wait for an answer before giving the connection up."},
		{name: "socket.connection.setup.timeout.ms", initial: "10000", value: value.Millis(setup, timerLong),
			about: "How long a first attempt to connect may take."},
		{name: "socket.connection.setup.timeout.max.ms", initial: "30000", value: value.Millis(setupMax, timerLong),
			about: "Where the doubling of socket.connection.setup.timeout.ms stops."},
	}
}

func idleSetting(field *time.Duration, initial string) setting {
	millis := value.Millis(field, value.Long(math.MinInt64))
	set := millis.Set
	millis.Range = "not 0"
	millis.Set = func(text string) error {
		if _, err := value.Long(0).UpTo(0).Parse(text); err == nil {
			return errors.New("must not be 0, which closes every connection at once; -1 is no limit")
		}
		return set(text)
	}
	return setting{name: "connections.max.idle.ms", initial: initial, value: millis,
		about: "Silence after which a connection is closed; -1 is no limit."}
}
