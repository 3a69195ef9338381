// Package jsonl stores a history as JSON Lines, and loses nothing that a checker can see.
//
// A stored history must open in every later release. So the types of this file,
// and not those of package history, define the format: a key may be added if its
// absence keeps the old meaning, and none is ever renamed or given a new meaning.
// docs/histories.md describes them.
package jsonl

import (
	"fmt"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/lines"
	"github.com/kafsim/kafsim/node/event"
)

const (
	producer = "kafsim"
	// version rises with each addition, so that an older release can say why it cannot read a file.
	version = 1
)

type header struct {
	History string `json:"history"`
	Format  int    `json:"format"`
}

// line is any line after the header. It has exactly one of the fields.
type line struct {
	Partition *partition `json:"partition,omitempty"`
	Policy    *policy    `json:"policy,omitempty"`
	Group     *group     `json:"group,omitempty"`
	Client    *client    `json:"client,omitempty"`
	Fault     *fault     `json:"fault,omitempty"`
	Op        *op        `json:"op,omitempty"`
	End       *end       `json:"end,omitempty"`
}

type partition struct {
	ID    int    `json:"id"`
	Topic string `json:"topic"`
	Index int32  `json:"index"`
}

type policy struct {
	Topic           string `json:"topic"`
	Compacted       bool   `json:"compacted"`
	RetentionMillis int64  `json:"retention_ms"`
	RetentionBytes  int64  `json:"retention_bytes"`
}

type group struct {
	ID          int      `json:"id"`
	Name        string   `json:"name"`
	Topics      []string `json:"topics,omitempty"`
	AtLeastOnce bool     `json:"at_least_once,omitempty"`
	AtMostOnce  bool     `json:"at_most_once,omitempty"`
	HandsOver   bool     `json:"hands_over,omitempty"`
}

type client struct {
	ID              int              `json:"id"`
	Name            string           `json:"name"`
	TransactionalID string           `json:"transactional_id,omitempty"`
	InstanceID      string           `json:"instance_id,omitempty"`
	Group           *history.GroupID `json:"group,omitempty"`
	ReadCommitted   bool             `json:"read_committed,omitempty"`
}

type fault struct {
	Kind   string         `json:"kind"`
	Target string         `json:"target"`
	Start  time.Duration  `json:"start"`
	End    *time.Duration `json:"end,omitempty"`
}

type end struct {
	Time time.Duration `json:"time"`
	Ops  int           `json:"ops"`
}

type op struct {
	Index       int                   `json:"index"`
	Function    string                `json:"f"`
	Outcome     string                `json:"type"`
	Process     *history.Process      `json:"process,omitempty"`
	Invoked     instant               `json:"invoked"`
	Completed   instant               `json:"completed,omitempty"`
	Error       string                `json:"error,omitempty"`
	Transaction history.TransactionID `json:"transaction,omitempty"`
	Committing  instant               `json:"committing,omitempty"`
	Retried     bool                  `json:"retried,omitempty"`
	Send        *send                 `json:"send,omitempty"`
	// Records are those of a poll or of processed, each [partition, offset, record].
	Records [][]int64 `json:"records,omitempty"`
	// Checksums holds, by place in Records, those that differ from that of the record's send.
	Checksums map[int]checksum `json:"checksums,omitempty"`
	Marks     []mark           `json:"marks,omitempty"`
	Trim      *trim            `json:"trim,omitempty"`
}

type send struct {
	Record    history.RecordID    `json:"record"`
	Partition history.PartitionID `json:"partition"`
	Offset    int64               `json:"offset"`
	Acks      history.Acks        `json:"acks"`
	Checksum  checksum            `json:"checksum"`

	Original        history.RecordID `json:"original,omitempty"`
	Input           history.RecordID `json:"input,omitempty"`
	Group           history.GroupID  `json:"input_group,omitempty"`
	Amount          int64            `json:"amount,omitempty"`
	TimestampMillis int64            `json:"timestamp_ms,omitempty"`
	Key             history.KeyID    `json:"key,omitempty"`
	Tombstone       bool             `json:"tombstone,omitempty"`
}

type mark struct {
	Offset    int64               `json:"offset"`
	Deadline  time.Duration       `json:"deadline,omitempty"`
	Partition history.PartitionID `json:"partition"`
	Epoch     int32               `json:"epoch,omitempty"`
	Group     history.GroupID     `json:"group,omitempty"`
	Broker    int32               `json:"broker,omitempty"`
}

// trim goes with the mark of its operation, which gives the partition and the start offset.
type trim struct {
	Broker      int32            `json:"broker"`
	Reason      event.TrimReason `json:"reason"`
	WallMillis  int64            `json:"wall_ms"`
	BytesBefore int64            `json:"bytes_before"`
	BytesAfter  int64            `json:"bytes_after"`
}

// instant is [nanoseconds, order], or nothing for never.
type instant []int64

var never = history.Instant{Time: history.Never, Order: history.Never}

// checksum is written in hexadecimal, since many readers of JSON round a number of 64 bits.
type checksum uint64

func (c checksum) MarshalText() ([]byte, error) { return strconv.AppendUint(nil, uint64(c), 16), nil }

func (c *checksum) UnmarshalText(text []byte) error {
	number, err := strconv.ParseUint(string(text), 16, 64)
	if err != nil {
		return fmt.Errorf("the checksum %q is not a hexadecimal number of 64 bits", lines.Excerpt(text))
	}
	*c = checksum(number)
	return nil
}

// sentChecksum is what a read of a record is taken to have, unless it says otherwise.
func sentChecksum(h *history.History, record history.RecordID, readBy int) uint64 {
	if sent := h.Send(record); sent != nil && int(sent.Op) < readBy {
		return sent.Checksum
	}
	return 0
}
