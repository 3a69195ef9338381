package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/internal/kgoconfig"
)

const (
	pollRecordsMax = 500
	commitTimeout  = 30 * time.Second
	// topicSearchInterval is how soon a topic is found that did not exist at the start.
	topicSearchInterval = 250 * time.Millisecond
)

// Consumer prints records.
type Consumer struct {
	Target
	Source     kgo.Opt           // what to consume
	Pattern    bool              // the source's topic is a regular expression
	Properties map[string]string // of the lines' format
	CountMax   int               // negative for no limit
	Patience   time.Duration     // how long to wait for the next record; zero for no limit
}

// Run prints until the context, the count or the patience ends. In a group it commits just what it has printed.
func (c *Consumer) Run(ctx context.Context, output io.Writer) (count int, err error) {
	format, err := newRecordFormat(c.Properties)
	options, optionsErr := kgoconfig.Consumer(c.Settings)
	if err := errors.Join(err, optionsErr); err != nil {
		return 0, err
	}
	if options = append(options, c.Source, kgo.MetadataMinAge(topicSearchInterval)); c.Pattern {
		options = append(options, kgo.ConsumeRegex())
	}
	client, err := c.connect(ctx, options...)
	if err != nil {
		return 0, err
	}
	defer client.Close()

	printed := bufio.NewWriter(output)
	for ended := false; !ended && err == nil && count != c.CountMax; {
		var records []*kgo.Record
		records, ended, err = c.poll(ctx, client, count)
		for _, record := range records {
			format.write(printed, record)
		}
		if flushErr := printed.Flush(); flushErr != nil {
			return count, flushErr
		}
		client.MarkCommitRecords(records...)
		count += len(records)
	}
	if c.Settings["group.id"] == "" || count == 0 {
		return count, err
	}
	committing, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	return count, errors.Join(err, client.CommitMarkedOffsets(committing))
}

func (c *Consumer) poll(ctx context.Context, client *kgo.Client, count int) (records []*kgo.Record, ended bool, err error) {
	if c.Patience > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, c.Patience)
		defer cancel()
	}
	wanted := pollRecordsMax
	if c.CountMax >= 0 {
		wanted = min(wanted, c.CountMax-count)
	}
	for len(records) == 0 && err == nil && !ended {
		fetches := client.PollRecords(ctx, wanted)
		records = fetches.Records()
		ended = len(records) == 0 && ctx.Err() != nil
		fetches.EachError(func(topic string, _ int32, cause error) {
			if err == nil && isFatal(cause) {
				if err = cause; topic != "" {
					err = fmt.Errorf("topic %s: %w", topic, cause)
				}
			}
		})
	}
	return records, ended, err
}

// isFatal tells a broker's refusal from trouble that the client gets over by itself.
func isFatal(err error) bool {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return !refusal.Retriable && refusal != kerr.UnknownMemberID && refusal != kerr.IllegalGeneration &&
			refusal != kerr.RebalanceInProgress && refusal != kerr.FencedMemberEpoch
	}
	_, lost := errors.AsType[*kgo.ErrDataLoss](err)
	_, left := errors.AsType[*kgo.ErrGroupSession](err)
	return !lost && !left && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded)
}

// recordFormat is that of Kafka's DefaultMessageFormatter.
type recordFormat struct {
	timestamp, partition, offset, epoch, headers, key, value bool

	separator, lineSeparator, headersSeparator, null string
}

func newRecordFormat(properties map[string]string) (*recordFormat, error) {
	f := &recordFormat{value: true, separator: "\t", lineSeparator: "\n", headersSeparator: ",", null: "null"}
	return f, assign(properties, map[string]*string{
		"key.separator": &f.separator, "line.separator": &f.lineSeparator, "headers.separator": &f.headersSeparator, "null.literal": &f.null,
	}, map[string]*bool{
		"print.timestamp": &f.timestamp, "print.partition": &f.partition, "print.offset": &f.offset, "print.epoch": &f.epoch,
		"print.headers": &f.headers, "print.key": &f.key, "print.value": &f.value,
	})
}

// write leaves an error for the writer's Flush to tell.
func (f *recordFormat) write(output *bufio.Writer, record *kgo.Record) {
	var fields []string
	if f.timestamp {
		fields = append(fields, timestampOf(record))
	}
	if f.partition {
		fields = append(fields, fmt.Sprint("Partition:", record.Partition))
	}
	if f.offset {
		fields = append(fields, fmt.Sprint("Offset:", record.Offset))
	}
	if f.epoch {
		fields = append(fields, fmt.Sprint("Epoch:", record.LeaderEpoch))
	}
	if f.headers {
		fields = append(fields, f.headersOf(record))
	}
	if f.key {
		fields = append(fields, f.textOf(record.Key))
	}
	if f.value {
		fields = append(fields, f.textOf(record.Value))
	}
	if len(fields) > 0 {
		fmt.Fprint(output, strings.Join(fields, f.separator), f.lineSeparator)
	}
}

func timestampOf(record *kgo.Record) string {
	millis := strconv.FormatInt(record.Timestamp.UnixMilli(), 10)
	switch record.Attrs.TimestampType() {
	case 0:
		return "CreateTime:" + millis
	case 1:
		return "LogAppendTime:" + millis
	}
	return "NO_TIMESTAMP"
}

func (f *recordFormat) headersOf(record *kgo.Record) string {
	if len(record.Headers) == 0 {
		return "NO_HEADERS"
	}
	pairs := make([]string, len(record.Headers))
	for i, header := range record.Headers {
		pairs[i] = header.Key + ":" + f.textOf(header.Value)
	}
	return strings.Join(pairs, f.headersSeparator)
}

func (f *recordFormat) textOf(data []byte) string {
	if data == nil {
		return f.null
	}
	return string(data)
}
