package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/streams"
)

// Streams is the program that counts, windows and joins with state stores.
const Streams Program = "streams"

const (
	hourMillis = 60 * 60 * 1000
	// ratePerKeyMax bounds the results of the program's join, which grow with the square of the rate.
	ratePerKeyMax = 50

	inputRetentionShortest = 24 * time.Hour
)

// Streaming configures a program that UsesStreams. The knobs have the names that they have in Kafka Streams.
type Streaming struct {
	Guarantee      streams.Guarantee `json:"processing.guarantee,omitempty"` // empty means at least once
	CommitInterval int               `json:"commit.interval.ms,omitempty"`   // zero means the guarantee's default
	Standbys       int               `json:"num.standby.replicas,omitempty"`
	TaskIdleMax    int               `json:"max.task.idle.ms,omitempty"`
	OnUndecodable  Handler           `json:"deserialization.exception.handler,omitempty"` // empty means Fail
	// Garbage is the percentage of the program streams' input that cannot be decoded.
	Garbage int `json:"garbage,omitempty"`
}

// Handler is what a stream processor does about a record that it cannot decode.
type Handler string

// The handlers.
const (
	Fail     Handler = "fail"
	Continue Handler = "continue"
)

func (s *Streaming) knobs() []knob {
	return []knob{
		{scopeWorkload, "processing.guarantee", setChoice(&s.Guarantee, streams.AtLeastOnce, streams.ExactlyOnce)},
		{scopeWorkload, "commit.interval.ms", setNumber(&s.CommitInterval, 1, hourMillis/60)},
		{scopeWorkload, "num.standby.replicas", setNumber(&s.Standbys, 0, clientsMax)},
		{scopeWorkload, "max.task.idle.ms", setNumber(&s.TaskIdleMax, -1, hourMillis/60)},
		{scopeWorkload, "deserialization.exception.handler", setChoice(&s.OnUndecodable, Fail, Continue)},
		{scopeWorkload, "garbage", setNumber(&s.Garbage, 0, 100)},
	}
}

// UsesStreams reports whether the program's consumers are instances of a stream processor.
func (p Program) UsesStreams() bool { return p == Streams || p == KSQL }

// StreamsSettings are those of each instance. The internal topics are like the first topic.
func (s *Scenario) StreamsSettings() streams.Settings {
	w := s.Workload
	settings := streams.DefaultSettings(cmp.Or(s.Consumer.GroupID, "app"), cmp.Or(w.Guarantee, streams.AtLeastOnce))
	settings.CommitInterval = cmp.Or(time.Duration(w.CommitInterval)*time.Millisecond, settings.CommitInterval)
	settings.Standbys, settings.SkipUndecodable = w.Standbys, w.OnUndecodable == Continue
	settings.TaskIdleMax = time.Duration(w.TaskIdleMax) * time.Millisecond
	settings.ReplicationFactor, settings.Topic = int16(s.Topics[0].Replicas), s.Topics[0].Settings
	settings.Producer, settings.Consumer = s.Producer, s.Consumer
	settings.Consumer.OffsetReset = config.ResetEarliest // all the input is owed
	return settings
}

func (s *Scenario) checkStreams() error {
	w := s.Workload
	if !w.Program.UsesStreams() {
		return nil
	}
	switch isBuiltin := w.Program == Streams; {
	case w.Grow:
		return errors.New("workload.grow would move keys away from their tasks' state, which a stream processor cannot bear")
	case w.Resend:
		return errors.New("workload.resend is not for stream processors")
	case w.Groups > 1 || s.Consumer.GroupInstanceID != "":
		return errors.New("a stream processor's instances form one group, without static members: leave workload.groups and consumer.group.instance.id out")
	case !s.Producer.Idempotence:
		return errors.New("a stream processor's scenario needs an idempotent producer: acks=all, retries above 0 and enable.idempotence=true")
	case s.Producer.Partitioner != config.PartitionerDefault || s.Producer.PartitionerIgnoreKeys:
		return errors.New("a stream processor needs each key in one partition, which takes the producer's default partitioner")
	case s.Consumer.GroupProtocol != config.ProtocolClassic:
		return errors.New("a stream processor assigns its own tasks, which takes consumer.group.protocol=classic")
	case isBuiltin && len(s.Topics) != 3:
		return errors.New("the program streams needs three topics: posts, likes and users")
	case isBuiltin && (s.Topics[1].Partitions != s.Topics[0].Partitions || s.Topics[2].Partitions != s.Topics[0].Partitions):
		return errors.New("the program streams joins its three topics, so they need equal numbers of partitions")
	case isBuiltin && w.Keys*ratePerKeyMax < w.Rate:
		return fmt.Errorf("the program streams joins by key, and takes at most %d records a second for each: raise workload.keys", ratePerKeyMax)
	}
	settings := s.StreamsSettings()
	return cmp.Or(s.checkInputsLast(), settings.Validate())
}

// checkInputsLast refuses cleaning that could take a record from the processor or from its checker, but not from both.
func (s *Scenario) checkInputsLast() error {
	for _, topic := range s.Topics {
		own, _ := s.Broker.Topic.With(topic.Settings) // they have been resolved
		if own.CleanupPolicy.Compact || own.Retention < inputRetentionShortest || own.RetentionBytes >= 0 {
			return fmt.Errorf("a stream processor's results are checked against all its input, so %s needs cleanup.policy=delete, "+
				"retention.ms of a day or more, and no retention.bytes", topic.Name)
		}
	}
	return nil
}
