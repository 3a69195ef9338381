package streams

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/kafsim/kafsim/node/config"
)

// Guarantee is processing.guarantee.
type Guarantee string

// The guarantees.
const (
	// AtLeastOnce writes results and state first, and commits the input's offsets afterwards.
	AtLeastOnce Guarantee = "at_least_once"
	// ExactlyOnce commits all three in one transaction.
	ExactlyOnce Guarantee = "exactly_once_v2"
)

// Settings configure an instance. The comments give their names in Kafka Streams.
type Settings struct {
	ApplicationID   string        // application.id, which names the group and the internal topics
	Guarantee       Guarantee     // processing.guarantee
	CommitInterval  time.Duration // commit.interval.ms
	Standbys        int           // num.standby.replicas
	SkipUndecodable bool          // deserialization.exception.handler is LogAndContinue, not LogAndFail
	// TaskIdleMax is max.task.idle.ms: how long a task holds records back for an input that has
	// none. Unless it is negative, the task also waits for records that the brokers are known to have.
	TaskIdleMax       time.Duration
	StateDirectory    string            // state.dir, which no two live instances of an application may share
	ReplicationFactor int16             // replication.factor of the internal topics; zero means the broker's default
	Topic             map[string]string // topic.*: further settings of the internal topics

	// The instance sets the clients' ids, the isolation level under ExactlyOnce, and how offsets are committed.
	Producer config.Producer
	Consumer config.Consumer
}

// DefaultSettings are those of Kafka Streams, which differ from the plain clients'.
func DefaultSettings(applicationID string, guarantee Guarantee) Settings {
	s := Settings{
		ApplicationID: applicationID, Guarantee: guarantee, CommitInterval: 30 * time.Second, StateDirectory: "kafka-streams",
		Producer: config.DefaultProducer(), Consumer: config.DefaultConsumer(),
	}
	s.Producer.Linger = 100 * time.Millisecond
	s.Consumer.OffsetReset, s.Consumer.PollRecordsMax = config.ResetEarliest, 1000
	if guarantee == ExactlyOnce {
		s.CommitInterval, s.Producer.TransactionTimeout = 100*time.Millisecond, 10*time.Second
	}
	return s
}

// Validate says what is wrong with the settings, apart from the clients' own.
func (s *Settings) Validate() error {
	switch {
	case !isName(s.ApplicationID):
		return fmt.Errorf("application.id %.120q: %s", s.ApplicationID, nameRule)
	case s.Guarantee != AtLeastOnce && s.Guarantee != ExactlyOnce:
		return fmt.Errorf("processing.guarantee is %s or %s, not %.40q", AtLeastOnce, ExactlyOnce, s.Guarantee)
	case s.CommitInterval < 0 || s.Standbys < 0 || s.ReplicationFactor < 0:
		return errors.New("commit.interval.ms, num.standby.replicas and replication.factor must not be negative")
	case !fs.ValidPath(s.StateDirectory):
		return fmt.Errorf("state.dir %.120q is no relative path", s.StateDirectory)
	case s.Guarantee == ExactlyOnce && !s.Producer.Idempotence:
		return fmt.Errorf("%s needs an idempotent producer: acks=all, retries above 0 and enable.idempotence=true", ExactlyOnce)
	case s.Guarantee == ExactlyOnce && s.CommitInterval >= s.Producer.TransactionTimeout:
		return fmt.Errorf("commit.interval.ms (%v) must be below transaction.timeout.ms (%v), or no transaction would commit", s.CommitInterval, s.Producer.TransactionTimeout)
	}
	return nil
}
