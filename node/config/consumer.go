package config

import (
	"errors"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/config/internal/value"
)

// Consumer holds a consumer's settings. The comments give their Kafka names.
type Consumer struct {
	Client

	OffsetReset OffsetReset // auto.offset.reset
	// OffsetResetDuration is how far back ResetByDuration starts; otherwise it is zero.
	OffsetResetDuration    time.Duration
	FetchBytesMin          int32         // fetch.min.bytes
	FetchBytesMax          int32         // fetch.max.bytes
	FetchWaitMax           time.Duration // fetch.max.wait.ms; may be 0
	PartitionFetchBytesMax int32         // max.partition.fetch.bytes
	PollRecordsMax         int32         // max.poll.records
	CheckCRCs              bool          // check.crcs
	APITimeout             time.Duration // default.api.timeout.ms
}

// OffsetReset is where a consumer starts when it has no valid position.
type OffsetReset int8

// The values of auto.offset.reset.
const (
	ResetLatest OffsetReset = iota
	ResetEarliest
	ResetNone
	ResetByDuration
)

// DefaultConsumer returns Kafka 4.4's defaults.
func DefaultConsumer() Consumer {
	var c Consumer
	setDefaults(c.settings())
	return c
}

func (c *Consumer) settings() []setting {
	return append(c.Client.settings(), []setting{
		{name: "auto.offset.reset", safety: unsafeByDefault, initial: "latest", value: c.offsetResetValue(),
			about: "Where to start without a valid position; none is an error instead."},
		{name: "fetch.min.bytes", initial: "1", value: value.Number(&c.FetchBytesMin, value.Int(0)),
			about: "Bytes that end the wait of a fetch."},
		{name: "fetch.max.bytes", initial: "52428800", value: value.Number(&c.FetchBytesMax, value.Int(0)),
			about: "Bytes asked for in one fetch."},
		{name: "fetch.max.wait.ms", initial: "500", value: value.Millis(&c.FetchWaitMax, value.Int(0)),
			about: "How long a broker holds a fetch while it has too little to send."},
		{name: "max.partition.fetch.bytes", initial: "1048576", value: value.Number(&c.PartitionFetchBytesMax, value.Int(0)),
			about: "Bytes asked for from one partition."},
		{name: "max.poll.records", initial: "500", value: value.Number(&c.PollRecordsMax, value.Int(1)),
			about: "Most records that one poll returns."},
		{name: "check.crcs", initial: "true", value: value.Bool(&c.CheckCRCs),
			about: "Verifies the checksum of each fetched batch."},
		{name: "default.api.timeout.ms", initial: "60000", value: value.Millis(&c.APITimeout, timerInt),
			about: "How long a blocking call, such as asking for a position, may take."},
	}...)
}

func (c *Consumer) offsetResetValue() value.Value {
	const (
		prefix  = "by_duration:"
		allowed = "latest, earliest, none or " + prefix + "PnDTnHnMnS"
	)
	named := value.OneOf(&c.OffsetReset, value.Is("latest", ResetLatest), value.Is("earliest", ResetEarliest), value.Is("none", ResetNone))
	set := func(text string) error {
		if period, ok := strings.CutPrefix(text, prefix); ok {
			back, err := value.ParsePeriod(period)
			if err == nil {
				c.OffsetReset, c.OffsetResetDuration = ResetByDuration, back
			}
			return err
		}
		if named.Set(text) != nil {
			return errors.New("must be " + allowed)
		}
		c.OffsetResetDuration = 0
		return nil
	}
	get := func() string {
		if c.OffsetReset == ResetByDuration {
			return prefix + value.FormatPeriod(c.OffsetResetDuration)
		}
		return named.Get()
	}
	return value.Value{Type: "string", Range: allowed, Set: set, Get: get}
}
